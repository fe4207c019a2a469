"""The function itself: gives the request to a template, and acts on the documents that come back."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from trueup.compose.functions import emitted
from trueup.compose.functions.emitted import Draft
from trueup.compose.functions.go_templating import source
from trueup.compose.functions.go_templating.names import (
    EXTRA_RESOURCES,
    META_API_VERSION,
    READY,
    RESOURCE_NAME,
)
from trueup.compose.functions.inputs import FormFunction
from trueup.compose.protocol import Fatal, Request, Resource, Response, State
from trueup.compose.sandbox.budget import Budget
from trueup.compose.sandbox.pool import Sandbox
from trueup.manifests.forms import fill
from trueup.manifests.plain import Json
from trueup.sdk import Path
from trueup.spelling import listing

_INTERPRETER = "trueup.compose.functions.go_templating.interpreter"
# Sprig's functions that load something. Few templates use them, so most workers are spared the wait.
_NEEDS_EVERYTHING = re.compile(
    r"InZone|_in_zone|cryptAES|bcrypt|htpasswd|buildCustomCert|gen(CA|PrivateKey|SelfSigned|Signed)"
)


class GoTemplating(FormFunction[source.TemplateInput]):
    form = source.TemplateInput

    def __init__(self, budget: Budget | None = None) -> None:
        self._usual = Sandbox(f"{_INTERPRETER}:start", budget or Budget())
        self._full = Sandbox(f"{_INTERPRETER}:start_with_everything", budget or Budget())

    def respond(self, request: Request, given: source.TemplateInput) -> Response:
        template = source.find(given, request.context)
        dot = _dot(request)
        draft = Draft(request)
        for line, document in self._ask(template, {"dot": dot}):
            try:
                _apply(document, draft)
            except Fatal as error:
                raise template.locate(f"in the document that begins here, {error}", line) from None
        if request.required:
            earlier = draft.context.get(EXTRA_RESOURCES)
            found = (earlier if isinstance(earlier, dict) else {}) | dot["requiredResources"]
            draft.context = draft.context | {EXTRA_RESOURCES: found}
        return draft.response()

    def check(self, step_input: Json) -> Iterable[tuple[Path, str]]:
        if mistakes := super().check(step_input):
            return mistakes
        given = fill(self.form, step_input)
        try:
            if given.source == "Inline":
                self._ask(source.find(given, {}), {})
        except Fatal as error:
            return [(error.path, f"line {error.line}: {error}" if error.line else str(error))]
        return []

    def unconfined(self) -> str | None:
        return self._usual.unconfined()

    def _ask(self, template: source.Source, job: Json) -> Any:
        text = template.text
        sandbox = self._full if _NEEDS_EVERYTHING.search(text) else self._usual
        try:
            return sandbox.run(job | {"template": [text, *template.delimiters, template.missing_key]})
        except Fatal as error:
            raise template.locate(str(error), error.line) from None


def _dot(request: Request) -> Json:
    """The request as protobuf's JSON has it, in which an empty map is absent.

    Upstream decodes it with Kubernetes' JSON package, so whole numbers are integers there too.
    """
    required = {
        name: _present(items=[{"resource": body} for body in found])
        for name, found in request.required.items()
    }
    credentials = {
        name: {"credentialData": _present(data=emitted.encoded(data))}
        for name, data in request.credentials.items()
    }
    always = {
        "meta": {},
        "observed": _state(request.observed),
        "desired": _state(request.desired),
        "input": request.input,
        "context": request.context,
    }
    return always | _present(extraResources=required, requiredResources=required, credentials=credentials)


def _state(state: State) -> Json:
    resources = {name: _resource(resource) for name, resource in state.resources.items()}
    return _present(composite=_resource(state.composite), resources=resources)


def _resource(resource: Resource) -> Json:
    ready = {True: "READY_TRUE", False: "READY_FALSE", None: ""}[resource.ready]
    return _present(
        resource=resource.body, connectionDetails=emitted.encoded(resource.connection), ready=ready
    )


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def _apply(document: object, draft: Draft) -> None:
    if not isinstance(document, dict):
        raise Fatal("a mapping with an apiVersion and a kind is expected")
    for field in ("apiVersion", "kind"):
        if not emitted.text(document, field):
            raise Fatal(f"{field} is missing")

    name = emitted.annotations(document).get(RESOURCE_NAME)
    if name is None and draft.is_composite(document):
        draft.merge_status(document)
        if READY in emitted.annotations(document):
            ready = emitted.with_readiness(Resource(body=document), READY).ready
            draft.composite = replace(draft.composite, ready=ready)
    elif document["apiVersion"] == META_API_VERSION:
        if document["kind"] not in _COMMANDS:
            raise Fatal(f"the kind must be {listing(_COMMANDS, word='or')}")
        _COMMANDS[document["kind"]](draft, document)
    elif not name:
        raise Fatal(f"the annotation {RESOURCE_NAME} is missing; setResourceNameAnnotation writes it")
    else:
        body = emitted.without_annotation(document, RESOURCE_NAME)
        draft.resources[name] = emitted.with_readiness(Resource(body=body), READY)


def _add_conditions(draft: Draft, document: Json) -> None:
    for condition in emitted.mappings(document, "conditions"):
        draft.add_condition(condition, condition.get("target"))


_COMMANDS: dict[str, Callable[[Draft, Json], None]] = {
    "CompositeConnectionDetails": Draft.add_connection_details,
    "Context": Draft.merge_context,
    "ExtraResources": Draft.require,
    "ClaimConditions": _add_conditions,
}
