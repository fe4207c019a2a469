"""From all that a read shows to what a person would have written."""

import json
from collections.abc import Iterable
from typing import Any

from trueup.catalog import Entry
from trueup.plan.diff import satisfies
from trueup.sdk import (
    Default,
    Field,
    Found,
    Immutable,
    JsonDocument,
    Meaningful,
    Path,
    Required,
    Schema,
    Secret,
    Shape,
    Unobserved,
    Values,
    get_path,
    with_path,
    without_nulls,
)

_OUR_TAGS = "trueup-"


def tidied(entry: Entry, found: Found, leaving: Iterable[str] = ()) -> dict[str, Any]:
    """Its fields, without defaults, marks, and those that are named in `leaving`."""
    kind, values = entry.kind, dict(found.values)
    for path in (*found.unreadable, *map(_path, (*kind.redundant(values), *leaving))):
        values = _without(values, path)
    for name, value in kind.usual.items():
        values = _without(values, _path(name), only=value)
    if where := kind.schema.tags_path:
        reserved = (_OUR_TAGS, *entry.provider.reserved_tags)
        tags = get_path(values, where) or {}
        values = with_path(
            values, where, {key: it for key, it in tags.items() if not key.startswith(reserved)}
        )
    return _block(kind.schema, without_nulls(values), in_list=False)


def tidied_value(field: Field, value: Any, *, in_list: bool = False) -> Any:
    if field.block and field.shape is Shape.BLOCKS:
        return [_block(field.block, item, in_list=True) for item in value]
    if field.block:
        return _block(field.block, value, in_list=in_list)
    if field.shape is Shape.MAP:
        return dict(sorted(value.items()))
    return _readable(value) if isinstance(field.comparison, JsonDocument) else value


def _path(dotted: str) -> tuple[str, ...]:
    return tuple(dotted.split("."))


def _without(values: Any, path: Path, only: Any = None) -> Any:
    """A path that leads through a list applies to each of its items."""
    if isinstance(values, list):
        return [_without(item, path, only) for item in values]
    if not isinstance(values, dict) or path[0] not in values:
        return values
    if path[1:]:
        return {**values, path[0]: _without(values[path[0]], path[1:], only)}
    return {**values, path[0]: None} if only in (None, values[path[0]]) else values


def _block(schema: Schema, values: Values, *, in_list: bool) -> dict[str, Any]:
    block = {}
    for name, field in schema.fields.items():
        if values.get(name) is None or field.has(Unobserved) or field.has(Secret):
            continue
        value = tidied_value(field, values[name], in_list=in_list)
        if field.has(Required) or not _goes_without_saying(field, value, in_list=in_list):
            block[name] = value
    return block


def _goes_without_saying(field: Field, value: Any, *, in_list: bool) -> bool:
    default = field.marker(Default)
    if field.block and field.shape is Shape.BLOCK:
        return not value and bool(field.block.fields) and not field.has(Meaningful)
    if default and default.value is not None:
        return satisfies(field, value, default.value) and satisfies(field, default.value, value)
    if value == "":
        # A list is written whole, and within it an empty string may not be the same as none.
        return not in_list
    return value in ([], {}) or (value is False and field.has(Immutable))


def _readable(text: str) -> str:
    """With line breaks, which make it a block scalar."""
    try:
        return json.dumps(json.loads(text), indent=2, ensure_ascii=False) + "\n"
    except ValueError:
        return text
