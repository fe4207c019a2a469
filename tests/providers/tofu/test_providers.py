"""Which plugins a commit switches on, and what it is told when one cannot be."""

import hashlib
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.providers.tofu import tables
from tests.providers.tofu.toy import SOURCE, box, install, provider
from tests.support.manifests import aws, bucket, manifest
from trueup_tofu.kinds import facts, risks
from trueup_tofu.mirror import PLATFORM

slow = pytest.mark.slow


@pytest.fixture
def validate(trueup, tmp_path):
    def validate(*texts, flags=()):
        (tmp_path / "manifests").mkdir(exist_ok=True)
        (tmp_path / "manifests/all.yaml").write_text("\n---\n".join(texts))
        return trueup("validate", tmp_path / "manifests", *flags)

    return validate


@pytest.mark.parametrize(
    ("text", "package"),
    [
        (aws("lambda", "Function", "a", {}), "hashicorp/aws:6.46.0"),
        (aws("ec2", "EIP", "a", {}, namespace="web"), "hashicorp/aws:6.46.0"),
        (manifest("compute.gcp.upbound.io/v1beta1", "Network", "a", {}), "hashicorp/google:7.33.0"),
        (manifest("azure.upbound.io/v1beta1", "ResourceGroup", "a", {}), "hashicorp/azurerm:4.74.0"),
        (manifest("github.tofu.trueup.dev/v1beta1", "github_team", "a", {}), "NAMESPACE/github:VERSION"),
    ],
)
def test_a_kind_without_its_plugin_shows_the_manifest_to_add(validate, text, package):
    assert f'spec: {{package: "registry.terraform.io/{package}"}}}}' in validate(text).out


def test_the_manifest_that_is_shown_works_as_it_stands(validate, toy):
    shown = re.search(r"\{apiVersion.*\}", validate(box()).out)[0]
    assert f"{SOURCE}:2.0.0" in shown
    assert validate(box(), shown).status == 0


@pytest.mark.parametrize(
    ("package", "error"),
    [
        (SOURCE, "by its exact version"),
        (f"{SOURCE}:1", "by its exact version"),
        (f"{SOURCE}:~>1.0.0", "by its exact version"),
        ("registry.opentofu.org/../toy:1.0.0", "by its exact version"),
        (f"{SOURCE}:3.0.0", f"has no {SOURCE} 3.0.0 for {PLATFORM}; it has 1.0.0, 2.0.0"),
        (f"{SOURCE}:1.0.0@sha256:{'0' * 64}", "and not the one that is pinned"),
    ],
)
def test_a_package_that_cannot_be_used_is_an_error_and_starts_nothing(validate, toy, package, error):
    before, outcome = toy.starts, validate(provider(package))
    assert (outcome.status, toy.starts) == (1, before)
    assert error in outcome.out


def test_a_plugin_needs_a_mirror(validate):
    assert "give --plugin-dir" in validate(provider()).out


def test_explain_says_where_more_kinds_come_from(trueup):
    assert "give --plugin-dir" in trueup("explain", "group.cloudwatchlogs").err


def test_a_pinned_plugin_is_read_from_its_cached_schema(validate, toy):
    pinned = provider(f"{SOURCE}:1.0.0@sha256:{hashlib.sha256(toy.program.read_bytes()).hexdigest()}")
    assert validate(pinned, box()).status == 0
    before = toy.starts
    assert (
        "unknown field spec.forProvider.colr; did you mean 'color'?"
        in validate(pinned, box(fields={"colr": 1})).out
    )
    assert toy.starts == before


@slow
def test_two_versions_of_one_plugin_are_refused(validate, toy):
    assert "is switched on too" in validate(provider(), provider(f"{SOURCE}:2.0.0", "newer")).out


@slow
def test_a_packed_mirror_of_a_private_registry(validate, toy, tmp_path):
    folder = tmp_path / "packed/plugins.example.org/team/toy"
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / f"terraform-provider-toy_1.0.0_{PLATFORM}.zip", "w") as archive:
        archive.write(toy.program, toy.program.name)
    package = provider("plugins.example.org/team/toy:1.0.0")
    assert validate(package, box(), flags=["--plugin-dir", tmp_path / "packed"]).status == 0


@slow
def test_a_program_that_is_no_plugin_is_named(validate, toy, tmp_path):
    install(tmp_path / "odd", "1.0.0").write_text("#!/bin/sh\necho hello\n")
    assert (
        "does not speak the plugin protocol"
        in validate(provider(), flags=["--plugin-dir", tmp_path / "odd"]).out
    )


@slow
def test_kinds_and_explain_know_the_mirror(trueup, toy):
    listed = {it["kind"]: it.get("plugin") for it in trueup("kinds", "-o", "json").json["items"]}
    assert (listed["toy_box"], listed["Bucket"]) == (f"{SOURCE}:2.0.0", None)
    explained = trueup("explain", "toy_box").out
    assert "slots[].pinSecretRef  secret reference" in explained
    assert "attribute.key" in explained


@slow
def test_a_pull_request_starts_only_the_bases_plugins_and_gives_them_nothing(trueup, toy, tmp_path):
    shutil.rmtree(trueup.state)
    base = trueup.repo.commit({"box.yaml": box("old")})
    trueup.once()
    flags = ("plan", "--repo", trueup.repo.url, "--owner", trueup.owner, "--pull-request", "--base", base)

    install(toy.mirror, "1.1.0")
    trueup.repo.commit({"provider.yaml": provider(f"{SOURCE}:1.1.0"), "new.yaml": box("new")})
    outcome = trueup(*flags)
    shutil.rmtree(toy.mirror / SOURCE / "1.1.0")
    assert "1.1.0" not in toy.starts
    assert "nothing that a pull request has chosen" in outcome.out

    trueup.repo.commit({"provider.yaml": None, "new.yaml": None})
    outcome = trueup(*flags)
    assert "Provider/toy was removed, and toy_box/old still needs it" in outcome.out + outcome.err


@slow
def test_a_pull_request_does_not_switch_on_a_first_plugin(trueup, toy, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUEUP_PLUGIN_DIR", str(install(tmp_path / "unused", "1.2.0").parents[5]))
    shutil.rmtree(trueup.state)
    base = trueup.repo.commit({"provider.yaml": None, "config.yaml": None, "notes.txt": "no plugin yet"})
    trueup.repo.commit({"provider.yaml": provider(f"{SOURCE}:1.2.0"), "box.yaml": box()})
    flags = ("plan", "--repo", trueup.repo.url, "--owner", trueup.owner, "--base", base)

    outcome = trueup(*flags, "--pull-request")
    assert "merge Provider/toy before what needs it" in outcome.err
    assert not (tmp_path / "unused/starts").exists()
    trueup(*flags)
    assert (tmp_path / "unused/starts").exists()


@slow
def test_a_repository_that_needs_no_plugin_imports_none_of_this(tmp_path, toy):
    (tmp_path / "plain").mkdir()
    image = provider("xpkg.upbound.io/upbound/provider-aws-s3:v1.8.0")
    (tmp_path / "plain/all.yaml").write_text(image + bucket("logs"))
    command = [sys.executable, "-v", "-m", "trueup", "validate", tmp_path / "plain"]
    imported = re.findall(
        r"^import '([\w.]+)'",
        subprocess.run(command, capture_output=True, text=True, check=True).stderr,
        re.M,
    )
    assert "trueup_aws.s3" in imported
    assert [it for it in imported if re.match(r"msgpack|trueup_tofu\.(?!workspace)", it)] == []


def test_the_facts_that_are_shipped_are_those_of_the_tables(shared):
    for cloud, text in tables.compact(shared / "reference").items():
        assert (tables.FOLDER / f"{cloud}.txt").read_text() == text


def test_the_types_that_are_singled_out_are_upbounds():
    types = {
        it.type
        for plugin in facts.CLOUDS
        for service in facts.services_of(plugin)
        for it in facts.kinds_of(plugin, service).values()
    }
    assert {*risks.FREE_OF_DATA, *risks.LOCAL_FILES, *risks.SECRET_OUTPUTS} - types == set()
