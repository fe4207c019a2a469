"""environment-configs and extra-resources."""

import pytest

from tests.support.composing import run, step
from trueup.compose.functions.extra_resources import EXTRA_RESOURCES
from trueup.compose.protocol import ENVIRONMENT, Fatal

STAMP = {"apiVersion": "internal.crossplane.io/v1alpha1", "kind": "Environment"}


def config(name, tier, **data):
    return {"kind": "EnvironmentConfig", "metadata": {"name": name, "labels": {"tier": tier}}, "data": data}


CONFIGS = [
    config("b", "web", v="b", rank=2),
    config("a", "web", v="a", rank=10),
    config("c", "db", v="c", to="web"),
]


def named(name, **more):
    return {"ref": {"name": name}} | more


def labelled(label, **more):
    label = {"type": "Value", "value": label} if isinstance(label, str) else label
    return {"type": "Selector", "selector": {"matchLabels": [{"key": "tier"} | label]} | more}


def environment(*sources, objects=CONFIGS, context=None, **spec):
    steps = [step("environment-configs", {"spec": {"environmentConfigs": list(sources), **spec}})]
    return run(steps, objects=objects, context=context, xr={"spec": {"tier": "db"}}).context[ENVIRONMENT]


@pytest.mark.parametrize(
    ("reason", "sources", "value"),
    [
        ("by name", [named("a")], "a"),
        ("later wins", [named("a"), named("b")], "b"),
        ("by a fixed label", [labelled("db")], "c"),
        ("by a label from the composite", [labelled({"valueFromFieldPath": "spec.tier"})], "c"),
        ("several go by name", [labelled("web", mode="Multiple")], "b"),
        (
            "or by a field, numbers as numbers",
            [labelled("web", mode="Multiple", sortByFieldPath="data.rank")],
            "a",
        ),
        ("they are cut after sorting", [labelled("web", mode="Multiple", maxMatch=1)], "a"),
        ("several may be none", [labelled("none", mode="Multiple")], None),
        (
            "a selector left with no labels is skipped",
            [labelled({"valueFromFieldPath": "spec.absent", "fromFieldPathPolicy": "Optional"})],
            None,
        ),
        (
            "a label may come from an earlier config",
            [
                named("c"),
                labelled({"type": "FromEnvironmentFieldPath", "valueFromFieldPath": "to"}, mode="Multiple"),
            ],
            "b",
        ),
    ],
)
def test_selection(reason, sources, value):
    assert environment(*sources).get("v") == value, reason


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (named("absent"), "there is no EnvironmentConfig named 'absent'"),
        (labelled("web"), "exactly one EnvironmentConfig must have the labels tier=web; found a and b"),
        (labelled("none"), "found none"),
        (labelled("web", mode="Multiple", minMatch=3), "at least 3"),
        (labelled("web", mode="Multiple", sortByFieldPath="data"), "cannot sort by data"),
        (labelled({"valueFromFieldPath": "spec.absent"}), "spec.absent is not set"),
        ({"type": "Selector"}, "selector is required"),
    ],
)
def test_a_selection_that_fails_is_fatal(source, message):
    with pytest.raises(Fatal, match=message) as failure:
        environment(named("a"), source)
    assert failure.value.path[:3] == ("spec", "environmentConfigs", 1)


def test_an_optional_reference_may_be_missing():
    assert environment(named("absent"), policy={"resolution": "Optional"}) == STAMP


def test_defaults_lie_under_the_context_and_that_under_the_configs():
    merged = environment(
        named("a"),
        named("a", toFieldPath="nested.here"),
        objects=[config("a", "web", map={"c": 3}, list=[3])],
        defaultData={"map": {"a": 1, "b": 1, "c": 1}},
        context={ENVIRONMENT: {"map": {"b": 2, "c": 2}, "list": [2]}},
    )
    nested = {"here": {"map": {"c": 3}, "list": [3]}}
    assert merged == STAMP | {"map": {"a": 1, "b": 2, "c": 3}, "list": [3], "nested": nested}


def extras(*sources, **spec):
    kind = {"apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig"}
    given = {"spec": {"extraResources": [kind | it for it in sources], **spec}}
    return run([step("extra-resources", given)], objects=CONFIGS, context={"other": 1}).context


def test_extra_resources_go_into_the_context_whole_and_in_order():
    b, a, c = CONFIGS
    context = extras(named("c", into="one"), labelled("web") | {"into": "many"})
    assert context == {"other": 1, EXTRA_RESOURCES: {"one": [c], "many": [a, b]}}
    assert extras(named("c", into="one"), context={"key": "mine"})["mine"] == {"one": [c]}


def test_a_missing_extra_resource_is_fatal_unless_optional():
    with pytest.raises(Fatal, match="there is no EnvironmentConfig named 'c'"):
        extras(named("c", into="one", namespace="elsewhere"))
    assert extras(named("absent", into="one"), policy={"resolution": "Optional"})[EXTRA_RESOURCES] == {}
