"""Each XRD, Composition and claim in the corpus that uses only supported kinds converges, and then rests."""

import json
import re
from typing import NamedTuple

import pytest
import yaml

from tests.support.aws import ACCOUNT, REGION
from tests.support.manifests import aws
from trueup.catalog import Catalog

pytestmark = pytest.mark.slow

BLUEPRINTS = "awslabs__crossplane-on-eks/triples"
DIP = "dip-software__crossplane-compositions/triples"

PROVIDER_CONFIG = """
apiVersion: aws.upbound.io/v1beta1
kind: ProviderConfig
metadata: {name: aws-provider-config}
spec: {credentials: {source: IRSA}}
"""
ENVIRONMENT = f"""
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata: {{name: hsp-addons}}
data:
  region: {REGION}
  accountId: "{ACCOUNT}"
  clusterName: main
  eks: {{oidcProvider: oidc.example.com/id/1}}
  servicesVpc:
    securityGroups: {{database: {{id: SECURITY_GROUP}}}}
    subnetGroups: {{database: {{name: database}}}}
"""
AURORA_PASSWORD = """
apiVersion: v1
kind: Secret
metadata: {name: myapp-aurora-mysql-password, namespace: myapp}
stringData: {password: correct-horse-battery}
"""
_TRUST = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
ROLE = aws(
    "iam",
    "Role",
    "test-zip-lambda-xdzwd",
    {"assumeRolePolicy": json.dumps({"Version": "2012-10-17", "Statement": [_TRUST]})},
)


def network(name, group):
    """What Upbound's configuration for networks would have made."""
    inside = {"vpcIdRef": {"name": "main"}}
    parts = [
        ("VPC", "main", {"cidrBlock": "10.0.0.0/16"}),
        ("Subnet", "a", {**inside, "cidrBlock": "10.0.1.0/24", "availabilityZone": "us-west-2a"}),
        ("Subnet", "b", {**inside, "cidrBlock": "10.0.2.0/24", "availabilityZone": "us-west-2b"}),
        ("SecurityGroup", group, inside),
    ]
    labels = {"networks.aws.platform.upbound.io/network-id": name}
    return "".join(
        aws("ec2", kind, part, {"region": "us-west-2", **fields}, labels=labels)
        for kind, part, fields in parts
    )


# What each takes to be there already.
TRIPLES = {
    f"{BLUEPRINTS}/read-sqs.iampolicy.awsblueprints.io": (PROVIDER_CONFIG, ROLE),
    f"{BLUEPRINTS}/s3bucket.awsblueprints.io": (PROVIDER_CONFIG,),
    f"{BLUEPRINTS}/sns.notification.upbound.awsblueprints.io": (PROVIDER_CONFIG,),
    f"{DIP}/mysql-aws": (ENVIRONMENT, AURORA_PASSWORD),
    f"{DIP}/postgres-aws": (ENVIRONMENT,),
    f"{DIP}/s3irsa-aws": (ENVIRONMENT,),
    "upbound__configuration-aws-database/triples/xsqlinstances.aws.platform.upbound.io@v0.14.0": (
        network("configuration-aws-database", "database"),
    ),
    "upbound__configuration-aws-securitygroup/triples/xsecuritygroups.aws.platform.upbound.io@v0.3.0": (
        network("configuration-aws-securitygroup", "eks-controlplane"),
    ),
}


class Mistake(NamedTuple):
    """One of upstream's. Trueup must name it, and the triple must converge once it is corrected."""

    words: str
    file: str
    pattern: str
    correction: str


MISTAKES = {
    f"{BLUEPRINTS}/s3bucket.awsblueprints.io": [
        # The XRD has a map of tags, and the claim a list.
        Mistake(
            "tags must be a block of fields, not a list", "instance.yaml", r"- key: (\w+)\s+value:", r"\1:"
        ),
    ],
    f"{DIP}/mysql-aws": [
        # The XRD's pattern rules out every version of Aurora MySQL.
        Mistake("engineVersion must match", "instance.yaml", r"\.mysql_aurora[.0-9]+", ""),
        # No version of Upbound's Cluster has this field.
        Mistake(
            "the Cluster 'database': unknown field spec.forProvider.clusterIdentifier",
            "composition.yaml",
            r" +clusterIdentifier: .+\n",
            "",
        ),
        # No step marks its Secrets ready, as its twin for Postgres does.
        Mistake(
            "its resources are Ready, but its Composition does not say so",
            "composition.yaml",
            r"\Z",
            "\n  - {step: ready, functionRef: {name: function-auto-ready}}\n",
        ),
    ],
    f"{DIP}/s3irsa-aws": [
        # The Composition has the bucket write the same secret as the composite.
        Mistake(
            "writes the secret my-app/my-app-s3-credentials, and so does Bucket/",
            "composition.yaml",
            r" +- type: FromCompositeFieldPath\n.+\n +toFieldPath: spec.writeConnectionSecretToRef\n",
            "",
        ),
    ],
}


def database_network(moto):
    """What ENVIRONMENT names. Returns the id of the security group."""
    ec2 = moto.client("ec2")
    subnets = [it["SubnetId"] for it in ec2.describe_subnets()["Subnets"]]
    moto.client("rds").create_db_subnet_group(
        DBSubnetGroupName="database", DBSubnetGroupDescription="Databases", SubnetIds=subnets
    )
    return ec2.create_security_group(GroupName="database", Description="Databases")["GroupId"]


def test_these_are_all_that_use_only_supported_kinds(shared):
    def is_supported(triple):
        xrd = next(
            filter(None, yaml.safe_load_all((shared / "corpus" / triple["dir"] / "xrd.yaml").read_text()))
        )
        own = f"{xrd['spec']['group']}/{xrd['spec']['names']['kind']}"
        ids = [re.sub(r"\.upbound\.io/", "/", kind) for kind in triple["kinds"] if kind != own]
        return all(re.search(r"\.(aws|gcp)/", it) and Catalog.installed().get(it) for it in ids)

    index = yaml.load((shared / "corpus/INDEX.yaml").read_text(), yaml.CSafeLoader)
    assert {it["dir"] for it in index["triples"] if is_supported(it)} == TRIPLES.keys()


@pytest.mark.parametrize("folder", TRIPLES, ids=lambda it: it.rpartition("/")[2])
def test_a_triple_converges_and_rests(shared, trueup, moto, monkeypatch, folder):
    files = {path.name: path.read_text() for path in (shared / "corpus" / folder).glob("*.yaml")}
    files["supplied.yaml"] = "\n---\n".join(TRIPLES[folder])
    if ENVIRONMENT in TRIPLES[folder]:
        files["supplied.yaml"] = files["supplied.yaml"].replace("SECURITY_GROUP", database_network(moto))
    if "iam::aws:policy/" in files["composition.yaml"]:
        monkeypatch.setenv("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")
    trueup.begin_long_ago()

    for mistake in MISTAKES.get(folder, ()):
        assert mistake.words in trueup.push(files, status=1).out
        files[mistake.file] = re.sub(mistake.pattern, mistake.correction, files[mistake.file])

    trueup.push(files)
    composites, managed = trueup.get("composite"), trueup.get("managed")
    assert composites
    assert any("crossplane.io/composite" in it["metadata"].get("labels", ()) for it in managed)
    for item in (*composites, *managed):
        assert {it["status"] for it in item["status"]["conditions"]} == {"True"}, item

    moto.forget()
    trueup.once()
    assert moto.writes == []
    assert trueup.plan()["changes"] == []
