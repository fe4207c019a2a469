"""Reads commits, trees and blobs from a Git repository, many to a process and with no checkout."""

import copy
import posixpath
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple, Self

from trueup.source.command import GitCommand, GitFailed
from trueup.source.folders import read_folder
from trueup.source.ignore import IGNORE_FILE
from trueup.source.kustomize.inputs import NAMES
from trueup.source.selection import in_scope, make_snapshot, select
from trueup.source.snapshot import MAX_FILE_BYTES, Commit, Folder, Snapshot, SourceUnavailable
from trueup.source.tree import Node, below

MODES = {"120000": Node.LINK, "160000": Node.SUBMODULE}
KEPT_COMMITS = 4

_path_of = attrgetter("path")


class Entry(NamedTuple):
    node: Node
    blob: str


def parse_entry(mode: str, blob: str) -> Entry | None:
    return None if mode == "000000" else Entry(MODES.get(mode, Node.FILE), blob)


def decode(output: bytes) -> str:
    return output.decode(errors="surrogateescape")


def is_indirect(path: str, entries: Iterable[tuple[str, Entry]]) -> bool:
    """Whether what the path holds depends on a link or a kustomization."""
    for file, entry in entries:
        bears_on_path = in_scope(path, file) or below(file, path + "/") is not None or file == IGNORE_FILE
        if below(path, file) in NAMES or (entry.node is Node.LINK and bears_on_path):
            return True
    return False


def _landmarks_in(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    names = {IGNORE_FILE, *NAMES}
    return {
        file: entry
        for file, entry in entries.items()
        if entry.node is not Node.FILE or file.rpartition("/")[2] in names
    }


class Repository:
    """`location` is the options that lead Git to it. With a `folder`, that is the root of every tree."""

    def __init__(self, command: GitCommand, *location: str, folder: str = "") -> None:
        self._command = command
        self._location = location
        self.folder = folder
        # Of the last few commits that were read.
        self._landmarks: dict[str, dict[str, Entry]] = {}

    def git(self, *args: str, lines: Iterable[str] = ()) -> bytes:
        stdin = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
        return self._command.run(*self._location, *args, stdin=stdin)

    def find_commit(self, rev: str) -> str | None:
        if not rev or rev.startswith("-") or not rev.isprintable():
            return None
        try:
            found = self.git("rev-parse", "--quiet", "--verify", f"{rev}^{{commit}}")
        except GitFailed:
            return None
        commit = decode(found).strip()
        return commit if commit.isalnum() else None

    def log(self, placeholders: str, *revisions: str) -> list[str]:
        options = ["-z", "--no-show-signature", "--encoding=UTF-8", f"--format={placeholders}"]
        return self.git("log", *options, *revisions, "--").decode(errors="replace").split("\0")[:-1]

    def entries(self, commit: str) -> dict[str, Entry]:
        entries = {}
        for line in decode(self.git("ls-tree", "-r", "-z", "--full-tree", commit)).split("\0")[:-1]:
            details, _, full_path = line.partition("\t")
            mode, _, blob = details.split()
            if (path := below(self.folder, full_path)) and (entry := parse_entry(mode, blob)):
                entries[path] = entry
        return entries

    def landmarks(self, commit: str) -> dict[str, Entry]:
        """The entries that bear on how others are read."""
        known = self._landmarks.get(commit)
        return _landmarks_in(self.entries(commit)) if known is None else known

    def _note(self, commit: str, landmarks: dict[str, Entry]) -> None:
        self._landmarks = {**dict(list(self._landmarks.items())[-KEPT_COMMITS:]), commit: landmarks}

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes | None]:
        """The content of each blob; None for one that is too large, which is not read."""
        contents: dict[str, bytes | None] = dict.fromkeys(ids)
        if not contents:
            return {}

        sizes = {}
        for line in decode(self.git("cat-file", "--batch-check", lines=contents)).splitlines():
            blob, *details = line.split()
            if details[0] != "blob":
                raise GitFailed(f"object {blob} is missing or corrupt")
            if int(details[1]) <= MAX_FILE_BYTES:
                sizes[blob] = int(details[1])

        output = self.git("cat-file", "--batch", lines=sizes)
        position = 0
        for blob, size in sizes.items():
            header = f"{blob} blob {size}\n".encode()
            start = position + len(header)
            position = start + size + 1
            if not output.startswith(header, start - len(header)) or position > len(output):
                raise GitFailed(f"object {blob} is corrupt")
            contents[blob] = output[start : start + size]
        return contents

    def snapshot(self, commit: str, path: str, previous: Snapshot | None = None) -> Snapshot:
        """Holds its bytes, so it stays readable whatever becomes of the repository."""
        author, _, subject = self.log("%an%n%s", "-1", commit)[0].partition("\n")
        head = Commit(id=commit, author=author, subject=subject)
        if previous and (advanced := self._advance(previous, head, path)):
            return advanced
        entries = self.entries(commit)
        self._note(commit, _landmarks_in(entries))
        return self.snapshot_of(GitTree(self, entries), head, path, previous)

    def _advance(self, previous: Snapshot, commit: Commit, path: str) -> Snapshot | None:
        """From the files that differ alone. None unless each file counts by itself, and all is well."""
        landmarks = self._landmarks.get(previous.commit.id)
        if landmarks is None or previous.problems or self.folder or is_indirect(path, landmarks.items()):
            return None
        try:
            changes = self._changes(previous.commit.id, commit.id)
        except GitFailed:
            # After a force-push, a cache that was made anew does not have the earlier commit.
            return None
        entries = {file: entry for file, entry in changes.items() if entry}
        # One file that stays shows that the path does.
        anchor = next((file for file in previous.files if file.path not in changes), None)
        if anchor is None or _landmarks_in(entries) or not landmarks.keys().isdisjoint(changes):
            return None

        tree = GitTree(self, {**landmarks, **entries, anchor.path: Entry(Node.FILE, anchor.blob)})
        part = self.snapshot_of(tree, commit, path, replace(previous, files=(anchor,)))
        if part.problems:
            return None
        files = list(previous.files)
        for changed in changes:
            place = bisect_left(files, changed, key=_path_of)
            if place < len(files) and files[place].path == changed:
                del files[place]
        for file in part.files:
            if file.path in changes:
                insort(files, file, key=_path_of)
        self._note(commit.id, landmarks)
        return replace(part, files=tuple(files))

    def _changes(self, old: str, new: str) -> dict[str, Entry | None]:
        """None for a file that is gone."""
        options = ["-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"]
        fields = decode(self.git("diff-tree", *options, old, new)).split("\0")[:-1]
        changes = {}
        for details, file in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, blob, _ = details.split()
            changes[file] = parse_entry(mode, blob)
        return changes

    def snapshot_of(
        self, tree: "GitTree", commit: Commit, path: str, previous: Snapshot | None = None
    ) -> Snapshot:
        selection = select(tree, path)
        blobs = {real: tree.blob(real) for real in selection.files.values()}

        contents: dict[str, bytes | None] = {}
        if previous:
            contents = {file.blob: file.read() for file in previous.files}
        contents |= self.blobs(blob for blob in blobs.values() if blob not in contents)

        snapshot = make_snapshot(commit, selection, {real: (it, contents[it]) for real, it in blobs.items()})
        return replace(snapshot, folder=cache(partial(self._folder, commit.id)))

    def _folder(self, commit: str, path: str) -> Folder:
        def read_all(files: Iterable[str]) -> dict[str, bytes | None]:
            blobs = {file: tree.blob(file) for file in files}
            contents = self.blobs(blobs.values())
            return {file: contents[blob] for file, blob in blobs.items()}

        try:
            # Listed again, so that a snapshot need not hold on to its whole tree.
            tree = GitTree(self, self.entries(commit))
            return read_folder(tree, path, read_all)
        except GitFailed as failure:
            raise SourceUnavailable(f"cannot read the folder {path}: {failure}") from None


class GitTree:
    """The tree of a commit. Given the `others` that its relatives hold, `changed` gives their trees too."""

    def __init__(
        self, repository: Repository, entries: Mapping[str, Entry], others: Iterable[tuple[str, Entry]] = ()
    ) -> None:
        self._repository = repository
        self._entries = entries
        self._changes: Mapping[str, Entry | None] = {}
        self._names: dict[str, set[str]] = defaultdict(set)
        self._link_blobs: set[str] = set()
        self._targets: dict[str, bytes | None] = {}

        if not repository.folder:
            self._names[""] = set()
        for path, entry in (*entries.items(), *others):
            if entry.node is Node.LINK:
                self._link_blobs.add(entry.blob)
            while path:
                path, name = posixpath.split(path)
                if name in self._names[path]:
                    break
                self._names[path].add(name)

    def changed(self, changes: Mapping[str, Entry | None]) -> Self:
        """A cheap view with other entries. A folder that only a relative has shows as an empty one."""
        view = copy.copy(self)
        view._changes = changes
        return view

    def blob(self, path: str) -> str:
        entry = self._entry(path)
        assert entry is not None
        return entry.blob

    def node(self, path: str) -> Node | None:
        if entry := self._entry(path):
            return entry.node
        return Node.DIRECTORY if path in self._names else None

    def names(self, directory: str) -> list[str]:
        return list(self._names[directory])

    def target(self, link: str) -> str:
        if not self._targets:
            self._targets.update(self._repository.blobs(self._link_blobs))
        # An empty or enormous target can be committed, and leads nowhere.
        return decode(self._targets[self.blob(link)] or b"\0")

    def read(self, file: str) -> bytes | None:
        blob = self.blob(file)
        return self._repository.blobs([blob])[blob]

    def _entry(self, path: str) -> Entry | None:
        return self._changes[path] if path in self._changes else self._entries.get(path)
