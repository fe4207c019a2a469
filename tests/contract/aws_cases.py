"""One case for each AWS kind."""

import json

from botocore.exceptions import ClientError

from tests.contract.case import Case
from tests.support.aws import ACCOUNT, REGION

BUCKET = "contract-files"
ROLE = "contract-app"
POLICY_ARN = f"arn:aws:iam::{ACCOUNT}:policy/team/contract-reader"
TOPIC_ARN = f"arn:aws:sns:{REGION}:{ACCOUNT}:contract-events"
QUEUE = "contract-jobs"
DATABASE = "contract-orders"
TAGS = {"team": "data", "stage": "test"}


def policy(action, **statement):
    return json.dumps(
        {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": action, **statement}]}
    )


def trust(service):
    return policy("sts:AssumeRole", Principal={"Service": f"{service}.amazonaws.com"})


def bucket_policy(action):
    principal = {"AWS": f"arn:aws:iam::{ACCOUNT}:root"}
    return policy(action, Principal=principal, Resource=f"arn:aws:s3:::{BUCKET}/*")


def statement(document):
    return (json.loads(document) if isinstance(document, str) else document)["Statement"][0]


def tags(items):
    return {tag["Key"]: tag["Value"] for tag in items}


def unless(*codes):
    """Makes a `look` return None on these not-found codes."""

    def decorate(look):
        def guarded(moto):
            try:
                return look(moto)
            except ClientError as error:
                if error.response["Error"]["Code"] not in codes:
                    raise
                return None

        return guarded

    return decorate


A_BUCKET = f"""
apiVersion: s3.aws.upbound.io/v1beta1
kind: Bucket
metadata:
  name: {BUCKET}
spec:
  forProvider:
    region: {REGION}
"""
ON_THE_BUCKET = {"region": REGION, "bucketRef": {"name": BUCKET}}

A_ROLE_AND_A_POLICY = f"""
apiVersion: iam.aws.upbound.io/v1beta1
kind: Role
metadata:
  name: {ROLE}
spec:
  forProvider:
    assumeRolePolicy: '{trust("ec2")}'
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: Policy
metadata:
  name: contract-reader
spec:
  forProvider:
    path: /team/
    policy: '{policy("s3:GetObject", Resource="*")}'
"""


@unless("NoSuchTagSet")
def bucket_tags(moto):
    return tags(moto.client("s3").get_bucket_tagging(Bucket=BUCKET)["TagSet"])


@unless("NoSuchBucket")
def look_at_bucket(moto):
    region = moto.client("s3").get_bucket_location(Bucket=BUCKET)["LocationConstraint"]
    return {"region": region, "tags": bucket_tags(moto) or {}}


def retag_bucket(moto):
    changed = [{"Key": key, "Value": value} for key, value in {**bucket_tags(moto), "team": "web"}.items()]
    moto.client("s3").put_bucket_tagging(Bucket=BUCKET, Tagging={"TagSet": changed})


@unless("NoSuchBucket")
def look_at_versioning(moto):
    reply = moto.client("s3").get_bucket_versioning(Bucket=BUCKET)
    return reply if reply.get("Status") == "Enabled" else None


@unless("NoSuchBucket", "NoSuchPublicAccessBlockConfiguration")
def look_at_block(moto):
    return moto.client("s3").get_public_access_block(Bucket=BUCKET)["PublicAccessBlockConfiguration"]


@unless("NoSuchBucket", "ServerSideEncryptionConfigurationNotFoundError")
def look_at_encryption(moto):
    reply = moto.client("s3").get_bucket_encryption(Bucket=BUCKET)
    rule = reply["ServerSideEncryptionConfiguration"]["Rules"][0]
    default = rule["ApplyServerSideEncryptionByDefault"]
    # S3's own keys are what a bucket has when nothing is set.
    is_reset = default["SSEAlgorithm"] == "AES256"
    return None if is_reset else {"BucketKeyEnabled": rule.get("BucketKeyEnabled"), **default}


def encryption_rule(key):
    default = {"sseAlgorithm": "aws:kms", "kmsMasterKeyId": key}
    return [{"applyServerSideEncryptionByDefault": default, "bucketKeyEnabled": True}]


@unless("NoSuchBucket", "NoSuchBucketPolicy")
def look_at_bucket_policy(moto):
    return statement(moto.client("s3").get_bucket_policy(Bucket=BUCKET)["Policy"])


@unless("NoSuchEntity")
def look_at_role(moto):
    iam = moto.client("iam")
    role = iam.get_role(RoleName=ROLE)["Role"]
    return {**role, "InlinePolicies": iam.list_role_policies(RoleName=ROLE)["PolicyNames"]}


@unless("NoSuchEntity")
def look_at_policy(moto):
    iam = moto.client("iam")
    found = iam.get_policy(PolicyArn=POLICY_ARN)["Policy"]
    version = iam.get_policy_version(PolicyArn=POLICY_ARN, VersionId=found["DefaultVersionId"])
    return {**found, **statement(version["PolicyVersion"]["Document"])}


@unless("NoSuchEntity")
def look_at_attachment(moto):
    attached = moto.client("iam").list_attached_role_policies(RoleName=ROLE)["AttachedPolicies"]
    return next((item for item in attached if item["PolicyArn"] == POLICY_ARN), None)


@unless("NotFound")
def look_at_topic(moto):
    sns = moto.client("sns")
    attributes = sns.get_topic_attributes(TopicArn=TOPIC_ARN)["Attributes"]
    return {**attributes, "Tags": tags(sns.list_tags_for_resource(ResourceArn=TOPIC_ARN)["Tags"])}


def queue_url(moto):
    return moto.client("sqs").get_queue_url(QueueName=QUEUE)["QueueUrl"]


@unless("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist")
def look_at_queue(moto):
    sqs, url = moto.client("sqs"), queue_url(moto)
    attributes = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
    return {**attributes, "Tags": sqs.list_queue_tags(QueueUrl=url).get("Tags", {})}


@unless("DBInstanceNotFound")
def look_at_database(moto):
    instance = moto.client("rds").describe_db_instances(DBInstanceIdentifier=DATABASE)["DBInstances"][0]
    instance.pop("LatestRestorableTime", None)  # It moves with the clock.
    return instance


CASES = [
    Case(
        api_version="s3.aws.upbound.io/v1beta2",
        kind="Bucket",
        name=BUCKET,
        fields={"region": REGION, "objectLockEnabled": False, "forceDestroy": False, "tags": TAGS},
        look=look_at_bucket,
        tamper=retag_bucket,
        intact=lambda bucket: bucket["region"] == REGION and TAGS.items() <= bucket["tags"].items(),
        change=("tags.team", "billing", lambda bucket: bucket["tags"]["team"] == "billing"),
        removal=("tags.stage", lambda bucket: "stage" not in bucket["tags"] and "team" in bucket["tags"]),
        immutable=("objectLockEnabled", True),
    ),
    Case(
        api_version="s3.aws.upbound.io/v1beta2",
        kind="BucketVersioning",
        name="contract-versioning",
        fields={**ON_THE_BUCKET, "versioningConfiguration": {"status": "Enabled"}},
        needs=A_BUCKET,
        look=look_at_versioning,
        tamper=lambda moto: moto.client("s3").put_bucket_versioning(
            Bucket=BUCKET, VersioningConfiguration={"Status": "Suspended"}
        ),
        intact=lambda versioning: versioning is not None,
        # Suspended is also how `delete` leaves it, so `look` has nothing to show.
        change=("versioningConfiguration.status", "Suspended", lambda versioning: versioning is None),
        removal=None,
        immutable=("region", "us-west-2"),
    ),
    Case(
        api_version="s3.aws.upbound.io/v1beta1",
        kind="BucketPublicAccessBlock",
        name="contract-block",
        fields={
            **ON_THE_BUCKET,
            "blockPublicAcls": True,
            "blockPublicPolicy": True,
            "ignorePublicAcls": True,
            "restrictPublicBuckets": True,
        },
        needs=A_BUCKET,
        look=look_at_block,
        tamper=lambda moto: moto.client("s3").put_public_access_block(
            Bucket=BUCKET, PublicAccessBlockConfiguration={**look_at_block(moto), "BlockPublicPolicy": False}
        ),
        intact=lambda block: list(block.values()) == [True] * 4,
        change=(
            "blockPublicAcls",
            False,
            lambda block: not block["BlockPublicAcls"] and block["BlockPublicPolicy"],
        ),
        removal=(
            "ignorePublicAcls",
            lambda block: not block["IgnorePublicAcls"] and block["BlockPublicPolicy"],
        ),
        immutable=("region", "us-west-2"),
    ),
    Case(
        api_version="s3.aws.upbound.io/v1beta2",
        kind="BucketServerSideEncryptionConfiguration",
        name="contract-encryption",
        fields={**ON_THE_BUCKET, "rule": encryption_rule("first-key")},
        needs=A_BUCKET,
        look=look_at_encryption,
        tamper=lambda moto: moto.client("s3").put_bucket_encryption(
            Bucket=BUCKET,
            ServerSideEncryptionConfiguration={
                "Rules": [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]
            },
        ),
        intact=lambda rule: (
            rule == {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": "first-key", "BucketKeyEnabled": True}
        ),
        change=("rule", encryption_rule("second-key"), lambda rule: rule["KMSMasterKeyID"] == "second-key"),
        # All that can be dropped is inside the list.
        removal=None,
        immutable=("region", "us-west-2"),
    ),
    Case(
        api_version="s3.aws.upbound.io/v1beta1",
        kind="BucketPolicy",
        name="contract-bucket-policy",
        fields={**ON_THE_BUCKET, "policy": bucket_policy("s3:GetObject")},
        needs=A_BUCKET,
        look=look_at_bucket_policy,
        tamper=lambda moto: moto.client("s3").put_bucket_policy(
            Bucket=BUCKET, Policy=bucket_policy("s3:DeleteObject")
        ),
        intact=lambda found: found["Action"] == "s3:GetObject",
        change=("policy", bucket_policy("s3:PutObject"), lambda found: found["Action"] == "s3:PutObject"),
        removal=None,
        immutable=("region", "us-west-2"),
    ),
    Case(
        api_version="iam.aws.upbound.io/v1beta1",
        kind="Role",
        name=ROLE,
        fields={
            "assumeRolePolicy": trust("ec2"),
            "description": "Runs the app",
            "inlinePolicy": [{"name": "read", "policy": policy("s3:GetObject", Resource="*")}],
            "maxSessionDuration": 7200,
            "path": "/apps/",
            "tags": TAGS,
        },
        look=look_at_role,
        tamper=lambda moto: moto.client("iam").update_assume_role_policy(
            RoleName=ROLE, PolicyDocument=trust("lambda")
        ),
        intact=lambda role: (
            statement(role["AssumeRolePolicyDocument"]) == statement(trust("ec2"))
            and (role["Path"], role["MaxSessionDuration"], role["InlinePolicies"])
            == ("/apps/", 7200, ["read"])
            and TAGS.items() <= tags(role["Tags"]).items()
        ),
        change=("description", "Runs the shop", lambda role: role["Description"] == "Runs the shop"),
        removal=(
            "maxSessionDuration",
            lambda role: role["MaxSessionDuration"] == 3600 and role["Description"],
        ),
        immutable=("path", "/other/"),
    ),
    Case(
        api_version="iam.aws.upbound.io/v1beta1",
        kind="Policy",
        name="contract-reader",
        fields={
            "description": "Reads objects",
            "path": "/team/",
            "policy": policy("s3:GetObject", Resource="*"),
            "tags": TAGS,
        },
        look=look_at_policy,
        tamper=lambda moto: moto.client("iam").create_policy_version(
            PolicyArn=POLICY_ARN, PolicyDocument=policy("s3:*", Resource="*"), SetAsDefault=True
        ),
        intact=lambda found: (
            found["Action"] == "s3:GetObject" and TAGS.items() <= tags(found["Tags"]).items()
        ),
        change=(
            "policy",
            policy("s3:PutObject", Resource="*"),
            lambda found: found["Action"] == "s3:PutObject",
        ),
        removal=("tags.stage", lambda found: "stage" not in tags(found["Tags"])),
        immutable=("path", "/other/"),
    ),
    Case(
        api_version="iam.aws.upbound.io/v1beta1",
        kind="RolePolicyAttachment",
        name="contract-attachment",
        fields={"roleRef": {"name": ROLE}, "policyArnRef": {"name": "contract-reader"}},
        needs=A_ROLE_AND_A_POLICY,
        look=look_at_attachment,
        tamper=lambda moto: moto.client("iam").detach_role_policy(RoleName=ROLE, PolicyArn=POLICY_ARN),
        intact=lambda attachment: attachment is not None,
        change=None,
        removal=None,
        immutable=("policyArn", f"arn:aws:iam::{ACCOUNT}:policy/another"),
    ),
    Case(
        api_version="sns.aws.upbound.io/v1beta1",
        kind="Topic",
        name="contract-events",
        fields={
            "region": REGION,
            "displayName": "Events",
            "fifoTopic": False,
            "kmsMasterKeyId": "alias/aws/sns",
            "policy": policy("sns:Publish", Principal={"Service": "s3.amazonaws.com"}, Resource=TOPIC_ARN),
            "tags": TAGS,
        },
        look=look_at_topic,
        tamper=lambda moto: moto.client("sns").set_topic_attributes(
            TopicArn=TOPIC_ARN, AttributeName="DisplayName", AttributeValue="By hand"
        ),
        intact=lambda topic: (
            (topic["DisplayName"], statement(topic["Policy"])["Action"]) == ("Events", "sns:Publish")
            and TAGS.items() <= topic["Tags"].items()
        ),
        change=("displayName", "Orders", lambda topic: topic["DisplayName"] == "Orders"),
        removal=("policy", lambda topic: statement(topic["Policy"]).get("Sid") == "__default_statement_ID"),
        immutable=("region", "us-west-2"),
    ),
    Case(
        api_version="sqs.aws.upbound.io/v1beta1",
        kind="Queue",
        name="jobs",
        # No policy: moto loses it whenever another attribute is set.
        fields={
            "region": REGION,
            "name": QUEUE,
            "delaySeconds": 5,
            "fifoQueue": False,
            "maxMessageSize": 2048,
            "messageRetentionSeconds": 86400,
            "receiveWaitTimeSeconds": 10,
            "visibilityTimeoutSeconds": 120,
            "tags": TAGS,
        },
        look=look_at_queue,
        tamper=lambda moto: moto.client("sqs").set_queue_attributes(
            QueueUrl=queue_url(moto), Attributes={"DelaySeconds": "60"}
        ),
        intact=lambda queue: (
            (queue["DelaySeconds"], queue["MaximumMessageSize"]) == ("5", "2048")
            and TAGS.items() <= queue["Tags"].items()
        ),
        change=("messageRetentionSeconds", 172800, lambda queue: queue["MessageRetentionPeriod"] == "172800"),
        removal=("visibilityTimeoutSeconds", lambda queue: queue["VisibilityTimeout"] == "30"),
        immutable=("region", "us-west-2"),
    ),
    Case(
        api_version="rds.aws.upbound.io/v1beta3",
        kind="Instance",
        name="orders",
        fields={
            "region": REGION,
            "identifier": DATABASE,
            "allocatedStorage": 20,
            "applyImmediately": True,
            "backupRetentionPeriod": 7,
            "backupWindow": "03:00-04:00",
            "copyTagsToSnapshot": True,
            "dbName": "orders",
            "engine": "postgres",
            "engineVersion": "16.3",
            "instanceClass": "db.t4g.micro",
            "maintenanceWindow": "Mon:00:00-Mon:02:00",
            "passwordSecretRef": {"namespace": "default", "name": "orders", "key": "password"},
            "publiclyAccessible": False,
            "skipFinalSnapshot": True,
            "storageEncrypted": True,
            "storageType": "gp3",
            "username": "app",
            "tags": TAGS,
        },
        secrets={"default/orders/password": "correct-horse-battery"},
        look=look_at_database,
        tamper=lambda moto: moto.client("rds").modify_db_instance(
            DBInstanceIdentifier=DATABASE, PubliclyAccessible=True, ApplyImmediately=True
        ),
        intact=lambda database: (
            (database["PubliclyAccessible"], database["BackupRetentionPeriod"]) == (False, 7)
            and TAGS.items() <= tags(database["TagList"]).items()
        ),
        change=(
            "instanceClass",
            "db.t4g.small",
            lambda database: database["DBInstanceClass"] == "db.t4g.small",
        ),
        removal=("copyTagsToSnapshot", lambda database: database["CopyTagsToSnapshot"] is False),
        immutable=("username", "root"),
    ),
]
