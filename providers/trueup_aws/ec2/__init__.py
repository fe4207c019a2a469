"""EC2's networks."""

from trueup_aws.ec2.associations import MainRouteTableAssociation, RouteTableAssociation
from trueup_aws.ec2.compound_rule import SecurityGroupRule
from trueup_aws.ec2.gateway import InternetGateway
from trueup_aws.ec2.routes import Route, RouteTable
from trueup_aws.ec2.rules import SecurityGroupEgressRule, SecurityGroupIngressRule
from trueup_aws.ec2.security_group import SecurityGroup
from trueup_aws.ec2.subnet import Subnet
from trueup_aws.ec2.vpc import VPC

KINDS = [
    InternetGateway(),
    MainRouteTableAssociation(),
    Route(),
    RouteTable(),
    RouteTableAssociation(),
    SecurityGroup(),
    SecurityGroupEgressRule(),
    SecurityGroupIngressRule(),
    SecurityGroupRule(),
    Subnet(),
    VPC(),
]
