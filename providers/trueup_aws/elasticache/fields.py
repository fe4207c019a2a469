"""The fields of a replication group. `Api` markers give the names that CreateReplicationGroup uses."""

from typing import Annotated, Literal

from trueup.sdk import (
    Api,
    Default,
    Fields,
    FormerName,
    IgnoreCase,
    Immutable,
    MinimumVersion,
    Reference,
    Required,
    Secret,
    SecretKeyRef,
    Sticky,
    Unobserved,
    Unordered,
)
from trueup_aws.kind import Region, TagMap
from trueup_aws.rds.fields import KmsKey

# Upbound spells two booleans as strings.
Flag = Literal["true", "false"]


class LogDelivery(Fields):
    log_type: Annotated[Literal["slow-log", "engine-log"] | None, Required()] = None
    log_format: Annotated[Literal["json", "text"] | None, Required()] = None
    destination_type: Annotated[Literal["cloudwatch-logs", "kinesis-firehose"] | None, Required()] = None
    destination: Annotated[str | None, Required()] = None
    """The name of the log group or the stream."""


class NodeGroup(Fields):
    node_group_id: str | None = None
    slots: str | None = None
    """As in `0-8191`."""
    replica_count: int | None = None
    primary_availability_zone: str | None = None
    primary_outpost_arn: str | None = None
    replica_availability_zones: list[str] | None = None
    replica_outpost_arns: list[str] | None = None


class ReplicationGroupFields(Fields):
    unsupported = ("clusterMode.numNodeGroups", "clusterMode.replicasPerNodeGroup", "securityGroupNames")

    region: Region = None
    tags: TagMap = None
    description: Annotated[
        str | None, Required(), FormerName("replicationGroupDescription"), Api("ReplicationGroupDescription")
    ] = None

    # The engine.
    engine: Annotated[str | None, IgnoreCase(), Sticky()] = None
    """`redis`, which a new group is by default, or `valkey`."""
    engine_version: Annotated[str | None, MinimumVersion()] = None
    """A newer version satisfies it, so an automatic upgrade is not drift."""
    parameter_group_name: Annotated[str | None, IgnoreCase(), Api("CacheParameterGroupName")] = None
    node_type: Annotated[str | None, Api("CacheNodeType")] = None
    """Such as `cache.t4g.small`."""
    data_tiering_enabled: Annotated[bool | None, Immutable(), Default(False)] = None
    durability: Annotated[str | None, Sticky()] = None
    global_replication_group_id: Annotated[
        str | None,
        Immutable(),
        Reference("elasticache.aws/GlobalReplicationGroup", "globalReplicationGroupId"),
    ] = None
    """Make it a secondary of this global datastore."""

    # Shards and replicas.
    cluster_mode: Annotated[
        Literal["disabled", "compatible", "enabled"] | None, Sticky(), FormerName("clusterOperationMode")
    ] = None
    """For the block of this name in v1beta1, give `numNodeGroups` and `replicasPerNodeGroup`."""
    num_cache_clusters: Annotated[int | None, Sticky(), FormerName("numberCacheClusters")] = None
    """The primary and its replicas, for a group of one shard."""
    num_node_groups: Annotated[int | None, Sticky()] = None
    """The number of shards. Like the number of replicas, it changes at once."""
    replicas_per_node_group: Annotated[int | None, Sticky()] = None
    node_group_configuration: Annotated[list[NodeGroup] | None, Unobserved()] = None
    """Where a new group's shards go."""
    preferred_cache_cluster_azs: Annotated[
        list[str] | None, Unobserved(), FormerName("availabilityZones")
    ] = None
    """The zones of a new group's nodes, the primary's first."""
    automatic_failover_enabled: Annotated[bool | None, Default(False)] = None
    multi_az_enabled: Annotated[bool | None, Default(False), Api("MultiAZEnabled")] = None

    # The network.
    subnet_group_name: Annotated[
        str | None,
        Immutable(),
        IgnoreCase(),
        Reference("elasticache.aws/SubnetGroup"),
        Api("CacheSubnetGroupName"),
    ] = None
    security_group_ids: Annotated[
        list[str] | None, Unordered(), Reference("ec2.aws/SecurityGroup", stem="securityGroupId")
    ] = None
    port: Annotated[int | None, Immutable()] = None
    network_type: Annotated[Literal["ipv4", "ipv6", "dual_stack"] | None, Immutable(), Default("ipv4")] = None
    ip_discovery: Annotated[Literal["ipv4", "ipv6"] | None, Default("ipv4")] = None

    # Encryption, and signing in.
    at_rest_encryption_enabled: Annotated[Flag | None, Immutable()] = None
    kms_key_id: Annotated[str | None, Immutable(), KmsKey(), Reference("kms.aws/Key")] = None
    transit_encryption_enabled: Annotated[bool | None, Default(False), Sticky()] = None
    transit_encryption_mode: Annotated[Literal["preferred", "required"] | None, Sticky()] = None
    """A running group has to pass through `preferred`."""
    auth_token_secret_ref: Annotated[
        SecretKeyRef | None, Secret(generate_if="autoGenerateAuthToken", publish=("attribute.auth_token",))
    ] = None
    """The password. Changing the secret changes it at once, with whatever waits for maintenance."""
    auto_generate_auth_token: Annotated[bool | None, Unobserved()] = None
    """At creation, put a random password into that secret if it has none."""
    auth_token_update_strategy: Annotated[Literal["ROTATE", "SET"] | None, Unobserved()] = None
    """With `ROTATE`, the default, the password before the new one stays valid."""
    user_group_ids: Annotated[list[str] | None, Unordered(), Sticky()] = None
    """An empty list takes access control off."""

    # Snapshots and maintenance.
    snapshot_name: Annotated[str | None, Unobserved()] = None
    """Create it from this snapshot."""
    snapshot_arns: Annotated[list[str] | None, Unobserved()] = None
    """Create it from these RDB files in S3."""
    snapshot_retention_limit: Annotated[int | None, Default(0), Sticky()] = None
    """In days; 0 turns snapshots off."""
    snapshot_window: str | None = None
    """In UTC, as in `03:00-04:00`."""
    final_snapshot_identifier: Annotated[str | None, Unobserved()] = None
    """The name of a snapshot to take on deletion."""
    maintenance_window: Annotated[str | None, IgnoreCase(), Api("PreferredMaintenanceWindow")] = None
    """In UTC, as in `mon:00:00-mon:03:00`."""
    auto_minor_version_upgrade: Flag | None = None
    apply_immediately: Annotated[bool | None, Unobserved()] = None
    """Make disruptive changes now. Otherwise they wait for the maintenance window, and count as made."""
    notification_topic_arn: Annotated[str | None, Default(None)] = None
    log_delivery_configuration: Annotated[list[LogDelivery] | None, Unordered(), Default(None), Api(None)] = (
        None
    )
