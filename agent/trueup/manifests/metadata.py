"""What every manifest has in common: its metadata, and the names of secrets."""

import re
from typing import Annotated, Any

from trueup.manifests.fields import FieldReader
from trueup.manifests.nodes import Mapping
from trueup.manifests.objects import (
    EXTERNAL_NAME_ANNOTATION,
    PAUSED_ANNOTATION,
    RESERVED_NAMESPACE,
    TAKE_OVER_ANNOTATION,
    Key,
    SecretName,
)
from trueup.sdk import Fields, Path, Required, Schema, schema_of
from trueup.spelling import closest, did_you_mean

_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
SECRET_KEY = re.compile(r"(?!\.$|\.\.)[-._a-zA-Z0-9]{1,253}")

_ADDED_BY_KUBERNETES = (
    *("creationTimestamp", "finalizers", "generateName", "generation", "managedFields"),
    *("ownerReferences", "resourceVersion", "selfLink", "uid"),
)
_OUR_ANNOTATIONS = (EXTERNAL_NAME_ANNOTATION, PAUSED_ANNOTATION, TAKE_OVER_ANNOTATION)


class Metadata(Fields):
    name: Annotated[str | None, Required(always=True)] = None
    namespace: str | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None

    unsupported = ("deletionGracePeriodSeconds", "deletionTimestamp")


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def read_header(reader: FieldReader, document: Mapping, *, namespaced: bool) -> dict[str, Any]:
    """The arguments that every `Object` takes."""
    known = ("apiVersion", "kind", "metadata", "spec", "status")
    for name in document.without(*known).items:
        hint = did_you_mean(name, known) or "; check its indentation"
        reader.report.error(document.keys[name], f"unknown field {name} at the top of a manifest{hint}")

    node = document.get("metadata")
    if isinstance(node, Mapping):
        document = Mapping(document.at, {**document.items}, document.keys)
        document.items["metadata"] = node.without(*_ADDED_BY_KUBERNETES)
    metadata = reader.read(document, ("metadata",), schema_of(Metadata))

    name, namespace = metadata.get("name", ""), metadata.get("namespace") or "default"
    if name and not _NAME.fullmatch(name):
        reader.error(
            ("metadata", "name"),
            f"may have only lower-case letters, digits, `-` and `.`, not {name!r};"
            f" a cloud name with others goes in the annotation {EXTERNAL_NAME_ANNOTATION}",
        )
    _check_namespace(reader, ("metadata", "namespace"), namespace)

    annotations = metadata.get("annotations", {})
    annotations.pop("kubectl.kubernetes.io/last-applied-configuration", None)
    for annotation, value in annotations.items():
        if problem := _annotation_problem(annotation, value):
            reader.error(("metadata", "annotations", annotation), problem)
    for label in metadata.get("labels", {}).keys() & _OUR_ANNOTATIONS:
        reader.error(("metadata", "labels", label), "has no effect as a label; make it an annotation")

    group, _, version = document.text("apiVersion").rpartition("/")
    return {
        "key": Key(group, document.text("kind"), namespace if namespaced else "", name),
        "version": version,
        "labels": metadata.get("labels", {}),
        "annotations": annotations,
        "location": document.at,
    }


def _annotation_problem(name: str, value: str) -> str | None:
    if name == PAUSED_ANNOTATION and value.lower() not in ("true", "false"):
        return f'must be "true" or "false", not {value!r}'
    if name in _OUR_ANNOTATIONS:
        return "has a space or a line break at one end" if value != value.strip() else None
    if name == "crossplane.io/poll-interval":
        return "is a Crossplane annotation that Trueup cannot honour yet; use --drift-interval"
    # A slip in one of these would create a second resource, or change one that was meant to rest.
    unprefixed = next((it for it in _OUR_ANNOTATIONS if it.partition("/")[2] == name), None)
    if meant := unprefixed or closest(name, _OUR_ANNOTATIONS, cutoff=0.9):
        return f"is not an annotation that Trueup knows; did you mean {meant!r}?"
    return "is not an annotation that Trueup knows" if name.startswith("trueup.dev/") else None


def read_secret_name(
    reader: FieldReader, path: Path, ref: dict[str, str], home: str, *, confined: bool
) -> SecretName:
    """`confined` keeps a namespaced resource to the secrets of its own namespace, as Kubernetes does."""
    secret = SecretName(ref.get("namespace") or home or "default", ref.get("name", ""))
    if "name" in ref and not _NAME.fullmatch(secret.name):
        reader.error((*path, "name"), "may have only lower-case letters, digits, `-` and `.`")
    if confined and secret.namespace != home:
        reader.error((*path, "namespace"), f"must be the resource's own namespace, {home}")
    _check_namespace(reader, (*path, "namespace"), secret.namespace)
    return secret


def settle_secret_refs(
    reader: FieldReader, schema: Schema, values: dict[str, Any], root: Path, home: str, *, confined: bool
) -> None:
    """Check each `SecretKeyRef` in `values`, and fill in its namespace."""
    for path, _, ref in schema.secret_refs(values):
        secret = read_secret_name(reader, (*root, *path), ref, home, confined=confined)
        ref["namespace"] = secret.namespace
        if "key" in ref and not SECRET_KEY.fullmatch(ref["key"]):
            reader.error((*root, *path, "key"), "may have only letters, digits, `-`, `_` and `.`")


def namespace_problem(namespace: str) -> str | None:
    if not _NAMESPACE.fullmatch(namespace):
        return "may have only lower-case letters, digits and `-`, 63 at most"
    if namespace == RESERVED_NAMESPACE:
        return f"may not be {RESERVED_NAMESPACE}, which Trueup keeps for itself"
    return None


def _check_namespace(reader: FieldReader, path: Path, namespace: str) -> None:
    if problem := namespace_problem(namespace):
        reader.error(path, problem)
