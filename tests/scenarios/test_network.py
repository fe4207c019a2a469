"""Resources whose id the cloud picks: a network, and a database in it."""

import math
import shutil

import pytest

from tests.support.manifests import aws, named, rds, topic
from tests.support.network import all_named, ec2, id_of, in_vpc, one_named, ref, subnet, vpc
from tests.support.trueup import eventually

DELETE = {"deletionPolicy": "Delete"}
ALL_OUT = {"type": "egress", "protocol": "-1", "fromPort": 0, "toPort": 0, "cidrBlocks": ["0.0.0.0/0"]}


def whole_network(**rest):
    table, group = {"routeTableIdRef": ref("public")}, {"securityGroupIdRef": ref("web")}
    https = {**group, "ipProtocol": "tcp", "fromPort": 443, "toPort": 443}
    out = {"destinationCidrBlock": "0.0.0.0/0", "gatewayIdRef": ref("out")}
    return "".join(
        [
            vpc(**rest),
            subnet("a", **rest),
            subnet("b", **rest),
            in_vpc("InternetGateway", "out", **rest),
            in_vpc("RouteTable", "public", **rest),
            in_vpc("SecurityGroup", "web", **rest),
            ec2("Route", "default", {**table, **out}, **rest),
            ec2("RouteTableAssociation", "a", {**table, "subnetIdRef": ref("a")}, **rest),
            ec2("MainRouteTableAssociation", "main", {**table, "vpcIdRef": ref("main")}, **rest),
            ec2("SecurityGroupRule", "all", {**group, **ALL_OUT}, **rest),
            ec2("SecurityGroupIngressRule", "in", {**https, "cidrIpv4": "0.0.0.0/0"}, **rest),
            ec2(
                "SecurityGroupEgressRule",
                "own",
                {**https, "referencedSecurityGroupIdRef": ref("web")},
                **rest,
            ),
        ]
    )


@pytest.mark.slow
def test_killed_after_the_cloud_accepts_a_vpc_with_reads_that_lag_there_is_one_vpc(trueup, moto):
    """The VPC is hidden for the first four searches after the restart, which come 4 s apart."""
    trueup.begin_long_ago()
    trueup.repo.commit({"a.yaml": vpc() + subnet("a")})
    agent = trueup.start()

    def kill_at_the_create(call):
        if call.operation == "ec2:CreateVpc":
            agent.kill()
            agent.wait()

    with moto.watched(kill_at_the_create):
        assert agent.wait(60) == -9
    (accepted,) = eventually(lambda: all_named(moto, "VPC", "main"))
    marks = {"Resources": [accepted["VpcId"]], "Tags": accepted["Tags"]}
    moto.client("ec2").delete_tags(**marks)

    moto.forget()
    agent = trueup.start("--drift-interval=1h")
    eventually(lambda: moto.calls.count("ec2:DescribeVpcs") >= 4)
    assert moto.writes == []
    moto.client("ec2").create_tags(**marks)

    assert eventually(lambda: one_named(moto, "Subnet", "a"))["VpcId"] == accepted["VpcId"]
    trueup.stop(agent)
    assert moto.writes == ["ec2:CreateSubnet"]
    assert len(all_named(moto, "VPC", "main")) == 1


def test_parts_start_as_their_parents_are_ready_and_go_in_reverse(trueup, moto):
    placed = {"dbSubnetGroupNameRef": ref("private"), "vpcSecurityGroupIdRefs": [ref("db")]}
    in_reverse = [
        rds("orders", placed, **DELETE),
        aws("rds", "SubnetGroup", "private", {"subnetIdRefs": [ref("a"), ref("b")]}, **DELETE),
        in_vpc("SecurityGroup", "db", **DELETE),
        subnet("b", **DELETE),
        subnet("a", **DELETE),
        vpc(**DELETE),
    ]
    chains = [
        ["ec2:{}Vpc", "ec2:{}Subnet", "ec2:{}Subnet", "rds:{}DBSubnetGroup", "rds:{}DBInstance"],
        ["ec2:{}Vpc", "ec2:{}SecurityGroup", "rds:{}DBInstance"],
    ]

    def assert_order(verb, step):
        for chain in chains:
            expected = [operation.format(verb) for operation in chain][::step]
            assert [operation for operation in moto.writes if operation in expected] == expected

    trueup.begin_long_ago()
    trueup.push({"a.yaml": "".join(in_reverse), "b.yaml": topic("bystander")})
    assert_order("Create", 1)
    (database,) = moto.client("rds").describe_db_instances()["DBInstances"]
    assert database["DBSubnetGroup"]["VpcId"] == id_of(moto, "VPC", "main")
    assert database["VpcSecurityGroups"][0]["VpcSecurityGroupId"] == id_of(moto, "SecurityGroup", "db")

    moto.forget()
    trueup.push({"a.yaml": None}, status=3)
    trueup.approve()
    moto.fail("ec2:DeleteVpc", 403, "UnauthorizedOperation", times=math.inf)
    trueup.once(status=1)
    assert_order("Delete", -1)
    assert one_named(moto, "VPC", "main")

    moto.recover()
    moto.forget()
    moto.fail("ec2:DeleteVpc", 400, "DependencyViolation")
    trueup.once()
    assert moto.writes == ["ec2:DeleteVpc"] * 2
    assert one_named(moto, "VPC", "main") is None
    assert trueup.names("orphans") == []


@pytest.mark.slow
def test_a_lost_state_recognises_a_whole_network_and_can_still_remove_it(trueup, moto):
    trueup.begin_long_ago()
    trueup.push({"a.yaml": whole_network(**DELETE), "b.yaml": topic("bystander")})
    shutil.rmtree(trueup.state)

    moto.forget()
    trueup.once()
    assert moto.writes == []
    assert len(trueup.names("managed")) == 13

    trueup.repo.commit({"a.yaml": None})
    trueup.once("--max-deletes=20")
    assert one_named(moto, "VPC", "main") is None


def test_egress_is_closed_on_a_new_group_before_its_rules_come_and_left_alone_on_an_adopted_one(trueup, moto):
    theirs = moto.client("ec2").create_security_group(GroupName="old", Description="By hand")["GroupId"]
    rule = ec2("SecurityGroupRule", "all", {"securityGroupIdRef": ref("new"), **ALL_OUT})
    groups = ec2("SecurityGroup", "new", {}) + ec2("SecurityGroup", "old", {}, annotations=named(theirs))
    trueup.begin_long_ago()
    trueup.push({"a.yaml": rule + groups})

    egress = [operation for operation in moto.writes if operation.endswith("Egress")]
    assert egress == ["ec2:RevokeSecurityGroupEgress", "ec2:AuthorizeSecurityGroupEgress"]
    for name in ("new", "old"):
        assert one_named(moto, "SecurityGroup", name)["IpPermissionsEgress"]


@pytest.mark.slow
def test_a_renamed_network_is_moved_and_twins_block(trueup, moto):
    trueup.begin_long_ago()
    fields = {"cidrBlock": "10.0.0.0/16", "tags": {"Name": "main"}}
    trueup.push({"a.yaml": aws("ec2", "VPC", "before", fields, **DELETE)})
    moto.forget()
    trueup.push({"a.yaml": aws("ec2", "VPC", "after", fields, **DELETE)})
    assert moto.writes == ["ec2:CreateTags"]

    tags = [{"ResourceType": "vpc", "Tags": one_named(moto, "VPC", "main")["Tags"]}]
    twin = moto.client("ec2").create_vpc(CidrBlock="10.0.0.0/16", TagSpecifications=tags)["Vpc"]["VpcId"]
    shutil.rmtree(trueup.state)
    moto.forget()
    trueup.once(status=1)
    assert twin in trueup.condition("vpc/after")["message"]
    assert moto.writes == []


@pytest.mark.slow
def test_a_database_restored_from_a_snapshot_gets_the_password_that_is_published(trueup, moto):
    trueup.push({"a.yaml": rds("orders")})
    moto.client("rds").create_db_snapshot(DBInstanceIdentifier="orders", DBSnapshotIdentifier="nightly")
    moto.forget()
    connection = {"writeConnectionSecretToRef": {"name": "copy", "namespace": "default"}}
    trueup.push({"b.yaml": rds("copy", {"snapshotIdentifier": "nightly"}, **connection)})

    assert moto.writes == ["rds:RestoreDBInstanceFromDBSnapshot", "rds:ModifyDBInstance"]
    sent = moto.received("rds:ModifyDBInstance")[0].parameters["MasterUserPassword"]
    assert sent == trueup.secret("default/copy/password")
