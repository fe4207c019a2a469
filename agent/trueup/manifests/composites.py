"""Reading a claim or a composite resource (XR) against its XRD."""

from dataclasses import dataclass, field

from trueup.manifests.cel import rules
from trueup.manifests.definitions import Definition, Version
from trueup.manifests.fields import FieldReader
from trueup.manifests.machinery import NO_REVISIONS, ClaimFields, LegacyFields, ModernFields, names_in
from trueup.manifests.metadata import read_header, read_secret_name
from trueup.manifests.nodes import Mapping
from trueup.manifests.objects import Object, SecretName
from trueup.manifests.openapi.structure import member
from trueup.manifests.openapi.validation import validated
from trueup.manifests.openapi.values import ValueReader
from trueup.manifests.plain import Json, places
from trueup.manifests.problems import Location
from trueup.sdk import Fields, Path, format_path, schema_of
from trueup.spelling import listing

_SECRET = "writeConnectionSecretToRef"


@dataclass(frozen=True, kw_only=True, slots=True)
class Composite(Object):
    spec: Json
    """With its defaults, and with Crossplane's own fields where they were written."""
    is_claim: bool
    composition_ref: str | None = None
    composition_labels: dict[str, str] | None = None
    """None without a selector. An empty selector is still one, and sets the XRD's default aside."""
    connection_secret: SecretName | None = None
    resource_ref: str | None = None
    """The name that a claim gives its composite."""
    places: dict[str, tuple[int, int]] = field(default_factory=dict, compare=False, repr=False)
    """The line and column of each path."""

    def place(self, path: Path) -> Location:
        """Where a path such as `("spec", "size")` stands or, if it is missing, the block around it."""
        for length in range(len(path), 0, -1):
            if found := self.places.get(format_path(path[:length])):
                return Location(self.location.path, *found)
        return self.location


def read_composite(
    reader: FieldReader, document: Mapping, definition: Definition, *, previous: Json | None = None
) -> Composite | None:
    """`previous` is the spec that this one replaces, for the rules that use `oldSelf`."""
    report, errors = reader.report, reader.report.errors
    is_claim = document.text("kind") == definition.claim_kind
    header = read_header(reader, document, namespaced=is_claim or definition.scope == "Namespaced")
    version = _served(reader, document, definition, header["version"])
    if version is None:
        return None

    values = ValueReader(report, document.at)
    for name in ("metadata", "spec"):
        if node := document.get(name):
            values.places |= places(node, (name,)) | {(name,): document.keys[name]}
    model = ClaimFields if is_claim else LegacyFields if definition.scope == "LegacyCluster" else ModernFields
    own, spec = _read_spec(reader, values, document, version.schema["properties"]["spec"], model)
    choice = own.get("crossplane", own)
    _check_revisions(reader, choice, ("spec", "crossplane") if "crossplane" in own else ("spec",))
    secret = None
    if _SECRET in own:
        home = header["key"].namespace
        secret = read_secret_name(reader, ("spec", _SECRET), own[_SECRET], home, confined=is_claim)

    head = {name: document.text(name) for name in ("apiVersion", "kind")}
    written = head | {"metadata": {"name": header["key"].name}, "spec": spec}
    body = validated(values, version.schema, written, ())
    if report.errors == errors:
        rules.evaluate(
            values, version.schema, body, None if previous is None else body | {"spec": previous}, ()
        )
    if report.errors > errors:
        return None

    return Composite(
        **header,
        spec=body["spec"],
        is_claim=is_claim,
        composition_ref=choice.get("compositionRef", {}).get("name"),
        composition_labels=choice.get("compositionSelector", {}).get("matchLabels"),
        connection_secret=secret,
        resource_ref=own.get("resourceRef", {}).get("name"),
        places={format_path(path): (at.line, at.column) for path, at in values.places.items() if path},
    )


def _served(reader: FieldReader, document: Mapping, definition: Definition, name: str) -> Version | None:
    version, kind = definition.version_named(name), document.text("kind")
    at = document.keys.get("apiVersion", document.at)
    if version is None or not version.served:
        served = listing((it.name for it in definition.versions if it.served), word="or")
        reader.report.error(
            at, f"{kind} {'does not serve the' if version else 'has no'} version {name!r}; use {served}"
        )
        return None
    if version.deprecation:
        reader.report.warn(at, f"{kind}: {version.deprecation}")
    return version


def _read_spec(
    reader: FieldReader, values: ValueReader, document: Mapping, schema: Json, model: type[Fields]
) -> tuple[Json, Json]:
    """Crossplane's own fields, and the whole spec."""
    node = document.get("spec") or Mapping(document.at)
    if not isinstance(node, Mapping):
        values.read(node, schema, ("spec",))
        return {}, {}

    ours = set(names_in(model))
    misplaced = {
        name: hint for name in node.without(*ours).items if (hint := _misplaced(name, schema, model))
    }
    for name, hint in misplaced.items():
        reader.report.error(node.keys[name], f"unknown field spec.{name}; {hint}")

    errors = reader.report.errors
    own = reader.read_node(node.without(*(node.items.keys() - ours)), ("spec",), schema_of(model))
    if reader.report.errors > errors:
        values.refused |= {("spec", name) for name in ours & node.items.keys()}
    return own, values.read(node.without(*ours, *misplaced), schema, ("spec",)) | own


def _misplaced(name: str, schema: Json, model: type[Fields]) -> str | None:
    """Why a field that Crossplane has on other objects is not on this one."""
    known = member(schema, name) is not None
    if model is ModernFields:
        if name == _SECRET and not known:
            return "only a LegacyCluster composite has a connection secret, so compose a Secret"
        if name.startswith("composition") and name in names_in(LegacyFields) and not known:
            return "with this XRD's scope it belongs under spec.crossplane"
    elif name == "crossplane" and not known:
        return "with the scope LegacyCluster its fields stand directly under spec"
    elif model is ClaimFields and name in names_in(LegacyFields):
        return "a composite has it, but not a claim"
    elif name in names_in(ClaimFields) and "type" not in schema["properties"].get(name, {"type": ""}):
        return "a claim has it, but not a composite"
    return None


def _check_revisions(reader: FieldReader, choice: Json, path: Path) -> None:
    policy = choice.get("compositionUpdatePolicy")
    if policy == "Manual":
        reader.error(
            (*path, "compositionUpdatePolicy"), f"is Manual, which Trueup cannot honour: {NO_REVISIONS}"
        )
    # Beside `Automatic`, as kubectl prints it, the reference is a note that Crossplane overwrites.
    elif "compositionRevisionRef" in choice and policy is None:
        reader.error(
            (*path, "compositionRevisionRef"), f"is a field that Trueup cannot honour: {NO_REVISIONS}"
        )
