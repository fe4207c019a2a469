"""What makes a rendered resource the child of its composite: a name, labels and an owner."""

import hashlib

from trueup.manifests.plain import Json, copied

RESOURCE_NAME_ANNOTATION = "crossplane.io/composition-resource-name"
COMPOSITE_LABEL = "crossplane.io/composite"
CLAIM_NAME_LABEL = "crossplane.io/claim-name"
CLAIM_NAMESPACE_LABEL = "crossplane.io/claim-namespace"

_LONGEST_NAME = 63
_SUFFIX_LENGTH = 12


def child_of(composite: Json, name: str, desired: Json, observed: Json | None = None) -> Json:
    """The resource that the Composition calls `name`, as it is to be applied. `composite` has a uid."""
    parent = composite["metadata"]
    inherited = parent.get("labels") or {}
    root = inherited.get(COMPOSITE_LABEL) or parent["name"]
    claim = {it: inherited[it] for it in (CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL) if inherited.get(it)}

    child: Json = copied(desired)
    metadata = child["metadata"] = {k: v for k, v in (child.get("metadata") or {}).items() if v is not None}
    metadata["annotations"] = {**metadata.get("annotations", {}), RESOURCE_NAME_ANNOTATION: name}
    metadata["labels"] = {**metadata.get("labels", {}), COMPOSITE_LABEL: root, **claim}
    others = [it for it in metadata.get("ownerReferences", []) if not _is_controller(it)]
    metadata["ownerReferences"] = [*others, _controller(composite)]

    if not metadata.get("name"):
        metadata["generateName"] = metadata.get("generateName") or f"{root}-"
        metadata["name"] = generated_name(metadata["generateName"], parent["uid"], name)
    existing = (observed or {}).get("metadata") or {}
    if existing.get("name"):
        metadata["name"] = existing["name"]
        metadata["namespace"] = existing.get("namespace")
    if parent.get("namespace"):
        metadata["namespace"] = parent["namespace"]
    if not metadata.get("namespace"):
        metadata.pop("namespace", None)
    return child


def generated_name(prefix: str, uid: str, name: str) -> str:
    """The same for the same composite and resource, so that a lost state makes no duplicate."""
    suffix = hashlib.sha256((uid + name).encode()).hexdigest()[:_SUFFIX_LENGTH]
    stem = prefix[: _LONGEST_NAME - _SUFFIX_LENGTH - 1]
    return f"{stem.removesuffix('-').removesuffix('.')}-{suffix}"


def _controller(composite: Json) -> Json:
    return {
        "apiVersion": composite["apiVersion"],
        "kind": composite["kind"],
        "name": composite["metadata"]["name"],
        "uid": composite["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }


def _is_controller(owner: object) -> bool:
    return isinstance(owner, dict) and bool(owner.get("controller"))
