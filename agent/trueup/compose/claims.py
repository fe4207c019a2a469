"""The composite that stands behind a claim."""

from trueup.compose.children import CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL
from trueup.manifests.plain import Json, copied

_CLAIMS_OWN = frozenset(
    {"writeConnectionSecretToRef", "publishConnectionDetailsTo", "compositeDeletePolicy", "resourceRef"}
)


def composite_of(claim: Json, api_version: str, kind: str, name: str) -> Json:
    """It has no uid yet. A Composition that the XRD enforces is for the caller to put in."""
    given = claim["metadata"]
    namespace = given.get("namespace") or "default"
    labels = {CLAIM_NAME_LABEL: given["name"], CLAIM_NAMESPACE_LABEL: namespace}
    metadata = {"name": name, "labels": _inherited(given.get("labels")) | labels}
    if annotations := _inherited(given.get("annotations")):
        metadata["annotations"] = annotations

    spec = {key: copied(it) for key, it in (claim.get("spec") or {}).items() if key not in _CLAIMS_OWN}
    spec["claimRef"] = {
        "apiVersion": claim["apiVersion"],
        "kind": claim["kind"],
        "name": given["name"],
        "namespace": namespace,
    }
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def _inherited(entries: Json | None) -> Json:
    return {
        name: value
        for name, value in (entries or {}).items()
        if not name.partition("/")[0].endswith(("kubernetes.io", "k8s.io"))
    }
