"""Scenario 16, and crashes: the state is a ledger, and losing or breaking it never harms the cloud."""

import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.manifests import aws, bucket, cloud_sql, policy_text, queue, rds, role, topic
from tests.support.trueup import eventually

DELETE = {"deletionPolicy": "Delete"}


def stack(n):
    name = f"app-{n}"
    block = {"bucketRef": {"name": name}, "blockPublicAcls": True}
    attachment = {"roleRef": {"name": name}, "policyArnRef": {"name": name}}
    return "".join(
        [
            bucket(name, {"tags": {"team": "web"}}, **DELETE),
            aws("s3", "BucketPublicAccessBlock", name, block, **DELETE),
            role(name, **DELETE),
            aws("iam", "Policy", name, {"policy": policy_text(Action="s3:*", Resource="*")}, **DELETE),
            aws("iam", "RolePolicyAttachment", name, attachment, **DELETE),
            topic(name, **DELETE),
            queue(name, **DELETE),
        ]
    )


def test_a_deleted_state_recognises_everything_by_its_tags(trueup, moto, gcp):
    trueup.push(
        {"a.yaml": stack(1) + rds("orders") + cloud_sql("shop"), "gone.yaml": topic("gone", **DELETE)}
    )
    shutil.rmtree(trueup.state)
    moto.forget()
    gcp.forget()

    trueup.push({"gone.yaml": None})
    assert moto.writes + gcp.writes == []
    assert len(trueup.names("managed")) == 9


def test_without_the_state_a_connection_secret_still_tells_that_a_database_existed(trueup, gcp):
    trueup.push({"a.yaml": cloud_sql("shop", writeConnectionSecretToRef={"name": "shop"})})
    shutil.rmtree(trueup.state)
    gcp.call("sql.instances.delete", instance="shop")
    trueup.once(status=3)
    assert gcp.instance("shop") is None


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


DAMAGE = {
    "overwritten": (lambda path: path.write_bytes(b"not a database" * 500), "not a database"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:9000]), "malformed"),
    "a bad row": (lambda path: execute(path, "UPDATE records SET body = '{'"), "corrupt"),
    "newer": (lambda path: execute(path, "UPDATE alembic_version SET version_num = '99'"), "newer version"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_state_that_cannot_be_trusted_is_a_clear_stop_with_no_write(trueup, moto, damage):
    spoil, cause = DAMAGE[damage]
    trueup.push({"a.yaml": topic("old")})
    spoil(trueup.state / "state.db")
    moto.forget()

    assert cause in trueup.push({"b.yaml": topic("new")}, status=1).err
    assert cause in trueup("get", "managed").err
    assert moto.calls == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
def test_a_disk_that_fills_stops_the_agent_before_its_next_write(trueup, moto):
    trueup.push({"a.yaml": topic("events", {"displayName": "right"})})
    command = [sys.executable, "-m", "trueup", "run", "--repo", trueup.repo.url, "--listen=127.0.0.1:0"]
    moto.forget()
    with subprocess.Popen(
        [*command, "--drift-interval=50ms"],
        env=os.environ | trueup.variables,
        stderr=subprocess.PIPE,
        text=True,
    ) as agent:
        try:
            eventually(lambda: moto.calls.count("sns:GetTopicAttributes") > 1)
            # No file may grow from here on, which is what a full disk means to SQLite.
            resource.prlimit(agent.pid, resource.RLIMIT_FSIZE, (1, 1))
            arn = moto.client("sns").list_topics()["Topics"][0]["TopicArn"]
            moto.client("sns").set_topic_attributes(
                TopicArn=arn, AttributeName="DisplayName", AttributeValue="x"
            )
            log = agent.communicate(timeout=60)[1]
        finally:
            agent.kill()

    assert (agent.returncode, moto.writes) == (1, [])
    assert "If the disk is full" in log
    assert "Traceback" not in log


def test_the_first_run_needs_an_owner_and_the_state_refuses_another(trueup, moto):
    trueup.repo.commit({"a.yaml": topic("events")})
    run = ("run", "--once", "--repo", trueup.repo.url)
    assert [trueup(*run).status, trueup(*run, "--owner", "Not A Label").status] == [2, 2]
    assert not trueup.state.exists()

    trueup.once()
    assert trueup(*run).status == 0
    assert "belongs to the owner 'platform'" in trueup(*run, "--owner", "other").err


def test_a_second_agent_on_the_same_state_is_refused(trueup, moto):
    trueup.repo.commit({"a.yaml": topic("events")})
    agent = trueup.start()
    eventually(lambda: moto.writes)
    assert "another agent" in trueup.once(status=1).err
    trueup.stop(agent)
    trueup.once()


def test_a_create_whose_reply_is_lost_is_not_made_twice(trueup, gcp):
    gcp.fail("sql.instances.insert", 503, "backendError", acts=True)
    trueup.push({"a.yaml": cloud_sql("shop")})
    assert gcp.writes == ["sql.instances.insert"]


def test_a_create_that_the_cloud_refused_leaves_the_manifest_free_to_change(trueup, gcp):
    gcp.fail("sql.instances.insert", 400, "invalid")
    trueup.push({"a.yaml": cloud_sql("shop")}, status=1)
    trueup.push({"a.yaml": cloud_sql("shop", annotations={"crossplane.io/external-name": "better"})})
    assert (gcp.instance("shop"), bool(gcp.instance("better"))) == (None, True)


def in_the_cloud(moto):
    iam, s3 = moto.client("iam"), moto.client("s3")
    buckets = [it["Name"] for it in s3.list_buckets()["Buckets"]]
    roles = [it["RoleName"] for it in iam.list_roles()["Roles"]]
    blocks = [s3.get_public_access_block(Bucket=it)["PublicAccessBlockConfiguration"] for it in buckets]
    assert all(block["BlockPublicAcls"] for block in blocks)
    assert all(len(s3.get_bucket_tagging(Bucket=it)["TagSet"]) == 3 for it in buckets)
    names = [
        buckets,
        roles,
        [it["PolicyName"] for it in iam.list_policies(Scope="Local")["Policies"]],
        [
            it["PolicyName"]
            for r in roles
            for it in iam.list_attached_role_policies(RoleName=r)["AttachedPolicies"]
        ],
        [it["TopicArn"].rpartition(":")[2] for it in moto.client("sns").list_topics()["Topics"]],
        [url.rpartition("/")[2] for url in moto.client("sqs").list_queues().get("QueueUrls", [])],
    ]
    return [sorted(of_one_kind) for of_one_kind in names]


def killer(agent, moto, *, calls, drop):
    """Kills during a call, which the cloud then either never acts on, or acts on with nobody to answer."""

    def watch(_):
        nonlocal calls
        calls -= bool(moto.writes)
        if calls < 0:
            agent.kill()
        return calls < 0 and drop

    return watch


KILLS = int(os.environ.get("KILLS", "6"))


@pytest.mark.timeout(120 + 20 * KILLS)
@pytest.mark.slow
def test_sigkill_at_random_moments_ends_with_exactly_the_resources_in_git(trueup, moto):
    """Each process is killed a random number of calls after its first write, so always while applying."""
    chance, flags = random.Random(7), ("--max-deletes=1000", "--drift-interval=1h")
    wanted, retired, made = [], 0, 0
    for _ in range(KILLS):
        # Consent counts only once it has been applied, so now and then a run is left to finish.
        if made % 4 == 3:
            trueup.once(*flags)
        items = trueup.get("managed") if made else []
        unsettled = {
            it["metadata"]["name"] for it in items if it["status"]["conditions"][1]["status"] != "True"
        }
        settled = [n for n in wanted if f"app-{n}" not in unsettled]
        leaving = settled[:1] if len(wanted) > 2 else []
        wanted = [*(n for n in wanted if n not in leaving), made]
        trueup.repo.commit({f"{made}.yaml": stack(made), **{f"{n}.yaml": None for n in leaving}})
        made, retired = made + 1, retired + len(leaving)

        moto.forget()
        agent = trueup.start(*flags)
        with moto.watched(killer(agent, moto, calls=chance.randrange(12), drop=chance.random() < 0.5)):
            assert agent.wait(60) == -9

    trueup.once(*flags)
    assert in_the_cloud(moto) == [sorted(f"app-{n}" for n in wanted)] * 6
    assert trueup.names("orphans") == []
    print(f"{KILLS} kills, {made} stacks of 7 made, {retired} removed")
    assert retired >= KILLS // 3
