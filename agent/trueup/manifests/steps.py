"""One step of a Composition, and where its input stands in the file."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from trueup.manifests.nodes import Mapping, Node, Scalar, Sequence
from trueup.manifests.objects import SecretName
from trueup.manifests.plain import Json, places
from trueup.manifests.problems import Location
from trueup.sdk import Path, format_path


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """Objects that a step is shown without asking for them."""

    api_version: str
    kind: str
    name: str | None = None
    labels: tuple[tuple[str, str], ...] = ()
    namespace: str | None = None


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Both maps are by the path within the input, as text."""

    step: Location
    fields: dict[str, Location] = field(default_factory=dict)
    programs: dict[str, int] = field(default_factory=dict)
    """The first line of each text that is written after `|`."""


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    function: str
    input: Json = field(default_factory=dict)
    requirements: dict[str, Requirement] = field(default_factory=dict)
    credentials: dict[str, SecretName] = field(default_factory=dict)
    native: bool = False
    """Made from `mode: Resources`, which names no function and has rules of its own."""
    layout: Layout = field(compare=False, repr=False)

    def locate(self, path: Path = (), line: int | None = None) -> Location:
        """Where a part of the input stands or, if it is missing, the block that should have it."""
        if line is not None and (first := self.layout.programs.get(format_path(path))):
            return Location(self.layout.step.path, first + line - 1)
        while path and format_path(path) not in self.layout.fields:
            path = path[:-1]
        return self.layout.fields[format_path(path)] if path else self.layout.step


def lay_out(step: Location, step_input: Node | None) -> Layout:
    if step_input is None:
        return Layout(step=step)
    fields = {format_path(path): at for path, at in places(step_input).items()}
    return Layout(step=step, fields=fields, programs=dict(_programs(step_input, ())))


def _programs(node: Node, path: Path) -> Iterator[tuple[str, int]]:
    if isinstance(node, Mapping):
        for name, item in node.items.items():
            yield from _programs(item, (*path, name))
    elif isinstance(node, Sequence):
        for index, item in enumerate(node.items):
            yield from _programs(item, (*path, index))
    elif isinstance(node, Scalar) and node.literal:
        yield format_path(path), node.at.line + 1
