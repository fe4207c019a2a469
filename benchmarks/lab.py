"""One ministack behind the proxy, and processes that can reach nothing else."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil

from benchmarks.proxy import Call, Proxy
from trueup.demo.isolation import cloud_variables, process_environment

SERVERS = Path(__file__).parents[1] / ".servers"
TRUEUP = str(Path(sys.executable).with_name("trueup"))
MIB = 2**20


@dataclass(frozen=True)
class Run:
    seconds: float
    calls: list[Call]
    output: str
    peak_mib: float


class Lab:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder
        self.proxy = Proxy(port)
        self._port = port
        variables = cloud_variables(folder, self.proxy.url, self.proxy.url) | {"CHECKPOINT_DISABLE": "1"}
        # Each run keeps its state in its own folder, as it does by default.
        del variables["TRUEUP_STATE"], variables["TRUEUP_SECRETS"]
        self.environment = process_environment(folder, variables)
        for name in ("home", "tmp"):
            (folder / name).mkdir()

    def ask_emulator(self, method: str, path: str) -> bool:
        connection = HTTPConnection("127.0.0.1", self._port)
        try:
            connection.request(method, f"/_ministack/{path}")
            return connection.getresponse().status == 200
        except ConnectionError:
            return False
        finally:
            connection.close()

    def empty_cloud(self) -> None:
        if not self.ask_emulator("POST", "reset"):
            raise RuntimeError("ministack could not be emptied")
        self.proxy.calls.clear()

    def project(self, files: Mapping[str, str]) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        write(folder, files)
        return folder

    def checkout(self, files: Mapping[str, str]) -> Path:
        """A project that has rested. Trueup reads new files twice, in case one is still being written."""
        folder = self.project(files)
        time.sleep(2)
        return folder

    def run(self, command: Sequence[str], folder: Path, *, weigh: bool = False) -> Run:
        """Weighing takes processor time from the command, so a run is either weighed or timed."""
        with tempfile.TemporaryFile("w+") as output:
            began, peak = time.monotonic(), 0.0
            process = subprocess.Popen(
                command, cwd=folder, env=self.environment, stdout=output, stderr=output
            )
            while weigh and process.poll() is None:
                peak = max(peak, resident_mib(process.pid))
                time.sleep(0.01)
            status, seconds = process.wait(), time.monotonic() - began
            output.seek(0)
            text = output.read()
        if status:
            raise RuntimeError(f"`{' '.join(command)}` ended with status {status}:\n{text[-3000:]}")
        return Run(seconds, self.proxy.since(began), text, peak)

    def count_resources(self, folder: Path) -> int:
        """Those that are Ready and Synced."""
        items = json.loads(self.run([TRUEUP, "get", "managed", "-o", "json"], folder).output)["items"]
        return sum(all(it["status"] == "True" for it in item["status"]["conditions"]) for item in items)


@contextmanager
def opened() -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(prefix="trueup-bench-") as folder:
        port = free_port()
        lab = Lab(Path(folder), port)
        # Unless told otherwise it listens on every interface, opens more ports, and starts containers.
        settings = {
            "BIND_HOST": "127.0.0.1",
            "DOCKER_HOST": "unix:///nonexistent",
            "GATEWAY_PORT": str(port),
            "IOT_MTLS_ENABLED": "0",
            "LOG_LEVEL": "WARNING",
            "SFTP_ENABLED": "0",
        }
        ministack = subprocess.Popen(
            SERVERS / "ministack/bin/ministack",
            env=lab.environment | settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            wait_until(lambda: lab.ask_emulator("GET", "health"), "ministack is up")
            yield lab
        finally:
            ministack.kill()
            ministack.wait()


def write(folder: Path, files: Mapping[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def resident_mib(pid: int) -> float:
    """Of the process and all that it has started."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total / MIB


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], object], what: str, seconds: float = 900, pause: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s in vain until {what}")
        time.sleep(pause)
