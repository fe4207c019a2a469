"""A path with a kustomization. What needs the real kustomize is slow; refusals come before it is run."""

import os
import subprocess
import sys

import pytest
import yaml

from tests.support.manifests import topic
from tests.support.servers import program
from trueup.source.directory import DirectorySource
from trueup.source.kustomize import build, confined
from trueup.source.pulls import PullSource
from trueup.source.snapshot import SourceUnavailable

PROD = "prod/kustomization.yaml"


@pytest.fixture
def kustomize(monkeypatch):
    monkeypatch.setenv("PATH", f"{program('kustomize').parent}{os.pathsep}{os.environ['PATH']}")


def base(*names):
    return {"base/kustomization.yaml": yaml.safe_dump({"resources": [f"{name}.yaml" for name in names]})}


def policy(word):
    patch = yaml.safe_load(topic("any", deletionPolicy=word))
    del patch["spec"]["forProvider"]
    return {"prod/policy.yaml": yaml.safe_dump(patch)}


OVERLAY = {
    **base("a", "b"),
    "base/a.yaml": topic("a"),
    "base/b.yaml": topic("b"),
    PROD: "resources: [../base]\nnamePrefix: prod-\npatches: [{path: policy.yaml, target: {kind: Topic}}]\n",
    **policy("Delete"),
}


def policies(files):
    documents = [yaml.safe_load(file.read()) for file in files]
    return sorted((it["metadata"]["name"], it["spec"]["deletionPolicy"]) for it in documents)


def topics(moto):
    return sorted(it["TopicArn"].split(":")[-1] for it in moto.client("sns").list_topics()["Topics"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("resources: ['http://127.0.0.1:9/a.yaml']", "line 1 names something remote"),
        ("\nResources: ['git@localhost:a/b']", "line 2 names something remote"),
        ("resources: ['file:///a']\nresources: []", "something remote"),
        ("<<: {components: ['ssh://localhost/a']}", "something remote"),
        ("patches: [{PATH: 'http://127.0.0.1:9/p'}]", "something remote"),
        ("secretGenerator: [{name: a, files: ['k=http://127.0.0.1:9/k']}]", "something remote"),
        ("resources: [!!binary YQ==]", "!!binary"),
        ("resources: [../../elsewhere]", "outside the repository"),
        ("resources: [/elsewhere]", "outside the repository"),
        ("resources: [out]", "symlink that leads out of the tree"),
        ("resources: [gone.yaml]", "'gone.yaml', which does not exist"),
        ("resources: [../plain]", "nor a folder with a kustomization.yaml"),
        ("generators: [plugin.yaml]", "neither plugins nor Helm"),
        ("helmCharts: [{name: a}]", "neither plugins nor Helm"),
        ("resources: [", "not valid YAML"),
    ],
)
def test_what_reaches_beyond_the_repository_is_refused(tmp_path, text, cause):
    (tmp_path / "plain").mkdir()
    (tmp_path / "prod").mkdir()
    (tmp_path / "prod/out").symlink_to("../..")
    (tmp_path / PROD).write_text(text)

    snapshot = DirectorySource(tmp_path, path="prod").head()

    ((path, message),) = snapshot.problems
    assert (path, snapshot.files) == (PROD, ())
    assert cause in message


def test_without_kustomize_the_commit_is_refused(repo, git_source, monkeypatch):
    repo.commit(OVERLAY)
    which = build.shutil.which
    monkeypatch.setattr(build.shutil, "which", lambda name: None if name == "kustomize" else which(name))

    assert git_source(repo.url, path="prod").head().problems == ((PROD, build.NOT_INSTALLED),)


def test_one_below_the_path_is_refused_and_an_ignored_one_is_not_built(repo, git_source):
    repo.commit({**base("a"), "base/a.yaml": topic("a")})
    ((path, message),) = git_source(repo.url).head().problems
    assert (path, "Point --path at its folder" in message) == ("base/kustomization.yaml", True)

    repo.commit({".trueupignore": "kustomization.yaml"})
    for path in ("", "base"):
        snapshot = git_source(repo.url, path=path).head()
        assert ([file.path for file in snapshot.files], snapshot.problems) == (["base/a.yaml"], ())


@pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")
def test_the_program_has_no_socket_and_no_credentials():
    code = "import os, socket; print('AWS_ACCESS_KEY_ID' in os.environ); socket.socket()"
    command = [sys.executable, confined.__file__, sys.executable, "-c", code]

    done = subprocess.run(command, capture_output=True, text=True)

    assert (done.stdout, "PermissionError" in done.stderr) == ("False\n", True)


@pytest.mark.slow
@pytest.mark.usefixtures("kustomize")
class TestBuilt:
    def test_git_and_a_directory_give_the_same_manifests_through_a_link(self, repo, git_source):
        (repo.path / "current").symlink_to("base")
        repo.commit({**OVERLAY, PROD: OVERLAY[PROD].replace("../base", "../current")})

        snapshot = git_source(repo.url, path="prod").head()

        assert [file.path for file in snapshot.files] == [f"{PROD}#Topic/prod-a", f"{PROD}#Topic/prod-b"]
        assert policies(snapshot.files) == [("prod-a", "Delete"), ("prod-b", "Delete")]
        assert DirectorySource(repo.path, path="prod").head().files == snapshot.files

    @pytest.mark.parametrize(
        ("files", "cause"),
        [
            (base(), "builds to nothing"),
            ({"base/a.yaml": "", "base/b.yaml": ""}, "builds to nothing"),
            ({"base/b.yaml": topic("a")}, "already registered id"),
            ({PROD: "resourcse: [../base]"}, 'unknown field "resourcse"'),
            ({PROD: "secretGenerator: [{name: a, literals: [hunter2]}]"}, "could quote a Secret"),
        ],
    )
    def test_a_failed_or_empty_build_is_a_problem(self, repo, git_source, files, cause):
        repo.commit(OVERLAY | files)

        ((path, message),) = git_source(repo.url, path="prod").head().problems

        assert (path, "hunter2" in message, "trueup-kustomize-" in message) == (PROD, False, False)
        assert cause in message

    def test_a_build_that_is_cut_short_is_tried_again(self, repo, git_source, monkeypatch):
        repo.commit({**OVERLAY, "base/a.yaml": topic("built-nowhere-else")})
        source = git_source(repo.url, path="prod")
        with monkeypatch.context() as patch, pytest.raises(SourceUnavailable, match="did not build"):
            patch.setattr(build, "BUILD_SECONDS", 0)
            source.head()
        assert len(source.head().files) == 2

    def test_what_is_not_committed_is_one_more_version(self, repo):
        first = repo.commit(OVERLAY)
        repo.commit(policy("Orphan"))
        (repo.path / "prod/policy.yaml").write_text(policy("Delete")["prod/policy.yaml"])

        _, trail = DirectorySource(repo.path, path="prod").since(first)

        assert policies(trail.versions) == [(f"prod-{n}", it) for n in "ab" for it in ("Delete", "Orphan")]

    def test_a_pull_request_that_edits_only_a_base_touches_the_path(self, repo, tmp_path):
        main = repo.commit(OVERLAY)
        repo.git("switch", "--quiet", "--create", "change")
        head = repo.commit(base("a"))
        source = PullSource(repo.url, branch="main", path="prod", cache=tmp_path / "pulls")

        merge = source.merge(main, "refs/heads/change", head)

        assert merge.touches
        assert policies(merge.trail_from(main).versions) == [("prod-b", "Delete")]

    @pytest.mark.parametrize(
        ("between", "left"),
        [
            ({"README.md": "nothing that is built"}, ["prod-a"]),
            (policy("Orphan"), ["prod-a", "prod-b"]),
            ({"base/b.yaml": topic("b", annotations={"crossplane.io/paused": "true"})}, ["prod-a", "prod-b"]),
            ({"base/a.yaml": "{"}, ["prod-a", "prod-b"]),
            ({PROD: None, "prod/b.yaml": topic("prod-b")}, ["prod-a", "prod-b"]),
        ],
        ids=["unbroken", "by a patch", "in a base", "a failed build", "not built for a while"],
    )
    def test_consent_is_judged_by_what_each_commit_builds(self, trueup, moto, between, left):
        trueup.begin_long_ago()
        trueup.repo.commit(OVERLAY)
        trueup.once("--path", "prod")

        trueup.repo.commit(between)
        trueup.repo.commit(OVERLAY | base("a"))
        trueup.once("--path", "prod")

        assert topics(moto) == left
        assert trueup.names("orphans") == left[1:]

    def test_an_empty_build_removes_nothing(self, trueup, moto):
        trueup.begin_long_ago()
        trueup.repo.commit(OVERLAY)
        assert "2 resources" in trueup("validate", trueup.repo.path, "--path", "prod").err
        trueup.once("--path", "prod")

        trueup.repo.commit(base())

        assert "The commit was refused" in trueup.once("--path", "prod", status=1).out
        assert (topics(moto), trueup.names("managed")) == (["prod-a", "prod-b"],) * 2
