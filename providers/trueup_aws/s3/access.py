"""Who owns a bucket's objects, its ACL, and the log of who used it."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from trueup.sdk import (
    Api,
    Default,
    Fields,
    Reference,
    Required,
    Resource,
    Sticky,
    Unobserved,
    Unordered,
    Values,
)
from trueup_aws.kind import TWO_VERSIONS, Problems, pruned
from trueup_aws.s3.bucket import OwnBucket
from trueup_aws.s3.settings import OwnerFields, Setting, SettingFields, needing

GROUPS = "http://acs.amazonaws.com/groups/"
# What each canned ACL grants, besides full control to the owner.
CANNED = {
    "private": set(),
    "public-read": {("global/AllUsers", "READ")},
    "public-read-write": {("global/AllUsers", "READ"), ("global/AllUsers", "WRITE")},
    "authenticated-read": {("global/AuthenticatedUsers", "READ")},
    "log-delivery-write": {("s3/LogDelivery", "WRITE"), ("s3/LogDelivery", "READ_ACP")},
}


class OwnershipRule(Fields):
    object_ownership: Annotated[
        Literal["BucketOwnerEnforced", "BucketOwnerPreferred", "ObjectWriter"] | None, Required()
    ] = None
    """`BucketOwnerEnforced`, which a new bucket has, turns ACLs off."""


class OwnershipFields(SettingFields):
    rule: Annotated[OwnershipRule | None, Required()] = None


class BucketOwnershipControls(Setting[OwnershipFields]):
    """Who owns what is uploaded, and whether ACLs count. Without this, the uploader owns it and they do."""

    model = OwnershipFields
    versions = TWO_VERSIONS
    permissions = needing("BucketOwnershipControls")

    def get(self, bucket: OwnBucket, resource: Resource[OwnershipFields]) -> Values | None:
        reply = bucket.find("get_bucket_ownership_controls", "OwnershipControlsNotFoundError")
        return self.api.from_api({"Rule": reply["OwnershipControls"]["Rules"][0]}) if reply else None

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        rule = self.api.to_api(values)["Rule"]
        bucket.call("put_bucket_ownership_controls", OwnershipControls={"Rules": [rule]})

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("delete_bucket_ownership_controls", "NoSuchBucket", "OwnershipControlsNotFoundError")


class Grantee(Fields):
    # S3 has stopped taking these.
    unsupported = ("emailAddress",)

    type: Annotated[Literal["CanonicalUser", "Group"] | None, Required()] = None
    id: Annotated[str | None, Default(None), Api("ID")] = None
    """An account's canonical id."""
    uri: Annotated[str | None, Default(None), Api("URI")] = None
    """A group's."""


class Grant(Fields):
    grantee: Annotated[Grantee | None, Required()] = None
    permission: Annotated[
        Literal["FULL_CONTROL", "READ", "READ_ACP", "WRITE", "WRITE_ACP"] | None, Required()
    ] = None


class Owner(Fields):
    id: Annotated[str | None, Required(), Sticky(), Api("ID")] = None
    display_name: Annotated[str | None, Unobserved()] = None
    """Only a note: S3 goes by the id."""


class AccessControlPolicy(Fields):
    grant: Annotated[list[Grant] | None, Unordered(), Sticky(), Api("Grants")] = None
    owner: Annotated[Owner | None, Required()] = None


class AclFields(OwnerFields):
    acl: Annotated[
        Literal["private", "public-read", "public-read-write", "authenticated-read", "log-delivery-write"]
        | None,
        Sticky(),
        Api(None),
    ] = None
    """A ready-made ACL, in place of accessControlPolicy."""
    access_control_policy: AccessControlPolicy | None = None


class BucketACL(Setting[AclFields]):
    """A bucket's ACL. Any but `private` needs BucketOwnershipControls that allow ACLs. Deleting this makes
    the bucket private."""

    model = AclFields
    versions = TWO_VERSIONS
    permissions = needing("BucketAcl")

    def check(self, resource: Resource[AclFields]) -> Problems:
        yield from super().check(resource)
        if "acl" in resource.values and "accessControlPolicy" in resource.values:
            yield "acl", "cannot stand beside accessControlPolicy"

    def orphan_effect(self, resource: Resource[AclFields]) -> str:
        return f"still decides who may use the bucket {self.identify(resource)}"

    def get(self, bucket: OwnBucket, resource: Resource[AclFields]) -> Values | None:
        reply = bucket.call("get_bucket_acl")
        grants = {
            (it["Grantee"].get("URI", "").removeprefix(GROUPS) or it["Grantee"].get("ID"), it["Permission"])
            for it in reply.get("Grants", ())
        }
        owner = {(reply["Owner"]["ID"], "FULL_CONTROL")}
        canned = next((name for name, others in CANNED.items() if grants == owner | others), None)
        return pruned({**self.api.from_api({"AccessControlPolicy": reply}), "acl": canned})

    def is_reset(self, bucket: OwnBucket, resource: Resource[AclFields], values: Values) -> bool:
        return values.get("acl") == "private"

    def redundant(self, values: Values) -> Iterable[str]:
        return ["accessControlPolicy"] if "acl" in values else []

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        if values.get("acl") != before.get("acl"):
            bucket.call("put_bucket_acl", ACL=values["acl"])
        else:
            bucket.call("put_bucket_acl", **pruned(self.api.to_api(values)))

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("put_bucket_acl", "NoSuchBucket", ACL="private")


class PartitionedPrefix(Fields):
    partition_date_source: Annotated[
        Literal["EventTime", "DeliveryTime"] | None, Required(), Default(None)
    ] = None


class SimplePrefix(Fields):
    pass


class KeyFormat(Fields):
    partitioned_prefix: PartitionedPrefix | None = None
    """Put logs in folders by account, region, bucket and day."""
    simple_prefix: SimplePrefix | None = None
    """Put them all under the prefix, which is the default. It is empty, so it is not checked for drift."""


class LoggingFields(OwnerFields):
    target_bucket: Annotated[str | None, Required(), Reference("s3.aws/Bucket")] = None
    """Where the logs go. It has to let `logging.s3.amazonaws.com` write."""
    target_prefix: Annotated[str | None, Default(None)] = None
    target_grant: Annotated[list[Grant] | None, Unordered(), Default(None), Api("TargetGrants")] = None
    """Who else may read the logs, where the target allows ACLs."""
    target_object_key_format: KeyFormat | None = None


class BucketLogging(Setting[LoggingFields]):
    """Has S3 log the requests to a bucket."""

    model = LoggingFields
    versions = TWO_VERSIONS
    permissions = needing("BucketLogging")

    def check(self, resource: Resource[LoggingFields]) -> Problems:
        yield from super().check(resource)
        if len(resource.values.get("targetObjectKeyFormat", ())) > 1:
            yield "targetObjectKeyFormat", "takes partitionedPrefix or simplePrefix, and not both"

    def get(self, bucket: OwnBucket, resource: Resource[LoggingFields]) -> Values | None:
        logging = bucket.call("get_bucket_logging").get("LoggingEnabled")
        return self.api.from_api(logging) if logging else None

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        logging: dict[str, Any] = {"TargetPrefix": "", **pruned(self.api.to_api(values))}
        if "targetObjectKeyFormat" in values:
            logging.setdefault("TargetObjectKeyFormat", {"SimplePrefix": {}})
        bucket.call("put_bucket_logging", BucketLoggingStatus={"LoggingEnabled": logging})

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("put_bucket_logging", "NoSuchBucket", BucketLoggingStatus={})
