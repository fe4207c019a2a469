import pytest

from tests.support.composing import READY, part, patching, run, step
from trueup.compose.functions.auto_ready import AutoReady
from trueup.compose.protocol import Request, Resource, State


def core(kind, api_version="v1", **body):
    return {"apiVersion": api_version, "kind": kind, **body}


def deployment(available):
    conditions = [{"type": "Available", "status": "True"}]
    status = {"updatedReplicas": 2, "availableReplicas": available, "conditions": conditions}
    return core("Deployment", "apps/v1", spec={"replicas": 2}, status=status)


@pytest.mark.parametrize(
    ("reason", "observed", "marked", "ready"),
    [
        ("its Ready condition is True", READY, None, True),
        ("it has none", {}, None, None),
        ("its kind is nonsense", {"kind": []}, None, None),
        ("it does not exist", None, None, None),
        ("an earlier step's verdict stands", READY, False, False),
        ("a Secret has nothing to wait for", core("Secret"), None, True),
        ("nor has a plain Service", core("Service"), None, True),
        ("a load balancer needs an address", core("Service", spec={"type": "LoadBalancer"}), None, None),
        (
            "a claim on a volume must be bound",
            core("PersistentVolumeClaim", status={"phase": "Bound"}),
            None,
            True,
        ),
        ("a Deployment with all its replicas", deployment(2), None, True),
        ("and one without", deployment(1), None, None),
    ],
)
def test_readiness(reason, observed, marked, ready):
    request = Request(
        observed=State(resources={} if observed is None else {"a": Resource(body=observed)}),
        desired=State(resources={"a": Resource(ready=marked)}),
    )
    assert AutoReady().run(request).desired.resources["a"].ready is ready, reason


def test_a_resource_that_is_only_observed_is_not_brought_back():
    assert list(run([patching(part()), step("auto-ready")], observed={"old": READY}).resources) == ["part"]


def test_cel_checks_are_refused_rather_than_ignored():
    ((path, message),) = AutoReady().check({"celHealthCheckCustomization": {"a": "true"}})
    assert path == ("celHealthCheckCustomization",) and "--function" in message
