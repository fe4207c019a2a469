from copy import deepcopy

import pytest

from tests.support.programs import COMPOSITE, failure, program, request
from trueup.compose.functions.kcl import Kcl
from trueup.compose.protocol import Condition, Resource, Result, Selector, Severity, State, Unavailable

BUCKET = '{apiVersion = "s3/v1", kind = "Bucket", metadata.name = "b"}'


@pytest.fixture(scope="module")
def function():
    return Kcl()


def test_a_program_composes_resources_and_a_status(function):
    text = """
        import math
        oxr = option("params").oxr
        _buckets = [{
            apiVersion = "s3/v1"
            kind = "Bucket"
            metadata.annotations = {
                "krm.kcl.dev/composition-resource-name" = "bucket-${i}"
                "krm.kcl.dev/ready" = "True"
            }
            spec = {size = oxr.spec.size / 2, flag = "yes", gone = oxr.spec.gone}
        } for i in range(2)]
        items = [*_buckets, {}, None, {**option("params").dxr, status.count = 2}]
    """
    assert not function.check(program(text)), "an unused import is only a warning"
    desired = function.run(request(program(text))).desired
    assert list(desired.resources) == ["bucket-0", "bucket-1"]
    bucket = desired.resources["bucket-1"]
    assert bucket.ready is True
    assert bucket.body["metadata"] == {"annotations": {}}
    assert repr(bucket.body["spec"]) == "{'size': 10, 'flag': 'yes'}"
    assert desired.composite.body == {"status": {"count": 2}}


@pytest.mark.parametrize(
    "text",
    [
        f"items = [{BUCKET}]",
        BUCKET,
        f"[{BUCKET}]",
        f"import manifests\nmanifests.yaml_stream([{BUCKET}, {{}}])",
    ],
)
def test_each_shape_of_output(function, text):
    assert list(function.run(request(program(text))).desired.resources) == ["b"]


def test_what_a_program_sees_of_the_request(function):
    text = 'status = {params = option("params"), stage = option("stage"), env = str(option("env"))}'
    given = request(
        program(text, target="XR", params={"own": 1}, config={"arguments": ["stage=a=b"]}),
        observed={"db": Resource(body={"kind": "A"}, connection={"user": b"ada"})},
        desired=State(resources={"db": Resource(body={"kind": "B"})}),
        context={"text": 'é "${x}"\n'},
        required={"found": ({"kind": "C"},)},
    )
    status = function.run(given).desired.composite.body["status"]
    assert (status["stage"], status["env"]) == ("a=b", "{}")
    assert status["params"] == {
        "own": 1,
        "oxr": COMPOSITE,
        "dxr": {"apiVersion": "example.org/v1", "kind": "XDatabase"},
        "ocds": {"db": {"Resource": {"kind": "A"}, "ConnectionDetails": {"user": "YWRh"}}},
        "dcds": {"db": {"Resource": {"kind": "B"}, "Ready": "Unspecified"}},
        "ctx": {"text": 'é "${x}"\n'},
        "extraResources": {"found": [{"Resource": {"kind": "C"}}]},
        "requiredResources": {"found": [{"Resource": {"kind": "C"}}]},
    }


def test_config_reaches_the_compiler(function):
    config = {"disableNone": True, "overrides": ["b=2"]}
    step = program("a = None\nb = 1", target="XR", config=config)
    assert function.run(request(step)).desired.composite.body == {"b": 2}


EARLIER = {"apiVersion": "s3/v1", "kind": "Old", "extra": 1, "spec": {"a": 1, "list": [1, 2]}}
PATCHED = EARLIER | {"spec": {"a": 1, "list": [9, 2]}}
ITEM = {"apiVersion": "s3/v1", "kind": "New", "metadata": {"name": "b"}, "spec": {"list": [9]}}


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("Default", ITEM),
        ("Resources", ITEM | {"extra": 1}),
        ("PatchDesired", PATCHED),
        ("PatchResources", PATCHED | {"extra": 2}),
    ],
)
def test_each_target(function, target, expected):
    step = program(
        f"items = [{ITEM}]", target=target, resources=[{"name": "b", "base": EARLIER | {"extra": 2}}]
    )
    given = request(step, desired=State(resources={"b": Resource(body=EARLIER)}))
    before = deepcopy(given)
    assert function.run(given).desired.resources["b"].body == expected
    assert given == before


def test_the_meta_documents(function):
    text = """
        _up = lambda reason { {type = "Up", status = "True", reason = reason} }
        items = [{apiVersion = "meta.krm.kcl.dev/v1alpha1", **each} for each in [
            {kind = "CompositeConnectionDetails", data.user = "YWRh"}
            {kind = "Context", data.shared.b = 2}
            {kind = "ExtraResources", requirements.a = {apiVersion = "v1", kind = "A", matchName = "a"}}
            {kind = "RequiredResources", requirements.b = {apiVersion = "v1", kind = "B"}}
            {kind = "Events", events = [{event = {type = "Warning", reason = "R", message = "m"}}]}
            {kind = "Conditions", conditions = [
                {condition = _up("First")}
                {condition = _up("Skipped")}
                {condition = _up("Forced"), force = True, target = "CompositeAndClaim"}
            ]}
        ]]
    """
    response = function.run(request(program(text), context={"shared": {"a": 1}}))
    assert response.desired == State(composite=Resource(connection={"user": b"ada"}))
    assert response.context == {"shared": {"a": 1, "b": 2}}
    assert response.requirements == {
        "a": Selector(api_version="v1", kind="A", name="a"),
        "b": Selector(api_version="v1", kind="B"),
    }
    assert response.results == (Result(severity=Severity.WARNING, reason="R", message="m"),)
    assert response.conditions == (
        Condition(type="Up", status=True, reason="First"),
        Condition(type="Up", status=True, reason="Forced", to_claim=True),
    )


@pytest.mark.parametrize(
    ("step", "line", "message"),
    [
        (program('a = 1\nassert option("params").oxr.spec.size < 9, "too big"'), 2, "too big"),
        (program('schema A:\n  n: int\n  check:\n    n > 1, "too small"\na = A {n = 0}'), 5, "too small"),
        (
            program(f"items = [{BUCKET}, {BUCKET}]"),
            None,
            "in item 2 of the output, the name 'b' is used twice",
        ),
        (program(f"bucket = {BUCKET}"), None, "lists its resources in `items`"),
        (program("items = None"), None, "items must be a list"),
        (program("items = [[]]"), None, "item 1 must be a mapping"),
        (program(BUCKET, target="PatchDesired"), None, "no resource 'b' to patch"),
    ],
)
def test_a_failure_has_its_place(function, step, line, message):
    error = failure(function, step)
    assert message in str(error)
    assert (error.path, error.line) == (("spec", "source"), line)


@pytest.mark.parametrize(
    ("step", "field", "message"),
    [
        (program("a = 1\nb = ["), "source", "line 2: expected"),
        (program("a = 1\nimport math\nb = a.c"), "source", "line 3: attribute 'c' not found"),
        (program("oci://registry.example/module"), "source", "nothing is fetched"),
        (program("github.com/example/module"), "source", "nothing is fetched"),
        (program("./main.k"), "source", "nothing is fetched"),
        (program("a = 1", dependencies='k8s = "1.31"'), "dependencies", "not fetched"),
        (program("a = 1", config={"settings": ["kcl.yaml"]}), "config", "can read none"),
        (program("a = 1", target="Resource"), "target", "did you mean 'Resources'"),
        (program("a = 1", target="PatchResources"), "resources", "is required"),
        (program("import file as f"), "source", "file cannot be imported"),
        (program("import kcl_plugin.http"), "source", "cannot reach files"),
        (program("import .sibling"), "source", "there are only base32"),
        (program('import net as n\na = "${n.fqdn()}"'), "source", "line 2: n.fqdn is not available"),
        (program('import yaml\nyaml.dump_to_file({}, "a")'), "source", "dump_to_file is not available"),
    ],
)
def test_check_reports_what_can_never_run(function, step, field, message):
    ((path, said),) = function.check(step)
    assert path[:2] == ("spec", field)
    assert message in said
    assert failure(function, step).path == path


def test_the_pure_parts_of_a_module_can_be_used(function):
    step = program('import net\nrange = net.CIDR_subnet("10.0.0.0/16", 8, 1)', target="XR")
    assert function.run(request(step)).desired.composite.body == {"range": "10.0.1.0/24"}


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("trueup.compose.functions.kcl.function.find_spec", lambda name: None)
    with pytest.raises(Unavailable, match=r"pip install 'trueup\[kcl\]'"):
        Kcl().run(request(program("a = 1")))
