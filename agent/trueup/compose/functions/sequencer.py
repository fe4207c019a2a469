"""function-sequencer: holds back the creation of a resource until those before it are ready."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise, product
from typing import Literal, Self

from pydantic import Field, model_validator

from trueup.compose.fieldpaths import peek
from trueup.compose.functions.inputs import FormFunction, Input, Regexp, regexp
from trueup.compose.protocol import Fatal, Request, Resource, Response, Result, Severity, State
from trueup.manifests.forms import Form, Mistake
from trueup.manifests.plain import Json

MAX_USAGES = 10_000

_LONGEST_NAME = 63


class _Rule(Form):
    sequence: list[Regexp]
    delete_only: bool = False
    create_only: bool = False
    condition: str | None = None

    @model_validator(mode="after")
    def _honoured(self) -> Self:
        if self.condition:
            message = "is not built in; run the function yourself, and give its address with --function"
            raise Mistake(message, "condition")
        if self.create_only and self.delete_only:
            raise Mistake("cannot be given together with deleteOnly", "createOnly")
        return self


class _Input(Input):
    rules: list[_Rule]
    enable_deletion_sequencing: bool = False
    replay_deletion: bool = False
    usage_version: Literal["v1", "v2"] = "v2"
    reset_composite_readiness: bool = False
    cache_ttl: str | None = Field(default=None, alias="cacheTTL")


class Sequencer(FormFunction[_Input]):
    form = _Input

    def respond(self, request: Request, given: _Input) -> Response:
        resources, skipped = dict(request.desired.resources), dict[str, str]()
        for rule in given.rules:
            for position, pattern in enumerate(() if rule.delete_only else rule.sequence):
                reason = _obstacle(rule.sequence[:position], resources, [*request.skipped, *skipped])
                for name in _matching(pattern, resources):
                    if reason and name not in request.observed.resources:
                        del resources[name]
                        skipped[name] = reason

        results = [
            Result(severity=Severity.NORMAL, message=f"resource {name!r} is left out for now: {reason}")
            for name, reason in skipped.items()
        ]
        composite = request.desired.composite
        if skipped and given.reset_composite_readiness:
            composite = replace(composite, ready=False)
        for key, usage in _usages(request, given):
            if usage:
                resources[key] = Resource(body=usage, ready=True)
            else:
                skipped[key] = "the resources that it orders do not both exist yet"
        return Response(
            desired=State(composite=composite, resources=resources),
            context=request.context,
            results=tuple(results),
            skipped=skipped,
        )


def _matching(pattern: str, names: Iterable[str]) -> list[str]:
    anchored = pattern.startswith("^") or pattern.endswith("$")
    return [name for name in names if regexp(pattern if anchored else f"^{pattern}$").search(name)]


def _obstacle(earlier: list[str], resources: Mapping[str, Resource], left_out: list[str]) -> str | None:
    for pattern in earlier:
        names = _matching(pattern, resources)
        ready, total = (
            sum(bool(resources[it].ready) for it in names),
            len(names + _matching(pattern, left_out)),
        )
        if not names:
            return f"it comes after {pattern!r}, which does not exist yet"
        if ready < total:
            return f"it comes after {pattern!r}, which is not ready yet ({ready} of {total})"
    return None


def _usages(request: Request, given: _Input) -> Iterator[tuple[str, Json | None]]:
    """One for each pair of neighbours, by its key. It cannot be written until both have names."""
    observed, wanted = request.observed.resources, [*request.desired.resources, *request.skipped]
    # One that is no longer wanted goes on protecting what it uses, until it is gone.
    leaving = [
        name
        for name, resource in observed.items()
        if name not in wanted and resource.body.get("kind") not in ("Usage", "ClusterUsage")
    ]
    total = 0
    for rule in given.rules if given.enable_deletion_sequencing else ():
        for before, after in pairwise(() if rule.create_only else rule.sequence):
            for of, by in product(_matching(before, wanted), _matching(after, wanted + leaving)):
                if (total := total + 1) > MAX_USAGES:
                    raise Fatal(f"the rules make more than {MAX_USAGES:,} Usages", ("rules",))
                known = of in observed and by in observed
                if of != by:
                    usage = _usage(observed[of].body, observed[by].body, given) if known else None
                    yield f"{by}-{of}-usage", usage


def _usage(of: Json, by: Json, given: _Input) -> Json:
    words = "-".join(f"{it.get('kind')}-{peek(it, 'metadata', 'name')}" for it in (by, of)).lower()
    suffix = f"-{hashlib.sha256(words.encode()).hexdigest()[:6]}-dependency"
    metadata = {"name": words[: _LONGEST_NAME - len(suffix)].removesuffix("-") + suffix}
    group, kind = "apiextensions.crossplane.io", "Usage"
    if given.usage_version == "v2":
        group = "protection.crossplane.io"
        if namespace := peek(of, "metadata", "namespace"):
            metadata["namespace"] = namespace
        else:
            kind = "ClusterUsage"
    spec = {"of": _end(of), "by": _end(by), "reason": "dependency", "replayDeletion": given.replay_deletion}
    return {"apiVersion": f"{group}/v1beta1", "kind": kind, "metadata": metadata, "spec": spec}


def _end(body: Json) -> Json:
    reference = {"name": peek(body, "metadata", "name")}
    return {"apiVersion": body.get("apiVersion"), "kind": body.get("kind"), "resourceRef": reference}
