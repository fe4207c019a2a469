"""Which files count, for every source.

A file that is skipped reads as a removal. So whatever may hold manifests and cannot be read is a problem,
unless `.trueupignore` lists it.
"""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from trueup.source.ignore import IGNORE_FILE, Ignored
from trueup.source.kustomize.build import build
from trueup.source.kustomize.inputs import NAMES, Inputs, Unbuildable, gather, kustomizations_in
from trueup.source.snapshot import MAX_FILE_BYTES, Commit, File, Snapshot, SourceUnavailable
from trueup.source.tree import Missing, Node, Tree, Unresolved, below, printable, resolve

MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")

# Only its name says whether a broken link stood for a folder, and `conf.d` or `v1.2` may well have.
PLAIN_FILE_SUFFIXES = (".adoc", ".md", ".pdf", ".png", ".py", ".rst", ".sh", ".svg", ".toml", ".txt")

# Links to folders of links multiply: thirty small folders can stand for a billion paths.
MAX_FOLDER_LINKS = 1000

OR_IGNORE = f"or list it in {IGNORE_FILE}"
TOO_LARGE = f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB"
SUBMODULE = f"is, or leads into, a submodule, and submodules are not read. Commit its files here, {OR_IGNORE}"
NESTED = f"is built only if it is at the top of the path. Point --path at its folder, {OR_IGNORE}"


@dataclass
class Selection:
    files: dict[str, str] = field(default_factory=dict)
    """The path that each file goes by, and where its content is once links are followed."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    inputs: Inputs | None = None
    """If the path has a kustomization. The files are then what it is built from."""


def is_manifest_name(name: str) -> bool:
    return name.lower().endswith(MANIFEST_SUFFIXES)


def in_scope(path: str, entry: str) -> bool:
    """Whether the entry lies under the path and outside its dot-folders."""
    relative = below(path, entry)
    return relative is not None and not any(name.startswith(".") for name in relative.split("/")[:-1])


def select(tree: Tree, path: str) -> Selection:
    """The files of a snapshot, and what stands in the way of reading them."""
    try:
        start = _start(tree, path)
    except Unresolved as error:
        return Selection(problems=[(path or ".", str(error))])

    ignored = Ignored(tree, path)
    if ignored.problems:
        return Selection(problems=ignored.problems)
    if any(ignored(folder, directory=True) for folder in accumulate(path.split("/"), posixpath.join)):
        message = f"the whole path is listed in {IGNORE_FILE}. Take it off that list, or correct --path"
        return Selection(problems=[(path, message)])
    if name := _kustomization(tree, path, start, ignored):
        try:
            inputs = gather(tree, name, start)
        except Unbuildable as error:
            return Selection(problems=[error.problem])
        return Selection(files={file: file for file in inputs.files}, inputs=inputs)
    return _Walk(tree, ignored).run(path, start)


def kustomization_at(tree: Tree, path: str) -> str | None:
    """The file by which the path is built, if there is one."""
    try:
        start = _start(tree, path)
    except Unresolved:
        return None
    return _kustomization(tree, path, start, Ignored(tree, path)) if kustomizations_in(tree, start) else None


def candidates(tree: Tree, path: str) -> dict[str, str]:
    """Like `Selection.files`, but with what is ignored, and whatever else is wrong with the tree."""
    try:
        start = _start(tree, path)
    except Unresolved:
        return {}
    return _Walk(tree, None).run(path, start).files


def make_file(path: str, blob: str, content: bytes | None) -> File:
    """A file that holds its bytes. None stands for content that is too large."""
    path = printable(path)

    def refuse() -> bytes:
        raise SourceUnavailable(f"{path}: version {blob[:12]} {TOO_LARGE}, so it was not read")

    return File(path=path, blob=blob, read=refuse if content is None else content.__bytes__)


def make_snapshot(
    commit: Commit, selection: Selection, contents: Mapping[str, tuple[str, bytes | None]]
) -> Snapshot:
    """`contents` has the blob id and the bytes of each place that the selection points to."""
    files = []
    problems = list(selection.problems)
    for path, real in sorted(selection.files.items()):
        blob, content = contents[real]
        if content is None:
            problems.append((path, f"{TOO_LARGE}. Split it, {OR_IGNORE}"))
        else:
            files.append(make_file(path, blob, content))

    if selection.inputs:
        # Inputs are no manifests, whatever becomes of the build.
        inputs = {real: content for real, (_, content) in contents.items() if content is not None}
        try:
            files = [] if problems else list(build(selection.inputs, inputs))
        except Unbuildable as error:
            files, problems = [], [error.problem]
    return Snapshot(commit=commit, files=tuple(files), problems=tuple(sorted(problems)))


def _kustomization(tree: Tree, path: str, start: str, ignored: Ignored) -> str | None:
    files = (posixpath.join(path, name) for name in kustomizations_in(tree, start))
    return next((file for file in files if not ignored(file, directory=False)), None)


def _start(tree: Tree, path: str) -> str:
    try:
        real, node = resolve(tree, path)
    except Missing:
        raise Unresolved("the path does not exist. Restore it, or correct --path") from None
    except Unresolved as error:
        raise Unresolved(f"a symlink on the path {error}. Point --path at the folder itself") from None

    if node is Node.SUBMODULE:
        raise Unresolved("the path is in a submodule. Point Trueup at the submodule's own repository")
    if node is not Node.DIRECTORY:
        raise Unresolved("the path is not a directory. Point --path at the folder that holds the manifests")
    return real


class _Walk:
    """With no `ignored` it looks for every version, so it has no limit and enters each folder once."""

    def __init__(self, tree: Tree, ignored: Ignored | None) -> None:
        self._tree = tree
        self._ignored = ignored
        self._found = Selection()
        self._entered: set[str] = set()
        self._folder_links = 0
        # Each folder still to list: the path it goes by, and the real folders that led to it, itself last.
        self._pending: list[tuple[str, tuple[str, ...]]] = []

    def run(self, path: str, start: str) -> Selection:
        self._enter(path, (start,))
        while self._pending:
            folder, route = self._pending.pop()
            for name in sorted(self._tree.names(route[-1])):
                self._visit(posixpath.join(folder, name), posixpath.join(route[-1], name), route)
        return self._found

    def _enter(self, path: str, route: tuple[str, ...]) -> None:
        if self._ignored or route[-1] not in self._entered:
            self._entered.add(route[-1])
            self._pending.append((path, route))

    def _visit(self, path: str, real: str, route: tuple[str, ...]) -> None:
        name = posixpath.basename(path)
        if name.startswith(".") and not is_manifest_name(name):
            return

        node = self._tree.node(real)
        linked = node is Node.LINK
        if linked:
            try:
                real, node = resolve(self._tree, real)
            except Unresolved as error:
                self._broken_link(path, error)
                return

        if node in (Node.DIRECTORY, Node.SUBMODULE):
            if name.startswith(".") or self._skips(path, directory=True):
                return
            if node is Node.SUBMODULE:
                self._problem(path, SUBMODULE)
            elif not linked or self._may_follow(path, real, route):
                self._enter(path, (*route, real))
        elif node is not None and name in NAMES and self._ignored:
            # To read the files beside it as they are would drop its patches.
            if not self._skips(path, directory=False):
                self._problem(path, NESTED)
        elif node is not None and is_manifest_name(name) and not self._skips(path, directory=False):
            self._file(path, real, node)

    def _file(self, path: str, real: str, node: Node) -> None:
        if node is Node.SPECIAL:
            self._problem(path, f"is a FIFO, socket or device, not a regular file. Remove it, {OR_IGNORE}")
        elif self._ignored and printable(path) != path:
            self._problem(path, f"has a name that is not UTF-8. Rename it, {OR_IGNORE}")
        else:
            self._found.files[path] = real

    def _may_follow(self, path: str, real: str, route: tuple[str, ...]) -> bool:
        if any(folder == real or below(real, folder) is not None for folder in route):
            self._problem(
                path, f"the symlink makes a loop: it leads to a folder above it. Remove it, {OR_IGNORE}"
            )
            return False

        self._folder_links += 1
        if self._ignored and self._folder_links > MAX_FOLDER_LINKS:
            if self._folder_links == MAX_FOLDER_LINKS + 1:
                self._problem(path, f"more than {MAX_FOLDER_LINKS} symlinks lead to folders. Remove some")
            return False
        return True

    def _broken_link(self, path: str, error: Unresolved) -> None:
        name = posixpath.basename(path)
        # Emacs marks an open file with a dangling link named `.#FILE`.
        if name.startswith(".#") or name.lower().endswith(PLAIN_FILE_SUFFIXES):
            return
        if self._skips(path, directory=False) or self._skips(path, directory=True):
            return
        self._problem(path, f"the symlink {error}. Give it a relative target inside the tree, {OR_IGNORE}")

    def _skips(self, path: str, *, directory: bool) -> bool:
        return self._ignored is not None and self._ignored(path, directory=directory)

    def _problem(self, path: str, message: str) -> None:
        self._found.problems.append((printable(path), message))
