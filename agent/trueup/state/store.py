"""Reading and writing the state's values. Each method is atomic; `atomically` joins several."""

import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from graphlib import TopologicalSorter
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from trueup.manifests.objects import (
    Declaration,
    Desired,
    Instance,
    Key,
    Managed,
    Object,
    Package,
    ProviderConfig,
    Usage,
    is_same,
)
from trueup.mappings import difference
from trueup.plan.holds import HeldStep, hold_over
from trueup.plan.ledger import Phase, Record
from trueup.state.backend import Backend
from trueup.state.errors import StateError
from trueup.state.values import Brief, Entry, Event, Occasion, Settings, Status, Told

T = TypeVar("T")

Only = str | Collection[Key] | None
"""A name, or some keys. It saves work: other resources, claims and composites may be left out."""

_SORTS: dict[str, type[object]] = {
    sort.__name__: sort for sort in (Managed, ProviderConfig, Package, Usage, Instance)
}

# Enough for months of a busy repository, and a bound on the file's size.
KEPT_ENTRIES = 10_000
KEPT_EVENTS = 200_000
_CORRUPT = (
    "the state cannot be used: a row is corrupt."
    " Restore a backup, or start with a new state: Trueup finds its resources again by their tags"
)
_MOST_PARAMETERS = 10_000
_KEY_COLUMNS = {
    "settings": "name",
    "records": "id",
    "holds": "subject",
    "purges": "record",
    "notified": "target",
}
"""The other tables have `key`."""


class Everything(NamedTuple):
    settings: Settings
    desired: Desired
    statuses: dict[Key, Status]
    records: list[Record]
    holds: dict[str, HeldStep]


class Store:
    def __init__(self, database: Backend) -> None:
        self.database = database

    def atomically(self, *, write: bool = True) -> AbstractContextManager[object]:
        return self.database.transaction(write=write)

    def close(self) -> None:
        self.database.close()

    def settings(self) -> Settings:
        return next(iter(self._values(Settings, "SELECT body FROM settings")), Settings())

    def change_settings(self, **changes: Any) -> None:
        with self.atomically():
            self._put("settings", "agent", body=_dump(replace(self.settings(), **changes)))

    # The last good commit.

    def desired(self, only: Only = None) -> Desired:
        among, keys = _among(only)
        manifests = f"SELECT sort, body FROM manifests WHERE sort NOT IN (?, ?) OR {among} ORDER BY key"
        declared = f"SELECT body FROM declarations WHERE key LIKE ? OR {among} ORDER BY key"
        with self.atomically(write=False):
            settings = self.settings()
            rows = self._read(manifests, Managed.__name__, Instance.__name__, *keys)
            declarations = self._values(Declaration, declared, "%.crossplane.io/%", *keys)
        return _assembled(settings, [_load(_SORTS[sort], body) for sort, body in rows], declarations)

    def instances(self) -> dict[Key, Instance]:
        query = "SELECT body FROM manifests WHERE sort = ? ORDER BY key"
        return {it.key: it for it in self._values(Instance, query, Instance.__name__)}

    def labels(self) -> dict[Key, dict[str, str]]:
        """Of the resources. Only what all objects have is built, which saves half the time."""
        query = "SELECT body FROM manifests WHERE sort = ?"
        return {it.key: it.labels for it in self._values(Object, query, Managed.__name__)}

    def everything(self, only: Only = None) -> Everything:
        """As of one moment."""
        with self.atomically(write=False):
            desired = self.desired(only)
            statuses = self.statuses(None if only is None else desired.resources)
            return Everything(self.settings(), desired, statuses, self.records(only), self.holds())

    def glance(self) -> tuple[dict[Key, Brief], Everything]:
        """In brief, the resources that are plainly Ready and Synced. In full, the others, but for orphans."""
        with self.atomically(write=False):
            rows = self._read("SELECT key, body FROM statuses")
            # A state that stops the agent must not look well. The database checks while Python parses.
            with ThreadPoolExecutor(1) as pool:
                sound = pool.map(self.database.has_only_json, ("manifests", "records"))
                briefs = {_key(key): _load(Brief, body) for key, body in rows}
            if not all(sound):
                raise StateError(_CORRUPT)
            others = {*self.keys_in(Phase.LEAVING), *(step.key for step in self.holds().values())}
            others.update(key for key, it in briefs.items() if not (it.is_settled and it.external_name))
            state = self.everything(others)
        return {key: it for key, it in briefs.items() if key not in state.desired.resources}, state

    def replace_desired(self, old: Desired, new: Desired) -> None:
        """Only what differs is written."""
        resources = difference(old.resources, new.resources)
        earlier, later = _supporting(old), _supporting(new)
        others, declarations = difference(earlier, later), difference(old.declarations, new.declarations)
        pairs: list[tuple[Object | None, Object]] = [
            *((old.resources.get(key), new.resources[key]) for key in resources.replaced),
            *((earlier.get(key), later[key]) for key in others.replaced),
        ]
        with self.atomically():
            for key in (*resources.gone, *others.gone):
                self._drop("manifests", _text(key))
                self._drop("statuses", _text(key))
            for was, it in pairs:
                if was is None or was.location != it.location or not is_same(was, it):
                    self._put("manifests", _text(it.key), sort=type(it).__name__, body=_dump(it))
            for key in declarations.replaced:
                before, declaration = old.declarations.get(key), new.declarations[key]
                if before is None or (before, before.location) != (declaration, declaration.location):
                    self._put("declarations", _text(key), body=_dump(declaration))
            for key in declarations.gone:
                self._drop("declarations", _text(key))
            self.change_settings(commit=new.commit, origin=new.origin)

    def statuses(self, only: Only = None) -> dict[Key, Status]:
        among, keys = _among(only)
        rows = self._read(f"SELECT key, body FROM statuses WHERE {among}", *keys)
        return {_key(key): _load(Status, body) for key, body in rows}

    def put_status(self, key: Key, status: Status) -> None:
        self._put("statuses", _text(key), body=_dump(status))

    # The ledger.

    def records(self, only: Only = None) -> list[Record]:
        among, keys = _among(only)
        return self._values(Record, f"SELECT body FROM records WHERE {among} ORDER BY id", *keys)

    def keys_in(self, phase: Phase) -> list[Key]:
        return [_key(key) for (key,) in self._read("SELECT key FROM records WHERE phase = ?", phase.value)]

    def record(self, record_id: str) -> Record | None:
        return next(iter(self._values(Record, "SELECT body FROM records WHERE id = ?", record_id)), None)

    def put_record(self, record: Record) -> None:
        identity, key, phase = record.place.identity, _text(record.key), record.phase.value
        self._put("records", record.id, identity=identity, key=key, phase=phase, body=_dump(record))

    def drop_record(self, record_id: str) -> None:
        self._drop("records", record_id)

    # Holds and purges, which other processes write too. So they are never cached.

    def holds(self) -> dict[str, HeldStep]:
        rows = self._read("SELECT subject, approved, body FROM holds ORDER BY subject")
        return {
            subject: replace(_load(HeldStep, body), approved=bool(approved))
            for subject, approved, body in rows
        }

    def approval(self, subject: str) -> bool | None:
        """None if the step is not held at all."""
        rows = self._read("SELECT approved FROM holds WHERE subject = ?", subject)
        return bool(rows[0][0]) if rows else None

    def approved(self) -> list[str]:
        return [subject for (subject,) in self._read("SELECT subject FROM holds WHERE approved")]

    def put_hold(self, step: HeldStep) -> None:
        self._put("holds", step.subject, approved=step.approved, body=_dump(step))

    def drop_hold(self, subject: str) -> None:
        self._drop("holds", subject)

    def approve(self, ids: Iterable[str], now: float, by: str) -> list[HeldStep]:
        """Release what is held, if one of `ids` is the id of exactly that set. Returns what was released."""
        with self.atomically():
            steps = [step for step in self.holds().values() if not step.approved]
            hold = hold_over(steps)
            if hold is None or hold.id not in ids:
                return []
            self.database.run("UPDATE holds SET approved = TRUE")
            self.change_settings(trailers=tuple(it for it in self.settings().trailers if it != hold.id))
            for step in steps:
                message = f"{step.action} approved by {by} (hold {hold.id})"
                self.add_event(step.key, Event(time=now, reason="Approved", message=message))
            return steps

    def purges(self) -> dict[str, float]:
        """When each was asked for, by record."""
        return dict(self._read("SELECT record, time FROM purges"))

    def put_purge(self, record_id: str, now: float) -> None:
        self._put("purges", record_id, time=now)

    def drop_purge(self, record_id: str) -> None:
        self._drop("purges", record_id)

    # History.

    def add_entry(self, entry: Entry) -> int:
        return self._append("history", KEPT_ENTRIES, body=_dump(entry))

    def add_event(self, key: Key, event: Event, entry: int | None = None) -> None:
        self._append("events", KEPT_EVENTS, key=_text(key), entry=entry, time=event.time, body=_dump(event))

    def history(self, limit: int) -> list[tuple[Entry, list[Event]]]:
        """Newest first."""
        with self.atomically(write=False):
            rows = self._read("SELECT id, body FROM history ORDER BY id DESC LIMIT ?", limit)
            return [(_load(Entry, body), self.events_of(number)) for number, body in rows]

    def entries(
        self, occasions: Collection[Occasion], *, commit: str = "", after: int = 0, skip: int = 0, limit: int
    ) -> list[tuple[int, Entry]]:
        """Newest first, each with its number. `commit` is the beginning of an id."""
        is_any = " OR ".join(["body LIKE ?"] * len(occasions))
        rows = self._read(
            f"SELECT id, body FROM history WHERE id > ? AND ({is_any}) AND body LIKE ? ESCAPE '!'"
            " ORDER BY id DESC LIMIT ? OFFSET ?",
            after,
            *(f'{{"occasion":"{it}"%' for it in occasions),
            f'%"commit":{{"id":"{_literal(commit)}%',
            limit,
            skip,
        )
        return [(number, _load(Entry, body)) for number, body in rows]

    def count_events(self, entry: int) -> int:
        return int(self._read("SELECT count(*) FROM events WHERE entry = ?", entry)[0][0])

    def events_of(self, entry: int) -> list[Event]:
        return self._values(Event, "SELECT body FROM events WHERE entry = ? ORDER BY id", entry)

    def events(self, key: Key) -> list[Event]:
        return self._values(Event, "SELECT body FROM events WHERE key = ? ORDER BY id", _text(key))

    def told(self, target: str) -> Told | None:
        return next(iter(self._values(Told, "SELECT body FROM notified WHERE target = ?", target)), None)

    def put_told(self, target: str, told: Told) -> None:
        self._put("notified", target, body=_dump(told))

    def _read(self, query: str, *values: object) -> list[Any]:
        with self.atomically(write=False):
            return self.database.run(query, *values)

    def _values(self, sort: type[T], query: str, *values: object) -> list[T]:
        return [_load(sort, body) for (body,) in self._read(query, *values)]

    def _put(self, table: str, primary_key: str, **row: object) -> None:
        with self.atomically():
            self.database.run(_upsert(table, *row), primary_key, *row.values())
            self.database.changed(table, primary_key)

    def _drop(self, table: str, primary_key: str) -> None:
        with self.atomically():
            self.database.run(f"DELETE FROM {table} WHERE {_KEY_COLUMNS.get(table, 'key')} = ?", primary_key)
            self.database.changed(table, primary_key)

    def _append(self, table: str, kept: int, **row: object) -> int:
        with self.atomically():
            self.database.run(_insert(table, *row), *row.values())
            # There is one writer at a time. RETURNING would need a newer SQLite than RHEL 9 has.
            number: int = self.database.run(f"SELECT max(id) FROM {table}")[0][0]
            if number > kept:
                self.database.run(f"DELETE FROM {table} WHERE id <= ?", number - kept)
            return number


def _assembled(settings: Settings, objects: list[object], declarations: list[Declaration]) -> Desired:
    resources = {it.key: it for it in objects if isinstance(it, Managed)}
    graph = {key: it.after for key, it in resources.items() if it.after}
    order = [*(key for key in resources if key not in graph), *TopologicalSorter(graph).static_order()]
    return Desired(
        commit=settings.commit,
        origin=settings.origin,
        resources={key: resources[key] for key in order if key in resources},
        configs={it.key: it for it in objects if isinstance(it, ProviderConfig)},
        packages=tuple(it for it in objects if isinstance(it, Package)),
        usages=tuple(it for it in objects if isinstance(it, Usage)),
        declarations={it.key: it for it in declarations},
        instances={it.key: it for it in objects if isinstance(it, Instance)},
    )


def _supporting(desired: Desired) -> dict[Key, Object]:
    listed = (*desired.packages, *desired.usages)
    return {**desired.instances, **desired.configs, **{it.key: it for it in listed}}


def _among(only: Only) -> tuple[str, list[str]]:
    """A condition on the column `key`, and its values."""
    if isinstance(only, str):
        return "key LIKE ? ESCAPE '!'", [f"%/{_literal(only)}"]
    if only is None or len(only) > _MOST_PARAMETERS:
        return "TRUE", []
    return f"key IN ({', '.join('?' * len(only))})" if only else "FALSE", [*map(_text, only)]


def _literal(text: str) -> str:
    return re.sub("[!%_]", r"!\g<0>", text)


def _key(text: str) -> Key:
    return Key._make(text.split("/"))


def _text(key: Key) -> str:
    return "/".join(key)


def _insert(table: str, *columns: str) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


@cache
def _upsert(table: str, *columns: str) -> str:
    key, updates = _KEY_COLUMNS.get(table, "key"), ", ".join(f"{it} = excluded.{it}" for it in columns)
    return f"{_insert(table, key, *columns)} ON CONFLICT ({key}) DO UPDATE SET {updates}"


@cache
def _adapter(sort: Any) -> TypeAdapter[Any]:
    return TypeAdapter(sort)


def _dump(value: object) -> str:
    return _adapter(type(value)).dump_json(value).decode()  # type: ignore[arg-type]


def _load(sort: type[T], body: str) -> T:
    try:
        value: T = _adapter(sort).validator.validate_json(body)  # type: ignore[arg-type]
    except ValidationError:
        raise StateError(_CORRUPT) from None
    return value
