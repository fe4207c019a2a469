import pytest

from tests.support.composing import BASE, READY, part, patching, run, step

NAMES = ("net-1", "net-2", "db", "db-copy", "app")


def existing(name, *, ready=True, **metadata):
    return BASE | {"metadata": {"name": name, **metadata}} | (READY if ready else {})


def sequenced(sequence, observed, rule=None, names=NAMES, **more):
    given = {"rules": [{"sequence": sequence} | (rule or {})], **more}
    return run([patching(*(part(name=it) for it in names)), step("sequencer", given)], observed=observed)


@pytest.mark.parametrize(
    ("reason", "sequence", "observed", "held"),
    [
        ("all wait for the first", ["net-.*", "db", "app"], {}, ["app", "db"]),
        ("every match must be ready", ["net-.*", "db"], {"net-1": True, "net-2": False}, ["db"]),
        ("then the next may come", ["net-.*", "db", "app"], {"net-1": True, "net-2": True}, ["app"]),
        ("what exists is never dropped", ["net-.*", "db"], {"db": False}, []),
        ("every earlier pattern counts", ["net-.*", "db", "app"], {"db": True}, ["app"]),
        ("a pattern must match something", ["absent", "app"], {}, ["app"]),
        ("a pattern is anchored at both ends", ["app", "db"], {}, ["db"]),
        ("unless it has an anchor of its own", ["app", "^db"], {}, ["db", "db-copy"]),
    ],
)
def test_what_is_held_back_is_skipped_and_not_removed(reason, sequence, observed, held):
    outcome = sequenced(sequence, {name: existing(name, ready=it) for name, it in observed.items()})
    assert sorted(outcome.skipped) == held, reason
    assert outcome.resources.keys() == set(NAMES) - set(held)


def test_the_composite_is_not_ready_while_something_is_held_back():
    outcome = sequenced(["absent", "app"], {}, names=["app"], resetCompositeReadiness=True)
    assert (outcome.ready, outcome.skipped) == (
        False,
        {"app": "it comes after 'absent', which does not exist yet"},
    )


def test_a_rule_for_deletion_only_holds_nothing_back():
    assert sequenced(["db", "app"], {}, {"deleteOnly": True}).skipped == {}


@pytest.mark.parametrize(("metadata", "kind"), [({}, "ClusterUsage"), ({"namespace": "team"}, "Usage")])
def test_neighbours_that_exist_get_a_usage(metadata, kind):
    observed = {name: existing(name * 30, **metadata) for name in ("db", "app")}
    usage = sequenced(["db", "app"], observed, enableDeletionSequencing=True).resources["app-db-usage"].body
    assert (usage["apiVersion"], usage["kind"]) == ("protection.crossplane.io/v1beta1", kind)
    assert usage["spec"]["of"] == BASE | {"resourceRef": {"name": "db" * 30}}
    assert usage["spec"]["by"] == BASE | {"resourceRef": {"name": "app" * 30}}
    assert len(usage["metadata"]["name"]) == 63


def test_a_usage_outlasts_its_user_and_is_not_removed_for_want_of_an_observation():
    observed = {name: existing(name) for name in ("db", "app")}
    on = {"enableDeletionSequencing": True}
    assert "app-db-usage" in sequenced(["db", "app"], observed, names=["db"], **on).resources
    assert "app-db-usage" in sequenced(["db", "app"], {}, **on).skipped
    assert "app-db-usage" not in sequenced(["db", "app"], observed, {"createOnly": True}, **on).resources
