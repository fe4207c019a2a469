"""Text from a pull request or a cloud, as Markdown that stays text.

Code is the one place where no forge finds a tag, link, mention or reference, so all but plain words go there.
No line of it can begin with a slash, which GitLab would take for a command.
"""

import html
import re
from collections.abc import Iterable
from itertools import groupby

LONGEST_LINE = 500

_PLAIN_WORD = re.compile(r"\(?[A-Za-z0-9]+(['-][A-Za-z]+)*\)?[.,:;?]?")
_QUOTED = re.compile(r"(?<!\S)`([^`]+)`([.,:;]?)(?!\S)")


def one_line(text: str) -> str:
    """Line breaks, and whatever is invisible or turns the text around, are spelled out."""
    clipped = text if len(text) <= LONGEST_LINE else f"{text[:LONGEST_LINE]}... ({len(text)} characters)"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in clipped)


def code(text: object) -> str:
    return _span(one_line(str(text)))


def html_code(text: object) -> str:
    """For inside an HTML element, where Markdown's own code does not work."""
    return f"<code>{html.escape(one_line(str(text)))}</code>"


def prose(text: str) -> str:
    """A message. It must not be put at the start of a line."""
    before, *rest = _QUOTED.split(one_line(text))
    parts = [_words(before)]
    for quoted, mark, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        parts += [_span(quoted) + mark, _words(after)]
    return " ".join(filter(None, parts))


def block(lines: Iterable[tuple[str, str]], language: str = "") -> str:
    """Each line is a sign of ours, and text."""
    body = "\n".join(f"{sign} {one_line(text)}" for sign, text in lines)
    fence = "`" * max(3, _longest_run(body) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def _words(text: str) -> str:
    parts = []
    for is_plain, words in groupby(text.split(), key=lambda word: bool(_PLAIN_WORD.fullmatch(word))):
        run = " ".join(words)
        inner = run.rstrip(".,:;?")
        parts.append(run if is_plain else _span(inner) + run[len(inner) :] if inner else _span(run))
    return " ".join(parts)


def _span(text: str) -> str:
    run = _longest_run(text)
    ticks, pad = "`" * (run + 1), " " if run or not text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
