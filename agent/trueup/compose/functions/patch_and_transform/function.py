"""The order of things: the environment's patches, then each resource with its patches."""

import base64
from collections.abc import Iterator
from itertools import takewhile

from trueup.compose.fieldpaths import peek, write
from trueup.compose.functions.inputs import FormFunction
from trueup.compose.functions.patch_and_transform.forms import NATIVE, Patch, Resources, Template
from trueup.compose.functions.patch_and_transform.observed import connection_details, is_ready
from trueup.compose.functions.patch_and_transform.patches import (
    Patcher,
    PatchFailed,
    Placed,
    SourceMissing,
    destination_of,
    merge_with_live,
)
from trueup.compose.protocol import ENVIRONMENT, Fatal, Request, Resource, Response, Result, Severity, State
from trueup.manifests.plain import Json, copied
from trueup.manifests.resolve import merge
from trueup.sdk import Path


class PatchAndTransform(FormFunction[Resources]):
    form = Resources

    def respond(self, request: Request, given: Resources) -> Response:
        return _Call(request, given).respond()


class ResourcesMode(FormFunction[Resources]):
    form = Resources
    form_context = NATIVE

    def respond(self, request: Request, given: Resources) -> Response:
        return _NativeCall(request, given).respond()


class _Call:
    def __init__(self, request: Request, given: Resources) -> None:
        self.request = request
        self.given = given
        self.patcher = Patcher()
        self.observed_composite = request.observed.composite.body
        self.composite = copied(request.desired.composite.body)
        self.composite_ready = request.desired.composite.ready
        self.connection = dict(request.desired.composite.connection)
        self.environment = copied(request.context.get(ENVIRONMENT) or {})
        self.resources = dict(request.desired.resources)
        self.skipped: dict[str, str] = {}
        self.results: list[Result] = []

    def respond(self) -> Response:
        if not isinstance(self.environment, dict):
            raise Fatal(f"the context's {ENVIRONMENT} is not an object")
        if self.given.environment:
            for placed in _placed(self.given.environment.patches, "environment"):
                self.patch_environment(placed)
        for index, template in enumerate(self.given.resources):
            self.render(template.name or f"resource-{index}", template, ("resources", index))
        self.compose_secret()

        composite = Resource(body=self.composite, connection=self.connection, ready=self.composite_ready)
        return Response(
            desired=State(composite=composite, resources=self.resources),
            context={**self.request.context, ENVIRONMENT: self.environment},
            results=tuple(self.results),
            skipped=self.skipped,
        )

    def patch_environment(self, placed: Placed) -> None:
        if placed.patch.direction in ("FromComposite", "ToEnvironment"):
            self.patcher.apply(placed, self.observed_composite, self.environment)
        else:
            self.patch_composite(placed, self.environment)

    def patch_composite(self, placed: Placed, source: Json) -> None:
        self.patcher.apply(placed, source, self.composite)

    def render(self, name: str, template: Template, at: Path) -> None:
        earlier = self.resources.get(name) if template.base is None else Resource(body=template.base)
        if earlier is None and name in self.request.skipped:
            return
        if earlier is None:
            raise Fatal(f"the resource {name!r} has no base, and no earlier step has made it", at)

        body, observed = copied(earlier.body), self.request.observed.resources.get(name)
        ready = earlier.ready
        if observed:
            _name_as_observed(body, observed.body)
            self.connection |= connection_details(template.connection_details, observed)
            ready = self.readiness(name, template, at, observed) or ready
        for placed in self.patches_of(template, at):
            try:
                self.patch_resource(placed, body, observed)
            except PatchFailed as failure:
                self.failed(name, placed.patch, failure, exists=observed is not None)

        if name in self.skipped:
            self.resources.pop(name, None)
        else:
            self.resources[name] = Resource(body=self.finished(template, at, body, observed), ready=ready)

    def patches_of(self, template: Template, at: Path) -> Iterator[Placed]:
        sets = {it.name: index for index, it in enumerate(self.given.patch_sets)}
        for placed in _placed(template.patches, *at):
            if placed.patch.type == "PatchSet":
                index = sets[placed.patch.patch_set_name or ""]
                yield from _placed(self.given.patch_sets[index].patches, "patchSets", index)
            else:
                yield placed

    def patch_resource(self, placed: Placed, body: Json, observed: Resource | None) -> None:
        match placed.patch.direction:
            case "FromComposite":
                self.patcher.apply(placed, self.observed_composite, body)
            case "FromEnvironment":
                self.patcher.apply(placed, self.environment, body)
            case "ToComposite" if observed:
                self.patch_composite(placed, observed.body)
            case "ToEnvironment" if observed:
                self.patcher.apply(placed, observed.body, self.environment)

    def failed(self, name: str, patch: Patch, failure: PatchFailed, *, exists: bool) -> None:
        if not isinstance(failure, SourceMissing):
            raise Fatal(f"resource {name!r}: {failure}", failure.path)
        if exists:
            self.warn(f"resource {name!r}: a patch is skipped: {failure}", failure.path)
        else:
            self.skip(name, failure)

    def finished(self, template: Template, at: Path, body: Json, observed: Resource | None) -> Json:
        return body

    def readiness(self, name: str, template: Template, at: Path, observed: Resource) -> bool:
        try:
            return is_ready(template.readiness_checks, observed.body)
        except ValueError as error:
            self.warn(
                f"resource {name!r}: a readiness check cannot be made: {error}", (*at, "readinessChecks")
            )
            return False

    def compose_secret(self) -> None:
        """A v2 composite has no connection secret of its own, so its details go into a composed one."""
        composite, wanted = self.observed_composite, self.given.write_connection_secret_to_ref
        if peek(composite, "spec", "crossplane") is None:
            return
        name = peek(composite, "metadata", "name")
        key = f"{name}-connection-secret"
        if not self.connection:
            # The details may only be late, as after a restart. That is no reason to remove the secret.
            declared = any(template.connection_details for template in self.given.resources)
            if declared and key in self.request.observed.resources and key not in self.resources:
                self.skipped[key] = "none of its connection details is known yet"
            return

        own = peek(composite, "spec", "writeConnectionSecretToRef")
        ref = copied(own) if isinstance(own, dict) and own.get("name") else {}
        if wanted:
            ref = ref or {"name": wanted.name, "namespace": wanted.namespace}
            for placed in _placed(wanted.patches, "writeConnectionSecretToRef"):
                self.patcher.apply(placed, composite, ref)
        metadata = {"name": ref.get("name") or f"{name}-connection"}
        if namespace := ref.get("namespace") or peek(composite, "metadata", "namespace"):
            metadata["namespace"] = namespace
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": metadata,
            "type": "connection.crossplane.io/v1alpha1",
            "data": {name: base64.b64encode(value).decode() for name, value in self.connection.items()},
        }
        self.resources[key] = Resource(body=secret, ready=True)

    def skip(self, name: str, failure: PatchFailed) -> None:
        if name not in self.skipped:
            self.skipped[name] = str(failure)
            self.composite_ready = False
            self.warn(f"resource {name!r} is left out for now: {failure}", failure.path)

    def warn(self, message: str, path: Path) -> None:
        self.results.append(Result(severity=Severity.WARNING, message=message, path=path))


class _NativeCall(_Call):
    """Crossplane patched the composite in place here, and wrote to it only after applying the resources."""

    def __init__(self, request: Request, given: Resources) -> None:
        super().__init__(request, given)
        self.observed_composite = copied(self.observed_composite)
        self.edited = copied(self.observed_composite)

    def patch_composite(self, placed: Placed, source: Json) -> None:
        path = destination_of(placed.patch)
        whole = tuple(takewhile(lambda step: isinstance(step, str) and step != "*", path))
        if whole == path or path[0] not in ("spec", "metadata"):
            super().patch_composite(placed, source)
        elif self.patcher.apply(placed, source, self.edited):
            # An edit replaces a list, so it has to carry the items that the patch leaves alone.
            self.composite = merge(self.composite, _nested(whole, copied(peek(self.edited, *whole))))

    def patch_environment(self, placed: Placed) -> None:
        super().patch_environment(placed)
        if placed.patch.direction in ("ToComposite", "FromEnvironment"):
            self.patcher.apply(placed, self.environment, self.observed_composite)

    def failed(self, name: str, patch: Patch, failure: PatchFailed, *, exists: bool) -> None:
        if patch.direction.startswith("From"):
            self.skip(name, failure)
        else:
            self.composite_ready = False
            self.warn(f"resource {name!r}: a patch is skipped: {failure}", failure.path)

    def finished(self, template: Template, at: Path, body: Json, observed: Resource | None) -> Json:
        for placed in self.patches_of(template, at):
            if observed and placed.patch.direction.startswith("From"):
                merge_with_live(placed.patch, body, observed.body)
        return body

    def compose_secret(self) -> None:
        """This mode is older than composed secrets."""


def _name_as_observed(body: Json, observed: Json) -> None:
    """So that a later step can refer to the resource by its name."""
    for field in ("name", "namespace"):
        if (value := peek(observed, "metadata", field)) and isinstance(body.get("metadata") or {}, dict):
            body["metadata"] = {**(body.get("metadata") or {}), field: value}


def _nested(path: Path, value: object) -> Json:
    nested: Json = {}
    write(nested, path, value)
    return nested


def _placed(patches: list[Patch], *at: str | int) -> Iterator[Placed]:
    return (Placed(patch, (*at, "patches", index)) for index, patch in enumerate(patches))
