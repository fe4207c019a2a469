"""A commit's XRDs, Compositions, Functions and EnvironmentConfigs, and what can be told of them alone."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from trueup.catalog import Catalog
from trueup.compose.functions.registry import Functions
from trueup.deadline import check_time
from trueup.manifests.compositions import Composition, EnvironmentConfig, FunctionPackage
from trueup.manifests.contents import Contents, Type
from trueup.manifests.files import LIBRARY
from trueup.manifests.objects import Key
from trueup.manifests.problems import Problem
from trueup.spelling import did_you_mean


class Library:
    def __init__(
        self,
        catalog: Catalog,
        contents: Contents,
        packages: tuple[FunctionPackage, ...],
        functions: Functions,
    ) -> None:
        self.catalog = catalog
        self.contents = contents
        self.packages = packages
        self.functions = functions
        self.environments = contents.every(EnvironmentConfig)
        self.compositions: dict[Type, list[Composition]] = defaultdict(list)
        for it in sorted(contents.every(Composition), key=lambda it: it.key):
            self.compositions[it.composite_api_version.rpartition("/")[0], it.composite_kind].append(it)

    @cached_property
    def basis(self) -> object:
        """Equal if every claim and composite would find the same here, on the same lines."""
        contents = self.contents
        shared = [it for it in contents.others.values() if isinstance(it, LIBRARY)]
        declared = [contents.declarations.get(it.key) for it in shared]
        return shared, declared, [*map(id, declared)], self.packages, contents.secrets, contents.files

    def check(self, checked: dict[Key, tuple[object, list[Problem]]]) -> Iterator[Problem]:
        """`checked` keeps each Composition's problems from one commit to the next."""
        for composition in (it for listed in self.compositions.values() for it in listed):
            check_time()
            yield from self._check_type(composition)
            subject = id(composition), composition, self.functions
            if checked.get(composition.key, (None,))[0] != subject:
                checked[composition.key] = subject, list(self.functions.check(composition))
            yield from checked[composition.key][1]

    def _check_type(self, composition: Composition) -> Iterator[Problem]:
        group, _, version = composition.composite_api_version.rpartition("/")
        kind, at = composition.composite_kind, composition.location
        definition = self.contents.definitions.get((group, kind))
        if definition is None:
            if kind not in self.contents.doubtful:
                hint = did_you_mean(kind, [it.kind for it in self.contents.definitions.values()])
                message = f"{composition.key} is for {kind} of {group}, which no XRD here defines{hint}"
                yield Problem(at, message, warning=True)
        elif kind != definition.kind:
            yield Problem(at, f"spec.compositeTypeRef names the claim; it must name {definition.kind}")
        elif version != definition.storage_version:
            message = (
                f"spec.compositeTypeRef must name the referenceable version, {definition.storage_version}"
            )
            yield Problem(at, message)
