"""The agent without its threads: `sync`, `render`, `attend` and `work` do everything, whoever calls them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from random import Random

from trueup.catalog import Catalog
from trueup.compose.loader import Loader
from trueup.compose.remotes import Remotes
from trueup.errors import TrueupError
from trueup.log import log
from trueup.manifests.objects import Key
from trueup.plan.departures import unless_wanted
from trueup.plan.ledger import Phase
from trueup.reconcile import conditions
from trueup.reconcile.applier import Applier
from trueup.reconcile.backoff import Backoff
from trueup.reconcile.books import Books
from trueup.reconcile.connections import Connections
from trueup.reconcile.convergence import Convergence
from trueup.reconcile.deleter import Deleter
from trueup.reconcile.follower import Follower
from trueup.reconcile.jobs import POLL, Again, Check, Deletion, Job, Lane, Priority, Sweep, job_of, lane_of
from trueup.reconcile.lanes import Lanes
from trueup.reconcile.limits import Limits
from trueup.reconcile.listing import can_list
from trueup.reconcile.observer import Observer
from trueup.reconcile.planner import Planner
from trueup.reconcile.precedence import Precedence
from trueup.reconcile.queue import Ticket, WorkQueue
from trueup.reconcile.rota import Rota
from trueup.reconcile.supplies import Code
from trueup.reconcile.survey import Each, one_by_one
from trueup.reconcile.sweeper import Sweeper
from trueup.sdk import Busy, CloudError, Throttled
from trueup.secrets.vault import Vault
from trueup.source.snapshot import Source
from trueup.state.errors import StateError
from trueup.state.store import Store

PURGE_LAPSES = 300.0
"""A request that a killed command left behind must not go off some other day."""


@dataclass(frozen=True, kw_only=True)
class Options:
    drift_interval: float = 60
    max_deletes: int = 5
    observe_only: bool = False
    allow_code: bool = False
    remotes: Remotes = field(default_factory=Remotes)
    once: bool = False
    """Look at everything once, and schedule only what is under way."""


class Engine:
    def __init__(
        self,
        *,
        store: Store,
        source: Source | None,
        catalog: Catalog,
        vault: Vault,
        options: Options,
        clock: Callable[[], float],
        random: Random,
        each: Each = one_by_one,
        shared: bool = False,
    ) -> None:
        """The store must have its owner. With no source, the engine only carries out purges.

        If it is `shared` with other replicas, it has to be given to a `Replica`.
        """
        settings, connections = store.settings(), Connections(vault, clock)
        self.options = options
        self.books = Books(store, clock)
        self.catalog, self.vault = catalog, vault
        catalog.follow(lambda: self.books.desired.plugins)
        if not shared:
            self.books.renew_intents(self.books.ledger)
        self.books.current = source is None and not settings.refused
        self.queue = WorkQueue(Limits(connections.account_of), clock)
        self._observer = Observer(
            catalog=catalog,
            connections=connections,
            vault=vault,
            clock=clock,
            owner=settings.owner,
            state_began=settings.began,
            observe_only=options.observe_only,
            code=Code.given(options.allow_code),
        )
        planner = Planner(
            observer=self._observer,
            loader=Loader(catalog, options.remotes),
            max_deletes=options.max_deletes,
            each=each,
        )
        self._precedence = Precedence()
        self.follower = Follower(self.books, source, planner, self._precedence) if source else None
        self._backoff = Backoff(random)
        self._convergence = Convergence(options.drift_interval)
        self._applier = Applier(self.books, self._observer, self._convergence)
        self._deleter = Deleter(self.books, self._observer)
        self._sweeper = Sweeper(self.books, self._observer, options.drift_interval, self._precedence)
        self._lanes = Lanes(catalog)
        self.rota = Rota(options.drift_interval)
        self.approved: set[str] = set()
        self.has_started = False
        self._rendered_all_at = clock()

    def sync(self) -> None:
        """Look at the source, and queue what it changes. The first call queues everything."""
        assert self.follower is not None
        books = self.books
        before = books.current, self.follower.handled
        changed = self.follower.sync()
        with books.lock:
            if changed is not None or not self.has_started:
                self.take_up(changed or ())
            if not self.has_started:
                self._look_at_all(self._lanes.in_use())
            if not self.has_started or books.current != before[0] or self.follower.handled is not before[1]:
                self.wake_deletions()
            self.has_started = True

    def render(self) -> None:
        """Render again the composites whose resources have changed and, once in a drift interval, all."""
        books, now = self.books, self.books.clock()
        is_due = not self.options.once and now - self._rendered_all_at >= self.options.drift_interval
        with books.lock:
            stale, books.stale = books.stale, set()
            if self.follower is None or not books.desired.instances or not (stale or is_due):
                return
            books.rendering = stale
        try:
            changed = self.follower.render_again(None if is_due else stale)
            self._rendered_all_at = now if is_due else self._rendered_all_at
            with books.lock:
                if changed is not None:
                    self.take_up(changed)
                    self.wake_deletions()
        finally:
            books.rendering = set()

    def attend(self) -> None:
        """Take up the approvals and purges that commands have left in the store."""
        books = self.books
        with books.store.atomically(write=False):
            purges, approved = books.store.purges(), set(books.store.approved())
        if self.follower and (purges or self.approved != approved):
            # Git first: a manifest that was restored a moment ago outweighs an approval or a purge.
            self.sync()
            with books.lock:
                self._wake_approved()
        with books.lock:
            for record_id, asked_at in purges.items():
                self._begin_purge(record_id, asked_at)

    def work(self, ticket: Ticket) -> None:
        """Run one job from the queue. Only a `StateError` escapes, and then the agent must stop."""
        job, throttled, began = ticket.job, False, self.books.clock()
        try:
            try:
                again = self._run(job) if self.books.shares.is_ours(ticket.lane) else None
            except StateError:
                self.books.stopping = True
                raise
            except Exception as error:
                throttled = isinstance(error, Throttled)
                again = self._fail(job, error)
            if ticket.priority is Priority.DRIFT and not self.options.once:
                self.rota.note(job, ticket.lane, ticket.at, began, self.books.clock(), throttled=throttled)
            with self.books.lock:
                self._follow_up(ticket, again)
        finally:
            self.queue.done(ticket, throttled=throttled)

    def _run(self, job: Job) -> Again | None:
        if isinstance(job, Key):
            # Or else every worker would wait at the lock while one waits for the disk. A write flushes first.
            with self.books.store.database.flushing_later():
                again = self._applier.run(job)
        elif isinstance(job, Deletion):
            again = self._deleter.run(job)
        else:
            again = None
            self._look_for_drift(job)
        if again is None:
            self._backoff.forget(job)
        return self._backoff.next_poll(job) if again is POLL else again

    def _look_for_drift(self, job: Sweep | Check) -> None:
        if isinstance(job, Check):
            left: list[tuple[Job, float]] = [(job.key, 0)] if self._sweeper.is_suspect(job) else []
        else:
            left = self._sweeper.sweep(
                job, [key for key in self._lanes.members(job) if key not in self.queue]
            )
        with self.books.lock:
            for follower, delay in left:
                self._add(follower, Priority.DRIFT, delay)

    def _fail(self, job: Job, error: Exception) -> Again:
        books, message = self.books, self._observer.vault.mask(str(error))
        if not isinstance(error, CloudError | TrueupError):
            message = f"unexpected {type(error).__name__}: {message}"
            log.exception("this is a fault in Trueup or in a provider", job=str(job))
        again = self._backoff.after_failure(job, error)
        with books.lock:
            if isinstance(job, Deletion):
                passing = isinstance(error, Throttled | Busy) and not again.routine
                self._deleter.failed(job, message, passing=passing, final=again.routine)
            elif isinstance(job, Key) and job in books.desired.resources:
                self._report_failure(job, message, error, final=again.routine)
        return again

    def _report_failure(self, key: Key, message: str, error: Exception, *, final: bool) -> None:
        books = self.books
        if books.desired.resources[key].paused:
            books.set_status(key, conditions.PAUSED)
        elif isinstance(error, Busy) and not final:
            books.set_status(key, conditions.applying(message))
        elif isinstance(error, Throttled):
            log.debug("throttled", resource=str(key))
        elif books.set_status(key, conditions.failed(message)):
            books.note(key, "ReconcileError", message, "error")

    def _follow_up(self, ticket: Ticket, again: Again | None) -> None:
        books, job = self.books, ticket.job
        record = books.ledger.get(job.record) if isinstance(job, Deletion) else None
        # Two deletions that wait for each other must not wake each other for ever.
        books.woken += () if record and record.phase is Phase.LEAVING else books.parked.pop(job, ())
        self.wake(ticket.priority)

        if again is None and self._checks_itself(job):
            again = Again(self.rota.wait(job, books.clock()), routine=True)
        if again and not (again.routine and self.options.once):
            self._add(job, Priority.DRIFT if again.routine else ticket.priority, again.delay)

    def _checks_itself(self, job: Job) -> bool:
        if isinstance(job, Sweep):
            return job in self._lanes.sweeps()
        manifest = self.books.desired.resources.get(job) if isinstance(job, Key) else None
        return manifest is not None and not can_list(self._observer.catalog[manifest.kind_id].kind)

    # The next five are called under the lock.

    def lanes(self) -> set[Lane]:
        """Every lane that has work."""
        leaving = (it.manifest for it in self.books.ledger.departed() if it.phase is Phase.LEAVING)
        return {*self._lanes.in_use(), *(lane_of(self.catalog, it) for it in leaving)}

    def take_over(self, lanes: set[Lane]) -> None:
        """Begin on lanes that another replica had, as a restart begins on all."""
        books = self.books
        books.renew_intents(
            it for it in books.ledger if it.intent_at and lane_of(self.catalog, it.manifest) in lanes
        )
        self._index()
        self._look_at_all(lanes)
        self.wake_deletions()

    def wake(self, priority: Priority = Priority.COMMIT) -> None:
        woken, self.books.woken = self.books.woken, []
        for job in woken:
            self._add(job, priority)

    def take_up(self, changed: Iterable[Key]) -> None:
        self._index()
        for key in changed:
            self._convergence.forget(key)
            self._backoff.forget(key)
            self._add(key, Priority.COMMIT)

    def wake_deletions(self) -> None:
        for record in self.books.ledger.departed():
            if record.phase is Phase.LEAVING:
                self._add(Deletion(record.id), Priority.COMMIT)
        self._wake_approved()

    def _index(self) -> None:
        for key in self._lanes.follow(self.books.desired.resources):
            self._sweeper.forget(key)
        for sweep in () if self.options.once else self._lanes.sweeps():
            if sweep not in self.queue:
                self._add(sweep, Priority.DRIFT, self.rota.wait(sweep, self.books.clock()))

    def _look_at_all(self, lanes: set[Lane]) -> None:
        """After a start. What was settled is left to a sweep, unless there will be no later one."""
        books = self.books
        sweeps = [it for it in self._lanes.sweeps() if it.lane in lanes and not self.options.once]
        swept = {key for sweep in sweeps for key in self._lanes.members(sweep) if key not in books.unsettled}
        for key in books.desired.resources:
            if key not in swept and self._lanes.of(key) in lanes:
                self._add(key, Priority.DRIFT if books.is_located(key) else Priority.COMMIT)
        for sweep in sweeps:
            self._add(sweep, Priority.DRIFT)

    def _add(self, job: Job, priority: Priority, delay: float = 0) -> None:
        if isinstance(job, Deletion):
            record = self.books.ledger.get(job.record)
            lane = lane_of(self._observer.catalog, record.manifest) if record else None
        elif isinstance(job, Sweep):
            lane = job.lane
        else:
            lane = self._lanes.of(job.key if isinstance(job, Check) else job)
        if lane and self.books.shares.is_ours(lane):
            self.queue.add(job, lane, priority, delay)

    def _wake_approved(self) -> None:
        approved = set(self.books.store.approved())
        for subject, step in self.books.store.holds().items() if approved - self.approved else ():
            if subject in approved - self.approved:
                self._add(job_of(step), Priority.COMMIT)
        self.approved = approved

    def _begin_purge(self, record_id: str, asked_at: float) -> None:
        books = self.books
        record = books.ledger.get(record_id)
        with books.store.atomically():
            wanted = record_id in books.store.purges() and books.clock() - asked_at < PURGE_LAPSES
            books.store.drop_purge(record_id)
            if wanted and record and record.phase is Phase.ORPHANED and record.departure:
                departure = replace(record.departure, purge=True, note="")
                purging = replace(record, phase=Phase.LEAVING, departure=departure)
                books.save(unless_wanted(purging, books.desired, books.ledger))
        self._add(Deletion(record_id), Priority.COMMIT)
