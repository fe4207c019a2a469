"""One case for each of Google Cloud's kinds."""

from tests.contract.case import Case
from tests.support.manifests import manifest

MYSQL = """
apiVersion: sql.gcp.upbound.io/v1beta2
kind: DatabaseInstance
metadata:
  name: shop
spec:
  forProvider:
    databaseVersion: MYSQL_8_0
    region: europe-west1
    deletionProtection: false
    settings:
      tier: db-f1-micro
"""

FLAGS = [{"name": "max_connections", "value": "200"}, {"name": "log_connections", "value": "on"}]

DATABASE_INSTANCE = Case(
    api_version="sql.gcp.upbound.io/v1beta2",
    kind="DatabaseInstance",
    name="orders",
    fields={
        "databaseVersion": "POSTGRES_15",
        "region": "europe-west1",
        "deletionProtection": False,
        "rootPasswordSecretRef": {"namespace": "default", "name": "orders-root", "key": "password"},
        "settings": {
            "tier": "db-custom-2-7680",
            "edition": "ENTERPRISE",
            "availabilityType": "REGIONAL",
            "diskSize": 20,
            "diskType": "PD_SSD",
            "diskAutoresize": False,
            "deletionProtectionEnabled": False,
            "backupConfiguration": {
                "enabled": True,
                "startTime": "02:00",
                "pointInTimeRecoveryEnabled": True,
                "backupRetentionSettings": {"retainedBackups": 14},
            },
            "databaseFlags": FLAGS,
            "denyMaintenancePeriod": {"startDate": "11-20", "endDate": "12-31", "time": "00:00:00"},
            "insightsConfig": {"queryInsightsEnabled": True, "recordClientAddress": False},
            "ipConfiguration": {
                "ipv4Enabled": True,
                "sslMode": "ENCRYPTED_ONLY",
                "authorizedNetworks": [
                    {"name": "office", "value": "198.51.100.0/24"},
                    {"value": "192.0.2.7"},
                ],
            },
            "maintenanceWindow": {"day": 7, "hour": 0, "updateTrack": "stable"},
            "userLabels": {"team": "shop"},
        },
    },
    secrets={"default/orders-root/password": "root-Zq81-of-orders"},
    look=lambda gcp: gcp.instance("orders"),
    tamper=lambda gcp: gcp.change_instance(
        "orders", {"settings": {"backupConfiguration": {"enabled": False}, "userLabels": {"team": "other"}}}
    ),
    intact=lambda seen: (
        seen["databaseVersion"] == "POSTGRES_15"
        and seen["settings"]["backupConfiguration"]["enabled"]
        and seen["settings"]["userLabels"]["team"] == "shop"
        and seen["settings"]["databaseFlags"] == FLAGS
        and seen["settings"]["dataDiskSizeGb"] == "20"
    ),
    change=(
        "settings.tier",
        "db-custom-4-15360",
        lambda seen: seen["settings"]["tier"] == "db-custom-4-15360",
    ),
    removal=("settings.databaseFlags", lambda seen: "databaseFlags" not in seen["settings"]),
    immutable=("databaseVersion", "POSTGRES_16"),
)

DATABASE = Case(
    api_version="sql.gcp.upbound.io/v1beta1",
    kind="Database",
    name="catalog",
    fields={"instanceRef": {"name": "shop"}, "charset": "utf8mb4", "collation": "utf8mb4_unicode_ci"},
    needs=MYSQL,
    look=lambda gcp: gcp.database("shop", "catalog"),
    tamper=lambda gcp: gcp.call(
        "sql.databases.patch", {"collation": "utf8mb4_general_ci"}, instance="shop", database="catalog"
    ),
    intact=lambda seen: (seen["charset"], seen["collation"]) == ("utf8mb4", "utf8mb4_unicode_ci"),
    change=("collation", "utf8mb4_bin", lambda seen: seen["collation"] == "utf8mb4_bin"),
    # The defaults depend on the engine, so a field that Git drops stays as it is.
    removal=("collation", lambda seen: seen["collation"].startswith("utf8mb4_")),
    immutable=("project", "another-project"),
)

PASSWORD = "app-Xk27-of-shop"


def _user(gcp):
    user = gcp.user("shop", "app", "10.%")
    return user and user | {"password": gcp.password("shop", "app", "10.%")}


USER = Case(
    api_version="sql.gcp.upbound.io/v1beta2",
    kind="User",
    name="app",
    fields={
        "instanceRef": {"name": "shop"},
        "host": "10.%",
        "type": "BUILT_IN",
        "passwordSecretRef": {"namespace": "default", "name": "shop-app", "key": "password"},
        "passwordPolicy": {
            "allowedFailedAttempts": 5,
            "enableFailedAttemptsCheck": True,
            "passwordExpirationDuration": "7776000s",
        },
    },
    needs=MYSQL,
    secrets={"default/shop-app/password": PASSWORD},
    look=_user,
    tamper=lambda gcp: gcp.call(
        "sql.users.update",
        {"password": PASSWORD, "passwordPolicy": {"allowedFailedAttempts": 99}},
        instance="shop",
        name="app",
        host="10.%",
    ),
    intact=lambda seen: seen["passwordPolicy"]["allowedFailedAttempts"] == 5 and seen["password"] == PASSWORD,
    change=(
        "passwordPolicy.allowedFailedAttempts",
        3,
        lambda seen: seen["passwordPolicy"]["allowedFailedAttempts"] == 3 and seen["password"] == PASSWORD,
    ),
    removal=(
        "passwordPolicy.passwordExpirationDuration",
        lambda seen: (
            "passwordExpirationDuration" not in seen["passwordPolicy"] and seen["password"] == PASSWORD
        ),
    ),
    immutable=("host", "192.168.%"),
)

BUCKET = Case(
    api_version="storage.gcp.upbound.io/v1beta2",
    kind="Bucket",
    name="shop-assets",
    fields={
        "location": "europe-west1",
        "storageClass": "STANDARD",
        "labels": {"team": "shop"},
        "uniformBucketLevelAccess": True,
        "publicAccessPrevention": "enforced",
        "versioning": {"enabled": True},
        "softDeletePolicy": {"retentionDurationSeconds": 1209600},
        "cors": [{"origin": ["https://shop.example"], "method": ["GET", "HEAD"], "maxAgeSeconds": 600}],
        "lifecycleRule": [
            {"action": {"type": "Delete"}, "condition": {"numNewerVersions": 3, "withState": "ARCHIVED"}},
            {
                "action": {"type": "SetStorageClass", "storageClass": "NEARLINE"},
                "condition": {
                    "age": 30,
                    "matchesPrefix": ["old/"],
                    "sizeAboveBytes": 4096,
                    "withState": "ANY",
                },
            },
        ],
        "logging": {"logBucket": "shop-logs"},
        "website": {"mainPageSuffix": "index.html"},
    },
    look=lambda gcp: gcp.bucket("shop-assets"),
    tamper=lambda gcp: gcp.change_bucket(
        "shop-assets", {"versioning": {"enabled": False}, "labels": {"team": "other"}}
    ),
    intact=lambda seen: (
        seen["location"] == "EUROPE-WEST1"
        and seen["versioning"]["enabled"]
        and seen["labels"]["team"] == "shop"
        and len(seen["lifecycle"]["rule"]) == 2
    ),
    change=("storageClass", "NEARLINE", lambda seen: seen["storageClass"] == "NEARLINE"),
    removal=("lifecycleRule", lambda seen: "lifecycle" not in seen),
    immutable=("location", "us-east1"),
)

VIEWER = "roles/storage.objectViewer"

BUCKET_IAM_MEMBER = Case(
    api_version="storage.gcp.upbound.io/v1beta2",
    kind="BucketIAMMember",
    name="ann-reads-reports",
    fields={
        "bucketRef": {"name": "reports"},
        "role": VIEWER,
        "member": "user:Ann@Example.com",
        "condition": {
            "title": "until 2099",
            "expression": 'request.time < timestamp("2099-01-01T00:00:00Z")',
        },
    },
    needs=manifest(
        "storage.gcp.upbound.io/v1beta2",
        "Bucket",
        "reports",
        {"location": "EU", "uniformBucketLevelAccess": True},
    ),
    look=lambda gcp: gcp.members("reports", VIEWER, "until 2099") or None,
    tamper=lambda gcp: gcp.set_bindings("reports", {"role": VIEWER, "members": ["user:ann@example.com"]}),
    intact=lambda seen: seen == ["user:ann@example.com"],
    change=None,
    removal=None,
    immutable=("role", "roles/storage.objectAdmin"),
)

REDIS_INSTANCE = Case(
    api_version="redis.gcp.upbound.io/v1beta2",
    kind="Instance",
    name="sessions",
    fields={
        "region": "europe-west1",
        "tier": "STANDARD_HA",
        "memorySizeGb": 5,
        "redisVersion": "REDIS_7_0",
        "authEnabled": True,
        "authorizedNetwork": "main",
        "connectMode": "PRIVATE_SERVICE_ACCESS",
        "reservedIpRange": "services",
        "transitEncryptionMode": "SERVER_AUTHENTICATION",
        "displayName": "Sessions",
        "labels": {"team": "shop"},
        "redisConfigs": {"maxmemory-policy": "allkeys-lru", "notify-keyspace-events": ""},
        "maintenancePolicy": {"weeklyMaintenanceWindow": [{"day": "SUNDAY", "startTime": {"hours": 0}}]},
        "persistenceConfig": {"persistenceMode": "RDB", "rdbSnapshotPeriod": "SIX_HOURS"},
    },
    look=lambda gcp: gcp.redis("sessions"),
    tamper=lambda gcp: gcp.call(
        "redis.projects.locations.instances.patch",
        {"memorySizeGb": 6},
        location="europe-west1",
        name="sessions",
        updateMask="memorySizeGb,authEnabled",
    ),
    intact=lambda seen: (
        (seen["memorySizeGb"], seen.get("authEnabled"), seen["labels"]["team"]) == (5, True, "shop")
        and seen["redisConfigs"]["maxmemory-policy"] == "allkeys-lru"
    ),
    change=("redisVersion", "REDIS_7_2", lambda seen: seen["redisVersion"] == "REDIS_7_2"),
    removal=("maintenancePolicy.weeklyMaintenanceWindow", lambda seen: "maintenancePolicy" not in seen),
    immutable=("tier", "BASIC"),
)

REGISTRY_REPOSITORY = Case(
    api_version="artifact.gcp.upbound.io/v1beta2",
    kind="RegistryRepository",
    name="images",
    fields={
        "location": "europe-west1",
        "format": "docker",
        "description": "What the shop runs",
        "labels": {"team": "shop"},
        "dockerConfig": {"immutableTags": True},
        "cleanupPolicyDryRun": False,
        "cleanupPolicies": [
            {"id": "old", "action": "DELETE", "condition": {"olderThan": "30d", "tagState": "UNTAGGED"}},
            {"id": "latest", "action": "KEEP", "mostRecentVersions": {"keepCount": 5}},
        ],
        "vulnerabilityScanningConfig": {"enablementConfig": "DISABLED"},
    },
    look=lambda gcp: gcp.repository("images"),
    tamper=lambda gcp: gcp.call(
        "artifactregistry.projects.locations.repositories.patch",
        location="europe-west1",
        name="images",
        updateMask="dockerConfig",
    ),
    intact=lambda seen: (
        seen.get("dockerConfig") == {"immutableTags": True}
        and seen["cleanupPolicies"]["old"]["condition"] == {"olderThan": "2592000s", "tagState": "UNTAGGED"}
    ),
    change=("description", "Images", lambda seen: seen["description"] == "Images"),
    removal=("cleanupPolicies", lambda seen: "cleanupPolicies" not in seen),
    immutable=("format", "NPM"),
)

TOPIC = Case(
    api_version="pubsub.gcp.upbound.io/v1beta2",
    kind="Topic",
    name="orders",
    fields={
        "labels": {"team": "shop"},
        "messageRetentionDuration": "86400s",
        "messageStoragePolicy": {"allowedPersistenceRegions": ["europe-west1"], "enforceInTransit": True},
        "schemaSettings": {"schema": "projects/shop/schemas/order", "encoding": "JSON"},
        "ingestionDataSourceSettings": {"cloudStorage": {"bucket": "inbox", "avroFormat": {}}},
    },
    look=lambda gcp: gcp.topic("orders"),
    tamper=lambda gcp: gcp.call(
        "pubsub.projects.topics.patch",
        {
            "topic": {"ingestionDataSourceSettings": {"cloudStorage": {"bucket": "inbox", "textFormat": {}}}},
            "updateMask": "ingestionDataSourceSettings",
        },
        name="orders",
    ),
    intact=lambda seen: (
        seen["ingestionDataSourceSettings"] == {"cloudStorage": {"bucket": "inbox", "avroFormat": {}}}
        and seen["labels"]["team"] == "shop"
    ),
    change=("messageRetentionDuration", "3600s", lambda seen: seen["messageRetentionDuration"] == "3600s"),
    removal=("schemaSettings.encoding", lambda seen: seen["schemaSettings"].keys() == {"schema"}),
    immutable=("project", "another-project"),
)

SUBSCRIPTION = Case(
    api_version="pubsub.gcp.upbound.io/v1beta2",
    kind="Subscription",
    name="billing",
    fields={
        "topicRef": {"name": "sales"},
        "ackDeadlineSeconds": 30,
        "labels": {"team": "shop"},
        "filter": 'attributes.paid = "yes"',
        "expirationPolicy": {"ttl": ""},
        "deadLetterPolicy": {"deadLetterTopicRef": {"name": "failures"}, "maxDeliveryAttempts": 7},
        "retryPolicy": {"minimumBackoff": "0.5s"},
        "pushConfig": {
            "pushEndpoint": "https://billing.example/push",
            "noWrapper": {"writeMetadata": False},
            "oidcToken": {"serviceAccountEmail": "push@shop.iam.gserviceaccount.com"},
        },
    },
    needs="".join(
        manifest("pubsub.gcp.upbound.io/v1beta2", "Topic", name, {}) for name in ("sales", "failures")
    ),
    look=lambda gcp: gcp.subscription("billing"),
    tamper=lambda gcp: gcp.call(
        "pubsub.projects.subscriptions.patch", {"updateMask": "pushConfig,expirationPolicy"}, name="billing"
    ),
    intact=lambda seen: (
        seen["topic"].endswith("/topics/sales")
        and seen["deadLetterPolicy"]["deadLetterTopic"].endswith("/topics/failures")
        and seen["expirationPolicy"] == seen["pushConfig"].get("noWrapper") == {}
    ),
    change=(
        "pushConfig.pushEndpoint",
        "https://billing.example/v2",
        lambda seen: seen["pushConfig"]["pushEndpoint"].endswith("/v2") and "oidcToken" in seen["pushConfig"],
    ),
    removal=("ackDeadlineSeconds", lambda seen: seen["ackDeadlineSeconds"] == 10),
    immutable=("filter", 'attributes.paid = "no"'),
)

CASES = [
    DATABASE_INSTANCE,
    DATABASE,
    USER,
    BUCKET,
    BUCKET_IAM_MEMBER,
    REDIS_INSTANCE,
    REGISTRY_REPOSITORY,
    TOPIC,
    SUBSCRIPTION,
]
