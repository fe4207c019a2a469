"""KMS keys and their aliases."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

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
    Result,
    Sticky,
    Unobserved,
    Values,
)
from trueup_aws.arns import SameKey, key_in, require_local
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.kind import AwsKind, NameRule, Problems, Region, TagMap, given, made_by_aws

ABSENT = ("NotFoundException",)
DOOMED = ("PendingDeletion", "PendingReplicaDeletion")
LONGEST_WINDOW = 30


class KeyFields(Fields):
    region: Region = None
    tags: TagMap = None
    description: Annotated[str | None, Default(None)] = None
    policy: Annotated[str | None, JsonPolicy(), Sticky()] = None
    """Left out of a new key, the account's IAM policies decide."""
    bypass_policy_lockout_safety_check: Annotated[bool | None, Unobserved()] = None
    """Accept a policy that nobody could change again."""
    is_enabled: Annotated[bool | None, Default(True), Api(None)] = None
    """A disabled key decrypts nothing."""
    enable_key_rotation: Annotated[bool | None, Default(False), Api(None)] = None
    rotation_period_in_days: Annotated[int | None, Default(365), Api(None)] = None
    """From 90 to 2560."""
    deletion_window_in_days: Annotated[int | None, Unobserved()] = None
    """For how long a deleted key can be brought back: from 7 to 30, which is the default."""

    customer_master_key_spec: Annotated[str | None, Immutable(), Api("KeySpec")] = None
    """Such as `SYMMETRIC_DEFAULT` or `RSA_4096`."""
    key_usage: Annotated[
        Literal[
            "ENCRYPT_DECRYPT",
            "SIGN_VERIFY",
            "GENERATE_VERIFY_MAC",
            "KEY_AGREEMENT",
            "ENCAPSULATE_DECAPSULATE",
        ]
        | None,
        Immutable(),
    ] = None
    """Left out, it is `ENCRYPT_DECRYPT`, for an asymmetric key too."""
    multi_region: Annotated[bool | None, Immutable(), Default(False)] = None
    custom_key_store_id: Annotated[str | None, Immutable()] = None
    xks_key_id: Annotated[str | None, Immutable()] = None
    """The key in an external key store that this one stands for."""


class Key(AwsKind[KeyFields]):
    """A KMS key. Its deletion is only scheduled, and a manifest that returns in time cancels it."""

    service = "kms"
    model = KeyFields
    holds_data = True
    named_by_cloud = True
    status_fields = ("arn", "id", "keyId")
    usual: ClassVar[Values] = {"customerMasterKeySpec": "SYMMETRIC_DEFAULT", "keyUsage": "ENCRYPT_DECRYPT"}
    permissions = (
        Permissions(
            "kms:",
            read="DescribeKey GetKeyPolicy GetKeyRotationStatus ListKeys ListResourceTags",
            create="CreateKey",
            update=(
                "CancelKeyDeletion DisableKey DisableKeyRotation EnableKey EnableKeyRotation TagResource"
                " UntagResource UpdateKeyDescription"
            ),
            delete="ScheduleKeyDeletion",
            discover="ListAliases",
        ),
        Permissions("kms:", when="policy", update="PutKeyPolicy"),
        Permissions("iam:", when="multiRegion", create="CreateServiceLinkedRole"),
    )

    def name_from(self, value: str) -> str:
        return key_in(value)

    def identify(self, resource: Resource[KeyFields]) -> str | None:  # type: ignore[override]
        return key_in(resource.external_name) if resource.external_name else None

    def check(self, resource: Resource[KeyFields]) -> Problems:
        yield from super().check(resource)
        values = resource.values
        if key_in(resource.external_name or "").startswith("alias/"):
            yield "", "the external name must be the key's id, since an alias can be pointed at another key"
        if not 7 <= values.get("deletionWindowInDays", LONGEST_WINDOW) <= LONGEST_WINDOW:
            yield "deletionWindowInDays", "must be from 7 to 30"
        if not 90 <= values.get("rotationPeriodInDays", 365) <= 2560:
            yield "rotationPeriodInDays", "must be from 90 to 2560"
        elif "rotationPeriodInDays" in values and "enableKeyRotation" not in values:
            yield "rotationPeriodInDays", "needs enableKeyRotation"
        if "xksKeyId" in values and "customKeyStoreId" not in values:
            yield "xksKeyId", "needs customKeyStoreId"

    def orphan_effect(self, resource: Resource[KeyFields]) -> str:
        return "still decrypts, and is still billed"

    def read(self, cloud: Cloud, resource: Resource[KeyFields]) -> Found | None:
        require_local(cloud, self.region(resource), resource.external_name)
        kms = self.client(cloud, resource)
        reply = kms.find("describe_key", ABSENT, KeyId=self.identify(resource))
        return self._found(kms, resource, reply["KeyMetadata"]) if reply else None

    def search(self, cloud: Cloud, like: Resource[KeyFields], tags: Mapping[str, str]) -> Sequence[Found]:
        kms, keys, hidden = self.client(cloud, like), [], None
        for listed in kms.collect("list_keys", "Keys", Limit=1000):
            try:
                if tags.items() <= _tags(kms, listed["KeyId"]).items():
                    keys.append(kms.call("describe_key", KeyId=listed["KeyId"])["KeyMetadata"])
            except Denied as denial:
                if not _is_managed_by_aws(kms, listed["KeyId"]):
                    hidden = denial
        # Others' keys often shut us out. That matters only while a create of ours may have gone through.
        if hidden and like.token and not keys:
            raise Denied(f"a key that cannot be read may be the one that an earlier try made: {hidden}")
        live = [key for key in keys if key["KeyState"] not in DOOMED]
        # A deleted key comes back for the manifest that it was made for, and for no other.
        chosen = live or (keys if "trueup-resource" in tags else [])
        return [self._found(kms, like, key) for key in chosen]

    def discover(self, cloud: Cloud, like: Resource[KeyFields]) -> Iterable[Listed]:
        kms = self.client(cloud, like)
        aliases = {
            key_in(it.get("TargetKeyId", "")): it["AliasName"].removeprefix("alias/")
            for it in kms.collect("list_aliases", "Aliases")
        }
        for key in kms.collect("list_keys", "Keys"):
            alias = aliases.get(key["KeyId"], "")
            yield Listed(key["KeyId"], name=alias, left_out=made_by_aws(alias.startswith("aws/")))

    def create(self, cloud: Cloud, resource: Resource[KeyFields]) -> Result:
        fields = resource.fields
        settings = {
            # KMS has this default only for a symmetric key. Upbound has it for any.
            **self.api.to_api({"keyUsage": "ENCRYPT_DECRYPT", **resource.values}),
            "BypassPolicyLockoutSafetyCheck": fields.bypass_policy_lockout_safety_check,
            "Tags": _tag_list(resource.tags),
        }
        if fields.custom_key_store_id:
            settings["Origin"] = "EXTERNAL_KEY_STORE" if fields.xks_key_id else "AWS_CLOUDHSM"
        reply = self.client(cloud, resource).call("create_key", **given(settings))
        return Result(external_name=reply["KeyMetadata"]["KeyId"])

    def update(self, cloud: Cloud, resource: Resource[KeyFields], patch: Patch) -> None:
        kms, key, wanted = self.client(cloud, resource), patch.found.external_name, patch.merged
        rotates = patch.touches("enableKeyRotation", "rotationPeriodInDays")
        enabled = patch.found.values["isEnabled"]
        stays_enabled = wanted.get("isEnabled", True)
        if patch.found.reset:
            kms.call("cancel_key_deletion", KeyId=key)
        if patch.found.deletion_due:
            # Cancelling leaves it disabled.
            stays_enabled = resource.values.get("isEnabled", True)
        if stays_enabled and not enabled:
            kms.call("enable_key", KeyId=key)

        if patch.tags_to_remove:
            kms.call("untag_resource", KeyId=key, TagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            kms.call("tag_resource", KeyId=key, Tags=_tag_list(patch.tags_to_set))
        if patch.touches("description"):
            kms.call("update_key_description", KeyId=key, Description=wanted.get("description", ""))
        # A disabled key's rotation cannot be changed, so this lies between enabling and disabling.
        if rotates and wanted.get("enableKeyRotation"):
            period = given({"RotationPeriodInDays": wanted.get("rotationPeriodInDays")})
            kms.call("enable_key_rotation", KeyId=key, **period)
        elif rotates:
            kms.call("disable_key_rotation", KeyId=key)
        if enabled and not stays_enabled:
            kms.call("disable_key", KeyId=key)
        # Last, since the new policy may allow none of the above.
        if patch.touches("policy") and wanted.get("policy"):
            kms.call(
                "put_key_policy",
                KeyId=key,
                PolicyName="default",
                Policy=wanted["policy"],
                BypassPolicyLockoutSafetyCheck=bool(resource.fields.bypass_policy_lockout_safety_check),
            )

    def delete(self, cloud: Cloud, resource: Resource[KeyFields], found: Found) -> None:
        if not found.reset:
            window = resource.fields.deletion_window_in_days or LONGEST_WINDOW
            self.client(cloud, resource).find(
                "schedule_key_deletion", ABSENT, KeyId=found.external_name, PendingWindowInDays=window
            )

    def _found(self, kms: Client, resource: Resource[KeyFields], key: Reply) -> Found:
        name, state = key["KeyId"], key["KeyState"]
        values: dict[str, Any] = {
            **given(self.api.from_api(key)),
            **given({"xksKeyId": key.get("XksKeyConfiguration", {}).get("Id")}),
            "region": self.region(resource),
            "isEnabled": state not in ("Disabled", *DOOMED),
            "policy": kms.call("get_key_policy", KeyId=name, PolicyName="default")["Policy"],
            "tags": _tags(kms, name),
            "enableKeyRotation": False,
        }
        if key.get("KeySpec") == "SYMMETRIC_DEFAULT" and key.get("Origin", "AWS_KMS") == "AWS_KMS":
            rotation = kms.call("get_key_rotation_status", KeyId=name)
            values["enableKeyRotation"] = rotation["KeyRotationEnabled"]
            values |= given({"rotationPeriodInDays": rotation.get("RotationPeriodInDays")})

        # Bringing it back takes two calls. The note outlives a crash between them.
        is_off = state == "Disabled" and resource.values.get("isEnabled") is False
        due = str(key.get("DeletionDate") or "after its replicas") if state in DOOMED else None
        if state == "Disabled" and not is_off:
            due = (resource.private or {}).get("due")
        rests = resource.values.get("enableKeyRotation", values["enableKeyRotation"]) is False
        return Found(
            external_name=name,
            values=values,
            status={"arn": key["Arn"], "id": name, "keyId": name},
            ready=state == "Enabled" or is_off,
            busy=state in ("Creating", "Updating"),
            state=state,
            reset=state in DOOMED,
            deletion_due=due,
            private={"version": 1, "due": due},
            unreadable=frozenset({("rotationPeriodInDays",)} if rests else ()),
        )


def _tags(kms: Client, key: str) -> dict[str, str]:
    return {tag["TagKey"]: tag["TagValue"] for tag in kms.collect("list_resource_tags", "Tags", KeyId=key)}


def _tag_list(tags: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"TagKey": key, "TagValue": value} for key, value in tags.items()]


def _is_managed_by_aws(kms: Client, key: str) -> bool:
    try:
        return bool(kms.call("describe_key", KeyId=key)["KeyMetadata"].get("KeyManager") == "AWS")
    except Denied:
        return False


class AliasFields(Fields):
    region: Region = None
    target_key_id: Annotated[str | None, Required(), SameKey(), Reference("kms.aws/Key", parent=True)] = None


class Alias(AwsKind[AliasFields]):
    """A name for a KMS key, which can be pointed at another. Its external name is what follows `alias/`."""

    service = "kms"
    model = AliasFields
    name_rule = NameRule(r"[\w/:-]{1,250}", "up to 250 letters, digits and any of /_-:")
    status_fields = ("arn", "id", "targetKeyArn")
    permissions = (
        Permissions(
            "kms:", read="ListAliases", create="CreateAlias", update="UpdateAlias", delete="DeleteAlias"
        ),
    )

    def identify(self, resource: Resource[AliasFields]) -> str:
        return super().identify(resource).removeprefix("alias/")

    def read(self, cloud: Cloud, resource: Resource[AliasFields]) -> Found | None:
        name, wanted = self.identify(resource), resource.fields.target_key_id
        found = self.observe(cloud, [resource]).get(name)
        # It passes for ours if the key in Git is, which says nothing of an alias for some other key.
        is_known = resource.token or resource.private or resource.external_name
        if found and wanted and not is_known and key_in(wanted) != found.values["targetKeyId"]:
            raise Rejected(
                f"alias/{name} already exists, for the key {found.values['targetKeyId']}; to point it at "
                f"another, annotate the manifest `crossplane.io/external-name: {name}`"
            )
        return found

    def observe(self, cloud: Cloud, resources: Sequence[Resource[AliasFields]]) -> Mapping[str, Found]:
        found = {}
        for like in resources[:1]:
            for alias in self.client(cloud, like).collect("list_aliases", "Aliases", Limit=100):
                if key := key_in(alias.get("TargetKeyId", "")):
                    name, arn = alias["AliasName"].removeprefix("alias/"), alias["AliasArn"]
                    key_arn = f"{arn.partition(':alias/')[0]}:key/{key}"
                    found[name] = Found(
                        external_name=name,
                        values={"region": self.region(like), "targetKeyId": key},
                        status={"arn": arn, "id": alias["AliasName"], "targetKeyArn": key_arn},
                        private={"version": 1},
                    )
        return found

    def discover(self, cloud: Cloud, like: Resource[AliasFields]) -> Iterable[Listed]:
        aliases = self.client(cloud, like).collect("list_aliases", "Aliases", KeyId=like.fields.target_key_id)
        names = [it["AliasName"].removeprefix("alias/") for it in aliases]
        return [Listed(name, name=name) for name in names]

    def create(self, cloud: Cloud, resource: Resource[AliasFields]) -> None:
        self._point(cloud, resource, "create_alias", resource.values["targetKeyId"])

    def update(self, cloud: Cloud, resource: Resource[AliasFields], patch: Patch) -> None:
        self._point(cloud, resource, "update_alias", patch.merged["targetKeyId"])

    def delete(self, cloud: Cloud, resource: Resource[AliasFields], found: Found) -> None:
        self.client(cloud, resource).find("delete_alias", ABSENT, AliasName=found.status["id"])

    def _point(self, cloud: Cloud, resource: Resource[AliasFields], operation: str, key: str) -> None:
        name = f"alias/{self.identify(resource)}"
        self.client(cloud, resource).call(operation, AliasName=name, TargetKeyId=key)


KINDS = [Alias(), Key()]
