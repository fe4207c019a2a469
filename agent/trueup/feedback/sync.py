"""`trueup/sync/OWNER`: how each commit on the tracked branch has fared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf

from trueup.feedback.retries import Retries
from trueup.feedback.statuses import Statuses
from trueup.forge.interface import Forge, ForgeRefusal, State, Status
from trueup.manifests.objects import Key
from trueup.reconcile.engine import Engine
from trueup.reconcile.progress import Progress, progress
from trueup.spelling import count, listing

GRACE = 3.0
"""A failure that the engine's first retries cure is not worth a red mark."""
SLOW = 120.0
"""Work that takes longer is named, and the commit is not green meanwhile. It may never end."""
FIRST_REWORDING = 600.0
"""It doubles, since a cause may be worded anew at every try and GitHub takes only 1,000 statuses."""
LOOK_BACK = 10
MOST_OWED = 50

APPLYING = Status(State.PENDING, "Applying")
_STILL_APPLYING = "Still applying"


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
        public_url: str = "",
    ) -> None:
        settings = engine.books.store.settings()
        self._engine = engine
        self._branch = branch
        self._clock = clock
        self._statuses = Statuses(forge, f"trueup/sync/{settings.owner}", mask, public_url)
        self._retries = Retries(clock, "post a commit's status")

        self._commit = settings.commit
        self._failing_since = self._applying_since = inf
        self._posted_at, self._rewording_wait = -inf, FIRST_REWORDING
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
            self._judge(now, last)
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
        self._commit, self._is_new = later, True
        self._failing_since = self._applying_since = inf

    def _judge(self, now: Progress, last: bool) -> None:
        status = verdict(now, observe_only=self._engine.options.observe_only)
        failing = status.state is State.FAILURE
        self._failing_since = min(self._failing_since, self._clock()) if failing else inf
        if failing and not last and self._clock() < self._failing_since + GRACE:
            status = APPLYING
        if status is APPLYING and last:
            status = Status(State.FAILURE, "Stopped before it was in sync")
        self._applying_since = min(self._applying_since, self._clock()) if status is APPLYING else inf
        if self._clock() >= self._applying_since + SLOW:
            status = _still_applying(now)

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
        is_rewording = current is not None and _says_the_same(current, status)
        if is_rewording and self._clock() < self._posted_at + self._rewording_wait:
            return
        self._statuses.post(commit, status, self._branch())
        if self._statuses.current(commit) != current:
            self._posted_at = self._clock()
            self._rewording_wait = 2 * self._rewording_wait if is_rewording else FIRST_REWORDING


def _says_the_same(old: Status, new: Status) -> bool:
    if old.state is new.state is State.FAILURE:
        return old.description.partition(": ")[0] == new.description.partition(": ")[0]
    return all(it.description.startswith(_STILL_APPLYING) for it in (old, new))


def _still_applying(now: Progress) -> Status:
    # What is being worked on says more than what waits for it.
    causes = {key: now.unfinished[key] for key in now.under_way if key in now.unfinished} or now.unfinished
    return Status(State.PENDING, f"{_STILL_APPLYING} {_first_of(causes)}") if causes else APPLYING


def _first_of(causes: Mapping[Key, str]) -> str:
    first, more = min(causes), len(causes) - 1
    return f"{first}{f' and {more} more' if more else ''}: {causes[first]}"


def verdict(now: Progress, *, observe_only: bool) -> Status:
    """A failure's description names its subject, and after a colon its cause."""
    if now.failing:
        return Status(State.FAILURE, _first_of(now.failing))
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
