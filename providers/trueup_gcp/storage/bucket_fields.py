"""The `forProvider` of a Bucket."""

from typing import Annotated, Literal

from trueup.sdk import (
    Api,
    Default,
    Fields,
    IgnoreCase,
    Immutable,
    Required,
    Sticky,
    Tags,
    Unobserved,
    Unordered,
)
from trueup_gcp.comparisons import WholeNumber
from trueup_gcp.kind import Project

StorageClass = Literal[
    "STANDARD",
    "NEARLINE",
    "COLDLINE",
    "ARCHIVE",
    "MULTI_REGIONAL",
    "REGIONAL",
    "DURABLE_REDUCED_AVAILABILITY",
]
Switch = Annotated[bool | None, Default(False)]
Number = Annotated[int | None, Default(None)]
Text = Annotated[str | None, Default(None)]
Names = Annotated[list[str] | None, Default(None), Unordered()]
Hint = Annotated[bool | None, Unobserved()]


class Autoclass(Fields):
    enabled: Switch = None
    terminal_storage_class: Literal["NEARLINE", "ARCHIVE"] | None = None
    """The coldest class that an unread object moves to."""


class Cors(Fields):
    max_age_seconds: Annotated[int | None, Default(0)] = None
    method: Names = None
    origin: Names = None
    response_header: Names = None


class CustomPlacementConfig(Fields):
    data_locations: Annotated[list[str] | None, Required(), Unordered()] = None
    """The two regions of a dual-region bucket, in capitals."""


class Enforcement(Fields):
    restriction_mode: Annotated[
        Literal["NotRestricted", "FullyRestricted"] | None, Required(), Default("NotRestricted"), Sticky()
    ] = None
    """FullyRestricted refuses new objects that are encrypted in this way."""


class Encryption(Fields):
    customer_managed_encryption_enforcement_config: Enforcement | None = None
    customer_supplied_encryption_enforcement_config: Enforcement | None = None
    default_kms_key_name: Text = None
    """The Cloud KMS key for new objects that name no other."""
    google_managed_encryption_enforcement_config: Enforcement | None = None


class HierarchicalNamespace(Fields):
    enabled: Annotated[bool | None, Immutable(), Default(False)] = None


class PublicNetworkSource(Fields):
    allowed_ip_cidr_ranges: Names = None


class VpcNetworkSource(Fields):
    allowed_ip_cidr_ranges: Annotated[list[str] | None, Required(), Unordered()] = None
    network: Annotated[str | None, Required()] = None
    """As projects/PROJECT/global/networks/NAME."""


class IpFilter(Fields):
    allow_all_service_agent_access: Switch = None
    allow_cross_org_vpcs: Switch = None
    mode: Annotated[Literal["Enabled", "Disabled"] | None, Required(), Default("Disabled"), Sticky()] = None
    public_network_source: PublicNetworkSource | None = None
    vpc_network_sources: Annotated[list[VpcNetworkSource] | None, Default(None), Unordered()] = None


class LifecycleAction(Fields):
    storage_class: Annotated[StorageClass | None, Default(None)] = None
    """Where SetStorageClass moves an object."""
    type: Annotated[
        Literal["Delete", "SetStorageClass", "AbortIncompleteMultipartUpload"] | None, Required()
    ] = None


class LifecycleCondition(Fields):
    age: Number = None
    """In days."""
    created_before: Text = None
    """YYYY-MM-DD, like the other dates."""
    custom_time_before: Text = None
    days_since_custom_time: Number = None
    days_since_noncurrent_time: Number = None
    matches_prefix: Names = None
    matches_storage_class: Names = None
    matches_suffix: Names = None
    no_age: Hint = None
    """Says that age is left out on purpose."""
    noncurrent_time_before: Text = None
    num_newer_versions: Number = None
    send_age_if_zero: Hint = None
    """Confirms an age of 0, which every object has reached."""
    send_days_since_custom_time_if_zero: Hint = None
    send_days_since_noncurrent_time_if_zero: Hint = None
    send_num_newer_versions_if_zero: Hint = None
    size_above_bytes: Number = None
    size_below_bytes: Number = None
    with_state: Annotated[Literal["LIVE", "ARCHIVED", "ANY"] | None, Default("ANY")] = None
    """LIVE is an object's current version, and ARCHIVED the earlier ones."""


class LifecycleRule(Fields):
    action: Annotated[LifecycleAction | None, Required()] = None
    condition: Annotated[LifecycleCondition | None, Required()] = None
    """An object must meet all of it."""


class Logging(Fields):
    log_bucket: Annotated[str | None, Required(), Default(None)] = None
    """The bucket that receives the access logs."""
    log_object_prefix: str | None = None


class RetentionPolicy(Fields):
    # A lock can never be undone.
    unsupported = ("isLocked",)

    # A number in the older API versions and a string in the newest. Read as text, it can be either.
    retention_period: Annotated[str | None, Required(), Default(None), Sticky(), WholeNumber()] = None
    """For how many seconds a new object cannot be deleted."""


class SoftDeletePolicy(Fields):
    retention_duration_seconds: Annotated[int | None, Default(604800), Sticky()] = None
    """For how long a deleted object can be restored; 0 turns that off."""


class Versioning(Fields):
    enabled: Switch = None


class Website(Fields):
    main_page_suffix: Text = None
    """The object that stands for a folder, such as index.html."""
    not_found_page: Text = None


class BucketFields(Fields):
    autoclass: Autoclass | None = None
    """Moves each object between storage classes by how often it is read."""
    cors: Annotated[list[Cors] | None, Default(None)] = None
    custom_placement_config: Annotated[CustomPlacementConfig | None, Immutable()] = None
    default_event_based_hold: Switch = None
    """Puts a hold on each new object, so that it cannot be deleted until that is released."""
    enable_object_retention: Annotated[bool | None, Immutable(), Default(False), Api(None)] = None
    """Lets an object have a retention period of its own."""
    encryption: Encryption | None = None
    force_destroy: Annotated[bool | None, Default(False), Unobserved()] = None
    """Lets deleting the bucket delete its objects too. Without it, only an empty bucket is deleted."""
    hierarchical_namespace: HierarchicalNamespace | None = None
    """Gives the bucket real folders."""
    ip_filter: IpFilter | None = None
    """The networks that may use the bucket. Trueup's own has to be among them."""
    labels: Annotated[dict[str, str] | None, Tags()] = None
    lifecycle_rule: Annotated[
        list[LifecycleRule] | None, Default(None), Unordered(), Api("lifecycle.rule")
    ] = None
    location: Annotated[str | None, Required(), Immutable(), IgnoreCase()] = None
    """A region, a dual-region or a multi-region, such as europe-west1 or EU."""
    logging: Logging | None = None
    project: Project = None
    """Defaults to the ProviderConfig's."""
    public_access_prevention: Annotated[
        Literal["inherited", "enforced"] | None,
        Default("inherited"),
        Api("iamConfiguration.publicAccessPrevention"),
    ] = None
    requester_pays: Annotated[bool | None, Default(False), Api("billing.requesterPays")] = None
    retention_policy: RetentionPolicy | None = None
    rpo: Annotated[Literal["DEFAULT", "ASYNC_TURBO"] | None, Default("DEFAULT")] = None
    """ASYNC_TURBO makes a dual-region bucket replicate faster."""
    soft_delete_policy: SoftDeletePolicy | None = None
    storage_class: Annotated[StorageClass | None, Default("STANDARD")] = None
    """The class of new objects."""
    uniform_bucket_level_access: Annotated[
        bool | None, Default(False), Api("iamConfiguration.uniformBucketLevelAccess.enabled")
    ] = None
    """Turns ACLs off, so that IAM alone grants access."""
    versioning: Versioning | None = None
    website: Website | None = None
