"""Other people's Compositions, rendered by the rules at the top of the corpus's index."""

import json

import pytest
import yaml

from tests.support.shared import ROOT
from trueup.cli.render import Flags, render
from trueup.compose.children import CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, RESOURCE_NAME_ANNOTATION
from trueup.manifests.problems import Report

# Read when tests are collected, so that each case is a test of its own. The `shared` fixture skips them.
_INDEX_FILE = ROOT.parent / "shared/corpus/INDEX.yaml"
INDEX = yaml.load(_INDEX_FILE.read_text(), yaml.CSafeLoader) if _INDEX_FILE.exists() else {}

EXCEPTIONS = {
    # A custom function, which is not built in.
    "upbound__configuration-aws-dynamodb/triples/instance.dynamodb.aws.platform.upbound.io": (
        "give its address with --function crossplane-contrib-function-cel-filter=HOST:PORT"
    ),
}

# These read an EnvironmentConfig from their author's cluster, which the corpus lacks. Crossplane would fail
# without it too, so each is checked to fail, and then rendered with a stand-in.
_ADDONS = {
    "metadata": {"name": "hsp-addons"},
    "data": {"region": "eu-west-1", "accountId": "123456789012", "clusterName": "main"},
}
ENVIRONMENTS = {
    "awslabs__crossplane-on-eks/triples/firehose.upbound.awsblueprints.io": {
        "metadata": {"name": "dev", "labels": {"awsblueprints.io/environment": "dev"}},
        "data": {"bucketName": "code", "bucketKey": "function.zip"},
    },
    "dip-software__crossplane-compositions/triples/mysql-aws": _ADDONS,
    "dip-software__crossplane-compositions/triples/postgres-aws": _ADDONS,
    "dip-software__crossplane-compositions/triples/s3irsa-aws": _ADDONS,
}


def cases(section):
    return pytest.mark.parametrize("case", INDEX.get(section, [{"dir": "absent"}]), ids=lambda it: it["dir"])


def documents(*files):
    return [it for file in files for it in yaml.load_all(file.read_text(), yaml.CSafeLoader) if it]


def key(resource):
    return resource["metadata"]["annotations"][RESOURCE_NAME_ANNOTATION]


def group(resource):
    return resource["apiVersion"].rpartition("/")[0]


def errors(report):
    return [str(problem) for problem in report.problems if not problem.warning]


def rendered(folder, *, with_xrd=False, **flags):
    def present(*names):
        return [folder / name for name in names if (folder / name).exists()]

    report = Report()
    flags = Flags(
        composite=folder / "xr.yaml",
        composition=folder / "composition.yaml",
        functions=present("functions.yaml"),
        definitions=present("xrd.yaml") if with_xrd else (),
        observed=present("observed.yaml", "observed"),
        required=present("extra.yaml"),
        credentials=present("credentials.yaml"),
        **flags,
    )
    output = render(flags, report)
    assert errors(report) == []
    return output


def comparable(resource, *, generated):
    """Without what varies between versions of Crossplane's command."""
    resource = json.loads(json.dumps(resource))
    metadata = resource["metadata"]
    metadata.pop("generateName", None)
    if generated:
        metadata.pop("name", None)
    for label in (CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL):
        metadata.get("labels", {}).pop(label, None)
    for owner in metadata.get("ownerReferences") or ():
        del owner["uid"]
    for condition in resource.get("status", {}).get("conditions", ()):
        for name in ("lastTransitionTime", "message"):
            condition.pop(name, None)
    return resource


def contains(whole, part):
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(contains(whole.get(name), it) for name, it in part.items())
    if isinstance(part, list):
        return isinstance(whole, list) and len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


def check_output(folder, *, golden):
    composite, *rest = documents(folder / "expected.yaml")
    contexts = [it["fields"] for it in rest if "fields" in it]
    expected = {key(it): it for it in rest if "metadata" in it}
    got_composite, *got = rendered(folder, full_composite="spec" in composite, context=bool(contexts))

    if contexts:
        assert [got.pop()["fields"]] == contexts
    if not golden and "status" not in composite:
        # Printed before the command gave the composite a Ready condition.
        assert got_composite.pop("status").keys() == {"conditions"}
    assert comparable(got_composite, generated=False) == comparable(composite, generated=False)

    if not golden and not rest:
        # This README shows only the composite.
        return
    assert sorted(map(key, got)) == sorted(expected)
    for resource in got:
        wanted = expected[key(resource)]
        if not golden and wanted["metadata"]["ownerReferences"] is None:
            # Printed before the command filled them in.
            resource["metadata"]["ownerReferences"] = None
        generated = "name" not in wanted["metadata"]
        assert comparable(resource, generated=generated) == comparable(wanted, generated=generated)


def check_subset(folder):
    _, *resources = rendered(folder, with_xrd=True)
    for part in documents(folder / "expected.yaml"):
        assert any(contains(resource, part) for resource in resources), part


def check_live(folder):
    live = {key(it): it for it in documents(*(folder / "observed").iterdir())}
    _, *resources = rendered(folder, with_xrd=True)
    assert sorted(map(key, resources)) == sorted(live)
    for resource in resources:
        namesake = comparable(live[key(resource)], generated=False)
        # kubectl dumps the newest version of a kind, whichever one was applied.
        assert group(namesake) == group(resource)
        namesake["apiVersion"] = resource["apiVersion"]
        assert contains(namesake, comparable(resource, generated=False)), key(resource)


@cases("render")
def test_a_render_matches(shared, case):
    folder = shared / "corpus" / case["dir"]
    if case["match"] == "subset":
        check_subset(folder)
    elif case["match"] == "live":
        check_live(folder)
    else:
        check_output(folder, golden={"golden": True, "readme": False}[case["match"]])


def render_triple(folder, required=()):
    report = Report()
    flags = Flags(
        composite=folder / "instance.yaml",
        composition=folder / "composition.yaml",
        definitions=[folder / "xrd.yaml"],
        required=required,
    )
    return render(flags, report), errors(report)


@cases("triples")
def test_a_triple_renders(shared, case, tmp_path):
    folder = shared / "corpus" / case["dir"]
    output, problems = render_triple(folder)
    if case["dir"] in EXCEPTIONS:
        assert not output and len(problems) == 1 and EXCEPTIONS[case["dir"]] in problems[0]
        return
    if case["dir"] in ENVIRONMENTS:
        assert not output and len(problems) == 1 and "EnvironmentConfig" in problems[0]
        head = {"apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig"}
        (tmp_path / "environment.json").write_text(json.dumps(head | ENVIRONMENTS[case["dir"]]))
        output, problems = render_triple(folder, [tmp_path / "environment.json"])
    assert problems == []

    compositions = [it for it in documents(folder / "composition.yaml") if it["kind"] == "Composition"]
    assert [it["metadata"]["name"] for it in compositions] == [case["composition"]]
    composite, *resources = output
    instance = resources[0]["metadata"]["labels"].get(CLAIM_NAME_LABEL, composite["metadata"]["name"])
    assert instance == case["instance"].partition("/")[2]
    # The index leaves `.m.` out of a group, and lists only some of the kinds that a template can make.
    kinds = {f"{group(it).replace('.m.', '.')}/{it['kind']}" for it in resources}
    assert kinds & set(case["kinds"]) if "go-templating" in case["functions"] else kinds <= set(case["kinds"])
    # Go writes a format that does not suit its argument into the output.
    assert "%!" not in json.dumps(output)


def test_every_exception_names_a_case(shared):
    assert EXCEPTIONS.keys() | ENVIRONMENTS.keys() <= {case["dir"] for case in INDEX["triples"]}
