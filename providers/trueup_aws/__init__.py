"""The AWS provider. boto3 is imported on connecting, and a service's module when a manifest names it."""

import os
from collections.abc import Mapping, Sequence
from typing import ClassVar

from trueup.sdk import Grant, PluginAccess, Provider, Values
from trueup_aws.cloud import Cloud
from trueup_aws.config import ProviderConfig
from trueup_aws.policies import policies

_RETIRED = {
    "s3/Bucket": "s3/Bucket",
    "s3/BucketPolicy": "s3/BucketPolicy",
    "storage/S3Bucket": "s3/Bucket",
    "iam/Role": "iam/Role",
    "iam/Policy": "iam/Policy",
    "iam/RolePolicyAttachment": "iam/RolePolicyAttachment",
    "identity/IAMRole": "iam/Role",
    "identity/IAMPolicy": "iam/Policy",
    "identity/IAMRolePolicyAttachment": "iam/RolePolicyAttachment",
    "iam/AccessKey": "iam/AccessKey",
    "iam/InstanceProfile": "iam/InstanceProfile",
    "iam/User": "iam/User",
    "iam/UserPolicyAttachment": "iam/UserPolicyAttachment",
    "dynamodb/Table": "dynamodb/Table",
    "ecr/Repository": "ecr/Repository",
    "kms/Alias": "kms/Alias",
    "kms/Key": "kms/Key",
    "secretsmanager/Secret": "secretsmanager/Secret",
    "sns/Subscription": "sns/TopicSubscription",
    "sns/Topic": "sns/Topic",
    "notification/SNSTopic": "sns/Topic",
    "sqs/Queue": "sqs/Queue",
    "database/RDSInstance": "rds/Instance",
    "rds/DBInstance": "rds/Instance",
    "cache/CacheSubnetGroup": "elasticache/SubnetGroup",
    "cache/ReplicationGroup": "elasticache/ReplicationGroup",
    "database/DBSubnetGroup": "rds/SubnetGroup",
    "rds/DBCluster": "rds/Cluster",
    "rds/DBClusterParameterGroup": "rds/ClusterParameterGroup",
    "rds/DBParameterGroup": "rds/ParameterGroup",
    "ec2/InternetGateway": "ec2/InternetGateway",
    "ec2/Route": "ec2/Route",
    "ec2/RouteTable": "ec2/RouteTable",
    "ec2/SecurityGroup": "ec2/SecurityGroup",
    "ec2/SecurityGroupRule": "ec2/SecurityGroupRule",
    "ec2/Subnet": "ec2/Subnet",
    "ec2/VPC": "ec2/VPC",
}


class Aws(Provider):
    name = "aws"
    domain = "aws.upbound.io"
    namespaced_domain = "aws.m.upbound.io"
    config_model = ProviderConfig
    services: ClassVar[Mapping[str, str]] = {
        service: f"trueup_aws.{service}"
        for service in (
            "dynamodb",
            "ec2",
            "ecr",
            "elasticache",
            "iam",
            "kms",
            "rds",
            "s3",
            "secretsmanager",
            "sns",
            "sqs",
        )
    }
    successors: ClassVar[Mapping[str, str]] = {
        "aws.crossplane.io/ProviderConfig": "aws.upbound.io/ProviderConfig",
        **{
            old.replace("/", ".aws.crossplane.io/"): new.replace("/", ".aws.upbound.io/")
            for old, new in _RETIRED.items()
        },
    }

    reserved_tags = ("aws:",)

    def usual_region(self) -> str | None:
        return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")

    def grants(self, config: Values | None, permissions: Sequence[str]) -> Sequence[Grant]:
        return policies(ProviderConfig.from_spec(config), permissions)

    def connect(self, config: Values | None, secrets: Mapping[str, str]) -> Cloud:
        from trueup_aws.connection import BotoCloud

        return BotoCloud(ProviderConfig.from_spec(config), secrets)

    def plugin_access(self, config: Values | None, secrets: Mapping[str, str]) -> PluginAccess:
        from trueup_aws.connection import BotoCloud
        from trueup_aws.plugin import access

        parsed = ProviderConfig.from_spec(config)
        cloud = BotoCloud(parsed, secrets)
        return access(parsed, secrets, cloud.account, cloud.home)


provider = Aws()
