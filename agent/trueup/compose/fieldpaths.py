"""Crossplane's field paths, such as `spec.rules[0].tags[example.com/team]`, over plain JSON."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from trueup.manifests.nodes import MAX_DEPTH
from trueup.manifests.plain import Json
from trueup.sdk import Path, format_path, parse_path

MAX_INDEX = 1024
"""Writing pads a list up to the index, so an index is a demand for memory."""


class BadPath(ValueError):
    """A path that cannot be parsed, or that runs through a value of the wrong type."""


class NotFound(LookupError):
    pass


@lru_cache(maxsize=4096)
def parse(text: str) -> Path:
    try:
        path = parse_path(text)
    except ValueError as error:
        raise BadPath(f"is not a field path: {error}") from None
    if len(path) > MAX_DEPTH:
        raise BadPath(f"is deeper than the limit of {MAX_DEPTH} levels")
    return path


def read(body: Json, path: Path) -> Any:
    value: Any = body
    for depth, step in enumerate(path):
        if value is not None:
            _expect(value, step, path[:depth])
        if value is None or (step >= len(value) if isinstance(step, int) else step not in value):
            raise NotFound(f"{format_path(path)} is not set")
        value = value[step]
    return value


def peek(body: Json, *path: str | int) -> Any:
    """The value, or None if there is none for any reason."""
    try:
        return read(body, path)
    except (NotFound, BadPath):
        return None


def write(body: Json, path: Path, value: Any) -> None:
    """Changes `body`, making the maps and lists that are missing on the way."""
    holder: Any = body
    for depth, step in enumerate(path):
        _expect(holder, step, path[:depth])
        if isinstance(step, int):
            if step >= len(holder) and step > MAX_INDEX:
                raise BadPath(f"the index in {format_path(path[: depth + 1])} is above {MAX_INDEX}")
            holder.extend([None] * (step + 1 - len(holder)))
        if depth == len(path) - 1:
            holder[step] = value
        elif (holder[step] if isinstance(step, int) else holder.get(step)) is None:
            holder[step] = [] if isinstance(path[depth + 1], int) else {}
        holder = holder[step]


def expand(body: Json, path: Path) -> Iterator[Path]:
    """Each path that `[*]` stands for. What follows the last `[*]` need not exist."""
    if "*" not in path:
        yield path
        return
    before, after = path[: path.index("*")], path[path.index("*") + 1 :]
    try:
        holder = read(body, before)
    except NotFound:
        return
    if not isinstance(holder, dict | list | None):
        raise BadPath(f"{format_path(before)} is {describe(holder)}, so [*] cannot go through it")
    for step in range(len(holder)) if isinstance(holder, list) else list(holder or ()):
        # Wrapped, so that a key which is itself `*` is not expanded again.
        for rest in expand({"": holder[step]}, ("", *after)) if holder else ():
            yield (*before, step, *rest[1:])


def describe(value: Any) -> str:
    """A value's type, for a message. Never the value, which may be a secret."""
    names = {dict: "an object", list: "a list", str: "a string", bool: "a boolean", type(None): "null"}
    return names.get(type(value), "a number")


def _expect(value: Any, step: str | int, at: Path) -> None:
    expected = list if isinstance(step, int) else dict
    if not isinstance(value, expected):
        raise BadPath(f"{format_path(at) or 'the object'} is {describe(value)}, not {describe(expected())}")
