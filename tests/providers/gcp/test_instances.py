import pytest

from tests.providers.gcp.driver import KINDS, Driver, resource
from trueup.sdk import Busy, CloudError, Denied, Rejected

FIELDS = {"databaseVersion": "POSTGRES_15", "deletionProtection": False, "settings": {"tier": "db-f1-micro"}}


@pytest.fixture
def orders(gcp):
    return Driver(gcp, "DatabaseInstance", "orders", FIELDS)


def test_a_create_is_an_operation_to_poll(gcp, orders):
    gcp.hold_operations()
    operation = orders.kind.create(orders.cloud, orders.resource).operation

    found = orders.read()
    assert (found.ready, found.busy, found.state) == (False, True, "PENDING_CREATE")
    assert not orders.kind.poll(orders.cloud, orders.resource, operation)

    gcp.finish_operations()
    assert orders.kind.poll(orders.cloud, orders.resource, operation)
    ready = orders.read()
    assert (ready.ready, ready.uid) == (True, found.uid)
    assert ready.connection["connectionName"] == f"{gcp.project}:us-central1:orders"
    assert ready.connection["publicIP"] == ready.status["publicIpAddress"]


def test_an_instance_made_anew_has_another_uid(orders):
    first = orders.create().read().uid
    orders.delete()

    assert orders.create().read().uid != first


def test_a_failed_operation_is_rejected_with_its_reason(gcp, orders):
    gcp.fail_next_operation("out of machines")

    with pytest.raises(Rejected, match="out of machines"):
        orders.create()


def test_a_forgotten_operation_has_ended(orders):
    assert orders.kind.poll(orders.cloud, orders.resource, "long-ago")


def test_a_403_is_not_absence_if_any_page_lists_the_instance(gcp, orders):
    for name in ("a", "b", "orders"):
        gcp.add_instance(name)
    gcp.page_size(1)
    gcp.fail("sql.instances.get", 403, "notAuthorized")

    with pytest.raises(Denied):
        orders.read()
    assert orders.observe().keys() == {"orders"}


@pytest.mark.parametrize(("status", "error"), [(403, Denied), (404, Rejected), (503, CloudError)])
def test_a_403_is_not_absence_if_the_list_fails(gcp, orders, status, error):
    gcp.fail("sql.instances.list", status, "whatever")

    with pytest.raises(error):
        orders.read()


def test_a_403_is_not_absence_if_the_list_lacks_a_region(gcp, orders):
    gcp.add_instance("orders", region="europe-west1")
    gcp.cloud.instances.unreachable.add("europe-west1")
    gcp.fail("sql.instances.get", 403, "notAuthorized")

    with pytest.raises(CloudError, match="may lack"):
        orders.read()


def test_a_404_is_absence(gcp, orders):
    gcp.fail("sql.instances.get", 404, "instanceDoesNotExist")

    assert orders.read() is None
    assert gcp.calls == ["sql.instances.get"]


def test_the_last_label_and_flag_can_be_cleared(gcp, orders):
    gcp.add_instance("orders", userLabels={"team": "shop"}, databaseFlags=[{"name": "jit", "value": "on"}])

    orders.update({"settings.userLabels.team": None, "settings.databaseFlags": None})

    assert not gcp.instance("orders")["settings"].keys() & {"userLabels", "databaseFlags"}


@pytest.mark.parametrize("change", [{"settings.userLabels.team": None}, {"settings.userLabels": None}])
def test_other_labels_survive(gcp, orders, change):
    gcp.add_instance("orders", userLabels={"team": "shop", "audit": "yes"})

    orders.update(change)

    assert gcp.instance("orders")["settings"]["userLabels"]["audit"] == "yes"


@pytest.mark.parametrize("unknown", ["MULTI_REGIONAL", 77], ids=["by name", "by number"])
def test_what_the_client_does_not_know_is_unreadable_and_survives(gcp, orders, unknown):
    gcp.add_instance("orders")
    future = {"availabilityType": unknown, "quantumCache": {"enabled": True}}
    gcp.change_instance("orders", {"databaseVersion": "POSTGRES_99", "settings": future})

    for found in (orders.read(), orders.observe()["orders"]):
        assert found.unreadable == {("databaseVersion",), ("settings", "availabilityType")}
        assert "availabilityType" not in found.values["settings"]

    orders.update({"settings.tier": "db-g1-small"})
    assert gcp.instance("orders")["settings"].items() >= (future | {"tier": "db-g1-small"}).items()


def test_what_waits_for_a_request_of_its_own_does_not_count_as_written(gcp, orders):
    gcp.add_instance("orders")
    later = {"maintenanceVersion": "POSTGRES_15_9.R20250101.00_00", "nodeCount": 2}

    assert orders.update({"settings.tier": "db-g1-small", **later}).deferred == later.keys()


def test_a_version_that_the_client_lacks_is_not_sent_as_none(gcp):
    with pytest.raises(Rejected, match="databaseVersion"):
        Driver(gcp, "DatabaseInstance", "orders", FIELDS | {"databaseVersion": "POSTGRES_99"}).create()
    assert gcp.writes == []


def test_an_update_does_not_overwrite_a_change_since_the_read(gcp, orders):
    found = orders.create().read()
    gcp.change_instance("orders", {"settings": {"tier": "db-g1-small"}})

    with pytest.raises(Busy):
        orders.update({"settings.tier": "db-custom-1-3840"}, found)


def test_a_second_operation_is_busy(gcp, orders):
    found = orders.create().read()
    gcp.hold_operations()
    orders.kind.delete(orders.cloud, orders.resource, found)

    with pytest.raises(Busy):
        orders.delete(found)


def test_the_two_ssl_settings_move_together(gcp, orders):
    gcp.add_instance("orders", ipConfiguration={"requireSsl": True})

    orders.update({"settings.ipConfiguration.sslMode": "ENCRYPTED_ONLY"})

    assert gcp.instance("orders")["settings"]["ipConfiguration"]["requireSsl"] is False


def test_one_date_of_a_period_without_maintenance_can_change(gcp, orders):
    period = {"startDate": "11-20", "endDate": "12-31", "time": "00:00:00"}
    gcp.add_instance("orders", denyMaintenancePeriods=[period])

    orders.update({"settings.denyMaintenancePeriod.endDate": "12-24"})

    assert gcp.instance("orders")["settings"]["denyMaintenancePeriods"] == [period | {"endDate": "12-24"}]


@pytest.mark.parametrize(("version", "user"), [("POSTGRES_15", "postgres"), ("MYSQL_8_0", "root")])
def test_a_new_root_password_goes_before_other_changes(gcp, version, user):
    values = FIELDS | {"databaseVersion": version}
    orders = Driver(gcp, "DatabaseInstance", "orders", values, rootPasswordSecretRef="first").create()
    assert gcp.password("orders", user) == "first"

    orders.update(
        {"rootPasswordSecretRef": "changed", "settings.diskSize": 30}, rootPasswordSecretRef="second"
    )

    assert gcp.password("orders", user) == "second"
    assert gcp.writes == ["sql.instances.insert", "sql.users.update"]


def test_a_stopped_instance_is_started_before_its_password_is_changed(gcp, orders):
    gcp.add_instance("orders", activationPolicy="NEVER")
    changes = {"rootPasswordSecretRef": "changed", "settings.activationPolicy": "ALWAYS"}

    with pytest.raises(CloudError, match="has to wait"):
        orders.update(changes, rootPasswordSecretRef="second")

    gcp.finish_operations()
    assert orders.read().state == "RUNNABLE"


@pytest.mark.parametrize(
    ("values", "guard"),
    [
        ({}, "deletionProtection:"),
        ({"deletionProtection": True}, "deletionProtection:"),
        ({"deletionProtection": False, "settings": {"deletionProtectionEnabled": True}}, "Enabled:"),
    ],
)
def test_the_manifest_protects_an_instance(gcp, values, guard):
    gcp.add_instance("orders")
    orders = Driver(gcp, "DatabaseInstance", "orders", values)

    assert guard in orders.kind.protection(orders.resource)
    with pytest.raises(Rejected, match=guard):
        orders.delete()
    assert gcp.writes == []


def test_protection_that_was_turned_on_by_hand_stays_on(gcp, orders):
    gcp.add_instance("orders", deletionProtectionEnabled=True)

    with pytest.raises(Rejected, match="on in the cloud"):
        orders.delete()
    assert gcp.writes == []


@pytest.mark.parametrize(
    ("name", "values", "field"),
    [
        ("Orders", {}, ""),
        ("orders.eu", {}, ""),
        ("orders-", {}, ""),
        ("o" * 90, {"project": "a-long-project"}, ""),
        ("orders", {"databaseVersion": "postgres15"}, "databaseVersion"),
        ("orders", {"settings": {"userLabels": {"Team": "shop"}}}, "settings.userLabels"),
        ("orders", {"settings": {"userLabels": {"team": "a/b"}}}, "settings.userLabels"),
        ("orders", {"settings": {"userLabels": {f"k{n}": "" for n in range(63)}}}, "settings.userLabels"),
    ],
)
def test_check_finds_what_google_would_refuse(name, values, field):
    problems = KINDS["DatabaseInstance"].check(resource("DatabaseInstance", name, values))

    assert [path for path, _ in problems] == [field]


@pytest.mark.parametrize("enabled", [True, False])
def test_a_final_backup_is_described_only_if_one_is_taken(gcp, enabled):
    gcp.add_instance("orders", finalBackupConfig={"enabled": enabled})
    values = {"deletionProtection": False, "finalBackupDescription": "last"}

    Driver(gcp, "DatabaseInstance", "orders", values).delete()

    [delete] = [exchange for exchange in gcp.exchanges if exchange.verb == "DELETE"]
    assert ("finalBackupDescription=last" in delete.target) == enabled
