"""Printing. Text from manifests and clouds stays text: never markup, and never a control sequence.

Rich is imported only for a terminal. A pipe has no use for it.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

Part = str | tuple[str, str]
"""Text, or text with a style."""

Line = list[tuple[str, str]]
"""Printable texts, each with its style."""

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


def show(lines: Iterable[Line], *, stderr: bool = False) -> None:
    if not _is_terminal(stderr=stderr):
        plain = "\n".join("".join([text for text, _ in it]) for it in lines)
        print(plain, file=sys.stderr if stderr else sys.stdout, flush=True)
        return

    # As segments, since Rich takes seconds to lay out thousands of lines.
    from rich.segment import Segment, Segments
    from rich.style import Style

    styled = cache(Style.parse)
    parts = (part for it in lines for part in (*it, ("\n", "")))
    (_spinning[-1] if stderr and _spinning else console(stderr=stderr)).print(
        Segments(Segment(text, styled(style) if style else None) for text, style in parts)
    )


def table(header: Sequence[str], rows: Sequence[Sequence[Part]], indent: str = "") -> Iterator[Line]:
    """Columns as kubectl prints them: never wrapped or cut, so that they can be piped."""
    heading = [[(it, "bold") for it in header]] if header else []
    for row in zip(*map(_aligned, zip(*heading, *rows, strict=True)), strict=True):
        whole, gap = [], indent
        for cell, padding in row:
            if cell[0]:
                whole += [(gap, ""), cell]
                gap = padding
            else:
                gap += padding
        yield whole


def _aligned(column: Sequence[Part]) -> list[tuple[tuple[str, str], str]]:
    """Each cell with the spaces that follow it. Most columns repeat a few values."""
    cells = dict(zip(distinct := set(column), line(*distinct), strict=True))
    widths = {part: _width(text) for part, (text, _) in cells.items()}
    widest = max(widths.values())
    aligned = {part: (cell, " " * (widest - widths[part] + 3)) for part, cell in cells.items()}
    return [aligned[it] for it in column]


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
