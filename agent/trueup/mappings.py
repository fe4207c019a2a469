"""Ways with large mappings that keep the cost of a commit near to what it touches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import compress, filterfalse
from operator import is_not
from typing import Generic, NamedTuple, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Difference(NamedTuple, Generic[K]):
    replaced: list[K]
    """Those that are new, or hold another object. That may be an equal one."""
    gone: list[K]


def difference(old: Mapping[K, V], new: Mapping[K, V]) -> Difference[K]:
    """By identity, with no step in Python for what is the same."""
    if old is new:
        return Difference([], [])
    replaced = list(compress(new, map(is_not, new.values(), map(old.get, new))))
    kept = len(new) - sum(key not in old for key in replaced)
    return Difference(replaced, [] if kept == len(old) else lacking(old, new))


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
