"""`trueup/sync/OWNER`: how each commit on the tracked branch has fared."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from trueup.feedback.retries import Retries
from trueup.feedback.statuses import Statuses
from trueup.forge.interface import Forge, ForgeRefusal, State, Status
from trueup.reconcile.engine import Engine
from trueup.reconcile.progress import Progress, progress
from trueup.spelling import count, listing

GRACE = 3.0
"""A failure that the engine's first retries cure is not worth a red mark."""
REWORD_AFTER = 600.0
"""A cause may be worded anew at every try, and GitHub takes only 1,000 statuses for a commit."""
LOOK_BACK = 10
MOST_OWED = 50

APPLYING = Status(State.PENDING, "Applying")


@dataclass(frozen=True)
class _Owed:
    status: Status
    over: frozenset[State | None] = frozenset({None, *State})
    """What it may take the place of."""


class SyncStatus:
    """Make it before the engine first looks at its source."""

    def __init__(
        self,
        engine: Engine,
        forge: Forge,
        branch: Callable[[], str],
        mask: Callable[[str], str],
        clock: Callable[[], float],
    ) -> None:
        settings = engine.books.store.settings()
        self._engine = engine
        self._branch = branch
        self._clock = clock
        self._statuses = Statuses(forge, f"trueup/sync/{settings.owner}", mask)
        self._retries = Retries(clock, "post a commit's status")

        self._commit = settings.commit
        self._failing_since = inf
        self._posted_at = -inf
        # While the commit is applied for the first time, anything that it had before is out of date.
        self._is_new = False
        # An earlier run may have left them pending.
        left = Status(State.OVERTAKEN, "Overtaken by a later commit before it was seen in sync")
        earlier = [entry.commit.id for entry, _ in reversed(engine.books.store.history(LOOK_BACK))]
        self._owed = {it: _Owed(left, frozenset({State.PENDING})) for it in earlier if it != settings.commit}

    def step(self, *, last: bool = False) -> bool:
        """Returns whether the forge has all that there is to say. With `last`, nothing more is applied."""
        self._look(last)
        for commit, owed in reversed(list(self._owed.items())):
            if last or self._retries.is_due(commit):
                with self._retries.attempt(commit, commit=commit[:12]):
                    self._post(commit, owed)
                    del self._owed[commit]
                if not self._retries.is_due():
                    break
        return not self._owed

    def _look(self, last: bool) -> None:
        engine, follower = self._engine, self._engine.follower
        assert follower is not None
        with engine.books.lock:
            if engine.books.planning or not (follower.handled or follower.outage):
                return
            commit, head, refusal = engine.books.desired.commit, follower.handled, follower.refusal
        # Only the follower changes the commit, so it is enough to see that it has not meanwhile.
        now = progress(engine.books, observe_only=engine.options.observe_only)
        if engine.books.desired.commit != commit:
            return

        if commit != self._commit:
            self._overtake(commit)
        if commit:
            self._judge(verdict(now, observe_only=engine.options.observe_only), last)
        if head and refusal:
            self._owe(
                head.commit.id,
                Status(State.FAILURE, f"Refused, {count(len(refusal), 'error')}: {refusal[0]}"),
            )

    def _overtake(self, later: str) -> None:
        owed = self._owed.get(self._commit)
        if self._commit and (owed is None or owed.status.state is State.PENDING):
            status = Status(State.OVERTAKEN, f"Overtaken by {later[:12]} before it was seen in sync")
            self._owe(self._commit, status, State.PENDING, *([None] if self._is_new else []))
        self._commit, self._failing_since, self._is_new = later, inf, True

    def _judge(self, status: Status, last: bool) -> None:
        failing = status.state is State.FAILURE
        self._failing_since = min(self._failing_since, self._clock()) if failing else inf
        if failing and not last and self._clock() < self._failing_since + GRACE:
            status = APPLYING
        if status is APPLYING and last:
            status = Status(State.FAILURE, "Stopped before it was in sync")

        if status is not APPLYING:
            self._is_new = False
            self._owe(self._commit, status)
        elif self._is_new:
            self._owe(self._commit, status)
        elif self._commit not in self._owed:
            # A repair or a retry under way changes nothing, until it is known how it ends.
            self._owe(self._commit, status, None, State.PENDING, State.OVERTAKEN)

    def _owe(self, commit: str, status: Status, *over: State | None) -> None:
        self._owed[commit] = _Owed(status, frozenset(over)) if over else _Owed(status)
        if len(self._owed) > MOST_OWED:
            oldest = next(it for it in self._owed if it != self._commit)
            del self._owed[oldest]
            self._retries.forget(oldest)

    def _post(self, commit: str, owed: _Owed) -> None:
        try:
            current, status = self._statuses.current(commit), owed.status
        except ForgeRefusal as refusal:
            # A commit from before a force-push, or from another source, is not there to be closed.
            if owed.status.state is State.OVERTAKEN and refusal.code in (404, 422):
                return
            raise
        if (current.state if current else None) not in owed.over:
            return
        if current and current.state is status.state is State.FAILURE:
            is_alike = current.description.partition(": ")[0] == status.description.partition(": ")[0]
            if is_alike and self._clock() < self._posted_at + REWORD_AFTER:
                return
        self._statuses.post(commit, status, self._branch())
        if self._statuses.current(commit) != current:
            self._posted_at = self._clock()


def verdict(now: Progress, *, observe_only: bool) -> Status:
    """A failure's description names its subject, and after a colon its cause."""
    if now.failing:
        first = min(now.failing)
        more = f" and {len(now.failing) - 1} more" if len(now.failing) > 1 else ""
        return Status(State.FAILURE, f"{first}{more}: {now.failing[first]}")
    if now.hold and now.vanished:
        return Status(
            State.FAILURE, f"Hold {now.hold.id}: {listing(now.vanished, 2)} vanished from the cloud"
        )
    if now.hold:
        return Status(State.PENDING, f"Hold {now.hold.id}: {now.hold.reason}")
    if now.unfinished or now.held:
        return APPLYING
    if observe_only and now.notes:
        return Status(State.FAILURE, f"Only observing, and not as in Git: {listing(sorted(now.notes), 3)}")
    return Status(State.SUCCESS, f"In sync: {count(now.total, 'resource')}")
