"""Which permissions a call takes, by the clouds' references. It uses nothing that the kinds declare."""

import re

from tests.support.aws import Moto

# Where an action is not named after its call.
_AWS = {
    "tagging:GetResources": "tag:GetResources",
    "s3:DeleteBucketCors": "s3:PutBucketCORS",
    "s3:DeleteBucketEncryption": "s3:PutEncryptionConfiguration",
    "s3:DeleteBucketLifecycle": "s3:PutLifecycleConfiguration",
    "s3:DeleteBucketOwnershipControls": "s3:PutBucketOwnershipControls",
    "s3:DeleteBucketTagging": "s3:PutBucketTagging",
    "s3:DeleteObjects": "s3:DeleteObjectVersion",
    "s3:DeletePublicAccessBlock": "s3:PutBucketPublicAccessBlock",
    "s3:GetBucketCors": "s3:GetBucketCORS",
    "s3:GetBucketEncryption": "s3:GetEncryptionConfiguration",
    "s3:GetBucketLifecycleConfiguration": "s3:GetLifecycleConfiguration",
    "s3:GetBucketNotificationConfiguration": "s3:GetBucketNotification",
    "s3:GetObjectLockConfiguration": "s3:GetBucketObjectLockConfiguration",
    "s3:GetPublicAccessBlock": "s3:GetBucketPublicAccessBlock",
    "s3:ListBuckets": "s3:ListAllMyBuckets",
    "s3:ListObjectVersions": "s3:ListBucketVersions",
    "s3:PutBucketCors": "s3:PutBucketCORS",
    "s3:PutBucketEncryption": "s3:PutEncryptionConfiguration",
    "s3:PutBucketLifecycleConfiguration": "s3:PutLifecycleConfiguration",
    "s3:PutBucketNotificationConfiguration": "s3:PutBucketNotification",
    "s3:PutPublicAccessBlock": "s3:PutBucketPublicAccessBlock",
    "s3control:TagResource": "s3:TagResource",
    "s3control:UntagResource": "s3:UntagResource",
}
_FREE = ("sts:GetCallerIdentity",)
# What a call takes besides, if it brings tags to a new resource.
_TAGGING = {
    "ec2": "CreateTags",
    "elasticache": "AddTagsToResource",
    "rds": "AddTagsToResource",
    "sqs": "TagQueue",
}
_GOOGLE_VERBS = {"insert": "create", "patch": "update"}


def aws_action(operation):
    return _AWS.get(operation, operation)


def google_permission(method):
    service, *_, collection, verb = method.split(".")
    if (service, collection) == ("sql", "operations"):
        return "cloudsql.instances.get"
    return f"{'cloudsql' if service == 'sql' else service}.{collection}.{_GOOGLE_VERBS.get(verb, verb)}"


def taken(cloud):
    """The permissions for all the calls that an emulator has on record."""
    if isinstance(cloud, Moto):
        return {action for call in cloud.received() for action in _actions(call)} - set(_FREE)
    permissions = set(map(google_permission, cloud.calls))
    if not any(it.startswith("redis.instances.") for it in permissions):
        # The emulator has one route for these and Artifact Registry's, which take no permission of their own.
        permissions.discard("redis.operations.get")
    return permissions


def _actions(call):
    service, _, name = call.operation.partition(":")
    yield aws_action(call.operation)
    if name.startswith(("Authorize", "Create")) and "trueup-owner" in call.body:
        tagging = f"Tag{name.removeprefix('Create')}" if service == "iam" else "TagResource"
        yield f"{service}:{_TAGGING.get(service, tagging)}"
    hands_over_a_role = service != "iam" and re.search(r"RoleArn(=|&[^&]*[Vv]alue=)arn", call.body)
    if hands_over_a_role or name == "AddRoleToInstanceProfile":
        yield "iam:PassRole"
