"""The examples of Upbound's provider for AWS."""

import json

from tests.corpus.examples import Examples
from tests.support.manifests import manifest

RANDOM = "k7x2m9qa"
MOTO_OWNER = "75aa57f09aa0c8caeab4f8c24e99d10f8e7faeebf76c078efc7c6caea54ba06a"
SCOPES = ("cluster/v1beta1", "namespaced/v1beta1")
S3_SCOPES = (*SCOPES, "cluster/v1beta2")

_LOG_DELIVERY = {
    "Effect": "Allow",
    "Principal": {"Service": "logging.s3.amazonaws.com"},
    "Action": "s3:PutObject",
    "Resource": f"arn:aws:s3:::log-bucket-{RANDOM}/*",
}
LOG_POLICY = manifest(
    "s3.aws.upbound.io/v1beta1",
    "BucketPolicy",
    "logs",
    {
        "region": "us-west-1",
        "bucket": f"log-bucket-{RANDOM}",
        "policy": json.dumps({"Version": "2012-10-17", "Statement": [_LOG_DELIVERY]}),
    },
)
REPOSITORY = manifest(
    "ecr.aws.upbound.io/v1beta1", "Repository", "upbound-sample-repository", {"region": "us-east-1"}
)

EXAMPLES = Examples(
    folder="crossplane-contrib__provider-upjet-aws/examples",
    emulator="moto",
    count=139,
    placeholders={"${Rand.RFC1123Subdomain}": RANDOM, "${data.aws_canonical_user_id.current.id}": MOTO_OWNER},
    siblings={
        **{
            f"s3/{scope}/bucket{setting}.yaml": (f"s3/{scope}/bucket.yaml",)
            for scope in S3_SCOPES
            for setting in ("acl", "ownershipcontrols", "websiteconfiguration")
        },
        **{f"s3/{scope}/bucketcorsconfiguration.yaml": (f"s3/{scope}/bucket.yaml",) for scope in SCOPES},
        **{
            f"secretsmanager/{scope}/secretversion.yaml": (f"secretsmanager/{scope}/secret.yaml",)
            for scope in SCOPES
        },
    },
    supplied={
        **{f"s3/{scope}/bucketlogging.yaml": LOG_POLICY for scope in S3_SCOPES},
        **{
            f"ecr/{it}/{sort}policy.yaml": REPOSITORY for it in SCOPES for sort in ("lifecycle", "repository")
        },
    },
    exceptions={
        f"sqs/{scope}/queueredrivepolicy.yaml": (
            "its policies are Terraform's `${jsonencode(...)}`, which SQS would refuse too",
            "spec.forProvider.redrivePolicy is not valid JSON",
        )
        for scope in SCOPES
    },
)
