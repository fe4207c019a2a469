"""The resource model: fields, policies, metadata and the manifests that support them."""

import pytest

from tests.support.loading import catalog, error, errors, load, resources, snapshot
from tests.support.manifests import aws, bucket, cloud_sql, manifest, named, rds, role, topic
from trueup.compose.loader import Loader

PREFIX_GONE = {"age": 7, "matchesPrefix": None}


def storage(**fields):
    return manifest("storage.gcp.upbound.io/v1beta2", "Bucket", "logs", {"location": "EU", **fields})


def test_all_errors_come_at_once_each_with_its_place_and_a_suggestion():
    assert errors(
        {
            "a.yaml": bucket("one", {"tag": {}}, deletionPolicy="Orfan"),
            "b.yaml": bucket("two").replace("Bucket", "Buckit"),
            "c.yaml": bucket("three").replace("s3.aws.upbound", "s3.aws.upbond"),
            "d.yaml": bucket("four").replace("v1beta1", "v1"),
            "e.yaml": aws("s3", "BucketPolicy", "p", {"bucketRef": {"name": "onee"}, "policy": "{"}),
        }
    ) == [
        "a.yaml:7:3: spec.deletionPolicy must be Delete or Orphan, not 'Orfan'; did you mean 'Orphan'?",
        "a.yaml:10:5: unknown field spec.forProvider.tag; did you mean 'tags'?",
        "b.yaml:3:1: Trueup has no kind 'Buckit' in s3.aws.upbound.io; did you mean 'Bucket'?",
        "c.yaml:2:1: unknown API group 's3.aws.upbond.io'; did you mean 's3.aws.upbound.io'?",
        "d.yaml:2:1: Bucket of s3.aws.upbound.io has no version 'v1'; use v1beta1 or v1beta2",
        "e.yaml:9:5: spec.forProvider.bucket refers to Bucket/onee, which is not in Git; did you mean 'one'?",
        "e.yaml:11:5: spec.forProvider.policy is not valid JSON:"
        " Expecting property name enclosed in double quotes (line 1 of the value)",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (bucket("logs", {"region": None}), "spec.forProvider.region is required"),
        (aws("iam", "Role", "app", {}), "assumeRolePolicy is required"),
        (rds("db", {"blueGreenUpdate": {"enabled": True}}), "cannot honour yet"),
        (bucket("logs", publishConnectionDetailsTo={"name": "x"}), "cannot honour yet"),
        (bucket("logs", managementPolicies=["*", "Delete"]), "may not mix"),
        (bucket("logs", managementPolicies=["observe"]), "did you mean 'Observe'"),
        (bucket("logs", {"deletionPolicy": "Orphan"}), "belongs directly under spec"),
        (bucket("logs", {"tags": {"trueup-owner": "me"}}), "set by Trueup"),
        (bucket("logs", annotations={"crossplane.io/external_name": "x"}), "did you mean"),
        (bucket("logs", annotations={"crossplane.io/pause": "true"}), "did you mean"),
        (bucket("logs", annotations={"crossplane.io/paused": "yes"}), 'must be "true" or "false"'),
        (bucket("logs", labels={"crossplane.io/paused": "true"}), "make it an annotation"),
        (topic("My_Topic"), "crossplane.io/external-name"),
        (bucket("logs", writeConnectionSecretToRef={"name": "../x"}), "lower-case letters"),
        (rds("db", {"passwordSecretRef": {"name": "a", "key": "../b"}}), "key may have only"),
        (
            rds("db", {"passwordSecretRef": {"name": "a", "key": "k", "namespace": "trueup-system"}}),
            "keeps for",
        ),
        (
            rds("db", {"passwordSecretRef": {"name": "a", "key": "k", "namespace": "b"}}, namespace="team"),
            "own namespace",
        ),
        (cloud_sql("db", {"settings": [{"tier": "a"}, {"tier": "b"}]}), "one block of fields"),
        ("apiVersion: pkg.crossplane.io/v1\nkind: Configuration\n", "Configuration packages"),
        ("apiVersion: ops.crossplane.io/v1alpha1\nkind: CronOperation\n", "Operations are not"),
        (bucket("logs", managementPolicies=None), "managementPolicies has no value"),
        (storage(lifecycleRule=[{"action": {"type": "Delete"}, "condition": PREFIX_GONE}]), "has no value"),
        (bucket("logs", annotations={"paused": "true"}), "did you mean 'crossplane.io/paused'"),
        (role("app", {"assumeRolePolicy": ""}), "may not be empty"),
        (
            aws("s3", "BucketVersioning", "v", {"bucket": "logs", "versioningConfiguration": []}),
            "is required",
        ),
        (rds("db", {"engineVersion": "latest"}), "must be a version number"),
        (rds("db", {"passwordSecretRef": None}), "needs passwordSecretRef"),
        ("apiVersion: apps/v1\nkind: Deployment\n", ".trueupignore"),
    ],
)
def test_what_cannot_be_honoured_is_refused(text, cause):
    assert any(cause in message for message in errors(text)), errors(text)


def test_an_observed_resource_may_leave_out_what_only_a_create_needs():
    assert resources(aws("iam", "Role", "app", {}, managementPolicies=["Observe"]))["app"].only_observes


def test_init_provider_may_give_a_required_field():
    text = rds("db", {"instanceClass": None}, initProvider={"instanceClass": "db.t3.small"})
    assert resources(text)["db"].initial_values == {"instanceClass": "db.t3.small"}


def test_a_one_item_block_may_be_a_list_or_an_object_and_the_version_is_no_part_of_the_key():
    as_list = resources(
        cloud_sql("db", {"settings": [{"tier": "db-f1-micro"}]}).replace("v1beta2", "v1beta1")
    )
    as_object = resources(cloud_sql("db"))
    assert (as_list["db"].key, as_list["db"].values) == (as_object["db"].key, as_object["db"].values)


ALL = ["Observe", "Create", "Update", "Delete"]


@pytest.mark.parametrize(
    ("spec", "consents"),
    [
        ({}, False),
        ({"namespace": "a"}, False),
        ({"namespace": "a", "managementPolicies": ["*"]}, False),
        ({"managementPolicies": ALL}, False),
        ({"deletionPolicy": "Delete"}, True),
        ({"namespace": "a", "deletionPolicy": "Delete"}, True),
        ({"namespace": "a", "managementPolicies": ALL}, True),
        ({"namespace": "a", "managementPolicies": ALL, "deletionPolicy": "Orphan"}, False),
        ({"managementPolicies": ALL, "deletionPolicy": "Orphan"}, False),
        ({"managementPolicies": ALL[:3], "deletionPolicy": "Delete"}, False),
        ({"managementPolicies": [], "deletionPolicy": "Delete"}, False),
        ({"annotations": {"crossplane.io/paused": "true"}, "deletionPolicy": "Delete"}, False),
    ],
)
def test_only_words_are_consent_to_delete(spec, consents):
    assert (resources(bucket("logs", **spec))["logs"].refuses_deletion is None) == consents


def provider(package):
    head = "apiVersion: pkg.crossplane.io/v1\nkind: Provider\nmetadata: {name: p}\n"
    return f"{head}spec: {{package: '{package}'}}"


@pytest.mark.parametrize(
    ("tag", "floats"),
    [
        ("", True),
        (":v1", True),
        (":v1.8", True),
        (":latest", True),
        (":v1.8.0", False),
        ("@sha256:" + "a" * 64, False),
    ],
)
def test_a_floating_provider_tag_warns(tag, floats):
    loaded = load(provider(f"example.com:5000/upbound/provider-gcp-sql{tag}"))
    assert loaded.desired
    assert ["floating" in problem.message for problem in loaded.problems] == [True] * floats


def test_kinds_that_only_tune_crossplane_are_skipped_with_a_warning():
    loaded = load("apiVersion: pkg.crossplane.io/v1beta1\nkind: DeploymentRuntimeConfig\nspec: {anything: 1}")
    assert loaded.desired
    assert "skipped" in loaded.problems[0].message


SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"


def test_a_plain_secret_is_usable_with_a_warning_and_is_no_part_of_the_desired_state():
    loaded = load(SECRET + "data: {a: aHVudGVyMg==}\nstringData: {b: 0123}")
    assert loaded.secrets == {("default", "db"): {"a": "hunter2", "b": "0123"}}
    assert loaded.problems[0].warning
    assert "hunter2" not in repr(loaded)


@pytest.mark.parametrize(
    "body",
    [
        "data: {a: hunter2!}",
        "stringData: hunter2",
        "stringData: {a:hunter2}",
        "stringData: {hunter2}",
        "stringData:\nhunter2: x",
        "stringData: {a: [hunter2]}",
        "stringData:\n  a: hunter2: x",
    ],
)
def test_a_mistake_in_a_secret_does_not_quote_it(body):
    assert "hunter2" not in error(SECRET + body)


def test_a_commit_parses_only_the_files_that_changed(monkeypatch):
    loader, files = Loader(catalog()), {f"{n}.yaml": role(f"role-{n}") for n in range(20)}
    loader.load(snapshot(files))
    parsed, read = [], loader.reader.files.read
    monkeypatch.setattr(
        loader.reader.files, "read", lambda path, data: parsed.append(path) or read(path, data)
    )

    assert len(loader.load(snapshot({**files, "7.yaml": role("other")})).desired.resources) == 20
    assert parsed == ["7.yaml"]


def test_names_that_differ_only_by_service_are_two_resources():
    assert (
        len(load(storage() + bucket("logs") + topic("x", annotations=named("logs"))).desired.resources) == 3
    )
