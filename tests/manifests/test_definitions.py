import pytest
from pydantic import TypeAdapter

from tests.support.definitions import CLAIMS, problem, read, valid, xrd
from trueup.manifests.definitions import Column, Definition, defaulted, pruned_status

SECOND = "  - {name: v2, %s, schema: {openAPIV3Schema: {type: object}}}\n"


def test_a_definition_is_plain_values():
    extra = """claimNames: {kind: Store, plural: stores, shortNames: [st]}
  defaultCompositionRef: {name: usual}
  enforcedCompositionRef: {name: forced}
  connectionSecretKeys: [password]
  metadata: {labels: {team: data}}"""
    column = "additionalPrinterColumns: [{name: SIZE, type: string, jsonPath: .spec.size}]"
    found = valid(xrd("size: {type: string}", extra=extra) + SECOND % f"served: false, {column}")

    assert (found.group, found.kind, found.plural) == ("example.org", "XStore", "xstores")
    assert (found.claim_kind, found.claim_plural, found.claim_short_names) == ("Store", "stores", ("st",))
    assert (found.default_composition, found.enforced_composition) == ("usual", "forced")
    assert (found.scope, found.storage_version) == ("LegacyCluster", "v1")
    assert (found.connection_secret_keys, found.crd_labels) == (("password",), {"team": "data"})
    assert not found.versions[1].served
    assert found.versions[1].columns == (Column(name="SIZE", type="string", json_path=".spec.size"),)
    adapter = TypeAdapter(Definition)
    assert adapter.validate_json(adapter.dump_json(found)) == found


def test_the_scope_of_v2_is_namespaced_unless_it_is_given():
    assert valid(xrd(api="v2", extra="")).scope == "Namespaced"
    assert valid(xrd(api="v2", extra="scope: Cluster")).scope == "Cluster"


def test_a_sole_version_needs_neither_served_nor_referenceable():
    found = valid(xrd().replace("    served: true\n    referenceable: true\n", ""))
    assert found.storage_version == "v1"
    assert found.versions[0].served


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (xrd(extra="claimName: {}"), "7:3: unknown field spec.claimName; did you mean 'claimNames'?"),
        (xrd(api="v2", extra=CLAIMS), "7:3: spec.claimNames cannot be used with the scope Namespaced"),
        (xrd(api="v2", extra="scope: LegacyCluster"), "7:3: spec.scope must be Namespaced or Cluster"),
        (xrd(extra="claimNames: {kind: XStore, plural: s}"), "7:16: spec.claimNames.kind must differ"),
        (
            xrd(extra="conversion: {strategy: Webhook, webhook: {}}"),
            "7:16: spec.conversion.strategy is Webhook",
        ),
        (xrd(extra="defaultCompositionUpdatePolicy: Manual"), "7:3: spec.defaultCompositionUpdatePolicy is"),
        (xrd().replace("referenceable: true", "referenceable: false"), "8:3: spec.versions needs one with"),
        (xrd().replace("served: true", "served: false"), "10:5: spec.versions[0].served must be true"),
        (
            xrd() + SECOND % "referenceable: true",
            "23:16: spec.versions[1].referenceable may be true for only",
        ),
        (xrd() + SECOND.replace("v2", "v1") % "served: true", "23:6: spec.versions[1].name repeats"),
        (xrd().partition("spec:")[0] + "spec: []", "4:1: spec must be a block of fields, not a list"),
        (xrd() + "  - [{name: v2}]\n", "23:5: spec.versions[1] must be a block of fields, not a list"),
        (xrd() + "  - {name: v2}\n", "23:5: spec.versions[1].schema.openAPIV3Schema is required"),
        (
            xrd().replace("openAPIV3", "openApiV3"),
            "13:7: unknown field openApiV3Schema under schema; did you",
        ),
    ],
    ids=lambda value: value if len(value) < 99 else "",
)
def test_a_mistake_is_one_error_at_its_line(text, expected):
    assert problem(text).startswith(expected)


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ("string", "must be a schema"),
        ("{type: strnig}", "not 'strnig'; did you mean 'string'?"),
        ("{description: words}", "type is required"),
        ("{type: array}", "items is required for a list"),
        ("{type: array, items: {type: string}, uniqueItems: true}", "is not allowed; use"),
        ("{type: array, items: {type: object}, x-kubernetes-list-type: map}", "must be given together"),
        ("{type: string, required: true}", "required must be a list"),
        ("{type: string, required: [~]}", "required[0] has no value"),
        ("{type: string, maxLength: -1}", "maxLength must be at least 0"),
        ("{type: string, defualt: a}", "unknown keyword defualt in a schema; did you mean 'default'?"),
        ("{type: string, $ref: '#/a'}", "is not allowed in the schema"),
        ("{type: string, pattern: '^(?!a)'}", "is not a regular expression in Go's syntax"),
        ("{type: string, enum: [a, b], default: c}", "default must be a or b, not 'c'"),
        ("{type: integer, default: many}", "default must be a whole number, not 'many'"),
        ("{type: integer, enum: [1, two]}", "enum[1] must be a whole number"),
        ("{type: string, anyOf: [default: a]}", "is not allowed inside allOf, anyOf"),
        ("{type: object, default: {b: 1}}", "unknown field"),
        ("{type: object, oneOf: {required: [b]}}", "oneOf must be a list of schemas"),
        ("{type: integer, default: 1, x-kubernetes-validations: [rule: self > 1]}", "breaks the rule"),
    ],
)
def test_a_schema_is_held_to_the_rules_of_kubernetes(schema, expected):
    found, (said,) = read(xrd(f"a: {schema}"))
    assert found is None
    assert said.startswith("19:")
    assert expected in said


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (xrd("a: {type: string, desription: b}"), "no effect; did you mean 'description'?"),
        (xrd("a: {type: object, b: {type: string}}"), "a field goes under `properties`"),
        (xrd(spec="default: {a: 1}"), "default has no effect here, since Crossplane drops it"),
        (xrd(spec="anyOf: [required: [a]]"), "anyOf has no effect here"),
        (xrd().replace("{name: xstores.", "{name: other."), "unless it is named xstores.example.org"),
    ],
    ids=lambda value: value if len(value) < 99 else "",
)
def test_what_is_harmless_is_a_warning(text, expected):
    found, (said,) = read(text)
    assert found
    assert expected in said


def test_defaults_cannot_multiply_without_bound():
    schema = "{type: string, default: a}"
    for items in (1000, 1000, 1000):
        schema = f"{{type: array, default: [{'~, ' * items}], items: {schema}}}"
    assert "default is too large: with its defaults it has more than 100,000" in problem(xrd(f"a: {schema}"))


def test_defaulted_applies_defaults_and_judges_nothing():
    definition = valid(xrd("{size: {type: integer, default: 20}, version: {type: string, default: 15.10}}"))
    body = {"kind": "XStore", "metadata": {"name": "a", "uid": "u"}, "spec": {"size": "big", "other": 1}}

    filled = defaulted(definition, "v1", body)

    assert filled == body | {"spec": {"size": "big", "other": 1, "version": "15.10"}}
    assert "version" not in body["spec"]


def test_a_status_keeps_only_what_the_schema_and_crossplane_declare():
    hosts = "{type: array, items: {type: object, properties: {name: {type: string}}}}"
    free = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
    definition = valid(xrd(status=f"{{hosts: {hosts}, free: {free}, phase: {{type: string, default: New}}}}"))
    kept = {"free": {"a": {"b": None}}, "conditions": [{"type": "Ready"}]}

    status, dropped = pruned_status(definition, "v1", kept | {"hosts": [{"name": "a", "port": 1}], "id": 7})

    assert status == kept | {"hosts": [{"name": "a"}], "phase": "New"}
    assert dropped == [("status", "hosts", 0, "port"), ("status", "id")]
