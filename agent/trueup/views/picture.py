"""The whole state at one moment, and what it says of the one question: does the cloud match Git?"""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from operator import is_
from typing import NamedTuple, Protocol

from trueup.manifests.objects import Key, Managed
from trueup.plan.ledger import Phase
from trueup.reconcile import conditions
from trueup.reconcile.progress import progress_of
from trueup.spelling import count
from trueup.state.store import Everything, Store
from trueup.state.values import Entry, Occasion
from trueup.views.items import Item, resources

REST = 10
"""After a reading, the next waits this many times as long as it took, so the agent keeps the processor."""
LONGEST_REST = 5.0
MOST_REFUSALS = 100


class Standing(StrEnum):
    """Of one resource, the worst first."""

    FAILING = "failing"
    HELD = "held"
    DIFFERS = "differs"
    APPLYING = "applying"
    DELETING = "deleting"
    PAUSED = "paused"
    SYNCED = "synced"


class Overall(StrEnum):
    """Of the whole, the worst first."""

    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    FAILING = "failing"
    HELD = "held"
    APPLYING = "applying"
    DIFFERS = "differs"
    STARTING = "starting"
    SYNCED = "synced"


class Verdict(NamedTuple):
    state: Overall
    headline: str
    detail: str


class Picture:
    def __init__(self, state: Everything, commits: list[Entry], *, observe_only: bool) -> None:
        """`commits` are the newest that were accepted or refused, newest first."""
        self.state = state
        self.settings, self.desired = state.settings, state.desired
        self.commits = commits
        self.observe_only = observe_only
        self._unsettled = [key for key in state.desired.resources if not state.statuses[key].is_settled]
        self.progress = progress_of(
            state.desired,
            state.statuses,
            self._unsettled,
            state.records,
            state.holds.values(),
            set(),
            observe_only=observe_only,
        )
        self._held = {step.key for step in state.holds.values() if not step.approved}

    @cached_property
    def items(self) -> list[Item]:
        return sorted(resources(self.state), key=lambda it: (it.key.kind, it.key.name, it.key))

    @cached_property
    def managed(self) -> list[tuple[Standing, Item]]:
        order = {standing: place for place, standing in enumerate(Standing)}
        managed = ((self._standing(it), it) for it in self.items if not it.is_orphan)
        return sorted(managed, key=lambda pair: order[pair[0]])

    @cached_property
    def orphans(self) -> list[Item]:
        orphans = (it for it in self._notable if it.is_orphan)
        return sorted(orphans, key=lambda it: (-it.status.first_seen, it.key.kind, it.key.name, it.key))

    @cached_property
    def counts(self) -> dict[Standing, int]:
        counts = Counter(self._standing(it) for it in self._notable if not it.is_orphan)
        counts[Standing.SYNCED] += self._plain
        return {standing: counts[standing] for standing in Standing}

    @cached_property
    def by_condition(self) -> dict[str, Counter[bool | None]]:
        statuses = [it.status for it in self._notable if not it.is_orphan]
        return {
            "Ready": Counter(it.ready.status for it in statuses) + Counter({True: self._plain}),
            "Synced": Counter(it.synced.status for it in statuses) + Counter({True: self._plain}),
        }

    @cached_property
    def _notable(self) -> list[Item]:
        """What has left Git, and `_open`. Counting the rest one by one would cost each scrape dear."""
        return list(resources(self.state._replace(desired=replace(self.desired, resources=self._open))))

    @cached_property
    def _open(self) -> dict[Key, Managed]:
        """Those in Git that may be anything but plainly Ready and Synced."""
        wanted, now = self.desired.resources, self.progress
        keys = (*self._unsettled, *self._held, *now.failing, *now.unfinished)
        return {key: wanted[key] for key in keys if key in wanted}

    @property
    def _plain(self) -> int:
        return len(self.desired.resources) - len(self._open)

    @property
    def enforced(self) -> Entry | None:
        return next((it for it in self.commits if it.occasion is Occasion.COMMIT), None)

    @property
    def refusal(self) -> Entry | None:
        return next((it for it in self.commits if it.commit.id == self.settings.refused), None)

    @property
    def verdict(self) -> Verdict:
        settings, now = self.settings, self.progress
        if settings.refused:
            kept = f"{settings.commit[:12]} stays in force" if settings.commit else "nothing came before it"
            detail = f"Nothing in {settings.refused[:12]} is applied, and {kept}."
            return Verdict(Overall.REFUSED, "The newest commit was refused", detail)
        if settings.outage:
            return Verdict(Overall.UNREACHABLE, "The source cannot be followed", settings.outage)
        if now.failing:
            detail = f"{count(len(now.failing), 'resource')} cannot be made as Git asks."
            return Verdict(Overall.FAILING, "The cloud does not match Git", detail)
        if now.hold:
            return Verdict(Overall.HELD, "Waiting for approval", f"Hold {now.hold.id}: {now.hold.reason}.")
        done = f"{now.done:,} of {now.total:,} done."
        if now.unfinished or now.held:
            return Verdict(Overall.APPLYING, "Bringing the cloud into line", done)
        if self.observe_only and now.notes:
            detail = f"Trueup only observes, and leaves {count(len(now.notes), 'difference')} alone."
            return Verdict(Overall.DIFFERS, "The cloud does not match Git", detail)
        if not settings.commit:
            return Verdict(Overall.STARTING, "Reading the source", "No commit has been applied yet.")
        if aside := self.counts[Standing.PAUSED] + self.counts[Standing.DIFFERS]:
            detail = f"Apart from {count(aside, 'resource')} that Git says to leave alone."
            return Verdict(Overall.SYNCED, "The cloud matches Git", detail)
        detail = "Every resource is as Git asks." if now.total else "This commit has no resources."
        return Verdict(Overall.SYNCED, "The cloud matches Git", detail)

    @cached_property
    def behind_since(self) -> float | None:
        """When a commit came that is refused, or not yet applied for some other reason than a hold."""
        times = [self.enforced.time] if self.enforced and self._is_behind() else []
        for entry in self.commits if self.settings.refused else ():
            if entry.occasion is not Occasion.REFUSED:
                break
            times.append(entry.time)
        return min(times, default=None)

    def lag(self, now: float) -> float:
        return 0 if self.behind_since is None else max(0, now - self.behind_since)

    def _is_behind(self) -> bool:
        """Drift that cannot be repaired is a failure, but no fault of the commit's."""
        if not self.progress.unfinished:
            return False
        applied: dict[Key, object] = {
            it.key: it.manifest for it in self.state.records if it.phase is Phase.MANAGED and it.seen
        }
        return any(
            key not in self.desired.instances
            and (key not in applied or applied[key] != self.desired.resources.get(key))
            for key in self.progress.unfinished
        )

    def _standing(self, item: Item) -> Standing:
        now, key = self.progress, item.key
        is_leaving = item.record is not None and item.record.phase is Phase.LEAVING
        if key in now.failing:
            return Standing.FAILING
        if key in self._held and item.status.synced.reason == conditions.HELD:
            return Standing.HELD
        if is_leaving:
            return Standing.DELETING
        if item.manifest.paused:
            return Standing.PAUSED
        if key in now.unfinished:
            return Standing.APPLYING
        if not item.status.synced.status:
            # It waits for what is held, or for what an observer will never make.
            return Standing.DIFFERS if self.observe_only else Standing.HELD
        return Standing.DIFFERS if key in now.notes else Standing.SYNCED


class Keeper(Protocol):
    """Has the state in memory, as an engine's books do."""

    @property
    def store(self) -> Store: ...

    def everything(self) -> Everything: ...


class Lookout:
    """Gives every reader the same recent picture, so that their number costs the agent nothing."""

    def __init__(
        self, keeper: Callable[[], Keeper], *, observe_only: bool, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._keeper = keeper
        self._observe_only = observe_only
        self._clock = clock
        self._lock = threading.Lock()
        self._picture: Picture | None = None
        self._good_until = 0.0

    def store(self) -> Store:
        return self._keeper().store

    def picture(self, *, fresh: bool = False) -> Picture:
        """Raises `StateError` if the state cannot be read."""
        with self._lock:
            began = self._clock()
            if self._picture is None or fresh or began >= self._good_until:
                self._picture = self._read()
                ended = self._clock()
                self._good_until = ended + min(REST * (ended - began), LONGEST_REST)
            return self._picture

    def _read(self) -> Picture:
        keeper = self._keeper()
        store, state = keeper.store, keeper.everything()
        numbered = store.entries([Occasion.COMMIT], commit=state.settings.commit, limit=1)
        if state.settings.refused:
            after = numbered[0][0] if numbered else 0
            numbered = store.entries([Occasion.REFUSED], after=after, limit=MOST_REFUSALS) + numbered
        commits, last = [entry for _, entry in numbered], self._picture
        if last and _is_alike(last.state, state) and (last.state, last.commits) == (state, commits):
            return last
        return Picture(state, commits, observe_only=self._observe_only)


def _is_alike(old: Everything, new: Everything) -> bool:
    """Equal values may differ in their times and their files, but what is unchanged is the same object."""
    return old.desired is new.desired and all(map(is_, old.statuses.values(), new.statuses.values()))
