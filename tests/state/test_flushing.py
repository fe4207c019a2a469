"""What a power cut would leave: only as much of SQLite's log as was flushed."""

import errno
import os
import shutil
from contextlib import closing

import pytest

from tests.support.manifests import aws, topic
from trueup.secrets.vault import Vault
from trueup.state.database import FILE, Database
from trueup.state.errors import StateError
from trueup.state.store import Store


class Disk:
    """Keeps a copy of the state as it was at each flush."""

    def __init__(self, folder, copy):
        self._folder, self._copy = folder, copy
        self.flushes = 0
        self.fails = False

    def flush(self, descriptor):
        assert os.path.samestat(os.fstat(descriptor), (self._folder / f"{FILE}-wal").stat())
        if self.fails:
            raise OSError(errno.EIO, "Input/output error")
        self.flushes += 1
        shutil.rmtree(self._copy, ignore_errors=True)
        self._copy.mkdir()
        for name in (FILE, f"{FILE}-wal"):
            shutil.copy(self._folder / name, self._copy)

    def after_a_power_cut(self):
        with closing(Store(Database(str(self._copy)))) as store:
            return store.everything()


@pytest.fixture
def disk(tmp_path, monkeypatch):
    disk = Disk(tmp_path / "state", tmp_path / "copy")
    monkeypatch.setattr(os, "fdatasync", disk.flush, raising=False)
    return disk


@pytest.fixture
def store(disk, tmp_path):
    with closing(Store(Database(str(tmp_path / "state"), create=True))) as opened:
        yield opened


def test_a_transaction_is_on_disk_when_it_ends_and_a_read_flushes_nothing(store, disk):
    store.change_settings(owner="me")
    flushes = disk.flushes
    assert disk.after_a_power_cut() == store.everything()
    assert disk.flushes == flushes


def test_transactions_that_are_put_off_share_one_flush_even_after_an_error(store, disk):
    flushes = disk.flushes
    with pytest.raises(KeyError), store.database.flushing_later():
        store.change_settings(owner="me")
        store.change_settings(commit="abc")
        raise KeyError
    assert disk.flushes == flushes + 1
    assert disk.after_a_power_cut() == store.everything()


def test_after_one_flush_has_failed_none_is_believed(store, disk):
    disk.fails = True
    with pytest.raises(StateError, match="Input/output error"):
        store.change_settings(owner="me")
    disk.fails = False
    with pytest.raises(StateError, match="Input/output error"):
        store.database.flush()


def test_the_intent_of_each_write_is_on_disk_before_the_cloud_hears_of_it(disk, watched, moto):
    writes = []

    def note(call):
        if call.operation in ("sns:CreateTopic", "sns:SetTopicAttributes", "sns:DeleteTopic"):
            writes.append((call.operation, disk.after_a_power_cut().records == watched.store.records()))

    with moto.watched(note):
        watched.push({"a.yaml": topic("a")})
        watched.push({"a.yaml": topic("a", {"displayName": "A"})})
        watched.store.approve([watched.hold("a")], 0, "the test")
        watched.work()
    assert {operation for operation, _ in writes} == {
        "sns:CreateTopic",
        "sns:SetTopicAttributes",
        "sns:DeleteTopic",
    }
    assert all(is_safe for _, is_safe in writes)


def test_nothing_is_written_to_the_cloud_if_the_intent_cannot_be_flushed(disk, watched, moto):
    watched.repo.commit({"a.yaml": topic("a")})
    watched.engine.sync()
    disk.fails = True
    with pytest.raises(StateError, match="Input/output error"):
        while ticket := watched.engine.queue.take():
            watched.engine.work(ticket)
    assert moto.writes == []


def test_an_id_that_the_cloud_picked_is_on_disk_before_its_secret_is_published(disk, watched, monkeypatch):
    publish, known = Vault.publish, []

    def noting(vault, name, identity, details):
        known.append(identity in [it.place.identity for it in disk.after_a_power_cut().records])
        publish(vault, name, identity, details)

    monkeypatch.setattr(Vault, "publish", noting)
    secret = {"name": "key", "namespace": "default"}
    key = aws("iam", "AccessKey", "key", {"userRef": {"name": "app"}}, writeConnectionSecretToRef=secret)
    watched.repo.commit({"a.yaml": aws("iam", "User", "app", {}) + key})
    watched.work(40)
    assert set(known) == {True}
