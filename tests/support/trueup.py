"""The real command line, on a real repository: in this process for speed, or as a process of its own."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import pytest

from tests.support.caches import remember_commands
from trueup.cli.main import main
from trueup.state.database import open_database
from trueup.state.store import Store

OWNER = "platform"


def eventually(condition, seconds=60):
    """Wait until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Trueup:
    def __init__(self, repo, folder):
        self.repo = repo
        self.state = folder / "state"
        self.secrets = folder / "secrets"
        self.log = folder / "agent.log"
        self.cache = None
        self.owner = OWNER
        self._processes = []
        remember_commands()

    @property
    def variables(self):
        places = {"TRUEUP_STATE": self.state, "TRUEUP_SECRETS": self.secrets, "TRUEUP_CACHE": self.cache}
        return {name: str(place) for name, place in places.items() if place} | {"COLUMNS": "200"}

    def __call__(self, *arguments, stdin=""):
        out, err, status = io.StringIO(), io.StringIO(), 0
        with (
            patch.dict(os.environ, self.variables),
            patch.object(sys, "argv", ["trueup", *map(str, arguments)]),
            patch.object(sys, "stdin", io.StringIO(stdin)),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                main()
            except SystemExit as stop:
                status = stop.code or 0
        assert "Traceback" not in err.getvalue(), err.getvalue()
        return Outcome(status, out.getvalue(), err.getvalue())

    def begin_long_ago(self):
        """Start from an empty state that is too old to make a create wait for an intent that was lost."""
        with closing(Store(open_database(str(self.state), create=True))) as store:
            store.change_settings(began=time.time() - 3600)

    def once(self, *flags, status=0):
        outcome = self(
            "run", "--once", "--timeout=90s", "--repo", self.repo.url, "--owner", self.owner, *flags
        )
        assert outcome.status == status, outcome.out + outcome.err
        return outcome

    def push(self, files, message="change", *, status=0):
        """Commit, and converge."""
        self.repo.commit(files, message)
        return self.once(status=status)

    def plan(self, *flags):
        return self("plan", "--repo", self.repo.url, "--owner", self.owner, "-o", "json", *flags).json

    def actions(self, *flags):
        return {change["name"]: change["action"] for change in self.plan(*flags)["changes"]}

    def get(self, *what):
        return self("get", *what, "-o", "json").json["items"]

    def names(self, what):
        return [item["metadata"]["name"] for item in self.get(what)]

    def condition(self, what, name="Synced"):
        (item,) = self.get(what)
        return next(it for it in item["status"]["conditions"] if it["type"] == name)

    def history(self):
        return self("history", "-o", "json").json["items"]

    def approve(self):
        (hold,) = {item["hold"] for item in self.get("holds") if not item["approved"]}
        assert self("approve", hold).status == 0

    def put_secret(self, path, value):
        (self.secrets / path).parent.mkdir(parents=True, exist_ok=True)
        (self.secrets / path).write_text(value)

    def secret(self, path):
        return (self.secrets / path).read_text()

    def start(self, *flags):
        """The long-running agent, quick to notice commits and drift."""
        source = () if "--dir" in flags else ("--repo", self.repo.url)
        usual = ("--owner", self.owner, "--interval=100ms", "--drift-interval=300ms", "--listen=127.0.0.1:0")
        with self.log.open("a") as log:
            command = [sys.executable, "-m", "trueup", "run", *source, *usual, *map(str, flags)]
            process = subprocess.Popen(command, env=os.environ | self.variables, stdout=log, stderr=log)
        self._processes.append(process)
        return process

    def logged(self, text):
        return [line for line in self.log.read_text().splitlines() if text in line]

    def stop(self, process):
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0, self.log.read_text()

    def use(self, database):
        """Keep the state in PostgreSQL."""
        self.state, self.cache = database, self.log.parent / "cache"

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        if self.log.exists():
            print(self.log.read_text())


@pytest.fixture
def trueup(repo, tmp_path):
    driver = Trueup(repo, tmp_path)
    yield driver
    driver.close()
