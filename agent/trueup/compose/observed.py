"""Objects as a function observes them, shaped as they would be in a cluster."""

from collections.abc import Iterator, Mapping
from typing import Any

from trueup.catalog import AnyKind
from trueup.compose.world import Seen
from trueup.manifests.objects import EXTERNAL_NAME_ANNOTATION, OWNER_TAG, RESOURCE_TAG, Instance, Key
from trueup.manifests.plain import Json
from trueup.manifests.resolve import merge, unknown
from trueup.manifests.shapes import as_object, shaped
from trueup.sdk import Reference, Secret, Shape, get_path, with_path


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
    # Crossplane writes what a reference led to into the spec, and Compositions read it there.
    resolved = {
        name: at_provider[name]
        for name, field in kind.schema.fields.items()
        if field.has(Reference) and at_provider.get(name) is not None
    }
    body = merge({"spec": {"forProvider": resolved}}, body)
    body = with_path(body, ("metadata", "annotations", EXTERNAL_NAME_ANNOTATION), seen.external_name)
    version = body["apiVersion"].rpartition("/")[2]
    return with_status(body, {"atProvider": shaped(kind, key, version, at_provider)}, ready=seen.ready)


def foreseen(kind: AnyKind, key: Key, body: Json, seen: Seen | None, *, every_field: bool) -> Seen:
    """What it will be once it is Ready, with a placeholder for all that the cloud has yet to say."""
    placeholder = unknown(key)
    texts = [it.name for it in kind.schema.fields.values() if it.shape is Shape.SCALAR and it.scalar is str]
    ids = [name for name in kind.status_fields if name.lower().endswith(("id", "arn", "name", "url", "link"))]
    given = get_path(body, ("spec", "forProvider"))
    known = {
        name: value
        for name, value in (given.items() if isinstance(given, dict) else ())
        if (field := kind.schema.fields.get(name)) and field.block is None and not field.has(Secret)
    }
    named = get_path(body, ("metadata", "annotations", EXTERNAL_NAME_ANNOTATION))
    # Where a field holds the name, the external name is some id that the cloud makes of it.
    is_name = not kind.named_by_cloud and not {"name", "identifier"} & kind.schema.fields.keys()
    return Seen(
        external_name=seen.external_name if seen else named or (key.name if is_name else placeholder),
        ready=True,
        at_provider={
            **dict.fromkeys([*texts, *kind.status_fields] if every_field else ids, placeholder),
            **known,
            **{name: it for name, it in (seen.at_provider if seen else {}).items() if it not in (None, "")},
        },
    )


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)
    elif value is not None:
        yield str(value)
