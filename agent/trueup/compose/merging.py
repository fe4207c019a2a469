"""Deep merges of plain JSON. The result is new, but may share parts with the arguments."""

from typing import Any


def merge_as_patch(existing: Any, incoming: Any, *, keep: bool, append: bool, repeats: bool = True) -> Any:
    """As a patch merges. `keep` lets existing values win, unless they are empty.

    Appending to the value itself skips what is there; to a list within it, only without `repeats`.
    """

    def merged(old: Any, new: Any, top: bool) -> Any:
        if isinstance(old, dict) and isinstance(new, dict):
            return old | {key: merged(old[key], it, False) if key in old else it for key, it in new.items()}
        if append and isinstance(old, list) and isinstance(new, list):
            present = set() if repeats and not top else {_identity(item) for item in old}
            return old + [item for item in new if _identity(item) not in present]
        return old if keep and old else new

    return merged(existing, incoming, True)


def _identity(value: Any) -> Any:
    """Hashable, and unlike Python's own equality it tells true from 1."""
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(_identity(item) for item in value)
    return str(value).encode() if isinstance(value, bool) else value
