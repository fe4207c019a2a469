"""When each drift check has its turn, and how far the checks have fallen behind."""

import threading
from zlib import crc32

from trueup.log import log
from trueup.reconcile.jobs import Job, Lane, Sweep

TOLERATED = 0.25
"""Of the interval. A check that is later than this, and than `LEAST_LATE`, has stretched its sweep."""
LEAST_LATE = 5.0


class Rota:
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._lock = threading.Lock()
        # When each check was first due that the cloud has throttled since.
        self._throttled: dict[Job, float] = {}
        # By lane, how late its latest check of late was, and until when that counts.
        self._lateness: dict[Lane, tuple[float, float]] = {}
        self._stretched: set[Lane] = set()

    def wait(self, job: Job, now: float) -> float:
        """Each job has a fixed moment in the interval, so that the checks spread evenly over it."""
        moment = crc32(repr(job).encode()) / 2**32 * self._interval
        wait = (moment - now) % self._interval
        return wait if wait > self._interval / 100 else self._interval

    def note(self, job: Job, lane: Lane, due: float, began: float, ended: float, *, throttled: bool) -> None:
        """A drift check has ended."""
        with self._lock:
            due = self._throttled.pop(job, due)
            if throttled:
                self._throttled[job] = due
            # A listing that outlasts the interval misses its next turns.
            missed = (ended - began) // self._interval if isinstance(job, Sweep) else 0
            late = began - due + missed * self._interval
            worst, until = self._lateness.get(lane, (0, 0))
            if late >= worst or began > until:
                self._lateness[lane] = late, began + 2 * (self._interval + late)
                self._tell(lane, late)

    def sweep_seconds(self, now: float) -> float:
        """How long drift may now go unseen, in the slowest lane."""
        with self._lock:
            late = (late for late, until in self._lateness.values() if now <= until)
            return self._interval + max(late, default=0)

    def _tell(self, lane: Lane, late: float) -> None:
        is_stretched = late > max(TOLERATED * self._interval, LEAST_LATE)
        if is_stretched == (lane in self._stretched):
            return
        self._stretched ^= {lane}
        where = {"service": f"{lane.service}.{lane.provider}", "region": lane.region or None}
        if is_stretched:
            message = (
                f"the drift checks do not fit into {self._interval:g}s at the rate that is possible,"
                " so they are stretched; see the metric trueup_drift_sweep_seconds"
            )
            log.warning(message, **where)
        else:
            log.info("the drift checks fit into their interval again", **where)
