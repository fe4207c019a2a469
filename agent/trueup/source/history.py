"""What happened between two commits: every version of a manifest file, and the approvals.

Consent to delete must be unbroken in every version, so a version too many can at worst orphan a resource,
while one too few can delete it. Git is therefore given no paths to filter by, which would let it simplify
history, and each commit is compared with each of its parents. The number of processes is fixed,
unless there is a kustomization to build.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from trueup.source.command import GitFailed
from trueup.source.ignore import IGNORE_FILE
from trueup.source.kustomize.past import PastBuilds
from trueup.source.objects import Entry, GitTree, Repository, decode, is_indirect, parse_entry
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


@dataclass(frozen=True)
class _AsRead:
    edges: dict[Edge, Changes]
    built: dict[Version, File]
    """The versions that kustomize made, which Git does not have."""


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
    as_read = _as_read(repository, until, edges, path) or _AsRead({}, {})
    versions = set(_versions(steps, as_read.edges, descendants)) if as_read.edges else set()
    # A patch, or a base before it is patched, is no version of a manifest.
    if not as_read.built:
        versions.update(_versions(steps, _under_path(edges, path), descendants))
    built = [as_read.built[version] for version in sorted(versions & as_read.built.keys())]

    changing = {
        commit for (commit, _), changes in edges.items() if any(_bears_on(path, it) for it in changes)
    }
    changing |= {commit for (commit, _), changes in as_read.edges.items() if changes}

    def snapshots() -> Iterator[Snapshot]:
        snapshot = None
        for step in reversed(steps):
            if step.commit in changing and step.commit != until:
                snapshot = read(step.commit, snapshot)
                yield snapshot

    return Trail(
        descends=until in descendants and not _cut_short(repository, steps),
        versions=(*read_versions(repository, versions - as_read.built.keys()), *built),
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


def _trees(newest: GitTree, until: str, edges: dict[Edge, Changes]) -> dict[str, GitTree]:
    """The tree of each commit and parent."""
    # How each commit differs from `until`. The edges come children first, so a commit's is there in time.
    differences: dict[str, dict[str, Entry | None]] = {until: {}}
    for (commit, parent), changes in edges.items():
        if parent != NOTHING and parent not in differences:
            differences[parent] = differences[commit] | {file: old for file, (old, _) in changes.items()}
    return {commit: newest.changed(difference) for commit, difference in differences.items()}


def _as_read(repository: Repository, until: str, edges: dict[Edge, Changes], path: str) -> _AsRead | None:
    """The changes with links followed and kustomizations built, or None if the path never had either.

    Pointing a link elsewhere, or editing a base, brings in a version although no file under the path
    changes. So whole trees are compared.
    """
    others = {
        (file, entry)
        for changes in edges.values()
        for file, pair in changes.items()
        for entry in pair
        if entry
    }
    if not is_indirect(path, (*repository.landmarks(until).items(), *others)):
        return None

    entries = repository.entries(until)
    builds = PastBuilds(repository, path)
    views: dict[str, dict[str, Entry]] = {NOTHING: {}}
    built: dict[Version, File] = {}
    for commit, tree in _trees(GitTree(repository, entries, others), until, edges).items():
        if (files := builds.of(commit, tree)) is None:
            views[commit] = _view(tree, path)
        else:
            views[commit] = {file.path: Entry(Node.FILE, file.blob) for file in files}
            built |= {(file.path, file.blob): file for file in files}

    seen: dict[Edge, Changes] = {}
    for commit, parent in edges:
        before, after = views[parent], views[commit]
        seen[commit, parent] = {
            file: (before.get(file), after.get(file)) for file, _ in before.items() ^ after.items()
        }
    return _AsRead(seen, built)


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
