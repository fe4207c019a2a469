"""The program behind `make test-live`, on the emulators."""

from subprocess import CompletedProcess

import pytest

from tests.live.run import Run, main
from tests.support.aws import ACCOUNT
from tests.support.trueup import Trueup


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("LIVE_AWS_ACCOUNT", "LIVE_AWS_REGION", "LIVE_GCP_PROJECT", "LIVE_GCP_REGION"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "run").mkdir()
    Trueup(None, tmp_path / "run").begin_long_ago()
    return tmp_path / "run"


def in_this_process(run, arguments):
    """So many processes would take long to import the SDKs. The last test has real ones."""
    outcome = Trueup(None, run.folder)(*arguments)
    return CompletedProcess(arguments, outcome.status, outcome.out)


def test_it_calls_nothing_unless_told_where(moto, gcp, folder, capsys):
    assert main(folder) == 2
    assert "LIVE_AWS_ACCOUNT" in capsys.readouterr().err
    assert moto.calls == gcp.calls == []


def test_it_leaves_another_account_alone(moto, folder, monkeypatch, capsys):
    monkeypatch.setenv("LIVE_AWS_ACCOUNT", "999999999999")
    assert main(folder) == 1
    assert f"the credentials are for {ACCOUNT}" in capsys.readouterr().err
    assert moto.calls == ["sts:GetCallerIdentity"]


@pytest.mark.slow
def test_it_creates_changes_and_deletes_in_both_clouds(moto, gcp, folder, monkeypatch):
    monkeypatch.setattr(Run, "execute", in_this_process)
    monkeypatch.setenv("LIVE_AWS_ACCOUNT", ACCOUNT)
    monkeypatch.setenv("LIVE_GCP_PROJECT", gcp.project)

    assert main(folder) == 0
    assert {"ec2:CreateVpc", "ec2:CreateTags", "ec2:DeleteVpc", "dynamodb:DeleteTable"} <= set(moto.writes)
    assert {f"storage.buckets.{verb}" for verb in ("insert", "patch", "delete")} <= set(gcp.writes)
    assert moto.client("s3").list_buckets()["Buckets"] == moto.client("iam").list_roles()["Roles"] == []
    assert not (gcp.cloud.topics.by_name or gcp.cloud.repositories.by_name or folder.exists())


@pytest.mark.slow
def test_it_cleans_up_when_interrupted(gcp, folder, monkeypatch):
    interruptions = [KeyboardInterrupt]

    def execute(run, arguments):
        if arguments[0] == "plan" and interruptions:
            raise interruptions.pop()
        return in_this_process(run, arguments)

    monkeypatch.setattr(Run, "execute", execute)
    monkeypatch.setenv("LIVE_GCP_PROJECT", gcp.project)

    with pytest.raises(KeyboardInterrupt):
        main(folder)
    assert "storage.buckets.insert" in gcp.writes
    assert not (gcp.cloud.buckets.by_name or gcp.cloud.topics.by_name or folder.exists())


@pytest.mark.slow
def test_after_a_failure_it_deletes_what_it_can_and_names_what_is_left(gcp, folder, monkeypatch, capsys):
    monkeypatch.setenv("LIVE_GCP_PROJECT", gcp.project)
    gcp.fail("pubsub.projects.subscriptions.create", 403, "forbidden", times=99)
    gcp.fail("storage.buckets.delete", 403, "forbidden", times=99)

    assert main(folder) == 1
    (bucket,) = gcp.cloud.buckets.by_name
    assert f"Delete by hand what is left of {bucket}" in capsys.readouterr().err
    assert "pubsub.projects.topics.delete" in gcp.writes
    assert not (gcp.cloud.topics.by_name or gcp.cloud.repositories.by_name)
    assert folder.exists()
