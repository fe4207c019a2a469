"""Objects as a function observes them, shaped as they would be in a cluster."""

from collections.abc import Iterator, Mapping
from typing import Any

from trueup.catalog import AnyKind
from trueup.compose.world import Seen
from trueup.manifests.embedded import is_secret
from trueup.manifests.objects import (
    ENCODED_PLACEHOLDER,
    EXTERNAL_NAME_ANNOTATION,
    OWNER_TAG,
    RESOURCE_TAG,
    SECRET_PLACEHOLDER,
    Instance,
    Key,
)
from trueup.manifests.plain import Json
from trueup.manifests.resolve import merge
from trueup.manifests.shapes import as_object, shaped
from trueup.sdk import get_path, with_path


def with_status(body: Json, status: Json, *, ready: bool) -> Json:
    standard = [
        {"type": "Synced", "status": "True", "reason": "ReconcileSuccess"},
        {"type": "Ready", "status": str(ready), "reason": "Available" if ready else "Creating"},
    ]
    own = status.get("conditions")
    return body | {"status": status | {"conditions": [*standard, *(own if isinstance(own, list) else ())]}}


def observed_instance(instance: Instance) -> Json:
    return with_status(as_object(instance, instance.spec), instance.status, ready=instance.ready)


def observed_resource(kind: AnyKind, key: Key, body: Json, seen: Seen) -> Json:
    at_provider = dict(seen.at_provider)
    if (path := kind.schema.tags_path) and (tags := get_path(at_provider, path)):
        # A template may copy the tags to a sibling, which has marks of its own.
        unmarked = {name: value for name, value in tags.items() if name not in (OWNER_TAG, RESOURCE_TAG)}
        at_provider = with_path(at_provider, path, unmarked)
    if kind.schema.embeds:
        live = _with_encoded_placeholders(at_provider.get("manifest"))
        at_provider = at_provider | {"manifest": live} if live else at_provider
        if get_path(body, ("spec", "forProvider")) is None:
            return _observed_plain(body, live)
    # Crossplane writes what a reference led to into the spec, and Compositions read it there.
    resolved = {
        it.name: at_provider[it.name] for it in kind.schema.references if at_provider.get(it.name) is not None
    }
    body = merge({"spec": {"forProvider": resolved}}, body)
    body = with_path(body, ("metadata", "annotations", EXTERNAL_NAME_ANNOTATION), seen.external_name)
    version = body["apiVersion"].rpartition("/")[2]
    return with_status(body, {"atProvider": shaped(kind, key, version, at_provider)}, ready=seen.ready)


def _observed_plain(body: Json, live: Json | None) -> Json:
    """With its own status, and no condition of ours. Only a forecast has not seen it."""
    if live is None or "kind" not in live:
        return with_status(body, {}, ready=True)
    return merge({"metadata": body["metadata"]}, live)


def _with_encoded_placeholders(manifest: Any) -> Any:
    """A template decodes what it finds in a Secret, and what it makes of a placeholder has to show."""
    if not is_secret(manifest) or not isinstance(manifest.get("data"), dict):
        return manifest
    data = {
        key: ENCODED_PLACEHOLDER if it == SECRET_PLACEHOLDER else it for key, it in manifest["data"].items()
    }
    return manifest | {"data": data}


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)
    elif value is not None:
        yield str(value)
