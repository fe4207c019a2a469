"""The safety rules, for a Workspace run by the real OpenTofu."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from tests.support.compositions import READY, api, claim, patched, patches
from tests.support.manifests import named
from tests.support.trueup import eventually
from tests.support.workspaces import config, running, thing, workspace
from trueup_tofu.workspace.bench import Bench

pytestmark = pytest.mark.slow


def app(*things, **rest):
    return {"app.yaml": workspace("".join(things), **rest)}


def version(name, number):
    return thing(name, more=f"triggers_replace = {number}")


def hold_id(trueup):
    (only,) = {item["hold"] for item in trueup.get("holds") if not item["approved"]}
    return only


def test_an_approval_fits_one_set_of_losses_once(trueup, tofu):
    trueup.push(app(version("a", 1), thing("b"), thing("c")))
    made = tofu.ids()

    trueup.repo.commit(app(version("a", 2), thing("b"), thing("c")))
    plan = trueup.plan()
    assert plan["hold"]["reason"] == "Workspace/app replaces terraform_data.a"
    assert plan["changes"][0]["held"]
    assert plan["hold"]["id"] in trueup.once(status=3).out
    assert trueup.condition("workspace", "Ready")["status"] == "True"

    # Approved, and then Git asks for more before the agent gets to it.
    trueup.approve()
    forgets = "removed {\n from = terraform_data.c\n lifecycle { destroy = false }\n}\n"
    out = trueup.push(
        app(version("a", 2), forgets), f"More\n\nTrueup-Approve: {plan['hold']['id']}", status=3
    ).out
    assert "destroys terraform_data.b" in out and "forgets terraform_data.c" in out
    assert (tofu.ids(), tofu.applies) == (made, 1)

    approval = f"Approve\n\nTrueup-Approve: {hold_id(trueup)}"
    trueup.push({}, approval)
    assert tofu.ids().keys() == {"a"} and tofu.ids()["a"] != made["a"]
    assert trueup.get("holds") == []

    # The same words as the first time, and another object.
    trueup.push(app(version("a", 3)), f"Again\n\nTrueup-Approve: {plan['hold']['id']}", status=3)
    trueup.push(app(version("a", 2)), "Take it back")
    assert (trueup.get("holds"), tofu.applies) == ([], 2)


def test_an_approval_does_not_cover_a_loss_that_comes_without_a_commit(trueup, tofu, tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("1")
    other = version("b", f'file("{outside}")')
    trueup.push(app(version("a", 1), other))
    trueup.push(app(version("a", 2), other), status=3)
    trueup.approve()

    outside.write_text("2")
    assert "replaces terraform_data.b" in trueup.once(status=3).out
    assert tofu.applies == 1


def test_what_goes_missing_is_drift_unless_the_manifest_has_changed(trueup, tofu, monkeypatch):
    trueup.push(app(thing("a")))
    real = Bench.plan

    def finding_nothing(bench, **how):
        """As with a cloud's plugin. Nothing can happen to a `terraform_data`."""
        plan = real(bench, **how)
        (only,) = plan["resource_changes"]
        plan["resource_drift"] = [only | {"change": only["change"] | {"actions": ["delete"], "after": None}}]
        only["change"] |= {"actions": ["create"], "before": None}
        return plan

    monkeypatch.setattr(Bench, "plan", finding_nothing)
    plan = trueup.plan()
    assert (plan["changes"][0]["reason"], plan["hold"]) == ("drift", None)
    trueup.repo.commit({"config.json": config(configuration="# another account")})
    assert "forgets terraform_data.a, which it no longer finds" in trueup.plan()["hold"]["reason"]


def test_it_is_orphaned_renamed_and_purged_with_its_state(trueup, tofu, tmp_path, monkeypatch):
    module = thing(
        "a", more=f'provisioner "local-exec" {{\n when = destroy\n command = "touch {tmp_path}/gone"\n}}'
    )
    trueup.push(app(module))
    made = tofu.ids()

    out = trueup.push({"app.yaml": workspace(module, "new")}, status=3).out
    assert "creates an empty Workspace/new while Workspace/app is removed" in out
    trueup.push({"app.yaml": workspace(module, "new", annotations=named("app"), namespace="web")})
    trueup.push({"app.yaml": None})
    assert (trueup.names("orphans"), tofu.ids(), tofu.applies) == (["new"], made, 1)

    monkeypatch.delenv("TRUEUP_ALLOW_CODE")
    assert "--allow-code" in trueup("purge", "workspace/new", "--yes").err
    assert not (tmp_path / "gone").exists()
    assert trueup("purge", "workspace/new", "--yes", "--allow-code").status == 0
    assert (tmp_path / "gone").exists() and not tofu.file().exists()


def test_a_lost_state_makes_no_duplicate_and_no_deletion(trueup, tofu):
    trueup.push(app(thing("a"), deletionPolicy="Delete"))
    first = tofu.kept()
    trueup.push(app(thing("a"), thing("b"), deletionPolicy="Delete"))
    state = tofu.kept()

    shutil.rmtree(trueup.state)
    assert "belongs to the owner 'platform'" in trueup("plan", "--repo", trueup.repo.url, "--owner=other").out
    trueup.once()

    tofu.keep(first)
    assert "may create terraform_data.b a second time, since its state is older" in trueup.once(status=3).out
    tofu.file().unlink()
    assert "the state of Workspace/app existed and has vanished" in trueup.once(status=3).out
    shutil.rmtree(trueup.state)
    assert "the state of Workspace/app existed and has vanished" in trueup.once(status=3).out
    tofu.keep(state)
    trueup.once()
    assert (tofu.kept(), tofu.applies, trueup.get("holds")) == (state, 2, [])

    # With all of it gone, nothing may claim that it was destroyed.
    shutil.rmtree(trueup.secrets)
    trueup.push({"app.yaml": None}, status=3)
    trueup.approve()
    assert "so nothing can be destroyed" in trueup.once(status=1).out


class Slow:
    """An agent in the middle of an apply, which goes on until it is let go."""

    def __init__(self, trueup, folder):
        self._go, pid = folder / "go", folder / "pid"
        wait = f"echo $PPID > {pid}; while test -d {folder} -a ! -e {self._go}; do sleep 0.05; done"
        trueup.repo.commit(app(thing("a"), thing("b", "terraform_data.a.id", running(wait))))
        self.agent = trueup.start()
        self.pid = int(eventually(lambda: pid.exists() and pid.read_text().strip()))

    def kill_agent(self):
        self.agent.kill()
        self.agent.wait()

    def let_go(self):
        self._go.touch()


@pytest.fixture
def slow(trueup, tofu, tmp_path):
    slow = Slow(trueup, tmp_path)
    yield slow
    slow.let_go()


def test_a_run_outlives_a_killed_agent_and_its_lost_state(trueup, tofu, slow):
    slow.kill_agent()
    shutil.rmtree(trueup.state)
    assert "a run of it is under way" in trueup.plan()["changes"][0]["reason"]
    slow.let_go()
    trueup.once()
    assert (tofu.ids().keys(), tofu.applies, tofu.folders) == ({"a", "b"}, 1, [])


def test_a_stop_makes_the_run_save_its_state(trueup, tofu, slow):
    trueup.stop(slow.agent)
    assert "a" in tofu.ids() and tofu.folders == []
    assert tofu.kept("notes")["run"]["outcome"] == "cut off"


def test_a_run_that_is_lost_with_its_machine_is_waited_for_and_then_asked_about(trueup, tofu, slow):
    slow.kill_agent()
    os.killpg(os.getpgid(slow.pid), signal.SIGKILL)
    slow.let_go()
    (folder,) = map(Path, tofu.folders)
    shutil.rmtree(folder)
    assert "a run of it began elsewhere" in trueup.plan()["changes"][0]["reason"]

    notes = tofu.kept("notes")
    notes["run"]["alive_at"] = time.time() - 3600
    tofu.keep(notes, "notes")
    # The failure is told once, unless the agent died before it had noted the operation.
    trueup("run", "--once", "--repo", trueup.repo.url)
    assert "may create terraform_data.a a second time, since a run was cut off" in trueup.once(status=3).out
    assert tofu.applies == 1
    trueup.approve()
    trueup.once()
    assert tofu.ids().keys() == {"a", "b"}


def test_a_tofu_that_is_killed_leaves_its_creates_in_doubt(trueup, tofu, slow):
    os.kill(slow.pid, signal.SIGKILL)
    eventually(lambda: trueup.logged("tofu apply was cut off"))
    trueup.stop(slow.agent)
    assert "may create terraform_data.b a second time" in trueup.once(status=3).out


def test_nothing_runs_without_the_flag(trueup, tofu, monkeypatch):
    monkeypatch.delenv("TRUEUP_ALLOW_CODE")
    assert "give --allow-code or set TRUEUP_ALLOW_CODE" in trueup.push(app(thing("a")), status=1).out
    plan = trueup("plan", "--repo", trueup.repo.url)
    assert plan.status == 1 and "--allow-code" in plan.out
    assert trueup("validate", trueup.repo.path).status == 0
    assert tofu.calls == []


@pytest.mark.parametrize("has_state", [True, False])
def test_a_pull_request_never_runs_it(trueup, tofu, has_state):
    gone = workspace(thing("a"), "gone", deletionPolicy="Delete")
    base = trueup.repo.commit({"app.yaml": workspace("./tf"), "tf/main.tf": thing("a"), "gone.yaml": gone})
    if has_state:
        trueup.once()
    calls = tofu.calls
    composed = api(patches(patched("module", workspace(thing("a")))), READY)
    trueup.repo.commit({"tf/main.tf": thing("b"), "gone.yaml": None, **composed, "c.yaml": claim("c")})

    where = ("--dir", trueup.repo.path, "--owner", trueup.owner, "--base", base)
    comment = trueup("plan", *where, "--pull-request", "-o", "markdown")
    assert comment.status == 0, comment.err
    assert "1 to delete, 1 to update, 1 to create; 2 not planned; held for approval" in comment.out
    assert "it was not planned: it is code, which a pull request never runs" in comment.out
    assert "tf/main.tf" in comment.out
    assert tofu.calls == calls
