"""`.trueupignore`: gitignore syntax, at the root of the tree and at the path."""

import codecs
import posixpath
import re
from typing import TYPE_CHECKING, NamedTuple

from trueup.source.tree import Node, Tree, Unresolved, below, resolve

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILE = ".trueupignore"

# No file name has it.
END = "\0"


class Patterns(NamedTuple):
    files: "GitIgnoreSpec"
    folders: "GitIgnoreSpec"


class Ignored:
    def __init__(self, tree: Tree, path: str) -> None:
        self.problems: list[tuple[str, str]] = []
        self._lists: list[tuple[str, Patterns]] = []

        # The nearer file comes first and wins, as in Git.
        for directory in dict.fromkeys([path, ""]):
            file = posixpath.join(directory, IGNORE_FILE)
            try:
                if content := _content(tree, file):
                    self._lists.append((directory, _parse(content)))
            except ValueError as error:
                self.problems.append((file, f"cannot be used: {error}. Correct or remove it"))

    def __call__(self, path: str, *, directory: bool) -> bool:
        """Whether this very entry is listed. The folders above it are not looked at."""
        for base, patterns in self._lists:
            if relative := below(base, path):
                spec = patterns.folders if directory else patterns.files
                verdict = spec.check_file(relative + END).include
                if verdict is not None:
                    return verdict
        return False


def _content(tree: Tree, file: str) -> bytes:
    try:
        directory, _ = resolve(tree, posixpath.dirname(file))
        if tree.node(posixpath.join(directory, IGNORE_FILE)) is None:
            return b""
        real, node = resolve(tree, file)
    except Unresolved as error:
        raise ValueError(f"the symlink {error}") from None
    if node is not Node.FILE:
        raise ValueError("it is not a regular file")

    content = tree.read(real)
    if content is None:
        raise ValueError("it is too large")
    return content


def _parse(content: bytes) -> Patterns:
    utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise ValueError("it is neither UTF-8 nor UTF-16 with a byte order mark")

    # Git judges a folder and then each entry in it, while pathspec lets a pattern for a folder match all
    # below it, and so gets `*`, `!*/`, `!keep.yaml` wrong. With END on both, only a whole path can match.
    for_files, for_folders = [], []
    for line in text.splitlines():
        pattern = re.sub(r"(?<!\\) +$", "", line)
        if pattern.strip("!/"):
            whole = re.sub(r"/\*\*$", "/**/*", pattern.removesuffix("/")) + END
            for_folders.append(whole)
            if not pattern.endswith("/"):
                for_files.append(whole)

    try:
        # As written first, so that a complaint quotes what the user wrote.
        _compiled(text.splitlines())
        return Patterns(_compiled(for_files), _compiled(for_folders))
    except re.error as error:
        raise ValueError(f"a pattern is invalid ({error.msg})") from None


def _compiled(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    # pathspec would pick RE2 where that is installed, which fails on a name that is not UTF-8.
    return GitIgnoreSpec.from_lines(lines, backend="simple")
