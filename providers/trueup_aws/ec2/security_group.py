"""A security group. Its rules are kinds of their own."""

from typing import Annotated, Any

from trueup.sdk import (
    Api,
    FieldChange,
    Fields,
    Found,
    Immutable,
    Patch,
    Permissions,
    Reference,
    Resource,
    Result,
    Unobserved,
)
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.ec2.kind import TAGGING, Noun, TaggedKind
from trueup_aws.kind import NameRule, Problems, Region, TagMap, given

SECURITY_GROUP = Noun("security-group", "sg", "InvalidGroup.NotFound", "GroupId", "group-id")
RULE_ABSENT = (SECURITY_GROUP.absent, "InvalidPermission.NotFound", "InvalidSecurityGroupRuleId.NotFound")

TEXT = NameRule(
    r"[\w .:/()#,@\[\]+=&;{}!$*-]{1,255}", "up to 255 letters, digits, spaces and ._-:/()#,@[]+=&;{}!$*"
)


class SecurityGroupFields(Fields):
    region: Region = None
    tags: TagMap = None
    name: Annotated[str | None, Immutable(), Api("GroupName")] = None
    """Left out, one is made from the manifest's name."""
    description: Annotated[str | None, Immutable()] = None
    vpc_id: Annotated[str | None, Immutable(), Reference("ec2.aws/VPC")] = None
    """Left out, the region's default VPC."""
    revoke_rules_on_delete: Annotated[bool | None, Unobserved()] = None
    """Revoke its rules before deleting it, so that groups that name each other can go."""


class SecurityGroup(TaggedKind[SecurityGroupFields]):
    """A firewall, whose external name is its id. A new one allows nothing: EC2's egress rule is revoked."""

    model = SecurityGroupFields
    noun = SECURITY_GROUP
    status_fields = ("arn", "egress", "id", "ingress", "ownerId")
    permissions = (
        TAGGING,
        Permissions(
            "ec2:",
            read="DescribeSecurityGroups",
            create="CreateSecurityGroup RevokeSecurityGroupEgress",
            delete="DeleteSecurityGroup",
        ),
        Permissions(
            "ec2:", when="revokeRulesOnDelete", delete="RevokeSecurityGroupEgress RevokeSecurityGroupIngress"
        ),
    )

    def check(self, resource: Resource[SecurityGroupFields]) -> Problems:
        yield from super().check(resource)
        for field in ("name", "description"):
            if (text := resource.values.get(field)) and not TEXT.allows(text):
                yield field, f"EC2 takes {TEXT.wording}"
        if resource.values.get("name", "").startswith("sg-"):
            yield "name", "may not begin with sg-"

    def describe(self, ec2: Client, resource: Resource[SecurityGroupFields], item: Reply) -> Found:
        group = item["GroupId"]
        revocation = FieldChange(path=("egress",), old="EC2's rule that allows everything", new=None)
        return Found(
            external_name=group,
            values=self.api.from_api(item),
            status={
                "egress": [_summary(group, it) for it in item.get("IpPermissionsEgress", ())],
                "ingress": [_summary(group, it) for it in item.get("IpPermissions", ())],
            },
            unfinished=(revocation,) if _default_egress(item) else (),
        )

    def came_by_itself(self, ec2: Client, item: Reply) -> bool:
        return bool(item["GroupName"] == "default")

    def create(self, cloud: Cloud, resource: Resource[SecurityGroupFields]) -> Result:
        # The same for every try, so that EC2 itself refuses a second group.
        name = f"trueup-{resource.manifest_name[:200]}-{resource.token[:8]}"
        values = {"name": name, "description": "Managed by Trueup", **given(resource.values)}
        return self.make(cloud, resource, self.api.to_api(values))

    def modify(self, ec2: Client, resource: Resource[SecurityGroupFields], patch: Patch) -> None:
        if patch.touches("egress"):
            _revoke(ec2, patch.found, "egress", _default_egress(patch.found.raw))

    def delete(self, cloud: Cloud, resource: Resource[SecurityGroupFields], found: Found) -> None:
        if resource.values.get("revokeRulesOnDelete"):
            ec2 = self.client(cloud, resource)
            _revoke(ec2, found, "ingress", found.raw.get("IpPermissions"))
            _revoke(ec2, found, "egress", found.raw.get("IpPermissionsEgress"))
        super().delete(cloud, resource, found)


def _revoke(ec2: Client, group: Found, direction: str, permissions: list[Reply] | None) -> None:
    if permissions:
        operation = f"revoke_security_group_{direction}"
        ec2.find(operation, RULE_ABSENT, GroupId=group.external_name, IpPermissions=permissions)


def _default_egress(group: Reply) -> list[Reply]:
    """What is left of the rules that EC2 gives a new group: one for IPv4 and, if the VPC has it, IPv6."""
    everywhere = {"IpRanges": {"CidrIp": "0.0.0.0/0"}, "Ipv6Ranges": {"CidrIpv6": "::/0"}}
    return [
        {"IpProtocol": "-1", sort: [block]}
        for permission in group.get("IpPermissionsEgress", ())
        for sort, block in everywhere.items()
        if permission["IpProtocol"] == "-1" and block in permission.get(sort, ())
    ]


def _summary(group: str, permission: Reply) -> dict[str, Any]:
    groups = [it.get("GroupId") for it in permission.get("UserIdGroupPairs", ())]
    summary = {
        "cidrBlocks": [it["CidrIp"] for it in permission.get("IpRanges", ())],
        "fromPort": permission.get("FromPort", 0),
        "ipv6CidrBlocks": [it["CidrIpv6"] for it in permission.get("Ipv6Ranges", ())],
        "prefixListIds": [it["PrefixListId"] for it in permission.get("PrefixListIds", ())],
        "protocol": permission["IpProtocol"],
        "securityGroups": [it for it in groups if it != group],
        "self": group in groups,
        "toPort": permission.get("ToPort", 0),
    }
    return given(summary)
