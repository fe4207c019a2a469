"""A document as a tree that remembers where each value stands and how it was typed."""

from dataclasses import dataclass, field

from trueup.manifests.problems import Location

MAX_DEPTH = 100

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
UNRENDERED = "this holds a {{ }} template that was not rendered; commit what Helm renders, not the template"


@dataclass(slots=True)
class Scalar:
    at: Location
    text: str
    plain: bool
    """Not quoted, so that the field decides whether it is a string, a number or a boolean."""
    literal: bool = False
    """Written after `|`, so that its lines are those of the file, from the next one on."""
    rendered: bool = False
    """From a function's output, where `plain` says that it is no string: the text as typed is lost."""


@dataclass(slots=True)
class Sequence:
    at: Location
    items: list["Node"] = field(default_factory=list)


@dataclass(slots=True)
class Mapping:
    at: Location
    items: dict[str, "Node"] = field(default_factory=dict)
    keys: dict[str, Location] = field(default_factory=dict)

    def get(self, name: str) -> "Node | None":
        node = self.items.get(name)
        return None if node is None or is_null(node) else node

    def text(self, name: str) -> str:
        node = self.get(name)
        return node.text if isinstance(node, Scalar) else ""

    def without(self, *names: str) -> "Mapping":
        items = {name: node for name, node in self.items.items() if name not in names}
        return Mapping(self.at, items, self.keys)


Node = Scalar | Sequence | Mapping


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.plain and node.text in _NULLS
