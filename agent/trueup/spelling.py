"""Small pieces of English for messages."""

from collections.abc import Iterable
from datetime import UTC, datetime
from difflib import get_close_matches


def closest(word: str, options: Iterable[str], cutoff: float = 0.7) -> str | None:
    by_lower = {option.lower(): option for option in options}
    matches = get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[matches[0]] if matches else None


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """A suggestion to append to a message, or nothing."""
    match = closest(word, options)
    return f"; did you mean {match!r}?" if match else ""


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listing(things: Iterable[object], most: int = 5, word: str = "and") -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    names = [str(thing) for thing in things]
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def plural(kind: str) -> str:
    """A kind's name as kubectl would take it: `policies`."""
    name = kind.lower()
    if name.endswith("y") and name[-2:-1] not in "aeiou":
        return name[:-1] + "ies"
    return name + ("es" if name.endswith("s") else "s")


def age(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return f"{max(0, int(seconds))}s"


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
