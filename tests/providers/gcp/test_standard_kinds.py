"""Redis, Artifact Registry and Pub/Sub, in what the contract does not reach."""

import pytest

from tests.providers.gcp import every_field
from tests.providers.gcp.driver import KINDS, Driver, resource
from tests.support.manifests import manifest
from trueup.sdk import Busy, CloudError, Denied, Rejected, Throttled
from trueup_gcp.emulator.wire import ApiError

REDIS = {"region": "europe-west1", "memorySizeGb": 5}
IMAGES = {"location": "europe-west1", "format": "DOCKER"}
SALES = {"topic": "sales"}


@pytest.mark.parametrize(("kind", "values"), [("Instance", REDIS), ("RegistryRepository", IMAGES)])
def test_a_create_is_an_operation_that_runs_and_may_fail(gcp, kind, values):
    driver = Driver(gcp, kind, "thing", values)
    gcp.hold_operations()
    gcp.fail_next_operation("No room.")

    operation = driver.kind.create(driver.cloud, driver.resource).operation
    assert not driver.kind.poll(driver.cloud, driver.resource, operation)
    gcp.finish_operations()

    with pytest.raises(Rejected, match="No room"):
        driver.kind.poll(driver.cloud, driver.resource, operation)
    assert driver.read() is None
    assert driver.kind.poll(driver.cloud, driver.resource, f"{operation}-forgotten")


def test_redis_takes_one_operation_at_a_time(gcp):
    redis = Driver(gcp, "Instance", "cache", REDIS)
    gcp.hold_operations()
    redis.kind.create(redis.cloud, redis.resource)

    found = redis.read()
    assert (found.ready, found.busy, found.state) == (False, True, "CREATING")
    with pytest.raises(Busy):
        redis.update({"displayName": "Cache"})


def test_redis_keeps_its_password_to_the_connection_secret(gcp):
    secured = {"authEnabled": True, "transitEncryptionMode": "SERVER_AUTHENTICATION"}
    found = Driver(gcp, "Instance", "cache", REDIS | secured).create().read()

    [password] = gcp.cloud.redis_instances.passwords.values()
    assert found.connection == {
        "host": "10.8.0.3",
        "port": "6378",
        "attribute.auth_string": password,
        "server_ca_certs_0_cert": gcp.redis("cache")["serverCaCerts"][0]["cert"],
    }
    assert password not in repr(found)


def test_redis_is_upgraded_then_given_replicas_then_the_rest(gcp):
    Driver(gcp, "Instance", "cache", REDIS | {"tier": "STANDARD_HA"}).create()
    replicas = {"readReplicasMode": "READ_REPLICAS_ENABLED", "replicaCount": 3, "secondaryIpRange": "auto"}
    redis = Driver(
        gcp, "Instance", "cache", REDIS | replicas | {"redisVersion": "REDIS_7_2", "displayName": "a"}
    )

    for left in (4, 1, 0):
        result = redis.update(redis.drift())
        assert len(redis.drift()) == left
        assert result.deferred == redis.drift().keys()


def test_redis_with_deletion_protection_is_not_deleted(gcp):
    redis = Driver(gcp, "Instance", "cache", REDIS | {"deletionProtection": True}).create()

    with pytest.raises(Rejected, match="deletionProtection"):
        redis.delete()
    assert gcp.redis("cache")


def test_a_list_that_lacks_a_region_does_not_pass_for_whole(gcp):
    redis = Driver(gcp, "Instance", "cache", REDIS)
    gcp.cloud.redis_instances.unreachable.append("us-east1")

    with pytest.raises(CloudError, match="us-east1"):
        redis.kind.search(redis.cloud, resource("Instance", ""), {})


def test_an_enum_value_of_the_future_is_unreadable_and_no_drift(gcp):
    redis = Driver(gcp, "Instance", "cache", REDIS).create()
    next(iter(gcp.cloud.redis_instances.by_name.values()))["connectMode"] = "TELEPATHY"

    assert redis.read().unreadable == {("connectMode",)}


@pytest.mark.parametrize(
    ("status", "reason", "message", "error"),
    [
        (403, "PERMISSION_DENIED", "No.", Denied),
        (404, "NOT_FOUND", "Requested project not found or user does not have access to it", Denied),
        (429, "RESOURCE_EXHAUSTED", "Slowly.", Throttled),
        (503, "UNAVAILABLE", "Later.", CloudError),
    ],
)
def test_a_failed_read_is_not_absence_and_is_not_retried(gcp, status, reason, message, error):
    gcp.fail("pubsub.projects.topics.get", status, reason, message=message)

    with pytest.raises(CloudError) as raised:
        Driver(gcp, "Topic", "sales").read()

    assert type(raised.value) is error
    assert len(gcp.calls) == 1


@pytest.mark.parametrize(
    ("name", "values"),
    [("cache#old", REDIS), ("cache", REDIS | {"region": "a/../b"}), ("cache", REDIS | {"project": "a?b"})],
)
def test_a_name_cannot_reach_another_resource(gcp, name, values):
    with pytest.raises(Rejected):
        Driver(gcp, "Instance", name, values).read()
    assert gcp.calls == []


def test_a_change_of_one_label_keeps_the_others_and_all_else(gcp):
    gcp.add_topic("sales", labels={"theirs": "", "ours": "a"}, messageRetentionDuration="600s")

    Driver(gcp, "Topic", "sales").update({"labels.ours": None, "labels.new": "b"})

    assert gcp.topic("sales")["labels"] == {"theirs": "", "new": "b"}
    assert gcp.topic("sales")["messageRetentionDuration"] == "600s"


def test_a_subscription_waits_for_its_topic_and_is_cut_off_without_it(gcp):
    billing = Driver(gcp, "Subscription", "billing", SALES)
    with pytest.raises(Busy, match="topics/sales"):
        billing.create()

    sales = Driver(gcp, "Topic", "sales").create()
    assert billing.create().read().ready
    sales.delete()
    sales.create()

    assert not billing.read().ready
    assert billing.drift() == SALES


def test_a_topic_of_the_same_name_in_another_project_is_another_topic(gcp):
    gcp.add_topic("sales", project="lab")
    Driver(gcp, "Subscription", "billing", {"topic": "projects/lab/topics/sales"}).create()

    assert Driver(gcp, "Subscription", "billing", SALES).drift() == SALES


def test_a_change_keeps_a_format_that_git_does_not_name(gcp):
    gcp.add_topic("sales")
    Driver(
        gcp, "Subscription", "copy", SALES | {"cloudStorageConfig": {"bucket": "a", "avroConfig": {}}}
    ).create()

    copy = Driver(gcp, "Subscription", "copy", SALES | {"cloudStorageConfig": {"bucket": "b"}})
    copy.update(copy.drift())

    assert gcp.subscription("copy")["cloudStorageConfig"] == {
        "bucket": "b",
        "avroConfig": {},
        "maxDuration": "300s",
    }


@pytest.mark.parametrize(
    ("kind", "values", "words"),
    [
        ("Subscription", {"pushConfig": {}, "bigqueryConfig": {}}, "together with bigqueryConfig"),
        ("Subscription", {"ackDeadlineSeconds": 0}, "from 10 to 600"),
        ("Subscription", {"expirationPolicy": {}}, "needs a ttl"),
        ("Topic", {"messageTransforms": [{"aiInference": {}, "javascriptUdf": {}}]}, "together with"),
        ("Instance", {"redisVersion": "7.2"}, "REDIS_7_2"),
        ("RegistryRepository", {"remoteRepositoryConfig": {}}, "REMOTE_REPOSITORY"),
        ("RegistryRepository", {"cleanupPolicies": [{"id": "a"}, {"id": "a"}]}, "two policies"),
        ("RegistryRepository", {"cleanupPolicies": [{"id": "a", "action": "DELETE"}]}, "every version"),
    ],
)
def test_a_mistake_is_found_offline(kind, values, words):
    [(_, message)] = KINDS[kind].check(resource(kind, "thing", values))

    assert words in message


@pytest.mark.parametrize("mask", ["", "filter", "colour"])
def test_the_emulator_refuses_a_mask_that_google_would(gcp, mask):
    gcp.add_topic("sales")
    Driver(gcp, "Subscription", "billing", SALES).create()

    with pytest.raises(ApiError, match="updateMask"):
        gcp.call("pubsub.projects.subscriptions.patch", {"updateMask": mask}, name="billing")


@pytest.mark.slow
def test_every_block_can_be_swapped_for_another_and_dropped(gcp, trueup):
    def push(topic, subscription):
        text = manifest("pubsub.gcp.upbound.io/v1beta2", "Topic", "sales", topic)
        text += manifest("pubsub.gcp.upbound.io/v1beta2", "Subscription", "billing", SALES | subscription)
        trueup.push({"all.yaml": text})
        assert trueup.plan()["changes"] == []

    ordered = {"enableMessageOrdering": True}
    dead_letters = {"deadLetterPolicy": {"deadLetterTopic": "sales"}, "retryPolicy": {"minimumBackoff": "1s"}}
    subscriptions = [*every_field.SUBSCRIPTIONS, dead_letters, {"retryPolicy": {"maximumBackoff": "99s"}}]
    for topic, subscription in zip(every_field.TOPICS, subscriptions, strict=True):
        push(topic, subscription | ordered)
        assert gcp.topic("sales").get("ingestionDataSourceSettings") == topic.get(
            "ingestionDataSourceSettings"
        )
    push({}, {})

    # What is left could lose or expose data by going back.
    assert gcp.topic("sales").keys() == {"name", "labels", "kmsKeyName"}
    left = {name for name, value in gcp.subscription("billing").items() if value}
    usual = {"name", "labels", "topic", "state", "ackDeadlineSeconds", "enableMessageOrdering"}
    assert left - usual == {"expirationPolicy", "messageRetentionDuration", "retainAckedMessages"}


@pytest.mark.slow
def test_every_field_converges_through_the_engine(gcp, trueup):
    drivers = [*every_field.standard_kinds(gcp), every_field.instance(gcp), every_field.bucket(gcp)]
    text = ""
    for driver in drivers:
        service, values = type(driver.kind).__module__.split(".")[1], driver.resource.values
        if service == "sql":
            trueup.put_secret("default/root/password", "Root-1")
            values = values | {
                "rootPasswordSecretRef": {"namespace": "default", "name": "root", "key": "password"},
                "maintenanceVersion": "SQLSERVER_2022_STANDARD.R20250101.00_00",
            }
        text += manifest(
            f"{service}.gcp.upbound.io/v1beta2", driver.kind.name, driver.resource.manifest_name, values
        )

    trueup.push({"all.yaml": text})
    gcp.forget()
    trueup.once()

    assert gcp.writes == []
    assert trueup.plan()["changes"] == []
    assert gcp.instance("everything", "another-project")["maintenanceVersion"].endswith("R20250101.00_00")


@pytest.mark.slow
def test_a_subscription_whose_topic_never_comes_says_so(gcp, trueup):
    trueup.repo.commit(
        {"a.yaml": manifest("pubsub.gcp.upbound.io/v1beta2", "Subscription", "billing", SALES)}
    )

    assert "a topic that it needs does not exist" in trueup.once("--timeout=20s", status=1).out
