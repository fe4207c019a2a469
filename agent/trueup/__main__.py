"""The process, with Python tuned for it."""

import atexit
import gc
import sys

YOUNG_OBJECTS = 50_000
"""Left to itself, the collector of cycles would take a quarter of a command's time."""
SWITCH_INTERVAL = 0.001
"""While a drift sweep computes, a commit waits this long after each of its many system calls."""


def start() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    sys.setswitchinterval(SWITCH_INTERVAL)
    # There is no point in looking for garbage on the way out.
    atexit.register(gc.freeze)
    from trueup.cli.main import main

    main()


if __name__ == "__main__":
    start()
