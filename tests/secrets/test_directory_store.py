"""Who can read the directory store's files, and that none is ever seen half-written."""

import errno
import os
import stat
import subprocess

import pytest

from tests.support.servers import unprivileged
from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName
from trueup.secrets.store import DirectoryStore, SecretStoreError

DB = SecretName("shop", "db")


def modes(root, name):
    folder = root / name.namespace / name.name
    return [stat.S_IMODE(it.stat().st_mode) & 0o777 for it in (folder, folder / "password")]


@pytest.mark.parametrize("umask", [0, 0o077])
def test_only_a_namespace_that_is_set_up_for_a_group_is_shared(tmp_path, umask):
    folders = {"shop": 0o2770, "by-hand": 0o755, RESERVED_NAMESPACE: 0o2770}
    tmp_path.chmod(0o2770)
    for name, mode in folders.items():
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(mode)
    names = [SecretName(namespace, "db") for namespace in (*folders, "new")]

    earlier = os.umask(umask)
    try:
        for name in names:
            DirectoryStore(tmp_path).put(name, {"password": "x"})
    finally:
        os.umask(earlier)

    assert [modes(tmp_path, name) for name in names] == [[0o750, 0o640], *[[0o700, 0o600]] * 3]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_of_the_group_reads_its_secret_and_no_other():
    with unprivileged() as (root, as_application):
        (root / "shop").mkdir()
        os.chown(root / "shop", -1, root.stat().st_gid)
        (root / "shop").chmod(0o2750)
        for namespace in ("shop", "bank"):
            DirectoryStore(root).put(SecretName(namespace, "db"), {"password": namespace})

        command = [*as_application, "cat", "shop/db/password", "bank/db/password"]
        done = subprocess.run(command, capture_output=True, cwd=root)

    assert (done.stdout, done.returncode) == (b"shop", 1)


def test_a_write_that_fails_leaves_the_old_value_and_nothing_else(tmp_path, monkeypatch):
    store = DirectoryStore(tmp_path)
    store.put(DB, {"password": "old"})

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SecretStoreError, match="No space left"):
        store.put(DB, {"password": "new"})

    assert {it.name: it.read_text() for it in (tmp_path / "shop/db").iterdir()} == {"password": "old"}


def test_what_a_crash_left_goes_with_the_secret(tmp_path):
    store = DirectoryStore(tmp_path)
    store.put(DB, {"password": "x"})
    (tmp_path / "shop/db/..aside").write_text("half a pass")

    store.remove(DB, ["password"])

    assert not (tmp_path / "shop/db").exists()
