"""Reading a CompositeResourceDefinition (XRD), which adds a kind to those that a repository may use."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

from trueup.manifests.cel import rules
from trueup.manifests.fields import FieldReader
from trueup.manifests.machinery import (
    NO_REVISIONS,
    Named,
    as_served,
)
from trueup.manifests.metadata import read_header
from trueup.manifests.nodes import Mapping, Node, Sequence
from trueup.manifests.objects import Object
from trueup.manifests.openapi.schemas import SchemaReader
from trueup.manifests.openapi.structure import pruned, with_defaults
from trueup.manifests.plain import Json
from trueup.sdk import Fields, Path, Required, schema_of
from trueup.spelling import did_you_mean, listing

Scope = Literal["Namespaced", "Cluster", "LegacyCluster"]

_Needed = Annotated[str | None, Required(always=True)]
_LABEL = re.compile(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
_GROUP = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+")


@dataclass(frozen=True, kw_only=True)
class Column:
    name: str
    type: str
    json_path: str
    priority: int = 0
    """Above 0, the column shows only in wide output."""


@dataclass(frozen=True, kw_only=True)
class Version:
    name: str
    served: bool
    referenceable: bool
    schema: Json
    """Of the whole object: what Crossplane keeps of the author's, with room for Crossplane's own fields."""
    columns: tuple[Column, ...] = ()
    deprecation: str | None = None
    """The warning for those who use this version, if it is deprecated."""


@dataclass(frozen=True, kw_only=True)
class Definition(Object):
    group: str
    kind: str
    plural: str
    short_names: tuple[str, ...] = ()
    claim_kind: str | None = None
    claim_plural: str | None = None
    claim_short_names: tuple[str, ...] = ()
    scope: Scope
    versions: tuple[Version, ...]
    default_composition: str | None = None
    enforced_composition: str | None = None
    connection_secret_keys: tuple[str, ...] = ()
    """The keys that a composite may publish. None at all allows every key."""
    crd_labels: dict[str, str] = field(default_factory=dict)
    crd_annotations: dict[str, str] = field(default_factory=dict)
    """These two are `spec.metadata`, which Crossplane puts on the CRD and not on the composites."""

    @property
    def storage_version(self) -> str:
        return next(version.name for version in self.versions if version.referenceable)

    def version_named(self, name: str) -> Version | None:
        return next((version for version in self.versions if version.name == name), None)


def defaulted(definition: Definition, version: str, body: Json) -> Json:
    """A claim or a composite with its defaults. Raises KeyError for a version that the XRD lacks."""
    filled: Json = with_defaults(_schema(definition, version), body | {"spec": body.get("spec") or {}})
    return filled


def pruned_status(definition: Definition, version: str, status: Json) -> tuple[Json, list[Path]]:
    """A status as Kubernetes would keep it, and the paths that it drops, each starting at `status`."""
    schema = _schema(definition, version)["properties"]["status"]
    dropped: list[Path] = []
    return with_defaults(schema, pruned(schema, status, ("status",), dropped)), dropped


def _schema(definition: Definition, version: str) -> Json:
    return {it.name: it.schema for it in definition.versions}[version]


class _Names(Fields):
    kind: _Needed = None
    plural: _Needed = None
    singular: str | None = None
    list_kind: str | None = None
    short_names: list[str] | None = None
    categories: list[str] | None = None


class _Column(Fields):
    name: _Needed = None
    type: Annotated[
        Literal["boolean", "date", "integer", "number", "string"] | None, Required(always=True)
    ] = None
    json_path: _Needed = None
    description: str | None = None
    format: str | None = None
    priority: int | None = None


class _Version(Fields):
    """All but `schema`, which is read apart."""

    name: _Needed = None
    served: bool | None = None
    referenceable: bool | None = None
    deprecated: bool | None = None
    deprecation_warning: str | None = None
    additional_printer_columns: list[_Column] | None = None

    unsupported = ("subresources",)


class _Conversion(Fields):
    strategy: Literal["None", "Webhook"] | None = None


class _CrdMetadata(Fields):
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


class _Spec(Fields):
    group: _Needed = None
    names: Annotated[_Names | None, Required(always=True)] = None
    claim_names: _Names | None = None
    scope: Scope | None = None
    versions: Annotated[list[_Version] | None, Required(always=True)] = None
    connection_secret_keys: list[str] | None = None
    conversion: _Conversion | None = None
    default_composite_delete_policy: Literal["Background", "Foreground"] | None = None
    default_composition_ref: Named | None = None
    default_composition_update_policy: Literal["Automatic", "Manual"] | None = None
    enforced_composition_ref: Named | None = None
    metadata: _CrdMetadata | None = None

    unsupported = ("defaultCompositionRevisionSelector",)


def read_definition(reader: FieldReader, document: Mapping) -> Definition | None:
    errors = reader.report.errors
    header = read_header(reader, document, namespaced=False)
    if isinstance(document.get("spec"), Sequence):
        reader.report.error(document.keys["spec"], "spec must be a block of fields, not a list")
        return None
    rest, schema_nodes = _set_schemas_apart(document)
    spec = reader.read(rest, ("spec",), schema_of(_Spec))
    scope: Scope = spec.get("scope") or ("LegacyCluster" if header["version"] == "v1" else "Namespaced")
    if reader.report.errors == errors:
        _check_names(reader, spec, header["key"].name)
        _check_settings(reader, spec, scope, header["version"])
        _check_versions(reader, spec["versions"])
    schemas = [
        _read_schema(reader, ("spec", "versions", index), node, scope, claims="claimNames" in spec)
        for index, node in enumerate(schema_nodes)
    ]
    if reader.report.errors > errors:
        return None

    names, claim_names, metadata = spec["names"], spec.get("claimNames", {}), spec.get("metadata", {})
    return Definition(
        **header,
        group=spec["group"],
        kind=names["kind"],
        plural=names["plural"],
        short_names=tuple(names.get("shortNames", ())),
        claim_kind=claim_names.get("kind"),
        claim_plural=claim_names.get("plural"),
        claim_short_names=tuple(claim_names.get("shortNames", ())),
        scope=scope,
        versions=tuple(map(_version, spec["versions"], schemas)),
        default_composition=spec.get("defaultCompositionRef", {}).get("name"),
        enforced_composition=spec.get("enforcedCompositionRef", {}).get("name"),
        connection_secret_keys=tuple(spec.get("connectionSecretKeys", ())),
        crd_labels=metadata.get("labels", {}),
        crd_annotations=metadata.get("annotations", {}),
    )


def _set_schemas_apart(document: Mapping) -> tuple[Mapping, list[Node]]:
    """The document without what `FieldReader` cannot read, and the versions as they were."""
    spec = document.get("spec")
    if not isinstance(spec, Mapping):
        return document, []
    spec, whole = spec.without(), []
    if isinstance(versions := spec.get("versions"), Sequence):
        whole = versions.items
        items: list[Node] = [it.without("schema") if isinstance(it, Mapping) else it for it in whole]
        spec.items["versions"] = Sequence(versions.at, items)
    if isinstance(conversion := spec.get("conversion"), Mapping) and conversion.text("strategy") == "Webhook":
        spec.items["conversion"] = conversion.without("webhook")
    return Mapping(document.at, document.items | {"spec": spec}, document.keys), whole


def _version(version: Json, schema: Json) -> Version:
    columns = tuple(
        Column(name=it["name"], type=it["type"], json_path=it["jsonPath"], priority=it.get("priority", 0))
        for it in version.get("additionalPrinterColumns", ())
    )
    warning = version.get("deprecationWarning") or f"version {version['name']} is deprecated"
    return Version(
        name=version["name"],
        served=version.get("served", True),
        referenceable=version.get("referenceable", False),
        schema=schema,
        columns=columns,
        deprecation=warning if version.get("deprecated") else None,
    )


def _check_names(reader: FieldReader, spec: Json, name: str) -> None:
    if not _GROUP.fullmatch(spec["group"]):
        reader.error(
            ("spec", "group"), "must be a lower-case domain with a dot, such as platform.example.org"
        )
    for block in ("names", "claimNames"):
        names = spec.get(block)
        if names and not _LABEL.fullmatch(names["kind"].lower()):
            reader.error(
                ("spec", block, "kind"), "must start with a letter, and have only letters and digits"
            )
        if names and not _LABEL.fullmatch(names["plural"]):
            reader.error(("spec", block, "plural"), "may have only lower-case letters, digits and `-`")
    for part in ("kind", "plural"):
        if spec.get("claimNames", {}).get(part) == spec["names"][part]:
            reader.error(("spec", "claimNames", part), f"must differ from spec.names.{part}")
    if name != (expected := f"{spec['names']['plural']}.{spec['group']}"):
        message = f"Crossplane would refuse this XRD unless it is named {expected}"
        reader.report.warn(reader.place(("metadata", "name")), message)


def _check_settings(reader: FieldReader, spec: Json, scope: str, api_version: str) -> None:
    legacy = "apiextensions.crossplane.io/v1 with the scope LegacyCluster"
    if scope == "LegacyCluster" and api_version != "v1":
        reader.error(("spec", "scope"), f"must be Namespaced or Cluster; for claims, use {legacy}")
    for name in ("claimNames", "connectionSecretKeys"):
        if spec.get(name) and scope != "LegacyCluster":
            reader.error(("spec", name), f"cannot be used with the scope {scope}; remove it, or use {legacy}")
    if spec.get("conversion", {}).get("strategy") == "Webhook":
        message = "is Webhook, which Trueup cannot honour; without one, versions differ only in their schemas"
        reader.error(("spec", "conversion", "strategy"), message)
    if spec.get("defaultCompositionUpdatePolicy") == "Manual":
        message = f"is Manual, which Trueup cannot honour: {NO_REVISIONS}"
        reader.error(("spec", "defaultCompositionUpdatePolicy"), message)


def _check_versions(reader: FieldReader, versions: list[Json]) -> None:
    if len(versions) == 1:
        versions[0].setdefault("referenceable", True)
    names = [version["name"] for version in versions]
    for index, name in enumerate(names):
        if not _LABEL.fullmatch(name):
            reader.error(("spec", "versions", index, "name"), f"must read like v1 or v1alpha1, not {name!r}")
        elif name in names[:index]:
            reader.error(("spec", "versions", index, "name"), f"repeats the version {name}")

    marked = [index for index, version in enumerate(versions) if version.get("referenceable")]
    if not marked:
        reader.error(("spec", "versions"), "needs one with `referenceable: true`, for Compositions to name")
    elif marked[1:]:
        message = f"may be true for only one version, but is for {listing(names[index] for index in marked)}"
        reader.error(("spec", "versions", marked[1], "referenceable"), message)
    elif versions[marked[0]].get("served") is False:
        reader.error(("spec", "versions", marked[0], "served"), "must be true for the referenceable version")


def _read_schema(reader: FieldReader, path: Path, version: Node, scope: str, *, claims: bool) -> Json:
    report, errors = reader.report, reader.report.errors
    if not isinstance(version, Mapping):
        # FieldReader has refused a single value, but takes a list of one block for that block.
        if isinstance(version, Sequence) and len(version.items) == 1:
            reader.error(path, "must be a block of fields, not a list")
        return {}
    holder = version.get("schema")
    if isinstance(holder, Mapping):
        for name in holder.without("openAPIV3Schema").items:
            hint = did_you_mean(name, ["openAPIV3Schema"]) or "; check its indentation"
            report.error(holder.keys[name], f"unknown field {name} under schema{hint}")
    node = holder.get("openAPIV3Schema") if isinstance(holder, Mapping) else None
    if node is None:
        if report.errors == errors:
            reader.error((*path, "schema", "openAPIV3Schema"), "is required")
        return {}

    schemas = SchemaReader(report, node)
    schema = as_served(schemas, schemas.read(node), scope, claims=claims)
    if report.errors == errors:
        rules.check(schemas.values, schema)
    if report.errors == errors:
        schemas.check_defaults()
    return schema
