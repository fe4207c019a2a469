"""A subnet."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from trueup.sdk import (
    Api,
    Default,
    Fields,
    Found,
    Immutable,
    Patch,
    Permissions,
    Reference,
    Required,
    Resource,
    Result,
    Sticky,
    Unobserved,
    Values,
)
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.ec2.addresses import Cidr, ipv6_association, ipv6_state, mask_length
from trueup_aws.ec2.kind import TAGGING, Noun, TaggedKind, at_most_one
from trueup_aws.kind import Problems, Region, TagMap, given

IPV6 = ("ipv6CidrBlock", "ipv6IpamPoolId", "ipv6NetmaskLength")
AT_CREATION = (
    *IPV6,
    "availabilityZone",
    "availabilityZoneId",
    "cidrBlock",
    "ipv4IpamPoolId",
    "ipv4NetmaskLength",
    "ipv6Native",
    "outpostArn",
    "vpcId",
)

# ModifySubnetAttribute takes one at a time.
SWITCHES = {
    "assignIpv6AddressOnCreation": "AssignIpv6AddressOnCreation",
    "enableDns64": "EnableDns64",
    "enableResourceNameDnsARecordOnLaunch": "EnableResourceNameDnsARecordOnLaunch",
    "enableResourceNameDnsAaaaRecordOnLaunch": "EnableResourceNameDnsAAAARecordOnLaunch",
    "mapPublicIpOnLaunch": "MapPublicIpOnLaunch",
}


class SubnetFields(Fields):
    region: Region = None
    tags: TagMap = None
    vpc_id: Annotated[str | None, Required(), Immutable(), Reference("ec2.aws/VPC")] = None
    availability_zone: Annotated[str | None, Immutable()] = None
    availability_zone_id: Annotated[str | None, Immutable()] = None
    """Unlike a zone's name, the same in every account."""
    outpost_arn: Annotated[str | None, Immutable()] = None

    cidr_block: Annotated[str | None, Immutable(), Cidr()] = None
    ipv4_ipam_pool_id: Annotated[str | None, Unobserved(), Reference("ec2.aws/VPCIpamPool", "id")] = None
    """The IPAM pool from which a new subnet takes its block."""
    ipv4_netmask_length: Annotated[int | None, Immutable()] = None
    ipv6_cidr_block: Annotated[str | None, Sticky(), Cidr()] = None
    """A part of the VPC's IPv6 block. EC2 exchanges it only while no address of it is in use."""
    ipv6_ipam_pool_id: Annotated[str | None, Unobserved()] = None
    ipv6_netmask_length: Annotated[int | None, Sticky()] = None
    ipv6_native: Annotated[bool | None, Immutable(), Default(False)] = None
    """Have no IPv4 addresses."""

    map_public_ip_on_launch: Annotated[bool | None, Default(False)] = None
    assign_ipv6_address_on_creation: Annotated[bool | None, Default(False)] = None
    enable_dns64: Annotated[bool | None, Default(False)] = None
    """Answer with made-up IPv6 addresses for what has only IPv4."""
    private_dns_hostname_type_on_launch: Annotated[
        Literal["ip-name", "resource-name"] | None,
        Default("ip-name"),
        Api("PrivateDnsNameOptionsOnLaunch.HostnameType"),
    ] = None
    enable_resource_name_dns_a_record_on_launch: Annotated[
        bool | None, Default(False), Api("PrivateDnsNameOptionsOnLaunch.EnableResourceNameDnsARecord")
    ] = None
    enable_resource_name_dns_aaaa_record_on_launch: Annotated[
        bool | None, Default(False), Api("PrivateDnsNameOptionsOnLaunch.EnableResourceNameDnsAAAARecord")
    ] = None

    customer_owned_ipv4_pool: str | None = None
    """For Outposts, with `mapCustomerOwnedIpOnLaunch`."""
    map_customer_owned_ip_on_launch: Annotated[bool | None, Default(False)] = None
    enable_lni_at_device_index: Annotated[int | None, Default(0)] = None
    """For Outposts: the position of the local network interface; 0 for none."""


class Subnet(TaggedKind[SubnetFields]):
    """A range of a VPC's addresses in one zone. Its external name is its id."""

    model = SubnetFields
    noun = Noun("subnet", "subnet", "InvalidSubnetID.NotFound", "SubnetId", "subnet-id")
    status_fields = ("arn", "id", "ipv6CidrBlockAssociationId", "ownerId")
    permissions = (
        TAGGING,
        Permissions(
            "ec2:",
            read="DescribeSubnets",
            create="CreateSubnet",
            update="AssociateSubnetCidrBlock DisassociateSubnetCidrBlock ModifySubnetAttribute",
            delete="DeleteSubnet",
        ),
    )

    def check(self, resource: Resource[SubnetFields]) -> Problems:
        yield from super().check(resource)
        yield from at_most_one(resource.values, ("cidrBlock", "ipv4NetmaskLength"))

    def describe(self, ec2: Client, resource: Resource[SubnetFields], item: Reply) -> Found:
        ipv6 = ipv6_association(item, resource.values.get("ipv6CidrBlock"))
        values = {
            **self.api.from_api(item),
            "ipv4NetmaskLength": mask_length(item.get("CidrBlock")),
            "ipv6CidrBlock": ipv6.get("Ipv6CidrBlock"),
            "ipv6NetmaskLength": mask_length(ipv6.get("Ipv6CidrBlock")),
        }
        state = "associating" if ipv6_state(ipv6) == "associating" else item["State"]
        return Found(
            external_name=item["SubnetId"],
            values=values,
            status={"ipv6CidrBlockAssociationId": ipv6.get("AssociationId")},
            ready=state == "available",
            busy=state in ("associating", "pending"),
            state=state,
        )

    def came_by_itself(self, ec2: Client, item: Reply) -> bool:
        return bool(item.get("DefaultForAz"))

    def redundant(self, values: Values) -> Iterable[str]:
        return ("availabilityZoneId", "ipv4NetmaskLength", "ipv6NetmaskLength")

    def create(self, cloud: Cloud, resource: Resource[SubnetFields]) -> Result:
        parameters = {self.spell(name): resource.values.get(name) or None for name in AT_CREATION}
        if parameters["AvailabilityZoneId"]:
            del parameters["AvailabilityZone"]  # An exported manifest has both, and EC2 takes one.
        return self.make(cloud, resource, parameters)

    def modify(self, ec2: Client, resource: Resource[SubnetFields], patch: Patch) -> None:
        subnet = patch.found.external_name
        if patch.touches(*IPV6):
            if association := patch.found.status.get("ipv6CidrBlockAssociationId"):
                ec2.call("disassociate_subnet_cidr_block", AssociationId=association)
            block = given({self.spell(name): resource.values.get(name) for name in IPV6})
            ec2.call("associate_subnet_cidr_block", SubnetId=subnet, **block)
        for attribute in _attributes(patch):
            ec2.call("modify_subnet_attribute", SubnetId=subnet, **attribute)


def _attributes(patch: Patch) -> list[dict[str, Any]]:
    changes = patch.values
    calls: list[dict[str, Any]] = [
        {theirs: {"Value": changes[ours]}} for ours, theirs in SWITCHES.items() if ours in changes
    ]
    if hostnames := changes.get("privateDnsHostnameTypeOnLaunch"):
        calls.append({"PrivateDnsHostnameTypeOnLaunch": hostnames})
    if patch.touches("enableLniAtDeviceIndex"):
        index = changes["enableLniAtDeviceIndex"]
        off = {"DisableLniAtDeviceIndex": {"Value": True}}
        calls.append({"EnableLniAtDeviceIndex": index} if index else off)
    if patch.touches("customerOwnedIpv4Pool", "mapCustomerOwnedIpOnLaunch"):
        on = bool(patch.merged.get("mapCustomerOwnedIpOnLaunch"))
        pool = patch.merged.get("customerOwnedIpv4Pool") if on else None
        calls.append(given({"MapCustomerOwnedIpOnLaunch": {"Value": on}, "CustomerOwnedIpv4Pool": pool}))
    return calls
