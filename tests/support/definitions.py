"""Reading an XRD and its instances, apart from any commit."""

from textwrap import dedent, indent

from trueup.manifests.composites import read_composite
from trueup.manifests.definitions import read_definition
from trueup.manifests.fields import FieldReader
from trueup.manifests.parsing import documents
from trueup.manifests.problems import Report

XRD = """\
apiVersion: apiextensions.crossplane.io/{api}
kind: CompositeResourceDefinition
metadata: {{name: xstores.example.org}}
spec:
  group: example.org
  names: {{kind: XStore, plural: xstores}}
  {extra}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
{root}
"""
CLAIMS = "claimNames: {kind: Store, plural: stores}"


def xrd(fields="{}", *, spec="", root="", status="{}", api="v1", extra=CLAIMS):
    """The first of `fields` stands on line 19."""
    lines = [
        "properties:\n  spec:\n    type: object\n    properties:",
        indent(dedent(fields).strip(), " " * 6),
        f"    {spec}\n  status: {{type: object, properties: {status}}}\n{root}",
    ]
    return XRD.format(api=api, extra=extra, root=indent("\n".join(lines), " " * 8))


def instance(spec, kind="Store", metadata="{name: a}"):
    """The first line of `spec` is line 5."""
    head = f"apiVersion: example.org/v1\nkind: {kind}\nmetadata: {metadata}\n"
    return f"{head}spec:\n{indent(dedent(spec).strip(), '  ')}\n"


def read(text, definition=None, **options):
    """The XRD or, given its XRD, the instance; and the problems as `line:column: message`."""
    report = Report()
    (document,) = documents("a.yaml", text, report)
    reader = FieldReader(report, document.at)
    if definition:
        found = read_composite(reader, document, valid(definition), **options)
    else:
        found = read_definition(reader, document)
    assert (found is None) == bool(report.errors)
    return found, [str(problem).removeprefix("a.yaml:") for problem in sorted(report.problems)]


def valid(text, definition=None, **options):
    found, said = read(text, definition, **options)
    assert said == []
    return found


def problems(text, definition=None, **options):
    return read(text, definition, **options)[1]


def problem(text, definition=None, **options):
    (only,) = problems(text, definition, **options)
    return only
