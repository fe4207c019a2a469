"""References, selectors, ProviderConfigs and duplicates."""

from typing import Annotated, ClassVar

import pytest

from tests.support.loading import error, load, resources, snapshot
from tests.support.manifests import aws, bucket, manifest, named, queue, rds, role, topic
from trueup.catalog import Catalog
from trueup.compose.loader import Loader
from trueup.sdk import Fields, Kind, Provider, Reference


def block(name="block", namespace=None, **fields):
    return aws("s3", "BucketPublicAccessBlock", name, fields, namespace=namespace)


def targets(resource):
    return [key.name for key in resource.after]


def test_resources_come_in_reference_order():
    assert list(resources(block("a", bucketRef={"name": "zzz"}) + bucket("zzz"))) == ["zzz", "a"]


def test_a_part_comes_after_the_parent_that_it_names_outright():
    found = resources(block(bucket="real-name") + bucket("logs", annotations=named("real-name")))
    assert targets(found["block"]) == ["logs"]


def test_a_value_outweighs_a_reference_unless_that_is_always_resolved():
    ref = {"name": "logs"}
    assert (
        resources(block(bucket="other", bucketRef=ref) + bucket("logs"))["block"].values["bucket"] == "other"
    )
    always = {**ref, "policy": {"resolve": "Always"}}
    assert targets(resources(block(bucket="other", bucketRef=always) + bucket("logs"))["block"]) == ["logs"]


def test_a_selector_matches_by_labels():
    buckets = bucket("one", labels={"use": "a"}) + bucket("two", labels={"use": "b"})
    assert targets(resources(buckets + block(bucketSelector={"matchLabels": {"use": "b"}}))["block"]) == [
        "two"
    ]
    assert "matches no Bucket" in error(buckets + block(bucketSelector={"matchLabels": {"use": "c"}}))
    assert "matches Bucket/one and Bucket/two" in error(buckets + block(bucketSelector={"matchLabels": {}}))


def test_a_list_selector_takes_every_match():
    policies = "".join(aws("iam", "Policy", name, {"policy": "{}"}, labels={"for": "app"}) for name in "ba")
    app = role("app", {"managedPolicyArnsSelector": {"matchLabels": {"for": "app"}}})
    assert targets(resources(policies + app)["app"]) == ["a", "b"]


def test_an_optional_reference_may_lead_nowhere():
    ref = {"name": "gone", "policy": {"resolution": "Optional"}}
    assert resources(rds("db", {"monitoringRoleArnRef": ref}))["db"].links == ()


def test_a_reference_stays_in_its_namespace_unless_it_names_another():
    logs = bucket("logs", namespace="a")
    assert "in the namespace a" in error(logs + block(namespace="b", bucketRef={"name": "logs"}))
    assert resources(logs + block(namespace="b", bucketRef={"name": "logs", "namespace": "a"}))


def test_a_reference_to_a_kind_that_is_not_supported_says_so():
    route = {"routeTableId": "rtb-1", "destinationCidrBlock": "0.0.0.0/0", "natGatewayIdRef": {"name": "nat"}}
    assert "NATGateway is not built in, so switch on a plugin" in error(aws("ec2", "Route", "out", route))


def test_a_broken_file_does_not_also_break_what_refers_to_it():
    assert "a.yaml" in error({"a.yaml": bucket("logs") + "\t", "b.yaml": block(bucketRef={"name": "logs"})})


class LinkFields(Fields):
    next: Annotated[str | None, Reference("chain.toy/Link")] = None


class Link(Kind):
    """No real kind can refer to itself by any path."""

    model = LinkFields
    read = create = delete = None


class Toy(Provider):
    name, domain, namespaced_domain = "toy", "toy.example", "toy.m.example"
    services: ClassVar = {"chain": __name__}
    config_model = Fields
    connect = None


KINDS = [Link()]


def test_a_cycle_is_an_error():
    pairs = ("ab", "bc", "ca")
    text = "".join(
        manifest("chain.toy.example/v1beta1", "Link", a, {"nextRef": {"name": b}}) for a, b in pairs
    )
    (problem,) = Loader(Catalog([Toy()])).load(snapshot({"a.yaml": text})).errors
    assert problem.message == "references form a cycle: Link/a -> Link/b -> Link/c -> Link/a"


@pytest.mark.parametrize(
    "text",
    [
        bucket("logs") + bucket("other", annotations=named("logs")),
        bucket("logs") + bucket("logs", {"region": "us-east-1"}, namespace="a"),
        queue("a", {"name": "jobs"}) + queue("b", {"name": "jobs"}),
        bucket("logs") + block("a", bucketRef={"name": "logs"}) + block("b", bucket="logs"),
    ],
)
def test_two_manifests_for_one_cloud_resource(text):
    assert "names the same cloud resource" in error(text)


def test_one_name_in_two_regions_is_two_resources():
    assert len(resources(topic("a", annotations=named("t")) + topic("t", {"region": "us-east-1"}))) == 2


def test_a_manifest_defined_twice_in_any_version():
    twice = {"a.yaml": bucket("logs"), "b.yaml": bucket("logs").replace("v1beta1", "v1beta2")}
    assert error(twice) == "b.yaml:2:1: Bucket/logs is defined twice; first at a.yaml:2:1"


def test_two_writers_of_one_connection_secret():
    ref = {"name": "shared"}
    text = bucket("one", writeConnectionSecretToRef=ref) + bucket("two", writeConnectionSecretToRef=ref)
    assert "connection secret default/shared" in error(text)


def config(group, kind="ProviderConfig", name="default", namespace="default"):
    metadata = f"metadata: {{name: {name}, namespace: {namespace}}}"
    spec = "spec: {credentials: {source: IRSA}}"
    return f"---\napiVersion: {group}/v1beta1\nkind: {kind}\n{metadata}\n{spec}\n"


LEGACY, LOCAL = config("aws.upbound.io"), config("aws.m.upbound.io", namespace="a")
CLUSTER = config("aws.m.upbound.io", "ClusterProviderConfig")
OWN = {"kind": "ProviderConfig", "name": "default"}


@pytest.mark.parametrize(
    ("configs", "spec", "serving"),
    [
        ("", {}, None),
        (LEGACY + LOCAL + CLUSTER, {}, ("aws.upbound.io", "ProviderConfig")),
        (LOCAL, {"providerConfigRef": OWN}, ("aws.m.upbound.io", "ProviderConfig")),
        (LEGACY + LOCAL + CLUSTER, {"namespace": "a"}, ("aws.m.upbound.io", "ClusterProviderConfig")),
        (
            LOCAL + CLUSTER,
            {"namespace": "a", "providerConfigRef": OWN},
            ("aws.m.upbound.io", "ProviderConfig"),
        ),
    ],
)
def test_which_config_serves(configs, spec, serving):
    found = resources(configs + bucket("logs", **spec))["logs"].config
    assert (found and found.key[:2]) == serving


def test_a_default_config_that_does_not_fit_is_no_licence_to_use_the_machines_credentials():
    assert "cannot tell which config" in error(LOCAL + bucket("logs", namespace="b"))


def test_a_config_that_is_not_in_git():
    text = config("aws.upbound.io", name="prod") + bucket("logs", providerConfigRef={"name": "prd"})
    assert "ProviderConfig/prd is not in Git; did you mean 'prod'?" in error(text)


def test_a_usage_of_nothing_warns():
    of = "{apiVersion: s3.aws.upbound.io/v1beta1, kind: Bucket, resourceRef: {name: lgos}}"
    usage = "---\napiVersion: protection.crossplane.io/v1beta1\nkind: ClusterUsage\nmetadata: {name: u}\n"
    assert (
        "protects nothing"
        in load(bucket("logs") + usage + f"spec: {{reason: r, of: {of}}}").problems[0].message
    )
    assert "needs `by` or `reason`" in error(bucket("logs") + usage + f"spec: {{of: {of}}}")


def test_an_attachment_beside_the_roles_own_list_warns():
    attachment = aws(
        "iam", "RolePolicyAttachment", "a", {"role": "app", "policyArn": "arn:aws:iam::aws:policy/X"}
    )
    assert load(role("app") + attachment).problems == ()
    assert (
        "sets managedPolicyArns"
        in load(role("app", {"managedPolicyArns": []}) + attachment).problems[0].message
    )
