"""Managed policies."""

from collections.abc import Iterable
from typing import Annotated, ClassVar

from trueup.sdk import (
    Api,
    Fields,
    Found,
    Immutable,
    JsonPolicy,
    Listed,
    Patch,
    Permissions,
    Rejected,
    Required,
    Resource,
    Values,
)
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.iam.entity import ABSENT, LONG_NAME, Entity, EntityPath, document_text
from trueup_aws.kind import TagMap, given, tag_list, tag_map

MAX_VERSIONS = 5


class PolicyFields(Fields):
    unsupported = ("delayAfterPolicyCreationInMs",)

    policy: Annotated[str | None, Required(), JsonPolicy(), Api("PolicyDocument")] = None
    """Each change makes a new version. IAM keeps five, so the oldest makes room."""
    description: Annotated[str | None, Immutable()] = None
    path: EntityPath = None
    """Comes before the name in the ARN, as in `/team/`."""
    tags: TagMap = None


class Policy(Entity[PolicyFields]):
    """A managed IAM policy. It is not deleted while anything uses it."""

    model = PolicyFields
    name_rule = LONG_NAME
    status_fields = ("arn", "attachmentCount", "id", "policyId")
    usual: ClassVar[Values] = {"path": "/"}
    permissions = (
        Permissions(
            "iam:",
            read="GetPolicy GetPolicyVersion ListPolicies",
            create="CreatePolicy",
            update="CreatePolicyVersion DeletePolicyVersion ListPolicyVersions TagPolicy UntagPolicy",
            delete="DeletePolicy DeletePolicyVersion ListPolicyVersions",
        ),
    )

    def orphan_effect(self, resource: Resource[PolicyFields]) -> str:
        return "still applies to whatever it is attached to"

    def read(self, cloud: Cloud, resource: Resource[PolicyFields]) -> Found | None:
        policy = self._locate(cloud, resource)
        if policy is None:
            return None
        self.require_spelling(resource, policy["PolicyName"])
        arn = policy["Arn"]
        version = self.client(cloud, resource).call(
            "get_policy_version", PolicyArn=arn, VersionId=policy["DefaultVersionId"]
        )
        return Found(
            external_name=policy["PolicyName"],
            values={
                **self.api.from_api(policy),
                "policy": document_text(version["PolicyVersion"]["Document"]),
                "tags": tag_map(policy.get("Tags")),
            },
            status={
                "arn": arn,
                "attachmentCount": policy.get("AttachmentCount", 0),
                "id": arn,
                "policyId": policy["PolicyId"],
            },
            uid=policy["PolicyId"],
            raw=policy,
        )

    def discover(self, cloud: Cloud, like: Resource[PolicyFields]) -> Iterable[Listed]:
        policies = self.client(cloud, like).collect("list_policies", "Policies", Scope="Local")
        return [Listed(it["PolicyName"], {"path": it["Path"]}) for it in policies]

    def create(self, cloud: Cloud, resource: Resource[PolicyFields]) -> None:
        settings = given({**self.api.to_api(resource.values), "Tags": tag_list(resource.tags)})
        settings["PolicyDocument"] = settings.get("PolicyDocument", "").strip()
        self.client(cloud, resource).call("create_policy", PolicyName=self.identify(resource), **settings)

    def update(self, cloud: Cloud, resource: Resource[PolicyFields], patch: Patch) -> None:
        iam, arn = self.client(cloud, resource), patch.found.status["arn"]
        if patch.tags_to_remove:
            iam.call("untag_policy", PolicyArn=arn, TagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            iam.call("tag_policy", PolicyArn=arn, Tags=tag_list(patch.tags_to_set))
        if patch.touches("policy"):
            spare = _spare_versions(iam, arn)
            if len(spare) + 1 >= MAX_VERSIONS:
                iam.find("delete_policy_version", ABSENT, PolicyArn=arn, VersionId=spare[0])
            document = patch.merged.get("policy", "").strip()
            iam.call("create_policy_version", PolicyArn=arn, PolicyDocument=document, SetAsDefault=True)

    def delete(self, cloud: Cloud, resource: Resource[PolicyFields], found: Found) -> None:
        # IAM would refuse too, but only after the old versions were gone.
        uses = found.raw.get("AttachmentCount", 0) + found.raw.get("PermissionsBoundaryUsageCount", 0)
        if uses:
            raise Rejected(
                f"the policy {found.external_name} is still used by {uses} of the account's roles, users "
                "and groups. Detach it first"
            )
        iam, arn = self.client(cloud, resource), found.status["arn"]
        for version in _spare_versions(iam, arn):
            iam.find("delete_policy_version", ABSENT, PolicyArn=arn, VersionId=version)
        iam.find("delete_policy", ABSENT, PolicyArn=arn)

    def _locate(self, cloud: Cloud, resource: Resource[PolicyFields]) -> Reply | None:
        iam, name = self.client(cloud, resource), self.identify(resource)
        path = resource.values.get("path") or "/"
        expected = f"arn:{cloud.partition}:iam::{cloud.account}:policy{path}{name}"
        reply = iam.find("get_policy", ABSENT, PolicyArn=expected)
        if reply is None:
            # The ARN holds the path, but a name is unique across all paths.
            for policy in iam.collect("list_policies", "Policies", Scope="Local", MaxItems=1000):
                if policy["PolicyName"].lower() == name.lower():
                    reply = iam.find("get_policy", ABSENT, PolicyArn=policy["Arn"])
        return reply["Policy"] if reply else None


def _spare_versions(iam: Client, arn: str) -> list[str]:
    """The versions that are not in force, oldest first."""
    versions = (iam.find("list_policy_versions", ABSENT, PolicyArn=arn) or {}).get("Versions", ())
    spare = [version["VersionId"] for version in versions if not version["IsDefaultVersion"]]
    return sorted(spare, key=lambda version: int(version.lstrip("v").partition(".")[0]))
