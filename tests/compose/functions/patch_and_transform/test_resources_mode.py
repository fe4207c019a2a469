"""Where `mode: Resources` differs from the function."""

import pytest

from tests.support.composing import BASE, READY, composition, part, patching, run
from trueup.compose.functions.registry import Functions
from trueup.compose.protocol import Fatal, Resource

REQUIRED = {"fromFieldPath": "spec.absent", "policy": {"fromFieldPath": "Required"}}
UNMAPPED = {"fromFieldPath": "kind", "toFieldPath": "a", "transforms": [{"type": "map", "map": {"b": 1}}]}


def native(*resources, **more):
    return composition(resources=list(resources), **more)


def transforming(kind, **fields):
    return part(
        {"fromFieldPath": "spec.n", "toFieldPath": "out", "transforms": [{"type": kind, kind: fields}]}
    )


def test_resources_without_names_are_known_by_position():
    assert list(run(native({"base": BASE}, {"base": BASE})).resources) == ["resource-0", "resource-1"]


def test_names_are_given_to_all_or_to_none():
    with pytest.raises(Fatal, match=r"resources\[1\] needs a name, since others have one"):
        run(native(part(), {"base": BASE}))


def test_patch_sets_stand_in_the_spec():
    sets = [{"name": "set", "patches": [{"fromFieldPath": "kind", "toFieldPath": "a"}]}]
    outcome = run(native(part({"type": "PatchSet", "patchSetName": "set"}), patchSets=sets))
    assert outcome.resources["part"].body["a"] == "XThing"


@pytest.mark.parametrize(
    ("resource", "missing", "out", "connection"),
    [
        (transforming("string", fmt="%d GB"), "string.type", "2 GB", {}),
        (transforming("math", multiply=3), "math.type", 6, {}),
        (part(connectionDetails=[{"name": "a", "value": "v"}]), "type", None, {"a": b"v"}),
        (part(connectionDetails=[{"name": "a", "fromFieldPath": "id"}]), "type", None, {"a": b"7"}),
        (part(connectionDetails=[{"name": "a", "fromConnectionSecretKey": "k"}]), "type", None, {"a": b"s"}),
        (
            part(connectionDetails=[{"type": "FromConnectionSecretKey", "fromConnectionSecretKey": "k"}]),
            "name",
            None,
            {"k": b"s"},
        ),
    ],
)
def test_what_may_be_omitted_here_is_required_by_the_function(resource, missing, out, connection):
    world = {"xr": {"spec": {"n": 2}}, "observed": {"part": Resource(body={"id": 7}, connection={"k": b"s"})}}
    outcome = run(native(resource), **world)
    assert (outcome.resources["part"].body.get("out"), outcome.connection) == (out, connection)
    with pytest.raises(Fatal, match=f"{missing} is required by the function"):
        run([patching(resource)], **world)


@pytest.mark.parametrize("patch", [REQUIRED, UNMAPPED])
@pytest.mark.parametrize("observed", [{}, {"part": READY}])
def test_any_failed_patch_skips_that_resource_even_if_it_exists(patch, observed):
    outcome = run(native(part(patch), part(name="other")), observed=observed | {"other": READY})
    assert (list(outcome.resources), list(outcome.skipped), outcome.ready) == (["other"], ["part"], False)


def test_a_failed_patch_to_the_composite_leaves_the_resource_applied():
    outcome = run(native(part(REQUIRED | {"type": "ToCompositeFieldPath"})), observed={"part": READY})
    assert (list(outcome.resources), outcome.ready, len(outcome.results)) == (["part"], False, 1)


def test_only_this_mode_may_write_to_the_composites_spec_and_metadata():
    targets = ("spec.id", "metadata.labels.id", "status.id")
    resource = part(
        *({"type": "ToCompositeFieldPath", "fromFieldPath": "id", "toFieldPath": it} for it in targets)
    )
    observed = {"part": {"id": "x"}}
    here, there = run(native(resource), observed=observed), run([patching(resource)], observed=observed)
    assert here.edits == {"spec": {"id": "x"}, "metadata": {"labels": {"id": "x"}}}
    assert (there.edits, there.status, here.status) == ({}, {"id": "x"}, {"id": "x"})


def test_an_edit_to_one_item_of_a_list_keeps_the_others():
    resource = part({"type": "ToCompositeFieldPath", "fromFieldPath": "id", "toFieldPath": "spec.ids[1]"})
    xr = {"spec": {"ids": ["a", "b", "c"], "other": 1}}
    assert run(native(resource), xr=xr, observed={"part": {"id": "x"}}).edits == {
        "spec": {"ids": ["a", "x", "c"]}
    }
    assert run(native(resource), xr=xr, observed={"part": {}}).edits == {}


def test_merge_options_also_merge_with_the_live_object_and_settle():
    resource = part({"fromFieldPath": "spec.a", "policy": {"mergeOptions": {"appendSlice": True}}})
    xr, live = {"spec": {"a": {"new": 1, "list": [2]}}}, {"spec": {"a": {"old": 1, "list": [1]}}}
    first = run(native(resource), xr=xr, observed={"part": live}).resources["part"].body
    assert first["spec"]["a"] == {"old": 1, "new": 1, "list": [1, 2]}
    assert run(native(resource), xr=xr, observed={"part": first}).resources["part"].body == first
    assert (
        run([patching(resource)], xr=xr, observed={"part": live}).resources["part"].body["spec"] == xr["spec"]
    )


def test_the_old_environment_block_selects_and_patches_before_the_resources():
    environment = {
        "defaultData": {"size": "small", "region": "us"},
        "environmentConfigs": [{"ref": {"name": "prod"}}, {"ref": {"name": "absent"}}],
        "policy": {"resolution": "Optional", "resolve": "Always"},
        "patches": [
            {"type": "ToCompositeFieldPath", "fromFieldPath": "region", "toFieldPath": "spec.region"}
        ],
    }
    patches = {"fromFieldPath": "spec.region"}, {"type": "FromEnvironmentFieldPath", "fromFieldPath": "size"}
    config = {"kind": "EnvironmentConfig", "metadata": {"name": "prod"}, "data": {"region": "eu"}}
    outcome = run(native(part(*patches), environment=environment), objects=[config])
    assert outcome.resources["part"].body == BASE | {"spec": {"region": "eu"}, "size": "small"}


def test_an_address_given_for_the_function_does_not_take_this_mode():
    functions = Functions(addresses={"function-patch-and-transform": "not an address"})
    assert list(run(native(part()), functions=functions).resources) == ["part"]
