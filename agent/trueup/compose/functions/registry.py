"""Which function a step means. Each built-in one is imported when a step first needs it."""

import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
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


class Functions:
    """Safe to use from several threads."""

    def __init__(
        self,
        packages: Iterable[FunctionPackage] = (),
        addresses: Mapping[str, str] | None = None,
        untrusted: bool = False,
    ) -> None:
        self._packages = {it.key.name: it.package for it in packages}
        self._addresses = dict(addresses or {})
        self._untrusted = untrusted
        self._made: dict[tuple[Any, ...], Function] = {}
        self._lock = threading.Lock()

    def resolve(self, step: Step) -> Function:
        """Raises `Fatal` if there is no such function, and `Unavailable` if it may not run here."""
        function = self._find(step)
        if self._untrusted and (reason := function.unconfined()):
            raise Unavailable(f"{step.function} is not run for a pull request: {reason}")
        return function

    def check(self, composition: Composition) -> Iterator[Problem]:
        """A function that is not built in is only a warning: another command may have its address."""
        for step in composition.steps:
            try:
                function = self._find(step)
            except (Fatal, Unavailable) as missing:
                yield Problem(step.locate(), str(missing), warning=True)
                continue
            if not (self._untrusted and function.unconfined()):
                for path, message in function.check(step.input):
                    yield Problem(step.locate(path), message)

    def _find(self, step: Step) -> Function:
        if step.function in self._addresses and not step.native:
            return self._make("remote", "RemoteFunction", self._addresses[step.function])
        built_in = self._recognise(step)
        if built_in is None:
            raise Fatal(
                f"the function {step.function} is not built in; run it yourself,"
                f" and give its address with --function {step.function}=HOST:PORT"
            )
        if built_in is _PATCH_AND_TRANSFORM and step.native:
            return self._make(built_in.module, "ResourcesMode")
        return self._make(built_in.module, built_in.type)

    def _recognise(self, step: Step) -> _BuiltIn | None:
        group = str(step.input.get("apiVersion", "")).partition("/")[0]
        if by_input := next(
            (it for it in _BUILT_IN if f"{group}/{step.input.get('kind')}" in it.inputs), None
        ):
            return by_input
        # A declared package says what the function is, whatever it has been called.
        package = None if step.native else self._packages.get(step.function)
        name = re.split("[:@]", package.partition("@")[0].rpartition("/")[2])[0] if package else step.function
        # Crossplane names a dependency after its whole path: crossplane-contrib-function-kcl.
        return next((it for it in _BUILT_IN if name == it.name or name.endswith(f"function-{it.name}")), None)

    def _make(self, module: str, type_name: str, *arguments: str) -> Function:
        key = (type_name, *arguments)
        with self._lock:
            if key not in self._made:
                self._made[key] = getattr(import_module(f"{__package__}.{module}"), type_name)(*arguments)
            return self._made[key]
