"""`trueup export`, on resources that were made by hand."""

import json
import math
import re

import pytest
import yaml

from tests.support.aws import REGION
from tests.support.manifests import TRUST, bucket, policy_text, topic

READ = policy_text(Action="s3:GetObject", Resource="*")


def export(trueup, *flags, status=0):
    outcome = trueup("export", "--region", REGION, *flags)
    assert outcome.status == status, outcome.err
    return outcome


def by_name(outcome):
    return {f"{it['kind']}/{it['metadata']['name']}": it for it in yaml.safe_load_all(outcome.out)}


def fields(outcome):
    return {name: it["spec"]["forProvider"] for name, it in by_name(outcome).items()}


def make_bucket(moto, name, region=REGION, **tags):
    s3 = moto.client("s3", region)
    s3.create_bucket(Bucket=name, CreateBucketConfiguration={"LocationConstraint": region})
    if tags:
        s3.put_bucket_tagging(
            Bucket=name, Tagging={"TagSet": [{"Key": k, "Value": v} for k, v in tags.items()]}
        )


def test_a_manifest_says_only_what_somebody_chose(trueup, moto):
    tags = {"team": "web", "on": "yes", "aws:cloudformation:stack-name": "old"}
    made = moto.client("sqs").create_queue(QueueName="Mail_Out", Attributes={"DelaySeconds": "5"}, tags=tags)
    assert export(trueup, "queue").out == (
        "---\n"
        "apiVersion: sqs.aws.upbound.io/v1beta1\n"
        "kind: Queue\n"
        "metadata:\n"
        "  name: mail-out\n"
        "  annotations:\n"
        f"    crossplane.io/external-name: {made['QueueUrl']}\n"
        "spec:\n"
        "  managementPolicies:\n"
        "  - Observe\n"
        "  forProvider:\n"
        "    region: eu-west-1\n"
        "    name: Mail_Out\n"
        "    tags:\n"
        '      "on": "yes"\n'
        "      team: web\n"
        "    delaySeconds: 5\n"
    )


def test_parts_come_with_their_parent_by_reference_and_are_adopted_by_marks_alone(trueup, moto):
    iam = moto.client("iam")
    iam.create_role(RoleName="WebApp", AssumeRolePolicyDocument=TRUST)
    arn = iam.create_policy(PolicyName="Reader", PolicyDocument=READ)["Policy"]["Arn"]
    iam.attach_role_policy(RoleName="WebApp", PolicyArn=arn)
    iam.put_role_policy(RoleName="WebApp", PolicyName="logs", PolicyDocument=READ)
    iam.create_service_linked_role(AWSServiceName="autoscaling.amazonaws.com")

    assert fields(export(trueup, "role"))["RolePolicyAttachment/web-app-reader"]["policyArn"] == arn
    outcome = export(trueup, "roles", "policy.iam")
    found, role = fields(outcome), {"name": "web-app"}
    assert list(found["Role/web-app"]) == ["assumeRolePolicy"]
    assert found["RolePolicyAttachment/web-app-reader"] == {
        "roleRef": role,
        "policyArnRef": {"name": "reader"},
    }
    assert json.loads(found["RolePolicy/web-app-logs"]["policy"]) == json.loads(READ)
    assert '    policy: |\n      {\n        "Version"' in outcome.out
    assert re.search(r"left out: iam.aws/Role AWSServiceRoleFor\w+: made by AWS itself", outcome.err)
    assert len(found) == 4

    trueup.repo.commit({"all.yaml": outcome.out.replace("- Observe", "- '*'")})
    moto.forget()
    trueup.once()
    assert sorted(moto.writes) == ["iam:TagPolicy", "iam:TagRole"]


@pytest.mark.slow
def test_a_network_is_named_by_its_tags_and_linked_by_references(trueup, moto):
    ec2 = moto.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    ec2.create_tags(Resources=[vpc], Tags=[{"Key": "Name", "Value": "Shop VPC"}])
    web, db = (
        ec2.create_security_group(GroupName=it, Description=it, VpcId=vpc)["GroupId"] for it in ("web", "db")
    )
    for group, peer in ((web, db), (db, web)):
        rule = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "UserIdGroupPairs": [{"GroupId": peer}]}
        ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule])
    outcome = export(trueup, "vpc", "securitygroup")
    found = fields(outcome)
    assert found["SecurityGroup/db"]["vpcIdRef"] == {"name": "shop-vpc"}
    assert found["SecurityGroupIngressRule/db-tcp-80"]["referencedSecurityGroupIdRef"] == {"name": "web"}
    assert found["SecurityGroupEgressRule/db-all"]["cidrIpv4"] == "0.0.0.0/0"

    trueup.repo.commit({"all.yaml": outcome.out.replace("- Observe", "- '*'")})
    moto.forget()
    trueup.once()
    assert set(moto.writes) == {"ec2:CreateTags"}


@pytest.mark.slow
def test_a_role_that_a_subscription_needs_may_come_by_reference(trueup, moto):
    role = moto.client("iam").create_role(RoleName="writer", AssumeRolePolicyDocument=TRUST)["Role"]["Arn"]
    sns, stream = moto.client("sns"), f"arn:aws:firehose:{REGION}:123456789012:deliverystream/archive"
    arn = sns.create_topic(Name="news")["TopicArn"]
    sns.subscribe(
        TopicArn=arn, Protocol="firehose", Endpoint=stream, Attributes={"SubscriptionRoleArn": role}
    )
    found = fields(export(trueup, "topic", "role"))
    assert found["TopicSubscription/news-deliverystream-archive"]["subscriptionRoleArnRef"] == {
        "name": "writer"
    }


@pytest.mark.slow
def test_regions_and_tags_choose(trueup, moto):
    make_bucket(moto, "web-logs", team="web")
    make_bucket(moto, "data-logs", team="data")
    make_bucket(moto, "bare")
    make_bucket(moto, "far", "eu-north-1", team="web")
    for name in ("web-logs", "bare"):
        moto.client("s3").put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    assert list(by_name(export(trueup, "bucket", "--tag", "team=web"))) == [
        "Bucket/web-logs",
        "BucketVersioning/web-logs",
    ]
    found = fields(export(trueup, "bucketversioning", "--tag", "team"))
    assert [it["bucket"] for it in found.values()] == ["web-logs"]
    assert "Bucket/far" in by_name(export(trueup, "bucket", "--region", "eu-north-1"))


@pytest.mark.slow
def test_names_that_clash_are_told_apart_and_references_stay_in_their_region(trueup, moto):
    for region, name in (
        (REGION, "news"),
        ("eu-north-1", "news"),
        (REGION, "a_b"),
        (REGION, "A-b"),
        (REGION, "x" * 200),
    ):
        arn = moto.client("sns", region).create_topic(Name=name)["TopicArn"]
        moto.client("sns", region).set_topic_attributes(
            TopicArn=arn, AttributeName="Policy", AttributeValue=READ
        )
    outcome = export(trueup, "topic", "--region", "eu-north-1", "--namespace", "team")
    found = fields(outcome)
    assert len(found) == 10
    assert found["TopicPolicy/news-eu-north-1"]["arnRef"] == {"name": "news-eu-north-1"}
    assert {it["apiVersion"] for it in by_name(outcome).values()} == {"sns.aws.m.upbound.io/v1beta1"}
    trueup.repo.commit({"all.yaml": outcome.out})
    assert trueup("validate", "--strict", trueup.repo.path).status == 0


def test_what_has_an_owner_is_left_out_and_named(trueup, moto):
    trueup.push({"a.yaml": bucket("ours", {"tags": {"team": "web"}})})
    outcome = export(trueup, "bucket")
    assert outcome.out == ""
    assert "s3.aws/Bucket ours: marked by the owner 'platform'" in outcome.err
    assert fields(export(trueup, "bucket", "--marked"))["Bucket/ours"]["tags"] == {"team": "web"}


@pytest.mark.slow
def test_a_new_account_has_nothing_to_export(trueup, moto):
    outcome = export(trueup)
    assert outcome.out == ""
    assert re.search(r"ec2.aws/VPC vpc-\w+: made by AWS itself", outcome.err)
    assert "secretsmanager.aws/SecretVersion: all that it holds is a secret" in outcome.err


@pytest.mark.parametrize("operation", ["s3:ListBuckets", "s3:GetBucketTagging", "s3:GetBucketPolicy"])
def test_a_denied_call_is_never_an_empty_list(trueup, moto, operation):
    make_bucket(moto, "logs")
    moto.client("sns").create_topic(Name="news")
    moto.fail(operation, 403, "AccessDenied", times=math.inf)
    outcome = export(trueup, "bucket", "topic", status=1)
    assert re.search(f"error: s3.aws/.*{operation}: AccessDenied", outcome.err)
    assert "not complete" in outcome.err
    assert "Topic/news" in by_name(outcome)


def test_files_are_never_overwritten(trueup, moto, tmp_path):
    make_bucket(moto, "logs")
    moto.client("sns").create_topic(Name="news")
    folder = tmp_path / "out"
    assert export(trueup, "topic", "--to", folder).out == ""
    (folder / "aws-sns-topic.yaml").write_text("# mine")
    assert "would be overwritten" in export(trueup, "bucket", "topic", "--to", folder, status=1).err
    assert [(it.name, it.read_text()) for it in folder.iterdir()] == [("aws-sns-topic.yaml", "# mine")]
    export(trueup, "bucket", "--to", folder, "--split", "resource")
    assert (folder / "aws-s3-bucket" / "logs.yaml").read_text() == export(trueup, "bucket").out


def test_a_directory_gives_its_config_and_is_not_repeated(trueup, moto):
    for name in ("known", "news"):
        moto.client("sns").create_topic(Name=name)
    trueup.put_secret("ops/keys/file", "aws_access_key_id=PRODKEY\naws_secret_access_key=hush-hush")
    config = """
    apiVersion: aws.upbound.io/v1beta1
    kind: ProviderConfig
    metadata: {name: prod}
    spec: {credentials: {source: Secret, secretRef: {namespace: ops, name: keys, key: file}}}
    """
    ours = topic(
        "news", annotations={"crossplane.io/external-name": "known"}, providerConfigRef={"name": "prod"}
    )
    trueup.repo.commit({"config.yaml": config, "ours.yaml": ours})
    outcome = export(trueup, "topic", "--dir", trueup.repo.path, "--provider-config", "prod")
    assert {call.access_key for call in moto.received()} == {"PRODKEY"}
    assert "Topic known: already in your manifests" in outcome.err
    (exported,) = by_name(outcome).values()
    assert exported["spec"]["providerConfigRef"] == {"name": "prod"}
    trueup.repo.commit({"more.yaml": outcome.out})
    assert trueup.plan()["changes"][0]["name"] == "news"
    assert len(trueup.plan()["changes"]) == 1


@pytest.mark.slow
def test_a_project_means_google_cloud(trueup, gcp):
    text = """
    apiVersion: storage.gcp.upbound.io/v1beta1
    kind: Bucket
    metadata: {name: assets}
    spec: {forProvider: {location: EU, project: shop}}
    """
    trueup.push({"a.yaml": text})
    outcome = trueup("export", "--project", "shop", "--marked")
    assert outcome.status == 0, outcome.err
    assert fields(outcome) == {"Bucket/assets": {"location": "EU", "project": "shop"}}
    assert "redis.gcp/Instance: listed by region; give --region" in outcome.err


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["bukcet"], 2, "did you mean 'Bucket'"),
        (["queue"], 2, "give --region"),
        (["queue", "--project", "shop"], 2, "no one provider fits"),
        (["role", "--tag", "=x"], 2, "needs a key"),
        (["role", "--namespace", "No"], 2, "only lower-case"),
        (["role", "--provider", "azure"], 2, "use aws or gcp"),
        (["role", "--provider-config", "prod"], 2, "needs --dir"),
        (["role", "--split", "kind"], 2, "needs --to"),
        (["role/app", "queue"], 2, "goes alone"),
        (["role/app", "--region", "eu-west-1"], 2, "goes alone"),
        (["secretversion"], 1, "is not exported: all that it holds is a secret"),
    ],
)
def test_wrong_usage_is_explained(trueup, moto, flags, status, message):
    outcome = trueup("export", *flags)
    assert (outcome.status, outcome.out, moto.calls) == (status, "", [])
    assert message in outcome.err
