"""S3 buckets and their settings."""

from trueup_aws.s3.access import BucketACL, BucketLogging, BucketOwnershipControls
from trueup_aws.s3.bucket import Bucket
from trueup_aws.s3.lifecycle import BucketLifecycleConfiguration
from trueup_aws.s3.notification import BucketNotification
from trueup_aws.s3.settings import (
    BucketPolicy,
    BucketPublicAccessBlock,
    BucketServerSideEncryptionConfiguration,
    BucketVersioning,
)
from trueup_aws.s3.web import BucketCorsConfiguration, BucketWebsiteConfiguration

KINDS = [
    Bucket(),
    BucketACL(),
    BucketCorsConfiguration(),
    BucketLifecycleConfiguration(),
    BucketLogging(),
    BucketNotification(),
    BucketOwnershipControls(),
    BucketPolicy(),
    BucketPublicAccessBlock(),
    BucketServerSideEncryptionConfiguration(),
    BucketVersioning(),
    BucketWebsiteConfiguration(),
]
