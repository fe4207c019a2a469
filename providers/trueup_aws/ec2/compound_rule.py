"""The older kind of rule. It stands for one of EC2's rules for each of its peers, and has no id or tags."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from trueup.sdk import (
    Default,
    FieldChange,
    Fields,
    Found,
    Immutable,
    Patch,
    Permissions,
    Reference,
    Rejected,
    Required,
    Resource,
    Unordered,
    Values,
)
from trueup_aws.cloud import Cloud, Reply
from trueup_aws.ec2.addresses import Cidr, canonical
from trueup_aws.ec2.kind import EntryKind, at_most_one
from trueup_aws.ec2.permissions import (
    RULE,
    Group,
    Peer,
    Protocol,
    group_id,
    peer_of,
    permission,
    protocol_name,
    rewritten,
    traffic,
    traffic_of,
)
from trueup_aws.ec2.security_group import RULE_ABSENT
from trueup_aws.kind import Problems, Region

LISTS = {"cidrBlocks": "CidrIpv4", "ipv6CidrBlocks": "CidrIpv6", "prefixListIds": "PrefixListId"}


class CompoundRuleFields(Fields):
    region: Region = None
    security_group_id: Annotated[
        str | None, Required(always=True), Immutable(), Reference("ec2.aws/SecurityGroup", parent=True)
    ] = None
    type: Annotated[Literal["ingress", "egress"] | None, Required(always=True), Immutable()] = None
    protocol: Annotated[str | None, Required(always=True), Immutable(), Protocol()] = None
    """`-1` is every protocol, on every port."""
    from_port: Annotated[int | None, Required(always=True), Immutable()] = None
    to_port: Annotated[int | None, Required(always=True), Immutable()] = None
    description: Annotated[str | None, Default(None)] = None

    cidr_blocks: Annotated[
        list[str] | None, Immutable(), Unordered(), Cidr(), Reference("ec2.aws/VPC", "cidrBlock")
    ] = None
    ipv6_cidr_blocks: Annotated[
        list[str] | None, Immutable(), Unordered(), Cidr(), Reference("ec2.aws/VPC", "ipv6CidrBlock")
    ] = None
    prefix_list_ids: Annotated[
        list[str] | None,
        Immutable(),
        Unordered(),
        Reference("ec2.aws/ManagedPrefixList", stem="prefixListId"),
    ] = None
    source_security_group_id: Annotated[
        str | None, Immutable(), Group(), Reference("ec2.aws/SecurityGroup")
    ] = None
    self: Annotated[bool | None, Immutable()] = None
    """Allow the group's own members."""


class SecurityGroupRule(EntryKind[CompoundRuleFields]):
    """Lets traffic in or out, for several peers. It is known by its fields, so only its description can
    change. SecurityGroupIngressRule and SecurityGroupEgressRule can be edited."""

    model = CompoundRuleFields
    noun = RULE
    status_fields = ("id", "securityGroupRuleId")
    not_listed = "its rules come as SecurityGroupIngressRule and SecurityGroupEgressRule"
    permissions = (
        Permissions(
            "ec2:",
            read="DescribeSecurityGroupRules",
            update="AuthorizeSecurityGroupEgress AuthorizeSecurityGroupIngress ModifySecurityGroupRules",
            delete="RevokeSecurityGroupEgress RevokeSecurityGroupIngress",
        ),
    )

    def identify(self, resource: Resource[CompoundRuleFields]) -> str:
        values = resource.values
        peers = [group_id(peer.value) for peer in _peers(values)]
        parts = [values.get("securityGroupId"), values.get("type"), *_traffic(values).values(), *peers]
        return "_".join(map(str, parts))

    def check(self, resource: Resource[CompoundRuleFields]) -> Problems:
        yield from super().check(resource)
        yield from at_most_one(resource.values, ("sourceSecurityGroupId", "self"))

    def orphan_effect(self, resource: Resource[CompoundRuleFields]) -> str:
        return "still lets its traffic through"

    def lookup(self, resource: Resource[CompoundRuleFields]) -> tuple[str, str]:
        return "group-id", resource.values["securityGroupId"]

    def pick(self, resource: Resource[CompoundRuleFields], items: Sequence[Reply]) -> Found | None:
        values = resource.values
        ours = (values["securityGroupId"], values["type"] == "egress", _traffic(values))
        alike = {peer_of(it): it for it in items if (it["GroupId"], it["IsEgress"], traffic_of(it)) == ours}
        rules = {peer: alike.get(Peer(peer.sort, group_id(peer.value))) for peer in _peers(values)}
        present = [rule for rule in rules.values() if rule]
        if not present:
            return None

        missing = [peer for peer, rule in rules.items() if not rule]
        descriptions = [rule.get("Description") or None for rule in present]
        odd_one = next((it for it in descriptions if it != values.get("description")), descriptions[0])
        return Found(
            external_name=_external_name(values),
            values={**values, "description": odd_one},
            status={"securityGroupRuleId": present[0]["SecurityGroupRuleId"] if len(rules) == 1 else None},
            # A peer that was revoked by hand is put back, though Git may not change the peers.
            changes=tuple(_restorations(values, missing)) or None,
            raw=(present, missing),
        )

    def create(self, cloud: Cloud, resource: Resource[CompoundRuleFields]) -> None:
        if not (peers := _peers(resource.values)):
            raise Rejected(f"it needs one of {', '.join(LISTS)}, sourceSecurityGroupId, self")
        self._authorize(cloud, resource, peers)

    def update(self, cloud: Cloud, resource: Resource[CompoundRuleFields], patch: Patch) -> None:
        present, missing = patch.found.raw
        if missing:
            self._authorize(cloud, resource, missing)
        if patch.touches("description"):
            text = patch.values["description"]
            self.client(cloud, resource).call(
                "modify_security_group_rules",
                GroupId=resource.values["securityGroupId"],
                SecurityGroupRules=[
                    rewritten(it["SecurityGroupRuleId"], traffic_of(it), peer_of(it), text) for it in present
                ],
            )

    def delete(self, cloud: Cloud, resource: Resource[CompoundRuleFields], found: Found) -> None:
        self.client(cloud, resource).find(
            f"revoke_security_group_{resource.values['type']}",
            RULE_ABSENT,
            GroupId=resource.values["securityGroupId"],
            SecurityGroupRuleIds=[rule["SecurityGroupRuleId"] for rule in found.raw[0]],
        )

    def _authorize(self, cloud: Cloud, resource: Resource[CompoundRuleFields], peers: list[Peer]) -> None:
        values = resource.values
        self.client(cloud, resource).call(
            f"authorize_security_group_{values['type']}",
            GroupId=values["securityGroupId"],
            IpPermissions=[permission(_traffic(values), peers, values.get("description"))],
        )


def _traffic(values: Values) -> dict[str, Any]:
    return traffic(values.get("protocol", ""), values.get("fromPort"), values.get("toPort"))


def _peers(values: Values) -> list[Peer]:
    peers = {Peer(sort, canonical(it)) for field, sort in LISTS.items() for it in values.get(field, ())}
    if group := values.get("securityGroupId" if values.get("self") else "sourceSecurityGroupId"):
        peers.add(Peer("ReferencedGroupId", group))
    return sorted(peers)


def _restorations(values: Values, missing: list[Peer]) -> Iterator[FieldChange]:
    for field, sort in LISTS.items():
        left = [it for it in values.get(field, ()) if Peer(sort, canonical(it)) not in missing]
        if left != values.get(field, []):
            yield FieldChange(path=(field,), old=left, new=values[field])
    if any(peer.sort == "ReferencedGroupId" for peer in missing):
        field = "self" if values.get("self") else "sourceSecurityGroupId"
        yield FieldChange(path=(field,), old=None, new=values[field])


def _external_name(values: Values) -> str:
    """The checksum that Upbound's provider has for a name. It finds nothing, and is only shown."""
    ports = [port for port in (values["fromPort"], values["toPort"]) if port > 0]
    parts = [values["securityGroupId"], *ports, protocol_name(values["protocol"]), values["type"]]
    for sort, value in _peers(values):
        parts += [group_id(value), ""] if sort == "ReferencedGroupId" else [value]
    return f"sgrule-{zlib.crc32(''.join(f'{part}-' for part in parts).encode())}"
