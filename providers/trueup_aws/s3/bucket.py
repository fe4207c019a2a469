"""The bucket itself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from trueup.sdk import (
    CloudError,
    Denied,
    Fields,
    Found,
    Immutable,
    Listed,
    Patch,
    Permissions,
    Rejected,
    Resource,
    Result,
    Unique,
    Unobserved,
    Values,
    get_path,
)
from trueup_aws.bulk_tags import BULK_TAGS, tags_by_arn
from trueup_aws.cloud import Cloud, Reply
from trueup_aws.kind import (
    TWO_VERSIONS,
    WORTH_LISTING,
    AwsKind,
    NameRule,
    Region,
    TagMap,
    given,
    tag_list,
    tag_map,
)

BUCKET_NAME = NameRule(
    r"(?!.*\.\.)(?!\d+\.\d+\.\d+\.\d+$)[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]",
    "3 to 63 lower-case letters, digits, hyphens and single dots, with a letter or digit at each end",
)

BATCH_SIZE = 1000
BATCHES_PER_DELETE = 10


@dataclass(frozen=True)
class OwnBucket:
    """Calls on one bucket. Each names the owner, so S3 denies it if the bucket is another account's."""

    cloud: Cloud
    name: str
    region: str

    def locate(self) -> "OwnBucket | None":
        """The bucket in the region where it really is; None if there is no such bucket."""
        # Not HeadBucket: its errors have no body, so a proxy's 404 would pass for S3's own.
        try:
            reply = self.find("get_bucket_location", "NoSuchBucket")
        except Denied as error:
            raise Denied(f"{error} (the bucket {self.name} may belong to another account)") from None
        if reply is None:
            return None
        location = reply.get("LocationConstraint") or "us-east-1"
        return OwnBucket(self.cloud, self.name, "eu-west-1" if location == "EU" else location)

    def call(self, operation: str, **parameters: Any) -> Reply:
        return self.find(operation, **parameters) or {}

    def find(self, operation: str, *absent: str, **parameters: Any) -> Reply | None:
        return self.cloud.client("s3", self.region).find(
            operation, absent, Bucket=self.name, ExpectedBucketOwner=self.cloud.account, **parameters
        )

    def has_object_lock(self) -> bool:
        reply = self.find("get_object_lock_configuration", "ObjectLockConfigurationNotFoundError")
        return bool(get_path(reply, ("ObjectLockConfiguration", "ObjectLockEnabled")) == "Enabled")


class BucketFields(Fields):
    region: Region = None
    tags: TagMap = None
    bucket_namespace: Annotated[Literal["global", "account-regional"] | None, Unobserved()] = None
    """With `account-regional`, the name ends in `-ACCOUNT-REGION-an` and no other account can take it."""
    force_destroy: Annotated[bool | None, Unobserved()] = None
    """Let deleting the bucket delete every object in it first, old versions included."""
    object_lock_enabled: Annotated[bool | None, Immutable()] = None
    """Allow objects to be locked against deletion. This turns versioning on for good."""


class Bucket(AwsKind[BucketFields]):
    """An S3 bucket. Its versioning, encryption and policy are kinds of their own."""

    service = "s3"
    model = BucketFields
    versions = TWO_VERSIONS
    unique = Unique.EVERYWHERE
    name_rule = BUCKET_NAME
    status_fields = ("arn", "bucketDomainName", "bucketRegion", "bucketRegionalDomainName", "id")
    connection_keys = ("arn", "id", "region")
    permissions = (
        Permissions(
            "s3:",
            read="GetBucketLocation GetBucketObjectLockConfiguration GetBucketTagging ListAllMyBuckets",
            create="CreateBucket",
            update="PutBucketTagging TagResource UntagResource",
            delete="DeleteBucket",
        ),
        BULK_TAGS,
        Permissions(
            "s3:", when="objectLockEnabled", create="PutBucketObjectLockConfiguration PutBucketVersioning"
        ),
        Permissions("s3:", when="forceDestroy", delete="DeleteObject DeleteObjectVersion ListBucketVersions"),
    )

    def destroys_data(self, resource: Resource[BucketFields]) -> bool:
        return bool(resource.values.get("forceDestroy"))

    def orphan_effect(self, resource: Resource[BucketFields]) -> str:
        return "is still billed for what it stores"

    def read(self, cloud: Cloud, resource: Resource[BucketFields]) -> Found | None:
        bucket = OwnBucket(cloud, self.identify(resource), self.region(resource)).locate()
        return self._read_at(cloud, resource, bucket) if bucket else None

    def read_rest(self, cloud: Cloud, resource: Resource[BucketFields], listed: Found) -> Found | None:
        """Just after a create, which tells where the bucket is."""
        return self._read_at(cloud, resource, _bucket_of(cloud, listed))

    def _read_at(self, cloud: Cloud, resource: Resource[BucketFields], bucket: OwnBucket) -> Found:
        tagging = bucket.find("get_bucket_tagging", "NoSuchTagSet") or {}
        values: dict[str, Any] = {"region": bucket.region, "tags": tag_map(tagging.get("TagSet"))}
        # A call and a permission of its own, for a field that few manifests have.
        if resource.values.get("objectLockEnabled") is not None:
            values["objectLockEnabled"] = bucket.has_object_lock()
        return _found(cloud, bucket.name, values, _birth(cloud, bucket, resource, values["tags"]))

    def observe(self, cloud: Cloud, resources: Sequence[Resource[BucketFields]]) -> Mapping[str, Found]:
        wanted = {self.identify(it): it for it in resources if it.values.get("objectLockEnabled") is None}
        if len(wanted) < WORTH_LISTING:
            return {}
        region = self.region(resources[0])
        present = {
            _arn(cloud, it["Name"]): it["Name"]
            for it in _buckets_in(cloud, region)
            if it["Name"] in wanted and it.get("BucketRegion", region) == region
        }
        return {
            name: _found(cloud, name, {"region": region, "tags": tags}, _known_birth(wanted[name], tags))
            for arn, tags in tags_by_arn(cloud, "s3", region, list(present)).items()
            if (name := present.get(arn))
        }

    def discover(self, cloud: Cloud, like: Resource[BucketFields]) -> Iterable[Listed]:
        buckets = _buckets_in(cloud, self.region(like))
        # Object Lock is read only where it is named.
        return [Listed(it["Name"], {"objectLockEnabled": False}) for it in buckets]

    def create(self, cloud: Cloud, resource: Resource[BucketFields]) -> Result:
        name, region = self.identify(resource), self.region(resource)
        # S3 refuses to be told its original region.
        location = None if region == "us-east-1" else region
        configuration = given({"LocationConstraint": location, "Tags": tag_list(resource.tags)})
        settings = {
            "BucketNamespace": resource.fields.bucket_namespace,
            "CreateBucketConfiguration": configuration,
            "ObjectLockEnabledForBucket": resource.fields.object_lock_enabled or None,
        }
        self.client(cloud, resource).call("create_bucket", Bucket=name, **given(settings))
        return Result(
            found=Found(external_name=name, values={"region": region}, unlisted=frozenset({"tags"}))
        )

    def update(self, cloud: Cloud, resource: Resource[BucketFields], patch: Patch) -> None:
        if not patch.touches("tags"):
            return
        bucket = _bucket_of(cloud, patch.found)
        try:
            # A put replaces the whole set, and has to repeat even the aws:* tags.
            if tags := patch.merged.get("tags"):
                bucket.call("put_bucket_tagging", Tagging={"TagSet": tag_list(tags)})
            else:
                bucket.call("delete_bucket_tagging")
        except Rejected as refusal:
            try:
                _tag_through_control(cloud, bucket, patch)
            except (Rejected, Denied) as second:
                raise Rejected(f"{refusal}; and through S3 Control: {second}") from None

    def delete(self, cloud: Cloud, resource: Resource[BucketFields], found: Found) -> None:
        bucket = _bucket_of(cloud, found)
        if not resource.fields.force_destroy or _empty(bucket):
            bucket.find("delete_bucket", "NoSuchBucket")


def _arn(cloud: Cloud, name: str) -> str:
    return f"arn:{cloud.partition}:s3:::{name}"


def _buckets_in(cloud: Cloud, region: str) -> list[Reply]:
    return cloud.client("s3", region).collect("list_buckets", "Buckets", BucketRegion=region, MaxBuckets=1000)


def _found(cloud: Cloud, name: str, values: Values, birth: Values | None) -> Found:
    arn, region = _arn(cloud, name), values["region"]
    return Found(
        external_name=name,
        values=values,
        uid=birth["created"] if birth else None,
        private=birth,
        status={
            "arn": arn,
            "bucketDomainName": f"{name}.s3.{cloud.dns_suffix}",
            "bucketRegion": region,
            "bucketRegionalDomainName": f"{name}.s3.{region}.{cloud.dns_suffix}",
            "id": name,
        },
        connection={"arn": arn, "id": name, "region": region},
        unreadable=frozenset() if "objectLockEnabled" in values else frozenset({("objectLockEnabled",)}),
    )


def _tag_through_control(cloud: Cloud, bucket: OwnBucket, patch: Patch) -> None:
    """A bucket whose tags control access (ABAC) refuses the usual calls."""
    control = cloud.client("s3control", bucket.region)
    target = {"AccountId": cloud.account, "ResourceArn": patch.found.status["arn"]}
    if patch.tags_to_set:
        control.call("tag_resource", Tags=tag_list(patch.tags_to_set), **target)
    if patch.tags_to_remove:
        control.call("untag_resource", TagKeys=patch.tags_to_remove, **target)


def _birth(cloud: Cloud, bucket: OwnBucket, resource: Resource[BucketFields], tags: Values) -> Values | None:
    """When a bucket that we made was made. One careless put wipes every tag, and this shows it is still ours.

    It takes a call of its own, so it is asked again only when the tags have changed.
    """
    if not resource.token:
        return None
    if known := _known_birth(resource, tags):
        return known
    try:
        listed = cloud.client("s3", bucket.region).collect("list_buckets", "Buckets", Prefix=bucket.name)
    except Denied:
        listed = []
    created = next((it["CreationDate"].isoformat() for it in listed if it["Name"] == bucket.name), None)
    return {"version": 1, "tags": tags, "created": created}


def _known_birth(resource: Resource[BucketFields], tags: Values) -> Values | None:
    birth = resource.private
    return birth if resource.token and tags and birth and birth["tags"] == tags else None


def _bucket_of(cloud: Cloud, found: Found) -> OwnBucket:
    return OwnBucket(cloud, found.external_name, found.values["region"])


def _empty(bucket: OwnBucket) -> bool:
    """Delete a bounded number of objects, so that no worker is held for hours. True once none is left."""
    for _ in range(BATCHES_PER_DELETE):
        page = bucket.find("list_object_versions", "NoSuchBucket", MaxKeys=BATCH_SIZE) or {}
        objects = [
            {"Key": item["Key"], "VersionId": item["VersionId"]}
            for item in (*page.get("Versions", ()), *page.get("DeleteMarkers", ()))
        ]
        if not objects:
            return True
        reply = bucket.call("delete_objects", Delete={"Objects": objects, "Quiet": True})
        if failures := reply.get("Errors"):
            first = failures[0]
            sort = Denied if first.get("Code") == "AccessDenied" else CloudError
            raise sort(
                f"s3:DeleteObjects: {len(failures)} of {len(objects)} objects in {bucket.name} were not "
                f"deleted, such as {first.get('Key')!r}: {first.get('Code')}: {first.get('Message')}"
            )
    return False
