"""The request bodies of Cloud SQL and Cloud Storage. Enum numbers are those that Google's clients send."""

import re

from trueup_gcp.emulator.wire import Enum, Int64, Json, Labels

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
DURATION = re.compile(r"\d+(\.\d+)?s")
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")

_DATABASE_VERSION = Enum(
    MYSQL_5_6=5,
    MYSQL_5_7=6,
    MYSQL_8_0=20,
    MYSQL_8_4=398,
    POSTGRES_9_6=9,
    POSTGRES_10=18,
    POSTGRES_11=10,
    POSTGRES_12=19,
    POSTGRES_13=23,
    POSTGRES_14=110,
    POSTGRES_15=172,
    POSTGRES_16=272,
    POSTGRES_17=408,
    POSTGRES_18=557,
    SQLSERVER_2019_STANDARD=26,
    SQLSERVER_2019_ENTERPRISE=27,
    SQLSERVER_2019_EXPRESS=28,
    SQLSERVER_2019_WEB=29,
    SQLSERVER_2022_STANDARD=199,
    SQLSERVER_2022_ENTERPRISE=200,
    SQLSERVER_2022_EXPRESS=201,
    SQLSERVER_2022_WEB=202,
)

_SETTINGS: Json = {
    "activationPolicy": Enum(ALWAYS=1, NEVER=2),
    "activeDirectoryConfig": {
        "adminCredentialSecretName": str,
        "dnsServers": [str],
        "domain": str,
        "mode": Enum(MANAGED_ACTIVE_DIRECTORY=1, CUSTOMER_MANAGED_ACTIVE_DIRECTORY=3),
        "organizationalUnit": str,
    },
    "advancedMachineFeatures": {"threadsPerCore": int},
    "autoUpgradeEnabled": bool,
    "availabilityType": Enum(ZONAL=1, REGIONAL=2),
    "backupConfiguration": {
        "backupRetentionSettings": {"retainedBackups": int, "retentionUnit": Enum(COUNT=1)},
        "binaryLogEnabled": bool,
        "enabled": bool,
        "kind": str,
        "location": str,
        "pointInTimeRecoveryEnabled": bool,
        "startTime": re.compile(r"([01]\d|2[0-3]):[0-5]\d"),
        "transactionLogRetentionDays": int,
    },
    "collation": str,
    "connectionPoolConfig": {"connectionPoolingEnabled": bool, "flags": [{"name": str, "value": str}]},
    "connectorEnforcement": Enum(NOT_REQUIRED=1, REQUIRED=2),
    "dataApiAccess": Enum(DISALLOW_DATA_API=1, ALLOW_DATA_API=2),
    "dataCacheConfig": {"dataCacheEnabled": bool},
    "dataDiskProvisionedIops": Int64,
    "dataDiskProvisionedThroughput": Int64,
    "dataDiskSizeGb": Int64,
    "dataDiskType": Enum(PD_SSD=1, PD_HDD=2, HYPERDISK_BALANCED=4),
    "databaseFlags": [{"name": re.compile(r"[\w.-]+( [\w()]+)*"), "value": str}],
    "deletionProtectionEnabled": bool,
    "denyMaintenancePeriods": [{"endDate": str, "startDate": str, "time": str}],
    "edition": Enum(ENTERPRISE=2, ENTERPRISE_PLUS=3),
    "enableDataplexIntegration": bool,
    "enableGoogleMlIntegration": bool,
    "entraidConfig": {"applicationId": str, "tenantId": str},
    "finalBackupConfig": {"enabled": bool, "retentionDays": int},
    "insightsConfig": {
        "enhancedQueryInsightsEnabled": bool,
        "queryInsightsEnabled": bool,
        "queryPlansPerMinute": int,
        "queryStringLength": int,
        "recordApplicationTags": bool,
        "recordClientAddress": bool,
    },
    "ipConfiguration": {
        "allocatedIpRange": str,
        "authorizedNetworks": [{"expirationTime": TIMESTAMP, "kind": str, "name": str, "value": str}],
        "customSubjectAlternativeNames": [str],
        "enablePrivatePathForGoogleCloudServices": bool,
        "ipv4Enabled": bool,
        "privateNetwork": re.compile(r"(.*/)?projects/[^/]+/global/networks/[^/]+"),
        "pscConfig": {
            "allowedConsumerProjects": [str],
            "networkAttachmentUri": str,
            "pscAutoConnections": [{"consumerNetwork": str, "consumerProject": str}],
            "pscAutoDnsEnabled": bool,
            "pscEnabled": bool,
            "pscWriteEndpointDnsEnabled": bool,
        },
        "requireSsl": bool,
        "serverCaMode": Enum(
            GOOGLE_MANAGED_INTERNAL_CA=1, GOOGLE_MANAGED_CAS_CA=2, CUSTOMER_MANAGED_CAS_CA=3
        ),
        "serverCaPool": str,
        "serverCertificateRotationMode": Enum(
            NO_AUTOMATIC_ROTATION=1, AUTOMATIC_ROTATION_DURING_MAINTENANCE=2
        ),
        "sslMode": Enum(
            ALLOW_UNENCRYPTED_AND_ENCRYPTED=1, ENCRYPTED_ONLY=2, TRUSTED_CLIENT_CERTIFICATE_REQUIRED=3
        ),
    },
    "kind": str,
    "locationPreference": {"followGaeApplication": str, "kind": str, "secondaryZone": str, "zone": str},
    "maintenanceWindow": {
        "day": int,
        "hour": int,
        "kind": str,
        "updateTrack": Enum(canary=1, stable=2, week5=3),
    },
    "passwordValidationPolicy": {
        "complexity": Enum(COMPLEXITY_DEFAULT=1),
        "disallowUsernameSubstring": bool,
        "enablePasswordPolicy": bool,
        "minLength": int,
        "passwordChangeInterval": DURATION,
        "reuseInterval": int,
    },
    "pricingPlan": Enum(PER_USE=2),
    "readPoolAutoScaleConfig": {
        "disableScaleIn": bool,
        "enabled": bool,
        "maxNodeCount": int,
        "minNodeCount": int,
        "scaleInCooldownSeconds": int,
        "scaleOutCooldownSeconds": int,
        "targetMetrics": [{"metric": str, "targetValue": float}],
    },
    "retainBackupsOnDelete": bool,
    "settingsVersion": Int64,
    "sqlServerAuditConfig": {"bucket": str, "retentionInterval": DURATION, "uploadInterval": DURATION},
    "storageAutoResize": bool,
    "storageAutoResizeLimit": Int64,
    "tier": re.compile(r"db-[\w-]+"),
    "timeZone": str,
    "userLabels": Labels,
}

INSTANCE: Json = {
    "databaseVersion": _DATABASE_VERSION,
    "diskEncryptionConfiguration": {"kmsKeyName": str},
    "maintenanceVersion": str,
    "masterInstanceName": str,
    "name": re.compile(r"[a-z]([a-z0-9-]*[a-z0-9])?"),
    "nodeCount": int,
    "project": str,
    "region": re.compile(r"[a-z]+-[a-z]+\d+"),
    "replicaConfiguration": {"cascadableReplica": bool, "failoverTarget": bool},
    "rootPassword": str,
    "settings": _SETTINGS,
}

DATABASE: Json = {"charset": str, "collation": str, "instance": str, "name": str, "project": str}

USER: Json = {
    "host": str,
    "instance": str,
    "name": str,
    "password": str,
    "passwordPolicy": {
        "allowedFailedAttempts": int,
        "enableFailedAttemptsCheck": bool,
        "enablePasswordVerification": bool,
        "passwordExpirationDuration": DURATION,
    },
    "project": str,
    "type": Enum(BUILT_IN=0, CLOUD_IAM_USER=1, CLOUD_IAM_SERVICE_ACCOUNT=2, CLOUD_IAM_GROUP=3),
}

_STORAGE_CLASS = {
    "ARCHIVE",
    "COLDLINE",
    "DURABLE_REDUCED_AVAILABILITY",
    "MULTI_REGIONAL",
    "NEARLINE",
    "REGIONAL",
    "STANDARD",
}

_LIFECYCLE_RULE: Json = {
    "action": {
        "storageClass": _STORAGE_CLASS,
        "type": {"AbortIncompleteMultipartUpload", "Delete", "SetStorageClass"},
    },
    "condition": {
        "age": int,
        "createdBefore": _DATE,
        "customTimeBefore": _DATE,
        "daysSinceCustomTime": int,
        "daysSinceNoncurrentTime": int,
        "isLive": bool,
        "matchesPrefix": [str],
        "matchesStorageClass": [_STORAGE_CLASS],
        "matchesSuffix": [str],
        "noncurrentTimeBefore": _DATE,
        "numNewerVersions": int,
        "sizeAboveBytes": Int64,
        "sizeBelowBytes": Int64,
    },
}

_ENFORCEMENT: Json = {"restrictionMode": {"FullyRestricted", "NotRestricted"}}

BUCKET: Json = {
    "autoclass": {"enabled": bool, "terminalStorageClass": {"ARCHIVE", "NEARLINE"}},
    "billing": {"requesterPays": bool},
    "cors": [{"maxAgeSeconds": int, "method": [str], "origin": [str], "responseHeader": [str]}],
    "customPlacementConfig": {"dataLocations": [str]},
    "defaultEventBasedHold": bool,
    "encryption": {
        "customerManagedEncryptionEnforcementConfig": _ENFORCEMENT,
        "customerSuppliedEncryptionEnforcementConfig": _ENFORCEMENT,
        "defaultKmsKeyName": str,
        "googleManagedEncryptionEnforcementConfig": _ENFORCEMENT,
    },
    "hierarchicalNamespace": {"enabled": bool},
    "iamConfiguration": {
        "publicAccessPrevention": {"enforced", "inherited"},
        "uniformBucketLevelAccess": {"enabled": bool},
    },
    "ipFilter": {
        "allowAllServiceAgentAccess": bool,
        "allowCrossOrgVpcs": bool,
        "mode": {"Disabled", "Enabled"},
        "publicNetworkSource": {"allowedIpCidrRanges": [str]},
        "vpcNetworkSources": [{"allowedIpCidrRanges": [str], "network": str}],
    },
    "labels": Labels,
    "lifecycle": {"rule": [_LIFECYCLE_RULE]},
    "location": re.compile(r"us|eu|asia|[a-z]+\d|[a-z]+-[a-z]+\d+", re.IGNORECASE),
    "logging": {"logBucket": str, "logObjectPrefix": str},
    "name": re.compile(r"(?!goog)[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]"),
    "retentionPolicy": {"retentionPeriod": Int64},
    "rpo": {"ASYNC_TURBO", "DEFAULT"},
    "softDeletePolicy": {"retentionDurationSeconds": Int64},
    "storageClass": _STORAGE_CLASS,
    "versioning": {"enabled": bool},
    "website": {"mainPageSuffix": str, "notFoundPage": str},
}
