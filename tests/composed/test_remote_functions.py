"""A function that the operator runs, in the agent's pipeline."""

import pytest

from tests.support.compositions import READY, api, claim
from tests.support.manifests import REGION, bucket

pytestmark = pytest.mark.slow

STEP = {"step": "custom", "functionRef": {"name": "function-topics"}}


def topics(request, response):
    spec = request.observed.composite.resource["spec"]
    for name in spec["topics"]:
        response.desired.resources[name].resource.update(
            {
                "apiVersion": "sns.aws.upbound.io/v1beta1",
                "kind": "Topic",
                "metadata": {"annotations": {"crossplane.io/external-name": name}},
                "spec": {"deletionPolicy": spec["policy"], "forProvider": {"region": REGION}},
            }
        )


def names(moto):
    return sorted(it["TopicArn"].rpartition(":")[2] for it in moto.client("sns").list_topics()["Topics"])


@pytest.fixture
def function(trueup, moto, serve_function, monkeypatch):
    served = serve_function(topics)
    monkeypatch.setenv("TRUEUP_FUNCTION", f"function-topics={served.address}")
    files = {
        **api(STEP, READY),
        "app.yaml": claim(topics=["a", "b"], policy="Delete"),
        "k.yaml": bucket("keeper"),
    }
    trueup.push(files)
    assert names(moto) == ["a", "b"]
    return served


def test_while_it_is_down_its_composite_is_frozen_and_everything_else_goes_on(trueup, moto, function):
    function.stop()
    moto.client("sns").delete_topic(TopicArn=moto.client("sns").list_topics()["Topics"][0]["TopicArn"])

    outcome = trueup.push(
        {"app.yaml": claim(topics=["a"], policy="Delete"), "new.yaml": bucket("new")}, status=1
    )

    assert "App/shop (in team): it cannot be rendered, so its resources stay as they are" in outcome.out
    assert names(moto) == ["a", "b"]
    assert "new" in trueup.names("bucket")

    function.start()
    trueup.once(status=3)
    trueup.approve()
    trueup.once()
    assert names(moto) == ["a"]


def test_orphan_counts_although_it_came_while_the_function_was_down(trueup, moto, function):
    function.stop()
    trueup.push({"app.yaml": claim(topics=["a", "b"], policy="Orphan")}, status=1)
    function.start()

    trueup.push({"app.yaml": None})

    assert names(moto) == ["a", "b"]


def test_a_claim_that_is_renamed_while_it_is_down_loses_nothing(trueup, moto, function):
    function.stop()
    outcome = trueup.push({"app.yaml": claim("renamed", topics=["a", "b"], policy="Delete")}, status=1)
    assert "not rendered in full, and may turn out to compose it" in outcome.out

    function.start()
    trueup.once()

    assert "sns:DeleteTopic" not in moto.writes
    assert trueup.get("orphans") == []
    assert all(name.startswith("renamed-") for name in trueup.names("topic"))


def test_a_pull_request_is_not_given_to_it(trueup, moto, function):
    base = trueup.repo.git("rev-parse", "HEAD")
    trueup.repo.commit({"app.yaml": claim(topics=["c"], policy="Delete")})
    function.requests.clear()

    outcome = trueup("plan", "--dir", trueup.repo.path, "--pull-request", "--base", base)

    assert "function-topics is not run for a pull request" in outcome.out
    assert "Delete" not in outcome.out
    assert function.requests == []
