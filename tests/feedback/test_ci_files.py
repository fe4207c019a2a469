"""The files under deploy/ci."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.forges import TOKEN
from tests.support.manifests import topic
from tests.support.servers import program

pytestmark = pytest.mark.slow

CI = Path(__file__).parents[2] / "deploy/ci"


def run_script(script, folder, variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | variables | {"PATH": path}
    return subprocess.run(["bash", "-ec", script], cwd=folder, env=environment).returncode


def test_the_workflow_passes_actionlint():
    shellcheck = program("actionlint", "shellcheck")
    subprocess.run([program("actionlint"), "-shellcheck", shellcheck, CI / "github-actions.yml"], check=True)


def test_the_workflows_plan_step_plans_the_merge(trueup, repo, github, moto, tmp_path):
    trueup.push({"a.yaml": topic("a", deletionPolicy="Delete"), "b.yaml": topic("b")})
    github.merge(github.open({"a.yaml": None}))
    workflow = yaml.safe_load((CI / "github-actions.yml").read_text())
    (step,) = [it for it in workflow["jobs"]["plan"]["steps"] if it.get("id") == "plan"]
    assert run_script(step["run"], repo.path, workflow["env"] | {"RUNNER_TEMP": str(tmp_path)}) == 0
    assert (tmp_path / "plan.md").read_text().startswith("### Trueup plan for `platform`: 1 to delete\n")


def test_the_gitlab_job_plans_the_merge_and_keeps_one_note(trueup, repo, gitlab, moto, tmp_path):
    repo.commit({"a.yaml": topic("a")})
    number = gitlab.open({"new.yaml": topic("new")})
    trueup.push({"b.yaml": topic("b", deletionPolicy="Delete")})
    job = yaml.safe_load((CI / "gitlab-ci.yml").read_text())["trueup-plan"]
    variables = job["variables"] | {
        "CI_API_V4_URL": gitlab.url + gitlab.prefix,
        "CI_MERGE_REQUEST_IID": str(number),
        "CI_MERGE_REQUEST_PROJECT_ID": "acme%2Finfra",
        "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "acme%2Finfra",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "TRUEUP_NOTE_TOKEN": TOKEN,
        "TMPDIR": str(tmp_path),
    }

    def run_job():
        checkout = tmp_path / gitlab.head(number)
        repo.git("clone", "--quiet", repo.url, str(checkout))
        repo.git("-C", str(checkout), "switch", "--detach", gitlab.head(number))
        return run_script("\n".join(job["script"]), checkout, variables)

    assert run_job() == 0
    assert "`platform`: 1 to create\n" in gitlab.bodies(number)[0]
    gitlab.push(number, {"new.yaml": topic("new", {"wrong": 1})})
    assert run_job() == 1
    (note,) = gitlab.bodies(number)
    assert "#### Errors" in note
