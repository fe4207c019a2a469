"""The logger. `cli.logs` says what becomes of its events."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn


@contextmanager
def _hidden(package: str) -> Iterator[None]:
    """Unless it has been imported already."""
    sys.modules.setdefault(package, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules.get(package) is None:
            del sys.modules[package]


# It would import much of Rich and Pygments, for a renderer that Trueup does not use.
with _hidden("rich"):
    import structlog

log = structlog.get_logger()


def send_to(write: Callable[[str, Mapping[str, Any]], None], level: str) -> None:
    """`write` gets the severity and the fields of each event at that level or above."""

    def last(_: object, method: str, event: Mapping[str, Any]) -> NoReturn:
        write("error" if method == "exception" else method, event)
        raise structlog.DropEvent

    structlog.configure(
        processors=[structlog.processors.format_exc_info, last],
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )
