"""Making SQLite's commits outlive a power cut, without holding a lock while the disk works.

SQLite appends each commit to its log, in order, and is told not to wait for the disk. Flushing that one file
then does for all commits so far, by any thread or process, what `synchronous=FULL` does for each.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class _Thread(threading.local):
    defers = False


class Flusher:
    def __init__(self, log: Path) -> None:
        self._path = log
        self._descriptor: int | None = None
        self._thread = _Thread()
        self._lock = threading.Lock()
        # Counts of changed rows: committed, and of those on disk.
        self._committed = self._flushed = 0
        # After one has failed, the next could succeed although what was written is lost.
        self._failure: OSError | None = None

    def committed(self, rows: int) -> None:
        """Told after each transaction, by one thread at a time."""
        is_new, self._committed = rows != self._committed, rows
        if is_new and not self._thread.defers:
            self.flush()

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._thread.defers = True
        try:
            yield
        finally:
            self._thread.defers = False

    def flush(self) -> None:
        wanted = self._committed
        if self._flushed >= wanted:
            return
        with self._lock:
            if self._failure:
                raise self._failure
            # The thread before may have flushed ours along with its own.
            if self._flushed < wanted:
                reached = self._committed
                self._flush()
                self._flushed = reached

    def close(self) -> None:
        with self._lock:
            if self._descriptor is not None:
                os.close(self._descriptor)
                self._descriptor = None

    def _flush(self) -> None:
        try:
            # The file stays the same while our connection is open, and SQLite holds no lock on it.
            if self._descriptor is None:
                self._descriptor = os.open(self._path, os.O_RDWR)
            getattr(os, "fdatasync", os.fsync)(self._descriptor)
        except OSError as error:
            self._failure = error
            raise
