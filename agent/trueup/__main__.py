"""The process, with Python tuned for it."""

import atexit
import gc

YOUNG_OBJECTS = 50_000
"""Left to itself, the collector of cycles would take a quarter of a command's time."""


def start() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    # There is no point in looking for garbage on the way out.
    atexit.register(gc.freeze)
    from trueup.cli.main import main

    main()


if __name__ == "__main__":
    start()
