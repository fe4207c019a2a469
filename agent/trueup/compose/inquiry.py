"""Everything that one composite's render asks of the commit and of the world goes through here.

The answers are kept. While they all stay the same so does the render, and it is not done again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from trueup.compose.library import Library
from trueup.compose.observed import observed_instance, observed_resource
from trueup.compose.protocol import Selector
from trueup.compose.world import Seen, World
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
        return key in self.world.unreadable

    def secret(self, name: SecretName) -> dict[str, str]:
        return self.world.secrets.read(name) if self.world.secrets else {}

    def holder(self, name: SecretName) -> str | None:
        return self.world.secrets.holder(name) if self.world.secrets else None

    def obstacle(self, name: SecretName, identity: str, keys: tuple[str, ...]) -> str | None:
        return self.world.secrets.obstacle(name, identity, keys) if self.world.secrets else None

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
    _given: dict[tuple[Any, ...], Any] = field(default_factory=dict, repr=False)

    def ask(self, question: Callable[..., T], *arguments: object) -> T:
        """`question` is a method of `Answers`. The first answer stands for the whole render."""
        if (question, *arguments) not in self._given:
            self._given[question, *arguments] = question(self.answers, *arguments)
        answer: T = self._given[question, *arguments]
        return answer

    @property
    def looks_around(self) -> bool:
        """Whether the render depends on objects other than its own, and the library."""
        return any(question is Answers.objects for question, *_ in self._given)

    def still_holds(self, answers: Answers) -> bool:
        same = all(question(answers, *rest) == answer for (question, *rest), answer in self._given.items())
        if same:
            # Or else each composite would keep alive the whole commit that it was last rendered in.
            self.answers = answers
        return same


def _selects(selector: Selector, it: Object) -> bool:
    if selector.namespace and it.key.namespace not in ("", selector.namespace):
        return False
    return it.key.name == selector.name if selector.name else set(selector.labels) <= it.labels.items()
