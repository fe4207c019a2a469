"""When to try again what has failed, so that an outage costs few calls and few lines in the log."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from math import inf
from typing import NamedTuple

from trueup.errors import TrueupError
from trueup.forge.interface import ForgeUnavailable
from trueup.log import log

FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0
LONGEST_OWN_WAIT = 600.0
"""For a failure that is one commit's or one pull request's, and not the forge's."""


class _Failure(NamedTuple):
    since: float
    wait: float
    due: float
    cause: str


class Retries:
    def __init__(self, clock: Callable[[], float], what: str) -> None:
        self._clock = clock
        self._what = what
        self._failures: dict[Hashable, _Failure] = {}
        self._paused_until = -inf

    def is_due(self, subject: Hashable = None) -> bool:
        failure = self._failures.get(subject)
        return self._clock() >= max(self._paused_until, failure.due if failure else -inf)

    def has_failed_for(self, subject: Hashable, seconds: float) -> bool:
        return subject in self._failures and self._clock() >= self._failures[subject].since + seconds

    def forget(self, subject: Hashable) -> None:
        self._failures.pop(subject, None)

    @contextmanager
    def attempt(self, subject: Hashable = None, **details: object) -> Iterator[None]:
        """No failure escapes."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, TrueupError):
                log.exception("this is a fault in Trueup", **details)
            self._failed(subject, error, details)
        else:
            if self._failures.pop(subject, None):
                log.info(f"can {self._what} again", **details)

    def _failed(self, subject: Hashable, error: Exception, details: dict[str, object]) -> None:
        last, is_outage = self._failures.get(subject), isinstance(error, ForgeUnavailable)
        wait = min(2 * last.wait, LONGEST_WAIT if is_outage else LONGEST_OWN_WAIT) if last else FIRST_WAIT
        since = last.since if last else self._clock()
        self._failures[subject] = _Failure(since, wait, self._clock() + wait, str(error))
        if is_outage:
            # The others go first afterwards, in case the forge fails for this subject alone.
            self._paused_until = self._clock() + wait / 2
        if last is None or last.cause != str(error):
            log.warning(f"cannot {self._what}, and will try again", cause=str(error), **details)
