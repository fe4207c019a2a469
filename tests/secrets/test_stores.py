"""One contract for every secret store, and what is particular to Secrets Manager."""

import json
import math

import pytest

from tests.support.manifests import REGION, rds
from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName
from trueup.secrets.aws import FRESH, SecretsManagerStore
from trueup.secrets.masking import Masker
from trueup.secrets.store import SecretStoreError, open_store
from trueup.secrets.vault import Vault

DB = SecretName("shop", "db")


@pytest.fixture
def manager(moto, monkeypatch):
    monkeypatch.setenv("AWS_REGION", REGION)
    return moto.client("secretsmanager")


@pytest.fixture(
    params=["directory", "aws-secretsmanager", pytest.param("kubernetes", marks=pytest.mark.slow)]
)
def reopen(request, tmp_path, manager):
    if request.param == "kubernetes":
        request.getfixturevalue("in_cluster")
    return lambda: open_store(
        str(tmp_path / "secrets") if request.param == "directory" else request.param, "me"
    )


def stored(manager, name):
    return json.loads(manager.get_secret_value(SecretId=name)["SecretString"])


@pytest.mark.parametrize("name", [DB, SecretName(RESERVED_NAMESPACE, "holders")], ids=str)
def test_keys_are_added_changed_and_removed_one_by_one(reopen, name):
    store = reopen()
    assert (store.get(name, "a"), store.read(name), store.exists(name)) == (None, {}, False)

    store.put(name, {"a": "1", "b": "zwölf\n"})
    store.put(name, {"a": "2", "c": "3"})
    store.remove(name, ["c", "never-there"])
    for it in (store, reopen()):
        assert (it.get(name, "a"), it.get(name, "c"), it.read(name)) == (
            "2",
            None,
            {"a": "2", "b": "zwölf\n"},
        )

    store.remove(name, ["a", "b"])
    assert not store.exists(name)
    assert not reopen().exists(name)
    reopen().put(name, {"d": "4"})
    assert reopen().read(name) == {"d": "4"}


def test_a_replica_sees_at_once_the_secrets_of_a_commit_that_the_leader_took(reopen):
    leader, replica = Vault(reopen(), Masker()), Vault(reopen(), Masker())
    for password in ("first", "second"):
        leader.use_git_secrets({DB: {"password": password}})
        replica.forget_git_secrets()
        assert replica.get(DB, "password") == password


def test_a_value_is_read_once_in_a_while_and_a_write_keeps_what_others_added(moto, manager):
    now = [0.0]
    store = SecretsManagerStore("prod", "me", lambda: now[0])
    manager.create_secret(Name="prod/shop/db", SecretString='{"password": "one", "port": 5432}')
    assert [store.get(DB, "password"), store.get(DB, "port")] == ["one", "5432"]
    assert moto.calls == ["secretsmanager:GetSecretValue"]

    manager.put_secret_value(SecretId="prod/shop/db", SecretString='{"password": "two"}')
    now[0] += FRESH
    assert store.get(DB, "password") == "two"

    manager.put_secret_value(SecretId="prod/shop/db", SecretString='{"password": "two", "theirs": "x"}')
    store.put(DB, {"host": "h"})
    assert stored(manager, "prod/shop/db") == {"password": "two", "theirs": "x", "host": "h"}


def test_a_read_that_lags_behind_a_write_loses_no_key(manager):
    store = open_store("aws-secretsmanager", "me")
    store.put(DB, {"host": "h"})
    store.put(DB, {"password": "generated"})
    manager.put_secret_value(SecretId="shop/db", SecretString='{"host": "h"}')

    store.put(DB, {"port": "1"})

    assert stored(manager, "shop/db") == {"host": "h", "password": "generated", "port": "1"}


def test_a_denial_is_never_an_absence(moto, manager):
    moto.fail("secretsmanager:*", 400, "AccessDeniedException", times=math.inf)

    with pytest.raises(SecretStoreError, match=r"shop/db in Secrets Manager .* AccessDenied"):
        open_store("aws-secretsmanager", "me").get(DB, "password")


def test_another_s_secret_is_neither_misread_deleted_nor_restored(manager):
    store = open_store("aws-secretsmanager", "me")
    manager.create_secret(Name="shop/plain", SecretString="hunter2")
    with pytest.raises(SecretStoreError, match="must be key/value pairs") as caught:
        store.get(SecretName("shop", "plain"), "password")
    assert "hunter2" not in str(caught.value)

    manager.create_secret(Name="shop/db", SecretString='{"a": "1"}')
    store.remove(DB, ["a"])
    assert "DeletedDate" not in manager.describe_secret(SecretId="shop/db")
    manager.delete_secret(SecretId="shop/db")
    with pytest.raises(SecretStoreError, match="scheduled for deletion"):
        store.put(DB, {"a": "2"})


def test_another_s_keys_keep_their_types_when_one_is_added(manager):
    manager.create_secret(Name="shop/db", SecretString='{"port": 5432, "tls": {"on": true}}')
    store = open_store("aws-secretsmanager", "me")
    store.put(DB, {"copy": store.get(DB, "port")})
    assert stored(manager, "shop/db") == {"port": 5432, "tls": {"on": True}, "copy": "5432"}


def test_an_empty_value_too_brings_back_a_secret_that_was_emptied(manager):
    store = open_store("aws-secretsmanager", "me")
    store.put(DB, {"a": "1"})
    store.remove(DB, ["a"])
    store.put(DB, {"a": ""})
    assert stored(manager, "shop/db") == {"a": ""}


def test_without_a_region_it_says_which_variable_to_set():
    with pytest.raises(SecretStoreError, match="set AWS_REGION"):
        open_store("aws-secretsmanager", "me")


def test_the_agent_keeps_a_password_and_a_connection_secret_there(trueup, moto, manager):
    trueup.secrets = "aws-secretsmanager"
    trueup.push({"db.yaml": rds("orders", writeConnectionSecretToRef={"name": "db", "namespace": "shop"})})

    (create,) = moto.received("rds:CreateDBInstance")
    password = create.parameters["MasterUserPassword"]
    assert stored(manager, "default/orders-password") == {"password": password}
    assert stored(manager, "shop/db")["password"] == password
    moto.forget()
    assert trueup.actions() == {}
    trueup.once()
    assert moto.writes == []


def test_two_replicas_neither_make_two_passwords_nor_take_one_secret(manager):
    ours, theirs = (Vault(SecretsManagerStore("", "me", lambda: 0), Masker()) for _ in range(2))
    out = SecretName("shop", "out")
    assert (ours.get(DB, "password"), ours.is_published(out, {"host": "a"})) == (None, False)
    ours.obstacle(out, "ours", ["host"])

    password = theirs.generate(DB, "password")
    theirs.publish(out, "theirs", {"host": "b"})

    assert ours.generate(DB, "password") == password
    with pytest.raises(SecretStoreError, match="has just been taken by theirs"):
        ours.publish(out, "ours", {"host": "a"})
