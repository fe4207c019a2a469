"""Every field of Upbound's CRDs is either modelled or refused by name, and no other exists."""

from collections import defaultdict
from functools import cache

import pytest
import yaml

from tests.providers.gcp.driver import KINDS
from trueup.sdk import Reference, Secret, Shape, schema_of
from trueup_gcp import provider


def served(shared, pattern):
    """(group, version, schema of `spec`, schema of `status`), from the old CRDs and the new."""
    paths = list((shared / "corpus/crossplane-contrib__provider-upjet-gcp/crds").rglob(pattern))
    assert paths
    for path in paths:
        crd = next(filter(None, yaml.load_all(path.read_text(), yaml.CSafeLoader)))["spec"]
        for version in filter(lambda version: version["served"], crd["versions"]):
            fields = version["schema"]["openAPIV3Schema"]["properties"]
            yield crd["group"], version["name"], fields["spec"], fields["status"]


@cache
def versions_of(shared, kind):
    plural = f"{kind.lower()}s".replace("ys", "ies")
    return list(served(shared, f"*.gcp.*_{plural}.yaml"))


def mismatches(schema, blocks, where=""):
    """`blocks` describes one block, once for each version."""
    theirs = defaultdict(list)
    for block in blocks:
        for name, field in block.get("items", block).get("properties", {}).items():
            theirs[name].append(field)

    references = [name for name, field in schema.fields.items() if field.has(Reference)]
    ours = [
        *schema.fields,
        *schema.model.unsupported,
        *(r + end for r in references for end in ("Ref", "Selector")),
    ]
    assert len(ours) == len(set(ours))
    yield from (where + name for name in theirs.keys() ^ set(ours))

    for name, field in schema.fields.items():
        if field.block and not field.has(Secret):
            yield from mismatches(field.block, theirs[name], f"{where}{name}.")
        if not {version["type"] for version in theirs[name]} >= {_type_of(field)}:
            yield f"the type of {where}{name}"


def _type_of(field):
    if field.shape is Shape.SCALAR:
        return {str: "string", bool: "boolean", int: "number", float: "number"}[field.scalar]
    return "array" if field.shape in (Shape.LIST, Shape.BLOCKS) else "object"


@pytest.mark.parametrize("name", KINDS)
def test_a_kind_accounts_for_every_field_and_version(shared, name):
    kind = KINDS[name]
    versions = versions_of(shared, name)
    observable = {
        field for *_, status in versions for field in status["properties"]["atProvider"]["properties"]
    }

    assert (
        list(mismatches(kind.schema, [spec["properties"]["forProvider"] for _, _, spec, _ in versions])) == []
    )
    assert set(kind.status_fields) <= observable
    cluster = {version for group, version, *_ in versions if ".m." not in group}
    # The corpus has the older CRD of every kind but this one.
    assert set(kind.versions.cluster) == cluster | ({"v1beta1"} if name == "BucketIAMMember" else set())
    assert set(kind.versions.namespaced) == {version for group, version, *_ in versions if ".m." in group}


def test_the_provider_config_accounts_for_every_field(shared):
    specs = [spec for _, _, spec, _ in served(shared, "gcp.*providerconfigs.yaml")]

    assert list(mismatches(schema_of(provider.config_model), specs)) == []
