"""Compositions written as plain values, and one pass over them."""

import yaml

from trueup.compose.functions.registry import Functions
from trueup.compose.pipeline import run_pipeline
from trueup.compose.protocol import Resource, State
from trueup.manifests import parsing
from trueup.manifests.compositions import read_composition
from trueup.manifests.fields import FieldReader
from trueup.manifests.problems import Report

XR = {"apiVersion": "example.org/v1", "kind": "XThing", "metadata": {"name": "thing", "uid": "u-1"}}
BASE = {"apiVersion": "example.org/v1", "kind": "Part"}
READY = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
HEAD = """\
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: things}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XThing}
"""
"""Five lines, after which a test writes the rest of the spec."""


def read_text(text, read=read_composition):
    """What was read, and the problems as text."""
    report = Report()
    (document,) = parsing.documents("c.yaml", text, report)
    return read(FieldReader(report, document.at), document), [str(it) for it in report.problems]


def composition(**spec):
    document = yaml.safe_load(HEAD)
    document["spec"] |= spec
    found, problems = read_text(yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False))
    assert problems == []
    return found


def step(function, step_input=None, name=None, **more):
    return {
        "step": name or function,
        "functionRef": {"name": f"function-{function}"},
        "input": step_input,
    } | more


def patching(*resources, name=None, **more):
    return step("patch-and-transform", {"resources": list(resources), **more}, name)


def part(*patches, name="part", **more):
    return {"name": name, "base": BASE, "patches": list(patches)} | more


def run(composed, *, xr=None, observed=None, objects=(), secrets=None, context=None, functions=None):
    """`composed` is a Composition or a list of steps. `observed` holds bodies or `Resource`s."""

    def lookup(selector):
        return [
            it
            for it in objects
            if it["kind"] == selector.kind
            and selector.name in (None, it["metadata"]["name"])
            and selector.namespace in (None, it["metadata"].get("namespace"))
            and set(selector.labels) <= it["metadata"].get("labels", {}).items()
        ]

    resources = {
        name: it if isinstance(it, Resource) else Resource(body=it) for name, it in (observed or {}).items()
    }
    return run_pipeline(
        composition(pipeline=composed) if isinstance(composed, list) else composed,
        State(composite=Resource(body=XR | (xr or {})), resources=resources),
        functions or Functions(),
        lookup=lookup,
        credentials=(secrets or {}).get,
        context=context,
    )
