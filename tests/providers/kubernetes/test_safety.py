"""The safety rules, on a real API server."""

import pytest

from tests.providers.kubernetes.driver import GATEWAY, body, config, crd, held
from tests.support.manifests import named
from trueup.sdk import AlreadyExists, Busy
from trueup_kubernetes import provider
from trueup_kubernetes.address import Address
from trueup_kubernetes.differences import as_read

pytestmark = pytest.mark.slow

RBAC = "rbac.authorization.k8s.io"


def grant(kube, rules):
    """To the user `reader`, in place of what it had."""
    kube.apply(body(f"{RBAC}/v1", "ClusterRole", "reader", rules=rules))
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "reader"}
    subjects = [{"apiGroup": RBAC, "kind": "User", "name": "reader"}]
    kube.apply(body(f"{RBAC}/v1", "ClusterRoleBinding", "reader", roleRef=role, subjects=subjects))


def test_it_is_orphaned_moved_and_deleted_only_when_it_says_so(trueup, kube):
    route = kube.route()
    trueup.push({"route.yaml": held(route)})
    uid = kube.get(route)["metadata"]["uid"]

    kube.forget()
    trueup.push({"route.yaml": None})
    assert (kube.writes, trueup.names("orphans")) == ([], ["web"])
    trueup.push({"route.yaml": held(route, deletionPolicy="Delete")})

    # Another name, the namespaced form, another version, and a namespace that is now implied.
    moved = route | {"apiVersion": f"{GATEWAY}/v1beta1", "metadata": {"name": "web"}}
    modern = (
        config()
        .replace("kubernetes.cross", "kubernetes.m.cross")
        .replace("ProviderConfig", "ClusterProviderConfig")
    )
    text = held(moved, "front", namespace=kube.namespace, deletionPolicy="Delete")
    trueup.repo.commit({"route.yaml": text, "modern.yaml": modern})
    assert trueup.actions() == {"front": "move"}
    trueup.once()
    assert kube.get(route)["metadata"]["uid"] == uid

    trueup.push({"route.yaml": None})
    assert (kube.get(route), trueup.names("orphans")) == (None, [])


def test_what_is_not_ours_is_left_alone(trueup, kube):
    unmarked = kube.core("ConfigMap", "unmarked", data={"a": "theirs", "b": "theirs"})
    marked = kube.core("ConfigMap", "marked", metadata={"labels": {"trueup-owner": "other"}})
    wanted = [kube.core("ConfigMap", name, data={"a": "ours"}) for name in ("unmarked", "marked")]
    trueup.once()
    kube.apply(unmarked)
    kube.apply(marked)
    kube.forget()

    said = trueup.push({"maps.yaml": "".join(map(held, wanted))}, status=1).out
    assert "is not marked as ours" in said
    assert "belongs to the owner 'other'" in said
    assert kube.writes == []

    notes = named("unmarked"), {"trueup.dev/take-over": "other"}
    texts = (
        held(it, annotations=note, deletionPolicy="Delete") for it, note in zip(wanted, notes, strict=True)
    )
    trueup.push({"maps.yaml": "".join(texts)})
    assert [kube.get(it)["data"] for it in wanted] == [{"a": "ours", "b": "theirs"}, {"a": "ours"}]

    # One is made anew from a copy, marks and all. The other loses its marks.
    labels = kube.get(unmarked)["metadata"]["labels"]
    kube.delete(unmarked)
    kube.apply(kube.core("ConfigMap", "unmarked", metadata={"labels": labels}))
    kube.edit(marked, {"metadata": {"labels": None}})
    trueup.push({"maps.yaml": None})
    assert all(map(kube.get, wanted))
    assert sorted(trueup.names("orphans")) == ["marked", "unmarked"]


def test_adopting_what_has_an_owner_in_the_cluster_comes_with_a_warning(trueup, kube):
    owner = {"apiVersion": "example.org/v1", "kind": "App", "name": "shop", "uid": "1"}
    kube.apply(kube.core("ConfigMap", "owned", metadata={"ownerReferences": [owner]}))
    trueup.repo.commit({"bystander.yaml": held(kube.core("ConfigMap", "owned"), annotations=named("owned"))})

    (change,) = trueup.plan()["changes"]
    assert change["warnings"] == ["the cluster will delete it with its owner App/shop, whatever Git says"]


def test_no_write_reaches_an_object_other_than_the_one_that_was_read(kube):
    cluster = provider.connect(
        {"credentials": {"source": "Secret"}}, {"credentials.secretRef": kube.kubeconfig("applier")}
    )
    ours, theirs = (kube.core("ConfigMap", "raced", data={"by": it}) for it in ("us", "them"))
    first = as_read(cluster.create(ours))
    kube.delete(ours)
    with pytest.raises(Busy):
        cluster.apply(ours, first)
    assert kube.get(ours) is None

    kube.apply(theirs)
    with pytest.raises(AlreadyExists):
        cluster.create(ours)
    for stale in (first, as_read(kube.get(theirs)) | {"uid": first["uid"]}):
        with pytest.raises(Busy):
            cluster.delete(Address.of(ours), stale, "Background")
    assert kube.get(ours)["data"] == {"by": "them"}


def test_data_is_neither_deleted_nor_made_anew_without_approval(trueup, kube):
    kube.install(crd("Database", "data.example.net"))
    orders, invoices = (
        body("data.example.net/v1", "Database", it, kube.namespace) for it in ("orders", "invoices")
    )
    trueup.push({"db.yaml": held(orders, deletionPolicy="Delete"), "route.yaml": held(kube.route())})

    kube.delete(orders)
    assert "existed and has vanished" in trueup.once(status=3).out
    assert kube.get(orders) is None
    trueup.approve()
    trueup.once()

    # It does not take the place of a route.
    trueup.repo.commit({"route.yaml": held(invoices)})
    assert trueup.plan()["hold"] is None
    trueup.repo.git("reset", "--hard", "HEAD~")

    said = trueup.push({"db.yaml": held(invoices)}, status=3).out
    assert "destroys the data in Object/orders" in said
    assert "creates an empty Object/invoices" in said
    assert (bool(kube.get(orders)), bool(kube.get(invoices))) == (True, False)
    trueup.approve()
    trueup.once()
    assert (bool(kube.get(orders)), bool(kube.get(invoices))) == (False, True)


def test_a_namespace_and_a_crd_come_before_their_objects_and_do_not_take_them_along(trueup, kube):
    space, definition = body("v1", "Namespace", f"{kube.namespace}-new"), crd("Widget", "parts.example.net")
    widget = body("parts.example.net/v1", "Widget", "a-widget", space["metadata"]["name"])
    outer = held(space, deletionPolicy="Delete") + held(definition, deletionPolicy="Delete")
    trueup.repo.commit({"outer.yaml": outer, "inner.yaml": held(widget)})
    assert set(trueup.actions().values()) == {"create"}
    trueup.once()

    trueup.push({"outer.yaml": None}, status=3)
    trueup.approve()
    kube.forget()
    assert trueup.once(status=1).out.count("Object/a-widget still needs it") == 2
    assert kube.writes == []

    trueup.repo.commit({"inner.yaml": None})
    warnings = [it["warnings"] for it in trueup.plan()["changes"] if it["action"] == "delete"]
    assert [it[-1] for it in warnings] == ["it takes with it the orphaned Object/a-widget"] * 2


def test_an_unknown_kind_or_a_denial_is_not_an_absence(trueup, kube):
    definition = crd("Gadget", "gone.example.net")
    kube.install(definition)
    gadget, route = body("gone.example.net/v1", "Gadget", "gadget", kube.namespace), kube.route()
    trueup.push({"gadget.yaml": held(gadget), "route.yaml": held(route, deletionPolicy="Delete")})

    definition["spec"]["versions"][0]["served"] = False
    kube.apply(definition)
    grant(kube, [])
    trueup.put_secret("clusters/default/kubeconfig", kube.kubeconfig("reader"))
    assert "Its uid tells one cluster from another" in trueup.once(status=1).out

    grant(kube, [{"apiGroups": ["", "gone.example.net"], "resources": ["*"], "verbs": ["get"]}])
    kube.forget()
    said = trueup.push({"route.yaml": None}, status=1).out
    assert "does not serve Gadget" in said
    assert "its deletion failed" in said
    assert 'cannot get resource "httproutes"' in said
    assert kube.writes == []

    # Credentials that can only read still give a plan.
    trueup.repo.commit({"bystander.yaml": held(kube.core("ConfigMap", "bystander", data={"a": "b"}))})
    assert trueup.actions() == {"bystander": "update", "gadget": "blocked", "web": "delete"}


def test_the_role_that_is_printed_is_enough(trueup, kube):
    route = kube.route()
    trueup.repo.commit({"route.yaml": held(route, deletionPolicy="Delete")})
    role = trueup("permissions", "--dir", trueup.repo.path).json
    assert {name for rule in role["rules"] for name in rule["resources"]} == {
        "configmaps",
        "httproutes",
        "namespaces",
    }
    grant(kube, role["rules"])
    trueup.put_secret("clusters/default/kubeconfig", kube.kubeconfig("reader"))

    trueup.once()
    trueup.push({"route.yaml": held(kube.route(hostnames=None), deletionPolicy="Delete")})
    trueup.push({"route.yaml": None})

    assert kube.get(route) is None


def test_one_object_cannot_have_two_names(trueup, kube):
    kube.install(crd("Zone", "dns.example.net", "Cluster"))
    zone = body("dns.example.net/v1", "Zone", "zone", "somewhere")
    route = kube.route() | {"metadata": {"name": "web"}}

    said = trueup.push({"both.yaml": held(zone) + held(route)}, status=1).out

    assert "a Zone is cluster-scoped" in said
    assert "a HTTPRoute is namespaced, so web needs a namespace" in said


def test_credentials_that_lead_to_another_cluster_change_nothing(trueup, kube, monkeypatch):
    trueup.push({"route.yaml": held(kube.route(), deletionPolicy="Delete")})
    assert {it["status"]["atProvider"]["manifest"]["kind"] for it in trueup.get("objects")} == {
        "ConfigMap",
        "HTTPRoute",
    }
    system, connect = kube.get(body("v1", "Namespace", "kube-system")), provider.connect

    def elsewhere(*arguments):
        cluster = connect(*arguments)
        cluster.account = "another-uid"
        return cluster

    monkeypatch.setattr(provider, "connect", elsewhere)
    kube.forget()
    said = trueup.push({"route.yaml": None}, status=1).out
    assert f"account cannot change from {system['metadata']['uid']} to another-uid" in said
    assert "its credentials now lead to another-uid" in said
    assert kube.writes == []


def test_the_agents_own_kubeconfig_may_name_files(trueup, kube, cluster, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(cluster.admin))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)

    trueup.push({"config.yaml": config("InjectedIdentity")})

    assert kube.get(kube.core("ConfigMap", "bystander"))
