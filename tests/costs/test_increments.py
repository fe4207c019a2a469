"""Whatever is worked out from the last commit and a change equals what the whole commit gives."""

from dataclasses import replace
from random import Random

import pytest

from tests.support.compositions import api, claim, copy, patched, patches
from tests.support.loading import catalog, load, snapshot
from tests.support.manifests import aws, bucket, manifest, named, policy_text, role, topic
from trueup.compose.loader import Loader
from trueup.compose.world import World
from trueup.manifests.objects import Desired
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
            for key, it in ours.desired.resources.items():
                assert all(order.index(target) < order.index(key) for target in it.after)
            files, valid = trial, valid + 1
    assert valid > 15


def some_composed(random):
    name, other = random.choice(NAMES), random.choice(NAMES)
    if random.random() < 0.7:
        return f"claim-{name}.yaml", claim(name, team=other, **random.choice([{}, {}, {"name": other}]))
    parent = random.choice([{"bucketSelector": {"matchControllerRef": True}}, {"bucketRef": {"name": other}}])
    changes = copy("spec.team", "metadata.labels.team"), copy("spec.name", "metadata.name")
    part = aws("s3", "BucketPolicy", "it", {**parent, "policy": GRANT})
    steps = patches(patched("bucket", bucket("it"), *changes), patched("part", part))
    return "composition.yaml", api(steps)["composition.yaml"]


def test_composing_by_the_change_equals_composing_all():
    random, loader, previous = Random(0), Loader(catalog()), Desired()
    files, same, composed = api(patches(patched("bucket", bucket("it")))), {}, 0
    for _ in range(80):
        trial = files | dict([random.choice([some_manifest, some_composed])(random)])
        path, chance = random.choice(sorted(trial)), random.random()
        if chance < 0.2:
            del trial[path]
        elif chance < 0.3:
            trial["twice.yaml"] = trial[path]
        head = snapshot(dict(sorted(trial.items())))
        # As from Git, a file that has not changed is the very same object.
        head = replace(head, files=tuple(same.setdefault(file, file) for file in head.files))
        world = World(owner="platform", previous=previous, stale=())
        ours, whole = loader.load(head, world=world), Loader(catalog()).load(head, world=world)

        assert (ours.desired, ours.problems) == (whole.desired, whole.problems)
        if ours.desired:
            files, previous = trial, ours.desired
            composed += any(it.composed for it in previous.resources.values())
    assert composed > 20


def test_a_change_from_1_to_true_is_a_change(watched):
    for value in (1, True):
        body = {"apiVersion": "example.net/v1", "kind": "Lamp", "metadata": {"name": "desk"}}
        fields = {"manifest": body | {"spec": {"lit": [value]}}}
        watched.repo.commit({"a.yaml": manifest("kubernetes.crossplane.io/v1alpha2", "Object", "it", fields)})
        assert [key.name for key in watched.engine.follower.sync()] == ["it"]
        (stored,) = watched.store.desired().resources.values()
        assert stored.values["manifest"]["spec"]["lit"][0] is value


def test_a_mistake_in_a_composition_is_reported_where_it_now_is():
    files = api(patches(patched("news", topic("news", {"nope": 1})))) | {"shop.yaml": claim()}
    loader, first = Loader(catalog()), snapshot(files)
    assert loader.load(first).errors

    files["composition.yaml"] = files["composition.yaml"].replace("spec:", "\n\nspec:", 1)
    assert loader.load(snapshot(files), world=World(stale=())).problems == load(files).problems


def test_a_claim_that_a_refused_commit_lacks_goes_on_following_the_cloud(watched):
    files = api(patches(patched("news", topic("news")))) | {"shop.yaml": claim()}
    watched.repo.commit(files)
    watched.engine.sync()
    watched.push({"shop.yaml": "kind: ["})

    assert watched.engine.follower.refusal
    assert [it.ready for it in watched.store.desired().instances.values()] == [True, True]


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


def test_a_quiet_directory_notices_that_a_folder_is_no_longer_a_submodule(repo, monkeypatch):
    monkeypatch.setattr("trueup.source.directory.SETTLE_SECONDS", 0)
    monkeypatch.setattr(disk, "TICK_NS", -(10**12))
    (repo.path / "vendor").mkdir()
    (repo.path / ".gitmodules").write_text("path = vendor")
    source = DirectorySource(repo.path)
    assert source.head().problems

    (repo.path / ".gitmodules").write_text("")
    assert not source.head().problems
