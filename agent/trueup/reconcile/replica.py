"""Several agents on one state.

Each keeps all of the books in memory, and their lock is one lock across all replicas: whoever takes it first
reads what the others have changed. So the engine runs as it does alone, but takes only the jobs of its own
shares. The leader alone follows Git and renders.
"""

import threading
import time
from math import ceil
from zlib import crc32

from trueup.log import log
from trueup.manifests.objects import Key, Managed
from trueup.plan.ledger import Phase
from trueup.reconcile.engine import Engine
from trueup.reconcile.jobs import Deletion, Lane, lane_of
from trueup.state.membership import Membership, Word

TICK = 0.25
LONGEST_TURN = 0.1
"""For how long a replica keeps the lock for those of its threads that are waiting."""
_TIDY_EVERY = 60.0


def share_of(lane: Lane) -> int:
    config = "/".join(lane.config or ())
    return crc32(f"{lane.provider} {lane.account or config} {lane.region} {lane.service}".encode()) >> 1


class Replica:
    """It takes the place of the engine's lock, so make it before any thread uses the engine."""

    def __init__(self, engine: Engine, membership: Membership) -> None:
        self._engine = engine
        self._books = engine.books
        self._membership = membership
        self._local = threading.RLock()
        self._waiting: list[None] = []
        self._depth = 0
        self._turn_began = self._tidied_at = time.monotonic()

        # Each share that we work on, with its epoch. One that is being given up is only in `_held`.
        self._epochs: dict[int, int] = {}
        self._held: set[int] = set()
        self._word = membership.word()
        self._leader: int | None = None
        self.leads = False
        self.has_word = False
        """Whether a leader has looked at Git. Before that no work starts, since Git may forbid it by now."""

        self._books.lock = self._books.shares = self
        engine.take_up(())

    def __enter__(self) -> None:
        self._waiting.append(None)
        self._local.acquire()
        self._waiting.pop()
        self._depth += 1
        try:
            if not self._membership.is_writer:
                self._membership.begin_writing()
                self._turn_began = time.monotonic()
                self._catch_up()
        except BaseException:
            self._leave()
            raise

    def __exit__(self, *_: object) -> None:
        try:
            if self._depth == 1 and self._membership.is_writer:
                self._speak()
                if not self._waiting or time.monotonic() - self._turn_began > LONGEST_TURN:
                    self._membership.end_writing()
        finally:
            self._leave()

    def _leave(self) -> None:
        self._depth -= 1
        self._local.release()

    def is_ours(self, lane: Lane) -> bool:
        return share_of(lane) in self._epochs

    def may_write(self, manifest: Managed) -> bool:
        share = share_of(lane_of(self._engine.catalog, manifest))
        return share in self._epochs and self._membership.epoch(share) == self._epochs[share]

    def confirm(self) -> None:
        self._membership.confirm()

    def tick(self) -> None:
        """Hear of the others, and take up or give up work. Called often, it also keeps the session alive."""
        with self:
            roll = self._membership.roll()
            if roll.leader is None and self._membership.take_lead():
                log.info("this replica now leads")
                # After a restart of the server, our session may have the number of the last leader's.
                self.leads, self._word = True, Word()
                self._membership.say(self._word)
            self._leader = roll.leader
            self._listen()
            if self.has_word:
                self._balance(roll.members, roll.shares)
            if self.leads and time.monotonic() - self._tidied_at > _TIDY_EVERY:
                self._tidied_at = time.monotonic()
                self._membership.forget_old_changes()

    def _balance(self, members: int, taken: set[int]) -> None:
        lanes = self._engine.lanes()
        wanted = {share_of(lane): lane for lane in lanes}
        quota = ceil(len(wanted) / members)
        for share in [
            *(self._epochs.keys() - wanted.keys()),
            *sorted(self._epochs.keys() & wanted.keys())[quota:],
        ]:
            del self._epochs[share]
        busy = {share_of(lane) for lane in self._engine.queue.running_lanes()}
        for share in self._held - self._epochs.keys() - busy:
            self._membership.give_up_share(share)
            self._held.remove(share)

        for share in sorted(wanted.keys() - taken):
            if len(self._epochs) < quota and (epoch := self._membership.take_share(share)):
                self._epochs[share] = epoch
                self._held.add(share)
                lane = wanted[share]
                log.info(
                    "took a share", service=f"{lane.service}.{lane.provider}", region=lane.region or None
                )
                self._engine.take_over({it for it in lanes if share_of(it) == share})

    def _speak(self) -> None:
        books, engine = self._books, self._engine
        if self.leads and (engine.has_started or self.has_word):
            word = Word(
                session=self._membership.session,
                current=books.current,
                planning=books.planning,
                frozen=books.frozen,
                approved=frozenset(engine.approved),
            )
            if word != self._word:
                self._membership.say(word)
            self._word, self.has_word = word, True

    def _listen(self, *, spoke: bool = False) -> None:
        """If the leader `spoke`, it may have planned a whole commit since we last listened."""
        books = self._books
        if self.leads and self._word.session == self._membership.session:
            return
        # With no leader, nobody would see Git take a removal back.
        word = self._word if self._word.session == self._leader else Word()
        self.has_word |= bool(word.session)
        is_news = word.current and (spoke or not books.current)
        books.current, books.planning, books.frozen = word.current, word.planning, word.frozen
        if is_news:
            self._engine.wake_deletions()

    def _catch_up(self) -> None:
        books, changes = self._books, self._membership.changes()
        if not changes:
            return
        is_new = changes.keys() & {"manifests", "declarations", "settings"}
        changed = self._reload_desired() if is_new else None
        for record_id in changes.get("records", ()):
            self._reload_record(record_id)
        keys = [Key(*text.split("/")) for text in changes.get("statuses", ())]
        statuses = books.store.statuses(keys) if keys else {}
        for key, status in statuses.items():
            books.take_status(key, status)
            # If it is ours, the leader has changed it, and wants it looked at.
            books.woken += [key, *books.parked.pop(key, ())]
        if changed is not None:
            self._engine.take_up(changed)
            self._engine.wake_deletions()
        if "shares" in changes:
            self._word = self._membership.word()
            self._listen(spoke=True)
        self._engine.wake()

    def _reload_desired(self) -> list[Key]:
        books, earlier = self._books, self._books.desired.resources
        books.take_desired(books.store.desired())
        books.entry = books.store.settings().entry
        self._engine.vault.forget_git_secrets()
        return [key for key, it in books.desired.resources.items() if earlier.get(key) != it]

    def _reload_record(self, record_id: str) -> None:
        books = self._books
        was, record = books.ledger.get(record_id), books.store.record(record_id)
        if record:
            books.ledger.put(record)
            books.woken += books.parked.pop(record.key, ())
        else:
            books.ledger.drop(record_id)
        if record and record.phase is Phase.LEAVING:
            if was is None or was.phase is not Phase.LEAVING:
                books.woken.append(Deletion(record_id))
        else:
            books.woken += books.parked.pop(Deletion(record_id), ())
        if was and not record and (secret := was.manifest.connection_secret):
            books.woken += [
                key for key, it in books.desired.resources.items() if it.connection_secret == secret
            ]
