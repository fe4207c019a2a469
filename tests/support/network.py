"""Manifests of a network, and ways to see it in EC2. Each resource has its manifest's name as a tag."""

from tests.support.manifests import REGION, aws

LISTINGS = {
    "VPC": ("describe_vpcs", "Vpcs"),
    "Subnet": ("describe_subnets", "Subnets"),
    "InternetGateway": ("describe_internet_gateways", "InternetGateways"),
    "RouteTable": ("describe_route_tables", "RouteTables"),
    "SecurityGroup": ("describe_security_groups", "SecurityGroups"),
    "SecurityGroupIngressRule": ("describe_security_group_rules", "SecurityGroupRules"),
    "SecurityGroupEgressRule": ("describe_security_group_rules", "SecurityGroupRules"),
}


def ref(name):
    return {"name": name}


def ec2(kind, name, fields, **rest):
    return aws("ec2", kind, name, {**fields, "tags": {"Name": name}} if kind in LISTINGS else fields, **rest)


def vpc(name="main", **rest):
    return ec2("VPC", name, {"cidrBlock": "10.0.0.0/16"}, **rest)


def in_vpc(kind, name, **rest):
    return ec2(kind, name, {"vpcIdRef": ref("main")}, **rest)


def subnet(zone, **rest):
    """Named after its zone: a, b or c."""
    fields = {"availabilityZone": REGION + zone, "cidrBlock": f"10.0.{'abc'.index(zone)}.0/24"}
    return ec2("Subnet", zone, {"vpcIdRef": ref("main"), **fields}, **rest)


def all_named(cloud, kind, name):
    operation, key = LISTINGS[kind]
    items = getattr(cloud.client("ec2"), operation)()[key]
    return [it for it in items if {"Key": "Name", "Value": name} in it.get("Tags", ())]


def one_named(cloud, kind, name):
    """None if there is none. Two are an error."""
    (item,) = all_named(cloud, kind, name) or [None]
    return item


def id_of(cloud, kind, name):
    return one_named(cloud, kind, name)[{"VPC": "VpcId", "SecurityGroup": "GroupId"}.get(kind, f"{kind}Id")]
