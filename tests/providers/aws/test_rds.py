import botocore.session
import pytest

from tests.providers.aws.driver import KINDS
from tests.support.aws import ACCOUNT, REGION
from trueup.sdk import Api, Comparison, Default, FieldChange, Immutable, Rejected, Secret, Unobserved

BASICS = {"engine": "postgres", "engineVersion": "15.4", "instanceClass": "db.t4g.micro", "username": "app"}
OTHER_ID = "db-ABCDEFGHIJKLMNOPQRSTUVWXYZ"


@pytest.fixture
def database(aws):
    def make(name="orders", **values):
        secrets = {"passwordSecretRef": "first-password"}
        return aws("Instance", name, secrets=secrets, **{"allocatedStorage": 20, **BASICS, **values}).create()

    return make


def inside_moto(name="orders"):
    """For the states that moto never enters by itself."""
    from moto.rds.models import rds_backends

    return rds_backends[ACCOUNT][REGION].databases[name]


def last(moto, action):
    parameters = moto.received(f"rds:{action}")[-1].parameters
    return {name: value for name, value in parameters.items() if name not in ("Action", "Version")}


def modified(moto):
    parameters = last(moto, "ModifyDBInstance")
    del parameters["DBInstanceIdentifier"], parameters["ApplyImmediately"]
    return parameters


def test_every_field_is_one_that_the_api_takes():
    kind, service = KINDS["Instance"], botocore.session.get_session().get_service_model("rds")
    create, modify = (service.shape_for(f"{verb}DBInstanceMessage").members for verb in ("Create", "Modify"))
    renamed = {"Port": "DBPortNumber", "EnableCloudwatchLogsExports": "CloudwatchLogsExportConfiguration"}
    for field in kind.schema.fields.values():
        if not (field.has(Secret) or field.has(Unobserved) or field.marker(Api) == Api(None)):
            (name,) = kind.api.to_api({field.name: None})
            assert name in create or name in service.shape_for("CreateDBInstanceReadReplicaMessage").members
            assert field.has(Immutable) or renamed.get(name, name) in modify


def test_a_new_database_is_private_and_has_its_password_and_tags(database, moto):
    found = database(tags={"team": "data"}, maxAllocatedStorage=0).read()

    sent = last(moto, "CreateDBInstance")
    assert (sent["PubliclyAccessible"], sent["MasterUserPassword"]) == ("false", "first-password")
    assert "MaxAllocatedStorage" not in sent
    assert found.values["tags"] == {"team": "data"}
    assert found.connection["endpoint"] == f"{found.connection['host']}:5432"
    assert found.external_name == found.uid == found.status["resourceId"]


def test_an_upgrade_and_grown_storage_are_not_drift_and_are_not_undone(database, moto):
    orders = database()
    moto.client("rds").modify_db_instance(
        DBInstanceIdentifier="orders", EngineVersion="15.5", AllocatedStorage=30
    )
    assert orders.differences() == []

    orders.change(storageType="gp3")
    assert modified(moto) == {"StorageType": "gp3", "AllocatedStorage": "30"}


@pytest.mark.parametrize(
    ("state", "ready", "busy"),
    [
        ("available", True, False),
        ("creating", False, True),
        ("modifying", True, True),
        ("storage-optimization", True, False),
        ("storage-full", False, False),
        ("stopped", False, False),
        ("deleting", False, True),
        ("something-new", False, True),
    ],
)
def test_states(database, state, ready, busy):
    orders = database()
    inside_moto().status = state
    found = orders.read()
    assert (found.state, found.ready, found.busy) == (state, ready, busy)


def test_pending_changes_count_as_made(database):
    orders = database(enabledCloudwatchLogsExports=["upgrade"])
    pending = {
        "instanceClass": "db.m7g.large",
        "engineVersion": "16.1",
        "multiAz": True,
        "iamDatabaseAuthenticationEnabled": True,
        "enabledCloudwatchLogsExports": ["postgresql"],
    }
    orders.values |= pending
    inside_moto().pending_modified_values = {
        "DBInstanceClass": "db.m7g.large",
        "DBInstanceIdentifier": "renamed",
        "EngineVersion": "16.1",
        "MultiAZ": True,
        "IAMDatabaseAuthenticationEnabled": True,
        "PendingCloudwatchLogsExports": {
            "LogTypesToEnable": ["postgresql"],
            "LogTypesToDisable": ["upgrade"],
        },
    }

    assert orders.differences() == []
    assert orders.read().values["identifier"] == "orders"
    assert orders.read().status["engineVersionActual"] == "15.4"


def test_a_failover_is_not_a_change_of_zone(database):
    orders = database(availabilityZone="eu-west-1a", multiAz=True)
    inside_moto().availability_zone = "eu-west-1b"
    assert orders.differences() == []


def test_the_password_is_sent_only_when_it_changes(database, moto):
    orders = database()
    orders.change(instanceClass="db.t4g.small")
    assert modified(moto) == {"DBInstanceClass": "db.t4g.small"}

    orders.secrets = {"passwordSecretRef": "second-password"}
    orders.patch(FieldChange(path=("passwordSecretRef",), old=None, new=None))
    assert modified(moto) == {"MasterUserPassword": "second-password"}


@pytest.mark.parametrize(
    ("before", "change", "sent"),
    [
        ({}, {"port": 6432}, {"DBPortNumber": "6432"}),
        (
            {"allowMajorVersionUpgrade": True},
            {"engineVersion": "16.1"},
            {"EngineVersion": "16.1", "AllowMajorVersionUpgrade": "true"},
        ),
        (
            {"storageType": "io1", "iops": 1000},
            {"allocatedStorage": 200},
            {"AllocatedStorage": "200", "Iops": "1000"},
        ),
        ({"storageType": "gp3", "iops": 3000}, {"allocatedStorage": 50}, {"AllocatedStorage": "50"}),
        ({"maxAllocatedStorage": 100}, {"maxAllocatedStorage": 0}, {"MaxAllocatedStorage": "20"}),
        (
            {"enabledCloudwatchLogsExports": ["upgrade"]},
            {"enabledCloudwatchLogsExports": None},
            {"CloudwatchLogsExportConfiguration.DisableLogTypes.member.1": "upgrade"},
        ),
        (
            {"monitoringInterval": 60, "monitoringRoleArn": "role"},
            {"monitoringInterval": 30},
            {"MonitoringInterval": "30", "MonitoringRoleArn": "role"},
        ),
        (
            {"monitoringInterval": 60, "monitoringRoleArn": "role"},
            {"monitoringInterval": 0},
            {"MonitoringInterval": "0"},
        ),
        (
            {"performanceInsightsEnabled": True},
            {"performanceInsightsEnabled": False},
            {"EnablePerformanceInsights": "false"},
        ),
    ],
)
def test_a_change_is_sent_with_what_rds_needs_beside_it(database, moto, before, change, sent):
    database(**before).change(**change)
    assert modified(moto) == sent


def test_every_default_can_be_sent(database, moto):
    orders = database()
    fields = orders.kind.schema.fields.values()
    orders.change(**{field.name: field.marker(Default).value for field in fields if field.has(Default)})
    assert moto.writes[-1] == "rds:ModifyDBInstance"


def test_a_change_of_tags_does_not_modify_the_database(database, moto):
    orders = database(tags={"ours": "1", "theirs": "2"})
    moto.forget()
    orders.drop("tags", "ours")

    assert moto.writes == ["rds:RemoveTagsFromResource"]
    assert orders.read().values["tags"] == {"theirs": "2"}


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({}, "finalSnapshotIdentifier"),
        ({"skipFinalSnapshot": True, "deletionProtection": True}, "deletionProtection"),
    ],
)
def test_a_protected_database_is_not_deleted(database, moto, values, reason):
    orders = database(**values)
    moto.forget()

    assert reason in orders.kind.protection(orders.resource)
    with pytest.raises(Rejected, match=reason):
        orders.delete()
    assert moto.writes == []


def test_protection_that_was_set_by_hand_is_not_lifted(database, moto):
    orders = database(skipFinalSnapshot=True)
    moto.client("rds").modify_db_instance(DBInstanceIdentifier="orders", DeletionProtection=True)

    with pytest.raises(Rejected):
        orders.delete()
    assert orders.read().values["deletionProtection"]


def test_a_deletion_takes_the_final_snapshot(database, moto):
    database(finalSnapshotIdentifier="orders-last").delete()
    assert moto.client("rds").describe_db_snapshots(DBSnapshotIdentifier="orders-last")["DBSnapshots"]


def test_a_deletion_under_way_is_not_asked_for_again(database, moto):
    orders = database(skipFinalSnapshot=True)
    inside_moto().status = "deleting"
    orders.delete()
    assert "rds:DeleteDBInstance" not in moto.calls


def test_a_resource_id_finds_its_database_and_no_other(aws, database, moto):
    resource_id = database().read().uid
    assert aws("Instance", "x", external_name=resource_id).read().values["identifier"] == "orders"
    assert aws("Instance", "x", external_name=OTHER_ID).read() is None

    for external_name, identifier in ((OTHER_ID, "orders"), (resource_id, "renamed")):
        with pytest.raises(Rejected, match="not one database"):
            aws("Instance", "x", external_name=external_name, identifier=identifier).read()


def test_a_lost_resource_id_is_not_replaced_by_an_empty_database(aws, moto):
    with pytest.raises(Rejected, match="remove the external name"):
        aws("Instance", "x", external_name=OTHER_ID, identifier="orders", **BASICS).create()
    assert moto.writes == []


def test_observe_reads_every_page_and_agrees_with_read(aws, cloud, database, moto):
    first = database("first")
    rds = moto.client("rds")
    for number in range(100):
        rds.create_db_instance(
            DBInstanceIdentifier=f"other-{number}", DBInstanceClass="db.t3.micro", Engine="mysql"
        )
    final = database("the-last")
    moto.forget()

    seen = first.kind.observe(cloud, [first.resource, final.resource, aws("Instance", "gone").resource])

    assert moto.calls == ["rds:DescribeDBInstances"] * 2
    assert seen == {"first": first.read(), "the-last": final.read()}


def test_a_key_is_matched_by_id_and_an_alias_is_refused():
    comparison = KINDS["Instance"].schema.fields["kmsKeyId"].marker(Comparison)
    arn = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1234"

    assert comparison.matches("1234", arn)
    assert not comparison.matches("234", arn)
    assert comparison.problem("alias/orders")
