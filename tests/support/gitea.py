"""A real Gitea on loopback. ada owns the repository, trueup may write to it, and eve may only read."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.support.servers import free_port, program, unprivileged
from tests.support.trueup import eventually

PASSWORD = "dummy-password-1"
SETTINGS = """
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, url):
        self.url = url
        self.clone_url = f"{url}/ada/infra.git"
        self.repo = "/repos/ada/infra"

    def call(self, method, path, body=None, *, user="ada"):
        reply = httpx.request(
            method, f"{self.url}/api/v1{path}", json=body, auth=(user, PASSWORD), timeout=60
        )
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def token(self):
        """With no more than docs/pull-requests.md asks for."""
        body = {"name": "agent", "scopes": ["write:repository", "write:issue", "read:user"]}
        return self.call("POST", "/users/trueup/tokens", body, user="trueup")["sha1"]

    def push(self, repo, ref, *options, user="ada"):
        repo.git(
            "push", "--quiet", *options, self.clone_url.replace("//", f"//{user}:{PASSWORD}@"), f"HEAD:{ref}"
        )

    def open(self, branch, title="A change"):
        # Gitea takes note of a first push in the background.
        eventually(lambda: not self.call("GET", self.repo)["empty"])
        return self.call("POST", f"{self.repo}/pulls", {"head": branch, "base": "main", "title": title})[
            "number"
        ]

    def merge(self, number):
        url = f"{self.url}/api/v1{self.repo}/pulls/{number}/merge"
        # It refuses while it is still checking for conflicts.
        eventually(
            lambda: httpx.post(url, json={"Do": "merge"}, auth=("ada", PASSWORD), timeout=60).is_success
        )
        return self.call("GET", f"{self.repo}/pulls/{number}")["merge_commit_sha"]

    def statuses(self, commit):
        items = self.call("GET", f"{self.repo}/statuses/{commit}")
        return [
            (it["context"], it["status"], it["description"]) for it in sorted(items, key=lambda it: it["id"])
        ]

    def outcome(self, commit):
        """Waits for it."""
        return eventually(lambda: [it for it in self.statuses(commit)[-1:] if it[1] != "pending"])[0]

    def comments(self, number):
        return [it["body"] for it in self.call("GET", f"{self.repo}/issues/{number}/comments")]


@contextmanager
def running_gitea():
    with unprivileged() as (folder, as_server):
        # A copy, since the checkout may be where its user cannot go.
        command = [*as_server, shutil.copy(program("gitea"), folder), "--config", folder / "app.ini"]
        port = free_port()
        (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port))
        (folder / "app.ini").chmod(0o666)
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        options = {"cwd": folder, "env": environment, "stdout": subprocess.DEVNULL}

        subprocess.run([*command, "migrate"], check=True, **options)
        for name in ("ada", "trueup", "eve"):
            person = ["--username", name, "--password", PASSWORD, "--email", f"{name}@example.com"]
            subprocess.run(
                [*command, "admin", "user", "create", *person, "--must-change-password=false"],
                check=True,
                **options,
            )
        with subprocess.Popen([*command, "web"], **options) as server:
            try:
                gitea = Gitea(f"http://127.0.0.1:{port}")
                eventually(lambda: _is_up(server, gitea.url))
                gitea.call(
                    "POST", "/user/repos", {"name": "infra", "default_branch": "main", "private": True}
                )
                gitea.call("PUT", f"{gitea.repo}/collaborators/trueup", {"permission": "write"})
                gitea.call("PUT", f"{gitea.repo}/collaborators/eve", {"permission": "read"})
                yield gitea
            finally:
                server.kill()


def _is_up(server, url):
    assert server.poll() is None, "Gitea has ended"
    try:
        return httpx.get(f"{url}/api/healthz").is_success
    except httpx.TransportError:
        return False


@pytest.fixture
def gitea():
    with running_gitea() as server:
        yield server
