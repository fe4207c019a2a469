"""Ways with large mappings that keep the cost of a commit near to what it touches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress, count, filterfalse
from operator import is_not
from typing import Generic, NamedTuple, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Difference(NamedTuple, Generic[K]):
    replaced: list[K]
    """Those that are new, or hold another object. That may be an equal one."""
    gone: list[K]


class Revision(dict[K, V]):
    """A changed copy of a mapping, which knows how it differs. It is not to be changed further."""

    def __init__(self, items: Mapping[K, V], parent: Mapping[K, V], changes: Difference[K]) -> None:
        super().__init__(items)
        self.changes = changes
        # Not the parent itself, or every revision would keep all the earlier ones alive.
        self.mark = object()
        self.parents_mark = parent.mark if isinstance(parent, Revision) else None


def revised(old: Mapping[K, V], removed: Iterable[K], added: Iterable[tuple[K, V]]) -> Mapping[K, V] | None:
    """None if a key would be there twice."""
    leaving, coming = dict.fromkeys(removed), dict[K, V]()
    for key, value in added:
        if key in coming or (key in old and key not in leaving):
            return None
        coming[key] = value
    replaced = {key: value for key, value in coming.items() if old.get(key) is not value}
    gone = lacking(leaving, coming)
    if not (replaced or gone):
        return old
    new = Revision(old, old, Difference(list(replaced), gone))
    new.update(replaced)
    for key in gone:
        del new[key]
    return new


def difference(old: Mapping[K, V], new: Mapping[K, V]) -> Difference[K]:
    """By identity."""
    if old is new:
        return Difference([], [])
    if isinstance(old, Revision) and isinstance(new, Revision) and new.parents_mark is old.mark:
        return new.changes
    replaced = list(compress(new, map(is_not, new.values(), map(old.get, new))))
    kept = len(new) - sum(key not in old for key in replaced)
    return Difference(replaced, [] if kept == len(old) else lacking(old, new))


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items at the head, and how many of the rest at the tail, are the same objects in both."""
    most = min(len(old), len(new))
    head = next(compress(count(), map(is_not, old, new)), most)
    tail = next(compress(count(), map(is_not, reversed(old), reversed(new))), most)
    return head, min(tail, most - head)


def lacking(keys: Iterable[K], mapping: Mapping[K, object]) -> list[K]:
    return list(filterfalse(mapping.__contains__, keys))


class Derived(Mapping[K, V]):
    """Each value is made when it is asked for. A key whose value is None is not there."""

    def __init__(self, keys: Iterable[K], value_of: Callable[[K], V | None]) -> None:
        self._keys = keys
        self._value_of = value_of

    def __getitem__(self, key: K) -> V:
        value = self._value_of(key)
        if value is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[K]:
        return (key for key in self._keys if self._value_of(key) is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)
