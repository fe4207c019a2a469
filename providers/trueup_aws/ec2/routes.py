"""A route table, and one route in it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

from trueup.sdk import (
    Api,
    ApiMapping,
    Fields,
    Found,
    Immutable,
    Listed,
    Patch,
    Permissions,
    Reference,
    Required,
    Resource,
    Result,
    Sticky,
    Versions,
    schema_of,
)
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.ec2.addresses import Cidr, canonical
from trueup_aws.ec2.kind import TAGGING, EntryKind, Noun, TaggedKind, at_most_one
from trueup_aws.kind import AwsKind, Problems, Region, TagMap, given, made_by_aws

ROUTE_TABLE = Noun("route-table", "rtb", "InvalidRouteTableID.NotFound", "RouteTableId", "route-table-id")

DESTINATIONS = ("destinationCidrBlock", "destinationIpv6CidrBlock", "destinationPrefixListId")
TARGETS = (
    "carrierGatewayId",
    "coreNetworkArn",
    "egressOnlyGatewayId",
    "gatewayId",
    "localGatewayId",
    "natGatewayId",
    "networkInterfaceId",
    "odbNetworkArn",
    "transitGatewayId",
    "vpcEndpointId",
    "vpcPeeringConnectionId",
)


class RouteTableFields(Fields):
    region: Region = None
    tags: TagMap = None
    vpc_id: Annotated[str | None, Required(), Immutable(), Reference("ec2.aws/VPC")] = None


class RouteTable(TaggedKind[RouteTableFields]):
    """A table that Route manifests fill. Its external name is its id."""

    model = RouteTableFields
    noun = ROUTE_TABLE
    status_fields = ("arn", "id", "ownerId", "propagatingVgws", "route")
    permissions = (
        TAGGING,
        Permissions(
            "ec2:",
            read="DescribeRouteTables",
            create="CreateRouteTable",
            delete="DeleteRouteTable",
            discover="DescribeVpcs",
        ),
    )

    def describe(self, ec2: Client, resource: Resource[RouteTableFields], item: Reply) -> Found:
        short = {"destinationCidrBlock": "cidrBlock", "destinationIpv6CidrBlock": "ipv6CidrBlock"}
        status = {
            "propagatingVgws": [it["GatewayId"] for it in item.get("PropagatingVgws", ())],
            "route": [
                {short.get(name, name): value for name, value in values.items()}
                for values, _ in _routes(item)
                if values.get("gatewayId") != "local"
            ],
        }
        return Found(external_name=item["RouteTableId"], values={"vpcId": item["VpcId"]}, status=status)

    def came_by_itself(self, ec2: Client, item: Reply) -> bool:
        """A VPC's main table, unless someone has tagged it or, outside the default VPC, given it a route."""
        if item.get("Tags") or not any(it.get("Main") for it in item.get("Associations", ())):
            return False
        is_bare = all(it.get("GatewayId") == "local" for it in item.get("Routes", ()))
        return is_bare or bool(ec2.call("describe_vpcs", VpcIds=[item["VpcId"]])["Vpcs"][0].get("IsDefault"))

    def create(self, cloud: Cloud, resource: Resource[RouteTableFields]) -> Result:
        return self.make(cloud, resource, {"VpcId": resource.values["vpcId"], "ClientToken": resource.token})


class RouteFields(Fields):
    unsupported = ("instanceId",)

    region: Region = None
    route_table_id: Annotated[
        str | None, Required(), Immutable(), Reference("ec2.aws/RouteTable", parent=True)
    ] = None
    destination_cidr_block: Annotated[str | None, Immutable(), Cidr()] = None
    destination_ipv6_cidr_block: Annotated[str | None, Immutable(), Cidr()] = None
    destination_prefix_list_id: Annotated[str | None, Immutable(), Reference("ec2.aws/ManagedPrefixList")] = (
        None
    )

    # A route has one target, so the one that Git drops must not come back.
    gateway_id: Annotated[str | None, Sticky(), Reference("ec2.aws/InternetGateway")] = None
    """An internet gateway, a virtual private gateway, or `local`."""
    carrier_gateway_id: Annotated[str | None, Sticky()] = None
    core_network_arn: Annotated[str | None, Sticky()] = None
    egress_only_gateway_id: Annotated[
        str | None,
        Sticky(),
        Reference("ec2.aws/EgressOnlyInternetGateway", "id"),
        Api("EgressOnlyInternetGatewayId"),
    ] = None
    local_gateway_id: Annotated[str | None, Sticky()] = None
    nat_gateway_id: Annotated[str | None, Sticky(), Reference("ec2.aws/NATGateway")] = None
    network_interface_id: Annotated[str | None, Sticky(), Reference("ec2.aws/NetworkInterface")] = None
    odb_network_arn: Annotated[str | None, Sticky()] = None
    transit_gateway_id: Annotated[str | None, Sticky(), Reference("ec2.aws/TransitGateway")] = None
    vpc_endpoint_id: Annotated[str | None, Sticky(), Reference("ec2.aws/VPCEndpoint")] = None
    vpc_peering_connection_id: Annotated[str | None, Sticky(), Reference("ec2.aws/VPCPeeringConnection")] = (
        None
    )


class Route(EntryKind[RouteFields]):
    """Sends one destination's traffic to one target. Its external name is `TABLE_DESTINATION`."""

    model = RouteFields
    noun = ROUTE_TABLE
    versions = Versions(cluster=("v1beta1", "v1beta2"))
    status_fields = ("id", "instanceId", "instanceOwnerId", "origin", "state")
    permissions = (
        Permissions(
            "ec2:",
            read="DescribeRouteTables",
            create="CreateRoute",
            update="ReplaceRoute",
            delete="DeleteRoute ReplaceRoute",
        ),
    )

    def identify(self, resource: Resource[RouteFields]) -> str:
        return "_".join(_place(resource))

    def check(self, resource: Resource[RouteFields]) -> Problems:
        yield from super().check(resource)
        yield from at_most_one(resource.values, DESTINATIONS)
        yield from at_most_one(resource.values, TARGETS)
        if resource.values and not _place(resource)[1]:
            yield DESTINATIONS[0], f"is required (or {DESTINATIONS[1]} or {DESTINATIONS[2]})"

    def orphan_effect(self, resource: Resource[RouteFields]) -> str:
        return f"still routes the traffic for {_place(resource)[1]}"

    def lookup(self, resource: Resource[RouteFields]) -> tuple[str, str]:
        return "route-table-id", _place(resource)[0]

    def pick(self, resource: Resource[RouteFields], items: Sequence[Reply]) -> Found | None:
        table, destination = _place(resource)
        for values, route in (each for it in items if it["RouteTableId"] == table for each in _routes(it)):
            if destination in (canonical(values.get(name, "")) for name in DESTINATIONS):
                return Found(
                    external_name=self.identify(resource),
                    values={**values, "routeTableId": table},
                    status={name: route.get(self.spell(name)) for name in self.status_fields},
                    ready=route.get("State") != "blackhole",
                    state=route.get("State", ""),
                    # The route to the VPC's own addresses cannot be deleted, only pointed back at it.
                    reset=values.get("gatewayId") == "local",
                )
        return None

    def discover(self, cloud: Cloud, like: Resource[RouteFields]) -> Iterable[Listed]:
        table = ROUTE_TABLE.get(self.client(cloud, like), like.values["routeTableId"]) or {}
        for values, _ in _routes(table):
            destination = next(filter(None, map(values.get, DESTINATIONS)))
            # A gateway endpoint keeps its own routes.
            is_theirs = "vpcEndpointId" in values and "destinationPrefixListId" in values
            yield Listed(values=values, name=destination, left_out=made_by_aws(is_theirs))

    def create(self, cloud: Cloud, resource: Resource[RouteFields]) -> None:
        table = _place(resource)[0]
        parameters = {**_destination(resource), **self._target(resource.values)}
        self.client(cloud, resource).call("create_route", RouteTableId=table, **parameters)

    def update(self, cloud: Cloud, resource: Resource[RouteFields], patch: Patch) -> None:
        self._replace(cloud, resource, self._target(patch.values))

    def delete(self, cloud: Cloud, resource: Resource[RouteFields], found: Found) -> None:
        if found.status.get("origin") == "CreateRouteTable":
            self._replace(cloud, resource, {"GatewayId": "local"})
            return
        self.client(cloud, resource).find(
            "delete_route",
            (ROUTE_TABLE.absent, "InvalidRoute.NotFound"),
            RouteTableId=_place(resource)[0],
            **_destination(resource),
        )

    def _replace(self, cloud: Cloud, resource: Resource[RouteFields], target: dict[str, Any]) -> None:
        target = {"LocalTarget": True} if target.get("GatewayId") == "local" else target
        self.client(cloud, resource).call(
            "replace_route", RouteTableId=_place(resource)[0], **_destination(resource), **target
        )

    def _target(self, values: Any) -> dict[str, Any]:
        return given(self.api.to_api({name: values.get(name) for name in TARGETS}))


def _place(resource: Resource[RouteFields]) -> tuple[str, str]:
    """The table and the destination. A manifest that only observes may have them in its external name."""
    table, _, destination = (resource.external_name or "").partition("_")
    destination = next(filter(None, map(resource.values.get, DESTINATIONS)), destination)
    return resource.values.get("routeTableId") or table, canonical(destination)


def _destination(resource: Resource[RouteFields]) -> dict[str, str]:
    destination = _place(resource)[1]
    sort = (
        "PrefixListId" if "/" not in destination else "Ipv6CidrBlock" if ":" in destination else "CidrBlock"
    )
    return {f"Destination{sort}": destination}


def _routes(table: Reply) -> Iterator[tuple[dict[str, Any], Reply]]:
    """Each route that was not learned from a gateway, as fields and as EC2 tells it."""
    for route in table.get("Routes", ()):
        if route.get("Origin") != "EnableVgwRoutePropagation":
            values = given(ApiMapping(schema_of(RouteFields), AwsKind.spell).from_api(route))
            if values.get("gatewayId", "").startswith("vpce-"):
                values["vpcEndpointId"] = values.pop("gatewayId")
            yield values, route
