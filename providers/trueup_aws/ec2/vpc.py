"""A VPC."""

from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal

from trueup.sdk import (
    Api,
    Default,
    Fields,
    Found,
    Immutable,
    Patch,
    Permissions,
    Reference,
    Rejected,
    Resource,
    Result,
    Sticky,
    Unobserved,
    Values,
)
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.ec2.addresses import Cidr, ipv6_association, ipv6_state, mask_length
from trueup_aws.ec2.kind import TAGGING, Noun, TaggedKind, at_most_one
from trueup_aws.ec2.routes import ROUTE_TABLE
from trueup_aws.ec2.security_group import SECURITY_GROUP
from trueup_aws.kind import Problems, Region, TagMap, given

NETWORK_ACL = Noun("network-acl", "acl", "InvalidNetworkAclID.NotFound", "NetworkAclId", "network-acl-id")

# Each takes a call of its own, to read and to write. Host names need DNS support, which so comes first.
ATTRIBUTES = ("enableDnsSupport", "enableDnsHostnames", "enableNetworkAddressUsageMetrics")
IPV6 = (
    "assignGeneratedIpv6CidrBlock",
    "ipv6CidrBlock",
    "ipv6CidrBlockNetworkBorderGroup",
    "ipv6NetmaskLength",
)


class VpcFields(Fields):
    region: Region = None
    tags: TagMap = None
    cidr_block: Annotated[str | None, Immutable(), Cidr()] = None
    ipv4_ipam_pool_id: Annotated[str | None, Unobserved(), Reference("ec2.aws/VPCIpamPool", "id")] = None
    """The IPAM pool from which a new VPC takes its block."""
    ipv4_netmask_length: Annotated[int | None, Immutable()] = None
    """The size of the block to take from that pool."""
    instance_tenancy: Annotated[Literal["default", "dedicated"] | None, Sticky()] = None
    """It can go from `dedicated` to `default`, and not back."""

    assign_generated_ipv6_cidr_block: Annotated[bool | None, Sticky(), Api("AmazonProvidedIpv6CidrBlock")] = (
        None
    )
    """Have Amazon give it a /56. False gives that block up for good."""
    ipv6_cidr_block: Annotated[str | None, Sticky(), Cidr()] = None
    """A block from `ipv6IpamPoolId`. One can be added later, and is never exchanged."""
    ipv6_cidr_block_network_border_group: Annotated[str | None, Sticky()] = None
    ipv6_ipam_pool_id: Annotated[str | None, Unobserved()] = None
    ipv6_netmask_length: Annotated[int | None, Sticky()] = None

    enable_dns_support: Annotated[bool | None, Default(True), Api(None)] = None
    enable_dns_hostnames: Annotated[bool | None, Default(False), Api(None)] = None
    """Give instances with a public address a public name."""
    enable_network_address_usage_metrics: Annotated[bool | None, Default(False), Api(None)] = None


class VPC(TaggedKind[VpcFields]):
    """A private network. Its external name is its id."""

    model = VpcFields
    noun = Noun("vpc", "vpc", "InvalidVpcID.NotFound", "VpcId", "vpc-id")
    status_fields = (
        "arn",
        "defaultNetworkAclId",
        "defaultRouteTableId",
        "defaultSecurityGroupId",
        "dhcpOptionsId",
        "id",
        "ipv6AssociationId",
        "mainRouteTableId",
        "ownerId",
    )
    usual: ClassVar[Values] = {"assignGeneratedIpv6CidrBlock": False, "instanceTenancy": "default"}
    permissions = (
        TAGGING,
        Permissions(
            "ec2:",
            read=(
                "DescribeNetworkAcls DescribeRouteTables DescribeSecurityGroups DescribeVpcAttribute"
                " DescribeVpcs"
            ),
            create="CreateVpc",
            update="AssociateVpcCidrBlock DisassociateVpcCidrBlock ModifyVpcAttribute ModifyVpcTenancy",
            delete="DeleteVpc",
        ),
    )

    def check(self, resource: Resource[VpcFields]) -> Problems:
        yield from super().check(resource)
        yield from at_most_one(resource.values, ("cidrBlock", "ipv4NetmaskLength"))
        yield from at_most_one(resource.values, ("assignGeneratedIpv6CidrBlock", "ipv6IpamPoolId"))

    def describe(self, ec2: Client, resource: Resource[VpcFields], item: Reply) -> Found:
        vpc, ipv6 = item["VpcId"], ipv6_association(item, resource.values.get("ipv6CidrBlock"))
        values = {
            **self.api.from_api(item),
            "assignGeneratedIpv6CidrBlock": ipv6.get("Ipv6Pool") == "Amazon",
            "ipv4NetmaskLength": mask_length(item.get("CidrBlock")),
            "ipv6CidrBlock": ipv6.get("Ipv6CidrBlock"),
            "ipv6CidrBlockNetworkBorderGroup": ipv6.get("NetworkBorderGroup"),
            "ipv6NetmaskLength": mask_length(ipv6.get("Ipv6CidrBlock")),
        }
        for name in ATTRIBUTES:
            reply = ec2.call("describe_vpc_attribute", VpcId=vpc, Attribute=name)
            values[name] = reply.get(self.spell(name), {}).get("Value")

        def own(noun: Noun, name: str, value: str) -> str | None:
            return next((it[noun.id_key] for it in noun.where(ec2, {"vpc-id": [vpc], name: [value]})), None)

        main_table = own(ROUTE_TABLE, "association.main", "true")
        status = {
            "defaultNetworkAclId": own(NETWORK_ACL, "default", "true"),
            "defaultRouteTableId": main_table,
            "defaultSecurityGroupId": own(SECURITY_GROUP, "group-name", "default"),
            "dhcpOptionsId": item.get("DhcpOptionsId"),
            "ipv6AssociationId": ipv6.get("AssociationId"),
            "mainRouteTableId": main_table,
        }
        state = "associating" if ipv6_state(ipv6) == "associating" else item["State"]
        ready = state == "available"
        return Found(
            external_name=vpc, values=values, status=status, ready=ready, busy=not ready, state=state
        )

    def came_by_itself(self, ec2: Client, item: Reply) -> bool:
        return bool(item.get("IsDefault"))

    def redundant(self, values: Values) -> Iterable[str]:
        yield from ("ipv4NetmaskLength", "ipv6NetmaskLength")
        if values.get("assignGeneratedIpv6CidrBlock"):
            yield from ("ipv6CidrBlock", "ipv6CidrBlockNetworkBorderGroup")

    def create(self, cloud: Cloud, resource: Resource[VpcFields]) -> Result:
        values = resource.values
        pools = {self.spell(name): values.get(name) for name in ("ipv4IpamPoolId", "ipv6IpamPoolId")}
        return self.make(cloud, resource, {**self.api.to_api(values), **pools})

    def modify(self, ec2: Client, resource: Resource[VpcFields], patch: Patch) -> None:
        vpc, changes = patch.found.external_name, patch.values
        for name in ATTRIBUTES if changes.get("enableDnsSupport", True) else reversed(ATTRIBUTES):
            if name in changes:
                ec2.call("modify_vpc_attribute", VpcId=vpc, **{self.spell(name): {"Value": changes[name]}})
        if changes.get("instanceTenancy") == "dedicated":
            raise Rejected("instanceTenancy can be dedicated only from the start, and nothing is replaced")
        if "instanceTenancy" in changes:
            ec2.call("modify_vpc_tenancy", VpcId=vpc, InstanceTenancy="default")
        if patch.touches(*IPV6):
            self._change_ipv6(ec2, resource, patch)

    def _change_ipv6(self, ec2: Client, resource: Resource[VpcFields], patch: Patch) -> None:
        association = patch.found.status.get("ipv6AssociationId")
        if patch.values.get("assignGeneratedIpv6CidrBlock") is False:
            ec2.call("disassociate_vpc_cidr_block", AssociationId=association)
        elif association:
            raise Rejected(
                f"it has the IPv6 block {patch.found.values.get('ipv6CidrBlock')}, which could not be had"
                " again and so is not exchanged. Disassociate that by hand first"
            )
        else:
            parameters = self.api.to_api({name: resource.values.get(name) for name in IPV6})
            parameters["Ipv6IpamPoolId"] = resource.values.get("ipv6IpamPoolId")
            ec2.call("associate_vpc_cidr_block", VpcId=patch.found.external_name, **given(parameters))
