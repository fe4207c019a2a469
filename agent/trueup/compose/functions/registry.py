"""Which function a step means. Each built-in one is imported when a step first needs it."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from trueup.compose.protocol import Fatal, Function, Unavailable
from trueup.manifests.compositions import Composition, FunctionPackage
from trueup.manifests.problems import Problem
from trueup.manifests.steps import Step


@dataclass(frozen=True)
class _BuiltIn:
    name: str
    """Of its package, without `function-`."""
    inputs: tuple[str, ...]
    """Each as GROUP/KIND."""
    module: str
    type: str

    def is_called(self, name: str) -> bool:
        # Crossplane names a dependency after its whole path: crossplane-contrib-function-kcl.
        return name == self.name or name.endswith(f"function-{self.name}")


_PATCH_AND_TRANSFORM = _BuiltIn(
    "patch-and-transform", ("pt.fn.crossplane.io/Resources",), "patch_and_transform", "PatchAndTransform"
)
_BUILT_IN = (
    _PATCH_AND_TRANSFORM,
    _BuiltIn("auto-ready", ("autoready.fn.crossplane.io/Input",), "auto_ready", "AutoReady"),
    _BuiltIn(
        "environment-configs",
        ("environmentconfigs.fn.crossplane.io/Input",),
        "environment_configs",
        "EnvironmentConfigs",
    ),
    _BuiltIn(
        "extra-resources", ("extra-resources.fn.crossplane.io/Input",), "extra_resources", "ExtraResources"
    ),
    _BuiltIn("go-templating", ("gotemplating.fn.crossplane.io/GoTemplate",), "go_templating", "GoTemplating"),
    _BuiltIn("kcl", ("krm.kcl.dev/KCLInput", "krm.kcl.dev/KCLRun"), "kcl", "Kcl"),
    _BuiltIn("sequencer", ("sequencer.fn.crossplane.io/Input",), "sequencer", "Sequencer"),
)

_made: dict[tuple[Any, ...], Function] = {}
_making = threading.Lock()


class Functions:
    """Safe to use from several threads."""

    def __init__(
        self,
        packages: Iterable[FunctionPackage] = (),
        addresses: Mapping[str, str] | None = None,
        untrusted: bool = False,
        certificates: Path | None = None,
    ) -> None:
        """`certificates` is the folder for mutual TLS with the functions at `addresses`."""
        self._certificates = certificates
        self._packages = {it.key.name: it.package for it in packages}
        self._addresses = dict(addresses or {})
        self._untrusted = untrusted

    def resolve(self, step: Step) -> Function:
        """Raises `Fatal` if there is no such function, and `Unavailable` if it may not run here."""
        function = self._find(step)
        if self._untrusted and (reason := function.unconfined()):
            raise Unavailable(f"{step.function} is not run for a pull request: {reason}")
        return function

    def check(self, composition: Composition) -> Iterator[Problem]:
        """A step that cannot be checked here is only a warning: the agent may have its function's address."""
        for step in composition.steps:
            try:
                mistakes = list(self.resolve(step).check(step.input))
            except (Fatal, Unavailable) as unchecked:
                yield Problem(step.locate(), str(unchecked), warning=True)
            else:
                yield from (Problem(step.locate(path), message) for path, message in mistakes)

    def is_built_in(self, step: Step) -> bool:
        return self._recognise(step) is not None

    def _find(self, step: Step) -> Function:
        if step.function in self._addresses and not step.native:
            return _make(
                "remote",
                "RemoteFunction",
                address=self._addresses[step.function],
                certificates=self._certificates,
            )
        built_in = self._recognise(step)
        if built_in is None:
            raise Fatal(
                f"the function {step.function} is not built in; run it yourself,"
                f" and give its address with --function {step.function}=HOST:PORT"
            )
        if built_in is _PATCH_AND_TRANSFORM and step.native:
            return _make(built_in.module, "ResourcesMode")
        return _make(built_in.module, built_in.type)

    def _recognise(self, step: Step) -> _BuiltIn | None:
        group = str(step.input.get("apiVersion", "")).partition("/")[0]
        package = "" if step.native else self._packages.get(step.function, "")
        repository = package.partition("@")[0].rpartition("/")[2].partition(":")[0]
        found = [it for it in _BUILT_IN if f"{group}/{step.input.get('kind')}" in it.inputs]
        found += [it for name in (repository, step.function) for it in _BUILT_IN if it.is_called(name)]
        return found[0] if found else None


def _make(module: str, type_name: str, **arguments: object) -> Function:
    """One of each for the whole process, since a function may keep workers and connections."""
    key = (type_name, *arguments.values())
    with _making:
        if key not in _made:
            _made[key] = getattr(import_module(f"{__package__}.{module}"), type_name)(**arguments)
        return _made[key]
