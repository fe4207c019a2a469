"""One keyed queue. It holds jobs, not events, so adding a job twice runs it once."""

import heapq
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from trueup.reconcile.jobs import Job, Lane, Priority
from trueup.reconcile.limits import Limits


@dataclass(frozen=True)
class Ticket:
    job: Job
    lane: Lane
    priority: Priority
    at: float
    number: int
    place: int
    """In the line of those that are due. A job keeps it to go straight on, and after being throttled."""


class WorkQueue:
    def __init__(self, limits: Limits, clock: Callable[[], float]) -> None:
        self.changed = threading.Condition()
        self._limits = limits
        self._clock = clock
        self._numbers = count()
        # The one valid ticket of each waiting job. The heaps may hold older ones, which are skipped.
        self._waiting: dict[Job, Ticket] = {}
        # A job that is added while it runs waits outside the heaps until it is done.
        self._running: dict[Job, Lane] = {}
        self._later: list[tuple[float, int, Ticket]] = []
        self._due: dict[Lane, list[tuple[Priority, int, int, Ticket]]] = defaultdict(list)

    def __len__(self) -> int:
        with self.changed:
            return len(self._waiting.keys() | self._running.keys())

    def __contains__(self, job: Job) -> bool:
        with self.changed:
            return job in self._waiting or job in self._running

    def running_lanes(self) -> set[Lane]:
        with self.changed:
            return set(self._running.values())

    def depth(self) -> int:
        """How many jobs are due and have not begun."""
        with self.changed:
            now = self._clock()
            return sum(ticket.at <= now for ticket in self._waiting.values())

    def add(self, job: Job, lane: Lane, priority: Priority, delay: float = 0) -> None:
        """A job that is waiting already keeps the earlier time and the higher priority."""
        with self.changed:
            at = self._clock() + delay
            if earlier := self._waiting.get(job):
                if earlier.at <= at and earlier.priority <= priority and earlier.lane == lane:
                    return
                at, priority = min(at, earlier.at), min(priority, earlier.priority)
            number = next(self._numbers)
            self._waiting[job] = Ticket(job, lane, priority, at, number, number)
            if job not in self._running:
                self._schedule(self._waiting[job])

    def take(self) -> Ticket | None:
        """The most urgent job that is due and whose lane is free. The taker must call `done`."""
        with self.changed:
            now = self._clock()
            free = [head for at, head in self._heads(now) if at <= now]
            if not free:
                return None
            ticket = min(free, key=lambda head: (head.priority, head.place))
            del self._waiting[ticket.job]
            self._running[ticket.job] = ticket.lane
            self._limits.started(ticket.lane, now)
            return ticket

    def done(self, ticket: Ticket, *, throttled: bool = False) -> None:
        with self.changed:
            del self._running[ticket.job]
            self._limits.ended(ticket.lane, self._clock(), throttled=throttled)
            if again := self._waiting.get(ticket.job):
                if throttled or again.at <= self._clock():
                    self._waiting[ticket.job] = again = replace(again, place=ticket.place)
                self._schedule(again)
            self.changed.notify()

    def next_time(self) -> float | None:
        """When `take` may next have a job, unless one is added or done before then."""
        with self.changed:
            times = [at for at, _ in self._heads(self._clock())]
            return min([*times, *(at for at, _, _ in self._later[:1])], default=None)

    def _schedule(self, ticket: Ticket) -> None:
        heapq.heappush(self._later, (ticket.at, ticket.number, ticket))
        self.changed.notify()

    def _heads(self, now: float) -> list[tuple[float, Ticket]]:
        """The first due job of each lane that has room, with the time at which its limit lets it start."""
        while self._later and (self._later[0][0] <= now or not self._is_valid(self._later[0][2])):
            ticket = heapq.heappop(self._later)[2]
            heapq.heappush(self._due[ticket.lane], (ticket.priority, ticket.place, ticket.number, ticket))
        heads = []
        for lane, due in list(self._due.items()):
            while due and not self._is_valid(due[0][3]):
                heapq.heappop(due)
            if not due:
                del self._due[lane]
            elif (at := self._limits.free_at(lane)) is not None:
                heads.append((at, due[0][3]))
        return heads

    def _is_valid(self, ticket: Ticket) -> bool:
        return self._waiting.get(ticket.job) is ticket
