"""What replicas hold in PostgreSQL: their place, the lead, shares of the work, and the right to write."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from pydantic import TypeAdapter

from trueup.manifests.objects import Key
from trueup.state.errors import StateInUse
from trueup.state.postgres import SILENCE, Lock, PostgresDatabase

KEPT_CHANGES = 100_000
"""Far more than can be made in the time for which a replica may be silent."""

LONGEST_HOLD = 120.0
"""A replica that keeps the writer's lock for longer falls silent, and so loses it."""

_LEADER = -1
_HELD = """
    SELECT classid::int, objid::int, pid FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND objsubid = 2
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
_NEXT_EPOCH = """
    INSERT INTO shares (number, epoch, body) VALUES (?, 1, ?)
    ON CONFLICT (number) DO UPDATE SET epoch = shares.epoch + 1, body = excluded.body RETURNING epoch
"""


@dataclass(frozen=True, kw_only=True)
class Word:
    """What the leader last said of Git. It counts only while that session is the leader."""

    session: int = 0
    current: bool = False
    planning: bool = False
    frozen: frozenset[Key] = frozenset()
    approved: frozenset[str] = frozenset()
    """The approvals that Git was looked at for."""


@dataclass(frozen=True, kw_only=True)
class Roll:
    members: int
    leader: int | None
    shares: set[int] = field(default_factory=set)
    """Those that any replica holds."""


_WORD = TypeAdapter(Word)


class Membership:
    def __init__(self, database: PostgresDatabase) -> None:
        """Join. Whatever is read from the state after this, `changes` tells of all that is newer."""
        self._database = database
        self.session = database.session
        database.ask(f"SET idle_session_timeout = '{SILENCE}s'")
        if not database.ask(f"SELECT pg_try_advisory_lock_shared({Lock.MEMBER}, 0)")[0][0]:
            raise StateInUse(f"`run --once` or another command has the state in {database.where} to itself")
        self._writing_since = inf
        database.keep_alive(lambda: time.monotonic() - self._writing_since > LONGEST_HOLD)
        self._seen: int = database.ask("SELECT coalesce(max(id), 0) FROM changes")[0][0]

    @property
    def is_writer(self) -> bool:
        return self._database.is_writer

    def begin_writing(self) -> None:
        self._database.ask(f"SELECT pg_advisory_lock({Lock.WRITER}, 0)")
        self._database.is_writer, self._writing_since = True, time.monotonic()

    def end_writing(self) -> None:
        # In a transaction, so that no thread is in the middle of a read that counts on our being the writer.
        with self._database.transaction(write=False):
            self._database.is_writer, self._writing_since = False, inf
            self._database.ask(f"SELECT pg_advisory_unlock({Lock.WRITER}, 0)")

    def changes(self) -> dict[str, set[str]]:
        """The rows that others have changed since the last call, by table. Only for the writer."""
        rows = self._database.ask(f"SELECT id, source, key, session FROM changes WHERE id > {self._seen}")
        changed = defaultdict(set)
        for row in rows:
            self._seen = max(self._seen, row.id)
            if row.session != self.session:
                changed[row.source].add(row.key)
        return changed

    def forget_old_changes(self) -> None:
        self._database.ask(f"DELETE FROM changes WHERE id < {self._seen - KEPT_CHANGES}")

    def roll(self) -> Roll:
        held = self._database.ask(_HELD)
        return Roll(
            members=sum(sort == Lock.MEMBER for sort, _, _ in held),
            leader=next((session for sort, _, session in held if sort == Lock.LEADER), None),
            shares={number for sort, number, _ in held if sort == Lock.SHARE},
        )

    def take_lead(self) -> bool:
        return bool(self._database.ask(f"SELECT pg_try_advisory_lock({Lock.LEADER}, 0)")[0][0])

    def take_share(self, number: int) -> int | None:
        """Its new epoch, or None if another has it."""
        if not self._database.ask(f"SELECT pg_try_advisory_lock({Lock.SHARE}, {number})")[0][0]:
            return None
        return self._write(number, "")

    def give_up_share(self, number: int) -> None:
        self._database.ask(f"SELECT pg_advisory_unlock({Lock.SHARE}, {number})")

    def epoch(self, number: int) -> int:
        return int(self._database.ask(f"SELECT epoch FROM shares WHERE number = {number}")[0][0])

    def confirm(self) -> None:
        self._database.confirm()

    def word(self) -> Word:
        with self._database.transaction(write=False):
            rows = self._database.run("SELECT body FROM shares WHERE number = ?", _LEADER)
        return _WORD.validate_json(rows[0][0]) if rows else Word()

    def say(self, word: Word) -> None:
        with self._database.transaction():
            self._write(_LEADER, _WORD.dump_json(word).decode())
            self._database.changed("shares", "")

    def _write(self, number: int, body: str) -> int:
        with self._database.transaction():
            return int(self._database.run(_NEXT_EPOCH, number, body)[0][0])
