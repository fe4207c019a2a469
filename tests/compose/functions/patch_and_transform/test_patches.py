"""Patch types and policies, and the order in which things happen."""

import pytest

from tests.support.composing import BASE, READY, part, patching, run
from trueup.compose.protocol import ENVIRONMENT, Fatal, Severity

WORLD = {
    "xr": {"spec": {"from": "composite"}},
    "observed": {"part": {"spec": {"from": "observed"}}},
    "context": {ENVIRONMENT: {"spec": {"from": "environment"}}},
}
REQUIRED = {"fromFieldPath": "spec.absent", "toFieldPath": "spec.a", "policy": {"fromFieldPath": "Required"}}


def copy(source, target, kind=None, **more):
    return {"type": kind, "fromFieldPath": source, "toFieldPath": target} | more


def combine(fmt, sources, target, kind="CombineFromComposite", **more):
    variables = [{"fromFieldPath": it} for it in sources]
    fields = {"variables": variables, "strategy": "string", "string": {"fmt": fmt}}
    return {"type": kind, "combine": fields, "toFieldPath": target} | more


def patch_of(kind):
    if kind and kind.startswith("Combine"):
        return combine("%s", ["spec.from"], "status.to", kind)
    return copy("spec.from", "status.to", kind)


def written(outcome):
    """Who has been given `status.to`, and what it is."""
    statuses = {
        "resource": outcome.resources["part"].body.get("status", {}),
        "composite": outcome.status,
        "environment": outcome.context[ENVIRONMENT].get("status", {}),
    }
    return {holder: status["to"] for holder, status in statuses.items() if "to" in status}


def spec_of(*patches, base=None, **spec):
    resource = part(*patches, base=BASE | {"spec": base or {}})
    return run([patching(resource)], xr={"spec": spec}).resources["part"].body["spec"]


@pytest.mark.parametrize(
    ("kind", "reads", "writes"),
    [
        (None, "composite", "resource"),
        ("FromCompositeFieldPath", "composite", "resource"),
        ("CombineFromComposite", "composite", "resource"),
        ("ToCompositeFieldPath", "observed", "composite"),
        ("CombineToComposite", "observed", "composite"),
        ("FromEnvironmentFieldPath", "environment", "resource"),
        ("CombineFromEnvironment", "environment", "resource"),
        ("ToEnvironmentFieldPath", "observed", "environment"),
        ("CombineToEnvironment", "observed", "environment"),
    ],
)
def test_what_a_resources_patch_reads_and_writes(kind, reads, writes):
    assert written(run([patching(part(patch_of(kind)))], **WORLD)) == {writes: reads}


@pytest.mark.parametrize(
    ("kind", "reads", "writes"),
    [
        ("FromCompositeFieldPath", "composite", "environment"),
        ("ToEnvironmentFieldPath", "composite", "environment"),
        ("CombineFromComposite", "composite", "environment"),
        ("ToCompositeFieldPath", "environment", "composite"),
        ("FromEnvironmentFieldPath", "environment", "composite"),
        ("CombineToComposite", "environment", "composite"),
    ],
)
def test_what_an_environment_patch_reads_and_writes(kind, reads, writes):
    steps = [patching(part(), environment={"patches": [patch_of(kind)]})]
    assert written(run(steps, **WORLD)) == {writes: reads}


@pytest.mark.parametrize("kind", ["ToCompositeFieldPath", "CombineToEnvironment"])
def test_a_patch_from_a_resource_waits_until_it_exists(kind):
    patch = patch_of(kind) | {"policy": {"fromFieldPath": "Required"}}
    outcome = run([patching(part(patch, base=BASE | {"spec": {"from": "desired"}}))])
    assert written(outcome) == {} and not outcome.results


def test_environment_patches_come_first_and_resources_in_order():
    def relay(name):
        reads = copy("value", "seen", "FromEnvironmentFieldPath")
        return part(reads, copy("id", "value", "ToEnvironmentFieldPath"), name=name)

    steps = [patching(relay("b"), relay("a"), environment={"patches": [copy("metadata.name", "value")]})]
    resources = run(steps, observed={"a": {"id": "of a"}, "b": {"id": "of b"}}).resources
    assert (resources["b"].body["seen"], resources["a"].body["seen"]) == ("thing", "of b")


def test_a_patch_set_is_spliced_in_where_it_is_named():
    patches = copy("spec.a", "x"), copy("spec.a", "w"), {"type": "PatchSet", "patchSetName": "set"}
    sets = [{"name": "set", "patches": [copy("spec.b", "w"), copy("spec.b", "z")]}]
    steps = [patching(part(*patches, copy("spec.a", "z")), patchSets=sets)]
    body = run(steps, xr={"spec": {"a": 1, "b": 2}}).resources["part"].body
    assert body == BASE | {"x": 1, "w": 2, "z": 1}


def test_a_resource_without_a_base_patches_an_earlier_steps():
    steps = [patching(part(copy("kind", "a"))), patching(part(copy("kind", "b"), base=None), name="second")]
    outcome = run(steps, observed={"part": READY})
    assert outcome.resources["part"].body == BASE | {"a": "XThing", "b": "XThing"}


def test_a_resource_with_a_base_replaces_an_earlier_steps():
    steps = [patching(part(copy("kind", "a")), part(name="other")), patching(part(), name="second")]
    assert {name: it.body for name, it in run(steps).resources.items()} == {"part": BASE, "other": BASE}


def test_a_resource_without_a_base_waits_with_the_one_it_patches():
    outcome = run([patching(part(REQUIRED)), patching(part(base=None), name="second")])
    assert not outcome.resources and list(outcome.skipped) == ["part"]


def test_an_existing_resource_has_its_name_for_later_steps():
    outcome = run([patching(part())], observed={"part": {"metadata": {"name": "thing-1"}}})
    assert outcome.resources["part"].body["metadata"] == {"name": "thing-1"}


def test_a_value_passed_through_the_status_reaches_a_sibling_on_the_next_pass():
    steps = [
        patching(
            part(copy("id", "status.id", "ToCompositeFieldPath")), part(copy("status.id", "id"), name="b")
        )
    ]
    first = run(steps, observed={"part": {"id": 7}})
    second = run(steps, observed={"part": {"id": 7}}, xr={"status": first.status})
    assert "id" not in first.resources["b"].body and second.resources["b"].body["id"] == 7


def test_the_target_defaults_to_the_source():
    assert spec_of({"fromFieldPath": "spec.a"}, a=1) == {"a": 1}


def test_an_optional_patch_with_no_source_is_skipped_but_null_is_copied():
    patches = {"fromFieldPath": "spec.a"}, {"fromFieldPath": "spec.b"}
    assert spec_of(*patches, base={"a": 1, "b": 1}, b=None) == {"a": 1, "b": None}


def test_a_wildcard_writes_to_each_element_apart():
    patches = copy("spec.a", "spec.rules[*].to"), copy("kind", "spec.rules[0].to.kind")
    rules = spec_of(*patches, base={"rules": [{}, {}]}, a={})["rules"]
    assert rules == [{"to": {"kind": "XThing"}}, {"to": {}}]


def test_a_combine_does_not_expand_a_wildcard():
    assert spec_of(combine("%s", ["kind"], "spec[*]"), base={"a": 1}) == {"a": 1, "*": "XThing"}


def test_a_combine_formats_and_then_transforms():
    upper = [{"type": "string", "string": {"type": "Convert", "convert": "ToUpper"}}]
    assert spec_of(combine("%s:%d", ["kind", "spec.n"], "spec.a", transforms=upper), n=5) == {"a": "XTHING:5"}


def test_one_missing_variable_skips_a_combine():
    assert spec_of(combine("%s-%s", ["kind", "spec.absent"], "spec.a")) == {}


def test_a_required_patch_with_no_source_holds_back_a_new_resource():
    outcome = run([patching(part(REQUIRED), part(name="other"))], observed={"other": READY})
    assert list(outcome.resources) == ["other"]
    assert outcome.skipped == {
        "part": "resources[0].patches[0]: spec.absent is not set, and the patch requires it"
    }
    assert (outcome.ready, outcome.waiting) == (False, "Unready resources: part")
    assert [it.severity for it in outcome.results] == [Severity.WARNING]


def test_for_an_existing_resource_only_that_patch_is_skipped():
    resource = part(REQUIRED, copy("kind", "spec.b"), base=BASE | {"spec": {"a": "base"}})
    outcome = run([patching(resource)], observed={"part": READY})
    assert outcome.resources["part"].body["spec"] == {"a": "base", "b": "XThing"}
    assert outcome.ready and not outcome.skipped
    assert [it.severity for it in outcome.results] == [Severity.WARNING]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            patching(part(), environment={"patches": [REQUIRED]}),
            r"environment.patches\[0\]: spec.absent is not",
        ),
        (patching(part(copy("kind.a", "a"))), "fromFieldPath: kind is a string, not an object"),
        (patching(part(copy("kind", "kind.a"))), "toFieldPath: kind is a string, not an object"),
        (patching(part(copy("kind", "rules[*].a"))), "stands for nothing"),
        (patching(part(copy("kind", "a..b"))), "toFieldPath is not a field path"),
        (patching(part(base=None)), "has no base, and no earlier step has made it"),
        (patching(part(combine("%s", ["kind"], None))), "toFieldPath is required for CombineFromComposite"),
        (patching(part({"type": "PatchSet", "patchSetName": "x"})), "not among the patchSets"),
        (
            patching(
                part(), patchSets=[{"name": "a", "patches": [{"type": "PatchSet", "patchSetName": "a"}]}]
            ),
            "may be PatchSet only among a resource's own patches",
        ),
        (patching(part(), part()), "repeats 'part'"),
        (patching(), "needs at least one entry"),
    ],
)
def test_any_other_mistake_is_fatal(given, message):
    with pytest.raises(Fatal, match=message):
        run([given])


EXISTING = {"both": "old", "empty": "", "deep": {"old": 1, "list": [1, 2]}}
INCOMING = {"both": "new", "empty": "new", "deep": {"new": 1, "list": [2, 3]}}


@pytest.mark.parametrize(
    ("policy", "winner", "items"),
    [
        ({"toFieldPath": "MergeObjects"}, "old", [1, 2]),
        ({"toFieldPath": "MergeObject"}, "old", [1, 2]),
        ({"mergeOptions": {"keepMapValues": True}}, "old", [1, 2]),
        ({"toFieldPath": "MergeObjectsAppendArrays"}, "old", [1, 2, 2, 3]),
        ({"mergeOptions": {"keepMapValues": True, "appendSlice": True}}, "old", [1, 2, 2, 3]),
        ({"toFieldPath": "ForceMergeObjects"}, "new", [2, 3]),
        ({"mergeOptions": {}}, "new", [2, 3]),
        ({"toFieldPath": "ForceMergeObjectsAppendArrays"}, "new", [1, 2, 2, 3]),
        ({"toFieldPath": "AppendArray"}, "new", [1, 2, 2, 3]),
        ({"mergeOptions": {"appendSlice": True}}, "new", [1, 2, 2, 3]),
    ],
)
def test_merging_is_deep_and_an_empty_value_never_wins(policy, winner, items):
    merged = spec_of({"fromFieldPath": "spec.a", "policy": policy}, base={"a": EXISTING}, a=INCOMING)["a"]
    assert merged == {"both": winner, "empty": "new", "deep": {"old": 1, "new": 1, "list": items}}


@pytest.mark.parametrize(
    ("reason", "policy", "existing", "incoming", "result"),
    [
        ("the default replaces", None, EXISTING, INCOMING, INCOMING),
        ("Replace replaces", "Replace", [1], [2], [2]),
        (
            "appending to the value itself skips what is there",
            "AppendArray",
            [1, {"a": 1}],
            [{"a": 1}, 3],
            [1, {"a": 1}, 3],
        ),
        ("true is not 1", "AppendArray", [1], [True], [1, True]),
        ("an existing list is kept", "MergeObjects", [1], [2], [1]),
        ("nothing to merge with", "MergeObjects", None, {"a": 1}, {"a": 1}),
    ],
)
def test_merging_the_value_itself(reason, policy, existing, incoming, result):
    patch = {"fromFieldPath": "spec.a", "policy": {"toFieldPath": policy}}
    assert spec_of(patch, base={"a": existing}, a=incoming) == {"a": result}, reason


def test_patches_cannot_multiply_data_without_end():
    patches = [copy("metadata.name", "a[1000]"), *(copy("spec.big", "a[*]") for _ in range(2))]
    with pytest.raises(Fatal, match="more data"):
        run([patching(part(*patches))], xr={"spec": {"big": "x" * 100_000}})
