"""`trueup render`, through its flags."""

import threading
import uuid
from pathlib import Path

import pytest
import yaml

from tests.support.composing import HEAD

XR = "apiVersion: example.org/v1\nkind: XThing\nmetadata: {name: thing}\nspec: {size: small}\n"
CLAIM = "apiVersion: example.org/v1\nkind: Thing\nmetadata: {name: orders, namespace: shop}\n"
XRD = """\
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xthings.example.org}
spec:
  group: example.org
  names: {kind: XThing, plural: xthings}
  claimNames: {kind: Thing, plural: things}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: string, default: large}
"""
RESOURCES = """\
  writeConnectionSecretsToNamespace: secrets
  resources:
  - name: disk
    base: {apiVersion: example.org/v1, kind: Disk, spec: {words: ["y", "1e3", "2012-10-17", "a\\nb\\n"]}}
    patches:
    - fromFieldPath: spec.size
      transforms:
      - {type: map, map: {small: 10, large: 100}}
    - {fromFieldPath: spec.writeConnectionSecretToRef.namespace, toFieldPath: spec.secrets}
    - {type: ToCompositeFieldPath, fromFieldPath: status.id}
  - name: backup
    base: {apiVersion: example.org/v1, kind: Backup}
    patches:
    - {fromFieldPath: status.id, policy: {fromFieldPath: Required}}
"""
OBSERVED = """\
apiVersion: example.org/v1
kind: Disk
metadata:
  name: old-name
  annotations: {crossplane.io/composition-resource-name: disk}
status: {id: d-1}
"""
CUSTOM = "  pipeline:\n  - step: custom\n    functionRef: {name: mine}\n"
FUNCTION = """\
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: mine
  annotations:
    render.crossplane.io/runtime: Development
    render.crossplane.io/runtime-development-target: dns:///ADDRESS
spec: {package: example.org/mine:v1.0.0}
"""


@pytest.fixture
def render(trueup, tmp_path, monkeypatch):
    """Each keyword is a file to write, as NAME.yaml."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **files):
        for name, text in ({"xr": XR, "composition": HEAD + RESOURCES} | files).items():
            Path(f"{name}.yaml").write_text(text)
        return trueup("render", "xr.yaml", "composition.yaml", *arguments)

    return run


def documents(outcome):
    assert outcome.status == 0, outcome.err
    return list(yaml.safe_load_all(outcome.out))


def test_the_composite_comes_first_and_what_waits_is_named_at_its_line(render):
    outcome = render()
    composite, disk = documents(outcome)
    assert outcome.out.startswith(
        "---\napiVersion: example.org/v1\nkind: XThing\nmetadata:\n  name: thing\nstatus:"
    )
    assert composite["status"]["conditions"][0]["message"] == "Unready resources: disk"
    assert (disk["spec"]["size"], disk["spec"]["secrets"]) == (10, "secrets")
    uid = uuid.uuid5(uuid.UUID(int=0), "example.org/v1, Kind=XThing\0\0thing")
    assert disk["metadata"]["ownerReferences"][0]["uid"] == str(uid)
    assert outcome.err.startswith("composition.yaml:19:7: warning: resource 'backup' is left out for now")


def test_a_string_that_looks_like_something_else_is_quoted(render):
    assert '  - "y"\n  - "1e3"\n  - "2012-10-17"\n  - |\n    a\n    b\n' in render().out


def test_observed_resources_results_and_the_full_composite(render):
    outcome = render("-o", "observed.yaml", "-xr", observed=OBSERVED)
    composite, disk, result = documents(outcome)
    assert (composite["spec"], composite["status"]["id"]) == ({"size": "small"}, "d-1")
    assert disk["metadata"]["name"] == "old-name"
    assert (result["kind"], result["severity"], outcome.err) == ("Result", "SEVERITY_WARNING", "")


def test_a_claim_becomes_its_composite_with_defaults(render):
    composite, disk = documents(render("--xrd", "xrd.yaml", xr=CLAIM, xrd=XRD))
    assert composite["kind"] == "XThing" and composite["metadata"]["name"].startswith("orders-")
    assert disk["spec"]["size"] == 100
    assert disk["metadata"]["labels"]["crossplane.io/claim-namespace"] == "shop"


def test_what_the_xrd_would_refuse_is_a_warning(render):
    outcome = render("--xrd", "xrd.yaml", xr=CLAIM + "spec: {sise: small}\n", xrd=XRD)
    assert outcome.status == 0
    assert "xr.yaml:4:8: warning: unknown field spec.sise" in outcome.err


def test_of_several_compositions_the_composite_must_choose_one(render):
    both = f"{HEAD}{CUSTOM}---\n{HEAD.replace('things', 'disks')}{RESOURCES}"
    assert "does not choose one of things or disks" in render(composition=both).err
    chooses = XR.replace("size: small", "compositionRef: {name: disks}")
    assert documents(render(composition=both, xr=chooses))[1]["kind"] == "Disk"


def test_a_context_value_outweighs_a_file(render):
    arguments = (
        "--context-files",
        "a=a.yaml",
        "--context-files",
        "b=a.yaml",
        "--context-values",
        'b={"x": "1,2"}',
    )
    fields = documents(render("-c", *arguments, a="[1]"))[-1]["fields"]
    assert (fields["a"], fields["b"]) == ([1], {"x": "1,2"})


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        ((), {"xr": XR.replace("small", "[small")}, "xr.yaml:4:"),
        ((), {"xr": CLAIM}, "holds Thing (example.org/v1); for a claim, give its XRD with --xrd"),
        ((), {"xr": XR.replace("{name: thing}", "[]")}, "xr.yaml:1:1: metadata.name is required"),
        ((), {"composition": XR}, "composition.yaml:1:1: this holds no Composition"),
        (
            (),
            {"composition": HEAD + RESOURCES.replace("transforms", "transform")},
            "yaml:12:7: unknown field",
        ),
        ((), {"composition": HEAD + CUSTOM}, "composition.yaml:7:5: the function mine is not built in"),
        (("-o", "absent.yaml"), {}, "cannot read absent.yaml"),
        (("--context-values", "a={"), {}, "--context-values a:"),
        (("--xrd", "xrd.yaml"), {"xrd": XRD.replace("example.org", "other.org")}, "does not define XThing"),
    ],
)
def test_bad_input_prints_no_output_and_names_the_place(render, arguments, files, message):
    outcome = render(*arguments, **files)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    "arguments", ["--function mine", "--function mine=host", "--context-values a", "-a b"]
)
def test_wrong_usage(render, arguments):
    assert render(*arguments.split()).status == 2


def greet(request, response):
    response.context["greeting"] = "hello"


def test_a_function_is_reached_by_flag_or_by_annotation(render, serve_function):
    address = serve_function(greet).address
    by_flag = render("-c", "--function", f"mine={address}", composition=HEAD + CUSTOM)
    annotated = render("f.yaml", "-c", composition=HEAD + CUSTOM, f=FUNCTION.replace("ADDRESS", address))
    assert documents(by_flag)[-1]["fields"] == documents(annotated)[-1]["fields"] == {"greeting": "hello"}


def test_a_built_in_function_in_development_is_replaced_only_if_a_target_is_given(render, serve_function):
    served, composition = serve_function(greet), HEAD + CUSTOM.replace("mine", "function-auto-ready")
    target = f"render.crossplane.io/runtime-development-target={served.address}"
    development = "-c", "-a", "render.crossplane.io/runtime=Development"
    assert "the built-in function-auto-ready is used" in render(*development, composition=composition).err
    assert documents(render(*development, "-a", target, composition=composition))[-1]["fields"]


def test_a_function_that_does_not_answer_runs_into_the_timeout(render, serve_function):
    release = threading.Event()
    address = serve_function(lambda request, response: release.wait()).address
    try:
        outcome = render("--function", f"mine={address}", "--timeout", "100ms", composition=HEAD + CUSTOM)
    finally:
        release.set()
    assert outcome.status == 1 and "did not end within 0.1s" in outcome.err
