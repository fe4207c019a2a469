"""Settings, policies and subscriptions: the kinds that are part of another."""

import json
import re
from dataclasses import replace

import pytest

from tests.contract.aws_cases import policy, trust
from tests.providers.aws.replies import edited
from tests.support.aws import ACCOUNT, REGION
from tests.support.manifests import manifest
from trueup.plan.diff import differences, leaves
from trueup.sdk import Busy, Rejected

TOPIC = f"arn:aws:sns:{REGION}:{ACCOUNT}:events"
URL = f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/events"
OPEN = policy("*", Principal="*", Resource="*")


def drift(subject):
    return differences(leaves(subject.kind.schema, subject.values), subject.read())


def pending(text):
    text = re.sub(r"<SubscriptionArn>[^<]*", "<SubscriptionArn>PendingConfirmation", text)
    return re.sub(r"(PendingConfirmation</key>\s*<value>)false", r"\1true", text)


@pytest.fixture
def on_bucket(aws):
    aws("Bucket", "files").create()
    return lambda kind, **values: aws(kind, "setting", bucket="files", **values)


@pytest.mark.parametrize(
    ("service", "parent", "rival", "part", "fields"),
    [
        ("sqs", "Queue", {"policy": OPEN}, "QueuePolicy", {"queueUrl": URL, "policy": OPEN}),
        (
            "sqs",
            "Queue",
            {"redrivePolicy": "{}"},
            "QueueRedrivePolicy",
            {"queueUrl": URL, "redrivePolicy": "{}"},
        ),
        ("sns", "Topic", {"policy": OPEN}, "TopicPolicy", {"arn": TOPIC, "policy": OPEN}),
        ("iam", "Role", {"inlinePolicy": []}, "RolePolicy", {"role": "events", "policy": OPEN}),
    ],
)
def test_a_part_that_rivals_a_field_of_its_parent_earns_a_warning(
    trueup, tmp_path, service, parent, rival, part, fields
):
    version, here = f"{service}.aws.upbound.io/v1beta1", {} if service == "iam" else {"region": REGION}
    (folder := tmp_path / "manifests").mkdir()
    (folder / "a.yaml").write_text(
        manifest(version, parent, "events", {**(here or {"assumeRolePolicy": trust("ec2")}), **rival})
    )
    (folder / "b.yaml").write_text(manifest(version, part, "part", {**here, **fields}))
    outcome = trueup("validate", folder)
    assert f"sets {next(iter(rival))}, which undoes" in outcome.out + outcome.err


@pytest.mark.parametrize("awaited", [False, True])
def test_a_pending_subscription_exists_and_is_left_alone(aws, cloud, moto, awaited):
    aws("Topic", "events").create()
    fields = {"protocol": "email", "endpoint": "ops@example.com", "endpointAutoConfirms": awaited}
    subscription = aws(
        "TopicSubscription", "ops", topicArn=TOPIC, filterPolicy='{"a": ["b"]}', **fields
    ).create()
    moto.forget()
    with edited(cloud, "sns:ListSubscriptionsByTopic", pending):
        found = subscription.read()
        assert (found.status["pendingConfirmation"], found.ready, drift(subscription)) == (
            True,
            not awaited,
            [],
        )
        with pytest.raises(Rejected, match="expires within two days"):
            subscription.delete()
    assert moto.writes == []


def test_a_new_subscription_is_found_before_the_list_shows_it(aws, cloud):
    aws("Topic", "events").create()
    subscription = aws(
        "TopicSubscription", "ops", topicArn=TOPIC, protocol="email", endpoint="ops@example.com"
    )
    note = subscription.kind.create(cloud, subscription.resource).private
    with edited(cloud, "sns:ListSubscriptionsByTopic", lambda it: re.sub("(?s)<member>.*</member>", "", it)):
        assert subscription.read() is None
        assert subscription.kind.read(cloud, replace(subscription.resource, private=note))


def test_a_subscription_is_found_on_a_later_page(aws, moto):
    aws("Topic", "events").create()
    for number in range(101):
        moto.client("sns").subscribe(TopicArn=TOPIC, Protocol="email", Endpoint=f"{number}@example.com")
    assert aws(
        "TopicSubscription", "last", topicArn=TOPIC, protocol="email", endpoint="100@example.com"
    ).read()


def test_the_password_in_an_endpoint_is_in_no_name(offline):
    it = offline(
        "TopicSubscription", "a", topicArn=TOPIC, protocol="https", endpoint="https://u:pw@a.example/"
    )
    assert it.kind.identify(it.resource) == "events/https/https://u:****@a.example/"


@pytest.mark.parametrize(
    "rule",
    [
        {"prefix": "tmp/", "expiration": {"days": 1}},
        {"filter": {"prefix": ""}, "expiration": {"days": 0, "expiredObjectDeleteMarker": True}},
        {"filter": {"tag": {"key": "a", "value": "b"}}, "expiration": {"date": "2030-01-31"}},
        {"filter": {}, "transition": [{"days": 0, "storageClass": "GLACIER"}]},
    ],
)
def test_each_spelling_of_a_lifecycle_rule_comes_to_rest(on_bucket, rule):
    rules = [{"id": "a", "status": "Enabled", **rule}]
    assert drift(on_bucket("BucketLifecycleConfiguration", rule=rules).create()) == []


def test_a_lifecycle_rule_never_loses_a_condition(offline):
    rule = {"status": "Enabled", "filter": {"prefix": "tmp/", "tag": {"key": "a"}}}
    assert "filter.and" in offline("BucketLifecycleConfiguration", "files", rule=[rule]).problems()["rule"]


def test_a_site_changes_its_spelling_of_rules_and_becomes_a_redirect(on_bucket, moto):
    rules = [{"Condition": {"KeyPrefixEquals": "a/"}, "Redirect": {"ReplaceKeyWith": "b"}}]
    site = on_bucket(
        "BucketWebsiteConfiguration", indexDocument={"suffix": "i"}, routingRules=json.dumps(rules)
    )
    assert drift(site.create()) == []
    assert site.read().status["websiteEndpoint"] == "files.s3-website-eu-west-1.amazonaws.com"
    site.drop("routingRules")
    assert "RoutingRules" not in moto.client("s3").get_bucket_website(Bucket="files")

    on_bucket("BucketWebsiteConfiguration").change(redirectAllRequestsTo={"hostName": "a.example"})
    assert "IndexDocument" not in moto.client("s3").get_bucket_website(Bucket="files")


def test_an_acl_given_as_grants_comes_to_rest(on_bucket, moto):
    owner = moto.client("s3").get_bucket_acl(Bucket="files")["Owner"]["ID"]
    grant = {"grantee": {"type": "CanonicalUser", "id": owner}, "permission": "READ"}
    acl = on_bucket("BucketACL", accessControlPolicy={"owner": {"id": owner}, "grant": [grant]})
    assert drift(acl.converge()) == []


def test_a_target_that_does_not_let_the_bucket_send_yet_is_tried_again_soon(on_bucket, moto):
    message = "Unable to validate the following destination configurations"
    moto.fail("s3:*", 400, "InvalidArgument", message=message)
    with pytest.raises(Busy):
        on_bucket(
            "BucketNotification", topic=[{"topicArn": TOPIC, "events": ["s3:ObjectCreated:*"]}]
        ).create()


def test_a_repository_with_images_goes_only_by_force(aws, moto):
    repository = aws("Repository", "images").create()
    image = {"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "layers": []}
    moto.client("ecr").put_image(repositoryName="images", imageManifest=json.dumps(image), imageTag="1")
    with pytest.raises(Rejected, match="forceDelete"):
        repository.delete()

    repository.values["forceDelete"] = True
    assert repository.kind.destroys_data(repository.resource)
    repository.delete()
    assert repository.read() is None


def test_what_moto_forgets_is_sent_and_read(on_bucket, cloud, moto):
    rules = [{"status": "Enabled", "expiration": {"days": 1}}]
    on_bucket(
        "BucketLifecycleConfiguration",
        rule=rules,
        transitionDefaultMinimumObjectSize="varies_by_storage_class",
    ).create()
    (call,) = moto.received("s3:PutBucketLifecycleConfiguration")
    assert call.headers["x-amz-transition-default-minimum-object-size"] == "varies_by_storage_class"

    notification = on_bucket("BucketNotification", eventbridge=True).create()
    assert "<EventBridgeConfiguration" in moto.received()[-1].body
    reply = "<NotificationConfiguration><EventBridgeConfiguration/></NotificationConfiguration>"
    with edited(cloud, "s3:GetBucketNotificationConfiguration", lambda _: reply):
        assert drift(notification) == []
