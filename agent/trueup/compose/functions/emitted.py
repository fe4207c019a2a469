"""What the documents that a program emits do to the response. Templates and KCL agree on most of it.

A document may hold secrets, so a message names its fields and never quotes their values.
"""

import base64
from collections.abc import Mapping
from dataclasses import replace

from trueup.compose.protocol import (
    Condition,
    Fatal,
    Request,
    Resource,
    Response,
    Result,
    Selector,
    Severity,
    State,
)
from trueup.manifests.plain import Json
from trueup.manifests.resolve import merge
from trueup.spelling import did_you_mean

_READINESS = {"True": True, "False": False, "Unspecified": None}
_RESERVED_CONDITIONS = ("Ready", "Synced", "Healthy")
_SELECTOR_FIELDS = ("apiVersion", "kind", "matchName", "matchLabels", "namespace")


class Draft:
    """A response in the making. It shares values with the request, so it replaces and never changes them."""

    def __init__(self, request: Request) -> None:
        self._observed = request.observed.composite.body
        self.composite = request.desired.composite
        self.resources = dict(request.desired.resources)
        self.context = request.context
        self.requirements: dict[str, Selector] = {}
        self.results: list[Result] = []
        self.conditions: list[Condition] = []

    def response(self) -> Response:
        return Response(
            desired=State(composite=self.composite, resources=self.resources),
            context=self.context,
            requirements=self.requirements,
            results=tuple(self.results),
            conditions=tuple(self.conditions),
        )

    def is_composite(self, document: Json) -> bool:
        return all(document.get(name) == self._observed.get(name) for name in ("apiVersion", "kind"))

    def merge_status(self, document: Json) -> None:
        body = merge(self.composite.body, {"status": mapping(document, "status")})
        self.composite = replace(self.composite, body=body)

    def merge_context(self, document: Json) -> None:
        self.context = merge(self.context, mapping(document, "data"))

    def add_connection_details(self, document: Json) -> None:
        details = dict(self.composite.connection)
        for name, value in mapping(document, "data").items():
            # What a program makes of a resource that is not observed yet.
            if value is None or value == "<no value>":
                continue
            try:
                details[name] = base64.b64decode(value.replace("\n", ""), validate=True)
            except (AttributeError, ValueError):
                # Crossplane carries on too, and the value may be right once more is observed.
                message = f"the connection detail {name!r} is left out, because it is not base64"
                self.results.append(Result(severity=Severity.WARNING, message=message))
        self.composite = replace(self.composite, connection=details)

    def require(self, document: Json) -> None:
        requirements = mapping(document, "requirements")
        for name in requirements:
            selector = _selector(name, mapping(requirements, name))
            if self.requirements.setdefault(name, selector) is not selector:
                raise Fatal(f"the requirement {name!r} is given twice")

    def add_condition(self, condition: Json, target: object) -> None:
        name, status = text(condition, "type"), condition.get("status")
        if not name:
            raise Fatal("a condition has no type")
        if name in _RESERVED_CONDITIONS:
            raise Fatal(f"the condition {name} is reserved, and a function cannot set it")
        if isinstance(status, bool):
            raise Fatal(f'the status of the condition {name} must be a string: quote it, as in "True"')
        self.conditions.append(
            Condition(
                type=name,
                status=_READINESS.get(text(condition, "status")),
                reason=text(condition, "reason"),
                message=text(condition, "message"),
                to_claim=target == "CompositeAndClaim",
            )
        )


def annotations(document: Json) -> Json:
    found = mapping(mapping(document, "metadata"), "annotations")
    for name, value in found.items():
        if not isinstance(value, str):
            raise Fatal(f"the annotation {name!r} must be a string; quote its value")
    return found


def without_annotation(document: Json, name: str) -> Json:
    if name not in annotations(document):
        return document
    others = {key: value for key, value in annotations(document).items() if key != name}
    return document | {"metadata": document["metadata"] | {"annotations": others}}


def with_readiness(resource: Resource, annotation: str) -> Resource:
    """Moves the annotation, if it is there, from the body to `ready`."""
    value = annotations(resource.body).get(annotation)
    if value is None:
        return resource
    if value not in _READINESS:
        raise Fatal(f'the annotation {annotation} must be "True", "False" or "Unspecified"')
    return replace(resource, body=without_annotation(resource.body, annotation), ready=_READINESS[value])


def encoded(details: Mapping[str, bytes]) -> dict[str, str]:
    return {name: base64.b64encode(value).decode() for name, value in details.items()}


def mapping(parent: Json, name: str) -> Json:
    value = parent.get(name)
    if value is not None and not isinstance(value, dict):
        raise Fatal(f"{name} must be a mapping")
    return value or {}


def mappings(parent: Json, name: str) -> list[Json]:
    value = parent.get(name)
    if value is not None and not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise Fatal(f"{name} must be a list of mappings")
    return value or []


def text(parent: Json, name: str) -> str:
    value = parent.get(name)
    if value is not None and not isinstance(value, str):
        raise Fatal(f"{name} must be a string")
    return value or ""


def _selector(name: str, fields: Json) -> Selector:
    # A misspelt matchName would otherwise select every object of the kind.
    for field in fields:
        if field not in _SELECTOR_FIELDS:
            hint = did_you_mean(field, _SELECTOR_FIELDS)
            raise Fatal(f"the requirement {name!r} has the unknown field {field!r}{hint}")
    if not (text(fields, "apiVersion") and text(fields, "kind")):
        raise Fatal(f"the requirement {name!r} needs an apiVersion and a kind")
    wanted = text(fields, "matchName")
    labels = {} if wanted else mapping(fields, "matchLabels")
    return Selector(
        api_version=fields["apiVersion"],
        kind=fields["kind"],
        name=wanted or None,
        labels=tuple((label, text(labels, label)) for label in sorted(labels)),
        namespace=text(fields, "namespace") or None,
    )
