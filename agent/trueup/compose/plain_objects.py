"""Kubernetes objects that a Composition emits as they are. Each is managed as if an Object held it."""

from collections.abc import Collection
from dataclasses import replace

from trueup.catalog import Catalog, Entry
from trueup.compose.tree import Child
from trueup.manifests.cluster_kinds import COMPLETE_GROUPS, is_namespaced, kinds_in
from trueup.manifests.contents import Type
from trueup.manifests.fields import FieldReader
from trueup.manifests.managed import Draft, read_managed
from trueup.manifests.nodes import Mapping
from trueup.manifests.objects import (
    CONFIG_ANNOTATION,
    DELETION_ANNOTATION,
    EXTERNAL_NAME_ANNOTATION,
    PAUSED_ANNOTATION,
)
from trueup.manifests.plain import Json, as_node, copied
from trueup.sdk import get_path, without_nulls
from trueup.spelling import closest

OBJECT = "kubernetes/Object"

_NOT_FOR_A_CLUSTER = ("crossplane.io", "upbound.io", "trueup.dev")


def plain_entry(catalog: Catalog, body: Json, defined: Collection[Type]) -> Entry | None:
    """The kind that manages it, unless it looks like a slip for something that Trueup would read itself.

    `defined` are the types of claims and composites, with those of the last commit. Or else the loss of an
    XRD would turn its composites into plain objects, and all that they compose into removals.
    """
    group, kind = body["apiVersion"].rpartition("/")[0], body["kind"]
    if group in COMPLETE_GROUPS:
        return catalog.get(OBJECT) if kind in kinds_in(group) else None
    domains = [it for one in catalog.providers.values() for it in (one.domain, one.namespaced_domain)]
    is_a_slip = (
        "." not in group
        or get_path(body, ("spec", "forProvider")) is not None
        or any(f".{group}".endswith(f".{it}") for it in domains)
        or closest(".".join(group.split(".")[-2:]), _NOT_FOR_A_CLUSTER, cutoff=0.85)
        or any(group == owner for owner, _ in defined)
        or closest(group, [owner for owner, name in defined if name == kind])
    )
    return None if is_a_slip else catalog.get(OBJECT)


def read_plain(reader: FieldReader, catalog: Catalog, child: Child) -> Draft:
    manifest = copied(without_nulls(child.body))
    metadata = manifest["metadata"]
    envelope = {name: copied(metadata.get(name)) for name in ("name", "namespace", "labels", "annotations")}
    spec = {
        "forProvider": {"manifest": manifest},
        "deletionPolicy": envelope["annotations"].pop(DELETION_ANNOTATION, None),
        "providerConfigRef": {"name": envelope["annotations"].pop(CONFIG_ANNOTATION, "default")},
    }
    if spec["deletionPolicy"] not in (None, "Delete", "Orphan"):
        reader.error(("metadata", "annotations", DELETION_ANNOTATION), "must be Delete or Orphan")
        del spec["deletionPolicy"]
    if child.key.namespace and is_namespaced(child.key.group, child.key.kind) is False:
        reader.error(
            ("kind",), "is cluster-scoped, so it can have no namespace, nor a composite that has one"
        )

    # The composite is not in the cluster, whose garbage collector deletes what has lost its owner.
    *others, _ = metadata.pop("ownerReferences")
    if others:
        metadata["ownerReferences"] = others
    metadata.pop("generateName", None)
    metadata["annotations"] = {
        name: value
        for name, value in metadata["annotations"].items()
        if name not in (EXTERNAL_NAME_ANNOTATION, PAUSED_ANNOTATION) and not name.startswith("trueup.dev/")
    }

    wrapped = {
        "apiVersion": manifest["apiVersion"],
        "kind": manifest["kind"],
        "metadata": envelope,
        "spec": spec,
    }
    document = as_node(wrapped, reader.place(()))
    assert isinstance(document, Mapping)
    draft = read_managed(reader, document, catalog, catalog[OBJECT], bool(child.key.namespace))
    return replace(draft, manifest=replace(draft.manifest, values=draft.manifest.values | {"plain": True}))
