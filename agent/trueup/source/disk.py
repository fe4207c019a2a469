"""A directory as a tree. Every error is raised: `os.walk` would report a vanished tree as an empty one."""

import hashlib
import os
import re
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path

from trueup.source.snapshot import MAX_FILE_BYTES
from trueup.source.tree import Node

# The coarsest file systems keep time in steps of two seconds.
TICK_NS = 2_000_000_000

Stamp = tuple[int, ...]

NODES = {stat.S_IFREG: Node.FILE, stat.S_IFDIR: Node.DIRECTORY, stat.S_IFLNK: Node.LINK}


class Unsettled(Exception):
    """The directory is being changed. The message says what shows it."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Reading:
    stamp: Stamp
    blob: str
    content: bytes | None = field(compare=False, repr=False)
    """None if the file is too large."""
    reusable: bool = field(compare=False)
    """Whether the same stamp proves the same content. Not if an edit could still fall in the same tick."""


class DiskTree:
    """For one pass over `root`, which has no links left in it. `earlier` is the last pass's `readings`."""

    def __init__(self, root: Path, path: str, earlier: dict[str, Reading]) -> None:
        self.root = root
        self.readings: dict[str, Reading] = {}
        self.last_change_ns = 0
        self._earlier = earlier
        self._listed: set[str] = set()
        # Paths are joined as text, which is many times quicker.
        self._prefix = f"{root}/"
        # Of all that was looked at. None once something was too new for its stamp to prove anything.
        self._stamps: dict[str, Stamp] | None = {}
        self._path = path
        self.work_trees, self._submodules = _checkouts(root, path)

    def is_current(self) -> bool:
        """Whether another pass is certain to find the same. A folder's stamp covers what it lists."""
        if self._stamps is None:
            return False
        try:
            if _checkouts(self.root, self._path) != (self.work_trees, self._submodules):
                return False
            return all(_stamp(os.lstat(self._prefix + path)) == was for path, was in self._stamps.items())
        except OSError:
            return False

    def node(self, path: str) -> Node | None:
        try:
            status = self._status(path)
        except FileNotFoundError:
            if not path or path in self._listed:
                raise
            return None

        node = NODES.get(stat.S_IFMT(status.st_mode), Node.SPECIAL)
        if node is Node.DIRECTORY:
            # Its time is the only trace of an entry that was removed.
            self._note(status)
        if node is Node.DIRECTORY and self.root / path in self._submodules:
            # One that is not checked out is an empty folder, and must not pass for one.
            names = self.names(path)
            if not names or ".git" in names:
                return Node.SUBMODULE
        return node

    def names(self, directory: str) -> list[str]:
        names = os.listdir(self._prefix + directory)  # noqa: PTH208
        self._listed.update(f"{directory}/{name}" if directory else name for name in names)
        return names

    def target(self, link: str) -> str:
        return os.readlink(self.root / link)  # noqa: PTH115 (a Path would drop a trailing slash)

    def read(self, file: str) -> bytes | None:
        return self.reading(file).content

    def reading(self, file: str) -> Reading:
        if file not in self.readings:
            self.readings[file] = self._read(file)
        return self.readings[file]

    def _read(self, file: str) -> Reading:
        now = time.time_ns()
        status = self._status(file)
        self._note(status)
        stamp = _stamp(status)

        earlier = self._earlier.get(file)
        if earlier and earlier.reusable and earlier.stamp == stamp:
            return earlier
        if status.st_size > MAX_FILE_BYTES:
            return Reading(stamp=stamp, blob=f"{status.st_size} bytes", content=None, reusable=False)

        # The flags matter if a FIFO or a link has just taken the file's place.
        descriptor = os.open(self._prefix + file, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        with os.fdopen(descriptor, "rb") as stream:
            content = stream.read(status.st_size + 1) if stat.S_ISREG(status.st_mode) else b""
            if _stamp(os.fstat(descriptor)) != stamp or len(content) != status.st_size:
                raise Unsettled(f"{file} is being written")

        # Git's own id, so that a file can be compared with a committed one.
        blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
        return Reading(stamp=stamp, blob=blob, content=content, reusable=_is_old(status, now))

    def _status(self, path: str) -> os.stat_result:
        now, status = time.time_ns(), os.lstat(self._prefix + path)
        if not _is_old(status, now):
            self._stamps = None
        if self._stamps is not None:
            self._stamps.setdefault(path, _stamp(status))
        return status

    def _note(self, status: os.stat_result) -> None:
        self.last_change_ns = max(self.last_change_ns, status.st_ctime_ns)


def work_tree_of(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)


def check_no_checkout(top: Path) -> None:
    """Git holds an empty index.lock while it rewrites files. During a commit's hooks, it has content."""
    git_dir = top / ".git"
    try:
        if git_dir.is_file():
            git_dir = top / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
        busy = (git_dir / "index.lock").stat().st_size == 0
    except OSError:
        return
    if busy:
        raise Unsettled(f"Git is changing it, or was killed while it did and left {git_dir / 'index.lock'}")


def _is_old(status: os.stat_result, now: int) -> bool:
    return max(status.st_mtime_ns, status.st_ctime_ns) < now - TICK_NS


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _checkouts(root: Path, path: str) -> tuple[set[Path], set[Path]]:
    """The work trees that the path is in, and their submodules."""
    # With git-sync's link on the path, the work tree lies below the root.
    tops = set(filter(None, map(work_tree_of, (root, Path(os.path.realpath(root / path))))))
    return tops, {folder for top in tops for folder in _submodules(top)}


def _submodules(top: Path) -> list[Path]:
    # Read by hand, since a directory must work where Git is not installed.
    listing = top / ".gitmodules"
    if not listing.is_file():
        return []
    paths = re.findall(r'^\s*path\s*=\s*"?(.+?)"?\s*$', os.fsdecode(listing.read_bytes()), re.MULTILINE)
    return [top / path for path in paths]
