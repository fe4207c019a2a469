"""How a plan is put into words, on a terminal and in a comment alike."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import unified_diff
from typing import Any

from trueup.manifests.resolve import is_unknown
from trueup.plan.changes import Action, Change

_LONGEST_INLINE = 70


def totals(changes: Iterable[Change]) -> str:
    """As in `1 to delete, 2 to create`."""
    counts = Counter(change.action for change in changes)
    words = {action: "blocked" if action is Action.BLOCKED else f"to {action}" for action in Action}
    return ", ".join(f"{counts[action]} {words[action]}" for action in Action if counts[action])


def spelled(value: Any) -> list[str]:
    """One line for a short value. A policy or a long list is laid out, so that a diff can show the change."""
    if value is None:
        return ["(none)"]
    if isinstance(value, str) and (is_unknown(value) or value in ("(secret)", "(new secret)")):
        return [value]
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return [json.dumps(value, ensure_ascii=False)]
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    if len(text) <= _LONGEST_INLINE:
        return [text]
    return json.dumps(value, ensure_ascii=False, sort_keys=True, indent=2).split("\n")


def differing(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """The lines that differ and a few around them, each with its sign."""
    for text in list(unified_diff(old, new, n=2, lineterm=""))[3:]:
        yield (" ", "...") if text[0] == "@" else (text[0], text[1:])
