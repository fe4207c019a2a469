"""A table's fields, and the mistakes in them that can be seen offline."""

from datetime import datetime
from typing import Annotated, Literal

from trueup.sdk import (
    Api,
    AtLeast,
    Default,
    Fields,
    Immutable,
    Reference,
    Required,
    Sticky,
    Unobserved,
    Unordered,
    Values,
    get_path,
)
from trueup_aws.arns import SameKey, key_in
from trueup_aws.kind import Problems, Region, TagMap

NO_LIMIT = -1
SOURCES = ("restoreBackupArn", "restoreSourceName", "restoreSourceTableArn")

Capacity = Annotated[int | None, Api(None)]
KeyName = Annotated[str | None, Default(None), Api(None)]


class Attribute(Fields):
    name: Annotated[str | None, Required(), Api("AttributeName")] = None
    type: Annotated[Literal["S", "N", "B"] | None, Required(), Api("AttributeType")] = None
    """String, number or binary."""


class KeyPart(Fields):
    attribute_name: Annotated[str | None, Required()] = None
    key_type: Annotated[Literal["HASH", "RANGE"] | None, Required()] = None


class OnDemandThroughput(Fields):
    max_read_request_units: Annotated[int | None, Default(NO_LIMIT)] = None
    """-1 is no limit."""
    max_write_request_units: Annotated[int | None, Default(NO_LIMIT)] = None


class WarmThroughput(Fields):
    read_units_per_second: Annotated[int | None, AtLeast()] = None
    write_units_per_second: Annotated[int | None, AtLeast()] = None


class Index(Fields):
    name: Annotated[str | None, Required(), Api("IndexName")] = None
    projection_type: Annotated[
        Literal["ALL", "KEYS_ONLY", "INCLUDE"] | None, Required(), Api("Projection.ProjectionType")
    ] = None
    non_key_attributes: Annotated[
        list[str] | None, Unordered(), Default(None), Api("Projection.NonKeyAttributes")
    ] = None
    """What `INCLUDE` copies into the index."""
    range_key: KeyName = None


class GlobalIndex(Index):
    hash_key: KeyName = None
    key_schema: Annotated[list[KeyPart] | None, Default(None), Api(None)] = None
    """In place of hashKey and rangeKey, for keys of several attributes."""
    read_capacity: Capacity = None
    write_capacity: Capacity = None
    on_demand_throughput: OnDemandThroughput | None = None
    warm_throughput: WarmThroughput | None = None


class Recovery(Fields):
    enabled: Annotated[bool | None, Required(), Sticky(), Api("PointInTimeRecoveryEnabled")] = None
    """Turning it off discards the history."""
    recovery_period_in_days: Annotated[int | None, Sticky()] = None
    """From 1 to 35."""


class Encryption(Fields):
    enabled: Annotated[bool | None, Required(), Sticky()] = None
    """Whether to use KMS. Otherwise a key of DynamoDB's own encrypts the table."""
    kms_key_arn: Annotated[str | None, SameKey(), Sticky(), Reference("kms.aws/Key", "arn")] = None
    """Left out, it is the account's `aws/dynamodb` key."""


class TimeToLive(Fields):
    enabled: Annotated[bool | None, Default(False)] = None
    """DynamoDB allows one change an hour."""
    attribute_name: Annotated[str | None, Sticky()] = None
    """Holds the time, in seconds since 1970, after which an item is deleted."""


class TableFields(Fields):
    unsupported = ("globalTableWitness", "importTable", "replica")

    region: Region = None
    tags: TagMap = None
    attribute: Annotated[list[Attribute] | None, Unordered(), Sticky(), Api("AttributeDefinitions")] = None
    """The attributes that are part of a key, of the table or of an index, and no others."""
    hash_key: Annotated[str | None, Immutable(), Api(None)] = None
    range_key: Annotated[str | None, Immutable(), Api(None)] = None
    local_secondary_index: Annotated[list[Index] | None, Immutable(), Unordered(), Api(None)] = None
    global_secondary_index: Annotated[list[GlobalIndex] | None, Unordered(), Default(None), Api(None)] = None
    """All of them: any other is deleted. One changes at a time, and new ones come first. To change an
    index's keys or projection, give it a new name."""

    billing_mode: Annotated[Literal["PROVISIONED", "PAY_PER_REQUEST"] | None, Sticky()] = None
    read_capacity: Capacity = None
    """For `PROVISIONED`. Under autoscaling, put the capacities in `initProvider`."""
    write_capacity: Capacity = None
    on_demand_throughput: OnDemandThroughput | None = None
    """Limits for `PAY_PER_REQUEST`."""
    warm_throughput: WarmThroughput | None = None
    """What the table can take without warning. Raising it is billed."""
    table_class: Annotated[Literal["STANDARD", "STANDARD_INFREQUENT_ACCESS"] | None, Default("STANDARD")] = (
        None
    )

    deletion_protection_enabled: Annotated[bool | None, Default(False)] = None
    """Have DynamoDB refuse to delete it. Trueup never lifts this in order to delete."""
    point_in_time_recovery: Annotated[Recovery | None, Api(None)] = None
    server_side_encryption: Annotated[Encryption | None, Api(None)] = None
    ttl: Annotated[TimeToLive | None, Api(None)] = None
    stream_enabled: Annotated[bool | None, Default(False), Api(None)] = None
    stream_view_type: Annotated[
        Literal["KEYS_ONLY", "NEW_IMAGE", "OLD_IMAGE", "NEW_AND_OLD_IMAGES", ""] | None, Sticky(), Api(None)
    ] = None
    """To change it, turn the stream off first. The new stream has another ARN."""

    restore_backup_arn: Annotated[str | None, Unobserved()] = None
    """Create the table from this backup."""
    restore_source_name: Annotated[str | None, Unobserved()] = None
    """Create the table from this one's history, as of restoreDateTime or restoreToLatestTime."""
    restore_source_table_arn: Annotated[str | None, Unobserved()] = None
    """Likewise, for a table in another region."""
    restore_date_time: Annotated[str | None, Unobserved()] = None
    restore_to_latest_time: Annotated[bool | None, Unobserved()] = None


def key_schema(values: Values) -> list[dict[str, str]]:
    """The key of a table or a global index, as the API has it."""
    parts = [(it.get("attributeName"), it.get("keyType")) for it in values.get("keySchema") or ()]
    parts = parts or [(values.get("hashKey"), "HASH"), (values.get("rangeKey"), "RANGE")]
    return [{"AttributeName": name, "KeyType": role} for name, role in parts if name]


def problems(values: Values) -> Problems:
    yield from _key_problems(values)
    yield from _restore_problems(values)
    indexes = values.get("globalSecondaryIndex", ())
    has_capacity = any(it.get("readCapacity") or it.get("writeCapacity") for it in (values, *indexes))
    if has_capacity and values.get("billingMode") == "PAY_PER_REQUEST":
        yield "billingMode", "is PAY_PER_REQUEST, so neither the table nor an index may have a capacity"
    if values.get("streamEnabled") and not values.get("streamViewType"):
        yield "streamEnabled", "needs streamViewType"
    if get_path(values, ("ttl", "enabled")) and not get_path(values, ("ttl", "attributeName")):
        yield "ttl.enabled", "needs attributeName"
    if key_in(get_path(values, ("serverSideEncryption", "kmsKeyArn")) or "").startswith("alias/"):
        yield "serverSideEncryption.kmsKeyArn", "must name the key itself, since DynamoDB reports no alias"


def _key_problems(values: Values) -> Problems:
    wide = values.get("globalSecondaryIndex", ())
    indexes = [*wide, *values.get("localSecondaryIndex", ())]
    if len({it.get("name") for it in indexes}) != len(indexes):
        yield "globalSecondaryIndex" if wide else "localSecondaryIndex", "has two indexes of the same name"
    for index in wide:
        has_pair = index.get("hashKey") or (index.get("keySchema") and index.get("rangeKey"))
        if bool(has_pair) == bool(index.get("keySchema")):
            yield "globalSecondaryIndex", f"{index.get('name')} needs hashKey or keySchema, and not both"
    if values.get("hashKey") and "attribute" in values:
        used = {part["AttributeName"] for it in (values, *indexes) for part in key_schema(it)}
        defined = {it.get("name", "") for it in values["attribute"]}
        if missing := used - defined:
            yield "attribute", f"lacks {', '.join(sorted(missing))}, which a key uses"
        # Indexes that are left to `initProvider` or to the cloud may use the rest.
        elif "globalSecondaryIndex" in values and (spare := defined - used):
            yield "attribute", f"has {', '.join(sorted(spare))}, which no key uses; DynamoDB refuses that"


def _restore_problems(values: Values) -> Problems:
    sources = [name for name in SOURCES if values.get(name)]
    times = [name for name in ("restoreDateTime", "restoreToLatestTime") if values.get(name)]
    if len(sources) > 1:
        yield sources[1], f"cannot stand beside {sources[0]}"
    elif sources and sources != ["restoreBackupArn"]:
        if len(times) != 1:
            yield sources[0], "needs either restoreDateTime or restoreToLatestTime"
    elif times:
        yield times[0], "needs restoreSourceName or restoreSourceTableArn"
    try:
        datetime.fromisoformat(values.get("restoreDateTime") or "2000-01-01")
    except ValueError:
        yield "restoreDateTime", "must be a time such as 2030-01-31T12:00:00Z"
