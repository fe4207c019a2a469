"""What every source gives the rest of the agent."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from trueup.errors import TrueupError

MAX_FILE_BYTES = 4 * 1024 * 1024


class SourceUnavailable(TrueupError):
    """The source cannot be read just now. That is never the same as its being empty."""


@dataclass(frozen=True, kw_only=True, slots=True)
class File:
    path: str
    """From the root of the repository or directory, with forward slashes."""
    blob: str
    """Equal for equal content."""
    read: Callable[[], bytes] = field(compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Commit:
    id: str
    """Git's id; for a directory, a digest of its content."""
    author: str = ""
    subject: str = ""


@dataclass(frozen=True, kw_only=True)
class Folder:
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """By their paths in it. Dot-folders are left out."""
    problem: str = ""
    """Why it cannot be used, as in "does not exist"."""


def no_folder(path: str) -> Folder:
    return Folder(problem="is not at hand")


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    commit: Commit
    files: tuple[File, ...]
    """The files that may hold manifests, sorted by path."""
    problems: tuple[tuple[str, str], ...] = ()
    """(path, message) for each part of the tree that could not be read. Any one refuses the commit."""
    folder: Callable[[str], Folder] = field(default=no_folder, compare=False, repr=False)
    """Reads any folder, given its path from the root. May raise `SourceUnavailable`."""


@dataclass(frozen=True, kw_only=True)
class Trail:
    """What happened in Git between an earlier commit and a snapshot."""

    descends: bool
    """Whether the earlier commit is an ancestor of the snapshot's, and not the same commit."""
    versions: tuple[File, ...] = ()
    """Every version of a manifest file that a commit in between brought in, replaced or removed."""
    approvals: frozenset[str] = frozenset()
    """The ids in the `Trueup-Approve` trailers of the commits in between, and of the snapshot's own."""
    snapshots: Callable[[], Iterator[Snapshot]] = field(default=lambda: iter(()), compare=False, repr=False)
    """Each commit in between, on any parent, that changed something under the path; oldest first.

    They are read one by one as they are asked for, which may raise `SourceUnavailable`.
    """


class Source(Protocol):
    @property
    def origin(self) -> str:
        """Says which repository, branch and path this is. Holds no credentials."""

    @property
    def secrets(self) -> Sequence[str]:
        """Credentials in use, for the log to mask."""

    def head(self) -> Snapshot:
        """The newest snapshot. Cheap when nothing has changed. Raises `SourceUnavailable`."""

    def trail(self, since: str, until: Snapshot) -> Trail:
        """The way from the commit `since`, which may be unknown here. Raises `SourceUnavailable`."""

    def since(self, rev: str) -> tuple[Snapshot, Trail]:
        """The snapshot at a Git revision, and the way from it to the last `head()`.

        Raises `SourceUnavailable`, for an unknown revision too.
        """

    def watch(self, wake: Callable[[], None]) -> None:
        """Call `wake`, from any thread, when there may be something new. A hint: polling goes on."""

    def close(self) -> None:
        """Stop watching, and end any fetch that is running."""
