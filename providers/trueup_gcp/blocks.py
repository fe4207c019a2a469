"""Blocks that are written whole: which belong in a request, and which exclude each other."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from trueup.sdk import Default, Fields, Required, Schema, Shape, Sticky, Values


class Choice(Fields):
    """A block in which some fields are alternatives."""

    one_of: ClassVar[tuple[str, ...]] = ()


class _Empty(Fields):
    pass


Present = Annotated[_Empty | None, Default(None), Sticky()]
"""An alternative that says all that it has to say by being there. It goes when another is named."""


def _alternatives(schema: Schema) -> tuple[str, ...]:
    return schema.model.one_of if issubclass(schema.model, Choice) else ()


def check_choices(schema: Schema, values: Values, where: str = "") -> Iterator[tuple[str, str]]:
    given = [name for name in _alternatives(schema) if values.get(name) is not None]
    if len(given) > 1:
        yield where + given[1], f"cannot be used together with {given[0]}"
    for name, field in schema.fields.items():
        value = values.get(name)
        if field.block and value:
            for item in value if isinstance(value, list) else [value]:
                yield from check_choices(field.block, item, f"{where}{name}.")


def settled(schema: Schema, merged: Values, wanted: Values, changes: Values) -> dict[str, Any]:
    """`merged` with the blocks that Git names, and without what is left of those that it has dropped.

    An alternative that Git names displaces the others.
    """
    values = dict(merged)
    if any(name in wanted for name in _alternatives(schema)):
        values = {n: v for n, v in values.items() if n in wanted or n not in _alternatives(schema)}

    for name, field in schema.fields.items():
        if field.shape is not Shape.BLOCK or not field.block or not (name in values or name in wanted):
            continue
        values[name] = settled(field.block, *(it.get(name) or {} for it in (values, wanted, changes)))
        if name in changes and name not in wanted and _is_hollow(field.block, values[name]):
            del values[name]
    return values


def _is_hollow(schema: Schema, block: Values) -> bool:
    """Fields are dropped one by one, which leaves their block with defaults alone, or without its point."""
    if any(field.has(Required) and name not in block for name, field in schema.fields.items()):
        return True
    return all(Default(value) in schema.fields[name].markers for name, value in block.items())
