"""Everything that one composite's render asks of the commit and of the world goes through here.

The answers are kept. While they all stay the same so does the render, and it is not done again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from trueup.compose.conditions import condition_status
from trueup.compose.library import Library
from trueup.compose.observed import observed_instance, observed_resource
from trueup.compose.protocol import Selector
from trueup.compose.world import HOLDER_PREFIX, Seen, World, holder_name
from trueup.manifests.composites import Composite
from trueup.manifests.compositions import Composition, FunctionPackage
from trueup.manifests.contents import Type
from trueup.manifests.definitions import Definition
from trueup.manifests.objects import Instance, Key, Managed, Object, SecretName
from trueup.manifests.plain import Json
from trueup.manifests.shapes import as_manifest

T = TypeVar("T")


@dataclass(frozen=True)
class Answers:
    """Each method is a question."""

    library: Library
    world: World
    visible: Iterable[Managed | Instance]
    """What a function can look up, besides EnvironmentConfigs and Secrets."""

    def definition(self, type_: Type) -> Definition | None:
        return self.library.contents.definitions.get(type_)

    def composite_types(self) -> frozenset[Type]:
        """With those that the last commit used."""
        return self._composite_types

    def compositions(self, type_: Type) -> list[Composition]:
        return self.library.compositions.get(type_, [])

    def packages(self) -> tuple[FunctionPackage, ...]:
        return self.library.packages

    def environments(self, selector: Selector) -> list[Json]:
        return [it.body for it in self.library.environments if _selects(selector, it)]

    def objects(self, selector: Selector) -> list[Json]:
        found = self._by_type.get((selector.api_version.rpartition("/")[0], selector.kind), [])
        return [self._observed(it) for it in sorted(found, key=lambda it: it.key) if _selects(selector, it)]

    def seen(self, key: Key) -> Seen | None:
        return self.world.seen.get(key)

    def unreadable(self, key: Key) -> bool:
        """For a composite, whether any of its resources is."""
        return bool(self.world.unreadable) and (key in self.world.unreadable or key in self._above_unreadable)

    def secret(self, name: SecretName) -> dict[str, str]:
        return self.world.secrets.read(name) if self.world.secrets else {}

    def holder(self, name: SecretName) -> str | None:
        return self.world.secrets.holder(name) if self.world.secrets else None

    def has_left(self, holder: str) -> bool:
        """Whether a secret's holder is a claim or a composite that Git no longer has."""
        return holder.startswith(HOLDER_PREFIX) and holder not in self._holders

    def obstacle(self, name: SecretName, identity: str, keys: tuple[str, ...]) -> str | None:
        return self.world.secrets.obstacle(name, identity, keys) if self.world.secrets else None

    @cached_property
    def _composite_types(self) -> frozenset[Type]:
        earlier = ((key.group, key.kind) for key in self.world.previous.instances)
        return frozenset([*self.library.contents.definitions, *earlier])

    @cached_property
    def _above_unreadable(self) -> set[Key]:
        unread = (it.composed for it in self.visible if it.key in self.world.unreadable and it.composed)
        return {it.key for composed in unread for it in composed.lineage}

    @cached_property
    def _holders(self) -> set[str]:
        return {holder_name(it.key) for it in self.library.contents.every(Composite)}

    @cached_property
    def _by_type(self) -> dict[Type, list[Managed | Instance]]:
        by_type = defaultdict(list)
        for it in self.visible:
            by_type[it.key.group, it.key.kind].append(it)
        return by_type

    def _observed(self, it: Managed | Instance) -> Json:
        if isinstance(it, Instance):
            return observed_instance(it)
        kind, seen = self.library.catalog[it.kind_id].kind, self.seen(it.key)
        body = as_manifest(kind, it)
        return observed_resource(kind, it.key, body, seen) if seen else body


@dataclass
class Inquiry:
    answers: Answers
    used: set[Key] = field(default_factory=set)
    """The declarations that the render has used."""
    looks_around: bool = False
    """Whether the render depends on objects other than its own, and the library."""
    asks_after_others: bool = False
    """Whether it depends on which other claims and composites Git has."""
    _given: dict[tuple[Any, ...], Any] = field(default_factory=dict, repr=False)

    def ask(self, question: Callable[..., T], *arguments: object) -> T:
        """`question` is a method of `Answers`. The first answer stands for the whole render."""
        if (question, *arguments) not in self._given:
            self._given[question, *arguments] = question(self.answers, *arguments)
            self.looks_around |= question is Answers.objects
            self.asks_after_others |= question is Answers.has_left
        answer: T = self._given[question, *arguments]
        return answer

    def looked_up(self) -> dict[Key, bool]:
        """The composites and resources that the render has looked at, and whether each is Ready."""
        found = (
            it for (question, *_), given in self._given.items() if question is Answers.objects for it in given
        )
        return {_key_of(it): condition_status(it, "Ready") == "True" for it in found}

    def still_holds(self, answers: Answers) -> bool:
        return all(question(answers, *rest) == answer for (question, *rest), answer in self._given.items())

    def close(self) -> None:
        """Or else each composite would keep alive the whole commit that it was last rendered in."""
        del self.answers


def _selects(selector: Selector, it: Object) -> bool:
    if selector.namespace and it.key.namespace not in ("", selector.namespace):
        return False
    return it.key.name == selector.name if selector.name else set(selector.labels) <= it.labels.items()


def _key_of(body: Json) -> Key:
    metadata = body["metadata"]
    return Key(
        body["apiVersion"].rpartition("/")[0], body["kind"], metadata.get("namespace", ""), metadata["name"]
    )
