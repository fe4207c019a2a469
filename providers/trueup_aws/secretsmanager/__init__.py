"""Secrets Manager's secrets and their values."""

from trueup_aws.secretsmanager.secret import Secret
from trueup_aws.secretsmanager.version import SecretVersion

KINDS = [Secret(), SecretVersion()]
