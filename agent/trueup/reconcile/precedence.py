"""Letting a commit go before a drift sweep that is under way.

The queue only decides what starts next. Judging a long listing takes seconds, and since one thread runs
Python at a time, a commit that arrived meanwhile would take several times as long.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 3.0
"""How long one pass waits in all, so that a slow render or a flood of commits cannot hide drift."""


class Precedence:
    def __init__(self) -> None:
        self._is_free = threading.Event()
        self._is_free.set()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """By the one thread that follows the source."""
        self._is_free.clear()
        try:
            yield
        finally:
            self._is_free.set()

    def giving_way(self, things: Iterable[T]) -> Iterator[T]:
        """Waits before each while precedence is taken, so the caller must hold no lock."""
        patience = PATIENCE
        for it in things:
            if patience > 0 and not self._is_free.is_set():
                began = time.monotonic()
                self._is_free.wait(patience)
                patience -= time.monotonic() - began
            yield it
