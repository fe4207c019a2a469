"""Whatever is worked out from the last commit and a change equals what the whole commit gives."""

from random import Random

import pytest

from tests.support.loading import catalog, load, snapshot
from tests.support.manifests import aws, bucket, named, policy_text, role
from trueup.compose.loader import Loader
from trueup.source import disk
from trueup.source.directory import DirectorySource
from trueup.source.git import GitSource

NAMES = ("one", "two", "three")
GRANT = policy_text(Action="s3:GetObject", Resource="*")


def some_manifest(random):
    name, other = random.choice(NAMES), random.choice(NAMES)
    optional = {"policy": {"resolution": "Optional"}}
    rest = random.choice(
        [
            {},
            {},
            {"labels": {"team": other}},
            {"annotations": named(other)},
            {"writeConnectionSecretToRef": {"name": other, "namespace": "default"}},
        ]
    )
    parent = random.choice(
        [
            {"bucket": other},
            {"bucketRef": {"name": other}},
            {"bucketSelector": {"matchLabels": {"team": other}}},
        ]
    )
    kind, text = random.choice(
        [
            ("bucket", bucket(name, **rest)),
            ("bucket", bucket(name, **rest)),
            ("part", aws("s3", "BucketPolicy", name, {**parent, "policy": GRANT})),
            ("policy", aws("iam", "Policy", name, {"policy": GRANT}, **rest)),
            ("role", role(name, {"managedPolicyArnsRefs": [{"name": other, **optional}]}, **rest)),
            ("role", role(name, {"managedPolicyArnsSelector": {"matchLabels": {"team": other}, **optional}})),
            (
                "tie",
                aws("iam", "RolePolicyAttachment", name, {"role": other, "policyArnRef": {"name": name}}),
            ),
        ]
    )
    return f"{kind}-{name}.yaml", text


@pytest.mark.parametrize("seed", range(4))
def test_linking_by_the_change_equals_linking_all(seed):
    random, loader, files, valid = Random(seed), Loader(catalog()), {}, 0
    for _ in range(60):
        trial = files | dict(some_manifest(random) for _ in range(random.randint(1, 2)))
        if random.random() < 0.3:
            del trial[random.choice(sorted(trial))]
        trial = dict(sorted(trial.items()))
        ours, whole = loader.load(snapshot(trial)), load(trial)

        assert (ours.desired, ours.problems) == (whole.desired, whole.problems)
        if whole.desired:
            order = list(ours.desired.resources)
            for key, manifest in ours.desired.resources.items():
                assert all(order.index(target) < order.index(key) for target in manifest.after)
            files, valid = trial, valid + 1
    assert valid > 15


PATHS = (
    "README.md",
    "infra/a.yaml",
    "infra/b.json",
    "infra/deep/c.yaml",
    "infra/deep/skipped.yaml",
    "infra/.hidden/d.yaml",
    "infra/notes.txt",
    "other/e.yaml",
)
RARE = {
    ".trueupignore": "skipped.yaml",
    "infra/.trueupignore": "deep/",
    "infra/deep/kustomization.yaml": "resources: []",
}


def change_something(random, root, number):
    path = random.choice([*PATHS, *PATHS, *RARE, "infra/link.yaml"])
    file = root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.is_symlink() or (file.exists() and (path in RARE or random.random() < 0.4)):
        file.unlink()
    elif path == "infra/link.yaml":
        file.symlink_to("../other/e.yaml")
    else:
        file.write_text(RARE.get(path, "x" * number))


def described(snapshot):
    return snapshot, [file.read() for file in snapshot.files]


def test_a_commit_read_by_its_changes_equals_one_read_whole(repo, tmp_path):
    random = Random(1)
    source = GitSource(repo.url, branch=None, path="infra", cache=tmp_path / "cache")
    for number in range(40):
        change_something(random, repo.path, number)
        repo.commit({})
        fresh = GitSource(repo.url, branch=None, path="infra", cache=tmp_path / "cache")
        assert described(source.head()) == described(fresh.head())


def test_a_quiet_directory_is_not_listed_again_and_no_change_is_missed(tmp_path, monkeypatch):
    monkeypatch.setattr("trueup.source.directory.SETTLE_SECONDS", 0)
    monkeypatch.setattr(disk, "TICK_NS", -(10**12))
    # Real times are too coarse for changes as quick as these.
    monkeypatch.setattr(
        disk, "_stamp", lambda status: (status.st_ino, status.st_size, times.get(status.st_ino))
    )
    random, times, source = Random(2), {}, DirectorySource(tmp_path, path="infra")
    for number in range(100):
        listed = {it: set(it.iterdir()) for it in (tmp_path, *tmp_path.rglob("*")) if it.is_dir()}
        change_something(random, tmp_path, number)
        times |= {it.stat().st_ino: number for it, names in listed.items() if set(it.iterdir()) != names}
        assert described(source.head()) == described(DirectorySource(tmp_path, path="infra").head())

    monkeypatch.setattr(disk.DiskTree, "names", lambda *_: pytest.fail("it was listed"))
    assert source.head() is source.head()
