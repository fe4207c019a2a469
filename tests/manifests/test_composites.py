import pytest
from pydantic import TypeAdapter

from tests.support.definitions import instance, problem, problems, valid, xrd
from trueup.manifests.composites import Composite
from trueup.manifests.objects import Key, SecretName

DATABASE = xrd(
    """
    parameters:
      type: object
      required: [size, region]
      properties:
        size: {type: string, enum: [small, large]}
        region: {type: string}
        policy: {type: string, default: Orphan}
    """,
    spec="required: [parameters]",
)
MODERN = xrd(api="v2", extra="")
TEXT, NUMBER = "{type: string}", "{type: integer}"
EITHER = "{x-kubernetes-int-or-string: true, anyOf: [type: integer, type: string]}"
PAIR = f"type: object, properties: {{b: {TEXT}, c: {{type: integer, default: 1}}}}"
KEYED = f"{{type: array, items: {{{PAIR}}}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [c]}}"
CHOICE = f"{{type: object, properties: {{b: {TEXT}, c: {TEXT}}}, oneOf: [required: [b], required: [c]]}}"


def test_a_claim_has_its_defaults_and_its_own_fields():
    spec = """
    parameters: {size: small, region: eu}
    compositionRef: {name: rds}
    compositionSelector: {matchLabels: {tier: 1}}
    writeConnectionSecretToRef: {name: db}
    resourceRef: {name: a-x7k2p}
    """
    claim = valid(instance(spec, metadata="{name: a, namespace: team}"), DATABASE)

    assert (claim.key, claim.is_claim) == (Key("example.org", "Store", "team", "a"), True)
    assert claim.spec["parameters"] == {"size": "small", "region": "eu", "policy": "Orphan"}
    assert claim.spec["compositionRef"] == {"name": "rds"}
    assert (claim.composition_ref, claim.composition_labels) == ("rds", {"tier": "1"})
    assert (claim.connection_secret, claim.resource_ref) == (SecretName("team", "db"), "a-x7k2p")
    assert str(claim.place(("spec", "parameters", "region"))) == "a.yaml:5:29"
    assert str(claim.place(("spec", "parameters", "policy"))) == "a.yaml:5:3"
    assert claim == valid("\n" + instance(spec, metadata="{name: a, namespace: team}"), DATABASE)
    adapter = TypeAdapter(Composite)
    assert adapter.validate_json(adapter.dump_json(claim)).places == claim.places


def test_the_scope_decides_the_namespace_and_where_own_fields_stand():
    modern = valid(instance("crossplane: {compositionRef: {name: s3}}", "XStore"), MODERN)
    assert (modern.key.namespace, modern.composition_ref, modern.is_claim) == ("default", "s3", False)
    legacy = valid(instance("writeConnectionSecretToRef: {name: s, namespace: ops}", "XStore"), xrd())
    assert (legacy.key.namespace, legacy.connection_secret) == ("", SecretName("ops", "s"))


def test_a_v2_schema_may_use_a_name_that_v1_reserves():
    definition = xrd(f"writeConnectionSecretToRef: {TEXT}", api="v2", extra="")
    found = valid(instance("writeConnectionSecretToRef: mine", "XStore"), definition)
    assert (found.spec, found.connection_secret) == ({"writeConnectionSecretToRef": "mine"}, None)


def test_what_kubectl_prints_is_accepted():
    spec = """
    claimRef: {apiVersion: example.org/v1, kind: Store, name: a, namespace: team}
    compositionRevisionRef: {name: rds-4f1c}
    compositionUpdatePolicy: Automatic
    resourceRefs: [{apiVersion: v1, kind: Db, name: a}]
    """
    text = instance(spec, "XStore", "{name: a, uid: u, generation: 2}") + "status: {anything: 1}\n"
    assert valid(text, xrd()).key.name == "a"


@pytest.mark.parametrize(
    ("spec", "kind", "definition", "expected"),
    [
        ("compositionUpdatePolicy: Manual", "Store", xrd(), "is Manual, which Trueup cannot honour"),
        ("compositionRevisionRef: {name: a}", "Store", xrd(), "Trueup cannot honour"),
        ("compositionRevisionSelector: {}", "Store", xrd(), "Trueup cannot honour"),
        ("publishConnectionDetailsTo: {name: a}", "XStore", xrd(), "Trueup cannot honour"),
        ("crossplane: {compositionUpdatePolicy: Manual}", "XStore", MODERN, "is Manual"),
        ("compositionRef: {name: a}", "XStore", MODERN, "it belongs under spec.crossplane"),
        ("writeConnectionSecretToRef: {name: a}", "XStore", MODERN, "compose a Secret"),
        ("crossplane: {}", "Store", xrd(), "directly under spec"),
        ("claimRef: {name: a}", "Store", xrd(), "a composite has it, but not a claim"),
        ("resourceRef: {name: a}", "XStore", xrd(), "a claim has it, but not a composite"),
        ("compositionRf: {name: a}", "Store", xrd(), "did you mean 'compositionRef'?"),
        ("compositionRef: rds", "Store", xrd(spec="required: [compositionRef]"), "must be one block"),
        ("writeConnectionSecretToRef: {name: a, namespace: b}", "Store", xrd(), "own namespace, default"),
    ],
    ids=lambda value: value if len(value) < 99 else "",
)
def test_own_fields_are_refused_by_name(spec, kind, definition, expected):
    said = problem(instance(spec, kind), definition)
    assert said.startswith("5:")
    assert f"spec.{spec.partition(':')[0]}" in said
    assert expected in said


def test_own_fields_hide_no_other_mistake():
    either = xrd(f"{{b: {TEXT}, c: {TEXT}}}", spec="oneOf: [required: [b], required: [c]]")
    assert "exactly one of b and c" in problem(instance("compositionRef: {name: a}"), either)
    assert problem(instance("compositionRef: {name: a}"), DATABASE) == "4:1: spec.parameters is required"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (
            "parameters:\n  sise: small\n  region: eu",
            ["6:5: unknown field spec.parameters.sise; did you mean 'size'?"],
        ),
        ("paramters: {size: small}", ["5:3: unknown field spec.paramters; did you mean 'parameters'?"]),
        (
            "parameters: {size: small}\nregion: eu",
            ["6:3: unknown field spec.region; it belongs under spec.parameters"],
        ),
        ("parameters: [small]", ["5:3: spec.parameters must be a block of fields, not a list"]),
        (
            "parameters: {size: small, region: {}}",
            ["5:29: spec.parameters.region must be a string, not a block of fields"],
        ),
        (
            "parameters:\n  size: smal",
            [
                "5:3: spec.parameters.region is required",
                "6:5: spec.parameters.size must be small or large, not 'smal'; did you mean 'small'?",
            ],
        ),
    ],
)
def test_each_mistake_is_said_once_at_its_place(spec, expected):
    assert problems(instance(spec), DATABASE) == expected


def test_the_version_must_be_served_and_the_name_short():
    second = "  - {name: v2, served: false, schema: {openAPIV3Schema: {type: object}}}\n"
    text = instance("{}").replace("/v1", "/v2")
    assert problem(text, xrd()) == "1:1: Store has no version 'v2'; use v1"
    assert problem(text, xrd() + second) == "1:1: Store does not serve the version 'v2'; use v1"
    deprecated = xrd() + second.replace("served: false", "deprecated: true")
    assert problem(text, deprecated) == "1:1: warning: Store: version v2 is deprecated"
    long = instance("{}", metadata=f"{{name: {'a' * 64}}}")
    assert problem(long, xrd()) == "3:12: metadata.name must have at most 63 characters, not 64"


@pytest.mark.parametrize(
    ("schema", "written", "expected"),
    [
        (TEXT, "15.10", "15.10"),
        (TEXT, "no", "no"),
        ("{type: string, enum: [on, off]}", "off", "off"),
        ("{type: boolean}", "yes", True),
        (NUMBER, "1_000", 1000),
        ("{type: number, multipleOf: 0.1}", "0.3", 0.3),
        (EITHER, "80", 80),
        (EITHER, "'80'", "80"),
        (EITHER, "50%", "50%"),
        ("{type: string, default: d}", "null", "d"),
        ("{type: string, default: d, nullable: true, enum: [d]}", "null", None),
        (f"{{{PAIR}}}", "{b: null}", {"c": 1}),
        (f"{{{PAIR}, default: {{}}}}", "null", {"c": 1}),
        (f"{{type: array, items: {{{PAIR}}}}}", "[{}, {c: 2}]", [{"c": 1}, {"c": 2}]),
        (f"{{type: object, additionalProperties: {{{PAIR}}}}}", "{k: {}, gone: null}", {"k": {"c": 1}}),
        (
            f"{{{PAIR}, x-kubernetes-preserve-unknown-fields: true}}",
            "{b: 1, d: 1}",
            {"b": "1", "c": 1, "d": 1},
        ),
        (
            "{x-kubernetes-preserve-unknown-fields: true}",
            "[2012-10-17, {b: on}]",
            ["2012-10-17", {"b": True}],
        ),
        ("{type: string, pattern: '\\pL\\z'}", "1é", "1é"),
        ("{type: string, format: unheard-of}", "x", "x"),
        (CHOICE, "{b: x}", {"b": "x"}),
    ],
)
def test_the_schema_decides_what_a_value_means(schema, written, expected):
    value = valid(instance(f"a: {written}"), xrd(f"a: {schema}")).spec["a"]
    assert (value, type(value)) == (expected, type(expected))


def test_a_default_needs_its_parent():
    assert valid(instance("{}"), xrd(f"a: {{{PAIR}}}")).spec == {}


@pytest.mark.parametrize(
    ("schema", "written", "expected"),
    [
        (NUMBER, "'3'", " must be a whole number, not a string; remove the quotes"),
        (NUMBER, "010", " must be a whole number, without a leading zero, not '010'"),
        (NUMBER, "true", " must be a whole number, not 'true'"),
        (NUMBER, "1e30", " must be a whole number, not '1e30'"),
        (f"{{type: array, items: {EITHER}}}", "[null]", "[0] has no value"),
        (EITHER, "[1]", " must be a whole number or a string, not a list"),
        (TEXT, "'ENC[AES256_GCM,data:a]'", " cannot be read: this is encrypted with SOPS"),
        ("{type: integer, format: int32}", "2147483648", " must fit in 32 bits"),
        ("{type: integer, minimum: 1, exclusiveMinimum: true}", "1", " must be more than 1, not 1"),
        ("{type: integer, maximum: 1}", "2", " must be at most 1, not 2"),
        ("{type: string, pattern: '^a$'}", '"a\\n"', " must match ^a$"),
        ("{type: string, pattern: '^(a+)+$'}", "a" * 60 + "b", " must match ^(a+)+$"),
        (f"{{type: array, items: {TEXT}, minItems: 1}}", "[]", " must have at least 1 item, not 0"),
        (f"{{type: array, items: {TEXT}}}", "[b, null]", "[1] has no value"),
        (f"{{type: array, items: {NUMBER}}}", "[b]", "[0] must be a whole number"),
        (f"{{type: array, items: {TEXT}, x-kubernetes-list-type: set}}", "[b, b]", "[1] has the same value"),
        (KEYED, "[{b: x}, {b: y}]", "[1] has the same c as item 0"),
        (CHOICE, "{b: x, c: y}", " must have exactly one of b and c"),
        (CHOICE, "{b: []}", ".b must be a string"),
        (f"{{{PAIR}, not: {{required: [b, c]}}}}", "{b: x}", " may not have b and c together"),
        ("{type: integer, anyOf: [maximum: 1, minimum: 9]}", "5", " must fit at least one of the schema's"),
        ("{type: object, x-kubernetes-embedded-resource: true}", "{kind: Pod}", ".apiVersion is required"),
    ],
)
def test_a_value_that_breaks_its_schema_is_refused(schema, written, expected):
    said = problem(instance(f"a: {written}"), xrd(f"a: {schema}"))
    assert said.startswith("5:")
    assert said.partition(" ")[2].startswith(f"spec.a{expected}")


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("byte", "aGk=", "aGk"),
        ("cidr", "10.0.0.1/16", "10.0.0.1"),
        ("date", "2030-02-28", "2030-02-30"),
        ("date-time", "2030-01-31T12:00:00.5+01:00", "2030-01-31T12:00:00"),
        ("duration", "1h30m", "90"),
        ("email", "a@example.org", "example.org"),
        ("hostname", "db-1.Example.org", "-db"),
        ("ipv4", "10.0.0.1", "10.0.0.256"),
        ("ipv6", "fd00::1", "10.0.0.1"),
        ("mac", "00:1b:44:11:3a:b7", "00:1b:44"),
        ("uri", "https://example.org/a", "example.org"),
        ("uuid4", "3f2b8c1e-0d4a-4b6f-9a57-1c2d3e4f5a6b", "3f2b8c1e-0d4a-1b6f-9a57-1c2d3e4f5a6b"),
    ],
)
def test_formats(name, good, bad):
    definition = xrd(f"a: {{type: string, format: {name}}}")
    assert valid(instance(f"a: '{good}'"), definition).spec == {"a": good}
    assert problem(instance(f"a: '{bad}'"), definition).endswith(f", not {bad!r}")
