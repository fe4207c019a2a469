"""Cloud Storage."""

from trueup_gcp.storage.bucket import Bucket
from trueup_gcp.storage.member import BucketIAMMember

KINDS = (Bucket(), BucketIAMMember())
