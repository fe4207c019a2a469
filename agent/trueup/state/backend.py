"""Where a `Store` keeps its rows."""

from contextlib import AbstractContextManager
from typing import Any, Protocol


class Backend(Protocol):
    where: str
    """For messages, so it has no password."""

    def claim(self) -> None:
        """Become the only process that may write to the cloud."""

    def transaction(self, *, write: bool = True) -> AbstractContextManager[object]:
        """One inside another joins it."""

    def run(self, statement: str, *values: object) -> list[Any]:
        """Within a transaction. SQL that SQLite and PostgreSQL spell alike, with `?` for each value."""

    def has_only_json(self, table: str) -> bool:
        """Within a transaction. Whether each `body` is well formed, found without fetching any."""

    def flushing_later(self) -> AbstractContextManager[None]:
        """Within it, this thread's transactions may end before they are on disk. They are when it ends."""

    def flush(self) -> None:
        """Wait until all that has been committed is on disk."""

    def changed(self, table: str, key: object) -> None:
        """Tell any other process that keeps a copy, within the transaction that makes the change."""

    def close(self) -> None: ...
