"""The fields of a database instance. `Api` markers give the names that CreateDBInstance uses."""

from typing import Annotated, Any, Literal

from trueup.sdk import (
    Api,
    AtLeast,
    Comparison,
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


class KmsKey(Comparison):
    """RDS takes a key's id, and reports its ARN."""

    summary = "a key's id or ARN"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return bool(actual == wanted or actual.endswith(f":key/{wanted}"))

    def problem(self, wanted: Any) -> str | None:
        if wanted.startswith("alias/") or ":alias/" in wanted:
            return "must be the key's id or ARN: RDS reports the key behind an alias, which would never match"
        return None


class NameOrArn(Comparison):
    """RDS reports a source by its name in the same region, and by its ARN in another."""

    summary = "a name or ARN"

    def matches(self, wanted: Any, actual: Any) -> bool:
        ours, theirs = wanted.lower(), actual.lower()
        return bool(ours == theirs or ours.endswith(f":db:{theirs}"))


class S3Import(Fields):
    bucket_name: Annotated[str | None, Required()] = None
    bucket_prefix: str | None = None
    ingestion_role: Annotated[str | None, Required()] = None
    """The ARN of the role with which RDS reads the bucket."""
    source_engine: Annotated[str | None, Required()] = None
    source_engine_version: Annotated[str | None, Required()] = None


class PointInTime(Fields):
    source_db_instance_identifier: str | None = None
    source_dbi_resource_id: str | None = None
    source_db_instance_automated_backups_arn: str | None = None
    restore_time: str | None = None
    """In UTC, as in `2025-03-07T23:45:00Z`."""
    use_latest_restorable_time: bool | None = None


class MonitoringFields(Fields):
    monitoring_interval: Annotated[int | None, Default(0)] = None
    """Seconds between samples of the operating system's metrics; 0 for none."""
    monitoring_role_arn: Annotated[str | None, Reference("iam.aws/Role", "arn")] = None
    """The role with which RDS sends those samples."""
    performance_insights_enabled: Annotated[bool | None, Default(False), Api("EnablePerformanceInsights")] = (
        None
    )
    performance_insights_kms_key_id: Annotated[
        str | None, KmsKey(), Reference("kms.aws/Key"), Api("PerformanceInsightsKMSKeyId")
    ] = None
    performance_insights_retention_period: Annotated[int | None, Default(7), Sticky()] = None
    """In days."""


class InstanceFields(MonitoringFields):
    unsupported = (
        "blueGreenUpdate",
        "identifierPrefix",
        "passwordWoSecretRef",
        "passwordWoVersion",
        "securityGroupNames",
    )

    region: Region = None
    identifier: Annotated[str | None, Immutable(), IgnoreCase(), Api("DBInstanceIdentifier")] = None
    """The instance's name. Left out, the external name serves, or else the manifest's name."""
    instance_class: Annotated[str | None, Required(), Api("DBInstanceClass")] = None
    """The size of the machine, such as `db.t4g.micro`."""
    tags: TagMap = None

    # The engine.
    engine: Annotated[str | None, Immutable(), IgnoreCase()] = None
    """Such as `postgres`, `mysql` or `mariadb`."""
    engine_version: Annotated[str | None, MinimumVersion()] = None
    """A newer version satisfies it, so an automatic upgrade is not drift."""
    engine_lifecycle_support: str | None = None
    """Whether to pay for extended support when the version's standard support ends."""
    db_name: Annotated[str | None, Immutable(), IgnoreCase(), FormerName("name"), Api("DBName")] = None
    """A first database to make inside the instance."""
    license_model: str | None = None
    character_set_name: Annotated[str | None, Immutable()] = None
    """For Oracle and SQL Server."""
    nchar_character_set_name: Annotated[str | None, Immutable()] = None
    """For Oracle's national character types."""
    timezone: Annotated[str | None, Immutable()] = None
    """For SQL Server and Db2."""
    parameter_group_name: Annotated[
        str | None, IgnoreCase(), Reference("rds.aws/ParameterGroup"), Api("DBParameterGroupName")
    ] = None
    """A new group takes effect at the next reboot, which Trueup does not cause."""
    option_group_name: Annotated[str | None, IgnoreCase()] = None
    custom_iam_instance_profile: Annotated[str | None, Immutable()] = None
    """For RDS Custom."""

    # Where its data comes from.
    snapshot_identifier: Annotated[str | None, Unobserved()] = None
    """Create it from this snapshot."""
    restore_to_point_in_time: Annotated[PointInTime | None, Unobserved()] = None
    s3_import: Annotated[S3Import | None, Unobserved()] = None
    """Create it from a MySQL backup in S3."""
    replicate_source_db: Annotated[
        str | None,
        Immutable(),
        NameOrArn(),
        Reference("rds.aws/Instance", "identifier"),
        Api("SourceDBInstanceIdentifier"),
    ] = None
    """Make it a read replica of this; an ARN for another region. Dropping this does not promote it."""
    replica_mode: Literal["open-read-only", "mounted"] | None = None
    """For a replica of Oracle or Db2."""
    upgrade_storage_config: Annotated[bool | None, Unobserved()] = None
    """Give a new replica the current storage file system, and not its source's."""

    # Signing in.
    username: Annotated[str | None, Immutable(), Api("MasterUsername")] = None
    password_secret_ref: Annotated[
        SecretKeyRef | None,
        Secret(generate_if="autoGeneratePassword", publish=("password", "attribute.password")),
    ] = None
    """The master user's password. Changing the secret changes the password."""
    auto_generate_password: Annotated[bool | None, Unobserved()] = None
    """At creation, put a random password into that secret if it has none."""
    manage_master_user_password: Annotated[bool | None, Default(False), Sticky()] = None
    """Have RDS keep and rotate the password in Secrets Manager instead."""
    master_user_secret_kms_key_id: Annotated[str | None, KmsKey(), Reference("kms.aws/Key", "keyId")] = None
    """The key for the secret that RDS keeps."""
    iam_database_authentication_enabled: Annotated[
        bool | None, Default(False), Api("EnableIAMDatabaseAuthentication")
    ] = None
    """Let database users sign in with IAM tokens."""
    domain: Annotated[str | None, Default(None)] = None
    """The id of a directory in AWS Directory Service."""
    domain_iam_role_name: Annotated[str | None, Api("DomainIAMRoleName")] = None
    domain_fqdn: Annotated[str | None, Default(None)] = None
    """For an Active Directory of your own, with the other `domain` fields."""
    domain_ou: str | None = None
    domain_auth_secret_arn: str | None = None
    domain_dns_ips: list[str] | None = None

    # Storage.
    allocated_storage: Annotated[int | None, AtLeast()] = None
    """In GiB. Storage never shrinks, so more than this is not drift."""
    max_allocated_storage: Annotated[int | None, Default(0)] = None
    """How far RDS may grow the storage by itself, in GiB; 0 for not at all."""
    storage_type: str | None = None
    """Such as `gp3` or `io2`."""
    iops: int | None = None
    storage_throughput: int | None = None
    """In MiB/s, for `gp3`."""
    storage_encrypted: Annotated[bool | None, Immutable()] = None
    kms_key_id: Annotated[str | None, Immutable(), KmsKey(), Reference("kms.aws/Key", "arn")] = None
    """The key that encrypts the storage."""
    dedicated_log_volume: Annotated[bool | None, Default(False)] = None
    """Keep the transaction log on a volume of its own."""

    # The network.
    availability_zone: Annotated[str | None, Immutable()] = None
    """Not compared under `multiAz`, where a failover changes it."""
    multi_az: Annotated[bool | None, Default(False), Api("MultiAZ")] = None
    """Keep a standby in a second zone."""
    db_subnet_group_name: Annotated[
        str | None, IgnoreCase(), Reference("rds.aws/SubnetGroup"), Api("DBSubnetGroupName")
    ] = None
    vpc_security_group_ids: Annotated[
        list[str] | None, Unordered(), Reference("ec2.aws/SecurityGroup", stem="vpcSecurityGroupId")
    ] = None
    publicly_accessible: Annotated[bool | None, Default(False)] = None
    """Give it a public address. Left out, a new instance gets none."""
    port: int | None = None
    """Changing it restarts the database."""
    network_type: Annotated[Literal["IPV4", "DUAL"] | None, Default("IPV4")] = None
    customer_owned_ip_enabled: Annotated[bool | None, Default(False), Api("EnableCustomerOwnedIp")] = None
    """For RDS on Outposts."""
    ca_cert_identifier: Annotated[str | None, Api("CACertificateIdentifier")] = None
    """The authority that signs the server's certificate."""

    # Backups and maintenance.
    backup_retention_period: Annotated[int | None, Sticky()] = None
    """In days; 0 turns backups off. It has no default to go back to, since fewer days deletes backups."""
    backup_window: Annotated[str | None, Api("PreferredBackupWindow")] = None
    """In UTC, as in `03:00-04:00`."""
    backup_target: Annotated[str | None, Immutable()] = None
    """Where backups are kept, such as `region` or `outposts`."""
    copy_tags_to_snapshot: Annotated[bool | None, Default(False)] = None
    maintenance_window: Annotated[str | None, IgnoreCase(), Api("PreferredMaintenanceWindow")] = None
    """In UTC, as in `mon:00:00-mon:03:00`."""
    auto_minor_version_upgrade: Annotated[bool | None, Default(True)] = None
    allow_major_version_upgrade: Annotated[bool | None, Unobserved()] = None
    """Without it, RDS refuses an `engineVersion` of a later major version."""
    apply_immediately: Annotated[bool | None, Unobserved()] = None
    """Make disruptive changes now. Otherwise they wait for the maintenance window, and count as made."""

    # Monitoring.
    enabled_cloudwatch_logs_exports: Annotated[
        list[str] | None, Unordered(), Default(None), Api("EnableCloudwatchLogsExports")
    ] = None
    """The logs to send to CloudWatch, such as `postgresql` or `slowquery`."""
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
