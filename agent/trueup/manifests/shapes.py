"""Objects, written out again as Kubernetes would show them."""

from typing import Any

from trueup.catalog import AnyKind
from trueup.manifests.objects import Key, Managed, Object
from trueup.sdk import Schema, Secret, Shape, with_path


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
    blocks = {False: manifest.values, True: manifest.initial_values}
    for link in manifest.links:
        refs = [{"name": target.name} for target in link.targets]
        path = (*link.path[:-1], link.sibling)
        blocks[link.initial] = with_path(blocks[link.initial], path, refs if link.many else refs[0])
    spec = {
        "forProvider": shaped(kind, manifest.key, manifest.version, blocks[False]),
        "initProvider": shaped(kind, manifest.key, manifest.version, blocks[True]) or None,
        "managementPolicies": list(manifest.management_policies),
        "deletionPolicy": manifest.deletion_policy,
        "providerConfigRef": {"name": manifest.config.key.name} if manifest.config else None,
        "writeConnectionSecretToRef": manifest.connection_secret and manifest.connection_secret._asdict(),
    }
    return as_object(manifest, {name: value for name, value in spec.items() if value is not None})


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
