"""function-environment-configs: merges EnvironmentConfigs into the environment that later steps read."""

from pydantic import Field

from trueup.compose.fieldpaths import BadPath, parse, write
from trueup.compose.functions.inputs import FieldPath, FormFunction, Input
from trueup.compose.functions.selecting import Policy, Source, choose, narrow
from trueup.compose.protocol import ENVIRONMENT, Fatal, Request, Response, Selector
from trueup.manifests.forms import Form
from trueup.manifests.plain import Json
from trueup.manifests.resolve import merge
from trueup.sdk import Path, format_path

_CONFIGS = Selector(api_version="apiextensions.crossplane.io/v1beta1", kind="EnvironmentConfig")
_STAMP = {"apiVersion": "internal.crossplane.io/v1alpha1", "kind": "Environment"}


class _Source(Source):
    to_field_path: FieldPath | None = None


class _Spec(Form):
    environment_configs: list[_Source] = Field(default_factory=list)
    default_data: Json = Field(default_factory=dict)
    policy: Policy | None = None


class _Input(Input):
    spec: _Spec = Field(default_factory=_Spec)
    ttl: str | None = None


class EnvironmentConfigs(FormFunction[_Input]):
    form = _Input

    def respond(self, request: Request, given: _Input) -> Response:
        incoming = request.context.get(ENVIRONMENT) or {}
        if not isinstance(incoming, dict):
            raise Fatal(f"the context's {ENVIRONMENT} is not an object")
        environment = merge(given.spec.default_data, incoming)

        requirements: dict[str, Selector] = {}
        waiting = False
        for index, source in enumerate(given.spec.environment_configs):
            key, at = f"environment-config-{index}", ("spec", "environmentConfigs", index)
            if waiting and _reads_environment(source):
                break
            asked = narrow(_CONFIGS, source, request.observed.composite.body, environment, at)
            if asked is None:
                continue
            requirements[key] = asked
            waiting = waiting or key not in request.required
            if not waiting:
                found = request.required[key]
                for config in choose(source, asked, found, at, policy=given.spec.policy, mode="Single"):
                    environment = merge(environment, _nested(config, source, at))

        # The next call is given this context, so it stays as it came until every answer is in.
        context = request.context if waiting else {**request.context, ENVIRONMENT: _STAMP | environment}
        return Response(desired=request.desired, context=context, requirements=requirements)


def _reads_environment(source: Source) -> bool:
    labels = source.selector.match_labels if source.selector else ()
    return any(label.type == "FromEnvironmentFieldPath" for label in labels)


def _nested(config: Json, source: _Source, at: Path) -> Json:
    data = config.get("data") or {}
    if not isinstance(data, dict):
        raise Fatal(f"{format_path(at)}: the data of this EnvironmentConfig is not a block of fields", at)
    if source.to_field_path is None:
        return data
    nested: Json = {}
    try:
        write(nested, parse(source.to_field_path), data)
    except BadPath as error:
        raise Fatal(f"{format_path(at)}: {error}", (*at, "toFieldPath")) from None
    return nested
