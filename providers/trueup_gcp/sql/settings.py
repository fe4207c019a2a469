"""The `settings` of a DatabaseInstance."""

from typing import Annotated, Literal

from trueup.sdk import (
    Api,
    AtLeast,
    Default,
    Fields,
    Immutable,
    Required,
    Sticky,
    Tags,
    Unordered,
)
from trueup_gcp.comparisons import Duration, Instant, ResourceLink

Switch = Annotated[bool | None, Default(False)]
Clearable = Annotated[str | None, Default(None)]


# Backups and exposure change only when Git says so in words, never because a line was dropped.
Safeguard = Annotated[bool | None, Default(False), Sticky()]


class BackupRetentionSettings(Fields):
    retained_backups: Annotated[int | None, Sticky()] = None
    retention_unit: Annotated[Literal["COUNT"] | None, Default("COUNT")] = None


class BackupConfiguration(Fields):
    backup_retention_settings: BackupRetentionSettings | None = None
    binary_log_enabled: Safeguard = None
    """MySQL's way to allow replicas and recovery to a point in time."""
    enabled: Safeguard = None
    location: Clearable = None
    """The region or multi-region that keeps the backups."""
    point_in_time_recovery_enabled: Safeguard = None
    """For PostgreSQL and SQL Server."""
    start_time: str | None = None
    """When the daily backup may begin, as HH:MM in UTC."""
    transaction_log_retention_days: Annotated[int | None, Sticky()] = None


class DatabaseFlag(Fields):
    name: Annotated[str | None, Required()] = None
    value: Clearable = None


class DataCacheConfig(Fields):
    data_cache_enabled: Switch = None


class DenyMaintenancePeriod(Fields):
    start_date: Annotated[str | None, Required()] = None
    """YYYY-MM-DD, or MM-DD for every year."""
    end_date: Annotated[str | None, Required()] = None
    time: Annotated[str | None, Required()] = None
    """The time of day at both ends, as HH:MM:SS in UTC."""


class FinalBackupConfig(Fields):
    enabled: Safeguard = None
    retention_days: int | None = None


class InsightsConfig(Fields):
    enhanced_query_insights_enabled: Switch = None
    query_insights_enabled: Switch = None
    query_plans_per_minute: Annotated[int | None, Default(5)] = None
    query_string_length: Annotated[int | None, Default(1024)] = None
    """How many bytes of a query are kept. Changing it restarts the instance."""
    record_application_tags: Switch = None
    record_client_address: Switch = None


class AuthorizedNetwork(Fields):
    expiration_time: Annotated[str | None, Default(None), Instant()] = None
    name: Clearable = None
    value: Annotated[str | None, Required()] = None
    """An address, or a range in CIDR form."""


class PscAutoConnection(Fields):
    consumer_network: Annotated[str | None, Required(), ResourceLink()] = None
    consumer_service_project_id: Annotated[str | None, Api("consumerProject")] = None


class PscConfig(Fields):
    allowed_consumer_projects: Annotated[list[str] | None, Default(None), Unordered()] = None
    network_attachment_uri: Clearable = None
    """For connections that the instance itself makes."""
    psc_auto_connections: Annotated[list[PscAutoConnection] | None, Default(None), Unordered()] = None
    psc_auto_dns_enabled: Switch = None
    psc_enabled: Switch = None
    psc_write_endpoint_dns_enabled: Switch = None


class IpConfiguration(Fields):
    unsupported = ("privateNetworkRef", "privateNetworkSelector")

    allocated_ip_range: str | None = None
    """The named range of the private network that the address is taken from."""
    authorized_networks: Annotated[list[AuthorizedNetwork] | None, Default(None), Unordered()] = None
    """Who may connect to the public address."""
    custom_subject_alternative_names: Annotated[list[str] | None, Default(None), Unordered()] = None
    """More names for the server's certificate, with CUSTOMER_MANAGED_CAS_CA."""
    enable_private_path_for_google_cloud_services: Switch = None
    ipv4_enabled: Annotated[bool | None, Default(True), Sticky()] = None
    """Whether it has a public address."""
    private_network: Annotated[str | None, ResourceLink()] = None
    """The VPC, as projects/PROJECT/global/networks/NAME. Once set, it cannot be removed."""
    psc_config: Annotated[list[PscConfig] | None, Default([{}]), Sticky()] = None
    """Private Service Connect. At most one."""
    require_ssl: Safeguard = None
    """The older and coarser form of sslMode."""
    server_ca_mode: Annotated[
        Literal["GOOGLE_MANAGED_INTERNAL_CA", "GOOGLE_MANAGED_CAS_CA", "CUSTOMER_MANAGED_CAS_CA"] | None,
        Default("GOOGLE_MANAGED_INTERNAL_CA"),
        Sticky(),
    ] = None
    server_ca_pool: Annotated[str | None, Sticky()] = None
    """For CUSTOMER_MANAGED_CAS_CA, as projects/PROJECT/locations/REGION/caPools/NAME."""
    server_certificate_rotation_mode: Annotated[
        Literal["NO_AUTOMATIC_ROTATION", "AUTOMATIC_ROTATION_DURING_MAINTENANCE"] | None,
        Default("NO_AUTOMATIC_ROTATION"),
    ] = None
    ssl_mode: Annotated[
        Literal["ALLOW_UNENCRYPTED_AND_ENCRYPTED", "ENCRYPTED_ONLY", "TRUSTED_CLIENT_CERTIFICATE_REQUIRED"]
        | None,
        Default("ALLOW_UNENCRYPTED_AND_ENCRYPTED"),
        Sticky(),
    ] = None


class LocationPreference(Fields):
    follow_gae_application: str | None = None
    """An App Engine application whose zone to stay in."""
    secondary_zone: str | None = None
    """The zone of a regional instance's standby."""
    zone: str | None = None


class MaintenanceWindow(Fields):
    day: Annotated[int | None, Default(0)] = None
    """1 for Monday to 7 for Sunday; 0 for any day."""
    hour: Annotated[int | None, Default(0)] = None
    """0 to 23, in UTC."""
    update_track: Annotated[Literal["canary", "stable", "week5"] | None, Default(None)] = None
    """How soon after its release an update arrives; canary is first."""


class PasswordValidationPolicy(Fields):
    complexity: Annotated[Literal["COMPLEXITY_DEFAULT"] | None, Default(None)] = None
    disallow_username_substring: Switch = None
    enable_password_policy: Switch = None
    min_length: Annotated[int | None, Default(0)] = None
    password_change_interval: Annotated[str | None, Default(None), Duration()] = None
    """The least time between two changes of a password, for PostgreSQL."""
    reuse_interval: Annotated[int | None, Default(0)] = None
    """How many earlier passwords are refused."""


class ActiveDirectoryConfig(Fields):
    admin_credential_secret_name: str | None = None
    dns_servers: list[str] | None = None
    domain: Annotated[str | None, Required(), Sticky()] = None
    mode: Literal["MANAGED_ACTIVE_DIRECTORY", "CUSTOMER_MANAGED_ACTIVE_DIRECTORY"] | None = None
    organizational_unit: str | None = None


class AdvancedMachineFeatures(Fields):
    threads_per_core: int | None = None
    """1 or 2, for SQL Server."""


class ConnectionPoolConfig(Fields):
    connection_pooling_enabled: Switch = None
    flags: Annotated[list[DatabaseFlag] | None, Default(None), Unordered()] = None


class EntraidConfig(Fields):
    application_id: str | None = None
    tenant_id: str | None = None


class TargetMetric(Fields):
    metric: str | None = None
    target_value: float | None = None


class ReadPoolAutoScaleConfig(Fields):
    disable_scale_in: Switch = None
    enabled: Switch = None
    max_node_count: int | None = None
    min_node_count: int | None = None
    scale_in_cooldown_seconds: int | None = None
    scale_out_cooldown_seconds: int | None = None
    target_metrics: Annotated[list[TargetMetric] | None, Unordered()] = None


class SqlServerAuditConfig(Fields):
    bucket: Annotated[str | None, Sticky()] = None
    """As gs://NAME."""
    retention_interval: Annotated[str | None, Sticky(), Duration()] = None
    upload_interval: Annotated[str | None, Duration()] = None


class Settings(Fields):
    activation_policy: Annotated[Literal["ALWAYS", "NEVER", "ON_DEMAND"] | None, Default("ALWAYS")] = None
    """NEVER stops the instance, and its databases and users cannot be read meanwhile."""
    active_directory_config: ActiveDirectoryConfig | None = None
    """For SQL Server."""
    advanced_machine_features: AdvancedMachineFeatures | None = None
    auto_upgrade_enabled: Annotated[bool | None, Default(False), Sticky()] = None
    """Lets Google raise the minor version of MySQL 8.0."""
    availability_type: Annotated[Literal["ZONAL", "REGIONAL"] | None, Default("ZONAL")] = None
    """REGIONAL keeps a standby in a second zone."""
    backup_configuration: BackupConfiguration | None = None
    collation: Annotated[str | None, Immutable()] = None
    """For SQL Server."""
    connection_pool_config: Annotated[list[ConnectionPoolConfig] | None, Default([{}])] = None
    """At most one."""
    connector_enforcement: Annotated[Literal["NOT_REQUIRED", "REQUIRED"] | None, Default("NOT_REQUIRED")] = (
        None
    )
    """REQUIRED admits only Cloud SQL's proxy and connectors."""
    data_api_access: Annotated[
        Literal["ALLOW_DATA_API", "DISALLOW_DATA_API"] | None, Default("DISALLOW_DATA_API")
    ] = None
    """Whether SQL may be run through Cloud SQL's own API."""
    data_cache_config: DataCacheConfig | None = None
    data_disk_provisioned_iops: int | None = None
    """For HYPERDISK_BALANCED."""
    data_disk_provisioned_throughput: int | None = None
    """In MiB a second, for HYPERDISK_BALANCED."""
    database_flags: Annotated[list[DatabaseFlag] | None, Default(None), Unordered()] = None
    """Settings of the database server. Changing some of them restarts it."""
    deletion_protection_enabled: Switch = None
    """Makes Google refuse to delete the instance, whoever asks."""
    deny_maintenance_period: Annotated[
        DenyMaintenancePeriod | None, Default(None), Api("denyMaintenancePeriods")
    ] = None
    disk_autoresize: Annotated[bool | None, Default(True), Api("storageAutoResize")] = None
    disk_autoresize_limit: Annotated[int | None, Default(0), Api("storageAutoResizeLimit")] = None
    """In GB; 0 for no limit."""
    disk_size: Annotated[int | None, AtLeast(), Api("dataDiskSizeGb")] = None
    """In GB. A disk may grow by itself, and never shrinks."""
    disk_type: Annotated[
        Literal["PD_SSD", "PD_HDD", "HYPERDISK_BALANCED"] | None, Immutable(), Api("dataDiskType")
    ] = None
    edition: Literal["ENTERPRISE", "ENTERPRISE_PLUS"] | None = None
    enable_dataplex_integration: Switch = None
    enable_google_ml_integration: Switch = None
    entraid_config: EntraidConfig | None = None
    """For SQL Server."""
    final_backup_config: FinalBackupConfig | None = None
    """A backup that is taken as the instance is deleted."""
    insights_config: InsightsConfig | None = None
    ip_configuration: IpConfiguration | None = None
    location_preference: LocationPreference | None = None
    maintenance_window: MaintenanceWindow | None = None
    password_validation_policy: PasswordValidationPolicy | None = None
    pricing_plan: Annotated[Literal["PER_USE"] | None, Default("PER_USE")] = None
    read_pool_auto_scale_config: ReadPoolAutoScaleConfig | None = None
    """For a read pool, which can be adopted but not created."""
    retain_backups_on_delete: Safeguard = None
    sql_server_audit_config: SqlServerAuditConfig | None = None
    tier: Annotated[str | None, Required()] = None
    """The machine, such as db-f1-micro or db-custom-2-7680. Changing it restarts the instance."""
    time_zone: Annotated[str | None, Immutable()] = None
    """For SQL Server."""
    user_labels: Annotated[dict[str, str] | None, Tags()] = None
