"""One case for each of EC2's kinds."""

from tests.contract.case import Case, Fault
from tests.support.aws import REGION
from tests.support.network import ec2, id_of, in_vpc, one_named, ref, subnet, vpc

API = "ec2.aws.upbound.io/v1beta1"
TAGS = {"Name": "subject", "team": "data", "stage": "test"}
IN_VPC = {"region": REGION, "vpcIdRef": ref("main"), "tags": TAGS}
TWO_TABLES = vpc() + in_vpc("RouteTable", "first") + in_vpc("RouteTable", "second")
KEEPS_DESCRIPTIONS = "drops empty parameters, so a rule's description cannot be cleared"
A_GROUP = vpc() + in_vpc("SecurityGroup", "web")


def tags(item):
    return {tag["Key"]: tag["Value"] for tag in item["Tags"]}


def is_tagged(item):
    return TAGS.items() <= tags(item).items()


def by_its_tags(kind):
    """For the kinds in which nothing else can change."""
    return {
        "kind": kind,
        "look": lambda aws: one_named(aws, kind, "subject"),
        "tamper": lambda aws: aws.client("ec2").create_tags(
            Resources=[id_of(aws, kind, "subject")], Tags=[{"Key": "team", "Value": "by-hand"}]
        ),
        "change": ("tags.team", "web", lambda item: tags(item)["team"] == "web"),
        "removal": ("tags.stage", lambda item: "stage" not in tags(item)),
    }


def look_at_vpc(aws):
    item = one_named(aws, "VPC", "subject")
    for name in ("enableDnsHostnames", "enableDnsSupport") if item else ():
        reply = aws.client("ec2").describe_vpc_attribute(VpcId=item["VpcId"], Attribute=name)
        item[name] = reply[f"E{name[1:]}"]["Value"]
    return item


def look_at_gateway(aws):
    item = one_named(aws, "InternetGateway", "subject")
    return item and {**item, "main": id_of(aws, "VPC", "main")}


def look_at_route(aws):
    """The name of the gateway that it leads to."""
    names = {id_of(aws, "InternetGateway", name): name for name in ("out", "spare")}
    routes = one_named(aws, "RouteTable", "first")["Routes"]
    return next((names[it["GatewayId"]] for it in routes if it["DestinationCidrBlock"] == "0.0.0.0/0"), None)


def association(aws, test):
    """The name of the table that has it, and its id."""
    for name in ("first", "second"):
        for item in filter(test, one_named(aws, "RouteTable", name)["Associations"]):
            return name, item["RouteTableAssociationId"]
    return None


def by_its_table(kind, test):
    return {
        "kind": kind,
        "look": lambda aws: association(aws, test),
        "tamper": lambda aws: aws.client("ec2").replace_route_table_association(
            AssociationId=association(aws, test)[1], RouteTableId=id_of(aws, "RouteTable", "second")
        ),
        "intact": lambda found: found[0] == "first",
        "change": ("routeTableIdRef.name", "second", lambda found: found[0] == "second"),
        "removal": None,
        "immutable": ("region", "us-west-2"),
    }


def rules_of_the_group(aws):
    filters = [{"Name": "group-id", "Values": [id_of(aws, "SecurityGroup", "web")]}]
    return aws.client("ec2").describe_security_group_rules(Filters=filters)["SecurityGroupRules"] or None


def open_to_all(aws, kind):
    rule = one_named(aws, kind, "subject")
    wide = {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIpv4": "0.0.0.0/0"}
    aws.client("ec2").modify_security_group_rules(
        GroupId=rule["GroupId"],
        SecurityGroupRules=[{"SecurityGroupRuleId": rule["SecurityGroupRuleId"], "SecurityGroupRule": wide}],
    )


def rule_case(direction):
    kind = f"SecurityGroup{direction}Rule"
    return Case(
        api_version=API,
        kind=kind,
        name="https",
        needs=A_GROUP,
        fields={
            "region": REGION,
            "securityGroupIdRef": ref("web"),
            "cidrIpv4": "10.1.0.0/16",
            "description": "From the office",
            "fromPort": 443,
            "ipProtocol": "tcp",
            "toPort": 443,
            "tags": TAGS,
        },
        look=lambda aws: one_named(aws, kind, "subject"),
        tamper=lambda aws: open_to_all(aws, kind),
        intact=lambda rule: (
            (rule["CidrIpv4"], rule["IsEgress"]) == ("10.1.0.0/16", direction == "Egress") and is_tagged(rule)
        ),
        change=("toPort", 444, lambda rule: (rule["FromPort"], rule["ToPort"]) == (443, 444)),
        removal=("description", lambda rule: not rule.get("Description")),
        immutable=("region", "us-west-2"),
        ministack=Fault(
            KEEPS_DESCRIPTIONS, instead={"removal": ("tags.stage", lambda rule: "stage" not in tags(rule))}
        ),
    )


CASES = [
    Case(
        api_version=API,
        kind="VPC",
        name="network",
        fields={
            "region": REGION,
            "cidrBlock": "10.0.0.0/16",
            "enableDnsHostnames": True,
            "enableDnsSupport": True,
            "instanceTenancy": "default",
            "tags": TAGS,
        },
        look=look_at_vpc,
        tamper=lambda aws: aws.client("ec2").modify_vpc_attribute(
            VpcId=id_of(aws, "VPC", "subject"), EnableDnsHostnames={"Value": False}
        ),
        intact=lambda item: item["enableDnsHostnames"] and item["enableDnsSupport"] and is_tagged(item),
        change=("assignGeneratedIpv6CidrBlock", True, lambda item: item["Ipv6CidrBlockAssociationSet"]),
        removal=("enableDnsHostnames", lambda item: not item["enableDnsHostnames"]),
        immutable=("cidrBlock", "10.1.0.0/16"),
        ministack=Fault(
            "has no AssociateVpcCidrBlock",
            instead={"change": ("tags.team", "web", lambda item: tags(item)["team"] == "web")},
        ),
    ),
    Case(
        api_version=API,
        kind="Subnet",
        name="public",
        needs=vpc(),
        fields={
            **IN_VPC,
            "availabilityZone": f"{REGION}b",
            "cidrBlock": "10.0.1.0/24",
            "mapPublicIpOnLaunch": True,
        },
        look=lambda aws: one_named(aws, "Subnet", "subject"),
        tamper=lambda aws: aws.client("ec2").modify_subnet_attribute(
            SubnetId=id_of(aws, "Subnet", "subject"), MapPublicIpOnLaunch={"Value": False}
        ),
        intact=lambda item: (
            item["MapPublicIpOnLaunch"] and item["AvailabilityZone"] == f"{REGION}b" and is_tagged(item)
        ),
        change=("tags.team", "web", lambda item: tags(item)["team"] == "web"),
        removal=("mapPublicIpOnLaunch", lambda item: not item["MapPublicIpOnLaunch"]),
        immutable=("cidrBlock", "10.0.2.0/24"),
    ),
    Case(
        api_version=API,
        kind="InternetGateway",
        name="out",
        needs=vpc(),
        fields=IN_VPC,
        look=look_at_gateway,
        tamper=lambda aws: aws.client("ec2").detach_internet_gateway(
            InternetGatewayId=id_of(aws, "InternetGateway", "subject"), VpcId=id_of(aws, "VPC", "main")
        ),
        intact=lambda item: [it["VpcId"] for it in item["Attachments"]] == [item["main"]] and is_tagged(item),
        change=("tags.team", "web", lambda item: tags(item)["team"] == "web"),
        removal=("vpcIdRef", lambda item: not item["Attachments"]),
        immutable=("region", "us-west-2"),
    ),
    Case(
        api_version=API,
        name="public",
        needs=vpc(),
        fields=IN_VPC,
        intact=is_tagged,
        immutable=("vpcId", "vpc-0123456789abcdef0"),
        **by_its_tags("RouteTable"),
    ),
    Case(
        api_version="ec2.aws.upbound.io/v1beta2",
        kind="Route",
        name="default",
        needs=TWO_TABLES + in_vpc("InternetGateway", "out") + ec2("InternetGateway", "spare", {}),
        fields={
            "region": REGION,
            "routeTableIdRef": ref("first"),
            "destinationCidrBlock": "0.0.0.0/0",
            "gatewayIdRef": ref("out"),
        },
        look=look_at_route,
        tamper=lambda aws: aws.client("ec2").replace_route(
            RouteTableId=id_of(aws, "RouteTable", "first"),
            DestinationCidrBlock="0.0.0.0/0",
            GatewayId=id_of(aws, "InternetGateway", "spare"),
        ),
        intact=lambda gateway: gateway == "out",
        change=("gatewayIdRef.name", "spare", lambda gateway: gateway == "spare"),
        removal=("gatewayIdRef", lambda gateway: gateway == "spare"),
        immutable=("destinationCidrBlock", "10.9.0.0/16"),
    ),
    Case(
        api_version=API,
        name="public",
        needs=TWO_TABLES + subnet("a"),
        fields={"region": REGION, "routeTableIdRef": ref("first"), "subnetIdRef": ref("a")},
        **by_its_table("RouteTableAssociation", lambda item: item.get("SubnetId")),
    ),
    Case(
        api_version=API,
        name="main",
        needs=TWO_TABLES,
        fields={"region": REGION, "routeTableIdRef": ref("first"), "vpcIdRef": ref("main")},
        **by_its_table("MainRouteTableAssociation", lambda item: item["Main"]),
    ),
    Case(
        api_version=API,
        name="web",
        needs=vpc(),
        fields={**IN_VPC, "name": "web", "description": "The web servers", "revokeRulesOnDelete": True},
        intact=lambda item: (
            item["GroupName"] == "web" and not item["IpPermissionsEgress"] and is_tagged(item)
        ),
        immutable=("description", "Another"),
        **by_its_tags("SecurityGroup"),
    ),
    Case(
        api_version=API,
        kind="SecurityGroupRule",
        name="ssh",
        needs=A_GROUP,
        fields={
            "region": REGION,
            "securityGroupIdRef": ref("web"),
            "type": "ingress",
            "protocol": "tcp",
            "fromPort": 22,
            "toPort": 22,
            "cidrBlocks": ["10.1.0.0/16", "10.2.0.0/16"],
            "self": True,
            "description": "From the office",
        },
        look=rules_of_the_group,
        tamper=lambda aws: aws.client("ec2").revoke_security_group_ingress(
            GroupId=id_of(aws, "SecurityGroup", "web"),
            SecurityGroupRuleIds=[
                it["SecurityGroupRuleId"]
                for it in rules_of_the_group(aws)
                if it.get("CidrIpv4") == "10.2.0.0/16"
            ],
        ),
        intact=lambda rules: (
            sorted(it.get("CidrIpv4", "") for it in rules) == ["", "10.1.0.0/16", "10.2.0.0/16"]
        ),
        change=(
            "description",
            "From home",
            lambda rules: {it["Description"] for it in rules} == {"From home"},
        ),
        removal=("description", lambda rules: not any(it.get("Description") for it in rules)),
        immutable=("toPort", 23),
        ministack=Fault(KEEPS_DESCRIPTIONS, instead={"removal": None}),
    ),
    rule_case("Ingress"),
    rule_case("Egress"),
]
