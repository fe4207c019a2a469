"""Objects, written out again as Kubernetes would show them."""

from typing import Any

from trueup.catalog import AnyKind
from trueup.manifests.objects import DELETION_ANNOTATION, Key, Managed, Object
from trueup.sdk import Schema, Secret, Shape, with_path, without_nulls


def as_object(it: Object, spec: dict[str, Any]) -> dict[str, Any]:
    metadata = {
        "name": it.key.name,
        "namespace": it.key.namespace,
        "labels": it.labels,
        "annotations": it.annotations,
    }
    return {
        "apiVersion": it.api_version,
        "kind": it.key.kind,
        "metadata": {name: value for name, value in metadata.items() if value},
        "spec": spec,
    }


def as_manifest(kind: AnyKind, manifest: Managed) -> dict[str, Any]:
    if manifest.is_plain:
        return as_plain(manifest)
    blocks = {False: manifest.values, True: manifest.initial_values}
    for link in () if kind.schema.embeds else manifest.links:
        refs = [{"name": target.name} for target in link.targets]
        path = (*link.path[:-1], link.sibling)
        blocks[link.initial] = with_path(blocks[link.initial], path, refs if link.many else refs[0])
    own = {}
    if kind.spec_model:
        blocks[False] = dict(manifest.values)
        own = blocks[False].pop("spec", {})
    spec = {
        **own,
        "forProvider": shaped(kind, manifest.key, manifest.version, blocks[False]),
        "initProvider": shaped(kind, manifest.key, manifest.version, blocks[True]) or None,
        "managementPolicies": list(manifest.management_policies),
        "deletionPolicy": manifest.deletion_policy,
        "providerConfigRef": {"name": manifest.config.key.name} if manifest.config else None,
        "writeConnectionSecretToRef": manifest.connection_secret and manifest.connection_secret._asdict(),
    }
    return as_object(manifest, {name: value for name, value in spec.items() if value is not None})


def as_plain(manifest: Managed) -> dict[str, Any]:
    annotations = manifest.annotations | {DELETION_ANNOTATION: manifest.deletion_policy}
    plain: dict[str, Any] = with_path(
        manifest.values["manifest"], ("metadata", "annotations"), without_nulls(annotations)
    )
    return plain


def shaped(kind: AnyKind, key: Key, version: str, values: dict[str, Any]) -> dict[str, Any]:
    """With its one-item blocks spelled as that version spells them."""
    listed = version in (kind.versions.namespaced_list_shaped if key.namespace else kind.versions.list_shaped)
    return _with_lists(kind.schema, values) if listed else values


def _with_lists(schema: Schema, values: dict[str, Any]) -> dict[str, Any]:
    listed = dict(values)
    for name, value in values.items():
        field = schema.fields.get(name)
        if field and field.block and value is not None and not field.has(Secret):
            items = [value] if field.shape is Shape.BLOCK else value
            listed[name] = [_with_lists(field.block, item) for item in items]
    return listed
