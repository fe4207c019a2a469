"""A claim or a composite with all that it composes, as one render has it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from trueup.catalog import AnyKind
from trueup.compose.pipeline import Pass
from trueup.compose.protocol import State
from trueup.manifests.composites import Composite
from trueup.manifests.compositions import Composition
from trueup.manifests.objects import Ancestor, Composed, Desired, Instance, Key, Managed, Usage
from trueup.manifests.plain import Json


class Sort(Enum):
    MANAGED = auto()
    COMPOSITE = auto()
    SECRET = auto()
    USAGE = auto()
    OTHER = auto()


@dataclass(frozen=True, kw_only=True, slots=True)
class Child:
    key: Key
    sort: Sort
    body: Json = field(repr=False)
    kind: AnyKind | None = None
    """Of a managed resource."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Branch:
    """One composite. One that is only remembered from the state has no more than a status and children."""

    status: Json
    children: Mapping[str, Child]
    resting: Mapping[str, Child] = field(default_factory=dict)
    """The earlier children that the Composition leaves out for now. They can still be observed."""
    ready: bool = False

    composite: Composite | None = None
    composed: Composed | None = None
    composition: Composition | None = None
    observed: State | None = field(default=None, repr=False)
    outcome: Pass | None = None
    warnings: tuple[str, ...] = ()
    keeps_names: bool = False
    """Whether a child has a name that the Composition no longer gives it."""


Tree = Mapping[Key, Branch]
"""Each composite comes before those that it composes."""


class Family:
    """What the state has of each claim's or composite's tree."""

    def __init__(self, desired: Desired) -> None:
        self.desired = desired

    def resources(self, root: Key) -> list[Managed]:
        return [it for it in self._members.get(root, ()) if isinstance(it, Managed)]

    def usages(self, root: Key) -> list[Usage]:
        return [it for it in self._members.get(root, ()) if isinstance(it, Usage)]

    def instances(self, root: Key) -> list[Instance]:
        """All but the root itself."""
        return [it for it in self._members.get(root, ()) if isinstance(it, Instance)]

    @cached_property
    def _members(self) -> dict[Key, list[Managed | Usage | Instance]]:
        desired, members = self.desired, defaultdict(list)
        objects: Iterable[Managed | Usage | Instance]
        for objects in (desired.resources.values(), desired.usages, desired.instances.values()):
            for it in objects:
                if it.composed:
                    members[it.composed.root].append(it)
        return members


def lineage_of(composite: Composite, composed: Composed | None) -> tuple[Ancestor, ...]:
    """Of what it composes."""
    own = Ancestor(key=composite.key, name=composed.name if composed else "", labels=composite.labels)
    return (*(composed.lineage if composed else ()), own)


def children_in(tree: Tree) -> Iterator[Child]:
    for branch in tree.values():
        yield from branch.children.values()
