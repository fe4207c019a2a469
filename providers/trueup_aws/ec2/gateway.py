"""An internet gateway, and its attachment to a VPC."""

from typing import Annotated

from trueup.sdk import Default, Fields, Found, Patch, Permissions, Reference, Resource, Result
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.ec2.kind import TAGGING, Noun, TaggedKind
from trueup_aws.ec2.vpc import VPC
from trueup_aws.kind import Region, TagMap


class GatewayFields(Fields):
    region: Region = None
    tags: TagMap = None
    vpc_id: Annotated[str | None, Default(None), Reference("ec2.aws/VPC")] = None
    """The VPC that it is attached to."""


class InternetGateway(TaggedKind[GatewayFields]):
    """A VPC's way to the internet. Its external name is its id."""

    model = GatewayFields
    noun = Noun(
        "internet-gateway",
        "igw",
        "InvalidInternetGatewayID.NotFound",
        "InternetGatewayId",
        "internet-gateway-id",
    )
    status_fields = ("arn", "id", "ownerId")
    permissions = (
        TAGGING,
        Permissions(
            "ec2:",
            read="DescribeInternetGateways",
            create="CreateInternetGateway",
            update="AttachInternetGateway DetachInternetGateway",
            delete="DeleteInternetGateway DetachInternetGateway",
            discover="DescribeVpcs",
        ),
    )

    def describe(self, ec2: Client, resource: Resource[GatewayFields], item: Reply) -> Found:
        attachment: Reply = next((it for it in item.get("Attachments", ()) if it["State"] != "detached"), {})
        state = attachment.get("State", "detached")
        busy = state in ("attaching", "detaching")
        return Found(
            external_name=item["InternetGatewayId"],
            values={"vpcId": attachment.get("VpcId")},
            # EC2 refuses a route to a gateway that is not attached.
            ready=not busy and resource.values.get("vpcId") in (None, "", attachment.get("VpcId")),
            busy=busy,
            state=state,
        )

    def came_by_itself(self, ec2: Client, item: Reply) -> bool:
        vpcs = VPC.noun.among(ec2, "vpc-id", (it["VpcId"] for it in item.get("Attachments", ())))
        return any(vpc.get("IsDefault") for vpc in vpcs)

    def create(self, cloud: Cloud, resource: Resource[GatewayFields]) -> Result:
        return self.make(cloud, resource, {})

    def modify(self, ec2: Client, resource: Resource[GatewayFields], patch: Patch) -> None:
        self._detach(ec2, patch.found)
        if vpc := patch.values["vpcId"]:
            ec2.call("attach_internet_gateway", InternetGatewayId=patch.found.external_name, VpcId=vpc)

    def delete(self, cloud: Cloud, resource: Resource[GatewayFields], found: Found) -> None:
        self._detach(self.client(cloud, resource), found)
        super().delete(cloud, resource, found)

    def _detach(self, ec2: Client, found: Found) -> None:
        if vpc := found.values.get("vpcId"):
            absent = (self.noun.absent, "Gateway.NotAttached")
            ec2.find("detach_internet_gateway", absent, InternetGatewayId=found.external_name, VpcId=vpc)
