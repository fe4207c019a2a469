"""What no test here can start is at least held to the real command line."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml

from tests.support.variables import unknown_variables
from trueup.cli.main import app

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.mark.parametrize("name", ["Dockerfile", "compose.yaml", "trueup.service"])
def test_every_variable_is_one_that_the_agent_reads(name):
    named = re.findall(r"TRUEUP_[A-Z_]+", (DEPLOY / name).read_text())

    assert named
    assert unknown_variables(named) == set()


@pytest.mark.parametrize("name", ["git-sync.yaml", "application.yaml"])
def test_a_sidecar_s_arguments_are_accepted(name):
    *_, deployment = yaml.safe_load_all((DEPLOY / "sidecars" / name).read_text())
    (agent,) = [it for it in deployment["spec"]["template"]["spec"]["containers"] if it["name"] == "trueup"]
    command, *flags = agent["args"]

    context = typer.main.get_command(app).commands[command].make_context(command, flags)

    assert context.params["owner"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "trueup.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/trueup/bin/trueup", sys.executable))

    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
