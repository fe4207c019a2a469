"""Roles, and the managed policies that are attached to them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, ClassVar

from trueup.sdk import (
    Api,
    Default,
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
    Unordered,
    Values,
)
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.iam.attachment import Attachment, PolicyArn
from trueup_aws.iam.entity import ABSENT, ENTITY_NAME, Entity, EntityPath, details, document_text
from trueup_aws.kind import Problems, TagMap, given, made_by_aws, tag_list, tag_map


class InlinePolicy(Fields):
    name: Annotated[str | None, Required()] = None
    policy: Annotated[str | None, Required(), JsonPolicy()] = None


class RoleFields(Fields):
    assume_role_policy: Annotated[str | None, Required(), JsonPolicy(), Api(None)] = None
    """Who may take on the role."""
    description: Annotated[str | None, Default(None)] = None
    max_session_duration: Annotated[int | None, Default(3600)] = None
    """In seconds, from one hour to twelve."""
    path: EntityPath = None
    """Comes before the name in the ARN, as in `/team/`."""
    permissions_boundary: Annotated[str | None, Default(None), Api(None)] = None
    """The ARN of a policy that caps what the role's other policies can grant."""
    inline_policy: Annotated[list[InlinePolicy] | None, Unordered(), Default(None), Sticky(), Api(None)] = (
        None
    )
    """All of the role's inline policies: any other is deleted."""
    managed_policy_arns: Annotated[
        list[str] | None, Unordered(), Default(None), Sticky(), Reference("iam.aws/Policy", "arn"), Api(None)
    ] = None
    """All of its attached policies: any other is detached, so do not add a RolePolicyAttachment too."""
    force_detach_policies: Annotated[bool | None, Unobserved()] = None
    """Let deleting the role also remove the policies that this manifest does not list."""
    tags: TagMap = None


class Role(Entity[RoleFields]):
    """An IAM role."""

    model = RoleFields
    name_rule = ENTITY_NAME
    status_fields = ("arn", "createDate", "id", "uniqueId")
    usual: ClassVar[Values] = {"path": "/"}
    permissions = (
        Permissions(
            "iam:",
            read="GetAccountAuthorizationDetails GetRole GetRolePolicy ListAttachedRolePolicies"
            " ListRolePolicies ListRoles",
            create="CreateRole",
            update="DeleteRolePermissionsBoundary TagRole UntagRole UpdateAssumeRolePolicy UpdateRole",
            delete="DeleteRole ListInstanceProfilesForRole",
        ),
        Permissions("iam:", when="permissionsBoundary", update="PutRolePermissionsBoundary"),
        Permissions(
            "iam:", when="inlinePolicy", update="DeleteRolePolicy PutRolePolicy", delete="DeleteRolePolicy"
        ),
        Permissions(
            "iam:",
            when="managedPolicyArns",
            update="AttachRolePolicy DetachRolePolicy",
            delete="DetachRolePolicy",
        ),
        Permissions("iam:", when="forceDetachPolicies", delete="DeleteRolePolicy DetachRolePolicy"),
    )

    def orphan_effect(self, resource: Resource[RoleFields]) -> str:
        return "can still be assumed, with all its permissions"

    def check(self, resource: Resource[RoleFields]) -> Problems:
        yield from super().check(resource)
        names = [policy.get("name") for policy in resource.values.get("inlinePolicy") or ()]
        if len(names) != len(set(names)):
            yield "inlinePolicy", "has two policies of the same name"

    def read(self, cloud: Cloud, resource: Resource[RoleFields]) -> Found | None:
        iam, name = self.client(cloud, resource), self.identify(resource)
        reply = iam.find("get_role", ABSENT, RoleName=name)
        if reply is None:
            return None
        role = reply["Role"]
        self.require_spelling(resource, role["RoleName"])
        inline = [
            iam.call("get_role_policy", RoleName=name, PolicyName=policy)
            for policy in iam.collect("list_role_policies", "PolicyNames", RoleName=name)
        ]
        return self._found(role, inline, _attached(iam, name))

    def observe(self, cloud: Cloud, resources: Sequence[Resource[RoleFields]]) -> Mapping[str, Found]:
        """One list has the tags and policies, and the other the description and the session's length."""
        detailed = {it["RoleId"]: it for it in details(cloud, "Role", len(resources))}
        roles = cloud.client("iam").collect("list_roles", "Roles", MaxItems=1000) if detailed else ()
        wanted = set(map(self.identify, resources))
        return {
            role["RoleName"]: self._found(
                role | detail,
                detail.get("RolePolicyList", ()),
                sorted(it["PolicyArn"] for it in detail.get("AttachedManagedPolicies", ())),
            )
            for role in roles
            if role["RoleName"] in wanted and (detail := detailed.get(role["RoleId"]))
        }

    def _found(self, role: Reply, inline: Iterable[Reply], attached: list[str]) -> Found:
        name = role["RoleName"]
        values = {
            **self.api.from_api(role),
            "assumeRolePolicy": document_text(role["AssumeRolePolicyDocument"]),
            "inlinePolicy": [
                {"name": policy["PolicyName"], "policy": document_text(policy["PolicyDocument"])}
                for policy in sorted(inline, key=lambda it: it["PolicyName"])
            ],
            "managedPolicyArns": attached,
            "permissionsBoundary": role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn"),
        }
        return Found(
            external_name=name,
            values={**given(values), "tags": tag_map(role.get("Tags"))},
            status={
                "arn": role["Arn"],
                "createDate": role["CreateDate"].strftime("%Y-%m-%dT%H:%M:%SZ"),
                "id": name,
                "uniqueId": role["RoleId"],
            },
            uid=role["RoleId"],
        )

    def discover(self, cloud: Cloud, like: Resource[RoleFields]) -> Iterable[Listed]:
        for role in self.client(cloud, like).collect("list_roles", "Roles"):
            is_theirs = role["Path"].startswith(("/aws-service-role/", "/aws-reserved/"))
            yield Listed(role["RoleName"], left_out=made_by_aws(is_theirs))

    def create(self, cloud: Cloud, resource: Resource[RoleFields]) -> Result:
        settings = {
            **self.api.to_api(resource.values),
            "AssumeRolePolicyDocument": (resource.fields.assume_role_policy or "").strip(),
            "PermissionsBoundary": resource.fields.permissions_boundary,
            "Tags": tag_list(resource.tags),
        }
        iam, name = self.client(cloud, resource), self.identify(resource)
        role = iam.call("create_role", RoleName=name, **given(settings))["Role"]
        # AWS leaves the session's length out of this answer, and sometimes more.
        sent = {"MaxSessionDuration": 3600} | given(self.api.to_api(resource.values))
        return Result(found=self._found(sent | role, (), []))

    def update(self, cloud: Cloud, resource: Resource[RoleFields], patch: Patch) -> None:
        iam, name, wanted = self.client(cloud, resource), patch.found.external_name, patch.merged
        # Removals go first because IAM ignores case in a role's tag keys: `Team` may be leaving for `team`.
        if patch.tags_to_remove:
            iam.call("untag_role", RoleName=name, TagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            iam.call("tag_role", RoleName=name, Tags=tag_list(patch.tags_to_set))
        if patch.touches("description", "maxSessionDuration"):
            # UpdateRole may reset the one that it is not given.
            description, duration = wanted.get("description", ""), wanted.get("maxSessionDuration", 3600)
            iam.call("update_role", RoleName=name, Description=description, MaxSessionDuration=duration)

        # The boundary is there before the policies that it caps, and leaves after them.
        boundary = wanted.get("permissionsBoundary")
        if patch.touches("permissionsBoundary") and boundary:
            iam.call("put_role_permissions_boundary", RoleName=name, PermissionsBoundary=boundary)
        _change_policies(iam, name, patch.found.values, wanted)
        if patch.touches("permissionsBoundary") and not boundary:
            iam.call("delete_role_permissions_boundary", RoleName=name)

        if patch.touches("assumeRolePolicy"):
            document = wanted.get("assumeRolePolicy", "").strip()
            iam.call("update_assume_role_policy", RoleName=name, PolicyDocument=document)

    def delete(self, cloud: Cloud, resource: Resource[RoleFields], found: Found) -> None:
        iam, name = self.client(cloud, resource), found.external_name
        # Whatever would stop the deletion is looked for first, so that a role that stays still works.
        others = _policies(found.values) - _policies(resource.values)
        if others and not resource.fields.force_detach_policies:
            raise Rejected(
                f"the role {name} has policies that its manifest does not list: {_listing(others)}. "
                "Remove them, or set forceDetachPolicies: true"
            )
        reply = iam.find("list_instance_profiles_for_role", ABSENT, RoleName=name) or {}
        if profiles := [profile["InstanceProfileName"] for profile in reply.get("InstanceProfiles", ())]:
            raise Rejected(
                f"the role {name} is in the instance profile {_listing(profiles)}. Take it out first"
            )
        _change_policies(iam, name, found.values, {})
        iam.find("delete_role", ABSENT, RoleName=name)


def _attached(iam: Client, role: str) -> list[str]:
    policies = iam.collect("list_attached_role_policies", "AttachedPolicies", RoleName=role)
    return sorted(policy["PolicyArn"] for policy in policies)


def _inline(values: Values) -> dict[str, str]:
    return {policy["name"]: policy["policy"] for policy in values.get("inlinePolicy") or ()}


def _managed(values: Values) -> set[str]:
    return set(values.get("managedPolicyArns") or ())


def _policies(values: Values) -> set[str]:
    return _managed(values) | set(_inline(values))


def _listing(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


def _change_policies(iam: Client, role: str, before: Values, after: Values) -> None:
    """Additions go first, so that a permission that moves between policies never lapses."""
    old, new = _inline(before), _inline(after)
    for name, document in new.items():
        if name not in old or not JsonPolicy().matches(document, old[name]):
            iam.call("put_role_policy", RoleName=role, PolicyName=name, PolicyDocument=document.strip())
    for arn in sorted(_managed(after) - _managed(before)):
        iam.call("attach_role_policy", RoleName=role, PolicyArn=arn)
    for name in sorted(old.keys() - new.keys()):
        iam.find("delete_role_policy", ABSENT, RoleName=role, PolicyName=name)
    for arn in sorted(_managed(before) - _managed(after)):
        iam.find("detach_role_policy", ABSENT, RoleName=role, PolicyArn=arn)


class AttachmentFields(Fields):
    role: Annotated[
        str | None,
        Required(always=True),
        Immutable(),
        Reference("iam.aws/Role", parent=True, rival="managedPolicyArns"),
        Api("RoleName"),
    ] = None
    """The role's name, not its ARN."""
    policy_arn: PolicyArn = None


class RolePolicyAttachment(Attachment[AttachmentFields]):
    """Gives a role the permissions of one managed policy. Its external name is `ROLE/POLICY_ARN`."""

    model = AttachmentFields
    holder = "role"
    permissions = (
        Permissions(
            "iam:",
            read="GetAccountAuthorizationDetails ListAttachedRolePolicies",
            create="AttachRolePolicy",
            delete="DetachRolePolicy",
        ),
    )
