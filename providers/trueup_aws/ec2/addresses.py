"""Blocks of addresses, and the IPv6 block that a VPC or a subnet is associated with."""

from ipaddress import ip_network
from typing import Any

from trueup.sdk import Comparison, get_path
from trueup_aws.cloud import Reply


class Cidr(Comparison):
    """EC2 stores a block in its shortest spelling, and without the bits that the mask hides."""

    summary = "a CIDR block"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return canonical(wanted) == canonical(actual)

    def problem(self, wanted: Any) -> str | None:
        try:
            ip_network(wanted, strict=False)
        except ValueError:
            return f"must be a CIDR block, such as 10.0.0.0/16, not {wanted[:50]!r}"
        return None if "/" in wanted else "must end in the length of its mask, such as /32 for one address"


def canonical(block: str) -> str:
    """Whatever is no block, such as an id or a placeholder, stays as it is."""
    try:
        return str(ip_network(block, strict=False))
    except ValueError:
        return block


def mask_length(block: str | None) -> int | None:
    return int(block.rpartition("/")[2]) if block else None


def ipv6_association(network: Reply, wanted: str | None) -> Reply:
    """Of several, the one that Git names or else the first. EC2 goes on listing those that have ended."""
    live = [
        association
        for association in network.get("Ipv6CidrBlockAssociationSet", ())
        if ipv6_state(association) in ("associated", "associating")
    ]
    named = [it for it in live if wanted and it.get("Ipv6CidrBlock") == canonical(wanted)]
    return next(iter(named or live), {})


def ipv6_state(association: Reply) -> str | None:
    state: str | None = get_path(association, ("Ipv6CidrBlockState", "State"))
    return state
