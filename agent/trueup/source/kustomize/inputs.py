"""The part of a tree that a kustomization needs. kustomize is shown that and nothing else."""

import posixpath
from dataclasses import dataclass

from trueup.source.kustomize.references import Reference, Refused, references
from trueup.source.tree import Missing, Node, Tree, Unresolved, printable, resolve

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

MOST_KUSTOMIZATIONS = 500
MOST_KUSTOMIZATION_BYTES = 2**20
MOST_REFERENCES = 20_000


class Unbuildable(Exception):
    def __init__(self, path: str, message: str) -> None:
        super().__init__(f"{printable(path)}: {printable(message)}")
        self.problem = printable(path), printable(message)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    name: str
    """The path that the kustomization goes by."""
    start: str
    """Its folder. Like the paths below, this passes through no link."""
    folders: frozenset[str]
    files: frozenset[str]
    links: frozenset[tuple[str, str]]
    """Each with its target, which is known to stay in the tree."""


def kustomizations_in(tree: Tree, folder: str) -> list[str]:
    names = set(tree.names(folder))
    return [name for name in NAMES if name in names and tree.node(posixpath.join(folder, name))]


def gather(tree: Tree, name: str, start: str) -> Inputs:
    """Reads only the kustomizations. Raises `Unbuildable`."""
    return _Gathering(tree).run(name, start)


class _Gathering:
    """Is itself the tree that paths are resolved in, so as to note every folder and link on their way."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.names, self.read = tree.names, tree.read
        self._folders: set[str] = set()
        self._files: set[str] = set()
        self._links: dict[str, str] = {}
        self._bytes = self._references = 0

    def node(self, path: str) -> Node | None:
        node = self._tree.node(path)
        if node is Node.DIRECTORY:
            self._folders.add(path)
        elif node is Node.FILE:
            self._files.add(path)
        return node

    def target(self, link: str) -> str:
        return self._links.setdefault(link, self._tree.target(link))

    def run(self, name: str, start: str) -> Inputs:
        pending, seen = [start], {start}
        while pending:
            folder = pending.pop()
            for base in self._bases(folder):
                if base not in seen:
                    seen.add(base)
                    pending.append(base)
            if len(seen) > MOST_KUSTOMIZATIONS:
                raise Unbuildable(name, f"has more than {MOST_KUSTOMIZATIONS} bases and components")
        return Inputs(
            name=name,
            start=start,
            folders=frozenset(self._folders),
            files=frozenset(self._files),
            links=frozenset(self._links.items()),
        )

    def _bases(self, folder: str) -> list[str]:
        first, *others = kustomizations_in(self._tree, folder)
        file = posixpath.join(folder, first)
        try:
            if others:
                raise Refused(f"has {others[0]} beside it. Keep one of them")
            named = references(self._content(file))
            self._references += len(named)
            if self._references > MOST_REFERENCES:
                raise Refused(f"brings the paths that are named to more than {MOST_REFERENCES:,}")
            return [real for it in named if (real := self._follow(folder, it)) is not None]
        except Refused as error:
            raise Unbuildable(file, str(error)) from None

    def _content(self, file: str) -> bytes:
        try:
            real, node = resolve(self, file)
        except Unresolved as error:
            raise Refused(f"the symlink {error}") from None
        if node is not Node.FILE:
            raise Refused("is not a regular file")
        content = self._tree.read(real)
        self._bytes += len(content or b"")
        if content is None or self._bytes > MOST_KUSTOMIZATION_BYTES:
            raise Refused(f"brings the kustomizations to more than {MOST_KUSTOMIZATION_BYTES // 2**20} MiB")
        return content

    def _follow(self, folder: str, reference: Reference) -> str | None:
        """The folder that it names, or None if it names a file."""
        said = f"line {reference.line} names {reference.path[:200]!r}, which"
        # As kustomize does, `..` is taken out before any link is followed.
        path = posixpath.normpath(posixpath.join(folder, reference.path))
        if path.split("/")[0] in ("", ".."):
            raise Refused(
                f"{said} is outside the repository or directory. "
                "If it is in the repository, read that from its root, and give this folder as --path"
            )
        try:
            if "\0" in path or max(map(len, path.split("/"))) > 255:
                raise Missing
            real, node = resolve(self, path)
        except Missing:
            raise Refused(f"{said} does not exist") from None
        except Unresolved as error:
            raise Refused(f"{said} has a symlink that {error}") from None

        if node is Node.FILE:
            return None
        if node is Node.SUBMODULE:
            raise Refused(f"{said} is in a submodule, and submodules are not read. Commit its files here")
        if node is not Node.DIRECTORY or not kustomizations_in(self._tree, real):
            raise Refused(f"{said} is neither a regular file nor a folder with a kustomization.yaml")
        return real
