from copy import deepcopy
from dataclasses import replace

import pytest

from tests.support.composing import BASE, HEAD, READY, composition, part, patching, read_text, run, step
from trueup.compose.functions.registry import Functions
from trueup.compose.pipeline import StepFatal, StepUnavailable
from trueup.compose.protocol import (
    ENVIRONMENT,
    Condition,
    Fatal,
    Function,
    Resource,
    Response,
    Selector,
    State,
    Unavailable,
)
from trueup.manifests.objects import SecretName

THING = {"kind": "Thing", "metadata": {"name": "a", "labels": {"team": "web"}}}


class Scripted(Functions, Function):
    """Serves the steps of `function-scripted`. Each answer is the fields of a response that differ."""

    def __init__(self, answer):
        super().__init__()
        self.answer = answer
        self.requests = []

    def resolve(self, step):
        return self if step.function == "function-scripted" else super().resolve(step)

    def run(self, request):
        self.requests.append(request)
        return replace(Response(desired=request.desired, context=request.context), **self.answer(request))


def asking(name):
    return {"wanted": Selector(api_version="v1", kind="Thing", name=name)}


def test_a_steps_output_replaces_what_came_before():
    functions = Scripted(lambda _: {"desired": State(), "context": {"new": 1}})
    outcome = run([patching(part()), step("scripted")], functions=functions, context={"old": 1})
    (request,) = functions.requests
    assert (list(request.desired.resources), request.context["old"]) == (["part"], 1)
    assert (outcome.resources, outcome.skipped, outcome.context) == ({}, {}, {"new": 1})
    assert outcome.ready


def test_a_step_is_called_again_with_what_it_asked_for_and_its_own_context():
    def answer(request):
        return {"requirements": asking("a"), "context": {"calls": request.context.get("calls", 0) + 1}}

    functions = Scripted(answer)
    assert run([step("scripted")], functions=functions, objects=[THING]).context == {"calls": 2}
    assert [it.required for it in functions.requests] == [{}, {"wanted": (THING,)}]


def test_requirements_that_never_settle_are_fatal():
    functions = Scripted(lambda _: {"requirements": asking(str(len(functions.requests)))})
    with pytest.raises(StepFatal, match="still changing after 6 calls"):
        run([step("scripted")], functions=functions)
    assert len(functions.requests) == 6


def test_standing_requirements_and_credentials_reach_only_their_step():
    wanted = {"requirementName": "web", "apiVersion": "v1", "kind": "Thing", "matchLabels": {"team": "web"}}
    secret = {"name": "login", "source": "Secret", "secretRef": {"namespace": "ns", "name": "s"}}
    first = step("scripted", requirements={"requiredResources": [wanted]}, credentials=[secret])
    functions, secrets = Scripted(lambda _: {}), {SecretName("ns", "s"): {"k": b"v"}}
    run([first, step("scripted", name="second")], functions=functions, objects=[THING], secrets=secrets)
    seen = [(it.required, it.credentials) for it in functions.requests]
    assert seen == [({"web": (THING,)}, {"login": {"k": b"v"}}), ({}, {})]

    with pytest.raises(StepUnavailable, match="needs the secret ns/s"):
        run([first], functions=functions)


@pytest.mark.parametrize(
    ("cause", "raised"), [(Fatal("no"), StepFatal), (Unavailable("no"), StepUnavailable)]
)
def test_a_failure_keeps_its_kind_and_names_its_step(cause, raised):
    def fail(_):
        raise cause

    with pytest.raises(raised, match="step 'scripted': no") as failure:
        run([patching(part()), step("scripted")], functions=Scripted(fail))
    assert failure.value.step == "scripted"


def test_a_failure_in_a_patch_set_is_at_the_transforms_line():
    text = """\
  pipeline:
  - step: patch
    functionRef: {name: function-patch-and-transform}
    input:
      patchSets:
      - name: sizes
        patches:
        - fromFieldPath: kind
          transforms:
          - {type: convert, convert: {toType: string}}
          - {type: map, map: {small: 1}}
      resources:
      - {name: disk, base: {}, patches: [{type: PatchSet, patchSetName: sizes}]}
"""
    with pytest.raises(StepFatal) as failure:
        run(read_text(HEAD + text)[0])
    assert f"{failure.value.location}: {failure.value}" == (
        "c.yaml:16:13: step 'patch': resource 'disk': patchSets[0].patches[0].transforms[1]:"
        " the map has no entry for 'XThing', only small"
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"kind": "Part"}, "has no apiVersion"),
        (BASE | {"metadata": "x"}, "metadata that is not a block"),
        (BASE | {"metadata": {"labels": ["a"]}}, "metadata.labels that is not a map"),
        (BASE | {"metadata": {"name": 7}}, "metadata.name that is not a string"),
    ],
)
def test_what_is_no_resource_is_laid_to_the_step_that_made_it(body, message):
    with pytest.raises(StepFatal, match=message) as failure:
        run([patching(part(base=body)), step("auto-ready")])
    assert failure.value.step == "patch-and-transform"


@pytest.mark.parametrize(
    ("reason", "marked", "resources", "ready", "unready"),
    [
        ("every resource is marked", None, {"a": True}, True, ()),
        ("an observed Ready condition is not enough", None, {"a": None}, False, ("a",)),
        ("the names are sorted", None, {"b": False, "a": None, "c": True}, False, ("a", "b")),
        ("a function may mark the composite", True, {"a": None}, True, ()),
        ("or hold it back", False, {"a": True}, False, ()),
    ],
)
def test_readiness(reason, marked, resources, ready, unready):
    parts = {name: Resource(body=BASE, ready=it) for name, it in resources.items()}
    functions = Scripted(lambda _: {"desired": State(composite=Resource(ready=marked), resources=parts)})
    outcome = run([step("scripted")], functions=functions, observed={"a": READY})
    assert (outcome.ready, outcome.unready) == (ready, unready), reason


@pytest.mark.parametrize(
    ("names", "text"), [("ab", "a, b"), ("abc", "a, b, and c"), ("abcde", "a, b, c, and 2 more")]
)
def test_the_first_three_unready_resources_are_named(names, text):
    assert run([patching(*(part(name=it) for it in names))]).waiting == f"Unready resources: {text}"


def test_system_conditions_are_not_a_functions_to_set_and_the_last_of_a_type_wins():
    def answer(request):
        types = ("Ready", "Synced", "Backed")
        return {
            "conditions": tuple(Condition(type=it, status=True, reason=request.input["r"]) for it in types)
        }

    steps = [step("scripted", {"r": reason}, reason) for reason in ("first", "second")]
    conditions = run(steps, functions=Scripted(answer)).conditions
    assert [(it.type, it.reason) for it in conditions] == [("Backed", "second")]


def test_a_skipped_resource_stays_so_until_a_later_step_makes_it():
    waits = patching(part({"fromFieldPath": "absent", "policy": {"fromFieldPath": "Required"}}))
    assert list(run([waits, step("auto-ready")]).skipped) == ["part"]
    assert run([waits, patching(part(), name="second")]).skipped == {}


@pytest.mark.parametrize("mode", ["Pipeline", "Resources"])
def test_a_pass_changes_no_argument(mode):
    merge = {"mergeOptions": {"appendSlice": True}}
    resource = part(
        {"fromFieldPath": "spec.a", "policy": merge},
        {"fromFieldPath": "kind", "toFieldPath": "spec.a.deep.kind"},
        {"type": "ToEnvironmentFieldPath", "fromFieldPath": "spec.a", "toFieldPath": "e.a", "policy": merge},
        {"type": "ToCompositeFieldPath", "fromFieldPath": "spec.a", "toFieldPath": "status.a"},
    )
    environment = {
        "patches": [{"type": "ToCompositeFieldPath", "fromFieldPath": "e", "toFieldPath": "spec.e"}]
    }
    given = {"resources": [resource], "environment": environment}
    composed = composition(
        **given if mode == "Resources" else {"pipeline": [step("patch-and-transform", given)]}
    )
    world = {
        "xr": {"spec": {"a": {"deep": {}}}},
        "observed": {"part": {"metadata": {"name": "p"}, "spec": {"a": {"deep": {"list": [1]}}}}},
        "context": {ENVIRONMENT: {"e": {}}},
    }
    before = deepcopy((composed, world))
    assert run(composed, **world) == run(composed, **world)
    assert (composed, world) == before
