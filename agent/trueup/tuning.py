"""Python, its allocator and its threads, set for a command that ends soon or for an agent that does not."""

import atexit
import gc
import os
import sys
import threading
from contextlib import suppress

_M_ARENA_MAX = -8


class _OneCore:
    """Only one thread runs Python at a time. Passing that turn between cores takes a fifth of an apply."""

    def __init__(self) -> None:
        self.is_wanted = False
        self._lock = threading.Lock()
        self._allowed: set[int] = set()
        self._chosen: set[int] = set()

    def join(self) -> None:
        # A sandbox may forbid it.
        with self._lock, suppress(OSError):
            if not self._chosen:
                self._choose()
            os.sched_setaffinity(0, self._chosen)

    def _choose(self) -> None:
        """The core on which the kernel has just put this new thread."""
        import ctypes

        self._allowed = os.sched_getaffinity(0)
        self._chosen = {ctypes.CDLL(None).sched_getcpu()} & self._allowed or self._allowed
        sys.addaudithook(self._leave_before_a_program)

    def _leave_before_a_program(self, event: str, _: object) -> None:
        """A program inherits the cores of the thread that starts it, and a plugin can use them all."""
        if event == "subprocess.Popen":
            with suppress(OSError):
                os.sched_setaffinity(0, self._allowed)


_ONE_CORE = _OneCore()


def tune_for_command() -> None:
    _ONE_CORE.is_wanted = sys.platform == "linux"
    # Left to itself, the collector of cycles would take a quarter of the time.
    gc.set_threshold(300_000)
    # There is no point in looking for garbage on the way out.
    atexit.register(gc.freeze)
    # Each fork is followed by an exec, before which gRPC's handlers can crash the child.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")


def tune_for_agent() -> None:
    import ctypes

    # Over months, the kernel has to be free to move it to another.
    _ONE_CORE.is_wanted = False
    gc.set_threshold(50_000)
    # While a drift sweep computes, a commit waits this long after each of its many system calls.
    sys.setswitchinterval(0.0005)
    # glibc gives each thread a heap, which would stay as large as the largest listing that it has read.
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_M_ARENA_MAX, 1)


def tune_worker() -> None:
    """For each thread of a pool, as it starts."""
    if _ONE_CORE.is_wanted:
        _ONE_CORE.join()
