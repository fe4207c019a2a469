import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
from crossplane.function import resource as sdk_resource
from crossplane.function import response as sdk
from crossplane.function.proto.v1 import run_function_pb2 as fn

from trueup.compose.functions.registry import Functions
from trueup.compose.functions.remote import LARGEST, RemoteFunction
from trueup.compose.pipeline import StepUnavailable, run_pipeline
from trueup.compose.protocol import (
    Condition,
    Fatal,
    Request,
    Resource,
    Result,
    Selector,
    Severity,
    State,
    Unavailable,
)
from trueup.manifests.compositions import read_composition
from trueup.manifests.fields import FieldReader
from trueup.manifests.parsing import documents
from trueup.manifests.problems import Report

XR = {"apiVersion": "example.org/v1", "kind": "XStore", "metadata": {"name": "a"}, "spec": {"size": 3}}
REQUEST = Request(observed=State(composite=Resource(body=XR)))


def greet(request, response):
    response.context["greeting"] = "hello"


def greeted(function):
    return function.run(REQUEST).context == {"greeting": "hello"}


def test_the_function_sees_the_whole_request(serve_function):
    served = serve_function(greet)
    observed = {"db": Resource(body={"kind": "Db"}, connection={"password": b"\xff\x00"})}
    RemoteFunction(served.address).run(
        Request(
            observed=State(composite=Resource(body=XR), resources=observed),
            desired=State(resources={"db": Resource(ready=False)}),
            input={"mode": "fast"},
            context={"step": 1},
            required={"zones": ({"kind": "Zone"},), "none": ()},
            credentials={"api": {"token": b"t"}},
        )
    )

    (seen,) = served.requests
    assert sdk_resource.struct_to_dict(seen.observed.composite.resource) == XR
    assert seen.observed.resources["db"].connection_details["password"] == b"\xff\x00"
    assert seen.desired.resources["db"].ready == fn.READY_FALSE
    assert (seen.input["mode"], seen.context["step"]) == ("fast", 1)
    assert seen.credentials["api"].credential_data.data["token"] == b"t"
    for answers in (seen.required_resources, seen.extra_resources):
        assert {name: [it.resource["kind"] for it in found.items] for name, found in answers.items()} == {
            "zones": ["Zone"],
            "none": [],
        }
    assert len(seen.meta.tag) == 64
    assert set(fn.Capability.values()) - set(seen.meta.capabilities) == {
        fn.CAPABILITY_UNSPECIFIED,
        fn.CAPABILITY_REQUIRED_SCHEMAS,
    }


def test_what_is_passed_through_comes_back_the_same(serve_function):
    body = {"whole": [3, -(2**40)], "part": 0.5, "huge": 1e30, "flag": True, "null": None, "empty": [{}, []]}
    resources = {
        str(ready): Resource(body=body, connection={"key": b"\xfb\xff"}, ready=ready)
        for ready in (True, False, None)
    }
    desired = State(composite=Resource(body={"status": {"text": "é"}}), resources=resources)
    served = serve_function(lambda request, response: None)

    response = RemoteFunction(served.address).run(Request(observed=State(), desired=desired, context=body))

    assert (response.desired, response.context) == (desired, body)
    kinds = [
        type(it) for it in (*response.context["whole"], response.context["huge"], response.context["flag"])
    ]
    assert kinds == [int, int, float, bool]
    assert not served.requests[0].HasField("input")


def test_results_conditions_and_both_kinds_of_requirement_come_back(serve_function):
    def handler(request, response):
        sdk.normal(response, "fine")
        response.results.add(severity=fn.SEVERITY_WARNING, message="careful", reason="Odd")
        response.conditions.add(
            type="Backed", status=fn.STATUS_CONDITION_FALSE, reason="No", target=fn.TARGET_COMPOSITE_AND_CLAIM
        )
        response.conditions.add(
            type="Known", status=fn.STATUS_CONDITION_UNKNOWN, reason="Wait", message="soon"
        )
        sdk.require_resources(response, "new", "v1", "ConfigMap", match_name="c", namespace="team")
        old = fn.ResourceSelector(
            api_version="v1", kind="Zone", match_labels={"labels": {"b": "2", "a": "1"}}
        )
        response.requirements.extra_resources["old"].CopyFrom(old)
        response.requirements.schemas["schema"].kind = "Zone"

    response = RemoteFunction(serve_function(handler).address).run(REQUEST)

    assert response.results[:2] == (
        Result(severity=Severity.NORMAL, message="fine"),
        Result(severity=Severity.WARNING, message="careful", reason="Odd"),
    )
    assert "schemas of kinds" in response.results[2].message
    assert response.conditions == (
        Condition(type="Backed", status=False, reason="No", to_claim=True),
        Condition(type="Known", status=None, reason="Wait", message="soon"),
    )
    assert response.requirements == {
        "new": Selector(api_version="v1", kind="ConfigMap", name="c", namespace="team"),
        "old": Selector(api_version="v1", kind="Zone", labels=(("a", "1"), ("b", "2"))),
    }


def test_a_fatal_result_is_fatal(serve_function):
    served = serve_function(lambda request, response: sdk.fatal(response, "size is too small"))
    with pytest.raises(Fatal, match=r"^size is too small$"):
        RemoteFunction(served.address).run(REQUEST)


def test_an_answer_that_is_not_json_is_fatal(serve_function):
    served = serve_function(lambda request, response: response.context.update({"n": float("nan")}))
    with pytest.raises(Fatal, match="holds only JSON"):
        RemoteFunction(served.address).run(REQUEST)


def test_a_function_that_crashes_gives_no_verdict(serve_function):
    served = serve_function(lambda request, response: 1 / 0)
    with pytest.raises(Unavailable, match=r"failed with UNKNOWN: .*division by zero"):
        RemoteFunction(served.address).run(REQUEST)


def test_an_old_function_is_called_under_v1beta1(serve_function):
    assert greeted(RemoteFunction(serve_function(greet, versions=("v1beta1",)).address))


def test_another_kind_of_server_is_named_as_such(serve_function):
    with pytest.raises(Unavailable, match="is not a composition function"):
        RemoteFunction(serve_function(greet, versions=()).address).run(REQUEST)


def test_a_function_is_used_again_as_soon_as_it_is_back(serve_function):
    served = serve_function(greet)
    function = RemoteFunction(f"dns:///{served.address}")
    assert greeted(function)

    served.stop()
    for _ in range(3):
        with pytest.raises(Unavailable, match=f"the function at {served.address} "):
            function.run(REQUEST)
    served.start()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(greeted, [function] * 8))


def test_a_slow_function_is_unavailable(serve_function):
    release = threading.Event()
    served = serve_function(lambda request, response: release.wait())
    try:
        with pytest.raises(Unavailable, match=r"did not answer within 0\.1s"):
            RemoteFunction(served.address, deadline=0.1).run(REQUEST)
    finally:
        release.set()


def test_messages_are_limited_in_size(serve_function):
    served = serve_function(lambda request, response: response.context.update({"a": "x" * LARGEST}))
    function = RemoteFunction(served.address)
    with pytest.raises(Fatal, match="is too large"):
        function.run(REQUEST)
    with pytest.raises(Fatal, match="larger than 16 MiB"):
        function.run(Request(observed=State(), context={"a": "x" * LARGEST}))
    assert len(served.requests) == 1


def test_no_proxy_variable_diverts_a_call(serve_function, monkeypatch):
    served = serve_function(greet)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("grpc_proxy", "https_proxy", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_grpc_proxy", "no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert greeted(RemoteFunction(served.address, deadline=5))


def certificates(folder, *, trusts, issuer):
    folder.mkdir()
    issued = issuer.issue_cert("127.0.0.1")
    trusts.cert_pem.write_to_path(folder / "ca.crt")
    issued.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    issued.private_key_pem.write_to_path(folder / "tls.key")
    return folder


def test_mutual_tls_checks_both_sides(serve_function, tmp_path):
    ours, other = trustme.CA(), trustme.CA()
    served = serve_function(greet, certificates=certificates(tmp_path / "server", trusts=ours, issuer=ours))
    good = certificates(tmp_path / "good", trusts=ours, issuer=ours)
    assert greeted(RemoteFunction(served.address, certificates=good))

    stranger = certificates(tmp_path / "stranger", trusts=ours, issuer=other)
    wary = certificates(tmp_path / "wary", trusts=other, issuer=ours)
    for folder, mode in ((stranger, "with mutual TLS"), (wary, "with mutual TLS"), (None, "in plaintext")):
        with pytest.raises(Unavailable, match=f"cannot be reached {mode}"):
            RemoteFunction(served.address, certificates=folder).run(REQUEST)
    assert len(served.requests) == 1


def test_bad_certificates_are_named(tmp_path):
    with pytest.raises(Unavailable, match=r"cannot read .*ca\.crt: No such file"):
        RemoteFunction("127.0.0.1:9443", certificates=tmp_path)
    (tmp_path / "ca.crt").write_text("nothing")
    with pytest.raises(Unavailable, match=r"ca\.crt is not in PEM format"):
        RemoteFunction("127.0.0.1:9443", certificates=tmp_path)


@pytest.mark.parametrize("address", ["", "localhost", "http://localhost:9443", "localhost:99999"])
def test_an_address_is_a_host_and_a_port(address):
    with pytest.raises(Unavailable, match="must read like HOST:PORT"):
        RemoteFunction(address)


COMPOSITION = """
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: store}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XStore}
  mode: Pipeline
  pipeline:
  - step: base
    functionRef: {name: function-patch-and-transform}
    input:
      apiVersion: pt.fn.crossplane.io/v1beta1
      kind: Resources
      resources:
      - name: bucket
        base: {apiVersion: s3.aws.upbound.io/v1beta1, kind: Bucket}
  - step: copies
    functionRef: {name: function-copies}
  - step: ready
    functionRef: {name: function-auto-ready}
"""


def add_copy(request, response):
    sdk.require_resources(response, "zone", "example.org/v1", "Zone", match_name="main")
    for zone in request.required_resources["zone"].items:
        size = request.observed.composite.resource["spec"]["size"]
        copy = response.desired.resources["copy"]
        copy.resource.CopyFrom(request.desired.resources["bucket"].resource)
        sdk_resource.update(copy, {"spec": {"region": zone.resource["region"], "size": size * 2}})


def test_it_runs_in_a_pipeline_between_built_in_steps(serve_function):
    report = Report()
    (document,) = documents("a.yaml", COMPOSITION, report)
    composition = read_composition(FieldReader(report, document.at), document)
    served = serve_function(add_copy)
    ready = Resource(body={"status": {"conditions": [{"type": "Ready", "status": "True"}]}})

    def render(**options):
        return run_pipeline(
            composition,
            State(composite=Resource(body=XR), resources={"copy": ready}),
            Functions(addresses={"function-copies": served.address}, **options),
            lookup=lambda selector: [{"region": f"region-of-{selector.name}"}],
            credentials=lambda secret: None,
        )

    rendered = render()
    assert rendered.resources["copy"].body["kind"] == "Bucket"
    assert rendered.resources["copy"].body["spec"] == {"region": "region-of-main", "size": 6}
    assert rendered.unready == ("bucket",)

    with pytest.raises(StepUnavailable, match="is not run for a pull request: it runs at 127"):
        render(untrusted=True)
    assert len(served.requests) == 2
    served.stop()
    with pytest.raises(StepUnavailable, match="step 'copies': the function at"):
        render()
