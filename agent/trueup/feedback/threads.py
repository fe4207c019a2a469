"""The threads that give feedback."""

import threading
import time
from collections.abc import Callable
from functools import cache

from trueup.feedback.pulls import PullPlans
from trueup.feedback.sync import SyncStatus
from trueup.forge.interface import Forge
from trueup.log import log
from trueup.reconcile.engine import Engine
from trueup.reconcile.preview import Previewer
from trueup.source.pulls import PullSource

LOOK_EVERY = 0.5
"""At the books, which costs no call."""
LAST_WAITS = (1.0, 2.0, 4.0)
STOP_WAIT = 2.0


class Feedback:
    def __init__(
        self,
        engine: Engine,
        forge: Forge,
        branch: str | None,
        mask: Callable[[str], str],
        public_url: str = "",
    ) -> None:
        self._engine = engine
        self._forge = forge
        self._branch = cache(lambda: branch or forge.default_branch())
        self._sync = SyncStatus(engine, forge, self._branch, mask, time.monotonic, public_url)
        self._stopping = threading.Event()
        self._hint = threading.Event()
        self._threads: list[threading.Thread] = []

    def report_commits(self) -> None:
        def follow() -> None:
            while not self._stopping.wait(LOOK_EVERY):
                self._sync.step()

        self._spawn(follow)

    def plan_pull_requests(self, source: PullSource, previewer: Previewer, interval: float) -> None:
        plans = PullPlans(self._engine, self._forge, source, previewer, self._branch, time.monotonic)
        follower = self._engine.follower
        assert follower is not None

        def poll() -> None:
            base, polled_at = None, time.monotonic()
            while not self._stopping.is_set():
                hinted = self._hint.wait(min(LOOK_EVERY, interval))
                is_due = hinted or follower.handled is not base or time.monotonic() - polled_at >= interval
                if is_due and not self._stopping.is_set():
                    self._hint.clear()
                    base, polled_at = follower.handled, time.monotonic()
                    plans.step()

        self._spawn(poll)

    def wake(self) -> None:
        self._hint.set()

    def finish(self) -> None:
        """For `run --once`, which has no later time to post its result."""
        self._stop(None)
        for wait in LAST_WAITS:
            if self._sync.step(last=True):
                return
            time.sleep(wait)
        if not self._sync.step(last=True):
            log.error("the commit's status was not posted; the next run will post it")

    def close(self) -> None:
        self._stop(STOP_WAIT)
        self._forge.close()

    def _stop(self, patience: float | None) -> None:
        self._stopping.set()
        self._hint.set()
        for thread in self._threads:
            thread.join(patience)

    def _spawn(self, body: Callable[[], None]) -> None:
        def guarded() -> None:
            while not self._stopping.is_set():
                try:
                    body()
                except Exception:
                    if not self._stopping.is_set():
                        log.exception("the feedback has failed, and starts again")
                        self._stopping.wait(30)

        self._threads.append(threading.Thread(target=guarded, daemon=True))
        self._threads[-1].start()
