"""function-extra-resources: puts other objects into the context, for later steps to read."""

from typing import Self

from pydantic import model_validator

from trueup.compose.functions.inputs import FormFunction, Input, Word
from trueup.compose.functions.selecting import Policy, Source, choose, narrow
from trueup.compose.protocol import ENVIRONMENT, Request, Response, Selector
from trueup.manifests.forms import Form, refuse_repeats

EXTRA_RESOURCES = "apiextensions.crossplane.io/extra-resources"


class _Source(Source):
    api_version: Word
    kind: Word
    into: Word
    namespace: str | None = None


class _Context(Form):
    key: Word = EXTRA_RESOURCES


class _Spec(Form):
    extra_resources: list[_Source]
    context: _Context | None = None
    policy: Policy | None = None

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        refuse_repeats([source.into for source in self.extra_resources], under="extraResources", field="into")
        return self


class _Input(Input):
    spec: _Spec


class ExtraResources(FormFunction[_Input]):
    form = _Input

    def respond(self, request: Request, given: _Input) -> Response:
        spec, environment = given.spec, request.context.get(ENVIRONMENT) or {}
        requirements, chosen = {}, {}
        for index, source in enumerate(spec.extra_resources):
            at = ("spec", "extraResources", index)
            kind = Selector(api_version=source.api_version, kind=source.kind, namespace=source.namespace)
            asked = narrow(kind, source, request.observed.composite.body, environment, at)
            if asked is None:
                continue
            requirements[source.into] = asked
            found = request.required.get(source.into)
            if found is not None:
                chosen[source.into] = choose(source, asked, found, at, policy=spec.policy, mode="Multiple")

        context = request.context
        if chosen.keys() == requirements.keys():
            key = spec.context.key if spec.context else EXTRA_RESOURCES
            context = {**context, key: {into: objects for into, objects in chosen.items() if objects}}
        return Response(desired=request.desired, context=context, requirements=requirements)
