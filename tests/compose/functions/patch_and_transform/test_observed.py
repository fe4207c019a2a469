"""Readiness checks and connection details."""

import pytest

from tests.support.composing import READY, part, patching, run
from trueup.compose.protocol import Resource

STATUS = {
    "status": {
        "conditions": [{"type": "Ready", "status": "False"}, {"type": "Synced", "status": "True"}],
        "empty": "",
        "state": "up",
        "count": 3,
        "yes": True,
        "no": False,
    }
}
PASSWORD = {"name": "pass", "type": "FromConnectionSecretKey", "fromConnectionSecretKey": "password"}
OBSERVED = {"part": Resource(body=STATUS, connection={"password": b"\xffsecret"})}


def check(kind, field=None, **more):
    return {"type": kind, "fieldPath": field and f"status.{field}"} | more


@pytest.mark.parametrize(
    ("reason", "checks", "body", "ready"),
    [
        ("with none, Ready decides", [], READY, True),
        ("with none, Ready must be True", [], STATUS, False),
        ("None always passes", [check("None")], {}, True),
        ("but not before the resource exists", [check("None")], None, False),
        ("NonEmpty passes for an empty string", [check("NonEmpty", "empty")], STATUS, True),
        ("a missing path is not ready", [check("NonEmpty", "absent")], STATUS, False),
        ("MatchString", [check("MatchString", "state", matchString="up")], STATUS, True),
        ("another string", [check("MatchString", "state", matchString="down")], STATUS, False),
        ("MatchInteger can pass", [check("MatchInteger", "count", matchInteger=3)], STATUS, True),
        ("another integer", [check("MatchInteger", "count", matchInteger=0)], STATUS, False),
        ("MatchTrue", [check("MatchTrue", "yes")], STATUS, True),
        ("MatchTrue of false", [check("MatchTrue", "no")], STATUS, False),
        ("MatchFalse", [check("MatchFalse", "no")], STATUS, True),
        ("missing is not false", [check("MatchFalse", "absent")], STATUS, False),
        ("MatchCondition", [check("MatchCondition", matchCondition={"type": "Synced"})], STATUS, True),
        ("another status", [check("MatchCondition", matchCondition={"status": "False"})], READY, False),
        ("all must pass", [check("None"), check("MatchTrue", "no")], STATUS, False),
    ],
)
def test_readiness(reason, checks, body, ready):
    outcome = run([patching(part(readinessChecks=checks))], observed={} if body is None else {"part": body})
    assert outcome.ready is ready, reason
    # So that a later step, such as auto-ready, may still decide.
    assert outcome.resources["part"].ready is (ready or None)


def test_a_check_of_the_wrong_type_warns():
    outcome = run([patching(part(readinessChecks=[check("MatchTrue", "count")]))], observed=OBSERVED)
    assert not outcome.ready
    assert "status.count is a number, not a boolean" in outcome.results[0].message


@pytest.mark.parametrize(
    ("reason", "detail", "value"),
    [
        ("a secret's key, as bytes", PASSWORD, b"\xffsecret"),
        ("a missing key is skipped", PASSWORD | {"fromConnectionSecretKey": "absent"}, None),
        ("a string field", {"type": "FromFieldPath", "fromFieldPath": "status.state"}, b"up"),
        ("another field is JSON", {"type": "FromFieldPath", "fromFieldPath": "status.yes"}, b"true"),
        ("a missing field is skipped", {"type": "FromFieldPath", "fromFieldPath": "status.absent"}, None),
        ("a fixed value", {"type": "FromValue", "value": "5432"}, b"5432"),
    ],
)
def test_connection_details(reason, detail, value):
    outcome = run([patching(part(connectionDetails=[detail | {"name": "key"}]))], observed=OBSERVED)
    assert outcome.connection == ({} if value is None else {"key": value}), reason
    assert list(outcome.resources) == ["part"]


NAMED = {"name": "input", "namespace": "there"}


@pytest.mark.parametrize(
    ("reason", "own", "given", "metadata"),
    [
        (
            "the composite's reference comes first",
            {"name": "own"},
            NAMED,
            {"name": "own", "namespace": "team"},
        ),
        ("then the input's", None, NAMED, NAMED),
        (
            "which has its own patches",
            None,
            {"patches": [{"fromFieldPath": "metadata.uid", "toFieldPath": "name"}]},
            {"name": "u-1", "namespace": "team"},
        ),
        ("then the composite's name", None, None, {"name": "thing-connection", "namespace": "team"}),
    ],
)
def test_a_v2_composite_gets_a_composed_secret(reason, own, given, metadata):
    xr = {
        "metadata": {"name": "thing", "namespace": "team", "uid": "u-1"},
        "spec": {"crossplane": {}, "writeConnectionSecretToRef": own},
    }
    steps = [patching(part(connectionDetails=[PASSWORD]), writeConnectionSecretToRef=given)]
    secret = run(steps, xr=xr, observed=OBSERVED).resources["thing-connection-secret"]
    assert (secret.body["kind"], secret.body["data"], secret.ready) == (
        "Secret",
        {"pass": "/3NlY3JldA=="},
        True,
    )
    assert secret.body["metadata"] == metadata, reason


def test_a_composed_secret_whose_details_are_late_is_not_a_removal():
    steps, xr = [patching(part(connectionDetails=[PASSWORD]))], {"spec": {"crossplane": {}}}
    assert list(run(steps, xr=xr, observed={"thing-connection-secret": {}}).skipped) == [
        "thing-connection-secret"
    ]
    assert not run([patching(part())], xr=xr, observed={"thing-connection-secret": {}}).skipped
