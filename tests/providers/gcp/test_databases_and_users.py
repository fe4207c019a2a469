import pytest

from tests.providers.gcp.driver import KINDS, Driver, resource
from trueup.sdk import Busy, Denied, Rejected

each_kind = pytest.mark.parametrize("kind", ["Database", "User"])
SHOP = {"instance": "shop"}


@pytest.mark.parametrize(
    ("kind", "values", "name"),
    [
        ("Database", SHOP, "shop/app"),
        ("User", SHOP, "shop/app"),
        ("User", SHOP | {"host": "%"}, "shop/app"),
        ("User", SHOP | {"host": "10.%"}, "shop/app/10.%"),
    ],
)
def test_the_name_includes_the_instance_and_host(kind, values, name):
    assert KINDS[kind].identify(resource(kind, "app", values)) == name


@each_kind
def test_it_is_absent_if_its_instance_is(gcp, kind):
    assert Driver(gcp, kind, "app", SHOP).read() is None


@each_kind
def test_a_403_from_an_instance_that_exists_is_denied(gcp, kind):
    gcp.add_instance("shop")
    gcp.fail(f"sql.{kind.lower()}s.list", 403, "notAuthorized")

    with pytest.raises(Denied):
        Driver(gcp, kind, "app", SHOP).read()


@each_kind
def test_a_stopped_instance_says_nothing_of_its_contents(gcp, kind):
    gcp.add_instance("shop", activationPolicy="NEVER")

    with pytest.raises(Busy):
        Driver(gcp, kind, "app", SHOP).read()


@each_kind
def test_observe_lists_each_instance_once_and_passes_over_a_stopped_one(gcp, kind):
    gcp.add_instance("shop")
    gcp.add_instance("asleep", activationPolicy="NEVER")
    driver = Driver(gcp, kind, "postgres", SHOP)
    others = [resource(kind, "postgres", {"instance": "asleep"}), resource(kind, "missing", SHOP)]

    assert driver.kind.observe(driver.cloud, [*others, driver.resource]).keys() == {"shop/postgres"}
    assert len(gcp.calls) == 2


@each_kind
def test_abandon_forbids_deleting(gcp, kind):
    gcp.add_instance("shop")

    with pytest.raises(Rejected, match="ABANDON"):
        Driver(gcp, kind, "postgres", SHOP | {"deletionPolicy": "ABANDON"}).delete()
    assert gcp.writes == []


@pytest.mark.parametrize("name", ["postgres#old", "postgres?old", "..", "a/../postgres"])
def test_a_name_cannot_reach_another_database(gcp, name):
    gcp.add_instance("shop")
    found = Driver(gcp, "Database", "postgres", SHOP).read()
    driver = Driver(gcp, "Database", name, SHOP)

    assert list(driver.kind.check(driver.resource))
    with pytest.raises(Rejected):
        driver.delete(found)
    assert gcp.writes == []


def test_one_name_at_two_hosts_is_two_users(gcp):
    gcp.add_instance("shop", "MYSQL_8_0")
    Driver(gcp, "User", "app", SHOP | {"host": "10.%"}, passwordSecretRef="inside").create()
    anywhere = Driver(gcp, "User", "app", SHOP, passwordSecretRef="outside")
    assert anywhere.read() is None

    anywhere.create().delete()

    assert gcp.password("shop", "app", "10.%") == "inside"


def test_a_host_is_refused_where_it_would_restrict_nothing(gcp):
    gcp.add_instance("shop")

    with pytest.raises(Rejected, match="only a MySQL user"):
        Driver(gcp, "User", "app", SHOP | {"host": "10.%"}, passwordSecretRef="first").create()
    assert gcp.writes == []


@pytest.mark.parametrize("version", ["MYSQL_8_0", "POSTGRES_15"])
def test_an_iam_user_is_found_by_its_address(gcp, version):
    gcp.add_instance("shop", version)
    user = Driver(gcp, "User", "ann@example.com", SHOP | {"type": "CLOUD_IAM_USER"}).create()

    assert user.drift() == {}
    user.delete()
    assert user.read() is None


def test_an_iam_user_takes_no_password():
    values = {"type": "CLOUD_IAM_USER", "passwordSecretRef": {"name": "a", "key": "b"}}

    assert dict(KINDS["User"].check(resource("User", "ann", values))).keys() == {"passwordSecretRef"}


def test_a_new_password_keeps_the_policy(gcp):
    gcp.add_instance("shop")
    policy = {"passwordPolicy": {"allowedFailedAttempts": 3}}
    user = Driver(gcp, "User", "app", SHOP | policy, passwordSecretRef="first").create()

    user.update({"passwordSecretRef": "changed"}, passwordSecretRef="second")

    assert gcp.password("shop", "app") == "second"
    assert user.drift() == {}


def test_no_update_blanks_a_password(gcp):
    gcp.add_instance("shop")
    gcp.call("sql.users.insert", {"name": "app", "password": "first"}, instance="shop")
    user = Driver(gcp, "User", "app", SHOP)

    user.update({"passwordSecretRef": None})
    with pytest.raises(Rejected, match="needs passwordSecretRef"):
        user.update({"passwordPolicy.allowedFailedAttempts": 3})
    with pytest.raises(Rejected, match="is empty"):
        user.update({"passwordSecretRef": "changed"}, passwordSecretRef="")

    assert gcp.writes == []


def test_an_error_that_quotes_the_password_is_cleaned(gcp):
    gcp.add_instance("shop")
    gcp.fail("sql.users.insert", 400, "invalid", message="syntax error near 'hunter2'")

    with pytest.raises(Rejected) as raised:
        Driver(gcp, "User", "app", SHOP, passwordSecretRef="hunter2").create()

    assert "hunter2" not in str(raised.value)
    assert raised.value.__suppress_context__


@pytest.mark.parametrize("values", [{}, {"type": "BUILT_IN"}])
def test_a_built_in_user_is_not_created_without_a_password(gcp, values):
    gcp.add_instance("shop", "MYSQL_8_0")

    with pytest.raises(Rejected, match="needs passwordSecretRef"):
        Driver(gcp, "User", "app", SHOP | values).create()
    assert gcp.writes == []
