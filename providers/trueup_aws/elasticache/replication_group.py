"""A replication group: how it is found, made, changed and deleted."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from trueup.sdk import Busy, Found, Listed, Patch, Permissions, Resource, Result, Values, Versions
from trueup_aws.arn_tags import read_tags, write_tags
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.elasticache.description import (
    FLAGS,
    ON_MEMBERS,
    as_parameters,
    connection_of,
    log_deliveries,
    log_requests,
    status_of,
)
from trueup_aws.elasticache.fields import ReplicationGroupFields
from trueup_aws.kind import AwsKind, NameRule, Problems, given, tag_list

ABSENT = ("ReplicationGroupNotFoundFault",)
SETTLED = ("available", "create-failed")
TOKEN = "authTokenSecretRef"
SIZES = ("numCacheClusters", "numNodeGroups", "replicasPerNodeGroup")
REPLICAS = ("numCacheClusters", "replicasPerNodeGroup")

Group = Resource[ReplicationGroupFields]


class Step(NamedTuple):
    fields: tuple[str, ...]
    operation: str
    parameters: dict[str, Any]


class ReplicationGroup(AwsKind[ReplicationGroupFields]):
    """A Valkey or Redis cache, with its replicas and shards."""

    service = "elasticache"
    model = ReplicationGroupFields
    versions = Versions(cluster=("v1beta1", "v1beta2"))
    holds_data = True
    name_rule = NameRule(
        r"(?=.{1,40}$)[a-z](-?[a-z0-9])*",
        "up to 40 letters, digits and single hyphens, with a letter first and no hyphen last",
    )
    status_fields = (
        "arn",
        "clusterEnabled",
        "configurationEndpointAddress",
        "engineVersionActual",
        "id",
        "memberClusters",
        "primaryEndpointAddress",
        "readerEndpointAddress",
    )
    connection_keys = (
        "attribute.auth_token",
        "configuration_endpoint_address",
        "port",
        "primary_endpoint_address",
        "reader_endpoint_address",
    )
    permissions = (
        Permissions(
            "elasticache:",
            read="DescribeCacheClusters DescribeReplicationGroups ListTagsForResource",
            create="CreateReplicationGroup",
            update=(
                "DecreaseReplicaCount IncreaseReplicaCount ModifyReplicationGroup"
                " ModifyReplicationGroupShardConfiguration AddTagsToResource RemoveTagsFromResource"
            ),
            delete="DeleteReplicationGroup",
        ),
        Permissions("iam:", create="CreateServiceLinkedRole"),
        Permissions("elasticache:", when="finalSnapshotIdentifier", delete="CreateSnapshot"),
        Permissions("kms:", when="kmsKeyId", create="CreateGrant DescribeKey"),
        Permissions("s3:", when="snapshotArns", create="GetObject"),
        Permissions(
            "logs:",
            when="logDeliveryConfiguration",
            update=(
                "CreateLogDelivery DeleteLogDelivery DescribeLogGroups DescribeResourcePolicies"
                " GetLogDelivery ListLogDeliveries PutResourcePolicy UpdateLogDelivery"
            ),
        ),
    )

    def identify(self, resource: Group) -> str:
        return (resource.external_name or resource.manifest_name).lower()

    def check(self, resource: Group) -> Problems:
        yield from super().check(resource)
        values = resource.values
        if values.get("autoGenerateAuthToken") and not values.get(TOKEN):
            yield "autoGenerateAuthToken", f"needs {TOKEN}, to say where the password is kept"
        if values.get(TOKEN) and values.get("transitEncryptionEnabled") is False:
            yield TOKEN, "needs transitEncryptionEnabled: true"
        if values.get("multiAzEnabled") and values.get("automaticFailoverEnabled") is False:
            yield "multiAzEnabled", "needs automaticFailoverEnabled: true"
        if all(name in values for name in SIZES):
            nodes = values["numNodeGroups"] * (values["replicasPerNodeGroup"] + 1)
            if nodes != values["numCacheClusters"]:
                yield "numCacheClusters", f"contradicts the shards and their replicas, which make {nodes}"

    def orphan_effect(self, resource: Group) -> str:
        return "still runs, and is still billed"

    def read(self, cloud: Cloud, resource: Group) -> Found | None:
        cache, name = self.client(cloud, resource), self.identify(resource)
        reply = cache.find("describe_replication_groups", ABSENT, ReplicationGroupId=name)
        if not (reply and reply["ReplicationGroups"]):
            return None
        group = reply["ReplicationGroups"][0]
        member: Reply = {}
        for first in group.get("MemberClusters", ())[:1]:
            reply = cache.find("describe_cache_clusters", ("CacheClusterNotFound",), CacheClusterId=first)
            member = reply["CacheClusters"][0] if reply and reply["CacheClusters"] else {}

        values = self.api.from_api(as_parameters(group, member))
        values = given({**values, "logDeliveryConfiguration": log_deliveries(group)})
        # A group that is being made has no members or endpoints yet.
        unreadable = [*(() if member else ON_MEMBERS), *({"port"} - values.keys())]
        state, created = group["Status"], group.get("ReplicationGroupCreateTime")
        tags = _tags(cache, resource, group)
        return Found(
            external_name=name,
            values={**values, "region": self.region(resource), "tags": tags},
            status=status_of(group, member),
            connection=connection_of(group),
            uid=created.isoformat() if created and state != "creating" else None,
            ready=state in ("available", "modifying", "snapshotting"),
            busy=state not in SETTLED,
            state=state,
            unreadable=frozenset((name,) for name in unreadable),
            private={"version": 1, "tags": tags},
            raw=group,
        )

    def discover(self, cloud: Cloud, like: Resource[ReplicationGroupFields]) -> Iterable[Listed]:
        groups = self.client(cloud, like).collect("describe_replication_groups", "ReplicationGroups")
        return [Listed(it["ReplicationGroupId"]) for it in groups]

    def redundant(self, values: Values) -> Iterable[str]:
        return SIZES[:1] if values.get("numNodeGroups", 1) > 1 else SIZES[1:]

    def create(self, cloud: Cloud, resource: Group) -> Result:
        values = dict(resource.values)
        if "globalReplicationGroupId" not in values:
            values.setdefault("engine", "redis")
        if "replicasPerNodeGroup" in values:
            values.pop("numCacheClusters", None)
        parameters = {
            **self._parameters(values),
            "AuthToken": resource.secrets.get(TOKEN),
            "LogDeliveryConfigurations": log_requests({}, values),
            "NodeGroupConfiguration": [
                {self.spell(name): value for name, value in shard.items()}
                for shard in values.get("nodeGroupConfiguration", ())
            ],
            "PreferredCacheClusterAZs": values.get("preferredCacheClusterAzs"),
            "ReplicationGroupId": self.identify(resource),
            "SnapshotArns": values.get("snapshotArns"),
            "SnapshotName": values.get("snapshotName"),
            "Tags": tag_list(resource.tags),
        }
        self.client(cloud, resource).call("create_replication_group", **given(parameters))
        return Result(private={"version": 1, "tags": dict(resource.tags)})

    def update(self, cloud: Cloud, resource: Group, patch: Patch) -> Result | None:
        cache = self.client(cloud, resource)
        write_tags(cache, patch)
        # ElastiCache takes one modification at a time. What is left comes again.
        if not (step := next(self._steps(resource, patch), None)):
            return None
        parameters = {"ApplyImmediately": True, **step.parameters}
        cache.call(step.operation, ReplicationGroupId=patch.found.external_name, **parameters)
        return Result(deferred=frozenset(patch.values.keys() - {"tags", *step.fields}))

    def delete(self, cloud: Cloud, resource: Group, found: Found) -> None:
        if found.state != "deleting":
            snapshot = given({"FinalSnapshotIdentifier": resource.values.get("finalSnapshotIdentifier")})
            self.client(cloud, resource).find(
                "delete_replication_group", ABSENT, ReplicationGroupId=found.external_name, **snapshot
            )

    def _steps(self, resource: Group, patch: Patch) -> Iterator[Step]:
        """The password is first, since it counts as sent. Failover needs a replica, before and after."""
        if patch.touches(TOKEN):
            strategy = resource.values.get("authTokenUpdateStrategy", "ROTATE")
            token = {"AuthToken": resource.secrets[TOKEN], "AuthTokenUpdateStrategy": strategy}
            yield Step((TOKEN,), "modify_replication_group", token)
        had, replicas = patch.found.values.get("replicasPerNodeGroup", 0), _replicas(patch)
        if replicas is not None and replicas >= had:
            yield Step(REPLICAS, "increase_replica_count", {"NewReplicaCount": replicas})
        if changes := self._modifications(resource, patch):
            now = bool(resource.values.get("applyImmediately"))
            fields = tuple(patch.values.keys() - SIZES)
            yield Step(fields, "modify_replication_group", {**changes, "ApplyImmediately": now})
        if shards := patch.values.get("numNodeGroups"):
            surplus = sorted(it["NodeGroupId"] for it in patch.found.raw["NodeGroups"])[shards:]
            resharding = given({"NodeGroupCount": shards, "NodeGroupsToRemove": surplus})
            yield Step(("numNodeGroups",), "modify_replication_group_shard_configuration", resharding)
        if replicas is not None:
            yield Step(REPLICAS, "decrease_replica_count", {"NewReplicaCount": replicas})

    def _modifications(self, resource: Group, patch: Patch) -> dict[str, Any]:
        old, new = patch.found.values, patch.merged
        changes = {name: value for name, value in patch.values.items() if name not in SIZES}
        if patch.touches("engine"):
            changes["engineVersion"] = new.get("engineVersion")
        parameters = self._parameters(changes)
        if patch.touches("userGroupIds"):
            before, after = set(old.get("userGroupIds", ())), set(parameters.pop("UserGroupIds") or ())
            parameters["UserGroupIdsToAdd"] = sorted(after - before)
            parameters["UserGroupIdsToRemove"] = sorted(before - after)
        if patch.touches("notificationTopicArn"):
            parameters["NotificationTopicStatus"] = (
                "active" if new.get("notificationTopicArn") else "inactive"
            )
        if patch.touches("logDeliveryConfiguration"):
            parameters["LogDeliveryConfigurations"] = log_requests(old, new)
        group = patch.found.raw
        if changes.get("snapshotRetentionLimit") and not (
            group.get("ClusterEnabled") or group.get("SnapshottingClusterId")
        ):
            parameters["SnapshottingClusterId"] = group["MemberClusters"][-1]
        return given(parameters)

    def _parameters(self, values: Values) -> dict[str, Any]:
        parameters = self.api.to_api(values)
        return parameters | {flag: parameters[flag] == "true" for flag in FLAGS if parameters.get(flag)}


def _tags(cache: Client, resource: Group, group: Reply) -> dict[str, str]:
    """ElastiCache refuses to list them while it works on a group, which can take half an hour.

    Without them the group would pass for someone else's. Nothing is written to a busy group, so the last
    that were seen will do.
    """
    try:
        return read_tags(cache, group["ARN"])
    except Busy:
        if group["Status"] in SETTLED or not resource.private:
            raise
        return dict(resource.private["tags"])


def _replicas(patch: Patch) -> int | None:
    """How many each shard should have, if that changes."""
    changes = patch.values
    if "numCacheClusters" in changes and patch.merged.get("numNodeGroups", 1) == 1:
        return int(changes["numCacheClusters"]) - 1
    return changes.get("replicasPerNodeGroup")
