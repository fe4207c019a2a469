"""The rules that have an id and tags: one protocol, one range of ports, one peer."""

from collections.abc import Iterable
from typing import Annotated, ClassVar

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
    Rejected,
    Required,
    Resource,
    Result,
    Sticky,
    Values,
)
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.ec2.addresses import Cidr
from trueup_aws.ec2.kind import TAGGING, TaggedKind, at_most_one
from trueup_aws.ec2.permissions import (
    RULE,
    Group,
    Peer,
    Protocol,
    peer_of,
    permission,
    protocol_name,
    rewritten,
    traffic,
    traffic_of,
)
from trueup_aws.ec2.security_group import RULE_ABSENT
from trueup_aws.kind import Problems, Region, TagMap

PEERS = {
    "cidrIpv4": "CidrIpv4",
    "cidrIpv6": "CidrIpv6",
    "prefixListId": "PrefixListId",
    "referencedSecurityGroupId": "ReferencedGroupId",
}


class RuleFields(Fields):
    region: Region = None
    tags: TagMap = None
    security_group_id: Annotated[
        str | None, Required(), Immutable(), Reference("ec2.aws/SecurityGroup", parent=True), Api("GroupId")
    ] = None
    description: Annotated[str | None, Default(None)] = None
    ip_protocol: Annotated[str | None, Required(), Protocol()] = None
    """`-1` is every protocol, on every port."""
    from_port: Annotated[int | None, Sticky()] = None
    """For ICMP, the type."""
    to_port: Annotated[int | None, Sticky()] = None
    """For ICMP, the code."""

    cidr_ipv4: Annotated[str | None, Sticky(), Cidr()] = None
    cidr_ipv6: Annotated[str | None, Sticky(), Cidr()] = None
    prefix_list_id: Annotated[str | None, Sticky(), Reference("ec2.aws/ManagedPrefixList")] = None
    referenced_security_group_id: Annotated[
        str | None, Sticky(), Group(), Reference("ec2.aws/SecurityGroup"), Api("ReferencedGroupInfo.GroupId")
    ] = None


class RuleKind(TaggedKind[RuleFields]):
    model = RuleFields
    noun = RULE
    status_fields = ("arn", "id", "securityGroupRuleId")
    direction: ClassVar[str]

    def check(self, resource: Resource[RuleFields]) -> Problems:
        yield from super().check(resource)
        yield from at_most_one(resource.values, PEERS)
        if protocol_name(resource.values.get("ipProtocol", "")) in ("tcp", "udp"):
            for port in ("fromPort", "toPort"):
                if port not in resource.values and not resource.external_name:
                    yield port, "is required for tcp and udp"

    def orphan_effect(self, resource: Resource[RuleFields]) -> str:
        return "still lets its traffic through"

    def is_one(self, item: Reply) -> bool:
        return bool(item["IsEgress"] == (self.direction == "egress"))

    def describe(self, ec2: Client, resource: Resource[RuleFields], item: Reply) -> Found:
        has_ports = "FromPort" in traffic_of(item)
        return Found(
            external_name=item["SecurityGroupRuleId"],
            values=self.api.from_api(item),
            status={"securityGroupRuleId": item["SecurityGroupRuleId"]},
            unreadable=frozenset(() if has_ports else {("fromPort",), ("toPort",)}),
        )

    def discover(self, cloud: Cloud, like: Resource[RuleFields]) -> Iterable[Listed]:
        rules = RULE.where(self.client(cloud, like), {"group-id": [like.values["securityGroupId"]]})
        for rule in filter(self.is_one, rules):
            allowed = traffic_of(rule)
            what = f"{allowed['IpProtocol'].replace('-1', 'all')} {allowed.get('FromPort', '')}"
            yield Listed(rule["SecurityGroupRuleId"], name=what)

    def create(self, cloud: Cloud, resource: Resource[RuleFields]) -> Result:
        values = resource.values
        if not (peer := _peer(values)):
            raise Rejected(f"it needs one of {', '.join(PEERS)}")
        allowed = traffic(values["ipProtocol"], values.get("fromPort", -1), values.get("toPort", -1))
        reply = self.client(cloud, resource).call(
            f"authorize_security_group_{self.direction}",
            GroupId=values["securityGroupId"],
            IpPermissions=[permission(allowed, [peer], values.get("description"))],
            **self.tagging(resource),
        )
        return Result(external_name=reply["SecurityGroupRules"][0]["SecurityGroupRuleId"])

    def modify(self, ec2: Client, resource: Resource[RuleFields], patch: Patch) -> None:
        # Git's ports count even where they did not differ, as under a protocol that had none.
        values, was = {**patch.merged, **resource.values}, peer_of(patch.found.raw)
        peer = _peer(patch.values) or was
        if peer.sort != was.sort:
            raise Rejected(f"EC2 cannot turn a rule's {was.sort} into a {peer.sort}; declare a new rule")
        allowed = traffic(values["ipProtocol"], values.get("fromPort", -1), values.get("toPort", -1))
        rule = rewritten(patch.found.external_name, allowed, peer, values.get("description"))
        ec2.call("modify_security_group_rules", GroupId=values["securityGroupId"], SecurityGroupRules=[rule])

    def delete(self, cloud: Cloud, resource: Resource[RuleFields], found: Found) -> None:
        self.client(cloud, resource).find(
            f"revoke_security_group_{self.direction}",
            RULE_ABSENT,
            GroupId=found.values["securityGroupId"],
            SecurityGroupRuleIds=[found.external_name],
        )


class SecurityGroupIngressRule(RuleKind):
    """Lets traffic in from one peer. Its external name is its id."""

    direction = "ingress"
    permissions = (
        TAGGING,
        Permissions(
            "ec2:",
            read="DescribeSecurityGroupRules",
            create="AuthorizeSecurityGroupIngress",
            update="ModifySecurityGroupRules",
            delete="RevokeSecurityGroupIngress",
        ),
    )


class SecurityGroupEgressRule(RuleKind):
    """Lets traffic out to one peer. Its external name is its id."""

    direction = "egress"
    permissions = (
        TAGGING,
        Permissions(
            "ec2:",
            read="DescribeSecurityGroupRules",
            create="AuthorizeSecurityGroupEgress",
            update="ModifySecurityGroupRules",
            delete="RevokeSecurityGroupEgress",
        ),
    )


def _peer(values: Values) -> Peer | None:
    return next((Peer(sort, values[field]) for field, sort in PEERS.items() if values.get(field)), None)
