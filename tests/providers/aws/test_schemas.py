"""The models against Upbound's CRDs."""

import re
from functools import cache

import pytest
import yaml

from tests.corpus.crds import WITHOUT_CRD
from tests.providers.aws.driver import KINDS
from trueup.sdk import FormerName, Reference, Secret, Shape, schema_of
from trueup_aws import provider

TYPES = {str: {"string"}, bool: {"boolean"}, int: {"number", "integer"}, float: {"number"}}

# Fields that a later version added, or gave another meaning. Every version has the later one.
NEWER = {
    ("Route", "ec2.aws.upbound.io/v1beta1"): "odbNetworkArn",
    ("ReplicationGroup", "elasticache.aws.upbound.io/v1beta1"): "clusterMode",
}


@cache
def served(shared, group, kind):
    plural = re.sub("(?<![ae])y$", "ie", kind.lower()).replace("alias", "aliase").removesuffix("s") + "s"
    path = shared / "corpus/crossplane-contrib__provider-upjet-aws/crds" / f"{group}_{plural}.yaml"
    crd = next(document for document in yaml.load_all(path.read_text(), yaml.CSafeLoader) if document)
    return {
        version["name"]: version["schema"]["openAPIV3Schema"]["properties"]
        for version in crd["spec"]["versions"]
        if version["served"]
    }


def assert_covers(schema, properties, list_shaped):
    names = {*schema.fields, *schema.model.unsupported}
    names |= {f"{name}{suffix}" for name in schema.model.unsupported for suffix in ("Ref", "Selector")}
    for field in schema.fields.values():
        if former := field.marker(FormerName):
            names.add(former.name)
        if reference := field.marker(Reference):
            stem = reference.stem or field.name
            siblings = {stem + ("Refs" if field.shape is Shape.LIST else "Ref"), f"{stem}Selector"}
            assert siblings <= properties.keys()
            names |= siblings
    assert properties.keys() - names == set()
    assert schema.fields.keys() - properties.keys() == set()
    assert schema.fields.keys().isdisjoint(schema.model.unsupported)

    for field in schema.fields.values():
        theirs = properties[field.name]
        is_list = field.shape in (Shape.LIST, Shape.BLOCKS) or (
            field.shape is Shape.BLOCK and list_shaped and not field.has(Secret)
        )
        assert (theirs["type"] == "array") == is_list, field.name
        item = theirs.get("items") or theirs.get("additionalProperties") or theirs
        if field.scalar:
            assert item["type"] in TYPES[field.scalar], field.name
        elif not field.has(Secret):
            assert_covers(field.block, item.get("properties", {}), list_shaped)


@pytest.mark.parametrize("name", [name for name in KINDS if name not in WITHOUT_CRD])
def test_every_field_of_every_version_is_modelled_or_refused(shared, name):
    kind = KINDS[name]
    for domain, versions, list_shaped in (
        (provider.domain, kind.versions.cluster, kind.versions.list_shaped),
        (provider.namespaced_domain, kind.versions.namespaced, kind.versions.namespaced_list_shaped),
    ):
        theirs = served(shared, f"{kind.service}.{domain}", kind.name)
        assert tuple(theirs) == versions
        for version, top in theirs.items():
            fields = top["spec"]["properties"]["forProvider"]["properties"]
            if newer := NEWER.get((kind.name, f"{kind.service}.{domain}/{version}")):
                latest = theirs[versions[-1]]["spec"]["properties"]["forProvider"]["properties"]
                fields = {**fields, newer: latest[newer]}
            assert_covers(kind.schema, fields, version in list_shaped)
        assert set(kind.status_fields) <= top["status"]["properties"]["atProvider"]["properties"].keys()


@pytest.mark.parametrize(
    ("group", "kind"),
    [
        (provider.domain, "ProviderConfig"),
        (provider.namespaced_domain, "ProviderConfig"),
        (provider.namespaced_domain, "ClusterProviderConfig"),
    ],
)
def test_every_field_of_a_provider_config_is_modelled_or_refused(shared, group, kind):
    spec = served(shared, group, kind)["v1beta1"]["spec"]
    assert_covers(schema_of(provider.config_model), spec["properties"], list_shaped=False)


def test_references_within_the_provider_name_a_value_that_the_target_has():
    targets = {f"{kind.service}.aws/{kind.name}": kind for kind in KINDS.values()}
    for kind in KINDS.values():
        for _, field in kind.schema.walk():
            reference = field.marker(Reference)
            if reference and reference.kind in targets:
                target = targets[reference.kind]
                assert reference.value in ("external-name", *target.status_fields, *target.schema.fields)


def test_successors_exist():
    ours = {f"{kind.service}.{provider.domain}/{kind.name}" for kind in KINDS.values()}
    assert set(provider.successors.values()) - ours == {"aws.upbound.io/ProviderConfig"}
