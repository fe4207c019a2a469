import pytest

from tests.support.git import Repo
from trueup.source.command import GitCommand
from trueup.source.history import approvals_in
from trueup.source.snapshot import MAX_FILE_BYTES, SourceUnavailable, Trail


@pytest.fixture
def source(repo, git_source):
    return git_source(repo.url, path="infra")


def versions(source, since):
    trail = source.trail(since, source.head())
    assert trail.descends
    return sorted(version.read().decode() for version in trail.versions)


def merge(repo, branch, files=None):
    """A merge that keeps this side's tree, but for `files`."""
    repo.git("merge", "--no-ff", "--no-commit", "--strategy=ours", branch)
    return repo.commit(files or {})


def link(repo, name, target):
    (repo.path / name).parent.mkdir(exist_ok=True)
    (repo.path / name).unlink(missing_ok=True)
    (repo.path / name).symlink_to(target)


def test_every_step_of_a_push_is_seen_once(repo, source):
    since = repo.commit({"infra/db.yaml": "delete", "infra/same.yaml": "same"})
    repo.commit({"infra/db.yaml": "orphan", "other/a.yaml": "x", "infra/.a/b.yaml": "x", "infra/a.md": "x"})
    repo.commit({})
    repo.commit({"infra/db.yaml": "delete"})
    repo.commit({"infra/db.yaml": None})
    assert versions(source, since) == ["delete", "orphan"]


def test_renamed_and_ignored_files_count(repo, source):
    since = repo.commit({"infra/a.yaml": "1"})
    repo.commit({"infra/a.yaml": None, "infra/größe\n.YML": "1", ".trueupignore": "*.YML"})
    repo.commit({"infra/größe\n.YML": "2"})
    trail = source.trail(since, source.head())
    assert {(version.path, version.read()) for version in trail.versions} == {
        ("infra/a.yaml", b"1"),
        ("infra/größe\n.YML", b"1"),
        ("infra/größe\n.YML", b"2"),
    }


def test_a_side_that_a_merge_discards_counts(repo, source):
    since = repo.commit({"infra/db.yaml": "delete"})
    repo.git("switch", "-c", "side")
    repo.commit({"infra/db.yaml": "orphan"}, "Keep it\n\nTrueup-Approve: side")
    repo.git("switch", "main")
    repo.commit({"infra/db.yaml": None})
    merge(repo, "side")

    assert versions(source, since) == ["delete", "orphan"]
    assert source.trail(since, source.head()).approvals == {"side"}


@pytest.mark.parametrize("result", ["evil", None])
def test_a_change_made_in_the_merge_itself_counts(repo, source, result):
    repo.commit({"infra/db.yaml": "older"})
    repo.git("branch", "side")
    since = repo.commit({"infra/db.yaml": "applied"})
    repo.git("switch", "side")
    repo.commit({})
    repo.git("switch", "main")
    merge(repo, "side", {"infra/db.yaml": result})
    assert set(versions(source, since)) == {"older", "applied", result} - {None}


def test_merging_an_old_branch_does_not_bring_back_versions_from_before(repo, source):
    repo.commit({"infra/db.yaml": "before consent"})
    repo.git("branch", "side")
    since = repo.commit({"infra/db.yaml": "delete"})
    repo.git("switch", "side")
    repo.commit({"infra/new.yaml": "new"})
    repo.git("switch", "main")
    repo.git("merge", "side", "--no-edit")
    repo.commit({"infra/db.yaml": None})
    assert versions(source, since) == ["delete", "new"]


def test_an_old_version_that_only_merges_bring_back_and_remove_counts(repo, source):
    repo.commit({"infra/db.yaml": "orphan"})
    repo.git("branch", "old")
    since = repo.commit({"infra/db.yaml": "delete"})
    repo.git("switch", "-c", "removal")
    repo.commit({"infra/db.yaml": None})
    repo.git("switch", "old")
    repo.commit({})
    repo.git("switch", "main")
    merge(repo, "old", {"infra/db.yaml": "orphan"})
    merge(repo, "removal", {"infra/db.yaml": None})
    assert versions(source, since) == ["delete", "orphan"]


def test_an_unrelated_history_that_is_merged_in_counts(repo, source):
    since = repo.commit({"infra/db.yaml": "delete"})
    repo.git("switch", "--orphan", "import")
    repo.commit({"infra/db.yaml": "orphan"})
    repo.git("switch", "main")
    repo.git("merge", "--allow-unrelated-histories", "--strategy=ours", "--no-edit", "import")
    assert versions(source, since) == ["orphan"]


def test_targets_of_links_count_even_if_the_link_is_gone(repo, source):
    since = repo.commit({"infra/a.yaml": "a", "lib/db.txt": "1", "more/x.yaml": "x", "lib/b.yaml": "b"})
    link(repo, "infra/db.yaml", "../lib/db.txt")
    link(repo, "infra/more", "../more")
    repo.commit({})
    repo.commit({"lib/db.txt": "2", "more/x.yaml": "y", "lib/b.yaml": "not linked"})
    repo.commit({"infra/db.yaml": None, "infra/more": None})
    assert versions(source, since) == ["1", "2", "x", "y"]


def test_pointing_the_path_elsewhere_brings_in_versions(repo, source):
    link(repo, "infra", "blue")
    since = repo.commit({"blue/db.yaml": "delete", "green/db.yaml": "orphan", "red/db.yaml": "never"})
    for target in ("green", "blue"):
        link(repo, "infra", target)
        repo.commit({})
    assert versions(source, since) == ["delete", "orphan"]


def test_a_version_that_is_too_large_fails_when_read(repo, source):
    since = repo.commit({})
    repo.commit({"infra/big.yaml": b"#" * (MAX_FILE_BYTES + 1)})
    repo.commit({"infra/big.yaml": None})
    (version,) = source.trail(since, source.head()).versions
    with pytest.raises(SourceUnavailable, match=r"infra/big\.yaml.*larger than"):
        version.read()


def test_a_force_push_is_followed_but_does_not_descend(repo, source, tmp_path):
    root = repo.commit({"infra/a.yaml": "1"})
    since = repo.commit({"infra/a.yaml": "2"})
    source.head()
    repo.git("reset", "--hard", root)
    repo.commit({"infra/a.yaml": "3"}, "Trueup-Approve: abc")
    newest = repo.commit({})
    head = source.head()
    repo.git(f"--git-dir={tmp_path}/cache/repository.git", "gc", "--prune=now")

    trail = source.trail(since, head)

    assert head.commit.id == newest
    assert (trail.descends, trail.approvals) == (False, {"abc"})
    assert {version.read() for version in trail.versions} == {b"1", b"3"}


def test_a_branch_that_is_moved_back_does_not_descend(repo, source):
    root = repo.commit({})
    since = repo.commit({"infra/a.yaml": "a"})
    source.head()
    repo.git("reset", "--hard", root)
    assert source.trail(since, source.head()) == Trail(descends=False)


def test_an_unknown_or_equal_commit_gives_only_the_own_approvals(repo, source):
    repo.commit({"infra/a.yaml": "1"}, "Trueup-Approve: old")
    own = repo.commit({"infra/a.yaml": "2"}, "Trueup-Approve: own")
    head = source.head()
    for since in (own, "f" * 40, "f" * 64, "", "--all", f"{own}~1"):
        assert source.trail(since, head) == Trail(descends=False, approvals=frozenset({"own"}))


def test_a_shallow_clone_that_hides_a_side_does_not_descend(repo, git_source, tmp_path):
    since = repo.commit({"infra/db.yaml": "delete"})
    repo.git("switch", "-c", "side")
    repo.commit({"infra/db.yaml": "orphan"})
    repo.commit({"infra/db.yaml": None})
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--no-edit", "side")
    shallow = Repo(tmp_path / "shallow")
    shallow.git("pull", "--depth=2", repo.path.as_uri(), "main")

    source = git_source(shallow.url, path="infra")

    assert not source.trail(since, source.head()).descends


def test_the_number_of_processes_does_not_grow_with_the_commits(repo, source, monkeypatch):
    link(repo, "infra/b.yaml", "a.yaml")
    commits = [repo.commit({"infra/a.yaml": str(number)}) for number in range(6)]
    head = source.head()
    calls = []
    run = GitCommand.run
    monkeypatch.setattr(GitCommand, "run", lambda *args, **kw: calls.append(args) or run(*args, **kw))

    source.trail(commits[-2], head)
    for_one = len(calls)
    source.trail(commits[0], head)

    assert len(calls) == 2 * for_one


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Drop\n\nTrueup-Approve: 4be1a07c93d2\n", {"4be1a07c93d2"}),
        ("Drop\r\n\r\ntrueup-approve:a1 \r\nTRUEUP-APPROVE: b2\r\n", {"a1", "b2"}),
        ("Squash\n\n* Drop\n\nTrueup-Approve: a1\n\n* Tidy\n", {"a1"}),
        ("Drop\n\n    Trueup-Approve: a1\n\tTrueup-Approve: b2\n> Trueup-Approve: c3", set()),
        ('Revert "Trueup-Approve: a1"\n\nTrueup-Approve: b2 would release it', set()),
        ("Drop\n\n```text\nTrueup-Approve: a1\n```\nTrueup-Approve: b2", {"b2"}),
        ("Drop\n\nTrueup-Approve:\na1", set()),
    ],
)
def test_trailers(message, expected):
    assert approvals_in(message) == expected


def test_snapshots_are_of_each_commit_that_changed_the_path_on_any_parent(repo, source):
    since = repo.commit({"infra/a.yaml": "1", "infra/b.yaml": "b"})
    repo.git("switch", "-c", "side")
    side = repo.commit({"infra/a.yaml": "side"})
    repo.git("switch", "main")
    repo.commit({"elsewhere.yaml": "x"})
    ignoring = repo.commit({".trueupignore": "b.yaml"})
    merged = merge(repo, "side")
    repo.commit({"infra/a.yaml": "head"})

    snapshots = source.trail(since, source.head()).snapshots()
    seen = {it.commit.id: [file.read() for file in it.files] for it in snapshots}
    assert seen == {side: [b"side", b"b"], ignoring: [b"1"], merged: [b"1"]}
    assert list(seen)[-1] == merged
