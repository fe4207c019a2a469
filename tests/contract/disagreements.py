"""Where a plugin and a native kind do not agree, and why. One that is no longer needed fails the test."""

import json
from typing import Any, NamedTuple

from tests.support.aws import ACCOUNT, REGION


class Excused(NamedTuple):
    found: Any
    """What the plugin has after its import. Any other value there is a fault."""
    cause: str


def _instruction(found=None):
    return Excused(found, "it only steers the plugin's own calls, so an import cannot know it")


_DEAD = f"arn:aws:sqs:{REGION}:{ACCOUNT}:contract-dead"
_SECRET = Excused(None, "no API reports it, so an import cannot know it")
_OUR_NAME = {"description": Excused("Managed by Trueup", "left out, the plugin writes its own name there")}
_LABELS = Excused({}, "an import claims no label; they are compared all the same, as effective_labels")
_DATABASE = {"apply_immediately": _instruction(), "skip_final_snapshot": _instruction(True)}
_NO_FILTER = {
    "and": [],
    "object_size_greater_than": None,
    "object_size_less_than": None,
    "prefix": "",
    "tag": [],
}

CHANGES = {
    "ec2.aws/SecurityGroup": {"revoke_rules_on_delete": _instruction(), **_OUR_NAME},
    "elasticache.aws/ReplicationGroup": {"apply_immediately": _instruction(), "auth_token": _SECRET},
    "elasticache.aws/SubnetGroup": _OUR_NAME,
    "kms.aws/Key": {"deletion_window_in_days": _instruction()},
    "rds.aws/Cluster": {**_DATABASE, "master_password": _SECRET},
    "rds.aws/ClusterInstance": {"apply_immediately": _instruction()},
    "rds.aws/ClusterParameterGroup": _OUR_NAME,
    "rds.aws/Instance": {**_DATABASE, "password": _SECRET},
    "rds.aws/ParameterGroup": _OUR_NAME,
    "rds.aws/SubnetGroup": _OUR_NAME,
    "s3.aws/BucketLifecycleConfiguration": {
        "expected_bucket_owner": _instruction(""),
        "rule[1].filter": Excused(
            [_NO_FILTER], "no filter is sent as an empty one, which an import cannot know"
        ),
    },
    "secretsmanager.aws/Secret": {"recovery_window_in_days": _instruction()},
    "secretsmanager.aws/SecretVersion": {
        "version_stages": Excused(
            ["AWSCURRENT", "blue", "trueup-AWSCURRENT"], "a version has no tags, so a stage is our mark"
        ),
    },
    "sns.aws/TopicSubscription": {
        "confirmation_timeout_in_minutes": _instruction(),
        "filter_policy": Excused("{}", "that is how a filter is removed, and moto then goes on reporting it"),
    },
    "sql.gcp/DatabaseInstance": {
        "deletion_protection": _instruction(True),
        "final_backup_description": _instruction(),
        "root_password": _SECRET,
    },
    "sql.gcp/User": {"password": _SECRET},
    "sqs.aws/QueueRedrivePolicy": {
        "redrive_policy": Excused(
            json.dumps({"deadLetterTargetArn": _DEAD, "maxReceiveCount": 7}),
            'the case writes the count as "7", which an import cannot know',
        )
    },
    "storage.gcp/Bucket": {
        "force_destroy": _instruction(False),
        "labels": _LABELS,
        "terraform_labels": _LABELS,
    },
}
"""By kind, the attributes that the plugin would change."""

_LACKS = "Upbound has it, and this version of the plugin does not"
REFUSED = {
    "ec2.aws/SecurityGroupRule": {"self": "the plugin takes it or cidrBlocks, and we take both"},
    "sql.gcp/DatabaseInstance": dict.fromkeys(
        (
            *(
                f"settings.activeDirectoryConfig.{it}"
                for it in ("adminCredentialSecretName", "dnsServers", "mode", "organizationalUnit")
            ),
            *(f"settings.dataDiskProvisioned{it}" for it in ("Iops", "Throughput")),
            *(f"settings.ipConfiguration.pscConfig[0].psc{it}DnsEnabled" for it in ("Auto", "WriteEndpoint")),
            "settings.ipConfiguration.requireSsl",
        ),
        _LACKS,
    ),
    "storage.gcp/Bucket": {
        "lifecycleRule[0].condition.sizeBelowBytes": _LACKS,
        "lifecycleRule[1].condition.sizeAboveBytes": _LACKS,
    },
}
"""By kind, the fields that the plugin does not take. They are left out of the manifest."""

KEPT = {
    "ec2.aws/Route": "the plugin needs a target, and we keep the one that it has",
    "s3.aws/BucketACL": "the plugin needs an ACL, and we take none for `private`",
    "s3.aws/BucketLogging": "the plugin needs a prefix, and we take none for an empty one",
}
"""The kinds whose case drops a field that the plugin cannot do without. It stays in the manifest."""
