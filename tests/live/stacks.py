"""What the live run makes. Nothing here is billed by the hour, is open to anyone, or lingers when deleted."""

import json

import yaml

from tests.support.manifests import manifest


def aws(name, region, stage):
    def resource(service, kind, fields, *, tagged=True):
        fields = {**fields, **({} if service == "iam" else {"region": region})}
        fields |= {"tags": {"stage": stage}} if tagged else {}
        return manifest(f"{service}.aws.upbound.io/v1beta1", kind, name, fields, deletionPolicy="Delete")

    def policy(**statement):
        return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Deny", **statement}]})

    it = {"name": name}
    table = {"billingMode": "PAY_PER_REQUEST", "hashKey": "id", "attribute": [{"name": "id", "type": "S"}]}
    trust = policy(Action="sts:AssumeRole", Principal={"Service": "ec2.amazonaws.com"})
    versioning = {"bucketRef": it, "versioningConfiguration": [{"status": "Enabled"}]}
    subscription = {"topicArnRef": it, "protocol": "sqs", "endpointRef": it}
    https = {"ipProtocol": "tcp", "fromPort": 443, "toPort": 443, "cidrIpv4": "10.99.0.0/16"}
    return [
        resource("s3", "Bucket", {}),
        resource("s3", "BucketVersioning", versioning, tagged=False),
        resource("sqs", "Queue", {}),
        resource("sns", "Topic", {}),
        resource("sns", "TopicSubscription", subscription, tagged=False),
        resource("iam", "Role", {"assumeRolePolicy": trust}),
        resource(
            "iam", "RolePolicy", {"roleRef": it, "policy": policy(Action="*", Resource="*")}, tagged=False
        ),
        resource("dynamodb", "Table", table),
        resource("ecr", "Repository", {}),
        resource("ec2", "VPC", {"cidrBlock": "10.99.0.0/16"}),
        resource("ec2", "Subnet", {"vpcIdRef": it, "cidrBlock": "10.99.0.0/24"}),
        resource("ec2", "SecurityGroup", {"vpcIdRef": it}),
        resource("ec2", "SecurityGroupIngressRule", {"securityGroupIdRef": it, **https}),
    ]


def gcp(name, region, stage):
    def resource(service, kind, fields):
        fields = {**fields, "labels": {"stage": stage}}
        return manifest(f"{service}.gcp.upbound.io/v1beta2", kind, name, fields, deletionPolicy="Delete")

    return [
        resource("storage", "Bucket", {"location": region, "uniformBucketLevelAccess": True}),
        resource("pubsub", "Topic", {}),
        resource("pubsub", "Subscription", {"topicRef": {"name": name}}),
        resource("artifact", "RegistryRepository", {"location": region, "format": "DOCKER"}),
    ]


def gcp_config(project):
    return yaml.safe_dump(
        {
            "apiVersion": "gcp.upbound.io/v1beta1",
            "kind": "ProviderConfig",
            "metadata": {"name": "default"},
            "spec": {"projectID": project, "credentials": {"source": "InjectedIdentity"}},
        }
    )
