"""Plans and drift sweeps by list call: how few calls they make, and that they miss nothing by it."""

from collections import Counter
from math import inf

import pytest

from tests.support.aws import ACCOUNT, REGION
from tests.support.manifests import bucket, policy_text, role, topic
from trueup.reconcile import sweeper
from trueup.reconcile.engine import Engine
from trueup.reconcile.jobs import Check, Sweep, lane_of
from trueup.reconcile.precedence import Precedence
from trueup_aws import bulk_tags, kind
from trueup_aws.s3 import bucket as buckets
from trueup_aws.sns import topic as topics

EACH = 10
TAGS = {"tags": {"team": "data"}}
GRANT = policy_text(Action="s3:GetObject", Resource="*")
ROLE = {**TAGS, "description": "Reads", "inlinePolicy": [{"name": "read", "policy": GRANT}]}
LISTS = {
    "iam:GetAccountAuthorizationDetails": 1,
    "iam:ListRoles": 1,
    "tagging:GetResources": 2,
    "s3:ListBuckets": 1,
    "sns:ListTopics": 1,
}


def arn(name):
    return f"arn:aws:sns:{REGION}:{ACCOUNT}:{name}"


def estate(named=0):
    """So many of the topics have a field that no list returns."""
    made = (
        bucket(f"bucket-{n}", TAGS)
        + role(f"role-{n}", ROLE)
        + topic(f"topic-{n}", TAGS | ({"displayName": "News"} if n < named else {}))
        for n in range(EACH)
    )
    return {"all.yaml": "".join(made)}


def tamper(moto):
    moto.client("s3").put_bucket_tagging(Bucket="bucket-1", Tagging={"TagSet": [{"Key": "a", "Value": "b"}]})
    moto.client("s3").delete_bucket(Bucket="bucket-2")
    moto.client("iam").update_role(RoleName="role-1", Description="Writes")
    moto.client("iam").delete_role_policy(RoleName="role-2", PolicyName="read")
    moto.client("sns").set_topic_attributes(
        TopicArn=arn("topic-1"), AttributeName="DisplayName", AttributeValue="Old news"
    )
    moto.client("sns").tag_resource(ResourceArn=arn("topic-5"), Tags=[{"Key": "team", "Value": "web"}])
    moto.client("sns").delete_topic(TopicArn=arn("topic-6"))
    return {"bucket-1", "bucket-2", "role-1", "role-2", "topic-1", "topic-5", "topic-6"}


def test_a_plan_lists_and_reads_only_what_it_must(trueup, moto, monkeypatch):
    trueup.push(estate(named=3))
    moto.forget()
    assert trueup.actions() == {}
    assert Counter(moto.calls) == {**LISTS, "sts:GetCallerIdentity": 1, "sns:GetTopicAttributes": 3}

    # The tagging API goes on showing what has been deleted.
    stale = {}
    for module in (buckets, topics):
        lagging = lambda *given: stale | bulk_tags.tags_by_arn(*given)  # noqa: E731
        monkeypatch.setattr(module, "tags_by_arn", lagging)
    listed = moto.client("resourcegroupstaggingapi").get_resources()["ResourceTagMappingList"]
    stale |= {it["ResourceARN"]: kind.tag_map(it["Tags"]) for it in listed}
    tampered = tamper(moto)
    by_list = trueup.plan()
    assert {change["name"] for change in by_list["changes"]} == tampered

    for operation in LISTS.keys() - {"s3:ListBuckets"}:
        moto.fail(operation, 403, "AccessDenied", times=inf)
    assert trueup.plan() == by_list


def test_a_quiet_sweep_only_lists_and_a_restart_does_no_more(watched, moto):
    watched.push(estate(named=3))
    engine, quiet = watched.engine, Counter({**LISTS, "sns:GetTopicAttributes": 3})
    rows = watched.rows_written()
    assert watched.calls_in_an_interval() == quiet
    assert watched.rows_written() == rows

    watched.engine = Engine(**watched.parts)
    moto.forget()
    watched.work(1)
    # A sweep whose turn is in this very second comes twice.
    assert set(moto.calls) == {*quiet, "sts:GetCallerIdentity"}
    assert len(moto.calls) < EACH * 2
    assert watched.rows_written() == rows + 2, "only the settings, twice"

    watched.engine = engine
    tampered = tamper(moto)
    watched.work(6)
    repairs = (events for entry, events in watched.store.history(50) if entry.occasion == "drift")
    assert {event.change.key.name for events in repairs for event in events} == tampered


def test_a_field_that_git_has_dropped_is_not_overlooked(trueup, moto):
    trueup.push(estate(named=1))
    trueup.repo.commit(estate())
    assert trueup.actions() == {"topic-0": "update"}


@pytest.mark.slow
def test_what_no_list_has_is_read_now_and_then(watched, moto, monkeypatch):
    monkeypatch.setattr(sweeper, "SWEEPS_BETWEEN_READS", 3)
    watched.push(estate())
    moto.client("sns").set_topic_attributes(
        TopicArn=arn("topic-4"), AttributeName="DisplayName", AttributeValue="By hand"
    )
    watched.work(7 * 5)
    seen = [it.at_provider.get("displayName") for it in watched.store.statuses().values()]
    assert (seen.count("By hand"), moto.writes.count("sns:SetTopicAttributes")) == (1, 0)


def test_tags_are_not_asked_of_aws_for_what_a_stand_in_holds(trueup, moto, monkeypatch):
    trueup.push({"a.yaml": "".join(topic(f"topic-{n}", TAGS) for n in range(EACH))})
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    for service in ("SNS", "STS"):
        monkeypatch.setenv(f"AWS_ENDPOINT_URL_{service}", moto.url)
    asked = []
    monkeypatch.setattr("trueup_aws.connection.BotoClient.call", _noting(asked))

    assert trueup.actions() == {}
    assert asked.count("list_tags_for_resource") == EACH
    assert "get_resources" not in asked


def _noting(asked):
    def call(client, operation, /, **parameters):
        asked.append(operation)
        assert not client.is_aws
        return client.find(operation, (), **parameters) or {}

    return call


def test_what_a_list_shows_to_have_changed_does_not_wait_for_its_turn(watched, moto, monkeypatch):
    monkeypatch.setattr(sweeper, "READ_AT_ONCE", 1)
    watched.push(
        {"a.yaml": "".join(topic(f"topic-{n}", TAGS | {"displayName": "News"}) for n in range(EACH))}
    )
    engine = watched.engine
    keys = list(engine.books.desired.resources)
    moto.client("sns").tag_resource(ResourceArn=arn(keys[-1].name), Tags=[{"Key": "team", "Value": "web"}])

    sweep = Sweep("sns.aws/Topic", lane_of(engine.catalog, engine.books.desired.resources[keys[0]]))
    delays = dict(sweeper.Sweeper(engine.books, engine._observer, 60, Precedence()).sweep(sweep, keys))
    assert delays.pop(keys[-1]) == 0
    assert list(delays) == [Check(key) for key in keys[:-1]]
