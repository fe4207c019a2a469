"""What the plugins check besides each kind's case: a resource with the fewest fields, and a fuller one."""

import json

from tests.providers.gcp import every_field
from tests.support.aws import ACCOUNT, REGION
from tests.support.loading import catalog
from tests.support.manifests import policy_text
from trueup.sdk import Required, parse_path, with_path

_ROLE = f"arn:aws:iam::{ACCOUNT}:role/service"
_KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/11111111-2222-3333-4444-555555555555"
_DEAD = f"arn:aws:sqs:{REGION}:{ACCOUNT}:contract-dead"
_RULE = {"cidrIpv4": "10.9.0.0/16", "fromPort": 80, "toPort": 80}
_IPV6_RULE = {
    "cidrIpv4": None,
    "cidrIpv6": "2001:db8::/32",
    "ipProtocol": "-1",
    "fromPort": None,
    "toPort": None,
}
_PASSWORD = {"namespace": "default", "name": "orders", "key": "password"}
_MONITORED = {"monitoringInterval": 30, "monitoringRoleArn": _ROLE, "copyTagsToSnapshot": True}
_GUARDED = {
    "deletionProtection": True,
    "iamDatabaseAuthenticationEnabled": True,
    "storageEncrypted": True,
    "kmsKeyId": _KEY,
}
_LOGGED = {"enabledCloudwatchLogsExports": ["postgresql"], "port": 6543, "networkType": "DUAL"}

_BESIDES_THE_REQUIRED = {
    "dynamodb.aws/Table": {
        "attribute": [{"name": "id", "type": "S"}],
        "hashKey": "id",
        "readCapacity": 1,
        "writeCapacity": 1,
    },
    "ec2.aws/SecurityGroupEgressRule": _RULE,
    "ec2.aws/SecurityGroupIngressRule": _RULE,
    "ec2.aws/Subnet": {"cidrBlock": "10.0.9.0/24"},
    "ec2.aws/VPC": {"cidrBlock": "10.9.0.0/16"},
    "elasticache.aws/ReplicationGroup": {"nodeType": "cache.t4g.small", "description": "Bare"},
    "rds.aws/Cluster": {"masterUsername": "app", "masterPasswordSecretRef": _PASSWORD},
    "rds.aws/Instance": {
        "allocatedStorage": 20,
        "engine": "postgres",
        "username": "app",
        "passwordSecretRef": _PASSWORD,
    },
    "sql.gcp/DatabaseInstance": {"region": "europe-west1", "settings": {"tier": "db-f1-micro"}},
}


def _altered(fields, changes):
    for path, value in changes.items():
        fields = with_path(fields, parse_path(path), value)
    return fields


FULLER = {
    "dynamodb.aws/Table": {
        "attribute": [{"name": "id", "type": "S"}, {"name": "day", "type": "N"}],
        "billingMode": "PAY_PER_REQUEST",
        "readCapacity": None,
        "writeCapacity": None,
        "deletionProtectionEnabled": True,
        "globalSecondaryIndex": [
            {
                "name": "by-day",
                "hashKey": "day",
                "rangeKey": "id",
                "projectionType": "INCLUDE",
                "nonKeyAttributes": ["a"],
            }
        ],
        "pointInTimeRecovery": {"enabled": True, "recoveryPeriodInDays": 7},
    },
    "ec2.aws/SecurityGroupEgressRule": _IPV6_RULE,
    "ec2.aws/SecurityGroupIngressRule": _IPV6_RULE,
    "ec2.aws/Subnet": {"cidrBlock": "10.0.8.0/24", "availabilityZoneId": "euw1-az2"},
    "ec2.aws/VPC": {
        "assignGeneratedIpv6CidrBlock": True,
        "enableDnsSupport": False,
        "enableNetworkAddressUsageMetrics": True,
        "instanceTenancy": "dedicated",
    },
    "ecr.aws/Repository": {
        "encryptionConfiguration": [{"encryptionType": "KMS", "kmsKey": _KEY}],
        "imageTagMutability": "IMMUTABLE_WITH_EXCLUSION",
        "imageTagMutabilityExclusionFilter": [{"filter": "latest*", "filterType": "WILDCARD"}],
    },
    "elasticache.aws/ReplicationGroup": {
        "atRestEncryptionEnabled": True,
        "autoMinorVersionUpgrade": "true",
        "automaticFailoverEnabled": True,
        "engine": "valkey",
        "engineVersion": "8.0",
        "ipDiscovery": "ipv6",
        "kmsKeyId": _KEY,
        "maintenanceWindow": "sun:05:00-sun:09:00",
        "multiAzEnabled": True,
        "networkType": "dual_stack",
        "numCacheClusters": 3,
        "port": 7000,
        "snapshotWindow": "01:00-02:00",
        "transitEncryptionEnabled": True,
        "transitEncryptionMode": "preferred",
    },
    "iam.aws/Role": {"permissionsBoundary": f"arn:aws:iam::{ACCOUNT}:policy/boundary"},
    "kms.aws/Key": {
        "customerMasterKeySpec": "RSA_2048",
        "isEnabled": False,
        "multiRegion": True,
        "policy": policy_text(
            Action="kms:*", Principal={"AWS": f"arn:aws:iam::{ACCOUNT}:root"}, Resource="*"
        ),
    },
    "rds.aws/Cluster": {
        **_GUARDED,
        **_LOGGED,
        "preferredMaintenanceWindow": "sun:05:00-sun:06:00",
    },
    "rds.aws/ClusterInstance": {
        **_MONITORED,
        "preferredMaintenanceWindow": "sun:05:00-sun:06:00",
        "promotionTier": 5,
    },
    "rds.aws/Instance": {
        **_GUARDED,
        **_LOGGED,
        **_MONITORED,
        "allocatedStorage": 400,
        "autoMinorVersionUpgrade": False,
        "caCertIdentifier": "rds-ca-rsa4096-g1",
        "iops": 12000,
        "maxAllocatedStorage": 900,
        "multiAz": True,
        "storageThroughput": 500,
        "storageType": "gp3",
    },
    "s3.aws/Bucket": {"objectLockEnabled": True},
    "s3.aws/BucketLifecycleConfiguration": {
        "rule": [
            {
                "id": "dated",
                "status": "Disabled",
                "filter": {"and": {"prefix": "a/", "tags": {"keep": "no", "team": "web"}}},
                "expiration": {"date": "2099-01-01T00:00:00Z"},
            },
            {
                "id": "tagged",
                "status": "Enabled",
                "filter": {"tag": {"key": "keep", "value": "no"}},
                "noncurrentVersionTransition": [{"noncurrentDays": 40, "storageClass": "GLACIER"}],
            },
            {
                "id": "marked",
                "status": "Enabled",
                "filter": {"prefix": "b/"},
                "expiration": {"expiredObjectDeleteMarker": True},
            },
        ]
    },
    "s3.aws/BucketWebsiteConfiguration": {
        "redirectAllRequestsTo": {"hostName": "shop.example", "protocol": "https"}
    },
    "secretsmanager.aws/Secret": {"kmsKeyId": _KEY, "replica": [{"region": "eu-north-1"}]},
    "sns.aws/Topic": {
        "deliveryPolicy": json.dumps({"http": {"disableSubscriptionOverrides": True}}),
        **{
            f"{protocol}{setting}": value
            for number, protocol in enumerate(("application", "firehose", "http", "lambda", "sqs"), 1)
            for setting, value in (
                ("FailureFeedbackRoleArn", f"{_ROLE}-{protocol}-failure"),
                ("SuccessFeedbackRoleArn", f"{_ROLE}-{protocol}-success"),
                ("SuccessFeedbackSampleRate", number),
            )
        },
    },
    "sns.aws/TopicSubscription": {
        "endpointRef": {"name": "contract-jobs"},
        "filterPolicy": json.dumps({"order": {"paid": [True]}}),
        "filterPolicyScope": "MessageBody",
        "redrivePolicy": json.dumps({"deadLetterTargetArn": _DEAD}),
    },
    "sql.gcp/DatabaseInstance": _altered(
        every_field.INSTANCE,
        {
            "region": "us-central1",
            "rootPasswordSecretRef": _PASSWORD | {"name": "orders-root"},
            # The plugin compares these as text, so they are spelled as Google reports them.
            "settings.ipConfiguration.authorizedNetworks[0].expirationTime": "2099-01-01T00:00:00Z",
            "settings.passwordValidationPolicy.passwordChangeInterval": "30s",
        },
    ),
    "sqs.aws/Queue": {
        "name": "fuller.fifo",
        "contentBasedDeduplication": True,
        "deduplicationScope": "messageGroup",
        "fifoQueue": True,
        "fifoThroughputLimit": "perMessageGroupId",
        "kmsDataKeyReusePeriodSeconds": 600,
        "kmsMasterKeyId": "alias/aws/sqs",
        "policy": policy_text(
            Action="sqs:SendMessage", Principal={"Service": "sns.amazonaws.com"}, Resource="*"
        ),
    },
    # An import cannot tell an age of 0 from none, and would then plan to replace the whole condition.
    "storage.gcp/Bucket": _altered(
        every_field.BUCKET,
        {"lifecycleRule[0].condition.age": 4, "lifecycleRule[0].condition.sendAgeIfZero": None},
    ),
}
"""What the case leaves out, as far as the emulator keeps it. Each goes on top of the fewest fields."""


def fewest(kind_id, case):
    schema = catalog()[kind_id].kind.schema
    required = [name for name, it in schema.fields.items() if it.has(Required)]
    names = {form for it in required for form in (it, f"{it}Ref", f"{it[:-1]}Refs")}
    return {name: it for name, it in case.fields.items() if name in names} | _BESIDES_THE_REQUIRED.get(
        kind_id, {}
    )
