"""The demo as a newcomer runs it: a process of its own, in a shell that is set up for real work."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.trueup import eventually


@pytest.fixture
def decoy():
    """Where every ambient setting points. It accepts nothing, so a connection stays in its backlog."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture
def ambient(tmp_path, decoy):
    url = f"http://127.0.0.1:{decoy.getsockname()[1]}"
    home = tmp_path / "home"
    (home / ".aws").mkdir(parents=True)
    (home / ".aws" / "config").write_text(
        f"[default]\nendpoint_url={url}\n[profile work]\nendpoint_url={url}\n"
    )
    (home / ".gitconfig").write_text("[commit]\ngpgsign=true\n[gpg]\nprogram=false\n")
    (tmp_path / "temp files").mkdir()

    addresses = ["AWS_ENDPOINT_URL", "TRUEUP_GCP_ENDPOINT", "STORAGE_EMULATOR_HOST", "TRUEUP_REPO"]
    addresses += [f"AWS_ENDPOINT_URL_{service}" for service in ("IAM", "RDS", "S3", "SNS", "SQS", "STS")]
    addresses += ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"]
    return {
        **os.environ,
        **dict.fromkeys(addresses, url),
        "NO_PROXY": "",
        "no_proxy": "",
        "HOME": str(home),
        "TMPDIR": str(tmp_path / "temp files"),
        "AWS_PROFILE": "work",
        "AWS_CONFIG_FILE": str(home / ".aws" / "config"),
        "GIT_CONFIG_GLOBAL": str(home / ".gitconfig"),
        "GIT_DIR": str(home / "other.git"),
        "TRUEUP_STATE": str(home / "state"),
        "TRUEUP_OWNER": "production",
        "TRUEUP_OBSERVE_ONLY": "true",
        "FORCE_COLOR": "",
    }


class Demo:
    def __init__(self, folder, environment):
        self._folder = folder
        self._environment = environment
        self._output = folder / "output"
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "trueup", "demo", "--keep"],
                cwd=folder,
                env=environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._output.read_text()

    def wait_until_it_says(self, text):
        eventually(lambda: text in self.output or self.process.poll() is not None, seconds=150)
        assert text in self.output, self.output

    def in_another_terminal(self, *commands):
        result = subprocess.run(
            ["sh", "-ec", "\n".join(commands)],
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def assert_nothing_is_left(self):
        assert not list((self._folder / "temp files").iterdir())
        with pytest.raises(ProcessLookupError):
            os.killpg(self.process.pid, 0)


@pytest.fixture
def demo(tmp_path, ambient):
    running = Demo(tmp_path, ambient)
    yield running
    if running.process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(running.process.pid, signal.SIGKILL)
        running.process.wait()


@pytest.mark.slow
def test_it_runs_to_its_end_in_isolation_and_its_instructions_work(demo, decoy, tmp_path):
    demo.wait_until_it_says("Press Ctrl-C")
    story, instructions = demo.output.split("Your turn")
    for shown in (
        "7/7",
        "visibilityTimeoutSeconds: 30 -> 120",
        "drift repair",
        "aws/orders-db.yaml:",
        "instance.rds.aws/orders",
        "trueup approve",
    ):
        assert shown in story

    assert "The dashboard is at http://127.0.0.1:" in instructions
    enter, *commands = [line.strip() for line in instructions.splitlines() if line.startswith("    ")]
    assert 'tags.team: "shop" -> "web"' in demo.in_another_terminal(enter, *commands)

    def items(what):
        return json.loads(demo.in_another_terminal(enter, f"trueup get {what} -o json"))["items"]

    eventually(lambda: items("bucket/acme-uploads")[0]["status"]["atProvider"]["tags"]["team"] == "web")
    eventually(lambda: not items("orphans"))

    demo.process.terminate()
    assert demo.process.wait(30) == 0, demo.output
    demo.assert_nothing_is_left()
    assert sorted(path.name for path in (tmp_path / "home").iterdir()) == [".aws", ".gitconfig"]
    with pytest.raises(BlockingIOError):
        decoy.accept()


def test_ctrl_c_in_the_middle_leaves_nothing(demo):
    demo.wait_until_it_says("$ trueup run")

    os.killpg(demo.process.pid, signal.SIGINT)

    assert demo.process.wait(30) == 130, demo.output
    assert "Traceback" not in demo.output
    demo.assert_nothing_is_left()
