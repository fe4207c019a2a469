"""Field values as plain JSON data, addressed by path."""

import re
from collections.abc import Mapping
from typing import Any

Values = Mapping[str, Any]
"""Fields under the names that a manifest uses, with every one-item block as an object."""

Path = tuple[str | int, ...]

_FIRST = re.compile(r"([^.\[\]]+)|\[([^\[\]]+)\]")
_NEXT = re.compile(r"\.([^.\[\]]+)|\[([^\[\]]+)\]|(?<=\])([^.\[\]]+)")

KNOWN_LATER = "(known once "
"""How the placeholder begins that stands, in a plan, for a value of a resource that does not exist yet."""


def is_unknown(value: Any) -> bool:
    return value is not None and KNOWN_LATER in str(value)


def get_path(values: Any, path: Path) -> Any:
    """The value at `path`, or None where the path leads nowhere."""
    for step in path:
        if isinstance(step, int):
            values = values[step] if isinstance(values, list) and step < len(values) else None
        else:
            values = values.get(step) if type(values) is dict or isinstance(values, Mapping) else None
    return values


def with_path(values: Any, path: Path, value: Any) -> Any:
    """A copy of `values` that has `value` at `path`. Objects on the way are made as needed."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        items = list(values)
        items[step] = with_path(items[step], rest, value)
        return items
    fields = dict(values or {})
    fields[step] = with_path(fields.get(step), rest, value)
    return fields


def without_nulls(values: Any) -> Any:
    """A copy in which no object has a null member."""
    if isinstance(values, Mapping):
        return {name: without_nulls(value) for name, value in values.items() if value is not None}
    if isinstance(values, list):
        return [without_nulls(item) for item in values]
    return values


def parse_path(text: str) -> Path:
    """The reverse of `format_path`. Raises `ValueError`, which says where the text goes wrong."""
    steps: list[str | int] = []
    position = 0
    while position < len(text) or not steps:
        match = (_NEXT if steps else _FIRST).match(text, position)
        if match is None:
            raise ValueError(f"{text[:80]!r} goes wrong at character {position + 1}")
        if match[2] is None:
            steps.append(match[match.lastindex or 1])
        else:
            steps.append(int(match[2]) if re.fullmatch("[0-9]{1,10}", match[2]) else match[2].strip("'\""))
        position = match.end()
    return tuple(steps)


def format_path(path: Path) -> str:
    """A path as Crossplane writes it: `rule[0].name`, `tags[example.com/team]`."""
    text = ""
    for step in path:
        if isinstance(step, int) or "." in step:
            text += f"[{step}]"
        else:
            text += f".{step}" if text else step
    return text
