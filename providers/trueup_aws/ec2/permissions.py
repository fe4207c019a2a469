"""A security group's rules, which EC2 takes in one shape and reports in another."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from trueup.sdk import Comparison
from trueup_aws.cloud import Reply
from trueup_aws.ec2.kind import Noun
from trueup_aws.kind import given

RULE = Noun(
    "security-group-rule",
    "sgr",
    "InvalidSecurityGroupRuleId.NotFound",
    "SecurityGroupRuleId",
    "security-group-rule-id",
)

_NAMES = {"all": "-1", "1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}

# For each sort of peer, the list that holds it in a permission, and its key there.
_LISTS = {
    "CidrIpv4": ("IpRanges", "CidrIp"),
    "CidrIpv6": ("Ipv6Ranges", "CidrIpv6"),
    "PrefixListId": ("PrefixListIds", "PrefixListId"),
    "ReferencedGroupId": ("UserIdGroupPairs", "GroupId"),
}


class Peer(NamedTuple):
    """Where a rule's traffic comes from or goes to. `sort` is as in ModifySecurityGroupRules."""

    sort: str
    value: str


class Protocol(Comparison):
    summary = "a name or a number"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return protocol_name(wanted) == protocol_name(actual)

    def problem(self, wanted: Any) -> str | None:
        if protocol_name(wanted) in _NAMES.values() or wanted.isdigit():
            return None
        return "must be tcp, udp, icmp, icmpv6, a protocol's number, or -1 for all"


class Group(Comparison):
    summary = "an id, or ACCOUNT/ID"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return group_id(wanted) == group_id(actual)


def group_id(group: str) -> str:
    account, _, name = group.partition("/")
    return name if account.isdigit() else group


def protocol_name(protocol: str) -> str:
    return _NAMES.get(protocol.lower(), protocol.lower())


def traffic(protocol: str, from_port: int | None, to_port: int | None) -> dict[str, Any]:
    """EC2 ignores the ports of any protocol but these four."""
    name = protocol_name(protocol)
    ports = {"FromPort": from_port, "ToPort": to_port} if name in ("tcp", "udp", "icmp", "icmpv6") else {}
    return given({"IpProtocol": name, **ports})


def traffic_of(rule: Reply) -> dict[str, Any]:
    return traffic(rule["IpProtocol"], rule.get("FromPort"), rule.get("ToPort"))


def peer_of(rule: Reply) -> Peer:
    named = {**rule, "ReferencedGroupId": rule.get("ReferencedGroupInfo", {}).get("GroupId")}
    return next((Peer(sort, named[sort]) for sort in _LISTS if named.get(sort)), Peer("", ""))


def permission(allowed: dict[str, Any], peers: Iterable[Peer], description: str | None) -> dict[str, Any]:
    lists: dict[str, list[dict[str, str]]] = {}
    for sort, value in peers:
        name, key = _LISTS[sort]
        entry = {key: value, "Description": description}
        if sort == "ReferencedGroupId" and group_id(value) != value:
            entry |= {key: group_id(value), "UserId": value.partition("/")[0]}
        lists.setdefault(name, []).append(given(entry))
    return {**allowed, **lists}


def rewritten(rule_id: str, allowed: dict[str, Any], peer: Peer, description: str | None) -> dict[str, Any]:
    """An item for ModifySecurityGroupRules, which takes a rule whole."""
    rule = {**allowed, peer.sort: group_id(peer.value), "Description": description or ""}
    return {"SecurityGroupRuleId": rule_id, "SecurityGroupRule": rule}
