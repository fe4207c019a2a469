"""The ways to show the world to a Composition: as it is, with secrets hidden, and as it will be."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from trueup.compose.foresight import foreseen, id_placeholders, likely_values, placeholders
from trueup.compose.inquiry import Answers, Inquiry
from trueup.compose.observed import observed_resource, texts_in, with_status
from trueup.compose.protocol import Fatal, Resource, Selector, Unavailable
from trueup.compose.tree import Child, Sort
from trueup.compose.world import Seen, holder_name
from trueup.manifests.metadata import is_name
from trueup.manifests.objects import SECRET_PLACEHOLDER, Key, SecretName
from trueup.manifests.plain import Json
from trueup.manifests.resolve import is_unknown, unknown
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
    PROBE = auto()
    """A forecast with likely values. It is never shown, and only tells which resources depend on them."""


_GUESSES = {Mode.ROUGH_FORECAST: id_placeholders, Mode.PROBE: likely_values}


class Sight:
    def __init__(self, inquiry: Inquiry, root: Key, mode: Mode, *, eager: bool = False) -> None:
        self.mode = mode
        self.eager = eager
        """Whether all children appear at once in the second round, made or not, as they do in a cluster."""
        self._public: set[str] = set()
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

    def own_connection(
        self, secrets: Iterable[SecretName], rendered: Mapping[str, bytes]
    ) -> dict[str, bytes]:
        """A composite's own connection details. A Composition may keep a password there."""
        data = _decoded(rendered)
        for name in secrets:
            data |= self._stored(name)
        return self._encoded(data, self._public)

    def nested_connection(self, rendered: Mapping[str, bytes], written: object) -> dict[str, bytes]:
        """Those of a composite that is composed. What stands in its manifests, `written`, is no secret."""
        data, text = _decoded(rendered), str(written)
        plain = {it for it in data.values() if it in text or is_unknown(it) or SECRET_PLACEHOLDER in it}
        return self._encoded(data, self._public | plain)

    def credentials(self, name: SecretName) -> Mapping[str, bytes] | None:
        return self._encoded(self._inquiry.ask(Answers.secret, name)) or None

    def lookup(self, selector: Selector) -> list[Json]:
        if (selector.api_version, selector.kind) == ("v1", "Secret"):
            return self._look_up_secret(selector)
        if selector.kind != "EnvironmentConfig":
            objects = self._inquiry.ask(Answers.objects, selector)
            # So that a placeholder of theirs cannot pass for a value of ours.
            self.hid_secrets |= SECRET_PLACEHOLDER in str(objects)
            return objects
        found = self._inquiry.ask(Answers.environments, selector)
        group = selector.api_version.rpartition("/")[0]
        self._inquiry.used.update(Key(group, selector.kind, "", it["metadata"]["name"]) for it in found)
        return found

    def _managed(self, child: Child) -> Resource | None:
        assert child.kind is not None
        seen = self._inquiry.ask(Answers.seen, child.key)
        connection = self._connection(seen) if seen else {}
        forecasts = self.mode not in (Mode.REAL, Mode.SHOWN) and not (seen and seen.ready)
        if forecasts or (seen and seen.blanked):
            guess = _GUESSES.get(self.mode, placeholders)
            seen = foreseen(child.kind, child.key, child.body, seen, guess(child.kind, child.key))
            if get_path(child.body, ("spec", "writeConnectionSecretToRef")):
                to_come = dict.fromkeys(child.kind.connection_keys, unknown(child.key).encode())
                connection = to_come | connection
        if seen is None:
            return Resource(body=child.body) if self.eager else None
        if child.kind.schema.embeds or child.kind.runs_code:
            self.hid_secrets |= SECRET_PLACEHOLDER in str(seen.at_provider)
        if self.mode is Mode.REAL:
            seen = self._revealed(child.key, seen)
        return Resource(
            body=observed_resource(child.kind, child.key, child.body, seen), connection=connection
        )

    def _connection(self, seen: Seen) -> dict[str, bytes]:
        # An address or a user name is in the status too, for all to see.
        public = set(texts_in(seen.at_provider))
        self._public |= public
        if seen.secret is None:
            return {}
        return self._encoded({**self._inquiry.ask(Answers.secret, seen.secret), **seen.connection}, public)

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
        data = _rendered_data(child.body) | self._stored(SecretName(child.key.namespace, child.key.name))
        return {name: it for name, it in child.body.items() if name != "stringData"} | self._data(data)

    def _stored(self, name: SecretName) -> dict[str, str]:
        """It outweighs what was just rendered, so that no password is made twice."""
        if not all(map(is_name, name)):
            return {}
        holder = self._inquiry.ask(Answers.holder, name)
        is_open = holder in (None, holder_name(self._root)) or self._inquiry.ask(Answers.has_left, holder)
        return self._inquiry.ask(Answers.secret, name) if is_open else {}

    def _look_up_secret(self, selector: Selector) -> list[Json]:
        if not (
            selector.name and selector.namespace and is_name(selector.name) and is_name(selector.namespace)
        ):
            raise Fatal("a Secret can be asked for only by its name and namespace")
        if self._world.secrets is None:
            raise Unavailable(
                f"it asks for the secret {selector.namespace}/{selector.name}, which is not at hand"
            )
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
            data = {**data, **{key: _stand_in(data[key]) for key in hidden}}
        return {key: value.encode() for key, value in data.items()}


def _stand_in(secret: str) -> str:
    """One that holds JSON keeps its shape, since a Composition will want to take it apart."""

    def blanked(value: object) -> object:
        if isinstance(value, dict):
            return {name: blanked(item) for name, item in value.items()}
        if isinstance(value, list):
            return [blanked(item) for item in value]
        return SECRET_PLACEHOLDER if isinstance(value, str) else value and type(value)()

    with suppress(ValueError, RecursionError):
        if secret.lstrip().startswith("{"):
            return json.dumps(blanked(json.loads(secret)))
    return SECRET_PLACEHOLDER


def _decoded(details: Mapping[str, bytes]) -> dict[str, str]:
    return {key: value.decode(errors="replace") for key, value in details.items()}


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
