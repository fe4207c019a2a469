"""`make test-live`: create, change and delete a few cheap resources in a real account.

It is a program and not a test, because pytest here drops all credentials and allows only loopback.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.live import stacks

USAGE = """\
This creates real resources, with the credentials that your SDKs find. Say where:
  make test-live LIVE_AWS_ACCOUNT=123456789012 [LIVE_AWS_REGION=eu-west-1]
  make test-live LIVE_GCP_PROJECT=my-sandbox [LIVE_GCP_REGION=europe-west1]"""
HELD = 3


class Failed(Exception):
    pass


class Run:
    """One repository, state and owner, which no other run or agent shares."""

    def __init__(self, folder):
        self.name = f"trueup-live-{secrets.token_hex(5)}"
        self.folder, self.repo = folder, folder / "repo"
        self.account, self.project = os.environ.get("LIVE_AWS_ACCOUNT"), os.environ.get("LIVE_GCP_PROJECT")
        self.aws_region = os.environ.get("LIVE_AWS_REGION") or "eu-west-1"
        self.gcp_region = os.environ.get("LIVE_GCP_REGION") or "europe-west1"
        self.source = ("--repo", str(self.repo), "--owner", self.name)
        # The caller's own settings could name a real state, repository or forge.
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("TRUEUP_", "GIT_")) or name == "TRUEUP_GCP_ENDPOINT"
        } | {"TRUEUP_STATE": str(folder / "state"), "TRUEUP_SECRETS": str(folder / "secrets")}

    def check_account(self):
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            actual = boto3.Session().client("sts", self.aws_region).get_caller_identity()["Account"]
        except (BotoCoreError, ClientError) as error:
            raise Failed(f"AWS does not say whose the credentials are: {error}") from None
        if actual != self.account:
            raise Failed(f"LIVE_AWS_ACCOUNT is {self.account}, and the credentials are for {actual}")

    def exercise(self):
        for stage in ("created", "changed"):
            self._commit(self._manifests(stage))
            self._converge()
            if changes := self._plan():
                raise Failed(f"the resources were {stage}, and a plan still has changes: {changes}")
            print(f"{len(self._manifests(stage))} resources were {stage}, and a plan shows nothing more.")

    def clean_up(self):
        self._commit([])
        if self._converge(HELD).returncode == HELD:
            for hold in {it["hold"] for it in self._items("holds")}:
                self._trueup("approve", hold)
            self._converge()
        # The cloud's word for it: whatever is still there would not be planned as new.
        self._commit(self._manifests("changed"))
        try:
            created = [it for it in self._plan() if it["action"] == "create"]
        finally:
            self._git("reset", "--hard", "HEAD~")
        if len(created) != len(self._manifests("changed")) or self._items("orphans"):
            raise Failed("some resources are still there")
        print("Everything was deleted.")

    def execute(self, arguments):
        command = [sys.executable, "-m", "trueup", *arguments]
        return subprocess.run(command, env=self.variables, stdout=subprocess.PIPE, text=True)

    def _manifests(self, stage):
        return [
            *(stacks.aws(self.name, self.aws_region, stage) if self.account else ()),
            *(stacks.gcp(self.name, self.gcp_region, stage) if self.project else ()),
        ]

    def _commit(self, manifests):
        self.repo.mkdir(exist_ok=True)
        (self.repo / "stack.yaml").write_text("".join(manifests))
        if self.project:
            (self.repo / "config.yaml").write_text(stacks.gcp_config(self.project))
        self._git("init")
        self._git("add", "--all")
        self._git("commit", "--allow-empty", "--message", f"Have {len(manifests)} resources")

    def _git(self, *arguments):
        author = ("-c", "user.name=Trueup", "-c", "user.email=live@example.com")
        variables = self.variables | {"GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run(
            ["git", *author, *arguments], cwd=self.repo, env=variables, check=True, capture_output=True
        )

    def _converge(self, *tolerated):
        return self._trueup("run", "--once", "--timeout=10m", *self.source, tolerated=tolerated)

    def _plan(self):
        return json.loads(self._trueup("plan", "-o", "json", *self.source).stdout)["changes"]

    def _items(self, what):
        return json.loads(self._trueup("get", what, "-o", "json").stdout)["items"]

    def _trueup(self, *arguments, tolerated=()):
        outcome = self.execute(arguments)
        if outcome.returncode not in (0, *tolerated):
            raise Failed(f"`trueup {arguments[0]}` ended with {outcome.returncode}:\n{outcome.stdout}")
        return outcome


def main(folder=None):
    if not (os.environ.get("LIVE_AWS_ACCOUNT") or os.environ.get("LIVE_GCP_PROJECT")):
        print(USAGE, file=sys.stderr)
        return 2
    run = Run(folder or Path(tempfile.mkdtemp(prefix="trueup-live-")))
    if run.account and not _passes(run.check_account):
        shutil.rmtree(run.folder)
        return 1

    print(
        f"Everything is named {run.name}, or has that as its tag trueup-owner. The state is in {run.folder}."
    )
    try:
        exercised = _passes(run.exercise)
    finally:
        cleaned = _passes(run.clean_up)
        if cleaned:
            shutil.rmtree(run.folder)
        else:
            print(f"Delete by hand what is left of {run.name}. {run.folder} is kept.", file=sys.stderr)
    return 0 if exercised and cleaned else 1


def _passes(step):
    try:
        step()
    except Failed as failure:
        print(f"Failed: {failure}", file=sys.stderr)
        return False
    return True


if __name__ == "__main__":
    sys.exit(main())
