"""What the state holds besides the ledger and the manifests."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from trueup.plan.changes import Change, Hold
from trueup.source.snapshot import Commit


@dataclass(frozen=True, kw_only=True, slots=True)
class Settings:
    owner: str | None = None
    began: float = 0
    commit: str = ""
    """The last good commit, which is the one being enforced."""
    origin: str = ""
    entry: int | None = None
    """That commit's place in the history."""
    trailers: tuple[str, ...] = ()
    """Approvals that came with that commit and have not been used."""
    refused: str = ""
    """The head commit, if it was refused."""
    outage: str = ""
    """Why the source cannot be followed just now."""
    agreed: dict[str, str] = field(default_factory=dict)
    """What all replicas must have in common, by the flags that set it."""


@dataclass(frozen=True, slots=True)
class Condition:
    status: bool | None
    reason: str
    message: str = ""
    since: float = field(default=0, compare=False)


PENDING = Condition(None, "Pending", "this version has not been looked at yet")


@dataclass(frozen=True, kw_only=True, slots=True)
class Brief:
    """As much of a status as a table shows."""

    ready: Condition = PENDING
    synced: Condition = PENDING
    external_name: str | None = None
    first_seen: float = 0

    @property
    def is_settled(self) -> bool:
        return bool(self.ready.status and self.synced.status and not self.synced.message)


@dataclass(frozen=True, kw_only=True, slots=True)
class Status(Brief):
    at_provider: dict[str, Any] = field(default_factory=dict)
    located: bool = False
    """Whether this version of the manifest has been matched to its place in the cloud."""


class Occasion(StrEnum):
    COMMIT = "commit"
    REFUSED = "refused"
    DRIFT = "drift"
    PURGE = "purge"
    RENDER = "render"
    """A Composition has dropped a resource with no commit to cause it."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """One item of the history. What was done on its account is in the events that name it."""

    occasion: Occasion
    time: float
    commit: Commit
    hold: Hold | None = None
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Event:
    time: float
    reason: str
    message: str
    change: Change | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Told:
    """What one target of notifications has been sent."""

    entry: int
    """The history, up to here."""
    troubles: tuple[str, ...] = ()
    """The failures and the hold, for as long as they last."""
