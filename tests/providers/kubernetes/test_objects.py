"""Objects are applied and kept true on a real API server."""

import shutil

import pytest

from tests.providers.kubernetes.driver import held
from tests.support.manifests import topic
from tests.support.trueup import eventually

pytestmark = pytest.mark.slow


def planned(trueup):
    (change,) = trueup.plan()["changes"]
    return change["action"], change["reason"], {it["path"]: it["to"] for it in change["fields"]}


def assert_quiet(trueup, kube):
    kube.forget()
    assert trueup.plan()["changes"] == []
    trueup.once()
    assert kube.requests
    assert kube.writes == []


def test_an_http_route_is_applied_rests_and_is_repaired(trueup, kube):
    route = kube.route()
    trueup.push({"route.yaml": held(route)})
    made = kube.get(route)
    assert made["spec"]["rules"] == [{"backendRefs": [{"name": "web", "port": 80, "weight": 1}]}]
    assert made["metadata"]["labels"]["trueup-owner"] == "platform"
    kube.report(route, Accepted="True")
    assert_quiet(trueup, kube)

    # A value that Git sets, a default that it leaves to the server, and a field that it does not have.
    backend = {"name": "web", "port": 80}
    for edit in (
        {"hostnames": ["other.example.org"]},
        {"rules": [{"backendRefs": [backend | {"weight": 0}]}]},
        {"rules": [{"backendRefs": [backend], "timeouts": {"request": "1ms"}}]},
    ):
        kube.edit(route, {"spec": edit})
        assert planned(trueup)[:2] == ("update", "drift")
        assert kube.get(route)["spec"] != made["spec"]
        trueup.once()
        assert kube.get(route)["spec"] == made["spec"]
    assert kube.get(route)["metadata"]["uid"] == made["metadata"]["uid"]

    kube.delete(route)
    trueup.once()
    assert kube.get(route)["spec"] == made["spec"]
    assert trueup.history()[0]["type"] == "drift"


def test_a_running_agent_repairs_it_and_follows_its_readiness(trueup, kube):
    route = kube.route()
    trueup.repo.commit({"route.yaml": held(route, readiness={"policy": "AllTrue"})})
    agent = trueup.start()
    eventually(lambda: kube.get(route))
    kube.report(route, Accepted="True", ResolvedRefs="False")
    eventually(lambda: "ResolvedRefs is False" in trueup.condition("object/web", "Ready").get("message", ""))

    # That it is not Ready must not keep a repair waiting.
    kube.edit(route, {"spec": {"hostnames": ["other.example.org"]}})
    eventually(lambda: kube.get(route)["spec"]["hostnames"] == ["shop.example.org"])

    kube.report(route, Accepted="True", ResolvedRefs="True")
    eventually(lambda: trueup.condition("object/web", "Ready")["status"] == "True")
    trueup.stop(agent)


@pytest.mark.parametrize("state", ["kept", "lost"])
def test_what_git_drops_is_removed(trueup, kube, state):
    rule = {"backendRefs": [{"name": "web", "port": 80}]}
    route = kube.route(rules=[rule | {"timeouts": {"request": "5s"}}])
    route["metadata"]["labels"] = {"team": "web"}
    trueup.push({"route.yaml": held(route)})
    if state == "lost":
        shutil.rmtree(trueup.state)

    trueup.repo.commit({"route.yaml": held(kube.route(hostnames=None))})
    assert planned(trueup)[2].keys() >= {"manifest.spec.hostnames", "manifest.metadata.labels.team"}
    trueup.once()

    live = kube.get(route)
    assert live["spec"].keys() == {"parentRefs", "rules"}
    assert live["spec"]["rules"][0].keys() == {"backendRefs"}
    assert "team" not in live["metadata"]["labels"]
    assert_quiet(trueup, kube)


def test_defaults_spellings_and_the_fields_of_others_are_no_drift(trueup, kube):
    container = {"resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}, "args": [], "stdin": False}
    web = kube.deployment(container | {"env": [{"name": "GREETING", "value": "\U0001f44b\x85 yes"}]})
    trueup.push({"web.yaml": held(web)})
    assert_quiet(trueup, kube)

    theirs = kube.deployment() | {
        "spec": {"replicas": 7, "template": {"spec": {"containers": [{"name": "proxy", "image": "proxy"}]}}}
    }
    theirs["metadata"]["annotations"] = {"mesh": "on"}
    kube.apply(theirs)
    version = kube.get(web)["metadata"]["resourceVersion"]
    trueup.once()
    assert kube.get(web)["metadata"]["resourceVersion"] == version
    assert_quiet(trueup, kube)

    web["spec"]["template"]["spec"]["containers"][0]["image"] = "web:2"
    trueup.push({"web.yaml": held(web)})
    spec = kube.get(web)["spec"]
    ours, proxy = spec["template"]["spec"]["containers"]
    assert (spec["replicas"], ours["image"], proxy["image"]) == (7, "web:2", "proxy")
    assert ours["env"][0]["value"] == "\U0001f44b\x85 yes"


def test_a_plan_does_not_say_that_a_service_loses_the_address_that_it_keeps(trueup, kube):
    def service(sort):
        return {"web.yaml": held(kube.core("Service", "web", spec={"type": sort, "ports": [{"port": 80}]}))}

    trueup.push(service("NodePort"))
    trueup.repo.commit(service("ClusterIP"))

    assert planned(trueup)[2] == {
        "manifest.spec.externalTrafficPolicy": None,
        "manifest.spec.ports[0]": {"port": 80},
        "manifest.spec.type": "ClusterIP",
    }


def test_an_immutable_field_blocks_and_a_mistake_is_told_in_the_plan(trueup, kube):
    trueup.push({"web.yaml": held(kube.deployment())})
    before = kube.get(kube.deployment())

    trueup.repo.commit({"web.yaml": held(kube.deployment(selector="other"))})
    action, reason, fields = planned(trueup)
    assert (action, fields) == ("blocked", {"manifest.spec.selector.matchLabels.app": "other"})
    assert "nothing is replaced" in reason
    trueup.once(status=1)

    trueup.repo.commit({"web.yaml": held(kube.deployment({"imagee": "web:2"}))})
    action, reason, _ = planned(trueup)
    assert action == "blocked"
    assert "imagee: field not declared in schema" in reason
    trueup.once(status=1)

    renamed = kube.deployment()
    renamed["metadata"]["name"] = "site"
    assert "nothing is replaced" in trueup.push({"web.yaml": held(renamed, "web")}, status=1).out
    assert (kube.get(kube.deployment()), kube.get(renamed)) == (before, None)


def test_references_order_and_patch_and_connection_details_are_published(trueup, kube, moto):
    source = {"apiVersion": "sns.aws.upbound.io/v1beta1", "kind": "Topic", "name": "events"}
    references = [
        {"patchesFrom": source | {"fieldPath": "status.atProvider.arn"}, "toFieldPath": "data.topic"},
        {
            "patchesFrom": {"name": "web", "fieldPath": "spec.forProvider.manifest.spec.hostnames[0]"},
            "toFieldPath": "data[host.name]",
        },
        {"dependsOn": {"name": "bystander"}},
    ]
    issued = kube.core("Secret", "issued", stringData={"token": "made-by-an-operator"})
    kube.apply(issued)
    detail = {"apiVersion": "v1", "kind": "Secret", "name": "issued", "namespace": kube.namespace}
    details = [detail | {"fieldPath": "data.token", "toConnectionSecretKey": "token"}]
    settings = kube.core("ConfigMap", "settings")
    text = held(
        settings, references=references, connectionDetails=details, writeConnectionSecretToRef={"name": "out"}
    )
    trueup.repo.commit({"all.yaml": text + topic("events") + held(kube.route())})
    assert set(trueup.actions().values()) == {"create"}

    trueup.once()

    arn = moto.client("sns").list_topics()["Topics"][0]["TopicArn"]
    assert kube.get(settings)["data"] == {"topic": arn, "host.name": "shop.example.org"}
    assert trueup.secret("default/out/token") == "made-by-an-operator"
    assert_quiet(trueup, kube)
