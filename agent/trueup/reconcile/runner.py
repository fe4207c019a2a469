"""The threads: one follows the source, and a pool of workers empties the queue."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from trueup.cores import on_one_core
from trueup.log import log
from trueup.reconcile.engine import Engine
from trueup.reconcile.queue import Ticket
from trueup.state.errors import StateError

if TYPE_CHECKING:
    from trueup.reconcile.replica import Replica


WORKERS = 24
ATTEND_EVERY = 0.5
GRACE = 20.0
"""How long a stop waits for calls in flight: less than the 30 s after which Kubernetes kills."""


class Runner:
    def __init__(self, engine: Engine, interval: float, replica: "Replica | None" = None) -> None:
        self._replica = replica
        self.on_lead: Callable[[], None] = lambda: None
        """Called before the source is first looked at. A replica that does not lead never looks."""
        self._engine = engine
        self._interval = interval
        self._hint = threading.Event()
        self._should_sync = False
        engine.books.on_stale = self._hint.set
        self._stopping = threading.Event()
        self._failure: BaseException | None = None
        self.started = threading.Event()
        """Set once the source has been looked at for the first time."""

    def wake(self) -> None:
        self._should_sync = True
        self._hint.set()

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Work until `should_stop`, which is asked several times a second. Raises what stopped a thread."""
        self._spawn(self._keep_up if self._replica else self._follow)
        pause = 0.02 if self._engine.options.once else 0.2
        try:
            while not should_stop() and not self._stopping.wait(pause):
                pass
        finally:
            self._stop()
        if self._failure:
            raise self._failure

    def is_idle(self) -> bool:
        books = self._engine.books
        with books.lock:
            # A job is in the queue until after it has marked its composite, and so the queue is asked first.
            return self.started.is_set() and not (len(self._engine.queue) or books.stale or books.rendering)

    def _keep_up(self) -> None:
        from trueup.reconcile.replica import TICK

        assert self._replica is not None
        leads = False
        while not self._stopping.is_set():
            self._replica.tick()
            if self._replica.leads and not leads:
                leads = True
                self._spawn(self._follow)
            if self._replica.has_word and not self.started.is_set():
                self._start_workers()
            self._stopping.wait(TICK)

    def _start_workers(self) -> None:
        for _ in range(WORKERS):
            self._spawn(self._work)
        self.started.set()

    def _follow(self) -> None:
        engine = self._engine
        self.on_lead()
        # Before any worker starts: while we were down, Git may have paused or restored something.
        if engine.follower:
            engine.sync()
        engine.attend()
        if self._replica is None:
            self._start_workers()

        synced_at = time.monotonic()
        while not self._stopping.is_set():
            self._hint.wait(min(ATTEND_EVERY, self._interval))
            if self._stopping.is_set():
                return
            self._hint.clear()
            if not engine.options.once and (
                self._should_sync or time.monotonic() - synced_at >= self._interval
            ):
                self._should_sync, synced_at = False, time.monotonic()
                engine.sync()
            engine.attend()
            began = time.monotonic()
            engine.render()
            # While much is being made, the workers get as much time as the renders.
            self._stopping.wait(min(time.monotonic() - began, ATTEND_EVERY))

    def _work(self) -> None:
        while ticket := self._next():
            with on_one_core():
                self._engine.work(ticket)

    def _next(self) -> Ticket | None:
        queue = self._engine.queue
        with queue.changed:
            while not self._stopping.is_set():
                if ticket := queue.take():
                    # Another job may be due too, and someone has to watch the clock for the next.
                    queue.changed.notify()
                    return ticket
                at = queue.next_time()
                queue.changed.wait(None if at is None else max(0.001, at - self._engine.books.clock()))
        return None

    def _spawn(self, body: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                body()
            except BaseException as error:
                self._failure = self._failure or error
                self._stopping.set()

        threading.Thread(target=guarded, daemon=True).start()

    def _stop(self) -> None:
        self._stopping.set()
        self._hint.set()
        with self._engine.queue.changed:
            self._engine.queue.changed.notify_all()
        # Only a write is worth waiting for, and even that is safe to cut off: its intent is recorded.
        books, deadline = self._engine.books, time.monotonic() + GRACE
        books.stopping = True
        # Whoever has the lock just now may be about to write.
        with suppress(StateError), books.lock:
            pass
        while books.writing and time.monotonic() < deadline:
            time.sleep(0.02)
        if books.writing:
            log.warning("stopping with a write in flight; the next start will find out how it ended")
