"""Go's view of a value: its truth, its fields, how it prints and how it compares.

`None` stands for both nil and a missing value. No attribute of a Python object is reachable but those
that are listed here.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from trueup.compose.functions.go_templating.library import (
    Certificate,
    NilSlice,
    Version,
    format_time,
    sprintf,
)


class Mistake(Exception):
    """A failure whose line is not known yet."""


class NilMap(dict[str, Any]):
    """Reads as an empty map, and equals nil."""


class Condition(dict[str, Any]):
    """Crossplane's struct, held under its JSON names."""


def _condition_field(name: str, zero: object = "") -> Callable[[Condition], Any]:
    return lambda condition: condition.get(name, zero)


_MEMBERS: dict[type, dict[str, Callable[..., Any]]] = {
    Condition: {
        "Type": _condition_field("type"),
        "Status": _condition_field("status"),
        "Reason": _condition_field("reason"),
        "Message": _condition_field("message"),
        "LastTransitionTime": _condition_field("lastTransitionTime"),
        "ObservedGeneration": _condition_field("observedGeneration", 0),
    },
    Certificate: {"Cert": lambda pair: pair.Cert, "Key": lambda pair: pair.Key},
    Version: {
        "Major": lambda version: version.Major,
        "Minor": lambda version: version.Minor,
        "Patch": lambda version: version.Patch,
        "Prerelease": Version.Prerelease,
        "Metadata": Version.Metadata,
        "Original": Version.Original,
        "Compare": Version.Compare,
        "String": str,
        "Equal": lambda version, other: version.Compare(other) == 0,
        "LessThan": lambda version, other: version.Compare(other) < 0,
        "GreaterThan": lambda version, other: version.Compare(other) > 0,
    },
    datetime: {
        "Format": format_time,
        "UTC": lambda instant: instant.astimezone(UTC),
        "Unix": lambda instant: int(instant.timestamp()),
        "UnixMilli": lambda instant: int(instant.timestamp() * 1000),
        "UnixNano": lambda instant: round(instant.timestamp() * 10**6) * 1000,
        "Year": lambda instant: instant.year,
        "Day": lambda instant: instant.day,
        "Hour": lambda instant: instant.hour,
        "Minute": lambda instant: instant.minute,
        "Second": lambda instant: instant.second,
        "After": lambda instant, other: instant > other,
        "Before": lambda instant, other: instant < other,
        "Equal": lambda instant, other: instant == other,
    },
}
_KINDS = ((bool, "bool"), (int, "int"), (float, "float64"), (str, "string"), (dict, "map"), (list, "list"))


def kind(value: object) -> str:
    if value is None:
        return "nil"
    return next((name for python, name in _KINDS if isinstance(value, python)), type(value).__name__.lower())


def follow(value: Any, names: tuple[str, ...], missing_key: str, arguments: tuple[Any, ...] = ()) -> Any:
    """The value of `.a.b.c`. Any arguments go to the last, which must then be a method."""
    for position, name in enumerate(names, 1):
        last = position == len(names)
        if value is None:
            if missing_key == "error":
                raise Mistake(f"nil data; no entry for key {name!r}")
            return None
        if not isinstance(value, dict) or isinstance(value, Condition):
            value = _member(value, name, arguments if last else ())
            continue
        if last and arguments:
            raise Mistake(f"{name} is not a method, but has arguments")
        present = name in value
        if not present and missing_key == "error":
            raise Mistake(f"map has no entry for key {name!r}")
        value = value.get(name)
        # What is missing has missing fields, but a null has none.
        if value is None and not last and (present or missing_key == "zero"):
            raise Mistake(f"nil pointer evaluating .{name}.{names[position]}")
    return value


def _member(value: object, name: str, arguments: tuple[Any, ...]) -> Any:
    for python, members in _MEMBERS.items():
        if isinstance(value, python) and name in members:
            try:
                return members[name](value, *arguments)
            except (TypeError, AttributeError):
                raise Mistake(f"wrong arguments for {name}") from None
    raise Mistake(f"can't evaluate field {name} in type {kind(value)}")


def show(value: object) -> str:
    """As `%v` does."""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return format_time(value, "2006-01-02 15:04:05.999999999 -0700 MST")
    if isinstance(value, dict):
        return f"map[{' '.join(f'{name}:{show(value[name])}' for name in sorted(value))}]"
    if isinstance(value, list):
        return f"[{' '.join(map(show, value))}]"
    return "<nil>" if value is None else sprintf("%v", value)


def equal(left: object, right: object) -> bool:
    if left is None or right is None:
        return all(value is None or isinstance(value, NilMap | NilSlice) for value in (left, right))
    if type(left) is not type(right) and kind(left) != kind(right):
        raise Mistake(f"incompatible types for comparison: {kind(left)} and {kind(right)}")
    if isinstance(left, dict | list):
        raise Mistake(f"a {kind(left)} cannot be compared; use deepEqual")
    return left == right


def less(left: Any, right: Any) -> bool:
    for value in (left, right):
        if kind(value) not in ("int", "float64", "string"):
            raise Mistake(f"invalid type for comparison: {kind(value)}")
    if kind(left) != kind(right):
        raise Mistake(f"incompatible types for comparison: {kind(left)} and {kind(right)}")
    return bool(left < right)


def raw(text: str) -> bytes:
    """A Go string may hold any bytes."""
    return text.encode(errors="surrogateescape")
