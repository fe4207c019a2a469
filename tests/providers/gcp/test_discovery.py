"""The provider and the emulator could agree with each other and both be wrong. Google's schemas decide."""

import json

import pytest

from tests.contract.gcp_cases import CASES
from tests.providers.gcp import discovery, every_field
from tests.providers.gcp.driver import Driver
from tests.support.gcp import Exchange
from trueup.plan.diff import leaf_at
from trueup.sdk import Default, Rejected, get_path
from trueup_gcp.emulator import artifacts, policies, pubsub, redis, shapes
from trueup_gcp.emulator.cloud import ROUTES
from trueup_gcp.emulator.wire import Enum, Map
from trueup_gcp.standard import StandardKind

INSTANCE = "/sql/v1beta4/projects/p/instances/i"
NOT_USED = {"sql.databases.get", "sql.instances.update", "sql.users.get", "storage.objects.insert"}


def exercise(driver):
    driver.read()
    driver.create()
    driver.observe()
    if driver.kind.name == "BucketIAMMember":
        return

    mutable = {
        ".".join(path): (field, get_path(driver.resource.values, path))
        for path, field in driver.kind.schema.walk()
        if leaf_at(driver.kind.schema, path) and not leaf_at(driver.kind.schema, path).immutable
    }
    given = {path: pair for path, pair in mutable.items() if pair[1] is not None}
    same = {path: value for path, (field, value) in given.items() if not isinstance(value, dict)}
    if same.pop("redisVersion", None):
        driver.update({"redisVersion": "REDIS_7_2"})
    if same:
        driver.update(same)
    if not isinstance(driver.kind, StandardKind):
        driver.update(
            {path: field.marker(Default).value for path, (field, _) in given.items() if field.has(Default)}
        )


def test_a_full_exercise_keeps_to_the_documents(gcp):
    gcp.page_size(1)
    cases = [Driver.of_case(gcp, case) for case in CASES]
    rare_bucket = every_field.bucket(gcp)
    for driver in (*cases, every_field.instance(gcp), rare_bucket, *every_field.standard_kinds(gcp)):
        exercise(driver)

    cases[0].update({"settings.userLabels.team": None})
    gcp.fail_next_operation()
    with pytest.raises(Rejected):
        cases[0].delete()
    gcp.add_object("everything", "a/b")
    for driver in (*cases, rare_bucket):
        driver.delete()

    assert set(gcp.calls) == {route.method for route in ROUTES} - NOT_USED
    assert [problem for exchange in gcp.exchanges for problem in discovery.problems(exchange)] == []


@pytest.mark.parametrize(
    ("verb", "target", "body", "reply", "words"),
    [
        ("POST", INSTANCE, None, {}, "no method"),
        ("GET", f"{INSTANCE}?colour=red", None, {}, "unknown parameter"),
        ("GET", "/storage/v1/b", None, {}, "project is missing"),
        ("GET", "/storage/v1/b/a/o?versions=True", None, {}, "versions cannot be"),
        ("PATCH", INSTANCE, {"settings": {"diskSize": "10"}}, {}, "diskSize is not expected"),
        ("PATCH", INSTANCE, {"settings": {"dataDiskSizeGb": 10}}, {}, "type string"),
        ("PATCH", INSTANCE, {"settings": {"edition": "GALACTIC"}}, {}, "cannot be GALACTIC"),
        ("PATCH", INSTANCE, {"settings": {"edition": 77}}, {}, "edition must be"),
        ("PUT", INSTANCE, {"settings": None}, {}, "type object"),
        ("GET", INSTANCE, None, {"ipAddresses": [{"type": "PUBLIC"}]}, "cannot be PUBLIC"),
        ("GET", "/storage/v1/b/a", None, {"metageneration": "one"}, "cannot be one"),
        ("DELETE", "/storage/v1/b/a", None, {}, "reply is not expected"),
    ],
)
def test_a_departure_is_noticed(verb, target, body, reply, words):
    content = b"" if body is None else json.dumps(body).encode()

    [problem] = discovery.problems(Exchange(verb, target, content, 200, reply))

    assert words in problem


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.method)
def test_a_route_is_the_method_that_it_is_named_for(route):
    api, method = discovery.method_of(route.verb, route.path.removeprefix("/upload"))

    assert method["id"] == route.method
    assert set(route.query.split()) <= method["parameters"].keys() | api["parameters"].keys()


@pytest.mark.parametrize(
    ("api", "name", "shape"),
    [
        ("sqladmin.v1beta4", "DatabaseInstance", shapes.INSTANCE),
        ("sqladmin.v1beta4", "Database", shapes.DATABASE),
        ("sqladmin.v1beta4", "User", shapes.USER),
        ("storage.v1", "Bucket", shapes.BUCKET),
        ("storage.v1", "Policy", policies.POLICY),
        ("redis.v1", "Instance", redis.INSTANCE),
        ("artifactregistry.v1", "Repository", artifacts.REPOSITORY),
        ("pubsub.v1", "Topic", pubsub.TOPIC),
        ("pubsub.v1", "Subscription", pubsub.SUBSCRIPTION),
    ],
    ids=["instance", "database", "user", "bucket", "policy", "redis", "repository", "topic", "subscription"],
)
def test_the_emulator_invents_no_field_or_enum_value(api, name, shape):
    schemas = discovery.document(api)["schemas"]

    def compare(shape, schema):
        for field, inner in shape.items():
            described = schema["properties"][field]
            if isinstance(inner, list):
                inner, described = inner[0], described["items"]
            if isinstance(inner, Map):
                inner, described = inner.values, described["additionalProperties"]
            if isinstance(inner, dict):
                compare(inner, schemas.get(described.get("$ref"), described))
            elif isinstance(inner, Enum):
                names = discovery.enum_names(discovery.document(api), schema["id"], field, described)
                assert [names[number] for number in inner.numbers.values()] == list(inner.numbers)

    compare(shape, schemas[name])
