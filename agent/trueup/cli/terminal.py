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


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def _is_terminal(*, stderr: bool) -> bool:
    may_be = (sys.stderr if stderr else sys.stdout).isatty() or {
        "FORCE_COLOR",
        "TTY_COMPATIBLE",
    } & os.environ.keys()
    return bool(may_be) and console(stderr=stderr).is_terminal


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
    console(stderr=stderr).print(
        Segments(Segment(text, styled(style) if style else None) for text, style in parts)
    )


def table(header: Sequence[str], rows: Sequence[Sequence[Part]], indent: str = "") -> Iterator[Line]:
    """Columns as kubectl prints them: never wrapped or cut, so that they can be piped."""
    heading = [[(it, "bold") for it in header]] if header else []
    cells = [line(*row) for row in (*heading, *rows)]
    widths = [max(_width(text) for text, _ in column) for column in zip(*cells, strict=True)]
    for row in cells:
        whole, gap = [], indent
        for cell, width in zip(row, widths, strict=True):
            if cell[0]:
                whole += [(gap, ""), cell]
                gap = ""
            gap += " " * (width - _width(cell[0]) + 3)
        yield whole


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
        yield lambda text: status.update(Text(text))
