"""The bounds on reading a pull request."""

import subprocess

import pytest

from trueup.source import pulls
from trueup.source.command import TooLarge
from trueup.source.pulls import Moved, PullSource

REF = "refs/pull/1/head"


@pytest.fixture
def merge(repo, tmp_path):
    """Merges the work tree's head, as a pull request, into the first commit."""
    base = repo.commit({"infra/a.yaml": "a"})
    repo.git("switch", "--detach")

    def merge(head=None):
        head = head or repo.git("rev-parse", "HEAD")
        repo.git("update-ref", REF, "HEAD")
        source = PullSource(repo.url, branch="main", path="infra", cache=tmp_path / "cache")
        return source.merge(base, REF, head)

    return merge


def test_a_few_objects_that_stand_for_a_vast_tree_are_refused(repo, merge, monkeypatch):
    monkeypatch.setattr(PullSource, "MOST_OUTPUT", 2**20)
    entry = f"100644 blob {repo.git('rev-parse', 'HEAD:infra/a.yaml')}"
    for _ in range(5):
        listing = "".join(f"{entry}\t{name}\n" for name in range(10))
        made = subprocess.run(["git", "mktree"], input=listing, cwd=repo.path, text=True, capture_output=True)
        entry = f"040000 tree {made.stdout.strip()}"
    repo.git("update-ref", "HEAD", repo.git("commit-tree", "-p", "HEAD", "-m", "vast", entry.split()[2]))
    with pytest.raises(TooLarge, match="more than 1 MiB"):
        merge()


def test_a_link_out_of_the_tree_is_a_problem_and_is_not_read(repo, merge, tmp_path):
    (tmp_path / "private.yaml").write_text("private")
    (repo.path / "infra/b.yaml").symlink_to(tmp_path / "private.yaml")
    repo.commit({})
    merged = merge()
    assert merged.touches and [file.read() for file in merged.merged.files] == [b"a"]
    assert [path for path, _ in merged.merged.problems] == ["infra/b.yaml"]


@pytest.mark.slow
def test_links_that_multiply_a_folder_are_stopped(repo, merge, monkeypatch):
    monkeypatch.setattr(pulls, "TRIAL_SECONDS", 3)
    for number in range(990):
        (repo.path / f"infra/link{number}").symlink_to("../many")
    repo.commit({f"many/{number}.yaml": "" for number in range(5000)})
    with pytest.raises(TooLarge, match="cannot be read within 3 s"):
        merge()


def test_parsing_has_a_deadline(repo, merge, monkeypatch):
    monkeypatch.setattr(pulls, "PARSE_SECONDS", -1)
    repo.commit({"infra/b.yaml": "b"})
    old, new = merge().merged.files
    assert old.read() == b"a"
    with pytest.raises(TooLarge, match="cannot be parsed"):
        new.read()


def test_only_the_commit_that_the_forge_named_is_merged(merge):
    with pytest.raises(Moved):
        merge("f" * 40)
