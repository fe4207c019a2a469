"""What the agent needs of a forge."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from trueup.errors import TrueupError

LONGEST_DESCRIPTION = 140
"""GitHub's limit, and the least."""


class ForgeError(TrueupError):
    """A call failed, and may succeed later."""


class ForgeUnavailable(ForgeError):
    """Any other call would fail too: the forge is down or throttling, or it refuses the token."""


class ForgeRefusal(ForgeError):
    """The forge refuses this one request."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class State(StrEnum):
    PENDING = "pending"
    SUCCESS = "success"
    FAILURE = "failure"
    OVERTAKEN = "overtaken"
    """It will never be known. That is no success."""


@dataclass(frozen=True)
class Status:
    state: State
    description: str
    link: str = field(default="", compare=False)
    """To the page that says more. It is only posted, and never read back."""

    def fitted(self) -> "Status":
        """As every forge takes it and gives it back: one short line of ASCII."""
        text = " ".join(self.description.split())
        text = "".join(letter if " " <= letter <= "~" else "?" for letter in text)
        if len(text) > LONGEST_DESCRIPTION:
            text = text[: LONGEST_DESCRIPTION - 3] + "..."
        return Status(self.state, text, self.link)


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    number: int
    head: str
    ref: str
    """Where the head is, in the base's repository."""
    branch: str
    fork: bool
    """Whether someone who may not push to the repository could have written it."""


@dataclass(frozen=True)
class Comment:
    id: int
    body: str


class Forge(Protocol):
    """One repository. Any thread may call any method, and each raises `ForgeError`."""

    longest_comment: int

    def default_branch(self) -> str: ...

    def pull_requests(self, base: str) -> list[PullRequest]:
        """Those that are open, against this branch."""

    def status(self, commit: str, context: str) -> Status | None:
        """The newest."""

    def post_status(self, commit: str, context: str, status: Status, on: PullRequest | str) -> None:
        """`on` is the pull request or the branch that the commit is of."""

    def comment(self, pull: PullRequest, marker: str) -> Comment | None:
        """The first comment that we wrote and that begins with the marker."""

    def post_comment(self, pull: PullRequest, body: str, replacing: Comment | None) -> None: ...

    def close(self) -> None: ...
