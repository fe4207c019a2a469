"""Objects that a Composition emits with nothing around them."""

from contextlib import closing

import pytest
import yaml

from tests.providers.kubernetes.driver import body, config, held
from tests.support.compositions import READY, api, claim, composition, document, template
from tests.support.loading import error, load, resources, snapshot
from tests.support.trueup import eventually
from trueup.catalog import Catalog
from trueup.compose.loader import Loader
from trueup.compose.world import World
from trueup.manifests.objects import Desired
from trueup.state.database import open_database
from trueup.state.store import Store
from trueup.state.values import Status

DELETE = {"trueup.dev/deletion-policy": "Delete"}
IS_READY = {"gotemplating.fn.crossplane.io/ready": "True"}


def emitted(it, annotations=None):
    name = {"gotemplating.fn.crossplane.io/composition-resource-name": it["kind"].lower()}
    metadata = it["metadata"] | {"annotations": name | (annotations or {})}
    return yaml.safe_dump(it | {"metadata": metadata}, explicit_start=True, width=1000)


def modern(*objects, namespace="shop", group="example.org"):
    """A v2 API whose Composition emits these, and one composite."""
    status = {"type": "object", "properties": {"title": {"type": "string"}}}
    schema = {"type": "object", "properties": {"spec": {"type": "object"}, "status": status}}
    version = {"name": "v1", "served": True, "referenceable": True, "schema": {"openAPIV3Schema": schema}}
    spec = {
        "group": group,
        "names": {"kind": "XApp", "plural": "xapps"},
        "scope": "Namespaced",
        "versions": [version],
    }
    files = api(template(*objects), READY)
    (definition,) = [path for path, text in files.items() if "CompositeResourceDefinition" in text]
    xrd = document(
        "apiextensions.crossplane.io/v2", "CompositeResourceDefinition", {"name": f"xapps.{group}"}, spec=spec
    )
    return files | {
        definition: xrd,
        "app.yaml": document(f"{group}/v1", "XApp", {"name": "shop", "namespace": namespace}, spec={}),
    }


@pytest.fixture
def everywhere(trueup, kube):
    text = (
        config()
        .replace("kubernetes.cross", "kubernetes.m.cross")
        .replace("ProviderConfig", "ClusterProviderConfig")
    )
    trueup.repo.commit({"config.yaml": text})


@pytest.mark.slow
def test_they_are_applied_and_observed_as_they_are(trueup, kube, everywhere):
    service = body("v1", "Service", "web", spec={"ports": [{"port": 80}]})
    title = """
        ---
        apiVersion: example.org/v1
        kind: XApp
        status: {title: "{{ dig "service" "resource" "spec" "clusterIP" "" $seen }}"}
    """
    secret = emitted(body("v1", "Secret", "kept", stringData={"a": "b"}))
    web, route = kube.deployment(), kube.route()
    objects = emitted(web), emitted(service), emitted(route, IS_READY), secret, title
    trueup.repo.commit(modern(*objects, namespace=kube.namespace))
    agent = trueup.start()

    eventually(lambda: kube.get(web) and kube.get(service) and kube.get(route))
    address = kube.get(service)["spec"]["clusterIP"]
    eventually(lambda: trueup.get("xapp")[0]["status"].get("title") == address)
    assert trueup.condition("xapp", "Ready")["status"] == "False"
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    kube.edit(web, {"status": counts}, "/status")
    kube.report(web, Available="True")
    eventually(lambda: trueup.condition("xapp", "Ready")["status"] == "True")
    trueup.stop(agent)

    metadata = kube.get(route)["metadata"]
    assert "ownerReferences" not in metadata
    assert metadata["labels"]["crossplane.io/composite"] == "shop"
    assert (trueup.secret(f"{kube.namespace}/kept/a"), kube.get(kube.core("Secret", "kept"))) == ("b", None)
    assert trueup.get("httproute")[0]["spec"] == route["spec"]
    kube.forget()
    trueup.once()
    assert kube.writes == []


@pytest.mark.slow
def test_only_an_annotation_consents_and_wrapping_one_is_a_move(trueup, kube, everywhere):
    route, account, settings = (
        kube.route(),
        kube.core("ServiceAccount", "app"),
        kube.core("ConfigMap", "settings"),
    )
    objects = emitted(route, IS_READY | DELETE), emitted(account), emitted(settings, DELETE)
    trueup.push(modern(*objects, namespace=kube.namespace))
    assert kube.get(route)["metadata"]["annotations"] == {
        "crossplane.io/composition-resource-name": "httproute"
    }
    uid = kube.get(settings)["metadata"]["uid"]

    trueup.repo.commit({"app.yaml": None, "settings.yaml": held(settings, "moved")})
    assert trueup.actions() == {"web": "delete", "app": "orphan", "moved": "move"}
    trueup.once()

    assert (kube.get(route), bool(kube.get(account))) == (None, True)
    assert kube.get(settings)["metadata"]["uid"] == uid


def test_one_takes_its_namespace_from_its_composite_and_its_config_from_an_annotation():
    route = body("gateway.networking.k8s.io/v1", "HTTPRoute", "web", "elsewhere")
    files = {**api(template(emitted(route, {"trueup.dev/provider-config": "edge"}))), "app.yaml": claim()}
    edge = (
        config(name="edge")
        .replace("kubernetes.cross", "kubernetes.m.cross")
        .replace("Provider", "ClusterProvider")
    )

    assert resources(files | {"config.yaml": edge})["web"].config.key.name == "edge"
    assert (
        resources(modern(emitted(route)))["web"].cloud_name == "HTTPRoute.gateway.networking.k8s.io/shop/web"
    )


@pytest.mark.parametrize(
    ("it", "words"),
    [
        (body("s3.aws.upbound.io/v1beta1", "Buckett", "a"), "did you mean 'Bucket'"),
        (body("s3.aws.upbond.io/v1beta1", "Bucket", "a"), "did you mean 's3.aws.upbound.io'"),
        (
            body("aws.upbound.io/v1beta1", "ProviderConfig", "a", spec={"credentials": {"source": "IRSA"}}),
            "cannot be composed",
        ),
        (body("s3.aws.crossplane.io/v1beta1", "Bucket", "a"), "retired provider"),
        (body("helm.crossplane.io/v1beta1", "Release", "a"), "Trueup has no kind"),
        (body("kubernetes.m.crossplane.io/v1alpha1", "Objet", "a"), "did you mean 'Object'"),
        (body("some.cloud.io/v1", "Server", "a", spec={"forProvider": {}}), "Trueup has no kind"),
        (body("example.org/v1", "XAp", "a"), "Trueup has no kind"),
        (body("exmaple.org/v1", "XApp", "a"), "Trueup has no kind"),
        (body("v1", "Secert", "a"), "did you mean 'Secret'"),
        (body("apps/v1", "Deploymnet", "a"), "did you mean 'Deployment'"),
        (body("app/v1", "Deployment", "a"), "Trueup has no kind"),
        (body("v1", "Namespace", "a"), "is cluster-scoped"),
    ],
    ids=lambda it: f"{it['apiVersion']}/{it['kind']}" if isinstance(it, dict) else "",
)
def test_a_slip_stays_an_error(it, words):
    assert words in error(modern(emitted(it)))


@pytest.mark.parametrize(
    ("annotations", "words"),
    [
        ({"trueup.dev/deletion-policy": "delete"}, "must be Delete or Orphan"),
        ({"trueup.dev/deletionPolicy": "Delete"}, "is not an annotation that Trueup knows"),
    ],
)
def test_a_slip_in_its_annotations_is_an_error(annotations, words):
    assert words in error(modern(emitted(body("v1", "ConfigMap", "a"), annotations)))


def test_get_tells_a_missing_name_from_an_unknown_kind(trueup):
    desired = load(modern(emitted(body("v1", "ConfigMap", "a")))).desired
    with closing(Store(open_database(str(trueup.state), create=True))) as store:
        store.replace_desired(Desired(), desired)
        store.put_status(*desired.resources, Status(first_seen=0))

    assert trueup.get("configmap", "a") == trueup.get("configmaps") != []
    assert "there is no configmap/b" in trueup("get", "configmap", "b").err
    assert "not a kind" in trueup("get", "confimap", "b").err


def test_a_composite_whose_xrd_is_removed_does_not_become_a_plain_object():
    inner = modern(emitted(body("v1", "ConfigMap", "a")), group="inner.acme.io")
    (xrd,) = [text for text in inner.values() if "CompositeResourceDefinition" in text]
    made_of = composition(template(emitted(body("v1", "ConfigMap", "a"))), kind="Part")
    parts = (xrd.replace("XApp", "XPart").replace("xapps", "xparts") + made_of).replace(
        "example.org/v1", "inner.acme.io/v1"
    )
    outer = modern(emitted(body("inner.acme.io/v1", "XPart", "part", spec={})))
    before = load(outer | {"parts.yaml": parts}).desired
    assert [it.kind for it in before.resources] == ["ConfigMap"]

    after = Loader(Catalog.installed()).load(snapshot(outer), world=World(previous=before))

    assert "no XRD here defines it" in str(after.errors)
