"""Reading a resource that holds a whole Kubernetes object, as provider-kubernetes's Object does."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from trueup.catalog import Catalog, Entry, UnknownKind
from trueup.manifests.cluster_kinds import COMPLETE_GROUPS, is_namespaced, kinds_in
from trueup.manifests.fields import FieldReader, Pointer
from trueup.manifests.metadata import SECRET_KEY
from trueup.manifests.nodes import Mapping
from trueup.manifests.objects import RESERVED_NAMESPACE, SECRET_PLACEHOLDER, Key
from trueup.manifests.plain import Json
from trueup.manifests.resolve import is_unknown, unknowns_in
from trueup.sdk import (
    EXTERNAL_NAME,
    Field,
    Fields,
    Path,
    Reference,
    Required,
    Shape,
    get_path,
    parse_path,
    schema_of,
)
from trueup.spelling import did_you_mean

MANIFEST = ("spec", "forProvider", "manifest")

_ADDED_BY_KUBERNETES = (
    "creationTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))
_POLICIES = {
    "Default": ["*"],
    "Observe": ["Observe"],
    "ObserveCreateUpdate": ["Observe", "Create", "Update"],
    "ObserveDelete": ["Observe", "Delete"],
}


class _Target(Fields):
    api_version: str | None = None
    kind: str | None = None
    name: Annotated[str | None, Required(always=True)] = None
    namespace: str | None = None


class _Source(_Target):
    field_path: Annotated[str | None, Required(always=True)] = None


class _Reference(Fields):
    depends_on: _Target | None = None
    patches_from: _Source | None = None
    to_field_path: str | None = None


class _Spec(Fields):
    management_policy: Literal["Default", "Observe", "ObserveCreateUpdate", "ObserveDelete"] | None = None
    references: list[_Reference] | None = None


def own_fields(entry: Entry) -> list[str]:
    """Those of `spec` that other kinds do not have."""
    assert entry.kind.spec_model
    return [*schema_of(_Spec).fields, *schema_of(entry.kind.spec_model).fields]


def read_embedded(
    reader: FieldReader, catalog: Catalog, entry: Entry, key: Key, body: Mapping, spec: Json, values: Json
) -> dict[Path, str]:
    """Completes `spec` and `values`. Returns the values of a Secret, which are taken out of them."""
    assert entry.kind.spec_model

    def read(model: type[Fields]) -> Json:
        others = body.items.keys() - schema_of(model).fields.keys()
        return reader.read_node(body.without(*others), ("spec",), schema_of(model))

    errors, own = reader.report.errors, read(_Spec)
    if more := read(entry.kind.spec_model):
        values["spec"] = more
    if body.get("initProvider"):
        reader.error(("spec", "initProvider"), f"is no field of an {key.kind}")
    if policy := own.get("managementPolicy"):
        if "managementPolicies" in spec:
            reader.error(("spec", "managementPolicy"), "is the former name of managementPolicies; give one")
        spec["managementPolicies"] = _POLICIES[policy]

    manifest = values.get("manifest")
    if manifest is None or not _has_shape(reader, manifest):
        return {}
    _settle_metadata(reader, manifest, key)
    for index, reference in enumerate(own.get("references", ()) if reader.report.errors == errors else ()):
        _point(reader, catalog, entry, key, manifest, reference, ("spec", "references", index))
    return dict(_lift_secret(reader, manifest)) if is_secret(manifest) else {}


def is_secret(manifest: Any) -> bool:
    return (get_path(manifest, ("apiVersion",)), get_path(manifest, ("kind",))) == ("v1", "Secret")


def _has_shape(reader: FieldReader, manifest: Json) -> bool:
    errors = reader.report.errors
    for name in ("apiVersion", "kind"):
        if not isinstance(manifest.get(name), str) or not manifest[name]:
            reader.error((*MANIFEST, name), "is required, as a string")
    for path in (("metadata",), ("metadata", "labels"), ("metadata", "annotations")):
        if not isinstance(get_path(manifest, path), dict | None):
            reader.error((*MANIFEST, *path), "must be a map of `key: value` lines")
    if reader.report.errors > errors:
        return False

    metadata = manifest.get("metadata", {})
    maps = [(part, name) for part in ("labels", "annotations") for name in metadata.get(part, ())]
    for inner in (("name",), ("namespace",), *maps):
        if not isinstance(get_path(metadata, inner), str | None):
            reader.error((*MANIFEST, "metadata", *inner), "must be a string; quote it")
    group, kind = manifest["apiVersion"].rpartition("/")[0], manifest["kind"]
    if group in COMPLETE_GROUPS and kind not in kinds_in(group):
        hint = did_you_mean(kind, kinds_in(group))
        reader.error((*MANIFEST, "kind"), f"is {kind!r}, which {group or 'the core API'} does not have{hint}")
    elif kind in kinds_in("") and group in ("", "core") and manifest["apiVersion"] != "v1":
        # Or a Secret would not be known for one.
        reader.error((*MANIFEST, "apiVersion"), f"of a {kind} is v1")
    return reader.report.errors == errors


def _settle_metadata(reader: FieldReader, manifest: Json, key: Key) -> None:
    """One object has to come out under one name and namespace, however it is written."""
    at, metadata = (*MANIFEST, "metadata"), manifest.setdefault("metadata", {})
    manifest.pop("status", None)
    for name in _ADDED_BY_KUBERNETES:
        metadata.pop(name, None)
    metadata.get("annotations", {}).pop(_LAST_APPLIED, None)
    if metadata.get("ownerReferences"):
        reason = "the cluster would delete the object with its owner, whatever Git says"
        reader.error((*at, "ownerReferences"), f"cannot be honoured: {reason}")
    if "generateName" in metadata:
        reader.error((*at, "generateName"), "cannot be honoured: the object has to have one name")

    metadata["name"] = metadata.get("name") or key.name
    namespaced = is_namespaced(manifest["apiVersion"].rpartition("/")[0], manifest["kind"])
    namespace = metadata.pop("namespace", key.namespace)
    if namespace and namespaced is not False:
        metadata["namespace"] = namespace
    elif namespaced:
        reader.error((*at, "namespace"), f"is required for a {manifest['kind']}")
    is_reserved = manifest["kind"] == "Namespace" and metadata["name"] == RESERVED_NAMESPACE
    if is_reserved or metadata.get("namespace") == RESERVED_NAMESPACE:
        reader.error(at, f"may not name {RESERVED_NAMESPACE}, which Trueup keeps for itself")


def _lift_secret(reader: FieldReader, manifest: Json) -> Iterator[tuple[Path, str]]:
    """No message names a key: a slip such as a missing space can make a value part of one."""
    given = {part: manifest.pop(part, {}) for part in ("data", "stringData")}
    if manifest.keys() - {"apiVersion", "kind", "metadata", "type", "immutable"}:
        reader.report.error(reader.place(MANIFEST), "a Secret has an unknown field; check its indentation")
    for part, entries in given.items():
        if not isinstance(entries, dict) or not all(
            SECRET_KEY.fullmatch(name) and isinstance(it, str) for name, it in entries.items()
        ):
            reader.error(
                (*MANIFEST, part),
                'must have `key: "value"` lines, with only letters, digits and -_. in a key',
            )
            continue
        for name, text in entries.items():
            encoded = "".join(text.split()) if part == "data" else b64encode(text.encode()).decode()
            if not (_is_base64(encoded) or SECRET_PLACEHOLDER in text or is_unknown(text)):
                reader.error((*MANIFEST, part, name), "is not base64; plain text goes under stringData")
            # What it waits for stays in sight, so that it does wait.
            manifest.setdefault("data", {})[name] = SECRET_PLACEHOLDER + "".join(unknowns_in(text))
            yield ("manifest", "data", name), encoded


def _is_base64(text: str) -> bool:
    try:
        b64decode(text, validate=True)
    except ValueError:
        return False
    return True


def _point(
    reader: FieldReader, catalog: Catalog, entry: Entry, key: Key, manifest: Json, reference: Json, at: Path
) -> None:
    if not reference.keys() & {"dependsOn", "patchesFrom"}:
        reader.error(at, "needs dependsOn or patchesFrom")
    if "toFieldPath" in reference and "patchesFrom" not in reference:
        reader.error((*at, "toFieldPath"), "has no effect without patchesFrom")
    for name in [it for it in ("dependsOn", "patchesFrom") if it in reference]:
        target, value, fills = reference[name], EXTERNAL_NAME, at[:2]
        try:
            kind_id = _kind_id(catalog, entry, target)
            if name == "patchesFrom":
                value = _source(target["fieldPath"])
                fills = (
                    *MANIFEST,
                    *_destination(manifest, reference.get("toFieldPath", target["fieldPath"])),
                )
        except (UnknownKind, ValueError) as error:
            reader.error((*at, name), f"cannot be honoured: {error}")
            continue
        marker = Reference(kind_id, value)
        field = Field(
            name=name,
            shape=Shape.SCALAR,
            scalar=str,
            block=None,
            choices=(),
            markers=(marker,),
            description="",
        )
        named = {"name": target["name"], "namespace": target.get("namespace") or key.namespace}
        reader.pointers.append(
            Pointer(path=fills, field=field, reference=marker, refs=(named,), at=reader.place((*at, name)))
        )


def _kind_id(catalog: Catalog, entry: Entry, target: Json) -> str:
    if "apiVersion" not in target and target.get("kind", entry.kind.name) == entry.kind.name:
        return entry.id
    group, _, version = target.get("apiVersion", "").rpartition("/")
    if group not in catalog.groups:
        raise ValueError(
            "it can name only a managed resource in Git. For anything else in the cluster, declare an Object"
            " with `managementPolicies: [Observe]`, and name that"
        )
    return catalog.served(group, version, target.get("kind", entry.kind.name))[0].id


def _source(text: str) -> str:
    """A `Link.value`. What the spec asks for is taken as the cloud has it."""
    path = parse_path(text)
    if path == ("metadata", "annotations", "crossplane.io/external-name"):
        return EXTERNAL_NAME
    if path[:2] not in (("status", "atProvider"), ("spec", "forProvider")) or len(path) == 2:
        raise ValueError("its fieldPath has to lie under status.atProvider or spec.forProvider")
    return re.sub(r"^[^.]+\.\w+", "atProvider", text)


def _destination(manifest: Json, text: str) -> Path:
    path = parse_path(text)
    if any(path[: len(it)] == it or it[: len(path)] == path for it in _IDENTITY):
        raise ValueError("toFieldPath may not decide which object this is")
    if path[:2] == ("metadata", "ownerReferences"):
        raise ValueError("toFieldPath may not give the object an owner")
    for depth, step in enumerate(path):
        holder = get_path(manifest, path[:depth])
        fits = (
            isinstance(holder, list) and step < len(holder)
            if isinstance(step, int)
            else isinstance(holder, dict | None)
        )
        if not fits:
            raise ValueError(f"the manifest has no place for {text}")
    return path
