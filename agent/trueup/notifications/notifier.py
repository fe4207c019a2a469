"""One thread for each target, so that one that is down delays neither the agent nor another target.

What a target has taken is written to the state at once. So a restart or a new leader sends nothing again, and
a target that comes back is sent what it has missed.
"""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from trueup.log import log
from trueup.notifications.notices import failures_in, of_history, of_troubles, still_so
from trueup.notifications.targets import Target
from trueup.state.errors import StateError
from trueup.state.store import Store
from trueup.state.values import Occasion, Told
from trueup.views.picture import Lookout

LOOK_EVERY = 5.0
GRACE = 30.0
"""A failure that the engine's retries cure within this time is worth nobody's attention."""
LONGEST_WAIT = 300.0
LAST_WAIT = 20.0
STOP_WAIT = 2.0


class Courier:
    """Keeps one target up to date. Make it before the engine first looks at its source."""

    def __init__(
        self,
        target: Target,
        store: Store,
        lookout: Lookout,
        public_url: str,
        mask: Callable[[str], str],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.target = target
        self._store = store
        self._lookout = lookout
        self._public_url = public_url
        self._mask = mask
        self._clock = clock
        self._failing_since: dict[str, float] = {}
        # A new target is not sent the past.
        newest = [number for number, _ in store.entries(list(Occasion), limit=1)]
        self._told = store.told(target.id) or Told(entry=max(newest, default=0))
        store.put_told(target.id, self._told)

    def step(self, *, last: bool = False) -> bool:
        """Returns whether the target has all that there is to say. With `last`, no retry is waited for."""
        picture, now = self._lookout.picture(fresh=last), self._clock()
        self._keep(still_so(self._told, picture))
        failures = failures_in(picture)
        self._failing_since = {name: self._failing_since.get(name, now) for name in failures}
        lasting = {
            name: it for name, it in failures.items() if last or now - self._failing_since[name] >= GRACE
        }

        for notice in chain(of_troubles(self._told, picture, lasting), of_history(self._told, self._store)):
            # Or a power cut could undo what has been told.
            self._store.database.flush()
            title = f"Trueup {picture.settings.owner}: {notice.title}"
            link = f"\n{self._public_url}/{notice.page}" if self._public_url else ""
            if not self.target.send(replace(notice, title=title, body=self._mask(notice.body) + link)):
                return False
            self._keep(notice.added_to(self._told))
            log.info("notified", target=self.target.name, about=notice.title)
        return True

    def _keep(self, told: Told) -> None:
        if told != self._told:
            self._told = told
            self._store.put_told(self.target.id, told)


class Notifier:
    def __init__(self, couriers: Sequence[Courier]) -> None:
        self._stopping = threading.Event()
        self._is_finishing = False
        self._threads = [threading.Thread(target=self._follow, args=(it,), daemon=True) for it in couriers]
        for thread in self._threads:
            thread.start()

    def finish(self) -> None:
        """For `run --once`, which has no later time to say how it ended."""
        self._is_finishing = True
        self._stop(LAST_WAIT)

    def close(self) -> None:
        self._stop(STOP_WAIT)

    def _stop(self, patience: float) -> None:
        self._stopping.set()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _follow(self, courier: Courier) -> None:
        wait = LOOK_EVERY
        while not self._stopping.wait(wait):
            is_done = self._step(courier, last=False)
            if not is_done and wait == LOOK_EVERY:
                log.warning("cannot notify, and will try again", target=courier.target.name)
            wait = LOOK_EVERY if is_done else min(2 * wait, LONGEST_WAIT)
        if self._is_finishing and not self._step(courier, last=True):
            log.warning("cannot notify; the next run will try again", target=courier.target.name)

    def _step(self, courier: Courier, *, last: bool) -> bool:
        try:
            return courier.step(last=last)
        except StateError:
            return False
        except Exception as error:
            # Not its text or its traceback, which may quote a part of the URL.
            log.error(f"unexpected {type(error).__name__} while notifying", target=courier.target.name)
            return False
