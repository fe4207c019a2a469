"""Upbound's kinds against the three real plugins' schemas. No plugin is configured, and no cloud called."""

import re
from collections import Counter

import pytest
import yaml

from tests.providers.tofu import tables
from tests.support.plugins import VERSIONS, provider_manifest
from trueup.catalog import Catalog, UnknownKind
from trueup.manifests.fields import siblings
from trueup.sdk import EXTERNAL_NAME, Reference, Resource, Secret
from trueup_tofu import azure, mirror
from trueup_tofu.schemas import schema_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_plugins")]

AZURE = "corpus/crossplane-contrib__provider-upjet-azure"


@pytest.fixture
def catalog():
    packages = [f"registry.terraform.io/hashicorp/{name}:{version}" for name, version in VERSIONS.items()]
    catalog = Catalog.installed().with_plugins(packages)
    assert catalog.troubles == {}
    return catalog


def served(catalog, group, kind):
    try:
        return catalog.served(group.replace(".upbound", ".m.upbound"), "v1beta1", kind)[0]
    except UnknownKind:
        return None


def field_at(schema, dotted):
    field = None
    for name in dotted.split("."):
        field = schema and schema.fields.get(name)
        schema = field and field.block
    return field


def test_nearly_every_kind_and_reference_resolves(catalog, shared, capsys):
    kinds, tally = tables.rows(shared / "reference", "kinds"), Counter()
    for row in kinds:
        if entry := served(catalog, row["group"], row["kind"]):
            assert entry.kind.schema.fields, entry.id
            entry.kind.identify(Resource(schema=entry.kind.schema, manifest_name="example"))
            tally["plugin" if entry.kind.plugin else "native"] += 1
            tally["named"] += bool(entry.kind.plugin) and not entry.kind.can_be_missed

    references = Counter()
    for row in tables.rows(shared / "reference", "references"):
        entry, target = (
            served(catalog, row["group"], row["kind"]),
            served(catalog, row["target_group"], row["target_kind"]),
        )
        if entry and entry.kind.plugin:
            field = field_at(entry.kind.schema, row["field"])
            marker = field and field.marker(Reference)
            offered = target and (EXTERNAL_NAME, *target.kind.status_fields, *target.kind.schema.fields)
            works = marker and target and marker.kind == target.id and marker.value in offered
            references[bool(works and row["ref_field"].rpartition(".")[2] in siblings(field))] += 1

    resolved = tally["plugin"] + tally["native"]
    with capsys.disabled():
        print(
            f"\n{resolved} of {len(kinds)} kinds resolve: {tally['native']} native,"
            f" {tally['plugin']} by a plugin, of which {tally['named']} are found by name for sure;"
            f" {references[True]} of {references.total()} references"
        )
    assert len(kinds) == 2202
    assert resolved >= 0.97 * len(kinds)
    assert references[True] >= 0.97 * references.total()


def test_native_kinds_can_refer_to_what_a_plugin_manages(catalog):
    def references(schema):
        for field in schema.fields.values():
            yield from filter(None, [field.marker(Reference)])
            yield from references(field.block) if field.block else ()

    native = Catalog.installed()
    outward = {it for entry in native for it in references(entry.kind.schema) if not native.get(it.kind)}
    assert outward
    for it in outward:
        kind = catalog[it.kind].kind
        assert it.value in (EXTERNAL_NAME, *kind.status_fields, *kind.schema.fields), it


def test_fields_are_spelled_as_in_the_crds(catalog, shared):
    def names(schema):
        for field in schema.fields.values():
            yield from (field.name, *siblings(field))
            if field.block and not field.has(Secret):
                yield from (f"{field.name}.{it}" for it in names(field.block))

    def declared(properties):
        for name, schema in properties.items():
            yield name
            inner = schema.get("items", schema).get("properties", {})
            if not re.search("(Refs?|Selector)$", name):
                yield from (f"{name}.{it}" for it in declared(inner))

    for name in (
        "azure.m.upbound.io_resourcegroups",
        *(f"storage.azure.m.upbound.io_{it}" for it in ("accounts", "containers")),
    ):
        crd = yaml.load((shared / AZURE / f"crds/{name}.yaml").read_text(), yaml.CSafeLoader)["spec"]
        spec = crd["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        entry = catalog.served(crd["group"], "v1beta1", crd["names"]["kind"])[0]
        assert set(declared(spec["forProvider"]["properties"])) - set(names(entry.kind.schema)) == set()


def test_the_azure_examples_validate(trueup, shared, tmp_path):
    examples = sorted((shared / AZURE / "examples").rglob("*.yaml"))
    assert len(examples) == 8
    (tmp_path / "example").mkdir()
    (tmp_path / "example/provider.yaml").write_text(provider_manifest("azurerm"))
    for example in examples:
        # Upbound's own test runner fills these in.
        (tmp_path / "example/example.yaml").write_text(
            re.sub(r"\$\{Rand\.\w+\}", "abc123", example.read_text())
        )
        outcome = trueup("validate", tmp_path / "example", "--strict")
        assert outcome.status == 0, f"{example}: {outcome.out}"


def test_a_native_kind_wins_and_a_local_file_is_refused(catalog):
    assert catalog["s3.aws/Bucket"].kind is Catalog.installed()["s3.aws/Bucket"].kind
    assert catalog["s3.aws/Object"].kind.plugin == "aws"
    assert "source" in catalog["s3.aws/Object"].kind.schema.model.unsupported


def test_a_credential_that_the_plugin_does_not_mark_is_not_shown(catalog):
    model = catalog["web.azure/FunctionApp"].kind.described
    state = {"id": "a", "site_credential": [{"username": "deploy", "password": "hush-hush"}]}
    shown = str(model.shown(state))
    assert ("deploy" in shown, "hush" in shown) == (True, False)
    assert model.connection(state) == {"attribute.site_credential.0.password": "hush-hush"}


def test_a_name_is_unique_within_its_parent_and_not_within_what_may_change(catalog):
    keys = {
        "apigateway.aws/Stage": ("rest_api_id", "stage_name"),
        "memorydb.aws/Cluster": ("name",),
        "network.azure/LoadBalancerNatRule": ("loadbalancer_id", "name"),
        "sagemaker.aws/Endpoint": ("name",),
    }
    assert {it: catalog[it].kind.described.naming.key for it in keys} == keys


def test_the_azure_settings_fit_the_plugin():
    def unknown(block, settings):
        for name, value in settings.items():
            attribute = block.attributes.get(name)
            yield from (
                [name] if attribute is None else unknown(attribute.block, value[0]) if attribute.block else ()
            )

    spec = {
        "credentials": {"source": "OIDCTokenFile"},
        "clientID": "a",
        "subscriptionID": "b",
        "tenantID": "c",
    }
    more = {"environment": "china", "msiEndpoint": "http://127.0.0.1:9", "storageUseAzureAD": True}
    schema = schema_of(mirror.find(f"registry.terraform.io/hashicorp/azurerm:{VERSIONS['azurerm']}"))
    assert list(unknown(schema.provider, azure.access(spec | more, {}).settings)) == []
