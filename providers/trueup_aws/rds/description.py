"""What RDS tells of a database, which has other names and shapes than the calls that write."""

from typing import Any

from trueup.sdk import Values, get_path
from trueup_aws.cloud import Reply
from trueup_aws.kind import given

# States in which the database takes connections.
SERVING = {
    "available",
    "backing-up",
    "configuring-enhanced-monitoring",
    "configuring-iam-database-auth",
    "configuring-log-exports",
    "modifying",
    "resetting-master-credentials",
    "storage-config-upgrade",
    "storage-initialization",
    "storage-optimization",
}

# States that last for hours, or until someone acts. In any other, RDS is at work and will soon be done.
SETTLED = {
    "available",
    "failed",
    "inaccessible-encryption-credentials",
    "inaccessible-encryption-credentials-recoverable",
    "incompatible-create",
    "incompatible-network",
    "incompatible-option-group",
    "incompatible-parameters",
    "incompatible-restore",
    "insufficient-capacity",
    "restore-error",
    "stopped",
    "storage-full",
    "storage-optimization",
    "upgrade-failed",
}


def as_it_will_be(database: Reply) -> dict[str, Any]:
    """What an instance and a cluster tell alike, in the words of a create, with pending changes made."""
    pending = dict(database.get("PendingModifiedValues", {}))
    pending.pop("DBInstanceIdentifier", None)  # Until it is renamed, it is found under the old name.
    logs = pending.get("PendingCloudwatchLogsExports", {})
    exports = {*database.get("EnabledCloudwatchLogsExports", ()), *logs.get("LogTypesToEnable", ())}
    future = {"StorageEncrypted": False, **database, **pending}
    domain = next(iter(_staying(database, "DomainMemberships")), {})
    return {
        **future,
        "Domain": domain.get("Domain"),
        "DomainAuthSecretArn": domain.get("AuthSecretArn"),
        "DomainDnsIps": domain.get("DnsIps"),
        "DomainFqdn": domain.get("FQDN"),
        "DomainIAMRoleName": domain.get("IAMRoleName"),
        "DomainOu": domain.get("OU"),
        "EnableCloudwatchLogsExports": sorted(exports - set(logs.get("LogTypesToDisable", ()))),
        "EnableIAMDatabaseAuthentication": future.get("IAMDatabaseAuthenticationEnabled"),
        "EnablePerformanceInsights": future.get("PerformanceInsightsEnabled"),
        "ManageMasterUserPassword": bool(database.get("MasterUserSecret")),
        "MasterUserSecretKmsKeyId": get_path(database, ("MasterUserSecret", "KmsKeyId")),
        "VpcSecurityGroupIds": [it["VpcSecurityGroupId"] for it in _staying(database, "VpcSecurityGroups")],
    }


def as_parameters(instance: Reply) -> dict[str, Any]:
    """The instance in the words of CreateDBInstance, as it will be once its pending changes are made."""
    return {
        "DBSubnetGroupName": get_path(instance, ("DBSubnetGroup", "DBSubnetGroupName")),
        "Port": get_path(instance, ("Endpoint", "Port")) or instance.get("DbInstancePort") or None,
        **as_it_will_be(instance),
        "DBParameterGroupName": get_path(instance, ("DBParameterGroups", 0, "DBParameterGroupName")),
        "EnableCustomerOwnedIp": instance.get("CustomerOwnedIpEnabled"),
        "OptionGroupName": get_path(_staying(instance, "OptionGroupMemberships"), (0, "OptionGroupName")),
        "SourceDBInstanceIdentifier": instance.get("ReadReplicaSourceDBInstanceIdentifier"),
    }


def _staying(database: Reply, memberships: str) -> list[Reply]:
    leaving = ("removing", "removed", "pending-removal", "pending-maintenance-removal")
    return [item for item in database.get(memberships, ()) if item.get("Status") not in leaving]


def status_of(instance: Reply) -> dict[str, Any]:
    endpoint = _endpoint(instance.get("Endpoint"))
    listener = _endpoint(instance.get("ListenerEndpoint"))
    status = {
        "address": endpoint.get("address"),
        "arn": instance["DBInstanceArn"],
        "endpoint": connection_of(instance).get("endpoint"),
        "engineVersionActual": instance.get("EngineVersion"),
        "hostedZoneId": endpoint.get("hostedZoneId"),
        "id": instance["DbiResourceId"],
        "listenerEndpoint": [listener] if listener else None,
        "masterUserSecret": master_user_secret(instance),
        "replicas": instance.get("ReadReplicaDBInstanceIdentifiers"),
        "resourceId": instance["DbiResourceId"],
        "status": instance["DBInstanceStatus"],
        "upgradeRolloutOrder": instance.get("UpgradeRolloutOrder"),
    }
    return given(status)


def master_user_secret(database: Reply) -> list[dict[str, Any]]:
    names = {"kmsKeyId": "KmsKeyId", "secretArn": "SecretArn", "secretStatus": "SecretStatus"}
    secret = database.get("MasterUserSecret")
    return [given({ours: secret.get(theirs) for ours, theirs in names.items()})] if secret else []


def connection_of(instance: Reply) -> dict[str, str]:
    details = {"username": instance.get("MasterUsername")}
    endpoint = _endpoint(instance.get("Endpoint"))
    # A new instance has no address for its first minutes.
    if address := endpoint.get("address"):
        port = str(endpoint["port"])
        details |= {"address": address, "endpoint": f"{address}:{port}", "host": address, "port": port}
    return given(details)


def _endpoint(endpoint: Values | None) -> dict[str, Any]:
    names = {"address": "Address", "hostedZoneId": "HostedZoneId", "port": "Port"}
    return given({ours: (endpoint or {}).get(theirs) for ours, theirs in names.items()})
