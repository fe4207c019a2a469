"""Instance profiles."""

from collections.abc import Iterable
from typing import Annotated, ClassVar

from trueup.sdk import (
    Default,
    Fields,
    Found,
    Listed,
    Patch,
    Permissions,
    Reference,
    Rejected,
    Resource,
    Values,
)
from trueup_aws.cloud import Cloud
from trueup_aws.iam.entity import ABSENT, LONG_NAME, Entity, EntityPath
from trueup_aws.kind import TagMap, given, tag_list, tag_map


class ProfileFields(Fields):
    path: EntityPath = None
    """Comes before the name in the ARN, as in `/team/`."""
    role: Annotated[str | None, Default(None), Reference("iam.aws/Role")] = None
    """The role's name. A profile holds one."""
    tags: TagMap = None


class InstanceProfile(Entity[ProfileFields]):
    """What hands a role to an EC2 instance."""

    model = ProfileFields
    name_rule = LONG_NAME
    status_fields = ("arn", "createDate", "id", "uniqueId")
    usual: ClassVar[Values] = {"path": "/"}
    permissions = (
        Permissions(
            "iam:",
            read="GetInstanceProfile",
            create="CreateInstanceProfile",
            update="RemoveRoleFromInstanceProfile TagInstanceProfile UntagInstanceProfile",
            delete="DeleteInstanceProfile RemoveRoleFromInstanceProfile",
            discover="ListInstanceProfiles",
        ),
        Permissions("iam:", when="role", update="AddRoleToInstanceProfile GetRole PassRole"),
    )

    def read(self, cloud: Cloud, resource: Resource[ProfileFields]) -> Found | None:
        name = self.identify(resource)
        reply = self.client(cloud, resource).find("get_instance_profile", ABSENT, InstanceProfileName=name)
        if reply is None:
            return None
        profile = reply["InstanceProfile"]
        self.require_spelling(resource, profile["InstanceProfileName"])
        role = next((it["RoleName"] for it in profile["Roles"]), None)
        return Found(
            external_name=name,
            values={**given({"path": profile["Path"], "role": role}), "tags": tag_map(profile.get("Tags"))},
            status={
                "arn": profile["Arn"],
                "createDate": profile["CreateDate"].strftime("%Y-%m-%dT%H:%M:%SZ"),
                "id": name,
                "uniqueId": profile["InstanceProfileId"],
            },
            uid=profile["InstanceProfileId"],
            ready=bool(role or not resource.values.get("role")),
            state="" if role else "it has no role",
        )

    def discover(self, cloud: Cloud, like: Resource[ProfileFields]) -> Iterable[Listed]:
        profiles = self.client(cloud, like).collect("list_instance_profiles", "InstanceProfiles")
        return [Listed(it["InstanceProfileName"]) for it in profiles]

    def create(self, cloud: Cloud, resource: Resource[ProfileFields]) -> None:
        settings = given({"Path": resource.fields.path, "Tags": tag_list(resource.tags)})
        name = self.identify(resource)
        self.client(cloud, resource).call("create_instance_profile", InstanceProfileName=name, **settings)

    def update(self, cloud: Cloud, resource: Resource[ProfileFields], patch: Patch) -> None:
        iam, name = self.client(cloud, resource), patch.found.external_name
        if patch.tags_to_remove:
            iam.call("untag_instance_profile", InstanceProfileName=name, TagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            iam.call("tag_instance_profile", InstanceProfileName=name, Tags=tag_list(patch.tags_to_set))
        if not patch.touches("role"):
            return
        old, new = patch.found.values.get("role"), patch.merged.get("role")
        if old and new:
            # The old one has to leave first, and a misspelt name must not leave instances with neither.
            iam.call("get_role", RoleName=new)
        if old:
            iam.find("remove_role_from_instance_profile", ABSENT, InstanceProfileName=name, RoleName=old)
        if new:
            iam.call("add_role_to_instance_profile", InstanceProfileName=name, RoleName=new)

    def delete(self, cloud: Cloud, resource: Resource[ProfileFields], found: Found) -> None:
        iam, name = self.client(cloud, resource), found.external_name
        if role := found.values.get("role"):
            if role != resource.fields.role:
                raise Rejected(
                    f"it holds the role {role}, which its manifest does not name. Take it out first"
                )
            iam.find("remove_role_from_instance_profile", ABSENT, InstanceProfileName=name, RoleName=role)
        iam.find("delete_instance_profile", ABSENT, InstanceProfileName=name)
