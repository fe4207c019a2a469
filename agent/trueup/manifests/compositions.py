"""Reading Compositions, Functions and EnvironmentConfigs. A step's input is for its function to judge."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from trueup.manifests.fields import FieldReader
from trueup.manifests.forms import F, Form, Misfilled, Mistake, fill, refuse_repeats
from trueup.manifests.metadata import read_header, read_secret_name
from trueup.manifests.nodes import Mapping, Node, Sequence
from trueup.manifests.objects import Object
from trueup.manifests.plain import Json, places, plain
from trueup.manifests.steps import Requirement, Step, lay_out
from trueup.manifests.supporting import PackageSpec
from trueup.sdk import schema_of

_Word = Annotated[str, Field(min_length=1)]


class Mode(StrEnum):
    PIPELINE = "Pipeline"
    RESOURCES = "Resources"


@dataclass(frozen=True, kw_only=True)
class Composition(Object):
    composite_api_version: str
    composite_kind: str
    mode: Mode
    steps: tuple[Step, ...]
    secrets_namespace: str | None = None


@dataclass(frozen=True, kw_only=True)
class FunctionPackage(Object):
    package: str


@dataclass(frozen=True, kw_only=True)
class EnvironmentConfig(Object):
    data: Json = field(default_factory=dict)

    @property
    def body(self) -> Json:
        """As a function that asks for it sees it."""
        metadata = {"name": self.key.name, "labels": self.labels, "annotations": self.annotations}
        return {
            "apiVersion": self.api_version,
            "kind": self.key.kind,
            "metadata": {name: value for name, value in metadata.items() if value},
            "data": self.data,
        }


class _Named(Form):
    name: _Word


class _TypeRef(Form):
    api_version: _Word
    kind: _Word


class _SecretRef(_Named):
    namespace: _Word


class _Credential(_Named):
    source: Literal["None", "Secret"]
    secret_ref: _SecretRef | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.source == "Secret":
            self.need("secret_ref", "when the source is Secret")
        return self


class _RequiredResource(_TypeRef):
    requirement_name: _Word
    name: str | None = None
    match_labels: dict[str, str] | None = None
    namespace: str | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.name and self.match_labels:
            raise Mistake("cannot be given together with name", "matchLabels")
        return self


class _Requirements(Form):
    required_resources: list[_RequiredResource] = Field(default_factory=list)
    required_schemas: list[Any] = Field(default_factory=list)

    @model_validator(mode="after")
    def _honoured(self) -> Self:
        if self.required_schemas:
            raise Mistake("is a Crossplane field that Trueup cannot honour yet", "requiredSchemas")
        names: list[str | None] = [it.requirement_name for it in self.required_resources]
        refuse_repeats(names, under="requiredResources", field="requirementName")
        return self


class _Step(Form):
    step: _Word
    function_ref: _Named
    input: Json = Field(default_factory=dict)
    credentials: list[_Credential] = Field(default_factory=list)
    requirements: _Requirements | None = None


class _Environment(Form):
    environment_configs: Any = None
    default_data: Any = None
    policy: Any = None
    patches: Any = None


class _Spec(Form):
    composite_type_ref: _TypeRef
    mode: Literal["Pipeline", "Resources"] | None = None
    pipeline: list[_Step] = Field(default_factory=list)
    resources: list[Any] = Field(default_factory=list)
    patch_sets: list[Any] = Field(default_factory=list)
    environment: _Environment | None = None
    write_connection_secrets_to_namespace: str | None = None
    publish_connection_details_with_store_config_ref: _Named | None = None

    @property
    def is_pipeline(self) -> bool:
        # Crossplane v1 defaults to Resources and v2 to Pipeline, so the content decides.
        return self.mode == "Pipeline" if self.mode else bool(self.pipeline)

    @model_validator(mode="after")
    def _one_mode(self) -> Self:
        if self.is_pipeline:
            if not self.pipeline:
                raise Mistake("needs at least one step", "pipeline")
            for name, given in (("resources", self.resources), ("patchSets", self.patch_sets)):
                if given:
                    raise Mistake("has no effect in a pipeline; move it into a step's input", name)
            if self.environment and self.environment.patches:
                message = "has no effect in a pipeline; move it into a step's input"
                raise Mistake(message, "environment", "patches")
        elif self.pipeline:
            raise Mistake("has no effect in Resources mode; write `mode: Pipeline`", "pipeline")
        elif not self.resources:
            raise Mistake("needs a pipeline, or at least one entry under resources")
        refuse_repeats([step.step for step in self.pipeline], under="pipeline", field="step")

        # Kubernetes fills in `default`, which is the ordinary place for secrets.
        store = self.publish_connection_details_with_store_config_ref
        if store and store.name != "default":
            message = "names an external secret store, which Trueup cannot honour; use --secrets"
            raise Mistake(message, "publishConnectionDetailsWithStoreConfigRef")
        return self


def read_composition(reader: FieldReader, document: Mapping) -> Composition | None:
    header = read_header(reader, document, namespaced=False)
    spec, node = _read(reader, document, "spec", _Spec), document.get("spec")
    if spec is None or not isinstance(node, Mapping):
        return None

    steps = _environment_steps(node)
    pipeline = node.get("pipeline")
    if spec.is_pipeline and isinstance(pipeline, Sequence):
        steps += [_step(reader, step, item) for step, item in zip(spec.pipeline, pipeline.items, strict=True)]
    else:
        steps.append(_resources_step(node))
    return Composition(
        **header,
        composite_api_version=spec.composite_type_ref.api_version,
        composite_kind=spec.composite_type_ref.kind,
        mode=Mode.PIPELINE if spec.is_pipeline else Mode.RESOURCES,
        steps=tuple(steps),
        secrets_namespace=spec.write_connection_secrets_to_namespace or None,
    )


def read_function(reader: FieldReader, document: Mapping) -> FunctionPackage:
    header = read_header(reader, document, namespaced=False)
    spec = reader.read(document, ("spec",), schema_of(PackageSpec))
    return FunctionPackage(**header, package=spec.get("package", ""))


def read_environment_config(reader: FieldReader, document: Mapping) -> EnvironmentConfig:
    header = read_header(reader, document.without("data"), namespaced=False)
    if "spec" in document.items:
        reader.report.error(document.keys["spec"], "an EnvironmentConfig has no spec; put `data` at the top")
    data = document.get("data")
    if data is not None and not isinstance(data, Mapping):
        reader.report.error(document.keys["data"], "data must be a block of fields")
    return EnvironmentConfig(**header, data=plain(data) if isinstance(data, Mapping) else {})


def _read(reader: FieldReader, document: Mapping, name: str, form: type[F]) -> F | None:
    node = document.get(name)
    try:
        return fill(form, plain(node) if node else {}, (name,))
    except Misfilled as misfilled:
        known = places(document)
        for path, message in misfilled.mistakes:
            while path not in known:
                path = path[:-1]
            reader.report.error(known[path], message)
        return None


def _step(reader: FieldReader, step: _Step, node: Node) -> Step:
    assert isinstance(node, Mapping)
    requirements = {
        it.requirement_name: Requirement(
            api_version=it.api_version,
            kind=it.kind,
            name=it.name or None,
            labels=tuple(sorted((it.match_labels or {}).items())),
            namespace=it.namespace or None,
        )
        for it in (step.requirements.required_resources if step.requirements else ())
    }
    credentials = {}
    for index, credential in enumerate(step.credentials):
        if credential.source == "Secret" and credential.secret_ref:
            credentials[credential.name] = read_secret_name(
                FieldReader(reader.report, node.keys["credentials"]),
                ("credentials", index, "secretRef"),
                credential.secret_ref.model_dump(),
                home="",
                confined=False,
            )
    return Step(
        name=step.step,
        function=step.function_ref.name,
        input=step.input,
        requirements=requirements,
        credentials=credentials,
        layout=lay_out(node.at, node.get("input")),
    )


def _environment_steps(spec: Mapping) -> list[Step]:
    """Before there was a function for it, Crossplane built the environment itself, in both modes."""
    environment = spec.get("environment")
    if not isinstance(environment, Mapping) or not environment.without("patches").items:
        return []
    at = spec.keys["environment"]
    step_input = Mapping(at, {"spec": environment.without("patches")}, {"spec": at})
    return [_native_step("environment", "function-environment-configs", step_input)]


def _resources_step(spec: Mapping) -> Step:
    items: dict[str, Node] = {
        name: node for name, node in spec.items.items() if name in ("resources", "patchSets")
    }
    if isinstance(environment := spec.get("environment"), Mapping):
        items["environment"] = environment.without(*(environment.items.keys() - {"patches"}))
    step_input = Mapping(spec.keys["resources"], items, spec.keys)
    return _native_step("resources", "function-patch-and-transform", step_input)


def _native_step(name: str, function: str, step_input: Mapping) -> Step:
    layout = lay_out(step_input.at, step_input)
    return Step(name=name, function=function, input=plain(step_input), native=True, layout=layout)
