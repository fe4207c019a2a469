"""What is particular to Kubernetes, on a real API server and with no more rights than the chart gives."""

import json
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.manifests import rds
from tests.support.servers import free_port
from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName
from trueup.secrets import store as stores
from trueup.secrets.kubernetes import FRESH, KubernetesStore
from trueup.secrets.store import SecretStoreError, open_store

DB = SecretName("shop", "db")


def stored(cluster, namespace, name):
    data = cluster.get("secret", name, "-n", namespace).get("data", {})
    return {key: b64decode(value) for key, value in data.items()}


def write_by_hand(cluster, **fields):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db", "namespace": "shop"}, **fields}
    cluster.kubectl("apply", "--server-side", "--filename=-", stdin=json.dumps(secret))


def test_without_a_cluster_or_the_extra_it_says_what_is_needed(monkeypatch):
    with pytest.raises(SecretStoreError, match="service account, or a kubeconfig"):
        open_store("kubernetes")
    monkeypatch.setattr(stores, "find_spec", lambda _: None)
    with pytest.raises(SecretStoreError, match=r"pip install .*\[kubernetes\]"):
        open_store("kubernetes")


@pytest.mark.slow
def test_another_s_secret_is_read_afresh_added_to_and_never_deleted(in_cluster):
    now = [0.0]
    store = KubernetesStore("me", lambda: now[0])
    write_by_hand(in_cluster, stringData={"password": "one"})
    assert store.get(DB, "password") == "one"
    write_by_hand(in_cluster, stringData={"password": "two"}, data={"binary": "/w=="})
    assert store.get(DB, "password") == "one"
    now[0] += FRESH
    assert store.get(DB, "password") == "two"
    with pytest.raises(SecretStoreError, match="binary of the Secret shop/db is not UTF-8"):
        store.get(DB, "binary")

    store.put(DB, {"host": "h"})
    assert stored(in_cluster, *DB) == {"password": b"two", "binary": b"\xff", "host": b"h"}
    store.remove(DB, ["host", "password", "binary"])
    assert stored(in_cluster, *DB) == {}


@pytest.mark.slow
def test_replicas_that_write_one_secret_lose_no_key(in_cluster):
    def write(replica):
        store = KubernetesStore("me")
        for number in range(5):
            store.put(DB, {f"{replica}{number}": "x"})

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "abc"))

    assert len(stored(in_cluster, *DB)) == 15


@pytest.mark.slow
def test_an_emptied_secret_goes_unless_a_key_has_just_come(in_cluster):
    store, other = KubernetesStore("me"), KubernetesStore("me")
    store.put(DB, {"a": "1"})

    def overtake(request):
        if request.method == "DELETE":
            other.put(DB, {"b": "2"})

    store._client.event_hooks["request"].append(overtake)
    store.remove(DB, ["a"])
    assert stored(in_cluster, *DB) == {"b": b"2"}

    other.remove(DB, ["b"])
    assert in_cluster.get("secrets", "-n", "shop")["items"] == []


@pytest.mark.slow
def test_owners_do_not_share_their_entries(in_cluster):
    name = SecretName(RESERVED_NAMESPACE, "fingerprints")
    KubernetesStore("a_b").put(name, {"key": "1"})

    assert [KubernetesStore(owner).get(name, "key") for owner in ("a_b", "a-b", None)] == ["1", None, None]


@pytest.mark.slow
def test_a_denial_or_an_outage_is_never_an_absence(in_cluster, monkeypatch):
    with pytest.raises(SecretStoreError, match=r"kube-system/db .* 403 .* secrets\.namespaces"):
        KubernetesStore("me").get(SecretName("kube-system", "db"), "password")

    monkeypatch.setenv("KUBECONFIG", str(in_cluster.admin))
    with pytest.raises(SecretStoreError, match="create the namespace"):
        KubernetesStore("me").put(SecretName("nowhere", "db"), {"a": "1"})

    store = KubernetesStore("me")
    for address in (store._client.base_url.join("/elsewhere"), f"https://127.0.0.1:{free_port()}"):
        store._client.base_url = address
        with pytest.raises(SecretStoreError, match="shop/db in Kubernetes cannot be read"):
            store.exists(DB)


@pytest.mark.slow
def test_the_agent_keeps_a_password_and_a_connection_secret_there(trueup, moto, in_cluster):
    trueup.secrets = "kubernetes"
    trueup.push({"db.yaml": rds("orders", writeConnectionSecretToRef={"name": "db", "namespace": "shop"})})

    (create,) = moto.received("rds:CreateDBInstance")
    password = create.parameters["MasterUserPassword"].encode()
    assert stored(in_cluster, "default", "orders-password") == {"password": password}
    assert stored(in_cluster, *DB)["password"] == password
    assert {"endpoint", "username"} <= stored(in_cluster, *DB).keys()
    moto.forget()
    trueup.once()
    assert moto.writes == []
