"""Several real agents on one real PostgreSQL."""

import json
import signal
import threading
import time
from collections import Counter
from contextlib import closing

import pytest

from tests.support.compositions import api, claim, copy, document, patched, patches, up
from tests.support.manifests import aws, bucket, queue, topic
from tests.support.trueup import eventually
from trueup.state.database import open_database
from trueup.state.errors import Disconnected
from trueup.state.membership import Membership
from trueup.state.postgres import SILENCE, Lock

pytestmark = pytest.mark.slow

REGIONS = ("eu-west-1", "eu-north-1", "us-east-2")


class Replicas:
    """Each has a name, by which the server knows its session."""

    def __init__(self, trueup, database):
        self.trueup, self.database, self.processes = trueup, database, {}
        trueup.use(database)
        trueup.begin_long_ago()

    def start(self, *names, drift="60s"):
        for name in names:
            flags = f"--state={self.database}?application_name={name}", f"--cache={self.trueup.cache}-{name}"
            self.processes[name] = self.trueup.start(*flags, "--interval=500ms", f"--drift-interval={drift}")

    def ask(self, query):
        import psycopg

        with psycopg.connect(self.database, autocommit=True) as connection:
            return connection.execute(query).fetchall()

    def holders(self, lock):
        rows = self.ask(
            "SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)"
            f" WHERE granted AND classid = {lock} AND datname = current_database()"
        )
        return Counter(name for (name,) in rows)

    def leader(self):
        return next(iter(self.holders(Lock.LEADER)), None)

    def have_taken_over(self, names, shares):
        held = self.holders(Lock.SHARE)
        return self.leader() in names and held.keys() <= set(names) and held.total() == shares

    def done(self):
        statuses = (json.loads(body) for (body,) in self.ask("SELECT body FROM statuses"))
        return sum(bool(it["synced"]["status"] and it["ready"]["status"]) for it in statuses)


@pytest.fixture
def replicas(trueup, moto, database):
    return Replicas(trueup, database)


def slowly(condition, seconds=60):
    return eventually(lambda: time.sleep(0.2) or condition(), seconds)


def test_the_work_is_shared_and_references_holds_and_renders_cross_replicas(trueup, moto, replicas):
    steps = patches(
        patched("events", topic("-"), up("status.atProvider.arn", "status.arn")),
        patched("work", queue("-", {"name": "work"}), copy("status.arn", "spec.forProvider.tags.source")),
    )
    delete = {"deletionPolicy": "Delete"}
    fields = {"protocol": "sqs", "topicArnRef": {"name": "news"}, "endpointRef": {"name": "inbox"}}
    linked = (
        topic("news", **delete)
        + queue("inbox", **delete)
        + aws("sns", "TopicSubscription", "s", fields, **delete)
    )
    trueup.repo.commit({"logs.yaml": bucket("logs"), "q.yaml": queue("q"), "t.yaml": topic("t")})
    replicas.start("a", "b", "c", drift="2s")
    slowly(lambda: replicas.holders(Lock.SHARE) == {"a": 1, "b": 1, "c": 1})
    assert "another agent is already using the state" in trueup.once(status=1).err

    trueup.repo.commit({**api(steps), "app.yaml": claim(), "linked.yaml": linked})
    slowly(lambda: replicas.done() == 8)
    slowly(lambda: trueup.condition("app/shop", "Ready")["status"] == "True")
    assert Counter(it for it in moto.writes if "Create" in it) == {
        "s3:CreateBucket": 1,
        "sns:CreateTopic": 3,
        "sqs:CreateQueue": 3,
    }

    moto.client("s3").delete_bucket_tagging(Bucket="logs")
    slowly(lambda: "s3:PutBucketTagging" in moto.writes[-1:] and trueup.history()[0]["type"] == "drift")

    moto.forget()
    trueup.repo.git("checkout", "--quiet", "--orphan", "rewritten")
    trueup.repo.commit({"linked.yaml": None})
    trueup.repo.git("branch", "-M", "main")
    slowly(lambda: len(trueup.get("holds")) == 3)
    assert moto.writes == []
    trueup.approve()
    slowly(lambda: len(trueup.names("managed")) == 5)
    assert moto.writes[0] == "sns:Unsubscribe"
    assert sorted(moto.writes[1:]) == ["sns:DeleteTopic", "sqs:DeleteQueue"]

    trueup.stop(replicas.processes[leader := replicas.leader()])
    slowly(lambda: replicas.have_taken_over({"a", "b", "c"} - {leader}, 3))


def test_a_replica_whose_share_has_a_later_epoch_records_no_intent(trueup, moto, replicas):
    trueup.repo.commit({"t.yaml": topic("first")})
    replicas.start("a")
    slowly(lambda: replicas.done() == 1)
    replicas.ask("UPDATE shares SET epoch = epoch + 1 RETURNING epoch")
    moto.forget()

    trueup.repo.commit({"u.yaml": topic("second")})

    slowly(lambda: len(moto.received("sns:GetTopicAttributes")) > 3)
    assert moto.writes == []
    assert replicas.ask("SELECT count(*) FROM records") == [(1,)]


@pytest.mark.parametrize("flag", ["--secrets", "--observe-only"])
def test_a_replica_that_is_set_up_otherwise_is_turned_away(trueup, moto, replicas, tmp_path, flag):
    trueup.repo.commit({"t.yaml": topic("t")})
    replicas.start("a")
    slowly(replicas.leader)

    assert trueup.start(flag, *([tmp_path / "other"] if flag == "--secrets" else [])).wait(60) == 1
    assert trueup.logged(f"give them all the same {flag}")


def test_a_deletion_that_waits_in_any_share_goes_on_when_a_commit_frees_it(trueup, moto, replicas):
    def protecting(service, kind):
        of = {"apiVersion": f"{service}.aws.upbound.io/v1beta1", "kind": kind, "resourceRef": {"name": "old"}}
        return document(
            "protection.crossplane.io/v1beta1",
            "ClusterUsage",
            {"name": service},
            spec={"of": of, "reason": "x"},
        )

    old = topic("old", deletionPolicy="Delete") + queue("old", deletionPolicy="Delete")
    usages = protecting("sns", "Topic") + protecting("sqs", "Queue")
    trueup.repo.commit({"stay.yaml": topic("stay") + queue("stay"), "old.yaml": old, "usages.yaml": usages})
    replicas.start("a", "b")
    slowly(lambda: replicas.holders(Lock.SHARE) == {"a": 1, "b": 1} and replicas.done() == 4)
    trueup.repo.commit({"old.yaml": None})
    slowly(lambda: len(trueup.logged("protects it")) == 2)

    # Frozen, the other replica cannot see the leader plan the commit.
    (other,) = (it for name, it in replicas.processes.items() if name != replicas.leader())
    with closing(open_database(replicas.database)) as opened, opened.transaction():
        other.send_signal(signal.SIGSTOP)
    trueup.repo.commit({"usages.yaml": None})
    slowly(lambda: len(trueup.logged("commit accepted")) == 3)
    other.send_signal(signal.SIGCONT)

    slowly(lambda: trueup.names("managed") == ["stay", "stay"])


def test_a_secret_that_the_cloud_tells_once_is_kept_although_the_database_is_lost(trueup, moto, replicas):
    secret = {"writeConnectionSecretToRef": {"name": "key", "namespace": "team"}}
    key = aws("iam", "AccessKey", "key", {"userRef": {"name": "bob"}}, **secret)
    trueup.repo.commit({"a.yaml": aws("iam", "User", "bob", {}) + key})

    def cut_off(call):
        if call.operation == "iam:CreateAccessKey":
            replicas.ask(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'a'"
            )

    with moto.watched(cut_off):
        replicas.start("a")
        slowly(lambda: replicas.done() == 2)

    assert trueup.logged("until the state is back")
    assert moto.writes.count("iam:CreateAccessKey") == 1
    assert trueup.secret("team/key/password")


def test_a_replica_that_is_slow_under_the_lock_keeps_its_session(database, replicas):
    with closing(open_database(database)) as opened:
        membership = Membership(opened)
        membership.begin_writing()
        time.sleep(SILENCE + 1)  # The silence itself is what is tested.
        assert membership.take_lead()


def test_a_session_that_is_lost_is_never_opened_again(database, replicas):
    with closing(open_database(database)) as opened:
        membership = Membership(opened)
        replicas.ask(f"SELECT pg_terminate_backend({opened.session}, 5000)")
        for _ in range(2):
            with pytest.raises(Disconnected):
                membership.take_lead()


@pytest.mark.timeout(600)
def test_a_thousand_resources_through_a_kill_a_freeze_and_a_restart(trueup, moto, postgres, replicas):
    """The networks are named by the cloud, so that a create made twice would show."""
    delete = {"deletionPolicy": "Delete"}
    files = {f"topics-{region}.yaml": "" for region in REGIONS} | {"networks.yaml": ""}
    for number in range(970):
        region = REGIONS[number % 3]
        files[f"topics-{region}.yaml"] += topic(f"t-{number}", {"region": region}, **delete)
    for number in range(30):
        fields = {"region": REGIONS[number % 3], "cidrBlock": f"10.{number}.0.0/16"}
        files["networks.yaml"] += aws("ec2", "VPC", f"n-{number}", fields, **delete)
    trueup.repo.commit({"seed.yaml": "".join(topic(f"seed-{it}", {"region": it}) for it in REGIONS)})
    replicas.start("a", "b", "c")
    slowly(lambda: replicas.holders(Lock.SHARE) == {"a": 1, "b": 1, "c": 1})
    alive, took = {"a", "b", "c"}, {}

    def recovers(fault, names):
        began = time.monotonic()
        slowly(lambda: replicas.have_taken_over(names, 6))
        took[fault] = round(time.monotonic() - began, 1)

    def topics_made():
        return len(moto.received("sns:CreateTopic"))

    def creating_networks(call):
        if call.operation == "ec2:CreateVpc":
            midway.set()

    midway, leader = threading.Event(), replicas.leader()
    with moto.watched(creating_networks):
        trueup.repo.commit(files)
        assert midway.wait(120)
    replicas.processes[leader].kill()
    recovers("the leader is killed", alive - {leader})
    replicas.start("d")
    alive = alive - {leader} | {"d"}
    slowly(lambda: replicas.holders(Lock.SHARE).keys() == alive)

    slowly(lambda: topics_made() > 300, 200)
    frozen = replicas.leader()
    replicas.processes[frozen].send_signal(signal.SIGSTOP)
    recovers("the leader is frozen", alive - {frozen})
    replicas.processes[frozen].send_signal(signal.SIGCONT)
    slowly(lambda: replicas.holders(Lock.MEMBER).keys() == alive)

    slowly(lambda: topics_made() > 600, 200)
    assert replicas.done() < 1003, "the faults have to meet work that is under way"
    postgres.stop()
    slowly(lambda: len(trueup.logged("until the state is back")) >= 4)
    postgres.start()
    recovers("the database is back", alive)
    slowly(lambda: replicas.done() == 1003, 400)

    print("seconds to take over:", took)  # Shown by `pytest -rP`, for docs/operations.md.
    assert all(replicas.processes[name].poll() is None for name in alive)
    assert not [it for it in moto.writes if "Delete" in it]
    ours = [{"Name": "tag:trueup-owner", "Values": [trueup.owner]}]
    networks = [
        it for region in REGIONS for it in moto.client("ec2", region).describe_vpcs(Filters=ours)["Vpcs"]
    ]
    assert sorted(it["CidrBlock"] for it in networks) == sorted(f"10.{number}.0.0/16" for number in range(30))
    pages = (
        page for it in REGIONS for page in moto.client("sns", it).get_paginator("list_topics").paginate()
    )
    assert sum(len(page["Topics"]) for page in pages) == 973
    assert replicas.ask("SELECT count(*) FROM records") == [(1003,)]
