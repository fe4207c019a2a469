"""What a kustomization built to in earlier commits. Consent is judged by that, and not by its inputs."""

import time

from trueup.source.kustomize.build import BuildInterrupted
from trueup.source.objects import GitTree, Repository
from trueup.source.selection import kustomization_at
from trueup.source.snapshot import Commit, File, SourceUnavailable

SECONDS_IN_ALL = 120.0


class PastBuilds:
    def __init__(self, repository: Repository, path: str) -> None:
        self._repository = repository
        self._path = path
        self._deadline = time.monotonic() + SECONDS_IN_ALL

    def of(self, commit: str, tree: GitTree) -> tuple[File, ...] | None:
        """None if the commit has no kustomization.

        A build that fails could have said anything. It gives a file that cannot be read, which no consent
        outlasts, and which does not keep a later commit from being applied.
        """
        name = kustomization_at(tree, self._path)
        if name is None:
            return None
        if time.monotonic() > self._deadline:
            return (_unreadable(name, commit, f"the history takes more than {SECONDS_IN_ALL:g} s to build"),)

        try:
            snapshot = self._repository.snapshot_of(tree, Commit(id=commit), self._path)
        except BuildInterrupted as error:
            return (_unreadable(name, commit, str(error)),)
        if snapshot.problems:
            return (_unreadable(name, commit, " ".join(snapshot.problems[0])),)
        return snapshot.files


def _unreadable(name: str, commit: str, cause: str) -> File:
    def read() -> bytes:
        raise SourceUnavailable(f"{commit[:12]} cannot be built: {cause}")

    return File(path=name, blob=f"unbuilt in {commit}", read=read)
