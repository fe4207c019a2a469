"""A pull request, merged with its base in a cache of its own. Nothing is checked out or pushed.

Its commits are a stranger's, and a few small objects can stand for a tree of any size. So whatever
reads them has a bound.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from trueup.source import history
from trueup.source.cache import location
from trueup.source.command import GitCommand, GitFailed, TooLarge
from trueup.source.git import FETCH, GitSource
from trueup.source.ignore import IGNORE_FILE
from trueup.source.objects import Repository, decode
from trueup.source.selection import in_scope, is_manifest_name
from trueup.source.snapshot import File, Snapshot, SourceUnavailable, Trail
from trueup.source.tree import printable

MOST_NEW_BYTES = 8 * 2**20
PARSE_SECONDS = 30.0
TRIAL_SECONDS = 20.0

# So that the same two commits always give the same merge.
_SIGNATURE = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in {"NAME": "Trueup", "EMAIL": "trueup@invalid", "DATE": "2000-01-01T00:00:00Z"}.items()
}


class Moved(SourceUnavailable):
    """The repository does not have the commits that the forge named. One of the two is behind."""


@dataclass(frozen=True, kw_only=True)
class Merge:
    base: Snapshot
    merged: Snapshot
    conflicts: tuple[str, ...]
    """The paths at which the two sides clash. `merged` is then of no use."""
    touches: bool
    """Whether it changes what the agent reads."""
    approvals: frozenset[str]
    """The ids in the trailers of the pull request's own commits."""
    trail_from: Callable[[str], Trail]


class PullSource(GitSource):
    MOST_OUTPUT = 64 * 2**20

    def merge(self, base: str, ref: str, head: str) -> Merge:
        """Raises `TooLarge`, now or when its files are read, and `SourceUnavailable`."""
        if not (history.COMMIT_ID.fullmatch(base) and history.COMMIT_ID.fullmatch(head)):
            raise SourceUnavailable("the forge named a commit by something that is not an id")
        return self._with_cache(lambda: self._merge(base, ref, head))

    def _merge(self, base: str, ref: str, head: str) -> Merge:
        repository = self._repository
        self._fetch_both(base, ref, head)
        if self._last is None or self._last.commit.id != base:
            self._last = repository.snapshot(base, self._path, self._last)
            self._cache.tidy()
        earlier = self._last

        # Only for the bound on its output: a tree that can be listed can be merged.
        repository.git("ls-tree", "-r", "-t", head)
        changes = repository.git("log", "--raw", "-m", "-z", "--no-renames", "--format=", head, f"^{base}")
        is_tricky = IGNORE_FILE.encode() in changes or b" 120000 " in changes

        def read(commit: str, previous: Snapshot | None) -> Snapshot:
            if is_tricky:
                self._try_reading(commit)
            snapshot = repository.snapshot(commit, self._path, previous or earlier)
            return replace(snapshot, files=_bounded(snapshot.files, earlier))

        commit, conflicts = self._commit_merge(base, head)
        merged = read(commit, earlier)

        def trail_from(since: str) -> Trail:
            trail = history.trail(repository, self._path, since, commit, read)
            return replace(trail, versions=_bounded(trail.versions, earlier))

        messages = repository.log("%B", head, f"^{base}")
        return Merge(
            base=earlier,
            merged=merged,
            conflicts=tuple(map(printable, conflicts)),
            touches=(merged.files, merged.problems) != (earlier.files, earlier.problems)
            or any(in_scope(self._path, path) and is_manifest_name(path) for path in conflicts),
            approvals=frozenset().union(*map(history.approvals_in, messages)),
            trail_from=trail_from,
        )

    def _fetch_both(self, base: str, ref: str, head: str) -> None:
        find = self._repository.find_commit
        if not find(base):
            self._fetch_head(self._cache.git_dir)
        if not find(head):
            try:
                self._contact(self._cache.git_dir, FETCH, [f"+{ref}:refs/trueup/pull"])
            except GitFailed as failure:
                if "couldn't find remote ref" not in str(failure).lower():
                    raise
        for commit in (base, head):
            if not find(commit):
                raise Moved(f"{self._remote.address} does not have the commit {commit[:12]} yet, or any more")

    def _commit_merge(self, base: str, head: str) -> tuple[str, list[str]]:
        git = location(self._cache.git_dir)
        options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
        try:
            output = self._command.run(*git, "merge-tree", *options, base, head, statuses=(0, 1))
        except GitFailed as failure:
            if "usage:" in str(failure):
                raise SourceUnavailable("planning a pull request needs Git 2.38 or later") from None
            raise
        tree, *conflicts = decode(output).rstrip("\0").split("\0")
        command = ("commit-tree", "--no-gpg-sign", "-m", "Merge", "-p", base, "-p", head, tree)
        return decode(self._command.run(*git, *command, env=_SIGNATURE)).strip(), conflicts

    def _try_reading(self, commit: str) -> None:
        """Links and ignore patterns can make a small tree endless, and only a process can be stopped."""
        command = [sys.executable, "-P", "-m", __name__, str(self._cache.git_dir), commit, self._path]
        try:
            subprocess.run(command, timeout=TRIAL_SECONDS, capture_output=True, check=True)
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
            raise TooLarge(
                f"its tree cannot be read within {TRIAL_SECONDS:g} s. Look at its symlinks and {IGNORE_FILE}"
            ) from None


def _bounded(files: Iterable[File], base: Snapshot) -> tuple[File, ...]:
    """The same files. Those that the base lacks must be few, and quick to parse."""
    known = set(base.files)
    deadline = cache(lambda: time.monotonic() + PARSE_SECONDS)
    size = 0

    def bounded(file: File) -> File:
        def read() -> bytes:
            nonlocal size
            content = file.read()
            size += len(content)
            if size > MOST_NEW_BYTES:
                raise TooLarge(f"it changes more than {MOST_NEW_BYTES // 2**20} MiB of manifests")
            if time.monotonic() > deadline():
                raise TooLarge(f"its manifests cannot be parsed within {PARSE_SECONDS:g} s")
            return content

        return replace(file, read=cache(read))

    return tuple(file if file in known else bounded(file) for file in files)


if __name__ == "__main__":
    _, git_dir, tried, folder = sys.argv
    limited = GitCommand(timeout=TRIAL_SECONDS, most_output=PullSource.MOST_OUTPUT)
    Repository(limited, *location(Path(git_dir))).snapshot(tried, folder)
