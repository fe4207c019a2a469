"""GitLab, where a status is a job in a pipeline and may only move forward."""

from functools import cached_property
from typing import Any
from urllib.parse import quote

from trueup.forge.client import Client, understood
from trueup.forge.interface import Comment, ForgeRefusal, PullRequest, State, Status

_STATES = {
    State.PENDING: "pending",
    State.SUCCESS: "success",
    State.FAILURE: "failed",
    State.OVERTAKEN: "canceled",
}
_OPEN = ("pending", "running")

_Place = dict[str, str | int]
"""What tells GitLab which pipeline is meant."""


class GitLab:
    longest_comment = 1_000_000

    def __init__(self, client: Client, repository: str) -> None:
        self._client = client
        self._path = f"/projects/{quote(repository, safe='')}"

    @understood()
    def default_branch(self) -> str:
        return str(self._client.get(self._path)["default_branch"])

    @understood()
    def pull_requests(self, base: str) -> list[PullRequest]:
        path = f"{self._path}/merge_requests"
        return [
            PullRequest(
                number=int(item["iid"]),
                head=item["sha"],
                ref=f"refs/merge-requests/{int(item['iid'])}/head",
                branch=item["source_branch"],
                fork=item["source_project_id"] != item["target_project_id"],
            )
            for item in self._client.items(path, state="opened", target_branch=base, per_page=100)
            # It has none until GitLab has prepared it.
            if item["sha"]
        ]

    @understood()
    def status(self, commit: str, context: str) -> Status | None:
        """One that is still open counts before a later one, since it holds up its pipeline."""
        job = max(self._jobs(commit, context), key=lambda it: (it["status"] in _OPEN, it["id"]), default=None)
        states = {word: state for state, word in _STATES.items()} | {"running": State.PENDING}
        return Status(states.get(job["status"], State.OVERTAKEN), job["description"] or "") if job else None

    @understood()
    def post_status(self, commit: str, context: str, status: Status, on: PullRequest | str) -> None:
        def post(state: str, place: _Place) -> bool:
            body = {"name": context, "description": status.description, "state": state, **place}
            body |= {"target_url": status.link} if status.link else {}
            try:
                self._client.write("POST", f"{self._path}/statuses/{commit}", body)
            except ForgeRefusal as refusal:
                if refusal.code != 400 or "cannot transition" not in str(refusal).lower():
                    raise
                return False
            return True

        state, place = _STATES[status.state], self._place(commit, on)
        # A job is made pending only once. A second description comes with `running`, a third in a new job.
        if not post(state, place) and not post("running", place):
            post("canceled", place)
            post(state, place)
        # If a newer pipeline has taken the news, the job in the older one would wait for ever.
        for job in self._jobs(commit, context) if state not in _OPEN else ():
            if job["status"] in _OPEN:
                post(state, {name: job[name] for name in ("ref", "pipeline_id") if name in job})

    @understood()
    def comment(self, pull: PullRequest, marker: str) -> Comment | None:
        for item in self._client.items(self._notes(pull), order_by="created_at", sort="asc", per_page=100):
            if item["body"].startswith(marker) and item["author"]["id"] == self._user:
                return Comment(int(item["id"]), item["body"])
        return None

    def post_comment(self, pull: PullRequest, body: str, replacing: Comment | None) -> None:
        if replacing:
            self._client.write("PUT", f"{self._notes(pull)}/{replacing.id}", {"body": body})
        else:
            self._client.write("POST", self._notes(pull), {"body": body})

    def close(self) -> None:
        self._client.close()

    def _jobs(self, commit: str, context: str) -> list[Any]:
        path = f"{self._path}/repository/commits/{commit}/statuses"
        return [it for it in self._client.items(path, name=context, per_page=100) if it["name"] == context]

    def _notes(self, pull: PullRequest) -> str:
        return f"{self._path}/merge_requests/{pull.number}/notes"

    @cached_property
    def _user(self) -> int:
        return int(self._client.get("/user")["id"])

    @understood()
    def _place(self, commit: str, on: PullRequest | str) -> _Place:
        """The merge request's own pipeline if it has one, since a new one would hide it."""
        if isinstance(on, str):
            return {"ref": on}
        request = self._client.get(f"{self._path}/merge_requests/{on.number}")
        pipeline = request.get("head_pipeline") or {}
        if (pipeline.get("sha"), pipeline.get("project_id")) == (commit, request["target_project_id"]):
            return {"pipeline_id": pipeline["id"], "ref": pipeline["ref"]}
        return {"ref": on.ref if on.fork or len(on.branch) > 255 else on.branch}
