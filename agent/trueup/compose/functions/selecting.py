"""Choosing other objects by name or by labels, as environment-configs and extra-resources both do."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from trueup.compose.fieldpaths import BadPath, NotFound, describe, parse, peek, read
from trueup.compose.functions.inputs import Count, FieldPath, Word
from trueup.compose.protocol import Fatal, Selector
from trueup.manifests.forms import Form
from trueup.manifests.plain import Json
from trueup.sdk import Path, format_path
from trueup.spelling import listing


class Policy(Form):
    resolution: Literal["Required", "Optional"] = "Required"
    # References follow Git, so they are always resolved afresh.
    resolve: Literal["Always", "IfNotPresent"] | None = None


class Label(Form):
    key: Word
    type: Literal["FromCompositeFieldPath", "FromEnvironmentFieldPath", "Value"] = "FromCompositeFieldPath"
    value: str | None = None
    value_from_field_path: FieldPath | None = None
    from_field_path_policy: Literal["Required", "Optional"] = "Required"

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.need("value" if self.type == "Value" else "value_from_field_path", f"for {self.type}")
        return self


class ByLabels(Form):
    match_labels: list[Label] = Field(default_factory=list)
    mode: Literal["Single", "Multiple"] | None = None
    min_match: Count = 0
    max_match: Count | None = None
    sort_by_field_path: FieldPath = "metadata.name"


class ByName(Form):
    name: Word


class Source(Form):
    type: Literal["Reference", "Selector"] = "Reference"
    ref: ByName | None = None
    selector: ByLabels | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.need("ref" if self.type == "Reference" else "selector", f"for a {self.type}")
        return self


def narrow(kind: Selector, source: Source, composite: Json, environment: Json, at: Path) -> Selector | None:
    """What to ask for. None for a selector that is left with no labels, which would match everything."""
    common: Json = {"api_version": kind.api_version, "kind": kind.kind, "namespace": kind.namespace}
    if source.type == "Reference" and source.ref:
        return Selector(**common, name=source.ref.name)

    labels = {}
    for index, label in enumerate(source.selector.match_labels if source.selector else ()):
        try:
            labels[label.key] = _value(label, composite, environment)
        except (NotFound, BadPath) as error:
            if label.from_field_path_policy == "Required":
                path = (*at, "selector", "matchLabels", index)
                raise Fatal(f"{format_path(path)}: {error}, so the label has no value", path) from None
    return Selector(**common, labels=tuple(sorted(labels.items()))) if labels else None


def choose(
    source: Source, asked: Selector, found: Sequence[Json], at: Path, *, policy: Policy | None, mode: str
) -> list[Json]:
    """`mode` is that of a selector which names none."""

    def refuse(message: str) -> Fatal:
        return Fatal(f"{format_path(at)}: {message}", at)

    if source.type == "Reference" or source.selector is None:
        if not found and not (policy and policy.resolution == "Optional"):
            raise refuse(f"there is no {asked.kind} named {asked.name!r}")
        if len(found) > 1:
            raise refuse(f"{len(found)} of kind {asked.kind} are named {asked.name!r}; give a namespace")
        return list(found)

    by, labels = source.selector, ",".join(f"{key}={value}" for key, value in asked.labels)
    names = listing(sorted(str(peek(it, "metadata", "name")) for it in found)) or "none"
    if (by.mode or mode) == "Single":
        if len(found) != 1:
            raise refuse(f"exactly one {asked.kind} must have the labels {labels}; found {names}")
        return list(found)
    if len(found) < by.min_match:
        raise refuse(
            f"at least {by.min_match} of kind {asked.kind} must have the labels {labels}; found {names}"
        )
    try:
        return _in_order(found, by.sort_by_field_path)[: by.max_match]
    except ValueError as error:
        raise refuse(f"cannot sort by {by.sort_by_field_path}: {error}") from None


def _value(label: Label, composite: Json, environment: Json) -> str:
    if label.type == "Value":
        return label.value or ""
    source = composite if label.type == "FromCompositeFieldPath" else environment
    value = read(source, parse(label.value_from_field_path or ""))
    if not isinstance(value, str):
        raise BadPath(f"{label.value_from_field_path} is {describe(value)}, not a string")
    return value


def _in_order(objects: Sequence[Json], field_path: str) -> list[Json]:
    path = parse(field_path)
    types = {describe(peek(it, *path)) for it in objects} - {"null"}
    if not (types <= {"a string"} or types == {"a number"}):
        raise ValueError(f"it is {listing(sorted(types), word='or')}, and must be all strings or all numbers")

    def order(body: Json) -> tuple[Any, ...]:
        # Ties go by name, so that the same objects always give the same render.
        value = peek(body, *path) or (0 if types == {"a number"} else "")
        return value, str(peek(body, "metadata", "name")), str(peek(body, "metadata", "namespace"))

    return sorted(objects, key=order)
