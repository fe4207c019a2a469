"""Clusters, parameter groups, and databases that begin as copies."""

from dataclasses import replace

import pytest

from tests.providers.aws.driver import KINDS
from tests.providers.aws.scripted import Scripted, operations
from trueup.sdk import Api, FieldChange, Immutable, Rejected, Secret, Unobserved

AURORA = {"engine": "aurora-postgresql", "masterUsername": "app"}
SECRETS = {"masterPasswordSecretRef": "first-password", "passwordSecretRef": "first-password"}
BACKUP = {"bucketName": "b", "ingestionRole": "r", "sourceEngine": "mysql", "sourceEngineVersion": "8.0"}


def scripted_cluster(reported, **values):
    cluster = {"DBClusterIdentifier": "shop", "DBClusterArn": "arn", "Status": "available"}
    cloud = Scripted(describe_db_clusters={"DBClusters": [{**cluster, "Engine": "aurora-mysql", **reported}]})
    return cloud, cloud.driver("Cluster", "shop", secrets=SECRETS, **values)


@pytest.mark.parametrize(("name", "noun"), [("Cluster", "cluster"), ("ClusterInstance", "instance")])
def test_every_field_is_one_that_the_api_takes(name, noun):
    kind = KINDS[name]
    create, modify = (
        operations("rds")[f"{verb}_db_{noun}"].input_shape.members for verb in ("create", "modify")
    )
    renamed = {"EnableCloudwatchLogsExports": "CloudwatchLogsExportConfiguration"}
    for field in kind.schema.fields.values():
        if not (field.has(Secret) or field.has(Unobserved) or field.marker(Api) == Api(None)):
            (parameter,) = kind.api.to_api({field.name: None})
            assert parameter in create
            assert field.has(Immutable) or renamed.get(parameter, parameter) in modify


def test_what_is_pending_upgraded_or_added_by_rds_is_not_drift():
    reported = {
        "AvailabilityZones": ["a", "b", "c"],
        "BackupRetentionPeriod": 1,
        "EngineVersion": "8.0.mysql_aurora.3.08.0",
        "LocalWriteForwardingStatus": "requested",
        "PendingModifiedValues": {"BackupRetentionPeriod": 7, "IAMDatabaseAuthenticationEnabled": True},
    }
    _, cluster = scripted_cluster(
        reported,
        availabilityZones=["b"],
        backupRetentionPeriod=7,
        enableLocalWriteForwarding=True,
        engineVersion="8.0.mysql_aurora.3.05.2",
        iamDatabaseAuthenticationEnabled=True,
        storageType="aurora",
    )
    assert cluster.differences() == []

    cluster.values |= {"availabilityZones": ["d"], "engineVersion": "8.0.mysql_aurora.3.10.0"}
    assert {it.path[0] for it in cluster.differences()} == {"availabilityZones", "engineVersion"}


@pytest.mark.parametrize(
    ("reported", "before", "change", "sent"),
    [
        (
            {},
            {"allowMajorVersionUpgrade": True, "dbInstanceParameterGroupName": "next"},
            {"engineVersion": "17.4"},
            {
                "EngineVersion": "17.4",
                "AllowMajorVersionUpgrade": True,
                "DBInstanceParameterGroupName": "next",
            },
        ),
        ({"DomainMemberships": [{"Domain": "d-1"}]}, {}, {"domain": None}, {"Domain": "none"}),
        (
            {"StorageType": "io1", "Iops": 1000},
            {},
            {"allocatedStorage": 200},
            {"AllocatedStorage": 200, "Iops": 1000, "StorageType": "io1"},
        ),
        ({"EngineMode": "serverless"}, {}, {"enableHttpEndpoint": True}, {"EnableHttpEndpoint": True}),
        ({}, {}, {"enableHttpEndpoint": True, "port": 3307}, {"Port": 3307}),
    ],
)
def test_a_change_is_one_call_with_what_rds_needs_beside_it(reported, before, change, sent):
    cloud, cluster = scripted_cluster(reported, **before)
    cluster.change(**change)
    assert cloud.writes == [
        ("modify_db_cluster", {"DBClusterIdentifier": "shop", "ApplyImmediately": False, **sent})
    ]


def test_the_data_api_has_a_call_of_its_own():
    cloud, cluster = scripted_cluster({"EngineMode": "provisioned"})
    cluster.change(enableHttpEndpoint=True)
    assert cloud.writes == [("enable_http_endpoint", {"ResourceArn": "arn"})]
    assert cluster.change(enableHttpEndpoint=True, backupRetentionPeriod=3).deferred == {"enableHttpEndpoint"}


def test_a_cluster_goes_only_unprotected_and_with_a_word_on_its_last_snapshot():
    for values in ({}, {"skipFinalSnapshot": True, "deletionProtection": True}):
        with pytest.raises(Rejected, match="is not deleted"):
            scripted_cluster({}, **values)[1].delete()

    cloud, cluster = scripted_cluster({}, finalSnapshotIdentifier="last")
    cluster.delete()
    kept = {"FinalDBSnapshotIdentifier": "last", "SkipFinalSnapshot": False}
    assert cloud.writes == [("delete_db_cluster", {"DBClusterIdentifier": "shop", **kept})]


@pytest.mark.parametrize(
    ("kind", "values", "operation", "expected"),
    [
        (
            "Cluster",
            {"snapshotIdentifier": "s"},
            "restore_db_cluster_from_snapshot",
            {"SnapshotIdentifier": "s"},
        ),
        (
            "Cluster",
            {"restoreToPointInTime": {"sourceClusterIdentifier": "old", "restoreType": "copy-on-write"}},
            "restore_db_cluster_to_point_in_time",
            {"SourceDBClusterIdentifier": "old", "RestoreType": "copy-on-write"},
        ),
        (
            "Cluster",
            {"s3Import": BACKUP},
            "restore_db_cluster_from_s3",
            {"MasterUserPassword": "first-password"},
        ),
        ("Instance", {"snapshotIdentifier": "s"}, "restore_db_instance_from_db_snapshot", {"DBName": None}),
        (
            "Instance",
            {"restoreToPointInTime": {"sourceDbiResourceId": "db-1", "restoreTime": "2025-03-07T23:45:00Z"}},
            "restore_db_instance_to_point_in_time",
            {"TargetDBInstanceIdentifier": "copy", "PubliclyAccessible": False},
        ),
        ("Instance", {"s3Import": BACKUP}, "restore_db_instance_from_s3", {"S3IngestionRoleArn": "r"}),
        (
            "Instance",
            {"replicateSourceDb": "old", "upgradeStorageConfig": True},
            "create_db_instance_read_replica",
            {"SourceDBInstanceIdentifier": "old", "UpgradeStorageConfig": True},
        ),
    ],
)
def test_a_copy_is_made_by_one_valid_call_with_its_tags(kind, values, operation, expected):
    cloud = Scripted()
    usual = (
        AURORA if kind == "Cluster" else {"engine": "mysql", "instanceClass": "db.t4g.micro", "dbName": "a"}
    )
    cloud.driver(kind, "copy", secrets=SECRETS, tags={"team": "data"}, **usual, **values).create()

    ((called, sent),) = cloud.writes
    assert (called, sent["Tags"]) == (operation, [{"Key": "team", "Value": "data"}])
    assert {name: sent.get(name) for name in expected} == expected


def test_a_restored_database_is_unfinished_until_it_has_our_password():
    secret = {"name": "shop", "key": "password"}
    assert not scripted_cluster({}, masterPasswordSecretRef=secret)[1].read().unfinished

    cloud, cluster = scripted_cluster({}, masterPasswordSecretRef=secret, snapshotIdentifier="s")
    cluster.patch(*cluster.read().unfinished)
    assert cloud.writes[0][1]["MasterUserPassword"] == "first-password"
    assert not cluster.kind.read(cloud, replace(cluster.resource, private={"passwordSent": True})).unfinished


def test_lists_agree_with_reads_and_a_lone_database_is_no_cluster_instance(aws, cloud):
    cluster = aws("Cluster", "shop", secrets=SECRETS, **AURORA).create()
    machine = {"engine": "aurora-postgresql", "instanceClass": "db.r6g.large"}
    member = aws("ClusterInstance", "one", clusterIdentifier="shop", **machine).create()
    aws("Instance", "lone", engine="mysql", instanceClass="db.t4g.micro").create()
    lone = aws("ClusterInstance", "lone")

    for subject in (cluster, member):
        found = subject.read()
        assert subject.kind.observe(cloud, [subject.resource, lone.resource]) == {subject.name: found}
        assert found.status.keys() <= set(subject.kind.status_fields)
        assert found.connection.keys() <= set(subject.kind.connection_keys)
    assert member.read().status["writer"]
    with pytest.raises(Rejected, match="is in no cluster"):
        lone.read()


def scripted_parameters(by_user, defaults, wanted):
    def listed(**parameters):
        return {"Parameters": by_user if parameters.get("Source") == "user" else [*by_user, *defaults]}

    group = {"DBParameterGroupFamily": "mysql8.0", "DBParameterGroupArn": "arn"}
    cloud = Scripted(
        describe_db_parameter_groups={"DBParameterGroups": [group]}, describe_db_parameters=listed
    )
    return cloud, cloud.driver("ParameterGroup", "app", parameter=wanted)


def test_parameters_go_twenty_to_a_call_with_character_sets_together():
    names = ["collation_server", *(f"new_{number}" for number in range(30)), "character_set_server"]
    old = [{"ParameterName": f"old_{n}", "ParameterValue": "1", "ApplyType": "static"} for n in range(21)]
    static = [{"ParameterName": "new_0", "ApplyType": "static"}]
    wanted = [{"name": name, "value": "2"} for name in names]
    cloud, group = scripted_parameters(old, static, wanted)

    group.patch(FieldChange(path=("parameter",), old=None, new=wanted))

    sizes = [(operation.partition("_")[0], len(sent["Parameters"])) for operation, sent in cloud.writes]
    assert sizes == [("modify", 20), ("modify", 12), ("reset", 20), ("reset", 1)]
    assert [(it["ParameterName"], it["ApplyMethod"]) for it in cloud.writes[0][1]["Parameters"][:3]] == [
        ("collation_server", "immediate"),
        ("character_set_server", "immediate"),
        ("new_0", "pending-reboot"),
    ]
    assert cloud.writes[3][1]["Parameters"][0]["ApplyMethod"] == "pending-reboot"


def test_a_parameter_that_is_set_to_its_default_is_not_drift():
    defaults = [
        {"ParameterName": name, "ParameterValue": "1", "Source": "system"} for name in ("ssl", "other")
    ]
    _, group = scripted_parameters([], defaults, [{"name": "ssl", "value": "1"}])
    assert (group.differences(), group.read().unfinished) == ([], ())

    group.values["parameter"] = [{"name": "ssl", "value": "0"}]
    assert group.differences() and group.read().unfinished


@pytest.mark.parametrize(
    ("kind", "values", "field"),
    [
        ("Cluster", {"snapshotIdentifier": "s", "s3Import": BACKUP}, "s3Import"),
        ("Cluster", {"autoGeneratePassword": True}, "autoGeneratePassword"),
        ("ClusterInstance", {"external_name": "a--b"}, ""),
        ("Instance", {"replicateSourceDb": "a", "passwordSecretRef": {"name": "a"}}, "passwordSecretRef"),
        (
            "ParameterGroup",
            {"parameter": [{"name": "a", "value": "1"}, {"name": "A", "value": "2"}]},
            "parameter",
        ),
        ("ParameterGroup", {"parameter": [{"name": "a"}]}, "parameter"),
    ],
)
def test_mistakes_are_reported_offline(offline, kind, values, field):
    assert list(offline(kind, "manifest", **values).problems()) == [field]


@pytest.mark.parametrize(("values", "tier"), [({}, 0), ({"promotionTier": 5}, 5)])
def test_a_member_has_upbounds_promotion_tier_unless_it_names_one(aws, values, tier):
    aws("Cluster", "shop", secrets=SECRETS, masterPasswordSecretRef={"name": "shop"}, **AURORA).create()
    machine = {"engine": "aurora-postgresql", "instanceClass": "db.r6g.large"}
    member = aws("ClusterInstance", "one", clusterIdentifier="shop", **machine, **values).create()
    assert member.read().values["promotionTier"] == tier

    member.change(promotionTier=9)
    member.drop("promotionTier")
    assert member.read().values["promotionTier"] == 0
