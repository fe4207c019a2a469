"""A database instance: how it is found, made, changed and deleted."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from trueup.sdk import Found, Listed, Patch, Permissions, Rejected, Resource, Result, Values, Versions
from trueup_aws.arn_tags import write_tags
from trueup_aws.cloud import Cloud, Reply
from trueup_aws.kind import Problems, given, tag_list, tag_map
from trueup_aws.rds.database import (
    DATABASE_PERMISSIONS,
    DOMAIN,
    IDENTIFIER,
    DatabaseKind,
    dormant_settings,
    s3_import,
    taken_by,
)
from trueup_aws.rds.description import SERVING, SETTLED, as_parameters, connection_of, status_of
from trueup_aws.rds.fields import InstanceFields

ABSENT = ("DBInstanceNotFound", "DBInstanceNotFoundFault")
GP3_BASELINE_IOPS = 3000


class Instance(DatabaseKind[InstanceFields]):
    """An RDS database instance. Its external name is its resource id, which begins with `db-`."""

    model = InstanceFields
    versions = Versions(cluster=("v1beta1", "v1beta2", "v1beta3"), list_shaped=("v1beta1", "v1beta2"))
    name_field = "identifier"
    password = "passwordSecretRef"
    sources = ("replicateSourceDb", "snapshotIdentifier", "restoreToPointInTime", "s3Import")
    status_fields = (
        "address",
        "arn",
        "endpoint",
        "engineVersionActual",
        "hostedZoneId",
        "id",
        "listenerEndpoint",
        "masterUserSecret",
        "replicas",
        "resourceId",
        "status",
        "upgradeRolloutOrder",
    )
    connection_keys = ("address", "attribute.password", "endpoint", "host", "password", "port", "username")
    usual: ClassVar[Values] = {"backupTarget": "region", "storageThroughput": 0}
    permissions = (
        *DATABASE_PERMISSIONS,
        Permissions(
            "rds:",
            read="DescribeDBInstances",
            create="CreateDBInstance",
            update="ModifyDBInstance",
            delete="DeleteDBInstance",
        ),
        Permissions("rds:", when="finalSnapshotIdentifier", delete="CreateDBSnapshot"),
        Permissions("rds:", when="replicateSourceDb", create="CreateDBInstanceReadReplica"),
        Permissions("rds:", when="snapshotIdentifier", create="RestoreDBInstanceFromDBSnapshot"),
        Permissions("rds:", when="restoreToPointInTime", create="RestoreDBInstanceToPointInTime"),
        Permissions("rds:", when="s3Import", create="RestoreDBInstanceFromS3"),
    )

    def identify(self, resource: Resource[InstanceFields]) -> str:
        name = _identifier(resource) or resource.external_name or ""
        # RDS stores an identifier in lower case.
        return name.lower() if IDENTIFIER.allows(name) and name != _resource_id(resource) else name

    def check(self, resource: Resource[InstanceFields]) -> Problems:
        yield from super().check(resource)
        values, annotated = resource.values, resource.external_name
        if annotated and not _resource_id(resource) and annotated.lower() != self.identify(resource).lower():
            yield "identifier", f"is {values['identifier']!r}, but the external name says {annotated!r}"
        if values.get("replicateSourceDb") and values.get(self.password):
            yield self.password, "cannot be given for a replica, which has its source's password"

    def read(self, cloud: Cloud, resource: Resource[InstanceFields]) -> Found | None:
        rds = self.client(cloud, resource)
        identifier, resource_id = _identifier(resource), _resource_id(resource)
        reply = None
        if identifier:
            reply = rds.find("describe_db_instances", ABSENT, DBInstanceIdentifier=identifier)
        if resource_id and not reply:
            filters = [{"Name": "dbi-resource-id", "Values": [resource_id]}]
            reply = rds.find("describe_db_instances", ABSENT, Filters=filters)
        if not (reply and reply["DBInstances"]):
            return None
        instance = reply["DBInstances"][0]
        if not _is_meant(resource, instance):
            raise Rejected(
                f"the identifier {identifier} and the external name {resource_id} are not one database: "
                f"{instance['DBInstanceIdentifier']} has the id {instance['DbiResourceId']}. "
                "Correct one of them"
            )
        return self._found(resource, instance)

    def observe(self, cloud: Cloud, resources: Sequence[Resource[InstanceFields]]) -> Mapping[str, Found]:
        if not resources:
            return {}
        instances = self.client(cloud, resources[0]).collect("describe_db_instances", "DBInstances")
        by_name = {item[key]: item for item in instances for key in ("DBInstanceIdentifier", "DbiResourceId")}
        seen = {}
        for resource in resources:
            name = self.identify(resource)
            if name in by_name and _is_meant(resource, by_name[name]):
                seen[name] = self._found(resource, by_name[name])
        return seen

    def discover(self, cloud: Cloud, like: Resource[InstanceFields]) -> Iterable[Listed]:
        instances = self.client(cloud, like).collect("describe_db_instances", "DBInstances")
        return [Listed(it["DBInstanceIdentifier"]) for it in instances if not it.get("DBClusterIdentifier")]

    def redundant(self, values: Values) -> Iterable[str]:
        # RDS's own groups, whose names begin so, go with the engine's version.
        groups = ("optionGroupName", "parameterGroupName")
        yield from (name for name in groups if values.get(name, "").startswith(("default.", "default:")))
        if values.get("storageType") == "gp3" and values.get("iops") == GP3_BASELINE_IOPS:
            yield from ("iops", "storageThroughput")

    def create(self, cloud: Cloud, resource: Resource[InstanceFields]) -> None:
        if resource_id := _resource_id(resource):
            raise Rejected(
                f"no database has the id {resource_id}, and a new one would get another. "
                "To make a new, empty one, remove the external name"
            )
        # RDS's own default is a public address wherever no subnet group is named.
        values = {
            "publiclyAccessible": False,
            **given(resource.values),
            "identifier": self.identify(resource),
        }
        values["maxAllocatedStorage"] = values.get("maxAllocatedStorage") or None
        parameters = {
            **self.api.to_api(values),
            "MasterUserPassword": resource.secrets.get(self.password),
            "Tags": tag_list(resource.tags),
        }
        operation, source = _origin(values)
        parameters = taken_by(operation, parameters | source) if source else given(parameters)
        self.client(cloud, resource).call(operation, **parameters)

    def update(self, cloud: Cloud, resource: Resource[InstanceFields], patch: Patch) -> Result | None:
        rds = self.client(cloud, resource)
        write_tags(rds, patch)
        if changes := self._modifications(resource, patch):
            rds.call(
                "modify_db_instance",
                DBInstanceIdentifier=patch.found.values["identifier"],
                ApplyImmediately=bool(resource.values.get("applyImmediately")),
                **changes,
            )
        return self.after(patch)

    def delete(self, cloud: Cloud, resource: Resource[InstanceFields], found: Found) -> None:
        if found.state != "deleting":
            name = found.values["identifier"]
            self.client(cloud, resource).find(
                "delete_db_instance", ABSENT, DBInstanceIdentifier=name, **self.deletion(resource, name)
            )

    def _found(self, resource: Resource[InstanceFields], instance: Reply) -> Found:
        values = given(self.api.from_api(as_parameters(instance)))
        unreadable = dormant_settings(values)
        if instance.get("MultiAZ"):
            unreadable.add(("availabilityZone",))
        if "port" not in values:
            unreadable.add(("port",))
        state = instance["DBInstanceStatus"]
        return Found(
            external_name=instance["DbiResourceId"],
            values={**values, "region": self.region(resource), "tags": tag_map(instance.get("TagList"))},
            status=status_of(instance),
            connection=connection_of(instance),
            uid=instance["DbiResourceId"],
            ready=state in SERVING,
            busy=state not in SETTLED,
            state=state,
            unreadable=frozenset(unreadable),
            unfinished=self.unfinished(resource),
        )

    def _modifications(self, resource: Resource[InstanceFields], patch: Patch) -> dict[str, Any]:
        parameters = self.modifications(resource, patch, _storage(patch))
        parameters["DBPortNumber"] = parameters.pop("Port", None)
        if patch.touches(*DOMAIN) and not (parameters["Domain"] or parameters["DomainFqdn"]):
            parameters["DisableDomain"] = True
        return given(parameters)


def _origin(values: Values) -> tuple[str, dict[str, Any]]:
    """The call that makes it, and the parameters that name its source."""
    if values.get("replicateSourceDb"):
        return "create_db_instance_read_replica", {"UpgradeStorageConfig": values.get("upgradeStorageConfig")}
    # These engines' databases come with the data, and RDS refuses a name for them.
    unnamed = {"DBName": None} if values.get("engine", "").lower() in ("mariadb", "mysql", "postgres") else {}
    if snapshot := values.get("snapshotIdentifier"):
        return "restore_db_instance_from_db_snapshot", {**unnamed, "DBSnapshotIdentifier": snapshot}
    if point := values.get("restoreToPointInTime"):
        return "restore_db_instance_to_point_in_time", {
            **unnamed,
            "RestoreTime": point.get("restoreTime"),
            "SourceDBInstanceAutomatedBackupsArn": point.get("sourceDbInstanceAutomatedBackupsArn"),
            "SourceDBInstanceIdentifier": point.get("sourceDbInstanceIdentifier"),
            "SourceDbiResourceId": point.get("sourceDbiResourceId"),
            "TargetDBInstanceIdentifier": values["identifier"],
            "UseLatestRestorableTime": point.get("useLatestRestorableTime"),
        }
    if backup := values.get("s3Import"):
        return "restore_db_instance_from_s3", s3_import(backup)
    return "create_db_instance", {}


def _resource_id(resource: Resource[InstanceFields]) -> str | None:
    name = resource.external_name
    return name if name and re.fullmatch(r"db-[A-Z0-9]{20,}", name) else None


def _identifier(resource: Resource[InstanceFields]) -> str | None:
    """None if the manifest knows the database only by its resource id."""
    identifier: str | None = resource.values.get("identifier")
    if identifier or _resource_id(resource):
        return identifier or None
    return resource.external_name or resource.manifest_name


def _is_meant(resource: Resource[InstanceFields], instance: Reply) -> bool:
    """Whether it answers to each of the names that the manifest gives."""
    identifier, resource_id = _identifier(resource), _resource_id(resource)
    if identifier and identifier.lower() != instance["DBInstanceIdentifier"].lower():
        return False
    return resource_id in (None, instance["DbiResourceId"])


def _storage(patch: Patch) -> dict[str, Any]:
    """Size and IOPS are judged together, so a change to storage repeats both."""
    wanted, changes = patch.merged, {}
    if patch.touches("maxAllocatedStorage") and not wanted.get("maxAllocatedStorage"):
        # Autoscaling is turned off by a limit that leaves no room.
        changes["maxAllocatedStorage"] = wanted.get("allocatedStorage")
    if patch.touches("allocatedStorage", "iops", "storageThroughput", "storageType"):
        changes["allocatedStorage"] = wanted.get("allocatedStorage")
        sort, iops = wanted.get("storageType"), wanted.get("iops", 0)
        # A small gp3 volume reports the baseline, and refuses to be told it.
        if sort in ("io1", "io2") or (sort == "gp3" and iops > GP3_BASELINE_IOPS):
            changes["iops"] = iops or None
    return changes
