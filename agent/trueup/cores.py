"""Keeping the threads of a burst of jobs on one core.

Only one thread runs Python at a time. Passing that turn from core to core, with cold caches each time, would
take a fifth of an apply. The main thread runs no job, so its cores are those that the process may use.
"""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

LONGEST_BURST = 1.0
_LIBC = ctypes.PyDLL(None)


class _Burst:
    """It lasts while any job runs, but only so long. Then the kernel is free to choose another core."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs = 0
        self._core = 0
        self._began = 0.0
        # They stay between their jobs too, or each look at the queue would be on another core.
        self._threads: set[threading.Thread] = set()

    def begin_job(self) -> None:
        thread = threading.current_thread()
        with self._lock:
            _listen_for_programs()
            if not self._threads:
                self._core, self._began = max(_LIBC.sched_getcpu(), 0), time.monotonic()
            self._jobs += 1
            if thread not in self._threads:
                self._threads.add(thread)
                # A sandbox may forbid it, and a container may have lost that core.
                with suppress(OSError):
                    os.sched_setaffinity(0, {self._core})

    def end_job(self) -> None:
        with self._lock:
            self._jobs -= 1
            if self._threads and (not self._jobs or time.monotonic() - self._began > LONGEST_BURST):
                self._threads.clear()
                # All, since a thread that a job has started has inherited the one core.
                for thread in threading.enumerate():
                    _release(thread)


@cache
def _listen_for_programs() -> None:
    """A program inherits the cores of the thread that starts it, and a plugin can use them all."""

    def hear(event: str, _: object) -> None:
        if event == "subprocess.Popen":
            _release(threading.current_thread())

    sys.addaudithook(hear)


def _release(thread: threading.Thread) -> None:
    # The id of one that has ended may be another process's by now.
    if thread.native_id and thread.is_alive():
        with suppress(OSError):
            os.sched_setaffinity(thread.native_id, os.sched_getaffinity(os.getpid()))


_BURST = _Burst()


@contextmanager
def on_one_core() -> Iterator[None]:
    """Around a job, in any thread but the main one."""
    if sys.platform != "linux":
        yield
        return
    _BURST.begin_job()
    try:
        yield
    finally:
        _BURST.end_job()
