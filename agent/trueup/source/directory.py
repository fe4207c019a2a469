"""A directory as a source: a work tree, a ConfigMap mount, or the link that git-sync swaps.

Nothing locks a directory against its writers, so new content counts only when two passes agree on it.
Any thread may call any method.
"""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from trueup.source import worktree
from trueup.source.disk import DiskTree, Reading, Unsettled, check_no_checkout
from trueup.source.folders import read_folder
from trueup.source.selection import make_snapshot, select
from trueup.source.snapshot import Commit, Folder, Snapshot, SourceUnavailable, Trail
from trueup.source.tree import clean_path

if TYPE_CHECKING:
    from trueup.source.watcher import Watcher

T = TypeVar("T")

ATTEMPTS = 7

# How long after the last change the second pass comes, so that a save or a copy can finish.
SETTLE_SECONDS = 0.1


class DirectorySource:
    def __init__(self, root: Path, *, path: str = "") -> None:
        # Not resolved: it may be a link that is swapped.
        self._root = root.absolute()
        self._path = clean_path(path)
        self._watchers: list[Watcher] = []
        # Guards the next four.
        self._lock = threading.Lock()
        self._scanned: tuple[DiskTree, Snapshot] | None = None
        self._last: Snapshot | None = None
        self._manifests = ""
        # The folders that the last snapshot was asked for. A change to one makes a new snapshot.
        self._folders: dict[str, Folder] = {}

    @property
    def origin(self) -> str:
        root = os.path.normpath(self._root)
        return f"{root}:{self._path}" if self._path else root

    @property
    def secrets(self) -> Sequence[str]:
        return ()

    def head(self) -> Snapshot:
        with self._lock:
            self._last = self._patiently(self._settled)
            return self._last

    def _patiently(self, read: Callable[[], T]) -> T:
        patiently = Retrying(
            retry=retry_if_exception_type((OSError, Unsettled)),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(multiplier=0.02, max=0.4),
            reraise=True,
        )
        try:
            return patiently(read)
        except Unsettled as error:
            raise SourceUnavailable(f"cannot read {self._root} just now: {error}. Try again") from None
        except OSError as error:
            raise self._unreadable(error) from None

    def trail(self, since: str, until: Snapshot) -> Trail:
        return Trail(descends=False)

    def since(self, rev: str) -> tuple[Snapshot, Trail]:
        current = self._last or self.head()
        try:
            return worktree.since(rev, DiskTree(self._resolve(), self._path, {}), self._path, current)
        except (OSError, Unsettled) as error:
            raise self._unreadable(error) from None

    def watch(self, wake: Callable[[], None]) -> None:
        from trueup.source.watcher import Watcher

        self._watchers.append(Watcher(self._root, self._path, wake))

    def close(self) -> None:
        while self._watchers:
            self._watchers.pop().stop()

    def _settled(self) -> Snapshot:
        first, snapshot = self._scan()
        edited = {path: now for path, was in self._folders.items() if (now := _read(first, path)) != was}
        if self._last and self._manifests == snapshot.commit.id and not edited:
            return self._last

        _let_settle(first)
        second, again = self._scan()
        for path in self._folders:
            _read(second, path)
        if (first.root, first.readings, snapshot) != (second.root, second.readings, again):
            raise Unsettled("it keeps changing while it is read")

        self._manifests, self._folders = snapshot.commit.id, {}
        if edited:
            parts = snapshot.commit.id, [(path, it.files, it.problem) for path, it in sorted(edited.items())]
            snapshot = replace(snapshot, commit=Commit(id=hashlib.sha256(ascii(parts).encode()).hexdigest()))
        return replace(snapshot, folder=partial(self._folder, self._folders))

    def _folder(self, known: dict[str, Folder], path: str) -> Folder:
        def settled() -> Folder:
            first = DiskTree(self._resolve(), self._path, {})
            folder = _read(first, path)
            _let_settle(first)
            for top in first.work_trees:
                check_no_checkout(top)
            if _read(DiskTree(self._resolve(), self._path, {}), path) != folder:
                raise Unsettled(f"{path} keeps changing while it is read")
            return folder

        with self._lock:
            if path not in known:
                known[path] = self._patiently(settled)
            return known[path]

    def _scan(self) -> tuple[DiskTree, Snapshot]:
        root, last = self._resolve(), self._scanned
        if last is None or last[0].root != root or not last[0].is_current():
            last = self._scanned = self._read_all(root, last[0].readings if last else {})

        for top in last[0].work_trees:
            check_no_checkout(top)
        # git-sync removes a tree only after it has moved the link away from it.
        if self._resolve() != root:
            raise Unsettled("its link keeps moving")
        return last

    def _read_all(self, root: Path, earlier: dict[str, Reading]) -> tuple[DiskTree, Snapshot]:
        tree = DiskTree(root, self._path, earlier)
        selection = select(tree, self._path)
        readings = {real: tree.reading(real) for real in selection.files.values()}
        contents = {real: (reading.blob, reading.content) for real, reading in readings.items()}
        snapshot = make_snapshot(Commit(id=""), selection, contents)
        return tree, replace(snapshot, commit=Commit(id=_digest(snapshot)))

    def _resolve(self) -> Path:
        # The slash makes it an error for the root to be a file.
        root = os.path.realpath(self._root, strict=True)
        os.lstat(root + "/")
        return Path(root)

    def _unreadable(self, error: Exception) -> SourceUnavailable:
        if self._root.is_file():
            return SourceUnavailable(f"{self._root} is a file; give the folder that holds the manifests")
        return SourceUnavailable(
            f"cannot read {self._root}: {error}. Check that the directory exists and may be read"
        )


def _read(tree: DiskTree, path: str) -> Folder:
    return read_folder(tree, path, lambda files: {file: tree.read(file) for file in files})


def _let_settle(tree: DiskTree) -> None:
    age = (time.time_ns() - tree.last_change_ns) / 1e9
    time.sleep(SETTLE_SECONDS - min(max(age, 0), SETTLE_SECONDS))


def _digest(snapshot: Snapshot) -> str:
    files = [(file.path, file.blob) for file in snapshot.files]
    return hashlib.sha256(ascii((files, snapshot.problems)).encode()).hexdigest()
