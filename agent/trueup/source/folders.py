"""A whole folder of a commit, for a manifest that names one. Links are followed, never out of the tree."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping

from trueup.deadline import check_time
from trueup.source.snapshot import MAX_FILE_BYTES, Folder
from trueup.source.tree import Missing, Node, Tree, Unresolved, printable, resolve

MOST_ENTRIES = 1000
MOST_BYTES = MAX_FILE_BYTES

ReadAll = Callable[[Iterable[str]], Mapping[str, bytes | None]]


class _Unusable(Exception):
    pass


def read_folder(tree: Tree, path: str, read_all: ReadAll) -> Folder:
    try:
        places = dict(_walk(tree, path))
    except _Unusable as error:
        return Folder(problem=str(error))
    contents = read_all(places.values())
    files = {name: content for name, real in places.items() if (content := contents[real]) is not None}
    if len(files) < len(places) or sum(map(len, files.values())) > MOST_BYTES:
        return Folder(problem=f"holds more than {MOST_BYTES // 2**20} MiB")
    return Folder(files=files)


def _walk(tree: Tree, path: str) -> Iterator[tuple[str, str]]:
    """The name that each file goes by, and where its content is."""
    try:
        start, node = resolve(tree, path)
    except Missing:
        raise _Unusable("does not exist; give its path from the root of the repository") from None
    except Unresolved as error:
        raise _Unusable(str(error)) from None
    if node is not Node.DIRECTORY:
        raise _Unusable("is in a submodule" if node is Node.SUBMODULE else "is not a folder")

    pending, entries = [("", start)], 0
    while pending:
        check_time()
        folder, real_folder = pending.pop()
        for entry in sorted(tree.names(real_folder)):
            # This ends a loop of links, too.
            if (entries := entries + 1) > MOST_ENTRIES:
                raise _Unusable(f"holds more than {MOST_ENTRIES} files and folders, or a loop of symlinks")
            name = posixpath.join(folder, entry)
            real, node = _follow(tree, posixpath.join(real_folder, entry), name)
            if node is Node.FILE:
                yield name, real
            elif not entry.startswith("."):
                pending.append((name, real))


def _follow(tree: Tree, path: str, name: str) -> tuple[str, Node]:
    try:
        real, node = resolve(tree, path)
    except Unresolved as error:
        raise _Unusable(f"has the symlink {printable(name)}, which {error}") from None
    if node not in (Node.FILE, Node.DIRECTORY):
        raise _Unusable(f"has {printable(name)}, which is a submodule or a special file")
    if printable(name) != name:
        raise _Unusable(f"has {printable(name)}, whose name is not UTF-8")
    return real, node
