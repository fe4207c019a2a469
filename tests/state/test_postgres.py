"""The commands on a state in PostgreSQL, and moving one there."""

import pytest

from tests.support.manifests import bucket, rds, topic
from tests.support.postgres import PASSWORD
from tests.support.servers import free_port

pytestmark = pytest.mark.slow


def test_a_state_moves_whole_and_its_folder_is_closed(trueup, moto, database):
    files = {
        "db.yaml": rds("orders", deletionPolicy="Delete"),
        "logs.yaml": bucket("logs"),
        "t.yaml": topic("t"),
    }
    trueup.push(files)
    trueup.push({"db.yaml": None, "logs.yaml": None}, status=3)
    before, folder = [trueup.get(it) for it in ("managed", "orphans", "holds")], trueup.state
    history = trueup.history()

    outcome = trueup("move-state", "--to", database)

    assert "with 3 records" in outcome.out
    assert PASSWORD not in outcome.out + (folder / "moved").read_text()
    assert "was moved to postgresql://127.0.0.1" in trueup.once(status=1).err
    trueup.use(database)
    assert [trueup.get(it) for it in ("managed", "orphans", "holds")] == before
    assert trueup.history() == history

    moto.forget()
    trueup.approve()
    trueup.push({"t.yaml": topic("t", {"displayName": "T"})})
    assert trueup("purge", "bucket/logs", "--yes").status == 0
    assert sorted(moto.writes) == ["rds:DeleteDBInstance", "s3:DeleteBucket", "sns:SetTopicAttributes"]
    assert len(trueup.history()) == len(history) + 2


def test_a_state_is_not_moved_onto_another(trueup, moto, database):
    trueup.push({"a.yaml": topic("a")})
    folder = trueup.state
    trueup.use(database)
    trueup.once()

    outcome = trueup("move-state", "--state", folder, "--to", database)

    assert "already holds a state; nothing was moved" in outcome.err
    assert trueup("get", "managed", "--state", folder).status == 0


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda url: url, "is not set up; start with `trueup run`"),
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}x"), "password authentication failed"),
        (lambda url: url.rpartition(":")[0] + f":{free_port()}/x", "cannot connect to the state"),
        (lambda url: url.rpartition(":")[0] + ":port/x", "--state must read like"),
        (lambda url: url.replace(PASSWORD, f"x@{PASSWORD}"), "write an @ in the password as %40"),
        (lambda url: url.replace(PASSWORD, f"x@y/{PASSWORD}"), "write an @ in the password as %40"),
        (lambda url: url.replace("postgresql", "mysql"), "a URL that begins with postgresql://"),
    ],
)
def test_a_url_that_does_not_serve_is_explained_without_its_password(trueup, database, spoil, error):
    outcome = trueup("get", "managed", "--state", spoil(database))

    assert (outcome.status, error in outcome.err, PASSWORD in outcome.err) == (1, True, False), outcome.err
