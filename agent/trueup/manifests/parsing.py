"""YAML text into nodes.

The tree is built from libyaml's events. Its event parser does not recurse, so the limits are
enforced before anything can overflow a stack. No message quotes the file: it may hold a Secret.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from trueup.manifests.nodes import MAX_DEPTH, UNRENDERED, Mapping, Node, Scalar, Sequence, is_null
from trueup.manifests.problems import Location, Report, Unreadable

MAX_ALIAS_VALUES = 100_000

_YAML = "tag:yaml.org,2002:"
_PLAIN_TAGS = frozenset(_YAML + name for name in ("int", "float", "bool", "null", "timestamp", "merge"))
_KNOWN_TAGS = _PLAIN_TAGS | {None, "!", _YAML + "str", _YAML + "map", _YAML + "seq"}

_STRAY = (
    ("(^ *|:)\u00a0", "this line has a no-break space (U+00A0), as pasted text may; retype it"),
    ("^ *```", "this is a Markdown code fence; remove it"),
    (r"^ *(//|/\*)", "this is a comment in a form that neither YAML nor JSON has; YAML's begin with #"),
)
_TOO_DEEP = f"nesting is deeper than the limit of {MAX_DEPTH} levels"


def documents(path: str, text: str, report: Report) -> Iterator[Node]:
    """Raises `Unreadable` at the first document that cannot be parsed."""
    try:
        yield from _Builder(path, text, report).documents()
    except yaml.MarkedYAMLError as error:
        raise _explain(path, text, error) from None


class _Builder:
    def __init__(self, path: str, text: str, report: Report) -> None:
        self._path = path
        self._text = text
        self._report = report
        self._events: Iterator[Any] = iter(yaml.CSafeLoader(text).get_event, None)
        # Each anchor's node, with the number of values in it and its height.
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._values = 0
        self._aliased = 0
        self._deepest = 0

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield self._node(next(self._events), 1)

    def _node(self, event: Any, depth: int) -> Node:
        mark = event.start_mark
        at = Location(self._path, mark.line + 1, mark.column + 1)
        if type(event) is yaml.ScalarEvent and event.tag is None and event.anchor is None:
            # Most are.
            self._values += 1
            self._reach(depth, at)
            return Scalar(at, event.value, not event.style, event.style == "|")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), at, depth)
        if event.tag not in _KNOWN_TAGS:
            raise Unreadable(at, "a YAML tag (a word that starts with !) is not supported; quote the value")
        values_before, deepest_before = self._values, self._deepest
        self._values += 1
        self._deepest = 0
        self._reach(depth, at)

        node: Node
        if isinstance(event, yaml.ScalarEvent):
            plain = event.tag in _PLAIN_TAGS or (event.tag is None and not event.style)
            node = Scalar(at, event.value, plain, literal=event.style == "|")
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Sequence(at, list(self._children(depth)))
        else:
            node = self._mapping(at, depth)

        if event.anchor:
            self._anchors[event.anchor] = node, self._values - values_before, self._deepest - depth
        if deepest_before > self._deepest:
            self._deepest = deepest_before
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._node(event, depth + 1)

    def _mapping(self, at: Location, depth: int) -> Mapping:
        mapping = Mapping(at)
        merged: list[Node] = []
        children = self._children(depth)
        for key in children:
            value = next(children)
            if not isinstance(key, Scalar):
                templated = "{{" in _line(self._text, key.at.line)
                raise Unreadable(key.at, UNRENDERED if templated else "a key must be a plain word")
            if key.plain and key.text == "<<":
                merged += value.items if isinstance(value, Sequence) else [value]
            elif key.text in mapping.items:
                hint = "; is a `---` missing above?" if key.text == "apiVersion" else ""
                first = mapping.keys[key.text].line
                # `{password:hunter2}`, with no space, is all key.
                name = "" if ":" in key.text or is_null(value) else f" {key.text!r}"
                self._report.error(key.at, f"duplicate key{name}, first given on line {first}{hint}")
            else:
                mapping.items[key.text], mapping.keys[key.text] = value, key.at

        for source in merged:
            if not isinstance(source, Mapping):
                raise Unreadable(source.at, "`<<` merges a mapping, or a list of mappings")
            for name, node in source.items.items():
                mapping.items.setdefault(name, node)
                mapping.keys.setdefault(name, source.keys[name])
        return mapping

    def _alias(self, anchor: str, at: Location, depth: int) -> Node:
        if anchor not in self._anchors:
            raise Unreadable(at, "this alias has no anchor before it in the document; quote a literal *")
        node, values, height = self._anchors[anchor]
        self._reach(depth + height, at)
        self._values += values
        self._aliased += values
        if self._aliased > MAX_ALIAS_VALUES:
            raise Unreadable(at, f"aliases expand to more than {MAX_ALIAS_VALUES:,} values in this file")
        return node

    def _reach(self, depth: int, at: Location) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(at, _TOO_DEEP)
        if depth > self._deepest:
            self._deepest = depth


def _explain(path: str, text: str, error: yaml.MarkedYAMLError) -> Unreadable:
    problem = error.problem or "it cannot be parsed"
    # For something that was never closed, the place where it began is the one to look at.
    unclosed = "could not find expected" in problem or "found unexpected" in problem
    mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
    at = Location(path, mark.line + 1, mark.column + 1) if mark else Location(path)
    line = _line(text, at.line)
    began = _line(text, error.context_mark.line + 1) if error.context_mark else ""

    if "nesting depth" in problem:
        return Unreadable(at, _TOO_DEEP)
    if re.match(r" *(- *)?\t", line):
        return Unreadable(at, "a tab is used for indenting; YAML allows only spaces")
    if "{{" in line or began.lstrip().startswith("{{"):
        return Unreadable(at, UNRENDERED)
    # A line that is no `key: value` runs on into the next, which is where the parser stumbles.
    for number in range(at.line, max(at.line - 2, 0), -1):
        for pattern, cause in _STRAY:
            if re.search(pattern, _line(text, number)):
                return Unreadable(Location(path, number), cause)

    hint = ""
    if "mapping values are not allowed" in problem or "did not find expected key" in problem:
        hint = "; check the indentation of this line, and quote a value that holds `: `"
    elif error.context and error.context_mark and error.context_mark.line + 1 != at.line:
        hint = f" ({error.context} that began on line {error.context_mark.line + 1})"
    elif error.context:
        hint = f" ({error.context})"
    return Unreadable(at, f"invalid YAML: {problem}{hint}")


def _line(text: str, number: int) -> str:
    lines = text.split("\n", number)
    return lines[number - 1] if number <= len(lines) else ""
