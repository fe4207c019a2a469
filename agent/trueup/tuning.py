"""Python and its allocator, set for a command that ends soon or for an agent that does not."""

import atexit
import gc
import os
import sys

_M_ARENA_MAX = -8


def tune_for_command() -> None:
    # Left to itself, the collector of cycles would take a quarter of the time.
    gc.set_threshold(300_000)
    # There is no point in looking for garbage on the way out.
    atexit.register(gc.freeze)
    # Looking for them reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Each fork is followed by an exec, before which gRPC's handlers can crash the child.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")


def tune_for_agent() -> None:
    import ctypes

    gc.set_threshold(50_000)
    # While a drift sweep computes, a commit waits this long after each of its many system calls.
    sys.setswitchinterval(0.0005)
    # glibc gives each thread a heap, which would stay as large as the largest listing that it has read.
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_M_ARENA_MAX, 1)
