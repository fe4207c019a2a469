"""The `forProvider` of a DatabaseInstance."""

from typing import Annotated

from trueup.sdk import (
    Api,
    Default,
    Fields,
    Immutable,
    MinimumVersion,
    Required,
    Secret,
    SecretKeyRef,
    Sticky,
    Unobserved,
)
from trueup_gcp.comparisons import InstanceName
from trueup_gcp.kind import Project
from trueup_gcp.sql.settings import Settings, Switch


class ReplicaConfiguration(Fields):
    # These are for replicating a server outside Cloud SQL.
    unsupported = (
        "caCertificate",
        "clientCertificate",
        "clientKey",
        "connectRetryInterval",
        "dumpFilePath",
        "masterHeartbeatPeriod",
        "passwordSecretRef",
        "sslCipher",
        "username",
        "verifyServerCertificate",
    )

    cascadable_replica: Switch = None
    """Lets a SQL Server replica have replicas."""
    failover_target: Switch = None


class DatabaseInstanceFields(Fields):
    unsupported = (
        "backupdrBackup",
        "clone",
        "pointInTimeRestoreContext",
        "replicaNames",
        "replicationCluster",
        "restoreBackupContext",
    )

    database_version: Annotated[str | None, Required(), Immutable()] = None
    """Such as POSTGRES_15, MYSQL_8_0 or SQLSERVER_2022_STANDARD."""
    deletion_protection: Annotated[bool | None, Default(True), Unobserved()] = None
    """Trueup does not delete the instance unless this is false."""
    encryption_key_name: Annotated[str | None, Immutable(), Api("diskEncryptionConfiguration.kmsKeyName")] = (
        None
    )
    """The Cloud KMS key that encrypts the disk."""
    final_backup_description: Annotated[str | None, Unobserved()] = None
    """Describes the backup that settings.finalBackupConfig takes."""
    maintenance_version: Annotated[str | None, Sticky(), MinimumVersion()] = None
    """Raising it restarts the instance, and cannot be undone."""
    master_instance_name: Annotated[str | None, Immutable(), InstanceName()] = None
    """Makes this a read replica of that instance."""
    node_count: int | None = None
    """For a read pool that does not scale by itself."""
    project: Project = None
    """Defaults to the ProviderConfig's."""
    region: Annotated[str | None, Immutable()] = None
    replica_configuration: Annotated[ReplicaConfiguration | None, Immutable()] = None
    root_password_secret_ref: Annotated[
        SecretKeyRef | None, Secret(publish=("password", "attribute.root_password"))
    ] = None
    """The password of root, postgres or sqlserver."""
    settings: Annotated[Settings | None, Required()] = None
