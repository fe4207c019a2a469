"""Which route table a subnet, a gateway or a whole VPC uses.

An association gets a new id whenever its table changes, so it is known by what is associated.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from trueup.sdk import (
    Busy,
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
    get_path,
)
from trueup_aws.cloud import Cloud, Reply
from trueup_aws.ec2.kind import EntryKind, at_most_one
from trueup_aws.ec2.routes import ROUTE_TABLE
from trueup_aws.kind import F, Problems, Region, given

Table = Annotated[str | None, Required(), Reference("ec2.aws/RouteTable")]


class AssociationKind(EntryKind[F]):
    noun = ROUTE_TABLE

    def discover(self, cloud: Cloud, like: Resource[F]) -> Iterable[Listed]:
        return [Listed()]

    def update(self, cloud: Cloud, resource: Resource[F], patch: Patch) -> None:
        self.replace(cloud, resource, patch.found, patch.values["routeTableId"])

    def replace(self, cloud: Cloud, resource: Resource[F], found: Found, table: str) -> None:
        self.client(cloud, resource).call(
            "replace_route_table_association", AssociationId=found.external_name, RouteTableId=table
        )


class AssociationFields(Fields):
    region: Region = None
    route_table_id: Table = None
    subnet_id: Annotated[str | None, Immutable(), Reference("ec2.aws/Subnet", parent=True)] = None
    gateway_id: Annotated[str | None, Immutable(), Reference("ec2.aws/InternetGateway", "id")] = None
    """In place of a subnet, to route what comes in. After a lost state, it has to be adopted again."""


class RouteTableAssociation(AssociationKind[AssociationFields]):
    """Has a subnet or a gateway use a route table. Its external name is the association's id."""

    model = AssociationFields
    status_fields = ("id",)
    permissions = (
        Permissions(
            "ec2:",
            read="DescribeRouteTables",
            create="AssociateRouteTable",
            update="ReplaceRouteTableAssociation",
            delete="DisassociateRouteTable",
        ),
    )

    def identify(self, resource: Resource[AssociationFields]) -> str:
        return self.lookup(resource)[1]

    def check(self, resource: Resource[AssociationFields]) -> Problems:
        yield from super().check(resource)
        yield from at_most_one(resource.values, ("subnetId", "gatewayId"))

    def lookup(self, resource: Resource[AssociationFields]) -> tuple[str, str]:
        if subnet := resource.values.get("subnetId"):
            return "association.subnet-id", subnet
        if gateway := resource.values.get("gatewayId"):
            return "association.gateway-id", gateway
        return "association.route-table-association-id", resource.external_name or resource.manifest_name

    def pick(self, resource: Resource[AssociationFields], items: Sequence[Reply]) -> Found | None:
        for table, association, state in _associations(items):
            values = self.api.from_api({**association, "RouteTableId": table["RouteTableId"]})
            name = association["RouteTableAssociationId"]
            if self.identify(resource) in (name, values.get("subnetId"), values.get("gatewayId")):
                return Found(
                    external_name=name,
                    values=values,
                    ready=state == "associated",
                    busy=state != "associated",
                    state=state,
                    # Moved to another table, it is not the association that Git asked for.
                    reset=resource.values.get("routeTableId") not in (None, table["RouteTableId"]),
                )
        return None

    def create(self, cloud: Cloud, resource: Resource[AssociationFields]) -> None:
        parameters = given(self.api.to_api(resource.values))
        if not parameters.keys() & {"SubnetId", "GatewayId"}:
            raise Rejected("it needs subnetId or gatewayId, or a reference for one of them")
        self.client(cloud, resource).call("associate_route_table", **parameters)

    def delete(self, cloud: Cloud, resource: Resource[AssociationFields], found: Found) -> None:
        self.client(cloud, resource).find(
            "disassociate_route_table", ("InvalidAssociationID.NotFound",), AssociationId=found.external_name
        )


class MainAssociationFields(Fields):
    region: Region = None
    route_table_id: Table = None
    vpc_id: Annotated[
        str | None, Required(always=True), Immutable(), Reference("ec2.aws/VPC", parent=True)
    ] = None


class MainRouteTableAssociation(AssociationKind[MainAssociationFields]):
    """The table for a VPC's subnets that have none of their own. Deleting this brings the first one back."""

    model = MainAssociationFields
    status_fields = ("id", "originalRouteTableId")
    permissions = (
        Permissions(
            "ec2:",
            read="DescribeRouteTables",
            update="ReplaceRouteTableAssociation",
            delete="ReplaceRouteTableAssociation",
        ),
    )

    def identify(self, resource: Resource[MainAssociationFields]) -> str:
        return resource.values.get("vpcId") or resource.manifest_name

    def lookup(self, resource: Resource[MainAssociationFields]) -> tuple[str, str]:
        return "vpc-id", self.identify(resource)

    def pick(self, resource: Resource[MainAssociationFields], items: Sequence[Reply]) -> Found | None:
        tables = {it["RouteTableId"]: it for it in items if it["VpcId"] == self.identify(resource)}
        for table, association, state in _associations(list(tables.values())):
            if not association.get("Main"):
                continue
            main = table["RouteTableId"]
            displaced = resource.values.get("routeTableId") not in (None, main)
            original = (resource.private or {}).get("original")
            if original not in tables:
                original = main if displaced else _made_with_the_vpc(tables, main)
            return Found(
                external_name=association["RouteTableAssociationId"],
                values={"routeTableId": main, "vpcId": table["VpcId"]},
                status={"originalRouteTableId": original},
                ready=state == "associated",
                busy=state != "associated",
                state=state,
                reset=displaced or original == main,
                # Stored before the update is made, so a crash cannot lose it.
                private=given({"original": original}),
            )
        return None

    def create(self, cloud: Cloud, resource: Resource[MainAssociationFields]) -> None:
        raise Busy(f"EC2 does not show the main route table of {self.identify(resource)} yet")

    def delete(self, cloud: Cloud, resource: Resource[MainAssociationFields], found: Found) -> None:
        if not (original := found.status.get("originalRouteTableId")):
            raise Rejected(
                f"the table that {self.identify(resource)} had at first is not known."
                " Make another its main table by hand, and this counts as deleted"
            )
        self.replace(cloud, resource, found, original)


def _associations(tables: Sequence[Reply]) -> Iterator[tuple[Reply, Reply, str]]:
    for table in tables:
        for association in table.get("Associations", ()):
            state = get_path(association, ("AssociationState", "State")) or "associated"
            if state not in ("disassociated", "failed"):
                yield table, association, state


def _made_with_the_vpc(tables: dict[str, Reply], main: str) -> str | None:
    """For when the state was lost: the only table with no tags and no route out, which opens nothing."""
    bare = [
        name
        for name, table in tables.items()
        if not table.get("Tags") and all(it.get("GatewayId") == "local" for it in table.get("Routes", ()))
    ]
    return main if len(tables) == 1 else bare[0] if len(bare) == 1 else None
