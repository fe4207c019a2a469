import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.git import Repo
from trueup.source.command import GitCommand
from trueup.source.snapshot import Commit, SourceUnavailable


def contents(snapshot):
    return {file.path: file.read().decode() for file in snapshot.files}


def test_head_follows_the_branch(repo, git_source):
    first = repo.commit({"infra/a.yaml": "1", "other/b.yaml": "b"}, "Add a\n\nBecause.")
    source = git_source(repo.url, path="infra")
    old = source.head()
    repo.commit({"infra/a.yaml": "2"})

    assert contents(source.head()) == {"infra/a.yaml": "2"}
    assert old.commit == Commit(id=first, author="Ada", subject="Add a")
    assert contents(old) == {"infra/a.yaml": "1"}


def test_an_unchanged_head_costs_one_fetch(repo, git_source, monkeypatch):
    repo.commit({"a.yaml": "a"})
    source = git_source(repo.url)
    first = source.head()

    calls = []
    run = GitCommand.run
    monkeypatch.setattr(GitCommand, "run", lambda *args, **kw: calls.append(args) or run(*args, **kw))

    assert source.head() is first
    assert ["fetch" in call for call in calls] == [True]


def test_no_branch_follows_the_default_branch(repo, git_source):
    main = repo.commit({"a.yaml": "a"})
    source = git_source(repo.url, branch=None)
    assert source.head().commit.id == main

    repo.git("switch", "-c", "trunk")
    trunk = repo.commit({})
    assert source.head().commit.id == trunk


def test_a_tag_does_not_stand_in_for_the_branch(repo, git_source):
    repo.git("tag", "main", repo.commit({}))
    newest = repo.commit({})
    assert git_source(repo.url).head().commit.id == newest


def test_what_is_missing_is_named(repo, git_source, tmp_path):
    with pytest.raises(SourceUnavailable, match="no such repository"):
        git_source(str(tmp_path / "nowhere")).head()
    for branch in ("main", None):
        with pytest.raises(SourceUnavailable, match="repository is empty"):
            git_source(repo.url, branch=branch).head()
    repo.commit({})
    with pytest.raises(SourceUnavailable, match=r"no branch 'prod'.*exists: main"):
        git_source(repo.url, branch="prod").head()


def test_git_that_is_not_installed(tmp_path):
    script = """
from pathlib import Path
from trueup.source.directory import DirectorySource
from trueup.source.git import GitSource
from trueup.source.snapshot import SourceUnavailable
DirectorySource(Path()).head()
try:
    GitSource(".", branch=None, path="", cache=Path("cache")).head()
except SourceUnavailable as error:
    print(error)
"""
    env = os.environ | {"PATH": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env, text=True)
    assert "git is not installed" in output


@pytest.mark.parametrize(
    "url",
    [
        "",
        "--upload-pack=true",
        "ext::true",
        "ftp://127.0.0.1/infra",
        "ssh://-v/infra",
        "https://ada:hunter2/x@127.0.0.1/infra",
        "https://ada:12/hunter2@127.0.0.1/infra",
        "https://ada:12#hunter2@127.0.0.1/infra",
        "ada:hunter2@127.0.0.1/infra",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(git_source, url):
    with pytest.raises(SourceUnavailable, match="repository URL") as refusal:
        git_source(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("branch", ["-f", "a:b", "rel/*", "a b", "a..b"])
def test_a_bad_branch_is_refused(repo, git_source, branch):
    with pytest.raises(SourceUnavailable, match="not a valid branch"):
        git_source(repo.url, branch=branch)


def test_a_path_may_not_leave_the_repository(repo, git_source):
    with pytest.raises(SourceUnavailable, match="leaves the repository"):
        git_source(repo.url, path="infra/../..")


def test_origin_is_the_same_for_every_spelling(repo, git_source, monkeypatch):
    monkeypatch.chdir(repo.path.parent)
    for urls in (
        [repo.url, repo.url + "/", "repo", "./repo/.git", repo.path.as_uri()],
        ["https://localhost/o/r", "https://ada:pw@LOCALHOST:443/o/r.git/"],
        ["git@localhost:o/r.git", "ssh://git@localhost:22/o/r"],
    ):
        origins = {git_source(url, path=path).origin for url in urls for path in ("infra", "./infra/")}
        assert len(origins) == 1

    assert git_source("https://localhost/o/r.git", path="infra").origin == "https://localhost/o/r#main:infra"


def test_a_relative_path_is_read(repo, git_source, monkeypatch):
    commit = repo.commit({})
    monkeypatch.chdir(repo.path)
    assert git_source(".").head().commit.id == commit


def test_the_variables_of_a_hook_do_not_redirect_git(repo, git_source, tmp_path, monkeypatch):
    commit = repo.commit({})
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "nowhere"))
    monkeypatch.setenv("GIT_WORK_TREE", str(tmp_path / "nowhere"))
    assert git_source(repo.url).head().commit.id == commit


def test_a_changed_url_may_use_the_same_cache(repo, git_source, tmp_path):
    old = repo.commit({"a.yaml": "a"})
    git_source(repo.url).head()
    other = Repo(tmp_path / "other")
    other.commit({"b.yaml": "b"})

    source = git_source(other.url)

    assert contents(source.head()) == {"b.yaml": "b"}
    assert not source.trail(old, source.head()).descends


def overwrite(pattern, content):
    def damage(git_dir):
        files = [file for file in git_dir.glob(pattern) if file.is_file()]
        assert files
        for file in files:
            file.unlink()
            file.write_bytes(content)

    return damage


DAMAGE = {
    "stale lock": lambda git_dir: (git_dir / "refs/trueup/head.lock").touch(),
    "half made": lambda git_dir: (git_dir / "HEAD").unlink(),
    "half rebuilt": lambda git_dir: git_dir.rename(git_dir.with_name("incoming.git")),
    "no objects": lambda git_dir: shutil.rmtree(git_dir / "objects"),
    "empty objects": overwrite("objects/**/*", b""),
    "corrupt objects": overwrite("objects/**/*", b"garbage"),
    "corrupt ref": overwrite("refs/trueup/head", b"garbage"),
    "corrupt config": overwrite("config", b"[[["),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_broken_cache_heals(repo, git_source, tmp_path, damage):
    first = repo.commit({"a.yaml": "a"})
    git_source(repo.url).head()
    damage(tmp_path / "cache/repository.git")
    repo.commit({"b.yaml": "b"})

    source = git_source(repo.url)

    assert contents(source.head()) == {"a.yaml": "a", "b.yaml": "b"}
    assert source.trail(first, source.head()).descends


@pytest.mark.parametrize("suffix", ["", "^{tree}", ":a.yaml"])
def test_a_trail_is_whole_although_the_cache_lost_an_object(repo, git_source, tmp_path, suffix):
    first = repo.commit({"a.yaml": "delete"})
    lost = repo.git("rev-parse", repo.commit({"a.yaml": "orphan"}) + suffix)
    repo.commit({"a.yaml": None, "b.yaml": "b"})
    source = git_source(repo.url)
    head = source.head()

    (tmp_path / "cache/repository.git/objects" / lost[:2] / lost[2:]).unlink()

    assert b"orphan" in {version.read() for version in source.trail(first, head).versions}


def test_sources_may_share_a_cache(repo, git_source):
    main = repo.commit({})
    repo.git("switch", "-c", "next")
    expected = {"main": main, "next": repo.commit({})}
    branches = ["main", "next"] * 2

    with ThreadPoolExecutor() as pool:
        heads = list(pool.map(lambda branch: git_source(repo.url, branch=branch).head(), branches))

    assert [head.commit.id for head in heads] == [expected[branch] for branch in branches]


def test_since_takes_any_kind_of_revision(repo, git_source):
    base = repo.commit({"a.yaml": "1"})
    repo.git("tag", "--annotate", "--message=v1", "v1")
    repo.git("branch", "stable")
    repo.commit({"a.yaml": "2"})
    repo.commit({"a.yaml": None})
    source = git_source(repo.url)

    for rev in (base[:8], "v1", "origin/stable", "HEAD~2", "main^^"):
        snapshot, trail = source.since(rev)
        assert (snapshot.commit.id, contents(snapshot)) == (base, {"a.yaml": "1"})
        assert trail.descends
        assert {version.read() for version in trail.versions} == {b"1", b"2"}

    for rev in ("nope", "HEAD~9", "--all"):
        with pytest.raises(SourceUnavailable, match="has no revision"):
            source.since(rev)


def test_a_force_push_is_followed_although_the_cache_has_lost_the_last_commit(repo, git_source, tmp_path):
    repo.commit({"a.yaml": "a", "b.yaml": "b"})
    source = git_source(repo.url)
    source.head()
    (repo.path / "a.yaml").write_text("new")
    repo.git("commit", "--all", "--amend", "--message=Rewritten")
    shutil.rmtree(tmp_path / "cache")

    assert contents(source.head()) == {"a.yaml": "new", "b.yaml": "b"}
