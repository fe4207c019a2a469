"""The fields that Crossplane adds to every claim and composite, beside those of its XRD."""

from typing import Annotated, Any, Literal

from trueup.manifests.openapi.schemas import SchemaReader
from trueup.manifests.openapi.structure import PRESERVE, RULES
from trueup.manifests.plain import Json
from trueup.sdk import Fields, Required, schema_of

_STATUS_FIELDS = ("conditions",)
_LEGACY_STATUS_FIELDS = (*_STATUS_FIELDS, "connectionDetails", "claimConditionTypes")

NO_REVISIONS = "Git holds the one revision of a Composition; to pin one, copy it under another name"

_LONGEST_NAME = 63
_KEPT = {
    "spec": ("type", "properties", "required", "oneOf", RULES, PRESERVE),
    "status": ("type", "properties", "required", "oneOf", RULES),
}


class Named(Fields):
    name: Annotated[str | None, Required(always=True)] = None


class _Secret(Named):
    namespace: str | None = None


class _ObjectRef(Fields):
    api_version: str | None = None
    kind: str | None = None
    name: str | None = None
    namespace: str | None = None


class _Selector(Fields):
    match_labels: Annotated[dict[str, str] | None, Required(always=True)] = None


class _Choice(Fields):
    composition_ref: Named | None = None
    composition_selector: _Selector | None = None
    composition_update_policy: Literal["Automatic", "Manual"] | None = None
    composition_revision_ref: Named | None = None

    unsupported = ("compositionRevisionSelector", "publishConnectionDetailsTo")


class ClaimFields(_Choice):
    composite_delete_policy: Literal["Background", "Foreground"] | None = None
    resource_ref: _ObjectRef | None = None
    write_connection_secret_to_ref: _Secret | None = None


class LegacyFields(_Choice):
    claim_ref: _ObjectRef | None = None
    environment_config_refs: list[_ObjectRef] | None = None
    resource_refs: list[_ObjectRef] | None = None
    write_connection_secret_to_ref: _Secret | None = None


class _Crossplane(_Choice):
    resource_refs: list[_ObjectRef] | None = None


class ModernFields(Fields):
    crossplane: _Crossplane | None = None


def names_in(model: type[Fields]) -> list[str]:
    return [*schema_of(model).fields, *model.unsupported]


def as_served(schemas: SchemaReader, written: Json, scope: str, *, claims: bool) -> Json:
    """Crossplane keeps only part of what the author wrote, and its own fields override the author's."""

    parts: dict[str, Any] = written.get("properties", {})
    for keyword in sorted(written.keys() - {"type", "properties", "required", RULES, PRESERVE, "nullable"}):
        schemas.dropped(keyword)
    for name in sorted(parts.keys() - {"apiVersion", "kind", "metadata", *_KEPT}):
        schemas.dropped("properties", name)

    legacy = scope == "LegacyCluster"
    models: list[type[Fields]] = [ModernFields]
    if legacy:
        models = [LegacyFields, ClaimFields] if claims else [LegacyFields]
    own = {
        "spec": [name for model in models for name in names_in(model)],
        "status": list(_LEGACY_STATUS_FIELDS if legacy else _STATUS_FIELDS),
    }
    longest = parts.get("metadata", {}).get("properties", {}).get("name", {}).get("maxLength", _LONGEST_NAME)
    name_schema = {"type": "string", "maxLength": min(longest, _LONGEST_NAME)}
    metadata = {"name": name_schema, "generateName": {"type": "string"}}
    served: Json = {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object", "properties": metadata},
    }
    for name, kept in _KEPT.items():
        part = parts.get(name, {})
        if part.get("type", "object") != "object":
            schemas.values.error(("properties", name, "type"), "must be object")
        for keyword in sorted(part.keys() - {*kept, "nullable"}):
            schemas.dropped("properties", name, keyword)
        fields = part.get("properties", {}) | {it: {PRESERVE: True} for it in own[name]}
        served[name] = {it: part[it] for it in kept if it in part} | {"type": "object", "properties": fields}
    return {"type": "object", "properties": served, RULES: written.get(RULES, [])}
