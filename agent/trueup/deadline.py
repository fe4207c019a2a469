"""A bound on the time that one thread spends on a stranger's manifests.

A few changed bytes can ask for hours: a costly rule in an XRD runs for every claim. A thread cannot be
stopped from outside, so each loop that manifests can lengthen calls `check_time`.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTime(BaseException):
    """No `Exception`, or the guard around one file or one render would take it for that one's fault."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def is_limited() -> bool:
    return _deadline.get() is not None


def check_time() -> None:
    deadline = _deadline.get()
    if deadline is not None and time.monotonic() > deadline:
        raise OutOfTime
