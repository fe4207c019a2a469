"""Reading and writing the state's values. Each method is atomic; `atomically` joins several."""

from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from graphlib import TopologicalSorter
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import (
    Column,
    ColumnElement,
    Table,
    TextClause,
    delete,
    func,
    insert,
    or_,
    select,
    text,
    true,
    update,
)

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
from trueup.plan.ledger import Record
from trueup.state import tables
from trueup.state.database import Backend
from trueup.state.errors import StateError
from trueup.state.values import Entry, Event, Occasion, Settings, Status, Told

T = TypeVar("T")

_SORTS: dict[str, type[object]] = {
    sort.__name__: sort for sort in (Managed, ProviderConfig, Package, Usage, Instance)
}

# Enough for months of a busy repository, and a bound on the file's size.
KEPT_ENTRIES = 10_000
KEPT_EVENTS = 200_000
_IF_CORRUPT = "Restore a backup, or start with a new state: Trueup finds its resources again by their tags"
_MOST_PARAMETERS = 10_000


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
        return next(iter(self._all(tables.settings, Settings)), Settings())

    def change_settings(self, **changes: Any) -> None:
        with self.atomically():
            self._put(tables.settings, name="agent", body=_dump(replace(self.settings(), **changes)))

    # The last good commit.

    def desired(self, name: str | None = None) -> Desired:
        """With a `name`, resources, claims and composites that have another may be left out."""
        manifests, declared = tables.manifests.c, tables.declarations.c
        is_wanted = manifests.sort.not_in([Managed.__name__, Instance.__name__]) | _named(manifests.key, name)
        is_shared = declared.key.contains(".crossplane.io/") | _named(declared.key, name)
        with self.database.transaction(write=False) as sql:
            settings = self.settings()
            rows = sql.execute(select(tables.manifests).where(is_wanted).order_by(manifests.key)).all()
            objects = [_load(_SORTS[row.sort], row.body) for row in rows]
            declarations = self._all(tables.declarations, Declaration, is_shared)
        return _assembled(settings, objects, declarations)

    def everything(self, name: str | None = None) -> Everything:
        """As of one moment. A `name` saves reading most of what has another."""
        with self.atomically(write=False):
            desired = self.desired(name)
            statuses = self.statuses(None if name is None else desired.resources)
            is_wanted = tables.records.c.body.contains(name or "", autoescape=True) if name else true()
            records = self._all(tables.records, Record, is_wanted)
            return Everything(self.settings(), desired, statuses, records, self.holds())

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
                self._drop(tables.manifests, _text(key))
                self._drop(tables.statuses, _text(key))
            for was, it in pairs:
                if was is None or was.location != it.location or not is_same(was, it):
                    self._put(tables.manifests, key=_text(it.key), sort=type(it).__name__, body=_dump(it))
            for key in declarations.replaced:
                before, declaration = old.declarations.get(key), new.declarations[key]
                if before is None or (before, before.location) != (declaration, declaration.location):
                    self._put(tables.declarations, key=_text(key), body=_dump(declaration))
            for key in declarations.gone:
                self._drop(tables.declarations, _text(key))
            self.change_settings(commit=new.commit, origin=new.origin)

    def statuses(self, only: Collection[Key] | None = None) -> dict[Key, Status]:
        """`only` saves work, and is ignored if it has very many."""
        query = select(tables.statuses)
        if only is not None and len(only) <= _MOST_PARAMETERS:
            query = query.where(tables.statuses.c.key.in_(map(_text, only)))
        with self.database.transaction(write=False) as sql:
            rows = sql.execute(query)
            return {Key(*row.key.split("/")): _load(Status, row.body) for row in rows}

    def put_status(self, key: Key, status: Status) -> None:
        self._put(tables.statuses, key=_text(key), body=_dump(status))

    # The ledger.

    def records(self) -> list[Record]:
        return self._all(tables.records, Record)

    def record(self, record_id: str) -> Record | None:
        with self.database.transaction(write=False) as sql:
            body = sql.scalar(select(tables.records.c.body).where(tables.records.c.id == record_id))
            return _load(Record, body) if body else None

    def put_record(self, record: Record) -> None:
        self._put(tables.records, id=record.id, identity=record.place.identity, body=_dump(record))

    def drop_record(self, record_id: str) -> None:
        self._drop(tables.records, record_id)

    # Holds and purges, which other processes write too. So they are never cached.

    def holds(self) -> dict[str, HeldStep]:
        with self.database.transaction(write=False) as sql:
            rows = sql.execute(select(tables.holds).order_by(tables.holds.c.subject))
            return {row.subject: replace(_load(HeldStep, row.body), approved=row.approved) for row in rows}

    def approval(self, subject: str) -> bool | None:
        """None if the step is not held at all."""
        with self.database.transaction(write=False) as sql:
            approved = sql.scalar(select(tables.holds.c.approved).where(tables.holds.c.subject == subject))
            return None if approved is None else bool(approved)

    def approved(self) -> list[str]:
        with self.database.transaction(write=False) as sql:
            return list(sql.scalars(select(tables.holds.c.subject).where(tables.holds.c.approved)))

    def put_hold(self, step: HeldStep) -> None:
        self._put(tables.holds, subject=step.subject, approved=step.approved, body=_dump(step))

    def drop_hold(self, subject: str) -> None:
        self._drop(tables.holds, subject)

    def approve(self, ids: Iterable[str], now: float, by: str) -> list[HeldStep]:
        """Release what is held, if one of `ids` is the id of exactly that set. Returns what was released."""
        with self.database.transaction() as sql:
            steps = [step for step in self.holds().values() if not step.approved]
            hold = hold_over(steps)
            if hold is None or hold.id not in ids:
                return []
            sql.execute(update(tables.holds).values(approved=True))
            self.change_settings(trailers=tuple(it for it in self.settings().trailers if it != hold.id))
            for step in steps:
                message = f"{step.action} approved by {by} (hold {hold.id})"
                self.add_event(step.key, Event(time=now, reason="Approved", message=message))
            return steps

    def purges(self) -> dict[str, float]:
        """When each was asked for, by record."""
        with self.database.transaction(write=False) as sql:
            return {row.record: row.time for row in sql.execute(select(tables.purges))}

    def put_purge(self, record_id: str, now: float) -> None:
        self._put(tables.purges, record=record_id, time=now)

    def drop_purge(self, record_id: str) -> None:
        self._drop(tables.purges, record_id)

    # History.

    def add_entry(self, entry: Entry) -> int:
        with self.database.transaction() as sql:
            number: int = sql.execute(
                insert(tables.history).returning(tables.history.c.id), {"body": _dump(entry)}
            ).scalar_one()
            if number > KEPT_ENTRIES:
                sql.execute(delete(tables.history).where(tables.history.c.id <= number - KEPT_ENTRIES))
            return number

    def add_event(self, key: Key, event: Event, entry: int | None = None) -> None:
        row = {"key": _text(key), "entry": entry, "time": event.time, "body": _dump(event)}
        with self.database.transaction() as sql:
            number = sql.execute(insert(tables.events).returning(tables.events.c.id), row).scalar_one()
            if number > KEPT_EVENTS:
                sql.execute(delete(tables.events).where(tables.events.c.id <= number - KEPT_EVENTS))

    def history(self, limit: int) -> list[tuple[Entry, list[Event]]]:
        """Newest first."""
        with self.database.transaction(write=False) as sql:
            rows = sql.execute(select(tables.history).order_by(tables.history.c.id.desc()).limit(limit)).all()
            return [(_load(Entry, row.body), self._events(tables.events.c.entry == row.id)) for row in rows]

    def entries(
        self, occasions: Collection[Occasion], *, commit: str = "", after: int = 0, skip: int = 0, limit: int
    ) -> list[tuple[int, Entry]]:
        """Newest first, each with its number. `commit` is the beginning of an id."""
        number, body = tables.history.c.id, tables.history.c.body
        query = select(number, body).where(
            number > after,
            or_(*(body.startswith(f'{{"occasion":"{it}"') for it in occasions)),
            body.contains(f'"commit":{{"id":"{commit}', autoescape=True),
        )
        with self.database.transaction(write=False) as sql:
            rows = sql.execute(query.order_by(number.desc()).offset(skip).limit(limit)).all()
        return [(row.id, _load(Entry, row.body)) for row in rows]

    def count_events(self, entry: int) -> int:
        with self.database.transaction(write=False) as sql:
            return sql.scalar(select(func.count()).where(tables.events.c.entry == entry)) or 0

    def events_of(self, entry: int) -> list[Event]:
        return self._events(tables.events.c.entry == entry)

    def told(self, target: str) -> Told | None:
        with self.database.transaction(write=False) as sql:
            body = sql.scalar(select(tables.notified.c.body).where(tables.notified.c.target == target))
            return _load(Told, body) if body else None

    def put_told(self, target: str, told: Told) -> None:
        self._put(tables.notified, target=target, body=_dump(told))

    def events(self, key: Key) -> list[Event]:
        return self._events(tables.events.c.key == _text(key))

    def _events(self, condition: Any) -> list[Event]:
        with self.database.transaction(write=False) as sql:
            query = select(tables.events.c.body).where(condition).order_by(tables.events.c.id)
            bodies = sql.scalars(query).all()
        return [_load(Event, body) for body in bodies]

    def _all(self, table: Table, sort: type[T], condition: Any = True) -> list[T]:
        with self.database.transaction(write=False) as sql:
            return [
                _load(sort, body)
                for body in sql.scalars(select(table.c.body).where(condition).order_by(table.c[0])).all()
            ]

    def _put(self, table: Table, **row: object) -> None:
        with self.database.transaction() as sql:
            sql.execute(_upsert(table), row)
            self.database.changed(table, row[table.c[0].name])

    def _drop(self, table: Table, primary_key: object) -> None:
        with self.database.transaction() as sql:
            sql.execute(delete(table).where(table.c[0] == primary_key))
            self.database.changed(table, primary_key)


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


def _named(key: Column[str], name: str | None) -> ColumnElement[bool]:
    return true() if name is None else key.endswith(f"/{name}", autoescape=True)


def _text(key: Key) -> str:
    return "/".join(key)


@cache
def _upsert(table: Table) -> TextClause:
    """SQLite and PostgreSQL spell this alike."""
    key, *others = names = table.c.keys()
    return text(
        f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({', '.join(f':{it}' for it in names)})"
        f" ON CONFLICT ({key}) DO UPDATE SET {', '.join(f'{it} = excluded.{it}' for it in others)}"
    )


@cache
def _adapter(sort: Any) -> TypeAdapter[Any]:
    return TypeAdapter(sort)


def _dump(value: object) -> str:
    return _adapter(type(value)).dump_json(value).decode()  # type: ignore[arg-type]


def _load(sort: type[T], body: str) -> T:
    try:
        value: T = _adapter(sort).validate_json(body)  # type: ignore[arg-type]
    except ValidationError:
        raise StateError(f"the state cannot be used: a row is corrupt. {_IF_CORRUPT}") from None
    return value
