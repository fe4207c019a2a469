"""A branch of a Git repository as a source.

Any thread may call any method. They take turns on the cache's lock, except `close`, which interrupts.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar, TypeVar

from trueup.errors import TrueupError
from trueup.source import history
from trueup.source.cache import Cache, location
from trueup.source.command import GitCommand, GitFailed
from trueup.source.remote import REDIRECTED, cause_of, check_branch, parse_remote
from trueup.source.snapshot import Snapshot, SourceUnavailable, Trail
from trueup.source.tree import clean_path

T = TypeVar("T")

# --update-shallow lets the remote be a shallow clone itself, as a checkout in CI is.
FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--update-shallow")


class GitSource:
    MOST_OUTPUT: ClassVar[int | None] = None

    def __init__(
        self,
        url: str,
        *,
        branch: str | None,
        path: str,
        cache: Path,
        token: str | Callable[[], str] | None = None,
        ssh_key: Path | None = None,
        known_hosts: Path | None = None,
        timeout: float = 60,
    ) -> None:
        """A token that expires is given as a function, which is asked before each fetch."""
        self._branch = branch.removeprefix("refs/heads/") if branch else None
        if self._branch:
            check_branch(self._branch)
        self._path = clean_path(path)
        self._remote_with = partial(parse_remote, url, ssh_key=ssh_key, known_hosts=known_hosts)
        self._remote = self._remote_with(token=None if callable(token) else token)
        self._token = token if callable(token) and self._remote.url.startswith("http") else None
        self._url = self._remote.url
        self._command = GitCommand(
            timeout=timeout, secrets=self._remote.secrets, most_output=self.MOST_OUTPUT
        )
        self._cache = Cache(cache, self._command, timeout=timeout)
        self._repository = self._cache.repository
        self._last: Snapshot | None = None

    @property
    def origin(self) -> str:
        origin = f"{self._remote.address}#{self._branch or 'HEAD'}"
        return f"{origin}:{self._path}" if self._path else origin

    @property
    def secrets(self) -> Sequence[str]:
        return self._remote.secrets

    def head(self) -> Snapshot:
        return self._with_cache(self._head)

    def trail(self, since: str, until: Snapshot) -> Trail:
        def read(commit: str, previous: Snapshot | None) -> Snapshot:
            return self._with_cache(lambda: self._repository.snapshot(commit, self._path, previous or until))

        return self._with_cache(
            lambda: history.trail(self._repository, self._path, since, until.commit.id, read)
        )

    def since(self, rev: str) -> tuple[Snapshot, Trail]:
        until = self._last or self.head()
        base = self._with_cache(lambda: self._snapshot_at(rev, until.commit.id))
        return base, self.trail(base.commit.id, until)

    def watch(self, wake: Callable[[], None]) -> None:
        """A remote gives no hints of its own."""

    def close(self) -> None:
        self._command.close()

    def _with_cache(self, action: Callable[[], T]) -> T:
        with self._cache.locked():
            try:
                if self._cache.git_dir.exists():
                    return action()
            except GitFailed:
                # Not the server's doing, as far as can be told. A new cache cures every kind of damage.
                pass

            try:
                self._cache.rebuild(self._fetch_head)
                return action()
            except GitFailed as failure:
                raise self._unavailable(str(failure)) from None

    def _head(self) -> Snapshot:
        commit = self._fetch_head(self._cache.git_dir)
        if self._last is None or self._last.commit.id != commit:
            self._last = self._repository.snapshot(commit, self._path, self._last)
            self._cache.tidy()
        return self._last

    def _snapshot_at(self, rev: str, head: str) -> Snapshot:
        # The cache has no HEAD of its own: the word means the branch that is followed.
        name = re.sub(r"^(HEAD|@)(?=$|[~^])", head, rev)
        if not name.startswith(head):
            refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
            self._contact(self._cache.git_dir, [*FETCH, "--prune"], refs)

        find = self._repository.find_commit
        commit = find(name) or find(name.removeprefix("origin/"))
        if commit is None:
            raise SourceUnavailable(
                f"{self._remote.address} has no revision {rev!r}. "
                "Give a commit, branch or tag that has been pushed, or one like HEAD~2"
            )
        return self._repository.snapshot(commit, self._path, self._last)

    def _fetch_head(self, git_dir: Path) -> str:
        wanted = f"refs/heads/{self._branch}" if self._branch else "HEAD"
        try:
            self._contact(git_dir, FETCH, [f"+{wanted}:refs/trueup/head"])
        except GitFailed as failure:
            if "couldn't find remote ref" in str(failure).lower():
                raise self._no_branch(git_dir) from None
            raise

        fetched = history.COMMIT_ID.match((git_dir / "FETCH_HEAD").read_text(errors="replace").split("\t")[0])
        if fetched is None:
            raise GitFailed("the fetch gave no commit")
        return fetched.string

    def _contact(self, git_dir: Path, args: Sequence[str], refs: Sequence[str] = ()) -> bytes:
        """Raises `GitFailed` only where the cache may be to blame."""
        self._refresh_token()
        remote = self._remote
        try:
            command = [*location(git_dir), *remote.options, *args, "--", self._url, *refs]
            return self._command.run(*command, env=remote.env)
        except GitFailed as failure:
            words = str(failure)
            # GitLab redirects to the address with ".git", which is on the same host and so safe to try.
            if re.search(REDIRECTED, words) and not self._url.endswith(".git"):
                return self._contact_with_suffix(git_dir, args, refs)
            if cause := cause_of(words):
                raise self._unavailable(f"{cause} (Git said: {words})") from None
            raise
        except SourceUnavailable as error:
            raise self._unavailable(str(error)) from None

    def _refresh_token(self) -> None:
        if self._token:
            try:
                self._remote = self._remote_with(token=self._token())
            except TrueupError as error:
                raise self._unavailable(str(error)) from None
            self._command.secrets = self._remote.secrets

    def _contact_with_suffix(self, git_dir: Path, args: Sequence[str], refs: Sequence[str]) -> bytes:
        self._url += ".git"
        try:
            return self._contact(git_dir, args, refs)
        except GitFailed:
            raise
        except SourceUnavailable:
            # The redirect may have been a passing one, to a maintenance page.
            self._url = self._remote.url
            raise

    def _no_branch(self, git_dir: Path) -> SourceUnavailable:
        listing = self._contact(git_dir, ["ls-remote", "--heads"]).decode(errors="replace")
        branches = re.findall(r"\trefs/heads/(.+)", listing)
        if not branches:
            return self._unavailable("the repository is empty. Push a first commit")

        missing = f"branch {self._branch!r}" if self._branch else "default branch"
        some = ", ".join(branches[:10]) + (", ..." if len(branches) > 10 else "")
        return self._unavailable(f"it has no {missing}. Set --branch to one that exists: {some}")

    def _unavailable(self, reason: str) -> SourceUnavailable:
        return SourceUnavailable(f"cannot read {self._remote.address}: {reason}")
