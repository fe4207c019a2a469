"""A private folder for one plan and its run. It holds secrets, so it goes as soon as nothing needs it."""

import fcntl
import os
import shutil
import tempfile
import time
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

PREFIX = "trueup-workspace-"
RUN = "run.json"
"""Marks the folder of a run, which may hold the only copy of a state."""

_IN_USE = "in-use"


class Scratch:
    def __init__(self) -> None:
        _remove_leftovers()
        self.path = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        self.lock = (self.path / _IN_USE).open("w+b")
        """Whichever process has this file open is using the folder."""
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        self._removal = weakref.finalize(self, _remove, self.path, self.lock)

    def remove(self) -> None:
        self._removal()

    def hand_over(self) -> None:
        """To a run, which removes it when its outcome is safe."""
        self._removal.detach()


def is_in_use(folder: Path) -> bool:
    with (folder / _IN_USE).open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _remove(folder: Path, lock: BinaryIO) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.close()


@cache
def _remove_leftovers() -> None:
    """The plans of a process that was killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            is_ours = status.st_uid == os.getuid() and status.st_mtime < time.time() - 60
            if is_ours and not (folder / RUN).exists() and not is_in_use(folder):
                shutil.rmtree(folder)
