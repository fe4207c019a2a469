"""The secret itself, which holds no value until a version is put in it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

from trueup.sdk import (
    Api,
    Busy,
    Default,
    Fields,
    Found,
    Immutable,
    Listed,
    Patch,
    Permissions,
    Reference,
    Rejected,
    Required,
    Resource,
    Sticky,
    Unobserved,
    Unordered,
)
from trueup_aws.arns import SameKey, require_local, resource_in
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.kind import AwsKind, NameRule, Problems, Region, TagMap, given, made_by_aws, tag_list, tag_map

ABSENT = ("ResourceNotFoundException",)
SHORTEST_WINDOW, LONGEST_WINDOW = 7, 30


def secret_in(name: str) -> str:
    """An ARN ends in the name, a hyphen and six characters that AWS picks."""
    if not name.startswith("arn:"):
        return name
    return re.sub(r"-[A-Za-z0-9]{6}$", "", resource_in(name).removeprefix("secret:"))


class Replica(Fields):
    region: Annotated[str | None, Required()] = None
    kms_key_id: Annotated[str | None, SameKey()] = None
    """A key in that region. To change it, take the replica out and add it again."""


class SecretFields(Fields):
    region: Region = None
    name: Annotated[str | None, Immutable()] = None
    """Left out, it is the name in the external name, or else the manifest's name."""
    tags: TagMap = None
    description: Annotated[str | None, Default(None)] = None
    kms_key_id: Annotated[str | None, SameKey(), Default(None), Reference("kms.aws/Key")] = None
    """Left out, it is the account's `aws/secretsmanager` key."""
    recovery_window_in_days: Annotated[int | None, Unobserved()] = None
    """For how long a deleted secret can be brought back: from 7 to 30, which is the default. Trueup never
    deletes one at once, so 0 gives 7."""
    replica: Annotated[list[Replica] | None, Unordered(), Default(None), Sticky(), Api(None)] = None
    """Copies in other regions. One that leaves the list is deleted at once."""
    force_overwrite_replica_secret: Annotated[bool | None, Unobserved()] = None
    """Let a new replica overwrite a secret of the same name in its region."""


class Secret(AwsKind[SecretFields]):
    """A secret in Secrets Manager. Its deletion is only scheduled, and a manifest that returns in time
    cancels it. Its external name is its ARN."""

    service = "secretsmanager"
    model = SecretFields
    holds_data = True
    name_field = "name"
    name_rule = NameRule(r"[\w/+=.@!-]{1,512}", "up to 512 letters, digits and any of /_+=.@-")
    status_fields = ("arn", "id")
    permissions = (
        Permissions(
            "secretsmanager:",
            read="DescribeSecret ListSecrets",
            create="CreateSecret",
            update="RestoreSecret TagResource UntagResource UpdateSecret",
            delete="DeleteSecret",
        ),
        Permissions(
            "secretsmanager:",
            when="replica",
            update="RemoveRegionsFromReplication ReplicateSecretToRegions",
            delete="RemoveRegionsFromReplication",
        ),
        Permissions("kms:", when="kmsKeyId replica.kmsKeyId", update="Decrypt Encrypt GenerateDataKey"),
    )

    def name_from(self, value: str) -> str:
        return secret_in(value)

    def identify(self, resource: Resource[SecretFields]) -> str:
        return resource.values.get("name") or secret_in(super().identify(resource))

    def check(self, resource: Resource[SecretFields]) -> Problems:
        yield from super().check(resource)
        if resource.external_name and secret_in(resource.external_name) != self.identify(resource):
            yield "name", f"the external name {resource.external_name} is that of another secret"
        window = resource.values.get("recoveryWindowInDays")
        if window and not SHORTEST_WINDOW <= window <= LONGEST_WINDOW:
            yield "recoveryWindowInDays", "must be from 7 to 30"
        regions = [self.region(resource), *(it.get("region") for it in resource.values.get("replica", ()))]
        if len(regions) != len(set(regions)):
            yield "replica", "names a region twice, or the secret's own"

    def orphan_effect(self, resource: Resource[SecretFields]) -> str:
        return "can still be read, and is still billed"

    def read(self, cloud: Cloud, resource: Resource[SecretFields]) -> Found | None:
        require_local(cloud, self.region(resource), resource.external_name)
        reply = self.client(cloud, resource).find("describe_secret", ABSENT, SecretId=self.identify(resource))
        return self._found(resource, reply) if reply else None

    def observe(self, cloud: Cloud, resources: Sequence[Resource[SecretFields]]) -> Mapping[str, Found]:
        return {
            secret["Name"]: self._found(like, secret)
            for like in resources[:1]
            for secret in self.client(cloud, like).collect("list_secrets", "SecretList", MaxResults=100)
            # The list says that a secret has replicas, but not where.
            if not secret.get("PrimaryRegion")
        }

    def discover(self, cloud: Cloud, like: Resource[SecretFields]) -> Iterable[Listed]:
        for it in self.client(cloud, like).collect("list_secrets", "SecretList"):
            is_store = "trueup-secret-store" in tag_map(it.get("Tags"))
            reason = "part of a Trueup secret store" if is_store else made_by_aws(it.get("OwningService"))
            yield Listed(it["Name"], left_out=reason)

    def create(self, cloud: Cloud, resource: Resource[SecretFields]) -> None:
        settings = {
            **self.api.to_api(resource.values),
            "ClientRequestToken": resource.token,
            "Name": self.identify(resource),
            "Tags": tag_list(resource.tags),
        }
        self.client(cloud, resource).call("create_secret", **given(settings))

    def update(self, cloud: Cloud, resource: Resource[SecretFields], patch: Patch) -> None:
        client, arn, wanted = self.client(cloud, resource), patch.found.external_name, patch.merged
        if patch.found.deletion_due:
            client.call("restore_secret", SecretId=arn)
        if patch.tags_to_remove:
            client.call("untag_resource", SecretId=arn, TagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            client.call("tag_resource", SecretId=arn, Tags=tag_list(patch.tags_to_set))
        if changes := self.api.to_api(patch.values):
            # An empty string clears either.
            client.call("update_secret", SecretId=arn, **{name: it or "" for name, it in changes.items()})
        if patch.touches("replica"):
            before, after = (
                {it["region"]: it.get("kmsKeyId") for it in values.get("replica", ())}
                for values in (patch.found.values, wanted)
            )
            _replicate(client, arn, before, after, bool(resource.fields.force_overwrite_replica_secret))

    def delete(self, cloud: Cloud, resource: Resource[SecretFields], found: Found) -> None:
        if found.reset:
            return
        client, arn = self.client(cloud, resource), found.external_name
        # Replicas have to go first, and have no recovery window.
        regions = {it["region"] for it in found.values.get("replica", ())}
        if others := regions - {it["region"] for it in resource.values.get("replica", ())}:
            raise Rejected(
                f"the secret has replicas that its manifest does not list, in {', '.join(sorted(others))}. "
                "Remove them first"
            )
        if regions:
            client.call("remove_regions_from_replication", SecretId=arn, RemoveReplicaRegions=sorted(regions))
        window = resource.values.get("recoveryWindowInDays", LONGEST_WINDOW) or SHORTEST_WINDOW
        try:
            client.find("delete_secret", ABSENT, SecretId=arn, RecoveryWindowInDays=window)
        except Rejected as refusal:
            raise Busy(f"its replicas are still going: {refusal}") if regions else refusal from None

    def _found(self, resource: Resource[SecretFields], secret: Reply) -> Found:
        arn, due, region = secret["ARN"], secret.get("DeletedDate"), self.region(resource)
        replicas = secret.get("ReplicationStatus") or ()
        failed = [
            f"the replica in {it['Region']} failed: {it.get('StatusMessage')}"
            for it in replicas
            if it.get("Status") == "Failed"
        ]
        values = {
            **self.api.from_api(secret),
            "region": region,
            "replica": [given({"region": it["Region"], "kmsKeyId": it.get("KmsKeyId")}) for it in replicas],
        }
        # A replica bears its primary's tags, and so its marks. Deleting it would not be scheduled.
        if secret.get("PrimaryRegion", region) != region:
            values["region"] = secret["PrimaryRegion"]
        return Found(
            external_name=arn,
            values={**given(values), "tags": tag_map(secret.get("Tags"))},
            status={"arn": arn, "id": arn},
            uid=arn,
            ready=not (due or failed),
            state="scheduled for deletion" if due else "; ".join(failed),
            reset=bool(due),
            deletion_due=str(due) if due else None,
        )


def _replicate(
    client: Client, arn: str, before: Mapping[str, str | None], after: Mapping[str, str | None], force: bool
) -> None:
    for region, key in after.items():
        if key and region in before and not SameKey().matches(key, before[region] or ""):
            raise Rejected(f"the replica in {region} cannot change its key: take it out, and add it again")
    if new := [given({"Region": it, "KmsKeyId": key}) for it, key in after.items() if it not in before]:
        client.call(
            "replicate_secret_to_regions",
            SecretId=arn,
            AddReplicaRegions=new,
            ForceOverwriteReplicaSecret=force,
        )
    if old := sorted(before.keys() - after.keys()):
        client.call("remove_regions_from_replication", SecretId=arn, RemoveReplicaRegions=old)
