"""Opening the SQLite file: one agent at a time, a known schema, and a clear stop for anything else."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from trueup.folders import make_private_folder
from trueup.state.backend import Backend
from trueup.state.errors import NoState, StateError, StateInUse
from trueup.state.flushing import Flusher
from trueup.state.format import is_current, migrate_file
from trueup.state.tables import SCHEMA

FILE = "state.db"
TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
_MOVED = "moved"

_IF_DAMAGED = (
    "If the disk is full, make room. If the file is damaged, restore a backup or move the folder aside:"
    " Trueup then finds its resources again by their tags"
)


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
        self._is_within = False
        self._claim: IO[str] | None = None
        self._flusher = Flusher(self.folder / f"{FILE}-wal")
        if (moved := self.folder / _MOVED).exists():
            raise StateError(
                f"the state in {self.folder} was moved to {moved.read_text()}; give that as --state"
            )
        if not create and not (self.folder / FILE).exists():
            raise NoState(f"there is no state in {self.folder}; give --state, or start with `trueup run`")

        with self._explained():
            if create:
                make_private_folder(self.folder)
            self._connection = sqlite3.connect(
                self.folder / FILE, timeout=30, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare(create)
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
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        with self._lock:
            if self._is_within:
                yield
                return
            with self._explained():
                # Taking the write lock at once keeps another process from slipping in after our reads.
                self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._is_within = True
                try:
                    with self._connection:
                        yield
                finally:
                    self._is_within = False
                self._flusher.committed(self.rows_written)

    def run(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._unusable(error) from None

    def has_only_json(self, table: str) -> bool:
        return not self.run(f"SELECT 1 FROM {table} WHERE NOT json_valid(body) LIMIT 1")

    @property
    def rows_written(self) -> int:
        return self._connection.total_changes

    @contextmanager
    def flushing_later(self) -> Iterator[None]:
        try:
            with self._flusher.deferred():
                yield
        finally:
            self.flush()

    def flush(self) -> None:
        with self._explained():
            self._flusher.flush()

    def changed(self, table: str, key: object) -> None:
        """No other process keeps a copy."""

    def retire(self, successor: str) -> None:
        """An agent that went on from here would act on deletions and approvals that are long past."""
        with self._explained():
            (self.folder / _MOVED).write_text(successor)

    def close(self) -> None:
        with self._lock:
            self._flusher.close()
            self._connection.close()
            if self._claim:
                self._claim.close()

    def _prepare(self, create: bool) -> None:
        # WAL lets `trueup get` read while the agent writes. `Flusher` makes up for NORMAL.
        self.run("PRAGMA journal_mode=WAL")
        self.run("PRAGMA synchronous=NORMAL")
        if create:
            self.claim()
        with self.transaction(write=create):
            if create and self.run("PRAGMA quick_check(1)") != [("ok",)]:
                raise StateError(f"the state in {self.folder} is corrupt. {_IF_DAMAGED}")
            tables = [name for (name,) in self.run(TABLES)]
            if is_current(self, tables, create=create):
                return
            for statement in () if tables else SCHEMA:
                self.run(statement)
        if tables:
            with self._explained():
                migrate_file(self.folder / FILE)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._unusable(error) from None

    def _unusable(self, cause: Exception) -> StateError:
        return StateError(f"the state in {self.folder} cannot be used: {cause}. {_IF_DAMAGED}")
