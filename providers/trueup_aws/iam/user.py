"""Users, and the managed policies that are attached to them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

from trueup.sdk import (
    Api,
    Default,
    Fields,
    Found,
    Immutable,
    Listed,
    Patch,
    Permissions,
    Reference,
    Required,
    Resource,
    Unobserved,
)
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.iam.attachment import Attachment, PolicyArn
from trueup_aws.iam.entity import ABSENT, ENTITY_NAME, Entity, details
from trueup_aws.kind import TagMap, given, tag_list, tag_map

UserName = Annotated[
    str | None, Required(always=True), Immutable(), Reference("iam.aws/User", parent=True), Api("UserName")
]

# What IAM wants gone before it deletes a user: how to list it, how to remove one, and what names one.
BELONGINGS = (
    ("list_access_keys", "AccessKeyMetadata", "delete_access_key", "AccessKeyId"),
    ("list_mfa_devices", "MFADevices", "deactivate_mfa_device", "SerialNumber"),
    ("list_signing_certificates", "Certificates", "delete_signing_certificate", "CertificateId"),
    ("list_ssh_public_keys", "SSHPublicKeys", "delete_ssh_public_key", "SSHPublicKeyId"),
    ("list_groups_for_user", "Groups", "remove_user_from_group", "GroupName"),
    ("list_attached_user_policies", "AttachedPolicies", "detach_user_policy", "PolicyArn"),
    ("list_user_policies", "PolicyNames", "delete_user_policy", "PolicyName"),
)


class UserFields(Fields):
    path: Annotated[str | None, Default("/")] = None
    """Comes before the name in the ARN, as in `/team/`. Changing it changes the ARN."""
    permissions_boundary: Annotated[str | None, Default(None), Api(None)] = None
    """The ARN of a policy that caps what the user's other policies can grant."""
    force_destroy: Annotated[bool | None, Unobserved()] = None
    """Let deleting the user also remove its password, keys, devices, groups and policies."""
    tags: TagMap = None


class User(Entity[UserFields]):
    """An IAM user."""

    model = UserFields
    name_rule = ENTITY_NAME
    status_fields = ("arn", "id", "uniqueId")
    permissions = (
        Permissions(
            "iam:",
            read="GetAccountAuthorizationDetails GetUser",
            create="CreateUser",
            update="DeleteUserPermissionsBoundary TagUser UntagUser UpdateUser",
            delete="DeleteUser",
            discover="ListUsers",
        ),
        Permissions("iam:", when="permissionsBoundary", update="PutUserPermissionsBoundary"),
        Permissions(
            "iam:",
            when="forceDestroy",
            delete=(
                "DeactivateMFADevice DeleteAccessKey DeleteLoginProfile DeleteSigningCertificate"
                " DeleteSSHPublicKey DeleteUserPolicy DetachUserPolicy ListAccessKeys"
                " ListAttachedUserPolicies ListGroupsForUser ListMFADevices ListSigningCertificates"
                " ListSSHPublicKeys ListUserPolicies RemoveUserFromGroup"
            ),
        ),
    )

    def destroys_data(self, resource: Resource[UserFields]) -> bool:
        return bool(resource.values.get("forceDestroy"))

    def orphan_effect(self, resource: Resource[UserFields]) -> str:
        return "can still sign in, with all its permissions"

    def read(self, cloud: Cloud, resource: Resource[UserFields]) -> Found | None:
        reply = self.client(cloud, resource).find("get_user", ABSENT, UserName=self.identify(resource))
        if reply is None:
            return None
        self.require_spelling(resource, reply["User"]["UserName"])
        return _found(reply["User"])

    def observe(self, cloud: Cloud, resources: Sequence[Resource[UserFields]]) -> Mapping[str, Found]:
        return {user["UserName"]: _found(user) for user in details(cloud, "User", len(resources))}

    def discover(self, cloud: Cloud, like: Resource[UserFields]) -> Iterable[Listed]:
        return [Listed(it["UserName"]) for it in self.client(cloud, like).collect("list_users", "Users")]

    def create(self, cloud: Cloud, resource: Resource[UserFields]) -> None:
        settings = {
            "Path": resource.fields.path,
            "PermissionsBoundary": resource.fields.permissions_boundary,
            "Tags": tag_list(resource.tags),
        }
        self.client(cloud, resource).call("create_user", UserName=self.identify(resource), **given(settings))

    def update(self, cloud: Cloud, resource: Resource[UserFields], patch: Patch) -> None:
        iam, name, wanted = self.client(cloud, resource), patch.found.external_name, patch.merged
        if patch.tags_to_remove:
            iam.call("untag_user", UserName=name, TagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            iam.call("tag_user", UserName=name, Tags=tag_list(patch.tags_to_set))
        if patch.touches("path"):
            iam.call("update_user", UserName=name, NewPath=wanted["path"])
        if patch.touches("permissionsBoundary"):
            if boundary := wanted.get("permissionsBoundary"):
                iam.call("put_user_permissions_boundary", UserName=name, PermissionsBoundary=boundary)
            else:
                iam.call("delete_user_permissions_boundary", UserName=name)

    def delete(self, cloud: Cloud, resource: Resource[UserFields], found: Found) -> None:
        iam = self.client(cloud, resource)
        if resource.fields.force_destroy:
            _strip(iam, found.external_name)
        iam.find("delete_user", ABSENT, UserName=found.external_name)


def _found(user: Reply) -> Found:
    name, boundary = user["UserName"], user.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
    return Found(
        external_name=name,
        values={
            **given({"path": user["Path"], "permissionsBoundary": boundary}),
            "tags": tag_map(user.get("Tags")),
        },
        status={"arn": user["Arn"], "id": name, "uniqueId": user["UserId"]},
        uid=user["UserId"],
    )


def _strip(iam: Client, user: str) -> None:
    """The ways to sign in go first, so that no denial is lifted from a user who can still act."""
    iam.find("delete_login_profile", ABSENT, UserName=user)
    for listing, key, removal, member in BELONGINGS:
        for item in iam.collect(listing, key, UserName=user):
            iam.find(
                removal, ABSENT, UserName=user, **{member: item if isinstance(item, str) else item[member]}
            )


class UserAttachmentFields(Fields):
    user: UserName = None
    """The user's name, not its ARN."""
    policy_arn: PolicyArn = None


class UserPolicyAttachment(Attachment[UserAttachmentFields]):
    """Gives a user the permissions of one managed policy. Its external name is `USER/POLICY_ARN`."""

    model = UserAttachmentFields
    holder = "user"
    permissions = (
        Permissions(
            "iam:",
            read="GetAccountAuthorizationDetails ListAttachedUserPolicies",
            create="AttachUserPolicy",
            delete="DetachUserPolicy",
        ),
    )
