"""The state in PostgreSQL.

A process has one session, and all that it holds is advisory locks of that session. So whoever can still
write to the database still holds them, and a session that is lost is never opened again.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from enum import IntEnum
from typing import Any

from sqlalchemy import Connection, NullPool, create_engine, inspect, make_url
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, SQLAlchemyError

from trueup.state.errors import Disconnected, StateError, StateInUse
from trueup.state.format import is_current, migrate

SILENCE = 8
"""After so many seconds without a word from a replica, the server ends its session."""
OLDEST_SERVER = 14

# So that a server that has gone without a word is noticed too.
_NETWORK = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 1, "tcp_user_timeout": 8000}
_COPIED_IN_MEMORY = ("settings", "manifests", "declarations", "statuses", "records", "shares")


class Lock(IntEnum):
    """The first half of each advisory lock's key."""

    WRITER = 0x54550001
    MEMBER = 0x54550002
    LEADER = 0x54550003
    SHARE = 0x54550004


class PostgresDatabase:
    """One session, shared by the process's threads. A transaction inside another joins it."""

    def __init__(self, location: str, *, create: bool = False) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._is_lost = False
        self._heard_at = 0.0
        self.is_writer = False
        """Whether the session holds the lock that every write takes."""

        self.where, self._connection = _connect(location)
        try:
            with self.transaction(write=create) as sql:
                if int((sql.dialect.server_version_info or (0,))[0]) < OLDEST_SERVER:
                    raise StateError(f"the state in {self.where} needs PostgreSQL {OLDEST_SERVER} or later")
                if not is_current(self, inspect(sql).get_table_names(), create=create):
                    migrate(sql)
            # A command that is suspended in mid-write must not stop every replica.
            self.ask(f"SET idle_in_transaction_session_timeout = '{SILENCE}s'")
            # One that freezes while it is sent a large result is not idle, but has stopped reading.
            self.ask(f"SET tcp_user_timeout = '{SILENCE}s'")
            self.session: int = self.ask("SELECT pg_backend_pid()")[0][0]
        except StateError:
            self.close()
            raise

    def claim(self) -> None:
        """Become the only process that may write to the cloud, as against one of several replicas."""
        if not self.ask(f"SELECT pg_try_advisory_lock({Lock.MEMBER}, 0)")[0][0]:
            raise StateInUse(f"another agent is already using the state in {self.where}; stop it first")

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[Connection]:
        with self._lock, self._explained():
            # Nobody else writes while we are the writer, so then a read needs no snapshot.
            is_new = not self._depth and (write or not self.is_writer)
            if is_new:
                self._connection.exec_driver_sql(self._begin(write))
            self._depth += is_new
            try:
                yield self._connection
            except BaseException:
                if is_new and not self._connection.invalidated:
                    with suppress(SQLAlchemyError):
                        self._connection.exec_driver_sql("ROLLBACK")
                raise
            else:
                if is_new:
                    self._connection.exec_driver_sql("COMMIT")
            finally:
                self._depth -= is_new

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            result = self._connection.exec_driver_sql(statement.replace("?", "%s"), values)
            return [*map(tuple, result)] if result.returns_rows else []

    def has_only_json(self, table: str) -> bool:
        # Before version 16, only a cast can tell.
        try:
            self._connection.exec_driver_sql(f"SELECT count(body::json) FROM {table}")
        except DataError:
            return False
        return True

    def flushing_later(self) -> AbstractContextManager[None]:
        return nullcontext()

    def flush(self) -> None:
        """The server has, before it answered a commit."""

    def changed(self, table: str, key: object) -> None:
        if table in _COPIED_IN_MEMORY:
            self.run("INSERT INTO changes (source, key, session) VALUES (?, ?, ?)", table, key, self.session)

    def ask(self, statement: str) -> list[Any]:
        with self._lock, self._explained():
            asked_at = time.monotonic()
            result = self._connection.exec_driver_sql(statement)
            self._heard_at = asked_at
            return list(result) if result.returns_rows else []

    def confirm(self) -> None:
        """Raises unless the session will certainly last for some seconds more."""
        if self._is_lost or time.monotonic() - self._heard_at > SILENCE / 4:
            self.ask("SELECT 1")

    def keep_alive(self, is_wedged: Callable[[], bool]) -> None:
        """Speak up from a thread, so that one slow call under the writer's lock does not end the session."""

        def beat() -> None:
            with suppress(StateError):
                while True:
                    time.sleep(1)
                    if self._is_lost or not is_wedged():
                        self.confirm()

        threading.Thread(target=beat, daemon=True).start()

    def close(self) -> None:
        with self._lock, suppress(SQLAlchemyError):
            self._is_lost = True
            self._connection.close()

    def _begin(self, write: bool) -> str:
        if not write:
            return "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        # One writer at a time, as in SQLite, keeps another process from slipping in after our reads.
        return "BEGIN" if self.is_writer else f"BEGIN; SELECT pg_advisory_xact_lock({Lock.WRITER}, 0)"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if self._is_lost:
            raise Disconnected(f"the connection to the state in {self.where} is lost")
        try:
            yield
        except SQLAlchemyError as error:
            self._is_lost |= self._connection.invalidated
            sort = Disconnected if self._is_lost else StateError
            raise sort(f"the state in {self.where} cannot be used: {_cause(error)}") from None


def _connect(location: str) -> tuple[str, Connection]:
    try:
        url = make_url(location).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        # The URL is not quoted, since it may hold a password.
        raise StateError("--state must read like postgresql://USER:PASSWORD@HOST:PORT/DATABASE") from None
    if "@" in f"{url.host}{url.database}{url.query}".replace(str(url.query.get("user")), ""):
        raise StateError("in --state, write an @ in the password as %40, or give the password in PGPASSWORD")
    where = f"postgresql://{url.host or ''}{f':{url.port}' if url.port else ''}/{url.database or ''}"
    settings = {name: value for name, value in _NETWORK.items() if name not in url.query}
    try:
        engine = create_engine(
            url,
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
            connect_args={"fallback_application_name": "trueup", **settings},
        )
        return where, engine.connect()
    except ImportError:
        raise StateError("PostgreSQL needs an extra: pip install 'trueup[postgres]'") from None
    except SQLAlchemyError as error:
        raise Disconnected(f"cannot connect to the state in {where}: {_cause(error)}") from None


def _cause(error: SQLAlchemyError) -> str:
    """Without the statement and its values, which SQLAlchemy would add."""
    return str(error.orig if isinstance(error, DBAPIError) else type(error).__name__).partition("\n")[0]
