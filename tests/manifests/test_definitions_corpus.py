"""Other people's XRDs, each with the instance that its authors publish."""

import re

import yaml

from trueup.manifests.composites import read_composite
from trueup.manifests.definitions import read_definition
from trueup.manifests.fields import FieldReader
from trueup.manifests.nodes import Mapping
from trueup.manifests.parsing import documents
from trueup.manifests.problems import Report

# Upstream's mistakes, which Kubernetes would refuse too.
EXCEPTIONS = {
    # The schema has a map of tags, and the example a list.
    "awslabs__crossplane-on-eks/triples/s3bucket.awsblueprints.io": [
        "spec.resourceConfig.tags must be a block of fields, not a list"
    ],
    # The example has a version of Aurora, which the schema's pattern rules out.
    "dip-software__crossplane-compositions/triples/mysql-aws": [
        r"spec.parameters.engineVersion must match ^[0-9]+(\.[0-9]+){1,2}$,"
        " and '8.0.mysql_aurora.3.10.3' does not"
    ],
}


def manifests(path, report):
    # Some examples are meant to go through envsubst.
    text = re.sub(r"\$\{[A-Z_]+\}|\$[A-Z_]+", "example", path.read_text())
    return [it for it in documents(path.name, text, report) if isinstance(it, Mapping)]


def errors_in(folder):
    report, instances = Report(), 0
    (file,) = [*folder.glob("instance.yaml"), *folder.glob("xr.yaml")]
    for document in manifests(folder / "xrd.yaml", report):
        if document.text("kind") != "CompositeResourceDefinition":
            continue
        definition = read_definition(FieldReader(report, document.at), document)
        for item in manifests(file, report) if definition else ():
            if item.text("kind") in (definition.kind, definition.claim_kind):
                read_composite(FieldReader(report, item.at), item, definition)
                instances += 1
    errors = [problem.message for problem in report.problems if not problem.warning]
    return errors or ([] if instances else ["no instance was read"])


def test_every_xrd_and_instance_is_read(shared):
    corpus = shared / "corpus"
    index = yaml.load((corpus / "INDEX.yaml").read_text(), yaml.CSafeLoader)
    with_xrd = [case["dir"] for case in index["render"] if (corpus / case["dir"] / "xrd.yaml").exists()]
    folders = with_xrd + [case["dir"] for case in index["triples"]]

    found = {folder: errors_in(corpus / folder) for folder in folders}

    assert len(found) >= 48
    assert {folder: errors for folder, errors in found.items() if errors} == EXCEPTIONS
