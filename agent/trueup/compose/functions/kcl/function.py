"""The function itself: gives the request to a program as `option("params")`, and takes its items."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any

from trueup.compose.functions import emitted
from trueup.compose.functions.emitted import Draft
from trueup.compose.functions.inputs import FormFunction
from trueup.compose.functions.kcl import source, targets
from trueup.compose.protocol import Fatal, Request, Resource, Response, Unavailable
from trueup.compose.sandbox.budget import Budget
from trueup.compose.sandbox.pool import Sandbox
from trueup.manifests.forms import fill
from trueup.manifests.plain import Json
from trueup.sdk import Path

_NOT_INSTALLED = "KCL needs an extra that is not installed: pip install 'trueup[kcl]'"
_READINESS = {True: "True", False: "False", None: "Unspecified"}


class Kcl(FormFunction[source.KclInput]):
    form = source.KclInput

    def __init__(self, budget: Budget | None = None) -> None:
        self._sandbox = Sandbox("trueup.compose.functions.kcl.interpreter:start", budget or Budget())
        self._installed = find_spec("kcl_lib") is not None

    def respond(self, request: Request, given: source.KclInput) -> Response:
        if not self._installed:
            raise Unavailable(_NOT_INSTALLED)
        draft = Draft(request)
        try:
            documents = self._ask(given.spec, {"options": _options(given.spec, request)})
            targets.apply(given.spec, _items(documents), draft)
        except Fatal as error:
            raise Fatal(str(error), source.PATH, error.line) from None
        return draft.response()

    def check(self, step_input: Json) -> Iterable[tuple[Path, str]]:
        if mistakes := super().check(step_input):
            return mistakes
        if not self._installed:
            return [(source.PATH, _NOT_INSTALLED)]
        try:
            self._ask(fill(self.form, step_input).spec, {})
        except Fatal as error:
            return [(source.PATH, f"line {error.line}: {error}" if error.line else str(error))]
        return []

    def unconfined(self) -> str | None:
        return self._sandbox.unconfined() if self._installed else _NOT_INSTALLED

    def _ask(self, spec: source.Spec, job: Json) -> Any:
        return self._sandbox.run(job | {"program": spec.source, "settings": spec.config.for_the_library()})


def _options(spec: source.Spec, request: Request) -> Json:
    observed = request.observed.composite.body
    required = {name: [{"Resource": body} for body in found] for name, found in request.required.items()}
    params = spec.params | {
        "oxr": observed,
        "dxr": request.desired.composite.body | {name: observed.get(name) for name in ("apiVersion", "kind")},
        "ocds": _observed(request.observed.resources),
        "dcds": {
            name: {"Resource": resource.body, "Ready": _READINESS[resource.ready]}
            for name, resource in request.desired.resources.items()
        },
        "ctx": request.context,
        "extraResources": required,
        "requiredResources": required,
    }
    options: Json = {"params": params, "items": [], "env": {}, "PATH": ""}
    # It holds the request a second time, and few programs ask for it.
    if "resource_list" in spec.source:
        config = request.input | {"spec": request.input["spec"] | {"params": params}}
        listed = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": []}
        options["resource_list"] = listed | {"functionConfig": config}
    return options | dict(argument.split("=", 1) for argument in spec.config.arguments)


def _observed(resources: Mapping[str, Resource]) -> Json:
    return {
        name: {"Resource": resource.body, "ConnectionDetails": emitted.encoded(resource.connection)}
        for name, resource in resources.items()
    }


def _items(documents: list[Any]) -> list[Json]:
    """The output is a stream of items, a list of them, a mapping that has `items`, or one item."""
    items: Any = documents
    if len(documents) == 1 and isinstance(documents[0], list):
        items = documents[0]
    elif len(documents) == 1 and isinstance(documents[0], dict):
        items = documents[0].get("items", documents)
    # Not even None passes for an empty list, which would remove every resource.
    if not isinstance(items, list):
        raise Fatal("items must be a list")
    for number, item in enumerate(items, 1):
        if item is not None and not isinstance(item, dict):
            raise Fatal(f"item {number} must be a mapping")
    # `resource if wanted else {}` is how programs leave one out.
    return [item for item in items if item]
