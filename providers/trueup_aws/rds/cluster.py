"""An Aurora or Multi-AZ cluster: how it is found, made, changed and deleted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from trueup.sdk import Found, Listed, Patch, Permissions, Resource, Result, Values, Versions, get_path
from trueup_aws.arn_tags import write_tags
from trueup_aws.cloud import Cloud, Reply
from trueup_aws.kind import given, tag_list, tag_map
from trueup_aws.rds.cluster_fields import ClusterFields
from trueup_aws.rds.database import (
    DATABASE_PERMISSIONS,
    DOMAIN,
    DatabaseKind,
    dormant_settings,
    s3_import,
    taken_by,
)
from trueup_aws.rds.description import SERVING, SETTLED, as_it_will_be, master_user_secret

ABSENT = ("DBClusterNotFoundFault",)
SCALING = ("scalingConfiguration", "serverlessv2ScalingConfiguration")

# The states that last and that an instance does not have.
FAILED = {"cloning-failed", "migration-failed"}


class Cluster(DatabaseKind[ClusterFields]):
    """An Aurora cluster, whose machines are ClusterInstances, or a Multi-AZ cluster."""

    model = ClusterFields
    versions = Versions(cluster=("v1beta1", "v1beta2"), list_shaped=("v1beta1",))
    password = "masterPasswordSecretRef"
    sources = ("snapshotIdentifier", "restoreToPointInTime", "s3Import")
    status_fields = (
        "arn",
        "caCertificateValidTill",
        "clusterMembers",
        "clusterResourceId",
        "endpoint",
        "engineVersionActual",
        "hostedZoneId",
        "iamRoles",
        "id",
        "masterUserSecret",
        "readerEndpoint",
        "upgradeRolloutOrder",
    )
    connection_keys = ("attribute.master_password", "endpoint", "master_username", "port", "reader_endpoint")
    usual: ClassVar[Values] = {"engineMode": "provisioned", "storageType": "aurora"}
    permissions = (
        *DATABASE_PERMISSIONS,
        Permissions(
            "rds:",
            read="DescribeDBClusters",
            create="CreateDBCluster",
            update="DisableHttpEndpoint EnableHttpEndpoint ModifyDBCluster",
            delete="DeleteDBCluster",
        ),
        Permissions(
            "rds:",
            when="dbClusterInstanceClass",
            create="CreateDBInstance",
            update="ModifyDBInstance",
            delete="DeleteDBInstance",
        ),
        Permissions("rds:", when="finalSnapshotIdentifier", delete="CreateDBClusterSnapshot"),
        Permissions("rds:", when="snapshotIdentifier", create="RestoreDBClusterFromSnapshot"),
        Permissions("rds:", when="restoreToPointInTime", create="RestoreDBClusterToPointInTime"),
        Permissions("rds:", when="s3Import", create="RestoreDBClusterFromS3"),
    )

    def identify(self, resource: Resource[ClusterFields]) -> str:
        return (resource.external_name or resource.manifest_name).lower()

    def read(self, cloud: Cloud, resource: Resource[ClusterFields]) -> Found | None:
        reply = self.client(cloud, resource).find(
            "describe_db_clusters", ABSENT, DBClusterIdentifier=self.identify(resource)
        )
        return self._found(resource, reply["DBClusters"][0]) if reply and reply["DBClusters"] else None

    def observe(self, cloud: Cloud, resources: Sequence[Resource[ClusterFields]]) -> Mapping[str, Found]:
        if not resources:
            return {}
        wanted = {self.identify(it): it for it in resources}
        return {
            name: self._found(wanted[name], cluster)
            for cluster in self.client(cloud, resources[0]).collect("describe_db_clusters", "DBClusters")
            if (name := cluster["DBClusterIdentifier"]) in wanted
        }

    def discover(self, cloud: Cloud, like: Resource[ClusterFields]) -> Iterable[Listed]:
        for it in self.client(cloud, like).collect("describe_db_clusters", "DBClusters"):
            reason = "DocumentDB's or Neptune's" if it["Engine"] in ("docdb", "neptune") else ""
            yield Listed(it["DBClusterIdentifier"], left_out=reason)

    def redundant(self, values: Values) -> Iterable[str]:
        if values["engine"].startswith("aurora"):
            yield "allocatedStorage"
        if values.get("dbClusterParameterGroupName", "").startswith("default."):
            yield "dbClusterParameterGroupName"

    def create(self, cloud: Cloud, resource: Resource[ClusterFields]) -> None:
        parameters = {
            **self.api.to_api(resource.values),
            "DBClusterIdentifier": self.identify(resource),
            "MasterUserPassword": resource.secrets.get(self.password),
            "SourceRegion": resource.values.get("sourceRegion"),
            "Tags": tag_list(resource.tags),
        }
        operation, source = _origin(resource.values)
        parameters = taken_by(operation, parameters | source) if source else given(parameters)
        self.client(cloud, resource).call(operation, **parameters)

    def update(self, cloud: Cloud, resource: Resource[ClusterFields], patch: Patch) -> Result | None:
        rds = self.client(cloud, resource)
        write_tags(rds, patch)
        changes = self._modifications(resource, patch)
        # The parameter is for Serverless v1 alone. Others have calls for it, which wait their turn.
        is_v1 = patch.found.values.get("engineMode") == "serverless"
        data_api = None if is_v1 else changes.pop("EnableHttpEndpoint", None)
        if changes:
            rds.call(
                "modify_db_cluster",
                DBClusterIdentifier=patch.found.external_name,
                ApplyImmediately=bool(resource.values.get("applyImmediately")),
                **changes,
            )
        elif data_api is not None:
            operation = "enable_http_endpoint" if data_api else "disable_http_endpoint"
            rds.call(operation, ResourceArn=patch.found.status["arn"])
        waits = {"enableHttpEndpoint"} if changes and data_api is not None else set()
        return replace(self.after(patch) or Result(), deferred=frozenset(waits))

    def delete(self, cloud: Cloud, resource: Resource[ClusterFields], found: Found) -> None:
        if found.state != "deleting":
            name = found.external_name
            self.client(cloud, resource).find(
                "delete_db_cluster", ABSENT, DBClusterIdentifier=name, **self.deletion(resource, name)
            )

    def _found(self, resource: Resource[ClusterFields], cluster: Reply) -> Found:
        values = given(self.api.from_api(_as_parameters(cluster)))
        unreadable = dormant_settings(values)
        if set(resource.values.get("availabilityZones", ())) <= set(values.get("availabilityZones", ())):
            unreadable.add(("availabilityZones",))
        if get_path(values, (SCALING[1], "minCapacity")):
            unreadable.add((SCALING[1], "secondsUntilAutoPause"))  # Only what can pause has it.
        connection = {
            "endpoint": cluster.get("Endpoint"),
            "master_username": cluster.get("MasterUsername"),
            "port": str(cluster.get("Port") or ""),
            "reader_endpoint": cluster.get("ReaderEndpoint"),
        }
        state = cluster["Status"]
        return Found(
            external_name=cluster["DBClusterIdentifier"],
            values={**values, "region": self.region(resource), "tags": tag_map(cluster.get("TagList"))},
            status=_status(cluster),
            connection=given(connection),
            uid=cluster.get("DbClusterResourceId"),
            ready=state in SERVING,
            busy=state not in SETTLED | FAILED,
            state=state,
            unreadable=frozenset(unreadable),
            unfinished=self.unfinished(resource),
        )

    def _modifications(self, resource: Resource[ClusterFields], patch: Patch) -> dict[str, Any]:
        wanted = patch.merged
        together = {name: wanted.get(name) for name in SCALING if patch.touches(name)}
        if get_path(together, (SCALING[1], "minCapacity")):
            together[SCALING[1]] = {name: wanted[SCALING[1]][name] for name in ("minCapacity", "maxCapacity")}
        storage = ("allocatedStorage", "iops", "storageType")
        if patch.touches(*storage) and wanted.get("storageType") in ("io1", "io2"):
            together |= {name: wanted.get(name) for name in storage}

        parameters = self.modifications(resource, patch, together)
        if patch.touches(*DOMAIN) and not resource.values.get("domain"):
            parameters["Domain"] = "none"
        if parameters.get("AllowMajorVersionUpgrade"):
            parameters["DBInstanceParameterGroupName"] = resource.values.get("dbInstanceParameterGroupName")
        return given(parameters)


def _origin(values: Values) -> tuple[str, dict[str, Any]]:
    """The call that makes it, and the parameters that name its source."""
    if snapshot := values.get("snapshotIdentifier"):
        return "restore_db_cluster_from_snapshot", {"SnapshotIdentifier": snapshot}
    if point := values.get("restoreToPointInTime"):
        return "restore_db_cluster_to_point_in_time", {
            "RestoreToTime": point.get("restoreToTime"),
            "RestoreType": point.get("restoreType"),
            "SourceDBClusterIdentifier": point.get("sourceClusterIdentifier"),
            "SourceDbClusterResourceId": point.get("sourceClusterResourceId"),
            "UseLatestRestorableTime": point.get("useLatestRestorableTime"),
        }
    if backup := values.get("s3Import"):
        return "restore_db_cluster_from_s3", s3_import(backup)
    return "create_db_cluster", {}


def _as_parameters(cluster: Reply) -> dict[str, Any]:
    future = as_it_will_be(cluster)
    return {
        "StorageType": "aurora" if cluster["Engine"].startswith("aurora") else None,
        **future,
        "CACertificateIdentifier": get_path(future, ("CertificateDetails", "CAIdentifier")),
        "DBClusterParameterGroupName": cluster.get("DBClusterParameterGroup"),
        "DBSubnetGroupName": cluster.get("DBSubnetGroup"),
        "EnableGlobalWriteForwarding": cluster.get("GlobalWriteForwardingRequested"),
        "EnableHttpEndpoint": cluster.get("HttpEndpointEnabled"),
        "EnableLocalWriteForwarding": cluster.get("LocalWriteForwardingStatus")
        in ("enabled", "enabling", "requested"),
        "ScalingConfiguration": cluster.get("ScalingConfigurationInfo"),
    }


def _status(cluster: Reply) -> dict[str, Any]:
    valid_till = get_path(cluster, ("CertificateDetails", "ValidTill"))
    status = {
        "arn": cluster["DBClusterArn"],
        "caCertificateValidTill": valid_till and valid_till.isoformat(),
        "clusterMembers": sorted(it["DBInstanceIdentifier"] for it in cluster.get("DBClusterMembers", ())),
        "clusterResourceId": cluster.get("DbClusterResourceId"),
        "endpoint": cluster.get("Endpoint"),
        "engineVersionActual": cluster.get("EngineVersion"),
        "hostedZoneId": cluster.get("HostedZoneId"),
        "iamRoles": sorted(it["RoleArn"] for it in cluster.get("AssociatedRoles", ())),
        "id": cluster["DBClusterIdentifier"],
        "masterUserSecret": master_user_secret(cluster),
        "readerEndpoint": cluster.get("ReaderEndpoint"),
        "upgradeRolloutOrder": cluster.get("UpgradeRolloutOrder"),
    }
    return given(status)
