"""Printing. Text from manifests and clouds stays text: never markup, and never a control sequence.

Rich is imported only for a terminal. A pipe has no use for it.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

Part = str | tuple[str, str]
"""Text, or text with a style."""

Line = list[tuple[str, str]]
"""Printable texts, each with its style."""

Paint = Callable[[str, str], str]
"""Gives a text in a style."""

_GAP = 3

_TRUTHS: dict[bool | None, Part] = {
    True: ("True", "green"),
    False: ("False", "red"),
    None: ("Unknown", "yellow"),
}

# Only the console that shows a spinner knows how to print above it.
_spinning: list["Console"] = []


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def _is_terminal(*, stderr: bool) -> bool:
    if stderr and _spinning:
        return True
    is_forced = "FORCE_COLOR" in os.environ or "TTY_COMPATIBLE" in os.environ
    may_be = is_forced or (sys.stderr if stderr else sys.stdout).isatty()
    return may_be and console(stderr=stderr).is_terminal


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return re.sub("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda it: ascii(it[0])[1:-1], text)


def line(*parts: Part) -> Line:
    return [(printable(it), "") if isinstance(it, str) else (printable(it[0]), it[1]) for it in parts]


@dataclass(frozen=True)
class Table:
    """Columns as kubectl prints them: never wrapped or cut, so that they can be piped."""

    columns: Sequence[Sequence[Part]]
    indent: str = ""

    def lines(self, paint: Paint) -> list[str]:
        padded = (_padded(it, paint) for it in self.columns)
        return [(self.indent + "".join(row)).rstrip(" ") for row in zip(*padded, strict=True)]


def table(header: Sequence[str], rows: Iterable[Sequence[Part]], indent: str = "") -> Table:
    heading = [[(it, "bold") for it in header]] if header else []
    return Table(list(zip(*heading, *rows, strict=True)), indent)


def show(things: Iterable[Line | Table], *, stderr: bool = False) -> None:
    paint = _painter(stderr=stderr) if _is_terminal(stderr=stderr) else lambda text, _: text
    lines: list[str] = []
    for it in things:
        lines += it.lines(paint) if isinstance(it, Table) else ["".join(starmap(paint, it))]
    text = "\n".join(lines)
    if stderr and _spinning:
        from rich.segment import Segment, Segments

        _spinning[-1].print(Segments([Segment(text), Segment.line()]))
    else:
        print(text, file=sys.stderr if stderr else sys.stdout, flush=True)


def _painter(*, stderr: bool) -> Paint:
    """Rich is asked once for each style, since it takes seconds to lay out thousands of lines."""
    screen = console(stderr=stderr)

    @cache
    def codes(style: str) -> list[str]:
        with screen.capture() as capture:
            screen.print("|", style=style, end="")
        return capture.get().split("|")

    return lambda text, style: text.join(codes(style)) if text and style else text


def _padded(column: Sequence[Part], paint: Paint) -> list[str]:
    """Each cell with the spaces that follow it. Most are plain, and the others repeat a few values."""
    plain = [it for it in column if isinstance(it, str) and it.isascii() and it.isprintable()]
    others = {it: line(it)[0] for it in set(column).difference(plain)}
    widths = {it: _width(text) for it, (text, _) in others.items()}
    room = max([*map(len, plain), *widths.values()]) + _GAP
    padded = {it: paint(*cell) + " " * (room - widths[it]) for it, cell in others.items()}
    return [padded.get(it) or str(it).ljust(room) for it in column]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def truth(status: bool | None) -> Part:
    return _TRUTHS[status]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


@contextmanager
def spinner(text: str) -> Iterator[Any]:
    """Shows on a terminal only. Gives a function that changes the text."""
    if not _is_terminal(stderr=True):
        yield lambda _: None
        return
    from rich.text import Text

    with console(stderr=True).status(Text(text)) as status:
        _spinning.append(status.console)
        try:
            yield lambda text: status.update(Text(text))
        finally:
            _spinning.pop()
