"""Large values in a secret store."""

from random import Random

import pytest

from trueup.secrets.safe import PART, StoreSafe
from trueup.secrets.store import DirectoryStore, SecretStoreError, open_store

LARGE, OTHER = (Random(seed).randbytes(2 * PART) for seed in (1, 2))


class Failing(DirectoryStore):
    writes_left = 100

    def put(self, name, data):
        self.writes_left -= 1
        if self.writes_left < 0:
            raise SecretStoreError("down")
        super().put(name, data)


@pytest.mark.parametrize("writes", range(4))
def test_a_save_that_is_cut_short_leaves_the_last_value_whole(tmp_path, writes):
    store = Failing(tmp_path)
    safe = StoreSafe(store, is_writable=True)
    safe.save("shelf", "a", LARGE)
    store.writes_left = writes
    with pytest.raises(SecretStoreError):
        safe.save("shelf", "a", OTHER)
    assert safe.load("shelf", "a") == LARGE


def test_a_missing_part_is_never_taken_for_absence_and_nothing_is_left_behind(tmp_path):
    safe = StoreSafe(DirectoryStore(tmp_path), is_writable=True)
    for value in (LARGE, OTHER, b"small", LARGE):
        safe.save("shelf", "Odd_Name", value)
        assert safe.load("shelf", "Odd_Name") == value
    assert safe.load("shelf", "odd-name") is None

    parts = sorted(tmp_path.glob("*/shelf-*/data"))
    assert len(parts) == 3
    parts[-1].unlink()
    with pytest.raises(SecretStoreError, match="lacks a part"):
        safe.load("shelf", "Odd_Name")
    safe.remove("shelf", "Odd_Name")
    assert list(tmp_path.glob("*/*/data")) == []


@pytest.mark.slow
def test_replicas_see_each_others_value_in_secrets_manager_at_once(moto, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    one, other = (StoreSafe(open_store("aws-secretsmanager", "us"), is_writable=True) for _ in range(2))
    for value in (LARGE, OTHER, LARGE, b"small"):
        one.save("shelf", "a", value)
        assert other.load("shelf", "a") == value
    sizes = [
        len(it.parameters.get("SecretString", ""))
        for it in moto.received()
        if it.operation.endswith("CreateSecret")
    ]
    assert PART < max(sizes) <= 65536
