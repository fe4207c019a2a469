"""GitHub, and Gitea and Forgejo, whose API is modelled on it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any, ClassVar

from trueup.forge.client import MOST_PAGES, Client, understood
from trueup.forge.interface import Comment, ForgeRefusal, PullRequest, State, Status

_STATES = {
    State.PENDING: "pending",
    State.SUCCESS: "success",
    State.FAILURE: "failure",
    State.OVERTAKEN: "error",
}


class GitHub:
    longest_comment = 65_536

    _PAGE: ClassVar[dict[str, int]] = {"per_page": 100}
    _STATE_FIELD = "state"

    def __init__(self, client: Client, repository: str, login: Callable[[], str] | None = None) -> None:
        """`login` gives the name that comments appear under, where the token is no user's."""
        self._client = client
        self._path = f"/repos/{repository}"
        self._find_login = login

    @understood()
    def default_branch(self) -> str:
        return str(self._client.get(self._path)["default_branch"])

    @understood()
    def pull_requests(self, base: str) -> list[PullRequest]:
        return [
            PullRequest(
                number=int(item["number"]),
                head=item["head"]["sha"],
                ref=f"refs/pull/{int(item['number'])}/head",
                branch=item["head"]["ref"],
                fork=_is_fork(item),
            )
            for item in self._client.items(f"{self._path}/pulls", state="open", base=base, **self._PAGE)
            # Gitea ignores the filter.
            if item["base"]["ref"] == base
        ]

    @understood()
    def status(self, commit: str, context: str) -> Status | None:
        states = {word: state for state, word in _STATES.items()}
        for page in self._status_pages(f"{self._path}/commits/{commit}/status"):
            for item in page["statuses"] or ():
                if item["context"] == context:
                    state = states.get(item[self._STATE_FIELD], State.OVERTAKEN)
                    return Status(state, item["description"] or "")
        return None

    def post_status(self, commit: str, context: str, status: Status, on: PullRequest | str) -> None:
        body = {"state": _STATES[status.state], "context": context, "description": status.description}
        body |= {"target_url": status.link} if status.link else {}
        self._client.write("POST", f"{self._path}/statuses/{commit}", body)

    @understood()
    def comment(self, pull: PullRequest, marker: str) -> Comment | None:
        for item in self._client.items(f"{self._path}/issues/{pull.number}/comments", **self._PAGE):
            if (item["body"] or "").startswith(marker) and self._is_us(item["user"] or {}):
                return Comment(int(item["id"]), item["body"])
        return None

    def post_comment(self, pull: PullRequest, body: str, replacing: Comment | None) -> None:
        if replacing:
            self._client.write("PATCH", f"{self._path}/issues/comments/{replacing.id}", {"body": body})
        else:
            self._client.write("POST", f"{self._path}/issues/{pull.number}/comments", {"body": body})

    def close(self) -> None:
        self._client.close()

    def _status_pages(self, path: str) -> Iterator[Any]:
        return self._client.pages(path, **self._PAGE)

    def _is_us(self, user: dict[str, Any]) -> bool:
        return bool(user.get("login") == self._login if self._login else user.get("type") == "Bot")

    @cached_property
    def _login(self) -> str | None:
        """None for an installation's token that was given ready-made, which cannot ask who it is."""
        if self._find_login:
            return self._find_login()
        try:
            return str(self._client.get("/user")["login"])
        except ForgeRefusal as refusal:
            if "by integration" in str(refusal):
                return None
            raise


class Gitea(GitHub):
    _PAGE: ClassVar[dict[str, int]] = {"limit": 50}
    _STATE_FIELD = "status"

    def _status_pages(self, path: str) -> Iterator[Any]:
        """These have no link to the next."""
        pages = (self._client.get(f"{path}?page={number}") for number in range(1, MOST_PAGES))
        return takewhile(lambda page: page["statuses"], pages)


def _is_fork(item: dict[str, Any]) -> bool:
    head = item["head"]
    # On Gitea, a mere reader can push a pull request straight into the repository. It then has no branch.
    return (
        not head["repo"]
        or head["repo"]["id"] != item["base"]["repo"]["id"]
        or head["ref"].startswith("refs/")
    )
