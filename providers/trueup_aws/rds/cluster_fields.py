"""The fields of a cluster. `Api` markers give the names that CreateDBCluster uses."""

from typing import Annotated, Literal

from trueup.sdk import (
    Api,
    AtLeast,
    Default,
    Fields,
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
from trueup_aws.rds.fields import KmsKey, MonitoringFields, S3Import


class ClusterS3Import(S3Import):
    bucket_name: Annotated[str | None, Required(), Reference("s3.aws/Bucket")] = None


class ClusterPointInTime(Fields):
    source_cluster_identifier: Annotated[str | None, Reference("rds.aws/Cluster")] = None
    source_cluster_resource_id: str | None = None
    """For a source that has been deleted."""
    restore_type: Literal["full-copy", "copy-on-write"] | None = None
    restore_to_time: str | None = None
    """In UTC, as in `2025-03-07T23:45:00Z`."""
    use_latest_restorable_time: bool | None = None


class ScalingV1(Fields):
    auto_pause: bool | None = None
    max_capacity: int | None = None
    min_capacity: int | None = None
    seconds_before_timeout: int | None = None
    seconds_until_auto_pause: int | None = None
    timeout_action: Literal["ForceApplyCapacityChange", "RollbackCapacityChange"] | None = None


class ScalingV2(Fields):
    max_capacity: Annotated[float | None, Required()] = None
    """In capacity units, in steps of 0.5."""
    min_capacity: Annotated[float | None, Required()] = None
    """0 lets it pause."""
    seconds_until_auto_pause: int | None = None


class ClusterFields(MonitoringFields):
    unsupported = ("clusterMembers", "masterPasswordWoSecretRef", "masterPasswordWoVersion")

    region: Region = None
    tags: TagMap = None

    # The engine.
    engine: Annotated[str | None, Required(), Immutable(), IgnoreCase()] = None
    """`aurora-postgresql` or `aurora-mysql`; `postgres` or `mysql` for a Multi-AZ cluster."""
    engine_mode: Annotated[str | None, Immutable()] = None
    """`provisioned`, which covers Serverless v2, or `serverless` for v1."""
    engine_version: Annotated[str | None, MinimumVersion()] = None
    """A newer version satisfies it, so an automatic upgrade is not drift."""
    engine_lifecycle_support: str | None = None
    cluster_scalability_type: Annotated[
        Literal["standard", "limitless"] | None, Immutable(), Default("standard")
    ] = None
    database_name: Annotated[str | None, Immutable(), IgnoreCase()] = None
    """A first database to make inside the cluster."""
    db_system_id: Annotated[str | None, Immutable(), Api("DBSystemId")] = None
    """For RDS Custom."""
    db_cluster_parameter_group_name: Annotated[
        str | None,
        IgnoreCase(),
        Reference("rds.aws/ClusterParameterGroup"),
        Api("DBClusterParameterGroupName"),
    ] = None
    db_instance_parameter_group_name: Annotated[
        str | None, Unobserved(), Reference("rds.aws/ParameterGroup")
    ] = None
    """The group that the instances get in a major upgrade."""
    db_cluster_instance_class: Annotated[str | None, Api("DBClusterInstanceClass")] = None
    """The size of a Multi-AZ cluster's machines."""
    scaling_configuration: ScalingV1 | None = None
    """For Serverless v1."""
    serverlessv2_scaling_configuration: Annotated[
        ScalingV2 | None, Api("ServerlessV2ScalingConfiguration")
    ] = None
    """For the instances of the class `db.serverless`."""

    # Where its data comes from.
    snapshot_identifier: Annotated[str | None, Unobserved()] = None
    """Create it from this snapshot."""
    restore_to_point_in_time: Annotated[ClusterPointInTime | None, Unobserved()] = None
    s3_import: Annotated[ClusterS3Import | None, Unobserved()] = None
    """Create it from a MySQL backup in S3."""
    replication_source_identifier: Annotated[str | None, Immutable()] = None
    """The ARN of what it is a replica of. Dropping this does not promote it."""
    source_region: Annotated[str | None, Unobserved()] = None
    """The region of that source, if it is encrypted."""
    global_cluster_identifier: Annotated[str | None, Immutable(), IgnoreCase()] = None
    enable_global_write_forwarding: Annotated[bool | None, Default(False)] = None
    enable_local_write_forwarding: Annotated[bool | None, Default(False)] = None

    # Signing in.
    master_username: Annotated[str | None, Immutable()] = None
    master_password_secret_ref: Annotated[
        SecretKeyRef | None,
        Secret(generate_if="autoGeneratePassword", publish=("attribute.master_password",)),
    ] = None
    """The master user's password. Changing the secret changes the password."""
    auto_generate_password: Annotated[bool | None, Unobserved()] = None
    """At creation, put a random password into that secret if it has none."""
    manage_master_user_password: Annotated[bool | None, Default(False), Sticky()] = None
    """Have RDS keep and rotate the password in Secrets Manager instead."""
    master_user_secret_kms_key_id: Annotated[str | None, KmsKey(), Reference("kms.aws/Key", "keyId")] = None
    iam_database_authentication_enabled: Annotated[
        bool | None, Default(False), Api("EnableIAMDatabaseAuthentication")
    ] = None
    domain: Annotated[str | None, Default(None)] = None
    """The id of a directory in AWS Directory Service."""
    domain_iam_role_name: Annotated[str | None, Api("DomainIAMRoleName")] = None

    # Storage.
    allocated_storage: Annotated[int | None, AtLeast()] = None
    """In GiB, for a Multi-AZ cluster."""
    storage_type: str | None = None
    """`aurora` or `aurora-iopt1`; for a Multi-AZ cluster, such as `gp3` or `io2`."""
    iops: int | None = None
    storage_encrypted: Annotated[bool | None, Immutable()] = None
    kms_key_id: Annotated[str | None, Immutable(), KmsKey(), Reference("kms.aws/Key", "arn")] = None

    # The network.
    availability_zones: Annotated[list[str] | None, Immutable(), Unordered()] = None
    """RDS adds to them until there are three, which is not drift."""
    db_subnet_group_name: Annotated[
        str | None, Immutable(), IgnoreCase(), Reference("rds.aws/SubnetGroup"), Api("DBSubnetGroupName")
    ] = None
    vpc_security_group_ids: Annotated[
        list[str] | None, Unordered(), Reference("ec2.aws/SecurityGroup", stem="vpcSecurityGroupId")
    ] = None
    port: int | None = None
    network_type: Annotated[Literal["IPV4", "DUAL"] | None, Default("IPV4")] = None
    enable_http_endpoint: Annotated[bool | None, Default(False)] = None
    """Serve the Data API."""
    ca_certificate_identifier: Annotated[str | None, Api("CACertificateIdentifier")] = None

    # Backups and maintenance.
    backup_retention_period: Annotated[int | None, Sticky()] = None
    """In days. It has no default to go back to, since fewer days deletes backups."""
    backtrack_window: Annotated[int | None, Default(0), Sticky()] = None
    """In seconds, for Aurora MySQL."""
    preferred_backup_window: str | None = None
    """In UTC, as in `03:00-04:00`."""
    preferred_maintenance_window: Annotated[str | None, IgnoreCase()] = None
    """In UTC, as in `mon:00:00-mon:03:00`."""
    copy_tags_to_snapshot: Annotated[bool | None, Default(False)] = None
    auto_minor_version_upgrade: Annotated[bool | None, Default(True)] = None
    allow_major_version_upgrade: Annotated[bool | None, Unobserved()] = None
    """Without it, RDS refuses an `engineVersion` of a later major version."""
    apply_immediately: Annotated[bool | None, Unobserved()] = None
    """Make disruptive changes now. Otherwise they wait for the maintenance window, and count as made."""
    enabled_cloudwatch_logs_exports: Annotated[
        list[str] | None, Unordered(), Default(None), Api("EnableCloudwatchLogsExports")
    ] = None
    database_insights_mode: Annotated[Literal["standard", "advanced"] | None, Default("standard")] = None

    # Deletion.
    deletion_protection: Annotated[bool | None, Default(False)] = None
    """Have RDS refuse to delete it. Trueup never lifts this in order to delete."""
    final_snapshot_identifier: Annotated[str | None, Unobserved()] = None
    """The name of the snapshot that is taken on deletion."""
    skip_final_snapshot: Annotated[bool | None, Unobserved()] = None
    """Delete without a snapshot, even if one is named."""
    delete_automated_backups: Annotated[bool | None, Unobserved()] = None
    """False keeps the automated backups after deletion, until they expire."""
