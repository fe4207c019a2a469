"""Opening the SQLite file: one agent at a time, a known schema, and a clear stop for anything else."""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any, Protocol

from sqlalchemy import URL, Connection, StaticPool, Table, create_engine, event
from sqlalchemy.exc import SQLAlchemyError

from trueup.folders import make_private_folder
from trueup.state.errors import NoState, StateError, StateInUse
from trueup.state.format import check_format

FILE = "state.db"
_MOVED = "moved"

_IF_DAMAGED = (
    "If the disk is full, make room. If the file is damaged, restore a backup or move the folder aside:"
    " Trueup then finds its resources again by their tags"
)


class Backend(Protocol):
    """Where a `Store` keeps its rows."""

    where: str
    """For messages, so it has no password."""

    def claim(self) -> None: ...

    def transaction(self, *, write: bool = True) -> AbstractContextManager[Connection]: ...

    def changed(self, table: Table, key: object) -> None: ...

    def close(self) -> None: ...


def is_url(location: str) -> bool:
    return "://" in location


def open_database(location: str, *, create: bool = False) -> Backend:
    if not is_url(location):
        return Database(location, create=create)
    if location.partition("://")[0] not in ("postgresql", "postgres"):
        raise StateError("--state takes a directory, or a URL that begins with postgresql://")
    from trueup.state.postgres import PostgresDatabase

    return PostgresDatabase(location, create=create)


class Database:
    """One connection, shared by the process's threads. A transaction inside another joins it."""

    def __init__(self, location: str, *, create: bool = False) -> None:
        self.folder = Path(location)
        self.where = location
        self._lock = threading.RLock()
        self._claim: IO[str] | None = None
        if (moved := self.folder / _MOVED).exists():
            raise StateError(
                f"the state in {self.folder} was moved to {moved.read_text()}; give that as --state"
            )
        if not create and not (self.folder / FILE).exists():
            raise NoState(f"there is no state in {self.folder}; give --state, or start with `trueup run`")

        engine = create_engine(
            URL.create("sqlite", database=str(self.folder / FILE)),
            poolclass=StaticPool,
            connect_args={"check_same_thread": False, "timeout": 30, "isolation_level": None},
        )
        event.listen(engine, "connect", _configure)
        with self._explained():
            if create:
                make_private_folder(self.folder)
            self._connection = engine.connect()
        try:
            if create:
                self.claim()
            self._check(create)
        except StateError:
            self.close()
            raise

    def claim(self) -> None:
        """Become the one process that may write to the cloud. The kernel ends the claim when we die."""
        with self._explained():
            file = (self.folder / "agent.lock").open("w")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            message = f"another agent is already using the state in {self.folder}; stop it first"
            raise StateInUse(message) from None
        self._claim = file

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[Connection]:
        with self._lock, self._explained():
            if self._connection.in_transaction():
                yield self._connection
                return
            with self._connection.begin():
                # Taking the write lock at once keeps another process from slipping in after our reads.
                self._connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield self._connection

    def changed(self, table: Table, key: object) -> None:
        """No other process keeps a copy."""

    def retire(self, successor: str) -> None:
        """An agent that went on from here would act on deletions and approvals that are long past."""
        with self._explained():
            (self.folder / _MOVED).write_text(successor)

    def close(self) -> None:
        with self._lock:
            self._connection.close()
            self._connection.engine.dispose()
            if self._claim:
                self._claim.close()

    def _check(self, create: bool) -> None:
        with self.transaction(write=create) as sql:
            if create and sql.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise StateError(f"the state in {self.folder} is corrupt. {_IF_DAMAGED}")
            check_format(sql, str(self.folder), create=create)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            cause = getattr(error, "orig", error)
            raise StateError(f"the state in {self.folder} cannot be used: {cause}. {_IF_DAMAGED}") from None


def _configure(connection: Any, _: object) -> None:
    # WAL lets `trueup get` read while the agent writes. FULL makes an intent outlive a power cut.
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
