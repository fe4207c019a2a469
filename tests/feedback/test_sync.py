"""The status of a commit on the tracked branch."""

import json
import math
import threading

import pytest

from tests.support.forges import TOKEN
from tests.support.manifests import aws, bucket, named, rds, topic
from tests.support.trueup import eventually

FAILED = {"github": "failure", "gitlab": "failed"}


def states(fake, commit):
    return [state for state, _ in fake.history(commit)]


def topics(moto):
    return [it["TopicArn"] for it in moto.client("sns").list_topics()["Topics"]]


def test_each_commit_ends_with_an_honest_status(fake, repo, start):
    agent = start(fake)
    overtaken = repo.commit({"infra/a.yaml": topic("a")})
    agent.fetch()
    good = repo.commit({"infra/b.yaml": topic("b")})
    agent.cycle()
    bad = repo.commit({"infra/b.yaml": topic("b", {"displayNam": "x"})})
    agent.cycle()

    assert states(fake, overtaken) == ["pending", {"github": "error", "gitlab": "canceled"}[fake.kind]]
    assert fake.history(good) == [("pending", "Applying"), ("success", "In sync: 2 resources")]
    ((state, description),) = fake.history(bad)
    assert state == FAILED[fake.kind]
    assert description.startswith("Refused, 1 error: infra/b.yaml:9:5: ")
    assert {it["context"] for it in fake.statuses} == {"trueup/sync/platform"}


@pytest.mark.slow
def test_a_commit_that_was_left_pending_is_closed_after_a_restart(github, repo, start):
    first = repo.commit({"infra/a.yaml": topic("a")})
    start(github).fetch()
    second = repo.commit({"infra/b.yaml": topic("b")})
    github.refuse(503)
    start(github).cycle()
    github.failure = None
    start(github).cycle()
    assert (states(github, first), states(github, second)) == (["pending", "error"], ["success"])


def test_an_earlier_commit_that_the_forge_does_not_have_is_let_go(github, repo, start):
    first = repo.commit({"infra/README.md": "1"})
    start(github).fetch()
    repo.commit({"infra/README.md": "2"})
    github.refuse(404, only=first)
    agent = start(github)
    agent.fetch()
    assert agent.sync.step()


def test_only_drift_that_cannot_be_repaired_turns_it_red_and_back(github, repo, start, moto):
    commit = repo.commit({"infra/a.yaml": topic("a")})
    agent = start(github, drift_interval=10)
    agent.cycle(10)
    moto.client("sns").delete_topic(TopicArn=topics(moto)[0])
    moto.fail("sns:CreateTopic", 500, "InternalError")
    agent.work(25)
    assert topics(moto)
    assert states(github, commit) == ["pending", "success"]

    moto.client("sns").delete_topic(TopicArn=topics(moto)[0])
    for request in range(3):
        moto.recover()
        moto.fail("sns:CreateTopic", 403, "AuthorizationError", math.inf, message=f"not allowed ({request})")
        agent.work(60)
    assert states(github, commit) == ["pending", "success", "failure"]
    assert "Topic/a: " in github.history(commit)[-1][1] and "not allowed" in github.history(commit)[-1][1]

    moto.recover()
    agent.clock.advance(600)
    agent.work()
    assert states(github, commit) == ["pending", "success", "failure", "success"]


@pytest.mark.slow
def test_a_database_that_has_vanished_is_red_until_approved(github, repo, start, moto):
    commit = repo.commit({"infra/db.yaml": rds("orders")})
    agent = start(github, drift_interval=10)
    agent.cycle(10)
    moto.client("rds").delete_db_instance(DBInstanceIdentifier="orders", SkipFinalSnapshot=True)
    agent.work(25)
    state, description = github.history(commit)[-1]
    assert (state, "Instance/orders vanished" in description) == ("failure", True)

    assert agent.store.approve([description.split()[1].rstrip(":")], 0, "a test")
    agent.cycle(10)
    assert github.state(commit) == "success"


def test_a_repair_that_never_ends_does_not_stay_green_and_says_why(github, repo, start, moto):
    commit = repo.commit({"infra/a.yaml": topic("a")})
    agent = start(github, drift_interval=10)
    agent.cycle(10)
    moto.client("sns").delete_topic(TopicArn=topics(moto)[0])
    moto.fail("sns:CreateTopic", 400, "InvalidParameter", math.inf, message="Invalid principal in policy")
    for _ in range(6):
        agent.work(2)
        agent.clock.advance(60)
    assert states(github, commit) == ["pending", "success", "pending"]
    description = github.history(commit)[-1][1]
    assert description.startswith("Still applying Topic/a: ") and "Invalid principal" in description

    moto.recover()
    agent.work(10)
    assert github.state(commit) == "success"


@pytest.mark.slow
def test_a_cause_that_is_worded_anew_for_weeks_leaves_statuses_to_spare(github, repo, start, moto):
    commit = repo.commit({"infra/a.yaml": topic("a")})
    agent = start(github)
    agent.fetch()
    for request in range(60):
        moto.recover()
        moto.fail("sns:CreateTopic", 403, "AuthorizationError", math.inf, message=f"not allowed ({request})")
        agent.work(5)
        agent.clock.advance(6 * 3600)
    assert 2 < states(github, commit).count("failure") < 15


@pytest.mark.slow
def test_what_is_only_observed_has_to_be_ready_too(github, repo, start, moto):
    kms = moto.client("kms")
    key = kms.create_key()["KeyMetadata"]["KeyId"]
    kms.disable_key(KeyId=key)
    observed = aws("kms", "Key", "theirs", {}, annotations=named(key), managementPolicies=["Observe"])
    agent = start(github, drift_interval=10)
    alone = repo.commit({"infra/key.yaml": observed})
    agent.cycle(10)
    awaited = repo.commit(
        {"infra/alias.yaml": aws("kms", "Alias", "a", {"targetKeyIdRef": {"name": "theirs"}})}
    )
    agent.cycle(10)
    for commit in (alone, awaited):
        assert github.history(commit)[-1] == ("failure", "Key/theirs: it is not Ready: Disabled")

    kms.enable_key(KeyId=key)
    agent.work(25)
    assert github.state(awaited) == "success"


@pytest.mark.slow
def test_a_commit_that_changes_only_a_secret_is_pending_until_that_is_sent(github, repo, start, moto):
    def secret(value):
        metadata = {"name": "db-password"}
        return json.dumps(
            {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": value}}
        )

    repo.commit({"infra/db.yaml": rds("db"), "infra/s.json": secret("first-password")})
    agent = start(github)
    agent.cycle(10)
    commit = repo.commit({"infra/s.json": secret("second-password")})
    agent.fetch()
    assert states(github, commit) == ["pending"]
    agent.work(10)
    assert states(github, commit) == ["pending", "success"]


@pytest.mark.slow
def test_a_deletion_is_red_only_if_waiting_will_not_end_it(github, repo, start, moto):
    repo.commit({"infra/a.yaml": topic("a", deletionPolicy="Delete"), "infra/b.yaml": topic("b")})
    agent = start(github)
    agent.cycle(10)
    commit = repo.commit({"infra/a.yaml": None})
    moto.fail("sns:DeleteTopic", 400, "ConcurrentAccess", math.inf)
    agent.cycle(10)
    assert states(github, commit) == ["pending"]

    moto.recover()
    moto.fail("sns:DeleteTopic", 403, "AuthorizationError", math.inf)
    agent.work(40)
    assert github.history(commit)[-1][1].startswith("Topic/a: its deletion failed: ")


def test_only_observing_is_no_success_while_anything_differs(github, repo, start):
    commit = repo.commit({"infra/a.yaml": topic("a")})
    start(github, observe_only=True).cycle()
    assert github.history(commit)[-1] == ("failure", "Only observing, and not as in Git: Topic/a")


@pytest.mark.parametrize("outage", [(503, {}), (401, {}), (429, {"Retry_After": 20})])
def test_while_the_forge_fails_drift_is_repaired_and_the_statuses_follow(github, repo, start, moto, outage):
    first = repo.commit({"infra/a.yaml": topic("a")})
    github.refuse(outage[0], **outage[1])
    agent = start(github, drift_interval=10)
    agent.cycle()
    second = repo.commit({"README.md": "x"})
    agent.cycle()
    moto.client("sns").delete_topic(TopicArn=topics(moto)[0])
    agent.work(60)
    assert topics(moto)
    assert len(github.requests) < 20

    github.failure = None
    agent.work(35)
    assert (states(github, first), states(github, second)) == (["success"], ["success"])


def test_once_posts_its_result_and_does_not_fail_with_the_forge(trueup, gitlab, moto, monkeypatch):
    monkeypatch.setenv("TRUEUP_FORGE_TOKEN", TOKEN)
    monkeypatch.setattr("trueup.feedback.threads.LAST_WAITS", ())
    commit = trueup.repo.commit({"a.yaml": topic("a", {"displayName": "x"})})
    moto.fail("sns:CreateTopic", 403, "AuthorizationError", message=f"echoes {TOKEN}")
    trueup.once(*gitlab.flags, status=1)
    assert gitlab.state(commit) == "failed"
    assert "echoes (secret)" in gitlab.history(commit)[-1][1]

    gitlab.refuse(502)
    assert "status was not posted" in trueup.once(*gitlab.flags).err
    gitlab.failure = None
    trueup.once(*gitlab.flags)
    assert gitlab.state(commit) == "success"


@pytest.mark.slow
def test_a_forge_that_hangs_and_a_git_server_that_is_gone_delay_only_the_status(
    trueup, github, moto, monkeypatch
):
    def exists():
        return moto.client("s3").list_buckets()["Buckets"]

    asked, released = threading.Event(), threading.Event()
    github.failure = lambda _: (asked.set(), released.wait())
    monkeypatch.setenv("TRUEUP_FORGE_TOKEN", TOKEN)
    commit = trueup.repo.commit({"a.yaml": bucket("logs")})
    agent = trueup.start(*github.flags)
    try:
        eventually(lambda: asked.is_set() and exists())
        trueup.repo.path.rename(trueup.repo.path.with_name("gone"))
        eventually(lambda: trueup.logged("cannot follow the source"))
        moto.client("s3").delete_bucket(Bucket="logs")
        eventually(exists)
        assert github.statuses == []
    finally:
        released.set()
    eventually(lambda: github.state(commit) == "success")
    trueup.stop(agent)
    assert TOKEN not in trueup.log.read_text()
