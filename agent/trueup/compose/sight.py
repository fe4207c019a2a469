"""Three ways to show the world to a Composition: as it is, with secrets hidden, and as it will be."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto

from trueup.compose.inquiry import Answers, Inquiry
from trueup.compose.observed import foreseen, observed_resource, texts_in, with_status
from trueup.compose.protocol import Fatal, Resource, Selector
from trueup.compose.tree import Child, Sort
from trueup.compose.world import Seen, holder_name
from trueup.manifests.objects import SECRET_PLACEHOLDER, Key, SecretName
from trueup.manifests.plain import Json
from trueup.manifests.resolve import unknown
from trueup.sdk import get_path, with_path


class Mode(Enum):
    REAL = auto()
    """With the secrets' values. What comes of it goes to the secret store only."""
    SHOWN = auto()
    """With placeholders for them. What comes of it is what is planned, stored and shown."""
    FORECAST = auto()
    """Likewise, and as if every resource were Ready."""
    ROUGH_FORECAST = auto()
    """A forecast with placeholders for ids only, for a Composition that needs more of other fields."""


class Sight:
    def __init__(self, inquiry: Inquiry, root: Key, mode: Mode) -> None:
        self.mode = mode
        self.hid_secrets = False
        self._inquiry = inquiry
        self._root = root
        self._world = inquiry.answers.world

    def child(self, child: Child) -> Resource | None:
        """None if it is not observed yet."""
        if child.sort is Sort.MANAGED:
            return self._managed(child)
        if child.sort is Sort.SECRET:
            return Resource(body=with_status(self._secret(child), {}, ready=True))
        return Resource(body=with_status(child.body, {}, ready=True)) if child.sort is Sort.USAGE else None

    def credentials(self, name: SecretName) -> Mapping[str, bytes] | None:
        return self._encoded(self._inquiry.ask(Answers.secret, name)) or None

    def lookup(self, selector: Selector) -> list[Json]:
        if (selector.api_version, selector.kind) == ("v1", "Secret"):
            return self._look_up_secret(selector)
        if selector.kind != "EnvironmentConfig":
            return self._inquiry.ask(Answers.objects, selector)
        found = self._inquiry.ask(Answers.environments, selector)
        group = selector.api_version.rpartition("/")[0]
        self._inquiry.used.update(Key(group, selector.kind, "", it["metadata"]["name"]) for it in found)
        return found

    def _managed(self, child: Child) -> Resource | None:
        assert child.kind is not None
        seen = self._inquiry.ask(Answers.seen, child.key)
        connection = self._connection(seen) if seen else {}
        forecasts = self.mode in (Mode.FORECAST, Mode.ROUGH_FORECAST) and not (seen and seen.ready)
        if forecasts or (seen and seen.blanked):
            every_field = self.mode is not Mode.ROUGH_FORECAST
            seen = foreseen(child.kind, child.key, child.body, seen, every_field=every_field)
            if get_path(child.body, ("spec", "writeConnectionSecretToRef")):
                connection = (
                    dict.fromkeys(child.kind.connection_keys, unknown(child.key).encode()) | connection
                )
        if seen is None:
            return None
        if self.mode is Mode.REAL:
            seen = self._revealed(child.key, seen)
        return Resource(
            body=observed_resource(child.kind, child.key, child.body, seen), connection=connection
        )

    def _connection(self, seen: Seen) -> dict[str, bytes]:
        if seen.secret is None:
            return {}
        details = {**self._inquiry.ask(Answers.secret, seen.secret), **seen.connection}
        # An address or a user name is in the status too, for all to see.
        return self._encoded(details, public=set(texts_in(seen.at_provider)))

    def _revealed(self, key: Key, seen: Seen) -> Seen:
        manifest, secrets = self._world.previous.resources.get(key), self._world.secrets
        if manifest is None or secrets is None:
            return seen
        values = seen.at_provider
        for it in manifest.concealed:
            if it.fingerprint and get_path(values, it.path) == get_path(manifest.values, it.path):
                values = with_path(values, it.path, secrets.reveal(it.fingerprint))
        return replace(seen, at_provider=values)

    def _secret(self, child: Child) -> Json:
        """What the store has outweighs what was just rendered, so that no password is made twice."""
        name = SecretName(child.key.namespace, child.key.name)
        is_ours = self._inquiry.ask(Answers.holder, name) == holder_name(self._root)
        data = _rendered_data(child.body) | (self._inquiry.ask(Answers.secret, name) if is_ours else {})
        return {name: it for name, it in child.body.items() if name != "stringData"} | self._data(data)

    def _look_up_secret(self, selector: Selector) -> list[Json]:
        if not selector.name or not selector.namespace or "/" in selector.name + selector.namespace:
            raise Fatal("a Secret can be asked for only by its name and namespace")
        if selector.name.startswith(".") or selector.namespace.startswith("."):
            return []
        data = self._inquiry.ask(Answers.secret, SecretName(selector.namespace, selector.name))
        head = {"apiVersion": "v1", "kind": "Secret"}
        metadata = {"name": selector.name, "namespace": selector.namespace}
        return [head | {"metadata": metadata} | self._data(data)] if data else []

    def _data(self, data: Mapping[str, str]) -> Json:
        return {"data": {key: b64encode(value).decode() for key, value in self._encoded(data).items()}}

    def _encoded(self, data: Mapping[str, str], public: set[str] | None = None) -> dict[str, bytes]:
        hidden = [key for key, value in data.items() if value and value not in (public or ())]
        if self.mode is not Mode.REAL and hidden:
            self.hid_secrets = True
            data = {**data, **dict.fromkeys(hidden, SECRET_PLACEHOLDER)}
        return {key: value.encode() for key, value in data.items()}


def _rendered_data(body: Json) -> dict[str, str]:
    """Leniently: what is wrong with it is reported when it is read."""
    data = {}
    for field in ("data", "stringData"):
        entries = body.get(field)
        for key, value in entries.items() if isinstance(entries, dict) else ():
            try:
                data[key] = b64decode(value).decode() if field == "data" else "" + value
            except (TypeError, ValueError):
                continue
    return data
