"""Comparing an object with its manifest. Nothing here calls the cluster.

`Comparison` goes by the two alone. It cannot know what the server would fill in or tidy up, so where it
finds anything new, a dry run has the last word, and `effects` reads that.
"""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from hashlib import sha256
from typing import Any

from trueup.sdk import FieldChange, Path, get_path

_AMOUNTS = {"capacity", "default", "defaultRequest", "hard", "limits", "max", "min", "requests", "sizeLimit"}
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)([KMGTPE]i|[numkMGTPE])?")
_UNITS = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate("num_kMGTPE", -3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}


class Comparison:
    def __init__(self, wanted: Any, live: Any, owned: Any, applied: Any) -> None:
        """`owned` is our entry in managedFields, and `applied` the manifest last applied, if known."""
        self._applied = applied
        self._rest: list[tuple[Path, Any]] = []
        self.changes = list(self._compare(wanted, live, owned, ()))

    @property
    def rest(self) -> str:
        """A digest of what the object has beyond the manifest: defaults, and what others have set."""
        return sha256(json.dumps(self._rest, sort_keys=True).encode()).hexdigest()[:16]

    def _compare(self, wanted: Any, live: Any, owned: Any, path: Path) -> Iterator[FieldChange]:
        if isinstance(wanted, dict) and isinstance(live, dict | None) and (wanted or live):
            for name, item in wanted.items():
                yield from self._compare(
                    item, get_path(live, (name,)), get_path(owned, (f"f:{name}",)), (*path, name)
                )
            for name in sorted((live or {}).keys() - wanted.keys()):
                yield from self._unwanted(get_path(live, (name,)), (*path, name))
        elif isinstance(wanted, list) and isinstance(live, list):
            yield from self._compare_lists(wanted, live, owned or {}, path)
        elif not _is_same(wanted, live):
            # The server leaves out most of what is empty or zero.
            is_omitted = live is None and not wanted and (not self._applied or self._was(path) == wanted)
            if not (is_omitted or _is_same_amount(wanted, live, path)):
                yield FieldChange(path=path, old=live, new=wanted)
            self._rest.append((path, "spelled otherwise"))

    def _unwanted(self, live: Any, path: Path) -> Iterator[FieldChange]:
        was = self._was(path)
        if isinstance(was, dict) and was and isinstance(live, dict):
            for name, item in sorted(live.items()):
                yield from self._unwanted(item, (*path, name))
            return
        # These are written key by key, so another's value is no matter. It may well be a secret.
        is_keyed = path[0] == "data" or path[:2] == ("metadata", "annotations")
        self._rest.append((path, sorted(live) if is_keyed and isinstance(live, dict) else is_keyed or live))
        if was is not None:
            yield FieldChange(path=path, old=live, new=None)

    def _compare_lists(
        self, wanted: list[Any], live: list[Any], owned: Any, path: Path
    ) -> Iterator[FieldChange]:
        places = _places(wanted, live, owned)
        if places is None:
            yield FieldChange(path=path, old=live, new=wanted)
            return
        for index, (place, inner) in enumerate(places):
            yield from self._compare(wanted[index], live[place], inner, (*path, index))
        taken = {place for place, _ in places}
        self._rest += [(path, item) for place, item in enumerate(live) if place not in taken]

    def _was(self, path: Path) -> Any:
        return get_path(self._applied, path)


def _places(wanted: list[Any], live: list[Any], owned: dict[str, Any]) -> list[tuple[int, Any]] | None:
    """Where each wanted item stands, and what of it is ours. In a list that merges, others may have items."""
    ours = [(json.loads(key[2:]), inner) for key, inner in owned.items() if key.startswith(("k:", "v:"))]
    if not ours:
        return [(place, None) for place in range(len(live))] if len(wanted) == len(live) else None
    places = [(place, inner) for place, item in enumerate(live) for key, inner in ours if _has_key(item, key)]
    return places if len(places) == len(wanted) else None


def _has_key(item: Any, key: Any) -> bool:
    if isinstance(item, dict) and isinstance(key, dict):
        return all(item.get(name, value) == value for name, value in key.items())
    return bool(item == key)


def _is_same(wanted: Any, live: Any) -> bool:
    return bool(wanted == live and isinstance(wanted, bool) == isinstance(live, bool))


def _is_same_amount(wanted: Any, live: Any, path: Path) -> bool:
    amounts = [_QUANTITY.fullmatch(str(it)) for it in (wanted, live)]
    values = [Decimal(it[1]) * _UNITS[it[2] or "_"] for it in amounts if it]
    return bool(_AMOUNTS.intersection(path[-2:])) and len(values) == 2 and values[0] == values[1]


def effects(wanted: Any, live: Any, after: Any, applied: Any) -> list[FieldChange]:
    """How `after`, the outcome of a dry run, differs from `live`, in the manifest's own terms."""
    paths = set()
    for path in _differing(live, after, wanted, ()):
        is_named = get_path(wanted, path) is not None or get_path(applied, path) is not None
        in_list = any(isinstance(step, int) for step in path)
        is_removed = get_path(after, path) is None
        if is_named or (is_removed and not in_list and not applied):
            paths.add(path)
        elif in_list or is_removed:
            # Part of something that is written whole. Anything else is a default, or a webhook's doing.
            whole = next(
                path[:n] for n in reversed(range(len(path))) if get_path(wanted, path[:n]) is not None
            )
            # Shown whole, a spec would seem to lose all that the server has filled in, such as an address.
            paths.add(path if whole in ((), ("spec",)) else whole)
    return [
        FieldChange(
            path=path, old=get_path(live, path), new=_first(get_path(wanted, path), get_path(after, path))
        )
        for path in sorted(paths, key=str)
        if not any(path[:n] in paths for n in range(len(path)))
    ]


def _differing(live: Any, after: Any, wanted: Any, path: Path) -> Iterator[Path]:
    if live == after:
        return
    if isinstance(live, dict | None) and isinstance(after, dict | None) and (live or after):
        steps: list[str | int] = sorted({*(live or ()), *(after or ())})
    elif all(isinstance(it, list) and len(it) == len(live) for it in (live, after, wanted)):
        steps = list(range(len(live)))
    else:
        yield path
        return
    for step in steps:
        was, now, ours = (get_path(it, (step,)) for it in (live, after, wanted))
        yield from _differing(was, now, ours, (*path, step))


def _first(value: Any, otherwise: Any) -> Any:
    return otherwise if value is None else value
