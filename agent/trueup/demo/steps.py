"""The story. Each step acts as a person would, and then asks the cloud itself whether the promise held."""

import shlex
from collections.abc import Callable
from typing import Any

from trueup.demo.narrator import Narrator
from trueup.demo.processes import DemoFailed
from trueup.demo.sandbox import AGENT_FLAGS, DRIFT_SECONDS, Sandbox
from trueup.spelling import listing

_NEW_QUEUE = """\
apiVersion: sqs.aws.m.upbound.io/v1beta1
kind: Queue
metadata:
  name: invoices
  namespace: shop
spec:
  forProvider:
    region: eu-west-1
    name: invoices
"""

_NEW_CLAIM = """\
apiVersion: platform.example.com/v1alpha1
kind: PostgresInstance
metadata:
  name: billing
  namespace: shop
spec:
  parameters:
    size: small
    region: europe-west1
  writeConnectionSecretToRef:
    name: billing-db
"""


class Story:
    def __init__(self, sandbox: Sandbox, narrator: Narrator) -> None:
        self._sandbox = sandbox
        self._clouds = sandbox.clouds
        self._narrator = narrator

    def steps(self) -> dict[str, Callable[[], None]]:
        return {
            "The first sync": self._first_sync,
            "A push becomes a change in the cloud": self._push,
            "A short claim becomes a database": self._claim,
            "Drift is repaired": self._drift,
            "A commit with a mistake changes nothing": self._refusal,
            "A database removed from Git survives": self._orphan,
            "A deletion that destroys data waits for approval": self._hold,
        }

    def _first_sync(self) -> None:
        self._narrator.say("The repository holds a small shop's Crossplane manifests, for both clouds.")
        self._narrator.command(f"trueup run --repo infra.git {shlex.join(AGENT_FLAGS)} &")
        self._sandbox.start_agent()
        # The log is cheaper to watch than `trueup get`, and these are the last to be created.
        self._agent_lines("the first sync", "Database/sales", "Database/scratch", "Instance/orders")
        self._wait("every resource to be Ready and Synced", self._is_settled)
        self._show("get", "managed")

        missing = self._clouds.missing_from_sample()
        _expect(not missing, f"the agent reports success, but the clouds lack {', '.join(missing)}")
        password = self._sandbox.folder / "secrets" / "shop" / "orders-db" / "password"
        _expect(password.is_file(), "the database's connection secret was not written")
        self._narrator.confirm("The clouds have it all, and the new password is in the secret store.")

    def _push(self) -> None:
        self._narrator.say("Dana adds a queue, gives another a longer timeout, and reads the plan first.")
        self._sandbox.write("aws/invoices.yaml", _NEW_QUEUE)
        self._sandbox.edit(
            "aws/messaging.yaml", "visibilityTimeoutSeconds: 30", "visibilityTimeoutSeconds: 120"
        )
        self._show("plan")
        _expect(
            self._timeout_of("emails") == "30" and not self._timeout_of("invoices"), "the plan changed SQS"
        )

        self._narrator.command('git add . && git commit -m "Queue the invoices" && git push')
        since = self._commit_and_push("Queue the invoices")
        self._show_agent("the push to be applied", since, "Queue/invoices", "Queue/emails")
        self._wait(
            "SQS to have both changes",
            lambda: self._timeout_of("emails") == "120" and self._timeout_of("invoices"),
        )
        self._narrator.confirm("SQS has the new queue, and the timeout is 120 s.")

    def _claim(self) -> None:
        self._narrator.say("The platform team has defined PostgresInstance. Dana only has to ask for one.")
        self._sandbox.write("teams/billing.yaml", _NEW_CLAIM)
        self._narrator.command("cat teams/billing.yaml")
        self._narrator.output(_NEW_CLAIM.splitlines(), is_table=False)
        self._narrator.command('git add . && git commit -m "A database for billing" && git push')
        since = self._commit_and_push("A database for billing")
        self._agent_lines("the claim to be Ready", "PostgresInstance/billing", since=since)
        self._show("trace", "postgresinstance/billing")

        (claim,) = self._sandbox.items("get", "claim")
        _expect(all(it["status"] == "True" for it in claim["status"]["conditions"]), "the claim is not Ready")
        secret = self._sandbox.folder / "secrets" / "shop" / "billing-db"
        keys = sorted(it.name for it in secret.glob("*"))
        _expect(keys == ["database", "host", "password", "port", "username"], f"its secret has only {keys}")
        (server,) = self._sandbox.items("get", "databaseinstance", "-l", "crossplane.io/claim-name=billing")
        _expect(
            "app" in self._clouds.sql_databases(server["metadata"]["name"]), "Cloud SQL lacks its database"
        )
        self._narrator.confirm(f"Cloud SQL has it, and the secret shop/billing-db has {listing(keys)}.")

    def _drift(self) -> None:
        self._narrator.say("In the AWS console, someone lets the uploads bucket be made public.")
        since = len(self._sandbox.agent_log())
        self._clouds.allow_public_uploads()
        self._agent_lines("the agent to find the drift", "BucketPublicAccessBlock/uploads", since=since)
        self._wait("S3 to block public access again", self._clouds.uploads_are_private)
        self._show("history", "--limit", "1")
        self._narrator.confirm("S3 blocks public access again. Nobody had to push anything.")

    def _refusal(self) -> None:
        self._narrator.say("One commit has a good change to a queue, and a typo in another file.")
        self._sandbox.edit(
            "aws/messaging.yaml", "visibilityTimeoutSeconds: 120", "visibilityTimeoutSeconds: 5"
        )
        self._sandbox.edit("aws/orders-db.yaml", "backupRetentionPeriod: 7", "backupRetensionPeriod: 14")
        self._narrator.command('git commit -am "Tune the queue and the backups" && git push')
        since = self._commit_and_push("Tune the queue and the backups")
        self._show_agent("the commit to be refused", since, "commit refused")

        self._give_it_time()
        _expect(self._timeout_of("emails") == "120", "a part of the refused commit was applied")
        self._narrator.confirm("Not even the good half reached SQS. The last good commit stays in force.")

        self._narrator.command("git revert --no-edit HEAD && git push")
        self._sandbox.git("revert", "--no-edit", "HEAD")
        self._sandbox.git("push")
        self._agent_lines("the revert to be accepted", self._sandbox.head()[:12])

    def _orphan(self) -> None:
        self._narrator.say("A tidy-up removes the production database. Crossplane would now delete it.")
        self._remove("aws/orders-db.yaml", "Tidy up", until="Instance/orders")
        _expect("orders" in self._show("get", "orphans"), "the database is not listed as an orphan")
        _expect(self._clouds.rds_status("orders") == "available", "the removed database did not survive")
        self._narrator.confirm("RDS still runs it. Putting the file back would manage it again.")

    def _hold(self) -> None:
        self._narrator.say("The scratch database's manifest does say `deletionPolicy: Delete`.")
        self._remove("gcp/scratch-db.yaml", "Drop the scratch database", until="trueup approve")
        holds = self._sandbox.items("get", "holds")
        _expect([hold["name"] for hold in holds] == ["scratch"], "its deletion alone should be held")

        self._give_it_time()
        _expect("scratch" in self._sql_databases(), "the database was deleted without approval")
        self._narrator.confirm("Cloud SQL still has it, until someone approves exactly this deletion.")

        self._show("approve", holds[0]["hold"])
        self._wait("Cloud SQL to delete the database", lambda: "scratch" not in self._sql_databases())
        others_remain = "sales" in self._sql_databases() and self._clouds.rds_status("orders") == "available"
        _expect(others_remain, "the approval deleted more than was held")
        self._narrator.confirm("Now it is gone, and the other databases are still there.")

    def _is_settled(self) -> bool:
        conditions = [
            it for item in self._sandbox.items("get", "managed") for it in item["status"]["conditions"]
        ]
        return bool(conditions) and all(it["status"] == "True" for it in conditions)

    def _timeout_of(self, queue: str) -> str | None:
        return self._clouds.queue_attribute(queue, "VisibilityTimeout")

    def _sql_databases(self) -> set[str]:
        return self._clouds.sql_databases("analytics")

    def _remove(self, path: str, message: str, *, until: str) -> None:
        self._narrator.command(f'git rm {path} && git commit -m "{message}" && git push')
        self._sandbox.git("rm", path)
        self._show_agent("the agent to see the removal", self._commit_and_push(message), until)

    def _commit_and_push(self, message: str) -> int:
        """Gives the length of the agent's log before the push."""
        self._sandbox.commit(message)
        since = len(self._sandbox.agent_log())
        self._sandbox.git("push")
        return since

    def _show(self, *arguments: str) -> str:
        self._narrator.command(shlex.join(["trueup", *arguments]))
        with self._narrator.busy("running"):
            output = self._sandbox.trueup(*arguments, colour=self._narrator.is_watched)
        self._narrator.output(output.rstrip().splitlines(), is_table=arguments[0] in ("get", "trace"))
        return output

    def _show_agent(self, what: str, since: int, *words: str) -> None:
        lines = self._agent_lines(what, *words, since=since)
        self._narrator.agent(line.partition(" ")[2] for line in lines)  # Without the time.

    def _agent_lines(self, what: str, *words: str, since: int = 0) -> list[str]:
        """Wait until the agent has logged all of `words`."""

        def has_logged() -> bool:
            text = "\n".join(self._sandbox.agent_log()[since:])
            return all(word in text for word in words)

        self._wait(what, has_logged)
        return self._sandbox.agent_log()[since:]

    def _wait(self, what: str, condition: Callable[[], Any]) -> None:
        with self._narrator.busy(f"waiting for {what}"):
            self._sandbox.processes.wait_for(what, condition)

    def _give_it_time(self) -> None:
        """That something was not done means little until the agent has had its chance to do it."""
        with self._narrator.busy("watching the cloud"):
            self._sandbox.processes.rest(DRIFT_SECONDS)


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise DemoFailed(otherwise)
