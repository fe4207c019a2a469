"""What happened between two commits: every version of a manifest file, and the approvals.

Consent to delete must be unbroken in every version, so a version too many can at worst orphan a resource,
while one too few can delete it. Git is therefore given no paths to filter by, which would let it simplify
history, and each commit is compared with each of its parents. The number of processes is fixed.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from trueup.source.command import GitFailed
from trueup.source.ignore import IGNORE_FILE
from trueup.source.objects import Entry, GitTree, Repository, decode, parse_entry
from trueup.source.selection import candidates, in_scope, is_manifest_name, make_file
from trueup.source.snapshot import File, Snapshot, Trail
from trueup.source.tree import Node, below

COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
APPROVAL = re.compile(r"trueup-approve:[ \t]*([\w-]+)\s*", re.IGNORECASE | re.ASCII)
FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")

# Stands for the parent of a commit that has none.
NOTHING = ""

Edge = tuple[str, str]
"""A commit and one of its parents."""
Changes = dict[str, tuple[Entry | None, Entry | None]]
"""For each path that differs along an edge: what the parent has, and what the commit has."""
Version = tuple[str, str]
"""A path and a blob id."""


@dataclass(frozen=True)
class Step:
    commit: str
    parents: tuple[str, ...]
    message: str


ReadSnapshot = Callable[[str, Snapshot | None], Snapshot]
"""Reads a commit, and may take contents from the snapshot before it."""


def trail(repository: Repository, path: str, since: str, until: str, read: ReadSnapshot) -> Trail:
    own = approvals_in(repository.log("%B", "-1", until)[0])
    # Anything but a full id, such as "HEAD", could name another commit than the one that was applied.
    if since == until or not COMMIT_ID.fullmatch(since) or repository.find_commit(since) != since:
        return Trail(descends=False, approvals=own)

    steps = _steps(repository, since, until)
    descendants = {since}
    for step in reversed(steps):
        if descendants.intersection(step.parents):
            descendants.add(step.commit)

    edges = _changes(repository, steps)
    versions = set(_versions(steps, _under_path(edges, path), descendants))
    if linked := _through_links(repository, until, edges, path):
        versions.update(_versions(steps, linked, descendants))

    changing = {
        commit for (commit, _), changes in edges.items() if any(_bears_on(path, it) for it in changes)
    }
    changing |= {commit for (commit, _), changes in (linked or {}).items() if changes}

    def snapshots() -> Iterator[Snapshot]:
        snapshot = None
        for step in reversed(steps):
            if step.commit in changing and step.commit != until:
                snapshot = read(step.commit, snapshot)
                yield snapshot

    return Trail(
        descends=until in descendants and not _cut_short(repository, steps),
        versions=read_versions(repository, versions),
        approvals=own.union(*(approvals_in(step.message) for step in steps)),
        snapshots=snapshots,
    )


def approvals_in(message: str) -> frozenset[str]:
    """Any line counts, since a squash leaves trailers mid-body, unless it is indented or quoted."""
    approvals = set()
    fence = ""
    for line in message.split("\n"):
        if mark := FENCE.match(line):
            if not fence:
                fence = mark[1]
            elif mark[1].startswith(fence):
                fence = ""
        elif not fence and (approval := APPROVAL.fullmatch(line)):
            approvals.add(approval[1])
    return frozenset(approvals)


def read_versions(repository: Repository, versions: Iterable[Version]) -> tuple[File, ...]:
    ordered = sorted(versions)
    contents = repository.blobs(blob for _, blob in ordered)
    return tuple(make_file(path, blob, contents[blob]) for path, blob in ordered)


def _steps(repository: Repository, since: str, until: str) -> list[Step]:
    """The commits in since..until, each before its parents."""
    steps = []
    for record in repository.log("%H %P%n%B", "--topo-order", until, f"^{since}"):
        ids, _, message = record.partition("\n")
        commit, *parents = ids.split()
        steps.append(Step(commit, tuple(parents) or (NOTHING,), message))
    return steps


def _cut_short(repository: Repository, steps: list[Step]) -> bool:
    """Whether a shallow clone may be hiding commits on one side of a merge."""
    if all(NOTHING not in step.parents for step in steps):
        return False
    return repository.git("rev-parse", "--is-shallow-repository").strip() == b"true"


def _changes(repository: Repository, steps: list[Step]) -> dict[Edge, Changes]:
    edges = [(step.commit, parent) for step in steps for parent in step.parents]
    options = ["-r", "-z", "--raw", "--root", "--always", "--no-abbrev", "--no-renames"]
    output = repository.git("diff-tree", "--stdin", *options, lines=(" ".join(e).strip() for e in edges))

    # For each edge, the commit's id and then pairs of ":MODE MODE BLOB BLOB STATUS" and a path.
    commits: list[str] = []
    changes: list[Changes] = []
    fields = iter(decode(output).split("\0")[:-1])
    for field in fields:
        if not field.startswith(":"):
            commits.append(field)
            changes.append({})
        elif path := below(repository.folder, next(fields)):
            old_mode, new_mode, old, new, _ = field[1:].split()
            changes[-1][path] = parse_entry(old_mode, old), parse_entry(new_mode, new)

    # diff-tree passes over a commit that it cannot read.
    if commits != [commit for commit, _ in edges]:
        raise GitFailed("part of the history is missing or corrupt")
    return dict(zip(edges, changes, strict=True))


def _bears_on(path: str, file: str) -> bool:
    folder, name = posixpath.split(file)
    return in_scope(path, file) or (name == IGNORE_FILE and below(folder, path) is not None)


def _under_path(edges: dict[Edge, Changes], path: str) -> dict[Edge, Changes]:
    return {
        edge: {
            file: pair for file, pair in changes.items() if is_manifest_name(file) and in_scope(path, file)
        }
        for edge, changes in edges.items()
    }


def _through_links(
    repository: Repository, until: str, edges: dict[Edge, Changes], path: str
) -> dict[Edge, Changes] | None:
    """The changes as they look with links followed, or None if the path never had a link.

    Pointing a link elsewhere brings in a version although no file changes, so whole trees are compared.
    """
    entries = repository.entries(until)
    others = {
        (file, entry)
        for changes in edges.values()
        for file, pair in changes.items()
        for entry in pair
        if entry
    }
    links = {file for file, entry in (*entries.items(), *others) if entry.node is Node.LINK}
    if not any(in_scope(path, link) or below(link, path + "/") is not None for link in links):
        return None

    newest = GitTree(repository, entries, others)
    # How each commit differs from `until`. The edges come children first, so a commit's is there in time.
    differences: dict[str, dict[str, Entry | None]] = {until: {}}
    views = {until: _view(newest, path), NOTHING: {}}
    linked: dict[Edge, Changes] = {}
    for (commit, parent), changes in edges.items():
        if parent not in views:
            differences[parent] = differences[commit] | {file: old for file, (old, _) in changes.items()}
            views[parent] = _view(newest.changed(differences[parent]), path)
        before, after = views[parent], views[commit]
        linked[commit, parent] = {
            file: (before.get(file), after.get(file)) for file, _ in before.items() ^ after.items()
        }
    return linked


def _view(tree: GitTree, path: str) -> dict[str, Entry]:
    return {file: Entry(Node.FILE, tree.blob(real)) for file, real in candidates(tree, path).items()}


def _versions(steps: list[Step], edges: dict[Edge, Changes], descendants: set[str]) -> Iterator[Version]:
    for step in steps:
        sides = [edges[step.commit, parent] for parent in step.parents]
        for parent, changes in zip(step.parents, sides, strict=True):
            for file, (old, new) in changes.items():
                if all(file in side for side in sides):
                    entries = [old, new]
                elif parent in descendants:
                    # The merge took another parent's version. If that branch is older than `since`, no
                    # commit in between wrote the version, and yet it has become a later one.
                    entries = [new]
                else:
                    entries = []
                yield from ((file, entry.blob) for entry in entries if entry and entry.node is Node.FILE)
