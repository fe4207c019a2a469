"""Moto has no member clusters, pending changes or resharding, so these replies are scripted."""

from dataclasses import replace

import pytest

from tests.providers.aws.driver import KINDS
from tests.providers.aws.scripted import Scripted, operations
from trueup.sdk import Api, Busy, FieldChange, Immutable, Secret, Unobserved

SLOW_LOG = {
    "logType": "slow-log",
    "logFormat": "json",
    "destinationType": "cloudwatch-logs",
    "destination": "g",
}
REPORTED_LOG = {
    "LogType": "slow-log",
    "LogFormat": "json",
    "DestinationType": "cloudwatch-logs",
    "DestinationDetails": {"CloudWatchLogsDetails": {"LogGroup": "g"}},
}


def scripted(group=(), member=(), *, shards=1, replicas=1, **values):
    nodes = [{"NodeGroupId": f"000{n + 1}", "NodeGroupMembers": [{}] * (replicas + 1)} for n in range(shards)]
    usual = {"ReplicationGroupId": "cache", "ARN": "arn", "Status": "available", "NodeGroups": nodes}
    usual["MemberClusters"] = [f"cache-00{n + 1}" for n in range(shards * (replicas + 1))]
    cloud = Scripted(
        describe_replication_groups={"ReplicationGroups": [{**usual, **dict(group)}]},
        describe_cache_clusters={"CacheClusters": [{"EngineVersion": "7.0.7", **dict(member)}]},
    )
    return cloud, cloud.driver(
        "ReplicationGroup", "cache", secrets={"authTokenSecretRef": "t" * 16}, **values
    )


def test_every_field_is_one_that_the_api_takes():
    kind = KINDS["ReplicationGroup"]
    create, modify = (
        operations("elasticache")[f"{verb}_replication_group"].input_shape.members
        for verb in ("create", "modify")
    )
    own_calls = ("NumCacheClusters", "NumNodeGroups", "ReplicasPerNodeGroup", "UserGroupIds")
    for field in kind.schema.fields.values():
        if not (field.has(Secret) or field.has(Unobserved) or field.marker(Api) == Api(None)):
            (name,) = kind.api.to_api({field.name: None})
            assert name in create
            assert field.has(Immutable) or name in (*modify, *own_calls)


def test_a_create_has_its_instructions_and_real_booleans():
    cloud, cache = scripted(
        description="d",
        atRestEncryptionEnabled="true",
        autoMinorVersionUpgrade="false",
        logDeliveryConfiguration=[SLOW_LOG],
        nodeGroupConfiguration=[{"nodeGroupId": "0001", "replicaAvailabilityZones": ["a"]}],
    )
    cache.create()
    ((_, sent),) = cloud.writes
    assert (sent["AtRestEncryptionEnabled"], sent["AutoMinorVersionUpgrade"]) == (True, False)
    assert sent["LogDeliveryConfigurations"] == [{**REPORTED_LOG, "Enabled": True}]
    assert sent["NodeGroupConfiguration"] == [{"NodeGroupId": "0001", "ReplicaAvailabilityZones": ["a"]}]


def test_members_tell_the_rest_and_pending_changes_count_as_made():
    pending = {
        "AutomaticFailoverStatus": "enabled",
        "LogDeliveryConfigurations": [REPORTED_LOG],
        "UserGroups": {"UserGroupIdsToAdd": ["new"], "UserGroupIdsToRemove": ["old"]},
    }
    _, cache = scripted(
        {"CacheNodeType": "cache.t4g.small", "UserGroupIds": ["old"], "PendingModifiedValues": pending},
        {
            "PendingModifiedValues": {"CacheNodeType": "cache.m7g.large", "EngineVersion": "7.1.0"},
            "PreferredMaintenanceWindow": "sun:05:00-sun:09:00",
            "SecurityGroups": [{"SecurityGroupId": "sg-1", "Status": "active"}],
        },
        automaticFailoverEnabled=True,
        engineVersion="7.1",
        logDeliveryConfiguration=[SLOW_LOG],
        maintenanceWindow="Sun:05:00-Sun:09:00",
        nodeType="cache.m7g.large",
        numCacheClusters=2,
        securityGroupIds=["sg-1"],
        userGroupIds=["new"],
    )
    assert cache.differences() == []
    assert cache.read().status["engineVersionActual"] == "7.0.7"

    cache.values |= {"engineVersion": "7.2", "securityGroupIds": ["sg-2"]}
    assert len(cache.differences()) == 2


@pytest.mark.parametrize(
    ("before", "change", "operation", "sent"),
    [
        (
            {"replicas": 0},
            {"numCacheClusters": 2, "automaticFailoverEnabled": True},
            "increase_replica_count",
            {"NewReplicaCount": 1, "ApplyImmediately": True},
        ),
        (
            {},
            {"numCacheClusters": 1, "automaticFailoverEnabled": False},
            "modify_replication_group",
            {"AutomaticFailoverEnabled": False, "ApplyImmediately": False},
        ),
        (
            {},
            {"numCacheClusters": 1},
            "decrease_replica_count",
            {"NewReplicaCount": 0, "ApplyImmediately": True},
        ),
        (
            {"shards": 3},
            {"numNodeGroups": 2, "replicasPerNodeGroup": 0},
            "modify_replication_group_shard_configuration",
            {"NodeGroupCount": 2, "NodeGroupsToRemove": ["0003"], "ApplyImmediately": True},
        ),
        (
            {},
            {"snapshotRetentionLimit": 3},
            "modify_replication_group",
            {"SnapshotRetentionLimit": 3, "SnapshottingClusterId": "cache-002", "ApplyImmediately": False},
        ),
        (
            {"group": {"LogDeliveryConfigurations": [REPORTED_LOG]}, "applyImmediately": True},
            {"logDeliveryConfiguration": None, "notificationTopicArn": None},
            "modify_replication_group",
            {
                "LogDeliveryConfigurations": [{"LogType": "slow-log", "Enabled": False}],
                "NotificationTopicStatus": "inactive",
                "ApplyImmediately": True,
            },
        ),
    ],
)
def test_one_modification_is_made_at_a_time(before, change, operation, sent):
    cloud, cache = scripted(**before)
    cache.change(**change)
    assert cloud.writes == [(operation, {"ReplicationGroupId": "cache", **sent})]


def test_a_new_password_never_waits_behind_another_change():
    cloud, cache = scripted()
    cache.patch(
        FieldChange(path=("numCacheClusters",), old=2, new=3),
        FieldChange(path=("authTokenSecretRef",), old=None, new=None),
    )
    ((_, sent),) = cloud.writes
    assert (sent["AuthToken"], sent["AuthTokenUpdateStrategy"]) == ("t" * 16, "ROTATE")


def test_a_deletion_takes_its_snapshot_and_is_not_asked_for_twice():
    for state, calls in (("available", ["last"]), ("deleting", [])):
        cloud, cache = scripted({"Status": state}, finalSnapshotIdentifier="last")
        cache.delete()
        assert [sent["FinalSnapshotIdentifier"] for _, sent in cloud.writes] == calls


def test_tags_that_cannot_be_listed_now_are_not_taken_for_none(aws, moto):
    cache = aws("ReplicationGroup", "cache", description="d", tags={"team": "data"}).create()
    found = cache.read()
    assert found.connection.keys() == {"port", "primary_endpoint_address"}
    assert found.status.keys() <= set(cache.kind.status_fields)

    moto.fail("elasticache:ListTagsForResource", 400, "InvalidReplicationGroupState")
    with pytest.raises(Busy):
        cache.read()


def test_a_group_at_work_is_watched_with_the_tags_that_it_last_had():
    def refuse(**_):
        raise Busy("InvalidReplicationGroupState")

    cloud, cache = scripted({"Status": "creating"}, description="d", tags={"team": "data"})
    cloud.replies["list_tags_for_resource"] = refuse
    made = cache.kind.create(cloud, cache.resource)

    found = cache.kind.read(cloud, replace(cache.resource, private=made.private))
    assert (found.busy, found.values["tags"], found.private) == (True, {"team": "data"}, made.private)

    cloud.replies["describe_replication_groups"]["ReplicationGroups"][0]["Status"] = "available"
    with pytest.raises(Busy):
        cache.kind.read(cloud, replace(cache.resource, private=made.private))


def test_what_waits_for_a_later_call_does_not_count_as_written():
    _, cache = scripted()
    result = cache.change(numCacheClusters=3, numNodeGroups=1, nodeType="cache.m7g.large", tags={"a": "b"})
    assert result.deferred == {"numNodeGroups", "nodeType"}


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"external_name": "c" * 41}, ""),
        ({"autoGenerateAuthToken": True}, "autoGenerateAuthToken"),
        ({"authTokenSecretRef": {"name": "a"}, "transitEncryptionEnabled": False}, "authTokenSecretRef"),
        ({"multiAzEnabled": True, "automaticFailoverEnabled": False}, "multiAzEnabled"),
        ({"numCacheClusters": 2, "numNodeGroups": 2, "replicasPerNodeGroup": 1}, "numCacheClusters"),
    ],
)
def test_mistakes_are_reported_offline(offline, values, field):
    assert list(offline("ReplicationGroup", "manifest", **values).problems()) == [field]
