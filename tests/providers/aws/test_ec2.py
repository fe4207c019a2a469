from dataclasses import replace

import pytest

from tests.providers.aws.scripted import Scripted
from trueup.sdk import AlreadyExists, Busy, Denied, FieldChange, Rejected
from trueup_aws.ec2.addresses import Cidr
from trueup_aws.ec2.permissions import Protocol

MARKS = {"owner": "us", "resource": "one"}
HTTPS = {"ipProtocol": "tcp", "fromPort": 443, "toPort": 443, "cidrIpv4": "10.1.0.0/16"}
SSH = {"type": "ingress", "protocol": "tcp", "fromPort": 22, "toPort": 22}


@pytest.fixture
def network(aws):
    """One resource of each kind, by the kind's name."""
    made = {}

    def make(kind, **values):
        made[kind] = aws(kind, "one", **values)
        if made[kind].kind.named_by_cloud:
            made[kind].values["tags"] = MARKS
        return made[kind].create().converge().external_name

    vpc = make("VPC", cidrBlock="10.0.0.0/16")
    subnet = make("Subnet", vpcId=vpc, cidrBlock="10.0.1.0/24")
    gateway, table = make("InternetGateway", vpcId=vpc), make("RouteTable", vpcId=vpc)
    group = make("SecurityGroup", vpcId=vpc)
    make("Route", routeTableId=table, destinationCidrBlock="0.0.0.0/0", gatewayId=gateway)
    make("RouteTableAssociation", routeTableId=table, subnetId=subnet)
    make("SecurityGroupIngressRule", securityGroupId=group, **HTTPS)
    make("SecurityGroupEgressRule", securityGroupId=group, **HTTPS)
    make("SecurityGroupRule", securityGroupId=group, cidrBlocks=["10.2.0.0/16"], **SSH)
    made["Main"] = aws("MainRouteTableAssociation", "one", vpcId=vpc, routeTableId=table).converge()
    return made


def test_a_list_a_search_and_a_read_agree_and_a_denial_is_never_absent(network, cloud, moto):
    for subject in network.values():
        kind, found = subject.kind, subject.read()
        kind.model.model_validate(found.values)
        assert found.status.keys() <= set(kind.status_fields)
        gone = replace(subject.resource, external_name=f"{kind.noun.prefix}-0123456789abcdef0")
        asked = [subject.resource, gone] if kind.named_by_cloud else [subject.resource]
        assert kind.observe(cloud, asked) == {kind.identify(subject.resource): found}
        if kind.named_by_cloud:
            assert kind.read(cloud, gone) is None
            assert kind.search(cloud, subject.resource, MARKS) == [found]
            assert kind.search(cloud, subject.resource, {**MARKS, "owner": "them"}) == []

        moto.fail("ec2:*", 403, "UnauthorizedOperation")
        with pytest.raises(Denied):
            subject.read()
    assert "ec2:CreateTags" not in moto.writes, "the marks have to be in the call that creates"


def test_a_long_list_is_asked_for_in_parts_and_in_pages(aws, cloud, moto):
    tables = [aws("RouteTable", "x", external_name=f"rtb-{number:017x}") for number in range(201)]
    tables[0].kind.observe(cloud, [it.resource for it in tables])
    first, second = (call.parameters for call in moto.received())
    assert ("Filter.1.Value.200" in first, "Filter.1.Value.2" in second) == (True, False)
    assert first["MaxResults"] == "100"


def test_every_try_at_a_create_has_the_same_token_or_name(aws, cloud, moto):
    vpc = aws("VPC", "main", cidrBlock="10.0.0.0/16").create().external_name
    table, group = aws("RouteTable", "a", vpcId=vpc), aws("SecurityGroup", "a", vpcId=vpc)

    table.kind.create(cloud, replace(table.resource, token="0123456789"))
    assert moto.received("ec2:CreateRouteTable")[0].parameters["ClientToken"] == "0123456789"
    group.kind.create(cloud, replace(group.resource, token="0123456789"))
    with pytest.raises(AlreadyExists):
        group.kind.create(cloud, replace(group.resource, token="0123456789"))


def test_a_parent_too_new_to_be_seen_and_one_still_in_use_are_tried_again_soon(aws, moto):
    vpc = aws("VPC", "main", cidrBlock="10.0.0.0/16").create()
    subnet = aws("Subnet", "a", vpcId=vpc.external_name, cidrBlock="10.0.1.0/24")
    moto.fail("ec2:CreateSubnet", 400, "InvalidVpcID.NotFound")
    with pytest.raises(Busy):
        subnet.create()

    subnet.create()
    with pytest.raises(Busy, match="DependencyViolation"):
        vpc.delete()


def test_a_gateway_is_ready_once_attached_and_is_detached_to_be_deleted(aws, moto):
    vpc = aws("VPC", "main", cidrBlock="10.0.0.0/16").create().external_name
    gateway = aws("InternetGateway", "out", vpcId=vpc).create()
    assert (gateway.read().ready, gateway.read().busy) == (False, False)
    assert gateway.converge().read().ready

    moto.forget()
    gateway.delete()
    assert moto.writes == ["ec2:DetachInternetGateway", "ec2:DeleteInternetGateway"]


def test_only_the_default_egress_rules_are_revoked():
    everything = {
        "IpProtocol": "-1",
        "IpRanges": [{"CidrIp": "0.0.0.0/0"}, {"CidrIp": "10.0.0.0/8"}],
        "Ipv6Ranges": [{"CidrIpv6": "::/0"}],
    }
    https = {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    reply = {"SecurityGroups": [{"GroupId": "sg-1", "IpPermissionsEgress": [everything, https]}]}
    cloud = Scripted(describe_security_groups=reply)
    group = cloud.driver("SecurityGroup", "web", external_name="sg-1")

    group.patch(*group.read().unfinished)

    ((operation, sent),) = cloud.writes
    assert operation == "revoke_security_group_egress"
    assert sent["IpPermissions"] == [
        {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]},
        {"IpProtocol": "-1", "Ipv6Ranges": [{"CidrIpv6": "::/0"}]},
    ]


def scripted_vpc(*blocks):
    associations = [
        {
            "AssociationId": f"assoc-{state}",
            "Ipv6CidrBlock": "2001:db8::/56",
            "Ipv6CidrBlockState": {"State": state},
            "Ipv6Pool": "Amazon",
        }
        for state in blocks
    ]
    vpc = {"VpcId": "vpc-1", "State": "available", "Ipv6CidrBlockAssociationSet": associations}
    cloud = Scripted(describe_vpcs={"Vpcs": [vpc]})
    return cloud, cloud.driver("VPC", "main", external_name="vpc-1")


def test_an_ipv6_block_is_waited_for_added_and_never_exchanged():
    assert scripted_vpc("associating")[1].read().busy

    cloud, vpc = scripted_vpc("disassociated")
    assert vpc.read().values["assignGeneratedIpv6CidrBlock"] is False
    vpc.change(ipv6IpamPoolId="pool", ipv6NetmaskLength=56)
    assert cloud.writes == [
        ("associate_vpc_cidr_block", {"VpcId": "vpc-1", "Ipv6IpamPoolId": "pool", "Ipv6NetmaskLength": 56})
    ]

    cloud, vpc = scripted_vpc("disassociated", "associated")
    with pytest.raises(Rejected, match="not exchanged"):
        vpc.change(ipv6CidrBlock="2001:db8:1::/56")
    vpc.change(assignGeneratedIpv6CidrBlock=False)
    assert cloud.writes == [("disassociate_vpc_cidr_block", {"AssociationId": "assoc-associated"})]


def test_a_subnet_is_changed_one_attribute_at_a_time():
    cloud = Scripted(describe_subnets={"Subnets": [{"SubnetId": "subnet-1", "State": "available"}]})
    cloud.driver("Subnet", "a", external_name="subnet-1").change(
        assignIpv6AddressOnCreation=True,
        enableLniAtDeviceIndex=0,
        enableResourceNameDnsAaaaRecordOnLaunch=True,
        ipv6CidrBlock="2001:db8::/64",
        privateDnsHostnameTypeOnLaunch="resource-name",
    )
    assert [sorted(sent.keys() - {"SubnetId"}) for _, sent in cloud.writes] == [
        ["Ipv6CidrBlock"],
        ["AssignIpv6AddressOnCreation"],
        ["EnableResourceNameDnsAAAARecordOnLaunch"],
        ["PrivateDnsHostnameTypeOnLaunch"],
        ["DisableLniAtDeviceIndex"],
    ]


def test_routes_as_ec2_reports_them():
    routes = [
        {"DestinationCidrBlock": "10.1.0.0/16", "GatewayId": "vgw-1", "Origin": "EnableVgwRoutePropagation"},
        {"DestinationCidrBlock": "10.2.0.0/16", "GatewayId": "vpce-1", "State": "active"},
        {"DestinationIpv6CidrBlock": "2001:db8::/32", "NatGatewayId": "nat-1", "State": "blackhole"},
        {"DestinationCidrBlock": "10.0.0.0/16", "NetworkInterfaceId": "eni-1", "Origin": "CreateRouteTable"},
    ]
    cloud = Scripted(describe_route_tables={"RouteTables": [{"RouteTableId": "rtb-1", "Routes": routes}]})

    def route(destination):
        return cloud.driver("Route", "r", external_name=f"rtb-1_{destination}")

    assert route("10.1.0.0/16").read() is None
    assert route("10.2.0.0/16").read().values["vpcEndpointId"] == "vpce-1"
    assert not route("2001:0DB8:0::/32").read().ready

    route("10.2.0.0/16").change(transitGatewayId="tgw-1")
    route("10.0.0.0/16").delete()
    table = {"RouteTableId": "rtb-1"}
    assert cloud.writes == [
        ("replace_route", {**table, "DestinationCidrBlock": "10.2.0.0/16", "TransitGatewayId": "tgw-1"}),
        ("replace_route", {**table, "DestinationCidrBlock": "10.0.0.0/16", "LocalTarget": True}),
    ]


def test_without_the_state_the_first_main_table_is_found_only_if_it_is_beyond_doubt(network, aws):
    main = network["Main"]
    stranger = aws("RouteTable", "untagged", vpcId=main.values["vpcId"]).create()
    with pytest.raises(Rejected, match="is not known"):
        main.delete()

    stranger.delete()
    main.delete()
    assert main.read().reset


def test_a_rule_is_known_however_it_is_spelt_and_leaves_its_neighbours(network, aws, moto):
    group = network["SecurityGroup"].external_name
    aws("SecurityGroupRule", "x", securityGroupId=group, cidrBlocks=["10.3.0.0/16"], **SSH).create()
    same = aws(
        "SecurityGroupRule",
        "y",
        securityGroupId=group,
        cidrBlocks=["10.3.0.9/16"],
        **{**SSH, "protocol": "6"},
    )

    same.delete()

    assert same.read() is None
    assert network["SecurityGroupRule"].read()
    egress = network["SecurityGroupEgressRule"].external_name
    assert aws("SecurityGroupIngressRule", "z", external_name=egress).read() is None
    with pytest.raises(Rejected, match="declare a new rule"):
        network["SecurityGroupEgressRule"].patch(FieldChange(path=("cidrIpv6",), old=None, new="::/0"))


def test_a_rule_has_the_external_name_that_upbound_gave_it():
    """The names are those of an exported network in the corpus."""
    group = "sg-02c0692e10f650141"
    for port, name in ((5432, "sgrule-1899152031"), (3306, "sgrule-997459635")):
        rule = {"SecurityGroupRuleId": "sgr-1", "GroupId": group, "IsEgress": False, "IpProtocol": "tcp"}
        rule |= {"FromPort": port, "ToPort": port, "CidrIpv4": "0.0.0.0/0"}
        values = {**SSH, "fromPort": port, "toPort": port, "cidrBlocks": ["0.0.0.0/0"]}
        cloud = Scripted(describe_security_group_rules={"SecurityGroupRules": [rule]})
        assert (
            cloud.driver("SecurityGroupRule", "x", securityGroupId=group, **values).read().external_name
            == name
        )


@pytest.mark.parametrize(
    ("kind", "values", "field"),
    [
        ("VPC", {"external_name": "main"}, ""),
        ("Subnet", {"external_name": "vpc-0123"}, ""),
        ("VPC", {"cidrBlock": "10.0.0.0/16", "ipv4NetmaskLength": 16}, "ipv4NetmaskLength"),
        ("Route", {"gatewayId": "igw-1"}, "destinationCidrBlock"),
        (
            "Route",
            {"destinationCidrBlock": "0.0.0.0/0", "gatewayId": "a", "natGatewayId": "b"},
            "natGatewayId",
        ),
        ("RouteTableAssociation", {"subnetId": "a", "gatewayId": "b"}, "gatewayId"),
        ("SecurityGroup", {"name": "sg-web"}, "name"),
        ("SecurityGroup", {"description": "Bob's servers"}, "description"),
        ("SecurityGroupRule", {"self": True, "sourceSecurityGroupId": "sg-1"}, "self"),
        ("SecurityGroupIngressRule", {**HTTPS, "cidrIpv6": "::/0"}, "cidrIpv6"),
        ("SecurityGroupEgressRule", {"ipProtocol": "tcp", "fromPort": 1}, "toPort"),
    ],
)
def test_mistakes_are_reported_offline(offline, kind, values, field):
    assert list(offline(kind, "manifest", **values).problems()) == [field]


def test_blocks_and_protocols_are_checked():
    assert [bool(Cidr().problem(it)) for it in ("10.0.0.0/16", "::/0", "10.0.0.1", "10.0.0/33")] == [
        0,
        0,
        1,
        1,
    ]
    assert [bool(Protocol().problem(it)) for it in ("TCP", "all", "-1", "50", "http")] == [0, 0, 0, 0, 1]
