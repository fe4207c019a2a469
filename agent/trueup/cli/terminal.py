"""Printing. Text from manifests and clouds stays text: never markup, and never a control sequence."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Span, Text

Part = str | tuple[str, str]
"""Text, or text with a style."""


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return re.sub("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda it: ascii(it[0])[1:-1], text)


def line(*parts: Part) -> Text:
    return Text.assemble(
        *(printable(it) if isinstance(it, str) else (printable(it[0]), it[1]) for it in parts)
    )


def show(lines: Iterable[Text], *, stderr: bool = False) -> None:
    out = console(stderr=stderr)
    if out.is_terminal:
        out.print(Text("\n").join(lines))
    else:
        # Rich takes seconds to lay out thousands of lines, which a pipe has no use for.
        print(*(it.plain for it in lines), sep="\n", file=out.file, flush=True)


def table(header: Sequence[str], rows: Sequence[Sequence[Part]], indent: str = "") -> Iterator[Text]:
    """Columns as kubectl prints them: never wrapped or cut, so that they can be piped."""
    cells = [
        [(printable(it), "") if isinstance(it, str) else (printable(it[0]), it[1]) for it in row]
        for row in ([[(it, "bold") for it in header]] if header else []) + [*rows]
    ]
    widths = [max(cell_len(text) for text, _ in column) for column in zip(*cells, strict=True)]
    for row in cells:
        whole, spans = indent, []
        for (text, style), width in zip(row, widths, strict=True):
            spans += [Span(len(whole), len(whole) + len(text), style)] if style and text else []
            whole += text + " " * (width - cell_len(text) + 3)
        yield Text(whole.rstrip(), spans=spans)


def truth(status: bool | None) -> Part:
    return {True: ("True", "green"), False: ("False", "red"), None: ("Unknown", "yellow")}[status]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


@contextmanager
def spinner(text: str) -> Iterator[Any]:
    """Shows on a terminal only. Gives a function that changes the text."""
    errors = console(stderr=True)
    if not errors.is_terminal:
        yield lambda _: None
        return
    with errors.status(Text(text)) as status:
        yield lambda text: status.update(Text(text))
