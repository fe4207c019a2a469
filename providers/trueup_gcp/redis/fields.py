"""The `forProvider` of a Redis Instance."""

from typing import Annotated, Literal

from trueup.sdk import Api, Default, Fields, Immutable, MinimumVersion, Required, Sticky, Tags, Unobserved
from trueup_gcp.comparisons import AddressRange, Instant, NameOrLink
from trueup_gcp.kind import Project

Count = Annotated[int | None, Default(0)]


class TimeOfDay(Fields):
    hours: Count = None
    minutes: Count = None
    nanos: Count = None
    seconds: Count = None


class WeeklyMaintenanceWindow(Fields):
    day: Annotated[
        Literal["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"] | None,
        Required(),
    ] = None
    start_time: Annotated[TimeOfDay | None, Required()] = None
    """In UTC."""


class MaintenancePolicy(Fields):
    description: Annotated[str | None, Default(None)] = None
    weekly_maintenance_window: Annotated[list[WeeklyMaintenanceWindow] | None, Default(None)] = None


class PersistenceConfig(Fields):
    persistence_mode: Annotated[Literal["DISABLED", "RDB"] | None, Default("DISABLED"), Sticky()] = None
    """RDB takes snapshots. Turning it off deletes them."""
    rdb_snapshot_period: Literal["ONE_HOUR", "SIX_HOURS", "TWELVE_HOURS", "TWENTY_FOUR_HOURS"] | None = None
    rdb_snapshot_start_time: Annotated[str | None, Instant()] = None
    """The time that snapshots are aligned to."""


class InstanceFields(Fields):
    unsupported = (
        "authorizedNetworkRef",
        "authorizedNetworkSelector",
        "customerManagedKeyRef",
        "customerManagedKeySelector",
    )

    alternative_location_id: Annotated[str | None, Immutable()] = None
    """A second zone, for the tier STANDARD_HA."""
    auth_enabled: Annotated[bool | None, Default(False), Sticky()] = None
    """Makes clients give a password, which goes to the connection secret as attribute.auth_string."""
    authorized_network: Annotated[str | None, Immutable(), NameOrLink()] = None
    """The VPC that can reach it; otherwise the one called default."""
    connect_mode: Annotated[
        Literal["DIRECT_PEERING", "PRIVATE_SERVICE_ACCESS"] | None, Immutable(), Default("DIRECT_PEERING")
    ] = None
    customer_managed_key: Annotated[str | None, Immutable()] = None
    """The Cloud KMS key that encrypts what is stored."""
    deletion_protection: Annotated[bool | None, Default(False), Unobserved()] = None
    """Trueup does not delete the instance while this is true."""
    display_name: Annotated[str | None, Default(None)] = None
    labels: Annotated[dict[str, str] | None, Tags()] = None
    location_id: Annotated[str | None, Immutable()] = None
    """The zone."""
    maintenance_policy: MaintenancePolicy | None = None
    maintenance_version: Annotated[str | None, Sticky(), MinimumVersion()] = None
    memory_size_gb: Annotated[int | None, Required(), Sticky()] = None
    persistence_config: PersistenceConfig | None = None
    project: Project = None
    """Defaults to the ProviderConfig's."""
    read_replicas_mode: Annotated[
        Literal["READ_REPLICAS_DISABLED", "READ_REPLICAS_ENABLED"] | None,
        Default("READ_REPLICAS_DISABLED"),
        Sticky(),
    ] = None
    """Once enabled, it stays so. Enabling it later needs secondaryIpRange."""
    redis_configs: dict[str, str] | None = None
    """Settings of the server, such as maxmemory-policy."""
    redis_version: Annotated[str | None, Sticky()] = None
    """Such as REDIS_7_2. Raising it upgrades the instance, which cannot be undone."""
    region: Annotated[str | None, Required(always=True), Immutable(), Api(None)] = None
    replica_count: Annotated[int | None, Default(0), Sticky()] = None
    reserved_ip_range: Annotated[str | None, Immutable(), AddressRange()] = None
    secondary_ip_range: Annotated[str | None, Sticky(), AddressRange()] = None
    """More addresses, for read replicas."""
    tier: Annotated[Literal["BASIC", "STANDARD_HA"] | None, Immutable(), Default("BASIC")] = None
    transit_encryption_mode: Annotated[
        Literal["SERVER_AUTHENTICATION", "DISABLED"] | None, Immutable(), Default("DISABLED")
    ] = None
