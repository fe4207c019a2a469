"""A running agent on a repository of its own, with its default settings."""

import re
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil

from benchmarks.lab import TRUEUP, Lab, free_port, resident_mib, wait_until, write

_SECRET = "bench"


class Agent:
    def __init__(self, lab: Lab, files: Mapping[str, str]) -> None:
        self.lab = lab
        self.home = lab.project({})
        self._repository = lab.project(files)
        self._port = free_port()
        self._process: subprocess.Popen[bytes] | None = None
        self._git("init", "--quiet", "--initial-branch=next")
        self._git("config", "gc.auto", "0")
        self._git("add", "--all")
        self._git("commit", "--quiet", "--message=Begin")
        self._git("branch", "main")
        self._git("gc", "--quiet")

    @contextmanager
    def running(self, *flags: str) -> Iterator[None]:
        source = [
            "--repo",
            self._repository.as_uri(),
            "--branch=main",
            "--owner=bench",
            f"--listen=127.0.0.1:{self._port}",
        ]
        with (self.home / "log").open("a") as log:
            self._process = process = subprocess.Popen(
                [TRUEUP, "run", *source, *flags],
                cwd=self.home,
                env=self.lab.environment | {"TRUEUP_WEBHOOK_SECRET": _SECRET},
                stderr=log,
            )
        try:
            wait_until(lambda: self._ask("GET", "/readyz") is not None, "the agent is ready", pause=0.5)
            wait_until(lambda: self.metric('sync_state{state="synced"}'), "all is in sync", pause=2)
            yield
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait()

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    def metric(self, name: str) -> float:
        """The sum of the series that begin so."""
        lines = re.findall(rf"(?m)^trueup_{re.escape(name)}.* (\S+)$", self._ask("GET", "/metrics") or "")
        return sum(map(float, lines))

    def cpu(self) -> float:
        """In seconds, with Git's."""
        times = psutil.Process(self.pid).cpu_times()
        # Its own clock is finer than those ticks. The id is as clock_getcpuclockid(3) makes it.
        own = time.clock_gettime((~self.pid << 3) | 2)
        return float(own + times.children_user + times.children_system)

    def memory(self) -> float:
        return resident_mib(self.pid)

    def prepare(self, files: Mapping[str, str]) -> None:
        """Commit on another branch, so that the push takes next to no time."""
        write(self._repository, files)
        self._git("add", *files)
        self._git("commit", "--quiet", "--message=Change")

    def push(self) -> float:
        """Gives the seconds from the webhook to the first write."""
        proxy, began = self.lab.proxy, time.monotonic()
        proxy.written.clear()
        self._git("update-ref", "refs/heads/main", "next")
        self._ask("POST", "/webhook")
        if not proxy.written.wait(60):
            raise TimeoutError(f"a commit led to no write; the log ends:\n{self.log()[-2000:]}")
        return next(call.at for call in proxy.since(began) if call.is_write) - began

    def rest(self) -> float:
        """Wait for a tenth of a second in which it does next to nothing. Gives its CPU time."""
        earlier = self.cpu()
        while True:
            time.sleep(0.1)
            if (now := self.cpu()) - earlier < 0.003:
                return now
            earlier = now

    def log(self) -> str:
        return Path(self.home, "log").read_text()

    def _git(self, *arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=self._repository, env=self.lab.environment, check=True)

    def _ask(self, method: str, path: str) -> str | None:
        if self._process and self._process.poll() is not None:
            raise RuntimeError(f"the agent has ended:\n{self.log()[-2000:]}")
        connection = HTTPConnection("127.0.0.1", self._port)
        try:
            connection.request(method, path, headers={"X-Gitlab-Token": _SECRET})
            reply = connection.getresponse()
            return reply.read().decode() if reply.status < 300 else None
        except (ConnectionError, HTTPException):
            return None
        finally:
            connection.close()
