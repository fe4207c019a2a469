"""The history of a directory in a Git work tree. What is not committed counts as one more commit on HEAD."""

from collections.abc import Iterator
from pathlib import Path

from trueup.source import history
from trueup.source.command import GitCommand, GitFailed
from trueup.source.disk import DiskTree
from trueup.source.kustomize.past import PastBuilds
from trueup.source.objects import GitTree, Repository, decode
from trueup.source.selection import candidates, make_file
from trueup.source.snapshot import File, Snapshot, SourceUnavailable, Trail
from trueup.source.tree import Node, Unresolved, resolve

TIMEOUT_SECONDS = 60


def since(rev: str, disk: DiskTree, path: str, current: Snapshot) -> tuple[Snapshot, Trail]:
    repository = _open(disk.root)
    base, head = repository.find_commit(rev), repository.find_commit("HEAD")
    if head is None:
        raise SourceUnavailable(f"the branch in {disk.root} has no commit yet. Commit, or leave out --base")
    if base is None:
        raise SourceUnavailable(
            f"the repository of {disk.root} has no revision {rev!r}. Check its spelling, or fetch it: "
            "a checkout in CI often has one commit only"
        )

    def read(commit: str, previous: Snapshot | None) -> Snapshot:
        return repository.snapshot(commit, path, previous)

    def snapshots() -> Iterator[Snapshot]:
        yield from committed.snapshots()
        if base != head and (last := read(head, current)).files != current.files:
            yield last

    try:
        committed = (
            Trail(descends=True) if base == head else history.trail(repository, path, base, head, read)
        )
        versions = {*committed.versions, *_uncommitted(repository, head, disk, path, current)}
        snapshot = repository.snapshot(base, path)
    except GitFailed as failure:
        raise SourceUnavailable(f"cannot read the history of {disk.root}: {failure}. Run git fsck") from None

    return snapshot, Trail(
        descends=committed.descends,
        versions=tuple(sorted(versions, key=lambda file: (file.path, file.blob))),
        approvals=committed.approvals,
        snapshots=snapshots,
    )


def _open(root: Path) -> Repository:
    command = GitCommand(timeout=TIMEOUT_SECONDS)
    try:
        output = command.run("-C", str(root), "rev-parse", "--show-toplevel", "--show-prefix")
    except GitFailed as failure:
        raise SourceUnavailable(
            f"{root} is not in a Git work tree that can be read, so it has no history. "
            f"Use a clone, or leave out --base (Git said: {failure})"
        ) from None
    top, folder = decode(output).split("\n")[:2]
    return Repository(command, "-C", top, folder=folder.rstrip("/"))


def _uncommitted(
    repository: Repository, head: str, disk: DiskTree, path: str, current: Snapshot
) -> Iterator[File]:
    tree = GitTree(repository, repository.entries(head))
    if (built := PastBuilds(repository, path).of(head, tree)) is not None:
        yield from set(built) ^ set(current.files)
        return

    old = {file: tree.blob(real) for file, real in candidates(tree, path).items()}
    new = {file.path: file for file in current.files}

    # A committed file that the snapshot lacks may only be ignored, and what it says still counts.
    for file in old.keys() - new.keys():
        try:
            real, node = resolve(disk, file)
        except Unresolved:
            continue
        if node is Node.FILE:
            reading = disk.reading(real)
            new[file] = make_file(file, reading.blob, reading.content)

    yield from (version for file, version in new.items() if old.get(file) != version.blob)
    yield from history.read_versions(
        repository, ((file, blob) for file, blob in old.items() if file not in new or new[file].blob != blob)
    )
