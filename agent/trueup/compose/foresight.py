"""What a resource will look like once it is Ready, with guesses for all that the cloud has yet to say."""

from dataclasses import replace
from typing import Any

from trueup.catalog import AnyKind
from trueup.compose.world import Seen
from trueup.manifests.objects import EXTERNAL_NAME_ANNOTATION, Key
from trueup.manifests.plain import Json
from trueup.manifests.resolve import unknown
from trueup.sdk import Secret, Shape, get_path

_LIKELY = "arn:aws:service:eu-west-1:123456789012:type/some-name.example.com"
"""Has something for most ways of cutting a value up."""


def foreseen(kind: AnyKind, key: Key, body: Json, seen: Seen | None, guesses: Json) -> Seen:
    given = get_path(body, ("spec", "forProvider"))
    written = {
        name: value
        for name, value in (given.items() if isinstance(given, dict) else ())
        if (field := kind.schema.fields.get(name)) and field.block is None and not field.has(Secret)
    }
    if seen:
        told = {name: it for name, it in seen.at_provider.items() if it not in (None, "")}
        return replace(seen, ready=True, at_provider=guesses | written | told)

    named = get_path(body, ("metadata", "annotations", EXTERNAL_NAME_ANNOTATION))
    # Where a field holds the name, the external name is some id that the cloud makes of it.
    is_name = not kind.named_by_cloud and not {"name", "identifier"} & kind.schema.fields.keys()
    external_name = named or (key.name if is_name else guesses.get("id", unknown(key)))
    return Seen(external_name=external_name, ready=True, at_provider=guesses | written)


def placeholders(kind: AnyKind, key: Key) -> Json:
    texts = [it.name for it in kind.schema.fields.values() if it.shape is Shape.SCALAR and it.scalar is str]
    return dict.fromkeys([*texts, *kind.status_fields], unknown(key))


def id_placeholders(kind: AnyKind, key: Key) -> Json:
    ids = (it for it in kind.status_fields if it.lower().endswith(("id", "arn", "name", "url", "link")))
    return dict.fromkeys(ids, unknown(key))


def likely_values(kind: AnyKind, _: Key) -> Json:
    values: dict[str, Any] = dict.fromkeys(kind.status_fields, _LIKELY)
    for name, field in kind.schema.fields.items():
        if field.scalar and field.shape in (Shape.SCALAR, Shape.LIST):
            value = _LIKELY if field.scalar is str else field.scalar(1)
            values[name] = [value] if field.shape is Shape.LIST else value
    return values
