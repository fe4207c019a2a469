import pytest

from tests.providers.aws.driver import KINDS
from trueup.sdk import Resource

URL = "https://sqs.eu-west-1.amazonaws.com/123456789012/jobs"
RESOURCE_ID = "db-ABCDEFGHIJKLMNOPQRSTUVWXYZ"
ARN = "arn:aws:iam::aws:policy/ReadOnlyAccess"
PLACEHOLDER = "<Known after Bucket/logs>"


@pytest.mark.parametrize(
    ("kind", "external_name", "values", "expected"),
    [
        ("Bucket", None, {}, "manifest"),
        ("Bucket", "logs", {}, "logs"),
        ("BucketPolicy", None, {"bucket": "logs"}, "logs"),
        ("BucketVersioning", "logs,123456789012", {}, "logs"),
        ("BucketVersioning", "logs", {"bucket": PLACEHOLDER}, PLACEHOLDER),
        ("Queue", None, {}, "manifest"),
        ("Queue", URL, {}, "jobs"),
        ("Queue", "jobs", {}, "jobs"),
        ("Queue", URL, {"name": "jobs"}, "jobs"),
        ("Instance", None, {}, "manifest"),
        ("Instance", "Orders", {}, "orders"),
        ("Instance", "db-orders", {}, "db-orders"),
        ("Instance", RESOURCE_ID, {}, RESOURCE_ID),
        ("Instance", RESOURCE_ID, {"identifier": "Orders"}, "orders"),
        ("RolePolicyAttachment", "app-20240101000000000001", {"role": "app", "policyArn": ARN}, f"app/{ARN}"),
        (
            "RolePolicyAttachment",
            f"app/{ARN}",
            {"role": PLACEHOLDER, "policyArn": ARN},
            f"{PLACEHOLDER}/{ARN}",
        ),
    ],
)
def test_the_name_comes_from_the_fields_then_the_annotation(offline, kind, external_name, values, expected):
    subject = offline(kind, "manifest", external_name=external_name, **values)
    assert subject.kind.identify(subject.resource) == expected
    assert subject.problems() == {}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_what_needs_no_cloud_works_without_any_field(kind):
    resource = Resource(schema=kind.schema, manifest_name="bare")
    assert bool(kind.identify(resource)) != kind.named_by_cloud
    assert list(kind.check(resource)) == []
    for question in (kind.region, kind.protection, kind.orphan_effect, kind.destroys_data):
        question(resource)


@pytest.mark.parametrize(
    ("kind", "external_name", "values", "field"),
    [
        ("Bucket", "Logs", {}, ""),
        ("Bucket", "a..b", {}, ""),
        ("Bucket", "10.0.0.1", {}, ""),
        ("Bucket", None, {"region": "EU West"}, "region"),
        ("BucketPolicy", "other", {"bucket": "logs"}, "bucket"),
        ("Role", "r" * 65, {}, ""),
        ("Role", None, {"path": "team"}, "path"),
        ("Role", None, {"inlinePolicy": [{"name": "a"}, {"name": "a"}]}, "inlinePolicy"),
        ("Policy", ARN, {}, ""),
        ("RolePolicyAttachment", f"other/{ARN}", {"role": "app", "policyArn": ARN}, "role"),
        ("RolePolicyAttachment", f"app/{ARN}2", {"role": "app", "policyArn": ARN}, "policyArn"),
        ("RolePolicyAttachment", None, {"role": "arn:aws:iam::123456789012:role/app"}, "role"),
        ("BucketVersioning", None, {"bucket": "arn:aws:s3:eu-west-1:123456789012:accesspoint/a"}, "bucket"),
        ("Topic", None, {"fifoTopic": True}, ""),
        ("Topic", "events.fifo", {"fifoTopic": False}, "fifoTopic"),
        ("Queue", None, {"name": "a.b"}, "name"),
        ("Queue", URL, {"name": "other"}, "name"),
        ("Queue", URL, {"region": "us-east-1"}, "region"),
        ("Queue", None, {"contentBasedDeduplication": True}, "contentBasedDeduplication"),
        ("Queue", None, {"kmsMasterKeyId": "key", "sqsManagedSseEnabled": True}, "sqsManagedSseEnabled"),
        ("Instance", None, {"identifier": "a--b"}, "identifier"),
        ("Instance", "other", {"identifier": "orders"}, "identifier"),
        ("Instance", None, {"finalSnapshotIdentifier": "1st"}, "finalSnapshotIdentifier"),
    ],
)
def test_impossible_and_contradictory_names_are_reported(offline, kind, external_name, values, field):
    assert list(offline(kind, "manifest", external_name=external_name, **values).problems()) == [field]
