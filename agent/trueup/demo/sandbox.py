"""A temporary folder with a Git repository, two emulated clouds, and the real agent between them."""

import json
import os
import re
import shlex
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from trueup.demo import isolation
from trueup.demo.clouds import Clouds
from trueup.demo.processes import DemoFailed, Processes, Signals

DRIFT_SECONDS = 2
AGENT_FLAGS = ("--owner", "shop", "--interval", "500ms", "--drift-interval", f"{DRIFT_SECONDS}s")

# With -P, no file in the working folder can stand in for a module.
_PYTHON = (sys.executable, "-P", "-m")


class Sandbox:
    def __init__(self, folder: Path, processes: Processes, aws_port: int, gcp_port: int) -> None:
        self.folder = folder
        self.checkout = folder / "infra"
        self.processes = processes
        self.clouds = Clouds(aws_port, gcp_port)
        self._remote = folder / "infra.git"

    def publish_sample(self) -> None:
        # Only the contents are copied, since an installed package may be read-only.
        sample = _sample_repo()
        for source in (*sample.rglob("*.yaml"), sample / "README.md"):
            self.write(str(source.relative_to(sample)), source.read_text("utf-8"))
        self.git("init", "--initial-branch=main")
        self.git("init", "--initial-branch=main", "--bare", str(self._remote))
        self.git("remote", "add", "origin", str(self._remote))
        self.commit("Describe the shop's infrastructure")
        self.git("push", "--set-upstream", "origin", "main")

    def start_agent(self) -> None:
        flags = ["--repo", str(self._remote), *AGENT_FLAGS, "--listen", "127.0.0.1:0", "--log-format", "text"]
        self.processes.start("agent", [*_PYTHON, "trueup", "run", *flags])

    def dashboard(self) -> str:
        """The agent says at its start which port it was given."""
        (address,) = re.findall(r"listen=(\S+)", "\n".join(self.agent_log()))
        return f"http://{address}/"

    def agent_log(self) -> list[str]:
        return self.processes.log("agent")

    def trueup(self, *arguments: str, colour: bool = False) -> str:
        env = {**os.environ, "FORCE_COLOR": "1", "TERM": "xterm"} if colour else None
        name = shlex.join(["trueup", *arguments])
        return self.processes.run(name, [*_PYTHON, "trueup", *arguments], self.checkout, env)

    def items(self, *arguments: str) -> list[dict[str, Any]]:
        return list(json.loads(self.trueup(*arguments, "-o", "json"))["items"])

    def git(self, *arguments: str) -> str:
        return self.processes.run(shlex.join(["git", *arguments]), ["git", *arguments], self.checkout)

    def commit(self, message: str) -> None:
        self.git("add", "--all")
        self.git("commit", "--message", message)

    def head(self) -> str:
        return self.git("rev-parse", "HEAD").strip()

    def write(self, path: str, text: str) -> None:
        file = self.checkout / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")

    def edit(self, path: str, old: str, new: str) -> None:
        text = (self.checkout / path).read_text("utf-8")
        if text.count(old) != 1:
            raise DemoFailed(f"the sample repository's {path} should have {old!r} exactly once")
        self.write(path, text.replace(old, new))


@contextmanager
def open_sandbox(signals: Signals) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="trueup-demo-") as name:
        folder = Path(name).resolve()
        aws_port, gcp_port = _free_ports()
        variables = isolation.cloud_variables(
            folder, f"http://127.0.0.1:{aws_port}", f"http://127.0.0.1:{gcp_port}"
        )
        _furnish(folder, variables)

        # Without these machine images, which the demo has no use for, moto's RDS starts a second sooner.
        environment = isolation.process_environment(folder, variables) | {
            "MOTO_EC2_LOAD_DEFAULT_AMIS": "false"
        }
        with isolation.adopted(environment), closing(Processes(folder, signals)) as processes:
            processes.start("moto", [*_PYTHON, "moto.server", "-H", "127.0.0.1", "-p", str(aws_port)])
            processes.start("gcp-emulator", [*_PYTHON, "trueup_gcp.emulator", "--port", str(gcp_port)])
            sandbox = Sandbox(folder, processes, aws_port, gcp_port)
            sandbox.publish_sample()
            processes.wait_for("the emulators to start", lambda: _listens(aws_port) and _listens(gcp_port))
            yield sandbox


def _furnish(folder: Path, variables: dict[str, str]) -> None:
    for name in ("bin", "home", "tmp"):
        (folder / name).mkdir()
    (folder / "env").write_text(isolation.shell_script(folder, variables), "utf-8")

    launcher = folder / "bin" / "trueup"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(_PYTHON)} trueup "$@"\n', "utf-8")
    launcher.chmod(0o755)


def _sample_repo() -> Path:
    """A wheel carries it beside this module. An editable install has it at the root of the checkout."""
    here = Path(__file__).resolve().parent
    for folder in (here, here.parents[2]):
        if (folder / "sample-repo").is_dir():
            return folder / "sample-repo"
    raise DemoFailed(f"sample-repo is missing from {here}; install Trueup again")


def _free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
