"""One machine of an Aurora cluster. The data is the cluster's."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, ClassVar

from trueup.sdk import (
    Api,
    Default,
    Found,
    IgnoreCase,
    Immutable,
    Listed,
    Patch,
    Permissions,
    Reference,
    Rejected,
    Required,
    Resource,
    Unobserved,
    Values,
)
from trueup_aws.arn_tags import write_tags
from trueup_aws.cloud import Cloud, Reply
from trueup_aws.kind import AwsKind, Region, TagMap, given, made_by_aws, tag_list, tag_map
from trueup_aws.rds.database import IDENTIFIER, dormant_settings, linked_settings
from trueup_aws.rds.description import SERVING, SETTLED, as_parameters, connection_of
from trueup_aws.rds.fields import MonitoringFields
from trueup_aws.rds.instance import ABSENT


class ClusterInstanceFields(MonitoringFields):
    unsupported = ("forceDestroy",)

    region: Region = None
    tags: TagMap = None
    cluster_identifier: Annotated[
        str | None,
        Required(),
        Immutable(),
        IgnoreCase(),
        Reference("rds.aws/Cluster", "id", parent=True),
        Api("DBClusterIdentifier"),
    ] = None
    engine: Annotated[str | None, Required(), Immutable(), IgnoreCase()] = None
    engine_version: Annotated[str | None, Unobserved()] = None
    """For its creation. Afterwards it has the cluster's version."""
    instance_class: Annotated[str | None, Required(), Api("DBInstanceClass")] = None
    """The size of the machine, or `db.serverless`."""
    promotion_tier: Annotated[int | None, Default(0)] = None
    """From 0 to 15. In a failover, the lowest becomes the writer. Left out, Upbound's 0 and not RDS's 1."""
    db_parameter_group_name: Annotated[
        str | None, IgnoreCase(), Reference("rds.aws/ParameterGroup"), Api("DBParameterGroupName")
    ] = None
    custom_iam_instance_profile: Annotated[str | None, Immutable()] = None

    availability_zone: Annotated[str | None, Immutable()] = None
    db_subnet_group_name: Annotated[
        str | None, Immutable(), IgnoreCase(), Reference("rds.aws/SubnetGroup"), Api("DBSubnetGroupName")
    ] = None
    """It has to be the cluster's."""
    publicly_accessible: Annotated[bool | None, Default(False)] = None
    """Give it a public address. Left out, a new instance gets none."""
    ca_cert_identifier: Annotated[str | None, Api("CACertificateIdentifier")] = None

    preferred_backup_window: str | None = None
    """RDS refuses this if the cluster has one."""
    preferred_maintenance_window: Annotated[str | None, IgnoreCase()] = None
    copy_tags_to_snapshot: Annotated[bool | None, Default(False)] = None
    auto_minor_version_upgrade: Annotated[bool | None, Default(True)] = None
    apply_immediately: Annotated[bool | None, Unobserved()] = None
    """Make disruptive changes now. Otherwise they wait for the maintenance window, and count as made."""


class ClusterInstance(AwsKind[ClusterInstanceFields]):
    """A writer or reader of an Aurora cluster."""

    service = "rds"
    model = ClusterInstanceFields
    name_rule = IDENTIFIER
    usual: ClassVar[Values] = {"promotionTier": 1}
    status_fields = (
        "arn",
        "dbiResourceId",
        "endpoint",
        "engineVersionActual",
        "id",
        "kmsKeyId",
        "networkType",
        "port",
        "storageEncrypted",
        "writer",
    )
    connection_keys = ("endpoint", "port")
    permissions = (
        Permissions(
            "rds:",
            read="DescribeDBClusters DescribeDBInstances",
            create="CreateDBInstance",
            update="ModifyDBInstance AddTagsToResource RemoveTagsFromResource",
            delete="DeleteDBInstance",
        ),
        Permissions("iam:", when="customIamInstanceProfile monitoringRoleArn", update="PassRole"),
        Permissions("kms:", when="performanceInsightsKmsKeyId", update="CreateGrant DescribeKey"),
    )

    def identify(self, resource: Resource[ClusterInstanceFields]) -> str:
        return (resource.external_name or resource.manifest_name).lower()

    def orphan_effect(self, resource: Resource[ClusterInstanceFields]) -> str:
        return "still runs, and is still billed"

    def read(self, cloud: Cloud, resource: Resource[ClusterInstanceFields]) -> Found | None:
        rds, name = self.client(cloud, resource), self.identify(resource)
        reply = rds.find("describe_db_instances", ABSENT, DBInstanceIdentifier=name)
        if not (reply and reply["DBInstances"]):
            return None
        instance = reply["DBInstances"][0]
        # Deleting it as this kind would destroy its data, with no hold and no snapshot.
        if not (cluster := instance.get("DBClusterIdentifier")):
            raise Rejected(f"{name} is in no cluster; declare it as an Instance, or choose another name")
        clusters = rds.call("describe_db_clusters", DBClusterIdentifier=cluster)["DBClusters"]
        return self._found(resource, instance, _writers(clusters))

    def observe(
        self, cloud: Cloud, resources: Sequence[Resource[ClusterInstanceFields]]
    ) -> Mapping[str, Found]:
        if not resources:
            return {}
        rds, wanted = self.client(cloud, resources[0]), {self.identify(it): it for it in resources}
        writers = _writers(rds.collect("describe_db_clusters", "DBClusters"))
        return {
            name: self._found(wanted[name], instance, writers)
            for instance in rds.collect("describe_db_instances", "DBInstances")
            if (name := instance["DBInstanceIdentifier"]) in wanted and instance.get("DBClusterIdentifier")
        }

    def discover(self, cloud: Cloud, like: Resource[ClusterInstanceFields]) -> Iterable[Listed]:
        filters = [{"Name": "db-cluster-id", "Values": [like.fields.cluster_identifier]}]
        for it in self.client(cloud, like).collect("describe_db_instances", "DBInstances", Filters=filters):
            # A Multi-AZ cluster makes its own.
            name, is_theirs = it["DBInstanceIdentifier"], not it["Engine"].startswith("aurora")
            yield Listed(name, name=name, left_out=made_by_aws(is_theirs))

    def redundant(self, values: Values) -> Iterable[str]:
        yield "preferredBackupWindow"
        if values.get("dbParameterGroupName", "").startswith("default."):
            yield "dbParameterGroupName"

    def create(self, cloud: Cloud, resource: Resource[ClusterInstanceFields]) -> None:
        parameters = {
            **self.api.to_api({"promotionTier": 0, "publiclyAccessible": False, **resource.values}),
            "DBInstanceIdentifier": self.identify(resource),
            "EngineVersion": resource.values.get("engineVersion"),
            "Tags": tag_list(resource.tags),
        }
        self.client(cloud, resource).call("create_db_instance", **given(parameters))

    def update(self, cloud: Cloud, resource: Resource[ClusterInstanceFields], patch: Patch) -> None:
        rds = self.client(cloud, resource)
        write_tags(rds, patch)
        if changes := given(self.api.to_api({**patch.values, **linked_settings(resource, patch)})):
            rds.call(
                "modify_db_instance",
                DBInstanceIdentifier=patch.found.external_name,
                ApplyImmediately=bool(resource.values.get("applyImmediately")),
                **changes,
            )

    def delete(self, cloud: Cloud, resource: Resource[ClusterInstanceFields], found: Found) -> None:
        if found.state != "deleting":
            self.client(cloud, resource).find(
                "delete_db_instance", ABSENT, DBInstanceIdentifier=found.external_name
            )

    def _found(self, resource: Resource[ClusterInstanceFields], instance: Reply, writers: set[str]) -> Found:
        values = given(self.api.from_api(as_parameters(instance)))
        name, state = instance["DBInstanceIdentifier"], instance["DBInstanceStatus"]
        details = connection_of(instance)
        status = {
            "arn": instance["DBInstanceArn"],
            "dbiResourceId": instance["DbiResourceId"],
            "endpoint": details.get("address"),
            "engineVersionActual": instance.get("EngineVersion"),
            "id": name,
            "kmsKeyId": instance.get("KmsKeyId"),
            "networkType": instance.get("NetworkType"),
            "port": int(details["port"]) if "port" in details else None,
            "storageEncrypted": instance.get("StorageEncrypted"),
            "writer": name in writers,
        }
        return Found(
            external_name=name,
            values={**values, "region": self.region(resource), "tags": tag_map(instance.get("TagList"))},
            status=given(status),
            connection=given({"endpoint": details.get("address"), "port": details.get("port")}),
            uid=instance["DbiResourceId"],
            ready=state in SERVING,
            busy=state not in SETTLED,
            state=state,
            unreadable=frozenset(dormant_settings(values)),
        )


def _writers(clusters: Sequence[Reply]) -> set[str]:
    members = (member for cluster in clusters for member in cluster.get("DBClusterMembers", ()))
    return {member["DBInstanceIdentifier"] for member in members if member.get("IsClusterWriter")}
