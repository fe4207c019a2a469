"""A manifest as its kind sees it: references filled in, and `initProvider` merged."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from trueup.catalog import AnyKind
from trueup.manifests.objects import Key, Link, Managed
from trueup.sdk import Immutable, Resource, Schema, Shape, Unobserved, Values, with_path
from trueup.sdk import is_unknown as is_unknown
from trueup.sdk.values import KNOWN_LATER

_UNKNOWN = KNOWN_LATER


def unknown(target: Key) -> str:
    """Stands for a value of a resource that does not exist yet. Equal for one target."""
    return f"{_UNKNOWN}{target} exists)"


def unknowns_in(text: str) -> list[str]:
    return re.findall(re.escape(_UNKNOWN) + r".{1,400}? exists\)", text)


def resolve(manifest: Managed, value_of: Callable[[Link, Key], Any]) -> tuple[Values, Values]:
    """`forProvider` and `initProvider`, with their references filled in."""
    blocks = {False: manifest.values, True: manifest.initial_values}
    for link in (it for it in manifest.links if it.path):
        values = [value_of(link, target) for target in link.targets]
        blocks[link.initial] = with_path(blocks[link.initial], link.path, values if link.many else values[0])
    return blocks[False], blocks[True]


def merge(under: Values, over: Values) -> dict[str, Any]:
    merged = dict(under)
    for name, value in over.items():
        both = name in merged and isinstance(value, Mapping) and isinstance(merged[name], Mapping)
        merged[name] = merge(merged[name], value) if both else value
    return merged


def as_resource(kind: AnyKind, manifest: Managed, values: Values, initial: Values) -> Resource[Any]:
    return Resource(
        schema=kind.schema,
        manifest_name=manifest.key.name,
        external_name=manifest.external_name,
        values=merge(_lasting(kind.schema, initial), values),
    )


def _lasting(schema: Schema, initial: Values) -> dict[str, Any]:
    """The part of `initProvider` that stays true after creation, and may be needed to find the resource."""
    lasting = {}
    for name, value in initial.items():
        # A plugin may have lost the field since this version was applied.
        if (field := schema.fields.get(name)) is None:
            continue
        if field.has(Immutable) or field.has(Unobserved):
            lasting[name] = value
        elif field.shape is Shape.BLOCK and field.block and (inner := _lasting(field.block, value)):
            lasting[name] = inner
    return lasting
