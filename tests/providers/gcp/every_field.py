"""Resources that set what the contract cases leave out, so that together they set every field."""

from tests.providers.gcp.driver import Driver

INSTANCE = {
    "databaseVersion": "SQLSERVER_2022_STANDARD",
    "project": "another-project",
    "encryptionKeyName": "projects/p/locations/us-central1/keyRings/r/cryptoKeys/k",
    "masterInstanceName": "primary",
    "finalBackupDescription": "The last",
    "nodeCount": 2,
    "replicaConfiguration": {"cascadableReplica": True, "failoverTarget": False},
    "settings": {
        "tier": "db-perf-optimized-N-2",
        "activationPolicy": "ALWAYS",
        "activeDirectoryConfig": {
            "adminCredentialSecretName": "projects/p/secrets/ad",
            "dnsServers": ["10.0.0.2"],
            "domain": "shop.example",
            "mode": "CUSTOMER_MANAGED_ACTIVE_DIRECTORY",
            "organizationalUnit": "OU=db",
        },
        "advancedMachineFeatures": {"threadsPerCore": 1},
        "autoUpgradeEnabled": True,
        "connectionPoolConfig": [
            {"connectionPoolingEnabled": True, "flags": [{"name": "pool_mode", "value": "session"}]}
        ],
        "dataApiAccess": "ALLOW_DATA_API",
        "dataDiskProvisionedIops": 4000,
        "dataDiskProvisionedThroughput": 200,
        "entraidConfig": {"applicationId": "app", "tenantId": "tenant"},
        "readPoolAutoScaleConfig": {
            "disableScaleIn": True,
            "enabled": True,
            "maxNodeCount": 4,
            "minNodeCount": 1,
            "scaleInCooldownSeconds": 600,
            "scaleOutCooldownSeconds": 60,
            "targetMetrics": [{"metric": "AVERAGE_CPU_UTILIZATION", "targetValue": 0.6}],
        },
        "sqlServerAuditConfig": {
            "bucket": "gs://audit",
            "retentionInterval": "86400s",
            "uploadInterval": "600s",
        },
        "backupConfiguration": {
            "backupRetentionSettings": {"retainedBackups": 9, "retentionUnit": "COUNT"},
            "binaryLogEnabled": False,
            "location": "eu",
            "transactionLogRetentionDays": 3,
        },
        "collation": "Latin1_General_CI_AS",
        "connectorEnforcement": "REQUIRED",
        "dataCacheConfig": {"dataCacheEnabled": True},
        "diskAutoresizeLimit": 500,
        "enableDataplexIntegration": True,
        "enableGoogleMlIntegration": True,
        "finalBackupConfig": {"enabled": True, "retentionDays": 10},
        "insightsConfig": {
            "enhancedQueryInsightsEnabled": True,
            "queryPlansPerMinute": 0,
            "queryStringLength": 2048,
            "recordApplicationTags": True,
        },
        "ipConfiguration": {
            "allocatedIpRange": "services",
            "authorizedNetworks": [{"value": "192.0.2.0/24", "expirationTime": "2099-01-01T02:00:00+02:00"}],
            "enablePrivatePathForGoogleCloudServices": True,
            "ipv4Enabled": False,
            "privateNetwork": "https://www.googleapis.com/compute/v1/projects/p/global/networks/main",
            "requireSsl": True,
            "customSubjectAlternativeNames": ["db.shop.example"],
            "pscConfig": [
                {
                    "allowedConsumerProjects": ["shop"],
                    "networkAttachmentUri": "projects/p/regions/us-central1/networkAttachments/a",
                    "pscAutoConnections": [
                        {
                            "consumerNetwork": "projects/p/global/networks/main",
                            "consumerServiceProjectId": "shop",
                        }
                    ],
                    "pscAutoDnsEnabled": True,
                    "pscEnabled": True,
                    "pscWriteEndpointDnsEnabled": True,
                }
            ],
            "serverCaMode": "CUSTOMER_MANAGED_CAS_CA",
            "serverCaPool": "projects/p/locations/us-central1/caPools/c",
            "serverCertificateRotationMode": "AUTOMATIC_ROTATION_DURING_MAINTENANCE",
        },
        "locationPreference": {
            "zone": "us-central1-a",
            "secondaryZone": "us-central1-f",
            "followGaeApplication": "shop",
        },
        "passwordValidationPolicy": {
            "complexity": "COMPLEXITY_DEFAULT",
            "disallowUsernameSubstring": True,
            "enablePasswordPolicy": True,
            "minLength": 12,
            "passwordChangeInterval": "30.0s",
            "reuseInterval": 2,
        },
        "pricingPlan": "PER_USE",
        "retainBackupsOnDelete": True,
        "timeZone": "UTC",
    },
}

BUCKET = {
    "location": "eu",
    "project": "another-project",
    "autoclass": {"enabled": True, "terminalStorageClass": "ARCHIVE"},
    "cors": [{"origin": ["*"], "responseHeader": ["ETag"]}],
    "customPlacementConfig": {"dataLocations": ["EUROPE-WEST1", "EUROPE-WEST4"]},
    "defaultEventBasedHold": True,
    "enableObjectRetention": True,
    "encryption": {
        "defaultKmsKeyName": "projects/p/locations/eu/keyRings/r/cryptoKeys/k",
        "customerManagedEncryptionEnforcementConfig": {"restrictionMode": "NotRestricted"},
        "customerSuppliedEncryptionEnforcementConfig": {"restrictionMode": "FullyRestricted"},
        "googleManagedEncryptionEnforcementConfig": {"restrictionMode": "FullyRestricted"},
    },
    "ipFilter": {
        "allowAllServiceAgentAccess": True,
        "allowCrossOrgVpcs": True,
        "mode": "Enabled",
        "publicNetworkSource": {"allowedIpCidrRanges": ["192.0.2.0/24"]},
        "vpcNetworkSources": [
            {"network": "projects/p/global/networks/main", "allowedIpCidrRanges": ["10.0.0.0/8"]}
        ],
    },
    "forceDestroy": True,
    "hierarchicalNamespace": {"enabled": True},
    "lifecycleRule": [
        {
            "action": {"type": "Delete"},
            "condition": {
                "age": 0,
                "sendAgeIfZero": True,
                "createdBefore": "2020-01-01",
                "customTimeBefore": "2020-01-02",
                "daysSinceCustomTime": 1,
                "daysSinceNoncurrentTime": 2,
                "matchesStorageClass": ["STANDARD"],
                "matchesSuffix": [".tmp"],
                "noncurrentTimeBefore": "2020-01-03",
                "sizeBelowBytes": 10,
                "withState": "LIVE",
            },
        }
    ],
    "logging": {"logBucket": "logs", "logObjectPrefix": "everything"},
    "requesterPays": True,
    "retentionPolicy": {"retentionPeriod": "3600"},
    "rpo": "ASYNC_TURBO",
    "website": {"notFoundPage": "404.html"},
}

KEY = "projects/p/locations/europe-west1/keyRings/r/cryptoKeys/k"
AGENT = "agent@shop.iam.gserviceaccount.com"

REDIS = {
    "region": "europe-west1",
    "project": "another-project",
    "tier": "STANDARD_HA",
    "memorySizeGb": 5,
    "locationId": "europe-west1-c",
    "alternativeLocationId": "europe-west1-d",
    "authorizedNetwork": "https://www.googleapis.com/compute/v1/projects/p/global/networks/main",
    "customerManagedKey": KEY,
    "maintenancePolicy": {
        "description": "At night",
        "weeklyMaintenanceWindow": [
            {"day": "MONDAY", "startTime": {"hours": 1, "minutes": 2, "seconds": 3, "nanos": 4}}
        ],
    },
    "maintenanceVersion": "20250101_00_00",
    "persistenceConfig": {"persistenceMode": "RDB", "rdbSnapshotStartTime": "2030-01-01T02:00:00+02:00"},
    "readReplicasMode": "READ_REPLICAS_ENABLED",
    "replicaCount": 3,
    "reservedIpRange": "10.1.0.0/28",
    "secondaryIpRange": "auto",
}


def _remote(format, **upstream):
    return {"format": format, "mode": "REMOTE_REPOSITORY", "remoteRepositoryConfig": upstream}


_LOGIN = {"username": "shop", "passwordSecretVersion": "projects/p/secrets/s/versions/1"}
_PREFIXES = {"packageNamePrefixes": ["a"], "tagPrefixes": ["b"], "versionNamePrefixes": ["c"]}
_BASE = "projects/trueup-emulator/locations/europe/repositories/base"
REPOSITORIES = [
    {
        "format": "MAVEN",
        "kmsKeyName": KEY,
        "mavenConfig": {"allowSnapshotOverwrites": True, "versionPolicy": "SNAPSHOT"},
        "cleanupPolicyDryRun": True,
        "cleanupPolicies": [
            {"id": "a", "action": "KEEP", "condition": {"newerThan": "90m", **_PREFIXES}},
            {"id": "b", "action": "KEEP", "mostRecentVersions": {"packageNamePrefixes": ["a"]}},
        ],
    },
    {
        "format": "GO",
        "mode": "VIRTUAL_REPOSITORY",
        "virtualRepositoryConfig": {"upstreamPolicies": [{"id": "a", "priority": 1, "repository": _BASE}]},
    },
    _remote(
        "DOCKER",
        description="Docker Hub",
        disableUpstreamValidation=True,
        dockerRepository={"publicRepository": "DOCKER_HUB"},
        upstreamCredentials={"usernamePasswordCredentials": _LOGIN},
    ),
    _remote("DOCKER", commonRepository={"uri": "https://registry.example"}),
    _remote("MAVEN", mavenRepository={"publicRepository": "MAVEN_CENTRAL"}),
    _remote("NPM", npmRepository={"customRepository": {"uri": "https://npm.example"}}),
    _remote("PYTHON", pythonRepository={"publicRepository": "PYPI"}),
    _remote("APT", aptRepository={"publicRepository": {"repositoryBase": "DEBIAN", "repositoryPath": "a"}}),
    _remote("YUM", yumRepository={"publicRepository": {"repositoryBase": "ROCKY", "repositoryPath": "a"}}),
]

_TRANSFORMS = [
    {"disabled": True, "javascriptUdf": {"functionName": "f", "code": "function f(m) { return m }"}},
    {
        "aiInference": {
            "endpoint": "projects/p/locations/l/endpoints/e",
            "serviceAccountEmail": AGENT,
            "unstructuredInference": {"parameters": {"style": "short"}},
        }
    },
]
_FEDERATED = {"awsRoleArn": "role", "gcpServiceAccount": AGENT}
_AZURE = (
    "clientId",
    "eventHub",
    "gcpServiceAccount",
    "namespace",
    "resourceGroup",
    "subscriptionId",
    "tenantId",
)
_CONFLUENT = ("bootstrapServer", "clusterId", "gcpServiceAccount", "identityPoolId", "topic")
_SOURCES = [
    {"awsKinesis": {**_FEDERATED, "consumerArn": "consumer", "streamArn": "stream"}},
    {"awsMsk": {**_FEDERATED, "clusterArn": "cluster", "topic": "t"}},
    {"azureEventHubs": {name: name for name in _AZURE}},
    {"confluentCloud": {name: name for name in _CONFLUENT}, "platformLogsSettings": {"severity": "INFO"}},
    {"cloudStorage": {"bucket": "b", "matchGlob": "*.txt", "textFormat": {"delimiter": ","}}},
    {
        "cloudStorage": {
            "bucket": "b",
            "minimumObjectCreateTime": "2030-01-01T00:00:00Z",
            "pubsubAvroFormat": {},
        }
    },
]
TOPICS = [
    {
        "kmsKeyName": KEY,
        "messageTransforms": _TRANSFORMS,
        "schemaSettings": {"schema": "projects/p/schemas/s", "firstRevisionId": "a", "lastRevisionId": "b"},
    },
    *({"ingestionDataSourceSettings": source} for source in _SOURCES),
]

SUBSCRIPTIONS = [
    {
        "enableExactlyOnceDelivery": True,
        "enableMessageOrdering": True,
        "expirationPolicy": {"ttl": "864000s"},
        "messageRetentionDuration": "86400s",
        "messageTransforms": _TRANSFORMS,
        "retainAckedMessages": True,
        "retryPolicy": {"minimumBackoff": "0s", "maximumBackoff": "600s"},
    },
    {
        "bigqueryConfig": {
            "table": "p.d.t",
            "serviceAccountEmail": AGENT,
            **dict.fromkeys(("dropUnknownFields", "useTopicSchema", "writeMetadata"), True),
            "useTableSchema": False,
        }
    },
    {
        "cloudStorageConfig": {
            "bucket": "b",
            "avroConfig": {"useTopicSchema": True, "writeMetadata": True},
            "filenameDatetimeFormat": "YYYY-MM-DD/hh_mm_ssZ",
            "filenamePrefix": "a",
            "filenameSuffix": "z",
            "maxBytes": 2000,
            "maxDuration": "60s",
            "maxMessages": 1000,
            "serviceAccountEmail": AGENT,
        }
    },
    {"cloudStorageConfig": {"bucket": "b", "textConfig": {}}},
    {
        "pushConfig": {
            "pushEndpoint": "https://shop.example",
            "attributes": {"x-goog-version": "v1beta1"},
            "oidcToken": {"serviceAccountEmail": AGENT, "audience": "shop"},
        }
    },
]


def standard_kinds(gcp):
    gcp.add_topic("elsewhere", project="another-project")
    gcp.call(
        "artifactregistry.projects.locations.repositories.create",
        {"format": "GO"},
        location="europe",
        repositoryId="base",
    )
    variants = {
        "Instance": [REDIS],
        "RegistryRepository": [{"location": "europe", **it} for it in REPOSITORIES],
        "Topic": TOPICS,
        "Subscription": [
            {"topic": "projects/another-project/topics/elsewhere", **it} for it in SUBSCRIPTIONS
        ],
    }
    return [
        Driver(gcp, kind, f"variant-{number}", values)
        for kind, all_values in variants.items()
        for number, values in enumerate(all_values)
    ]


def instance(gcp):
    gcp.add_instance("primary", project="another-project")
    return Driver(gcp, "DatabaseInstance", "everything", INSTANCE, rootPasswordSecretRef="Root-1")


def bucket(gcp):
    return Driver(gcp, "Bucket", "everything", BUCKET)
