"""Settings of a bucket. Each is one document that is read and written whole, and has the bucket's name."""

from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, ClassVar, Literal

from trueup.sdk import (
    Api,
    Default,
    Denied,
    Fields,
    Found,
    Immutable,
    JsonPolicy,
    Listed,
    Patch,
    Permissions,
    Reference,
    Rejected,
    Required,
    Resource,
    Unique,
    Unobserved,
    Unordered,
    Values,
    get_path,
    without_nulls,
)
from trueup_aws.cloud import Cloud
from trueup_aws.kind import TWO_VERSIONS, AwsKind, F, Problems, Region, given
from trueup_aws.s3.bucket import BUCKET_NAME, OwnBucket


class SettingFields(Fields):
    region: Region = None
    bucket: Annotated[
        str | None,
        Required(always=True),
        Immutable(),
        Reference("s3.aws/Bucket", "id", parent=True),
        Api(None),
    ] = None


class OwnerFields(SettingFields):
    expected_bucket_owner: Annotated[str | None, Unobserved()] = None
    """The account that the credentials must lead to. Another account's bucket is never touched."""


def needing(setting: str, *, delete: str = "") -> tuple[Permissions, ...]:
    """`setting` is as IAM spells it. For most, removing it counts as putting it."""
    put = f"Put{setting}"
    return (Permissions("s3:", read=f"GetBucketLocation Get{setting}", update=put, delete=delete or put),)


class Setting(AwsKind[F]):
    service = "s3"
    unique = Unique.EVERYWHERE
    status_fields: ClassVar[tuple[str, ...]] = ("id",)

    @abstractmethod
    def get(self, bucket: OwnBucket, resource: Resource[F]) -> Values | None:
        """The setting's own fields; None if the bucket does not have it."""

    def discover(self, cloud: Cloud, like: Resource[F]) -> Iterable[Listed]:
        return [Listed()]

    @abstractmethod
    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None: ...

    @abstractmethod
    def remove(self, bucket: OwnBucket) -> None: ...

    def is_reset(self, bucket: OwnBucket, resource: Resource[F], values: Values) -> bool:
        return False

    def status(self, bucket: OwnBucket) -> Values:
        return {"id": bucket.name}

    def identify(self, resource: Resource[F]) -> str:
        return resource.values.get("bucket") or _bucket_in(resource.external_name) or resource.manifest_name

    def check(self, resource: Resource[F]) -> Problems:
        yield from super().check(resource)
        bucket, annotated = self.identify(resource), _bucket_in(resource.external_name)
        if bucket.startswith("arn:"):
            # The SDK would take the host to call from it.
            yield "bucket", "is an ARN; give the bucket's name"
        # What is not a bucket's name may be the placeholder of a reference.
        if annotated and annotated != bucket and BUCKET_NAME.allows(bucket):
            yield "bucket", f"is {bucket!r}, but the external name says {annotated!r}"

    def read(self, cloud: Cloud, resource: Resource[F]) -> Found | None:
        bucket = self._bucket(cloud, resource).locate()
        values = self.get(bucket, resource) if bucket else None
        if bucket is None or values is None:
            return None
        return Found(
            external_name=bucket.name,
            values={**values, "bucket": bucket.name, "region": bucket.region},
            status=self.status(bucket),
            reset=self.is_reset(bucket, resource, values),
        )

    def create(self, cloud: Cloud, resource: Resource[F]) -> None:
        self.put(self._bucket(cloud, resource), without_nulls(resource.values), {})

    def update(self, cloud: Cloud, resource: Resource[F], patch: Patch) -> None:
        self.put(self._bucket(cloud, resource), patch.merged, patch.found.values)

    def delete(self, cloud: Cloud, resource: Resource[F], found: Found) -> None:
        if not found.reset:
            self.remove(self._bucket(cloud, resource))

    def _bucket(self, cloud: Cloud, resource: Resource[F]) -> OwnBucket:
        owner = resource.values.get("expectedBucketOwner")
        if owner and owner != cloud.account:
            raise Denied(f"expectedBucketOwner is {owner}, and the credentials are for {cloud.account}")
        return OwnBucket(cloud, self.identify(resource), self.region(resource))


def _bucket_in(external_name: str | None) -> str:
    """Crossplane writes `BUCKET,OWNER` for a setting that has expectedBucketOwner."""
    return (external_name or "").partition(",")[0]


class VersioningConfiguration(Fields):
    status: Annotated[Literal["Enabled", "Suspended", "Disabled"] | None, Required()] = None
    """`Disabled` is only for a bucket that has never had versioning."""
    mfa_delete: Annotated[Literal["Enabled", "Disabled"] | None, Immutable()] = None
    """Only checked: changing it takes the root user's MFA code."""


class VersioningFields(OwnerFields):
    unsupported = ("mfa",)

    versioning_configuration: Annotated[VersioningConfiguration | None, Required()] = None


class BucketVersioning(Setting[VersioningFields]):
    """Whether a bucket keeps old versions of its objects. Deleting this suspends it, and keeps them."""

    model = VersioningFields
    versions = TWO_VERSIONS
    usual: ClassVar[Values] = {"versioningConfiguration.mfaDelete": "Disabled"}
    permissions = (
        *needing("BucketVersioning"),
        Permissions("s3:", read="GetBucketObjectLockConfiguration"),
    )

    def get(self, bucket: OwnBucket, resource: Resource[VersioningFields]) -> Values | None:
        reply = bucket.call("get_bucket_versioning")
        if "Status" not in reply and _versioning(resource.values) != "Disabled":
            return None
        status, mfa_delete = reply.get("Status", "Disabled"), reply.get("MFADelete", "Disabled")
        return {"versioningConfiguration": {"status": status, "mfaDelete": mfa_delete}}

    def is_reset(self, bucket: OwnBucket, resource: Resource[VersioningFields], values: Values) -> bool:
        if _versioning(values) != "Enabled":
            return True
        # Object Lock forbids suspending, which would otherwise hold up the bucket's deletion for ever.
        with suppress(Denied):
            return bucket.has_object_lock()
        return False

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        status = _versioning(values)
        if status != "Disabled":
            bucket.call("put_bucket_versioning", VersioningConfiguration={"Status": status})
        elif _versioning(before) not in (None, "Disabled"):
            raise Rejected(f"{bucket.name} has had versioning, which S3 cannot disable again: use Suspended")

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("put_bucket_versioning", "NoSuchBucket", VersioningConfiguration={"Status": "Suspended"})


def _versioning(values: Values) -> str | None:
    status: str | None = get_path(values, ("versioningConfiguration", "status"))
    return status


class PublicAccessBlockFields(SettingFields):
    block_public_acls: Annotated[bool | None, Default(False)] = None
    """Refuse new ACLs that grant public access."""
    block_public_policy: Annotated[bool | None, Default(False)] = None
    """Refuse a new bucket policy that grants public access."""
    ignore_public_acls: Annotated[bool | None, Default(False)] = None
    """Give no effect to the public ACLs that exist."""
    restrict_public_buckets: Annotated[bool | None, Default(False)] = None
    """Under a public policy, let in only this account and AWS's services."""
    skip_destroy: Annotated[bool | None, Unobserved()] = None
    """Leave the block on the bucket when this resource is deleted."""


class BucketPublicAccessBlock(Setting[PublicAccessBlockFields]):
    """Keeps a bucket from being made public. AWS gives a new bucket one with everything on."""

    model = PublicAccessBlockFields
    permissions = needing("BucketPublicAccessBlock")

    def get(self, bucket: OwnBucket, resource: Resource[PublicAccessBlockFields]) -> Values | None:
        reply = bucket.find("get_public_access_block", "NoSuchPublicAccessBlockConfiguration")
        return self.api.from_api(reply["PublicAccessBlockConfiguration"]) if reply else None

    def is_reset(
        self, bucket: OwnBucket, resource: Resource[PublicAccessBlockFields], values: Values
    ) -> bool:
        return bool(resource.values.get("skipDestroy"))

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        switches = {name: False for name, field in self.schema.fields.items() if field.has(Default)}
        configuration = self.api.to_api({**switches, **values})
        bucket.call("put_public_access_block", PublicAccessBlockConfiguration=configuration)

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("delete_public_access_block", "NoSuchBucket", "NoSuchPublicAccessBlockConfiguration")


class DefaultEncryption(Fields):
    sse_algorithm: Annotated[
        Literal["AES256", "aws:kms", "aws:kms:dsse"] | None, Required(), Api("SSEAlgorithm")
    ] = None
    """`AES256` uses S3's own keys."""
    kms_master_key_id: Annotated[
        str | None, Reference("kms.aws/Key", "arn"), Default(None), Api("KMSMasterKeyID")
    ] = None
    """Left out, the KMS algorithms use the account's `aws/s3` key."""


class EncryptionRule(Fields):
    apply_server_side_encryption_by_default: DefaultEncryption | None = None
    """For an upload that asks for no encryption itself."""
    blocked_encryption_types: Annotated[
        list[Literal["NONE", "SSE-C"]] | None, Unordered(), Api("BlockedEncryptionTypes.EncryptionType")
    ] = None
    """`SSE-C` refuses uploads that bring their own key, and `NONE` allows them."""
    bucket_key_enabled: Annotated[bool | None, Default(False)] = None
    """Derive keys from one for the bucket, which saves calls to KMS."""


class EncryptionFields(OwnerFields):
    rule: Annotated[list[EncryptionRule] | None, Required(), Api("Rules")] = None
    """S3 takes exactly one."""


class BucketServerSideEncryptionConfiguration(Setting[EncryptionFields]):
    """How a bucket encrypts new objects. Deleting this goes back to S3's own keys."""

    model = EncryptionFields
    versions = TWO_VERSIONS
    permissions = needing("EncryptionConfiguration")

    def get(self, bucket: OwnBucket, resource: Resource[EncryptionFields]) -> Values | None:
        reply = bucket.find("get_bucket_encryption", "ServerSideEncryptionConfigurationNotFoundError")
        return self.api.from_api(reply["ServerSideEncryptionConfiguration"]) if reply else None

    def is_reset(self, bucket: OwnBucket, resource: Resource[EncryptionFields], values: Values) -> bool:
        algorithm = get_path(values, ("rule", 0, "applyServerSideEncryptionByDefault", "sseAlgorithm"))
        return algorithm in (None, "AES256")

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        # The rule is replaced whole, so what Git leaves to the cloud has to be sent back.
        current = get_path(before, ("rule", 0)) or {}
        kept = {name: value for name, value in current.items() if name != "bucketKeyEnabled"}
        rules = []
        for rule in values.get("rule", ()):
            default = given(rule.get("applyServerSideEncryptionByDefault", {}))
            rules.append({**kept, **given({**rule, "applyServerSideEncryptionByDefault": default})})
        configuration = self.api.to_api({"rule": rules})
        bucket.call("put_bucket_encryption", ServerSideEncryptionConfiguration=configuration)

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("delete_bucket_encryption", "NoSuchBucket")


class PolicyFields(SettingFields):
    policy: Annotated[str | None, Required(), JsonPolicy()] = None


class BucketPolicy(Setting[PolicyFields]):
    """Who may do what with a bucket and its objects."""

    model = PolicyFields
    permissions = needing("BucketPolicy", delete="DeleteBucketPolicy")

    def orphan_effect(self, resource: Resource[PolicyFields]) -> str:
        return f"still decides who may use the bucket {self.identify(resource)}"

    def get(self, bucket: OwnBucket, resource: Resource[PolicyFields]) -> Values | None:
        reply = bucket.find("get_bucket_policy", "NoSuchBucketPolicy")
        return self.api.from_api(reply) if reply else None

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        # S3 refuses a policy that starts with white space.
        bucket.call("put_bucket_policy", Policy=values.get("policy", "").strip())

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("delete_bucket_policy", "NoSuchBucket", "NoSuchBucketPolicy")
