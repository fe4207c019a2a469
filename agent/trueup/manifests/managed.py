"""Reading one managed resource. What needs the rest of the commit is left to `linking`."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from trueup.catalog import Catalog, Entry
from trueup.manifests.embedded import own_fields, read_embedded
from trueup.manifests.fields import FieldReader, Pointer, Resolution
from trueup.manifests.metadata import read_header, read_secret_name, settle_secret_refs
from trueup.manifests.nodes import Mapping
from trueup.manifests.objects import EXTERNAL_NAME_ANNOTATION, OWNER_TAG, RESOURCE_TAG, Managed
from trueup.manifests.problems import Location
from trueup.manifests.resolve import as_resource, merge
from trueup.sdk import Fields, Path, Required, Schema, Shape, get_path, schema_of

_FOR = ("spec", "forProvider")
_INIT = ("spec", "initProvider")


class ConfigRef(Fields):
    name: Annotated[str | None, Required(always=True)] = None
    kind: Literal["ProviderConfig", "ClusterProviderConfig"] | None = None
    policy: Resolution | None = None


class SecretRef(Fields):
    name: Annotated[str | None, Required(always=True)] = None
    namespace: str | None = None


class Spec(Fields):
    for_provider: Fields | None = None
    init_provider: Fields | None = None
    deletion_policy: Literal["Delete", "Orphan"] | None = None
    management_policies: (
        list[Literal["*", "Observe", "Create", "Update", "Delete", "LateInitialize"]] | None
    ) = None
    provider_config_ref: ConfigRef | None = None
    write_connection_secret_to_ref: SecretRef | None = None

    unsupported = ("providerRef", "publishConnectionDetailsTo")


@dataclass(frozen=True, kw_only=True, slots=True)
class Draft:
    """A managed resource whose references and ProviderConfig are still only names."""

    manifest: Managed
    pointers: tuple[Pointer, ...] = ()
    config_name: str | None = None
    """None for a manifest that was linked before, and keeps its links."""
    config_kind: str | None = None
    config_at: Location
    written_namespace: str = ""
    """As written, even on a cluster-scoped kind."""
    valid: bool = True
    lifted: dict[Path, str] = field(default_factory=dict, repr=False)
    """The values of an embedded Secret. The manifest has placeholders, since that is stored and shown."""

    @classmethod
    def linked(cls, manifest: Managed) -> "Draft":
        return cls(manifest=manifest, config_at=manifest.location)


def read_managed(
    reader: FieldReader, document: Mapping, catalog: Catalog, entry: Entry, namespaced: bool
) -> Draft:
    errors = reader.report.errors
    header = read_header(reader, document, namespaced=namespaced)
    home, schema = header["key"].namespace, entry.kind.schema

    node = document.get("spec")
    body = node if isinstance(node, Mapping) else Mapping(document.at)
    apart = ("forProvider", "initProvider", *(own_fields(entry) if schema.embeds else ()))
    envelope = {"spec": body.without(*apart) if node is body else node} if node else {}
    spec = reader.read(Mapping(document.at, envelope, document.keys), ("spec",), schema_of(Spec))
    values = reader.read(body, _FOR, schema, complete=False)
    initial = reader.read(body, _INIT, schema, complete=False)
    settle_secret_refs(reader, schema, values, _FOR, home, confined=namespaced)
    settle_secret_refs(reader, schema, initial, _INIT, home, confined=namespaced)
    lifted = read_embedded(reader, catalog, entry, header["key"], body, spec, values) if schema.embeds else {}

    manifest = Managed(
        **header,
        kind_id=entry.id,
        values=values,
        initial_values=initial,
        management_policies=tuple(dict.fromkeys(spec.get("managementPolicies", ["*"]))),
        deletion_policy=spec.get("deletionPolicy"),
    )
    if ref := spec.get("writeConnectionSecretToRef"):
        path = ("spec", "writeConnectionSecretToRef")
        secret = read_secret_name(reader, path, ref, home, confined=namespaced)
        manifest = replace(manifest, connection_secret=secret)

    _check_spec(reader, manifest, schema)
    if reader.report.errors == errors:
        _check_with_kind(reader, manifest, entry)

    metadata, config = document.get("metadata"), spec.get("providerConfigRef", {})
    return Draft(
        manifest=manifest,
        pointers=tuple(reader.pointers),
        config_name=config.get("name", "default"),
        config_kind=config.get("kind"),
        config_at=reader.place(("spec", "providerConfigRef")),
        written_namespace=(metadata.text("namespace") if isinstance(metadata, Mapping) else "") or "default",
        valid=reader.report.errors == errors,
        lifted=lifted,
    )


def _check_spec(reader: FieldReader, manifest: Managed, schema: Schema) -> None:
    if "*" in manifest.management_policies and len(manifest.management_policies) > 1:
        reader.error(("spec", "managementPolicies"), "may not mix `*` with other actions")

    writes = manifest.may("Create") or manifest.may("Update")
    reader.require(schema, merge(manifest.initial_values, manifest.values), _FOR, writes=writes, also=_INIT)

    for path, it in schema.walk() if manifest.initial_values else ():
        now, at_first = get_path(manifest.values, path), get_path(manifest.initial_values, path)
        if it.shape is Shape.BLOCKS and now is not None and at_first not in (None, now):
            reader.error((*_INIT, *path), "is in forProvider too; a list is written whole, so give it once")

    for root, block in ((_FOR, manifest.values), (_INIT, manifest.initial_values)):
        tags = get_path(block, schema.tags_path) if schema.tags_path else None
        for mark in tags.keys() & {OWNER_TAG, RESOURCE_TAG} if isinstance(tags, dict) else ():
            reader.error((*root, *(schema.tags_path or ()), mark), "is set by Trueup to mark what it owns")


def _check_with_kind(reader: FieldReader, manifest: Managed, entry: Entry) -> None:
    resource: Any = as_resource(entry.kind, manifest, manifest.values, manifest.initial_values)
    if entry.kind.runs_code and manifest.initial_values:
        reader.error(_INIT, "cannot be used with code, whose every run needs all of its fields")
    named_at = ("annotations", EXTERNAL_NAME_ANNOTATION) if manifest.external_name else ("name",)
    for name, message in entry.kind.check(resource):
        root = () if name.startswith("spec.") and entry.kind.spec_model else _FOR
        path = (*root, *name.split(".")) if name else ("metadata", *named_at)
        reader.report.error(reader.place(path), f"{manifest.key}: {name + ': ' if name else ''}{message}")
    if (
        manifest.only_observes
        and not manifest.paused
        and entry.kind.named_by_cloud
        and not manifest.external_name
    ):
        reader.error(
            ("metadata",), f"needs the annotation {EXTERNAL_NAME_ANNOTATION}, to say what to observe"
        )
