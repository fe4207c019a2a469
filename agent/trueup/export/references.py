"""Putting references in the place of ids."""

from collections.abc import Callable, Iterable
from typing import Any

from trueup.manifests.fields import siblings
from trueup.manifests.objects import Key
from trueup.sdk import Field, Reference, Schema, Secret, Shape, Values

Targets = Callable[[tuple[str, ...], Reference], Iterable[tuple[Key, Any]]]
"""For a field's path, without list positions: each resource that it may refer to, and what that gives."""


def with_references(
    schema: Schema, values: Values, home: str, targets: Targets, prefix: tuple[str, ...] = ()
) -> dict[str, Any]:
    """`home` is the namespace of the manifest. Fields come out in the order of the model."""
    block: dict[str, Any] = {}
    for name, field in schema.fields.items():
        value, path, reference = values.get(name), (*prefix, name), field.marker(Reference)
        if value is None:
            continue
        many = field.shape in (Shape.LIST, Shape.BLOCKS)
        items = value if many else [value]
        if field.block and not field.has(Secret):
            items = [with_references(field.block, item, home, targets, path) for item in items]
        elif reference and items:
            offers = list(targets(path, reference))
            keys = [key for item in items if (key := _target(field, item, offers))]
            # A list is given either whole or by references.
            if len(keys) == len(items):
                name, items = siblings(field)[0], [_ref(key, home) for key in keys]
        block[name] = items if many else items[0]
    return block


def _target(field: Field, actual: Any, offers: list[tuple[Key, Any]]) -> Key | None:
    keys = {key for key, value in offers if value == actual}
    if not keys and field.comparison:
        keys = {key for key, value in offers if value and field.comparison.matches(value, actual)}
    return keys.pop() if len(keys) == 1 else None


def _ref(key: Key, home: str) -> dict[str, str]:
    return {"name": key.name} | ({"namespace": key.namespace} if key.namespace != home else {})
