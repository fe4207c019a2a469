import os
import queue
import shutil
import threading
from pathlib import Path

import pytest
from tenacity import wait_none
from watchdog import events

from trueup.source import directory, disk, watcher
from trueup.source.directory import DirectorySource
from trueup.source.disk import DiskTree
from trueup.source.snapshot import SourceUnavailable, Trail

NAMES = ["a.yaml", "b.yaml", "deep/c.yaml", "deep/d.yaml"]


class GitSync:
    """Builds a tree, renames a new link over the old one, and removes the old tree at once."""

    def __init__(self, root):
        self.root = root
        self.link = root / "current"
        self.count = 0
        self.swap()

    def swap(self, *, remove=shutil.rmtree):
        self.count += 1
        tree = self.root / f".worktrees/{self.count}"
        (tree / "deep").mkdir(parents=True)
        for name in NAMES:
            (tree / name).write_text(str(self.count))
        (self.root / "tmp-link").symlink_to(tree.relative_to(self.root))
        (self.root / "tmp-link").rename(self.link)
        if self.count > 1:
            remove(tree.with_name(str(self.count - 1)))


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(directory, "wait_exponential", lambda **_: wait_none())
    monkeypatch.setattr(watcher, "QUIET_SECONDS", 0.02)


def contents(snapshot):
    assert snapshot.problems == ()
    return [file.read().decode() for file in snapshot.files]


def test_the_commit_is_a_digest_of_the_content(tmp_path):
    file = tmp_path / "a.yaml"
    file.write_text("1")
    source = DirectorySource(tmp_path)
    first = source.head()
    assert source.head() is first

    file.write_text("2")
    second = source.head()
    assert second.commit.id != first.commit.id
    assert (contents(first), contents(second)) == (["1"], ["2"])
    assert source.trail(first.commit.id, second) == Trail(descends=False)

    file.write_text("1")
    assert source.head().commit.id == first.commit.id
    file.rename(tmp_path / "b.yaml")
    assert source.head().commit.id != first.commit.id


def test_origin_is_the_same_for_every_spelling_and_every_swap(tmp_path, monkeypatch):
    sync = GitSync(tmp_path)
    before = DirectorySource(sync.link, path="deep").origin
    sync.swap()
    monkeypatch.chdir(tmp_path)
    assert DirectorySource(Path("./current/"), path="./deep/").origin == before


def test_an_unchanged_file_is_not_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "TICK_NS", -(10**12))
    for name in ("a.yaml", "b.yaml"):
        (tmp_path / name).write_text("1")
    source = DirectorySource(tmp_path)
    source.head()
    (tmp_path / "b.yaml").write_text("22")

    opened = []
    real_open = os.open
    monkeypatch.setattr(
        os, "open", lambda path, *args: opened.append(Path(path).name) or real_open(path, *args)
    )

    assert contents(source.head()) == ["1", "22"]
    assert opened == ["b.yaml"]


def test_an_edit_within_one_tick_of_the_clock_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "TICK_NS", 10**12)
    monkeypatch.setattr(disk, "_stamp", lambda status: (status.st_ino, status.st_size))
    (tmp_path / "a.yaml").write_text("1")
    source = DirectorySource(tmp_path)
    source.head()
    (tmp_path / "a.yaml").write_text("2")
    assert contents(source.head()) == ["2"]


def test_a_half_saved_file_is_not_taken(tmp_path, monkeypatch):
    file = tmp_path / "a.yaml"
    file.write_text("")
    rest = ["whole"]
    monkeypatch.setattr(directory.time, "sleep", lambda _: rest and file.write_text(rest.pop()))
    assert contents(DirectorySource(tmp_path).head()) == ["whole"]


def test_a_checkout_in_progress_is_not_taken(repo):
    repo.commit({"infra/a.yaml": "a"})
    source = DirectorySource(repo.path / "infra")
    lock = repo.path / ".git/index.lock"

    lock.touch()
    with pytest.raises(SourceUnavailable, match=r"index\.lock"):
        source.head()

    # As in a pre-commit hook.
    lock.write_bytes((repo.path / ".git/index").read_bytes())
    assert contents(source.head()) == ["a"]


def test_a_vanished_tree_is_not_empty(tmp_path):
    sync = GitSync(tmp_path)
    source = DirectorySource(sync.link)
    source.head()

    shutil.rmtree(tmp_path / ".worktrees")
    with pytest.raises(SourceUnavailable, match="directory exists"):
        source.head()

    sync.link.unlink()
    sync.link.touch()
    with pytest.raises(SourceUnavailable, match="is a file; give the folder"):
        source.head()


def test_an_unreadable_folder_is_not_empty(tmp_path, monkeypatch):
    sync = GitSync(tmp_path)
    listdir = os.listdir

    # A mode of 000 would not stop root.
    def denied(folder):
        if Path(folder).name == "deep":
            raise PermissionError(13, "Permission denied", str(folder))
        return listdir(folder)

    monkeypatch.setattr(os, "listdir", denied)
    with pytest.raises(SourceUnavailable, match=r"Permission denied.*deep"):
        DirectorySource(sync.link).head()


def empty_the_folders(tree):
    """The state half-way through removing a tree, in which no call fails."""
    for name in NAMES:
        (tree / name).unlink()


@pytest.mark.parametrize("remove", [shutil.rmtree, empty_the_folders])
@pytest.mark.parametrize(("root", "path"), [("current", ""), ("", "current")])
def test_100_swaps_each_at_another_point_of_a_read(tmp_path, monkeypatch, root, path, remove):
    sync = GitSync(tmp_path)
    source = DirectorySource(tmp_path / root, path=path)
    countdown = 0

    def interrupted(method):
        def call(*args):
            nonlocal countdown
            countdown -= 1
            if countdown == 0:
                sync.swap(remove=remove)
            return method(*args)

        return call

    for name in ("node", "names", "target", "reading"):
        monkeypatch.setattr(DiskTree, name, interrupted(getattr(DiskTree, name)))

    for swap in range(100):
        sync.swap()
        countdown = swap % 50 + 1
        found = contents(source.head())
        assert found in ([str(sync.count)] * 4, [str(sync.count - 1)] * 4)


def test_100_swaps_racing_with_reads(tmp_path):
    sync = GitSync(tmp_path)
    source = DirectorySource(sync.link)
    swapper = threading.Thread(target=lambda: [sync.swap() for _ in range(100)])

    swapper.start()
    while swapper.is_alive():
        try:
            found = contents(source.head())
        except SourceUnavailable:
            continue
        assert found == found[:1] * 4 != []

    assert contents(source.head()) == ["101"] * 4


def test_watching_goes_on_after_each_swap(tmp_path):
    sync = GitSync(tmp_path)
    source = DirectorySource(sync.link)
    wakes = queue.Queue()
    threads = set(threading.enumerate())
    source.watch(lambda: wakes.put(contents(source.head())))

    def woken_with(expected):
        while wakes.get(timeout=30) != expected:
            pass

    try:
        for count in "23":
            sync.swap()
            woken_with([count] * 4)
        (sync.link / "deep/d.yaml").write_text("edited")
        woken_with(["3", "3", "3", "edited"])
    finally:
        source.close()
    assert [thread for thread in set(threading.enumerate()) - threads if thread.is_alive()] == []


@pytest.mark.parametrize(
    ("event", "name", "stirs"),
    [
        (events.FileModifiedEvent, "a.yaml", True),
        (events.FileModifiedEvent, ".trueupignore", True),
        (events.FileCreatedEvent, "..data", True),
        (events.DirDeletedEvent, "deep", True),
        (events.FileOpenedEvent, "a.yaml", False),
        (events.FileClosedNoWriteEvent, "a.yaml", False),
        (events.FileModifiedEvent, "agent.log", False),
        (events.FileCreatedEvent, ".trueup/state.json", False),
        (events.DirCreatedEvent, ".trueup", False),
        (events.DirModifiedEvent, "", False),
    ],
)
def test_which_events_are_hints(tmp_path, event, name, stirs):
    watching = watcher.Watcher(tmp_path, "", lambda: None)
    watching.stop()
    watching._stirred.clear()
    watching.on_any_event(event(str(tmp_path.resolve() / name)))
    assert watching._stirred.is_set() == stirs
