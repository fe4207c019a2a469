"""Which composite `trueup render` renders, with which Composition, and as what its functions see it."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from trueup.compose.children import COMPOSITE_LABEL
from trueup.compose.claims import composite_of
from trueup.compose.fieldpaths import peek
from trueup.errors import TrueupError
from trueup.manifests.composites import read_composite
from trueup.manifests.compositions import Composition
from trueup.manifests.definitions import Definition, defaulted
from trueup.manifests.fields import FieldReader
from trueup.manifests.nodes import Mapping
from trueup.manifests.plain import Json, plain
from trueup.manifests.problems import Report
from trueup.manifests.resolve import merge
from trueup.spelling import listing


@dataclass(frozen=True, kw_only=True)
class Subject:
    composition: Composition
    given: Json
    """The composite as it was written or as its claim makes it, with any defaults."""
    observed: Json
    """With what Crossplane adds before it runs a pipeline."""


def find_subject(
    documents: Sequence[Mapping],
    compositions: Sequence[Composition],
    definitions: Sequence[Definition],
    report: Report,
) -> Subject:
    """Each file may hold other objects too, as examples often do."""
    composed = {_type_of(it) for it in compositions}
    candidates = [it for it in documents if _composite_type(it, definitions) in composed]
    if not candidates:
        found = listing(dict.fromkeys(f"{it.text('kind')} ({it.text('apiVersion')})" for it in documents))
        wanted = listing(f"{it.composite_kind} ({it.composite_api_version})" for it in compositions)
        hint = "" if definitions else "; for a claim, give its XRD with --xrd"
        raise TrueupError(
            f"the Composition is for {wanted}, but the XR's file holds {found or 'nothing'}{hint}"
        )
    document = candidates[0]
    for other in candidates[1:]:
        report.warn(other.at, "this is not rendered: only the first in the file is")

    definition = _definition_of(document, definitions)
    if definitions and definition is None:
        raise TrueupError(f"{document.at}: the file given with --xrd does not define {document.text('kind')}")
    given = _composite(document, definition, report)
    fitting = [it for it in compositions if _type_of(it) == _composite_type(document, definitions)]
    composition = _choose(given, fitting, definition)
    return Subject(composition=composition, given=given, observed=_prepared(given, composition, definition))


def _type_of(composition: Composition) -> tuple[str, str]:
    return composition.composite_api_version.rpartition("/")[0], composition.composite_kind


def _definition_of(document: Mapping, definitions: Sequence[Definition]) -> Definition | None:
    group, kind = document.text("apiVersion").rpartition("/")[0], document.text("kind")
    return next((it for it in definitions if it.group == group and kind in (it.kind, it.claim_kind)), None)


def _composite_type(document: Mapping, definitions: Sequence[Definition]) -> tuple[str, str]:
    definition = _definition_of(document, definitions)
    kind = definition.kind if definition else document.text("kind")
    return document.text("apiVersion").rpartition("/")[0], kind


def _composite(document: Mapping, definition: Definition | None, report: Report) -> Json:
    body: Json = plain(document)
    if not isinstance(peek(body, "metadata", "name"), str):
        raise TrueupError(f"{document.at}: metadata.name is required, as a string")
    for *parents, name in (("spec",), ("status",), ("metadata", "labels"), ("metadata", "annotations")):
        if not isinstance(peek(body, *parents, name), dict | None):
            raise TrueupError(f"{document.at}: {'.'.join([*parents, name])} must be a block of fields")
    if definition is None:
        return body

    version = body["apiVersion"].rpartition("/")[2]
    if definition.version_named(version) is None:
        raise TrueupError(f"{document.at}: {definition.key.name} has no version {version!r}")
    # Crossplane renders what its cluster would refuse, and examples with placeholders rely on that.
    findings = Report()
    valid = read_composite(FieldReader(findings, document.at), document, definition)
    for problem in findings.problems:
        report.warn(problem.location, problem.message)
    body = body | {"spec": valid.spec} if valid else defaulted(definition, version, body)

    metadata = body["metadata"]
    if body["kind"] == definition.claim_kind:
        name = peek(body, "spec", "resourceRef", "name") or f"{metadata['name'][:57]}-{_uid(body)[:5]}"
        return composite_of(body, f"{definition.group}/{definition.storage_version}", definition.kind, name)
    namespace = metadata.pop("namespace", None)
    if definition.scope == "Namespaced":
        metadata["namespace"] = namespace or "default"
    return body


def _choose(composite: Json, fitting: list[Composition], definition: Definition | None) -> Composition:
    if len(fitting) == 1:
        return fitting[0]
    choice = peek(composite, "spec", "crossplane") or composite.get("spec") or {}
    name, labels = peek(choice, "compositionRef", "name"), peek(choice, "compositionSelector", "matchLabels")
    if definition:
        name = definition.enforced_composition or name or (None if labels else definition.default_composition)
    wanted = labels.items() if isinstance(labels, dict) else ()
    chosen = [
        it
        for it in fitting
        if (it.key.name == name if name else all(it.labels.get(key) == value for key, value in wanted))
    ]
    if len(chosen) != 1:
        names = listing((it.key.name for it in fitting), word="or")
        raise TrueupError(
            f"the XR does not choose one of {names}; give it a compositionRef, or give only one"
        )
    return chosen[0]


def _prepared(composite: Json, composition: Composition, definition: Definition | None) -> Json:
    uid = peek(composite, "metadata", "uid") or _uid(composite)
    added: Json = {"metadata": {"labels": {COMPOSITE_LABEL: composite["metadata"]["name"]}}}
    if definition and definition.scope != "LegacyCluster":
        added["spec"] = {"crossplane": {"compositionRef": {"name": composition.key.name}}}
    elif composition.secrets_namespace and not peek(composite, "spec", "writeConnectionSecretToRef"):
        secret = {"name": uid, "namespace": composition.secrets_namespace}
        added["spec"] = {"writeConnectionSecretToRef": secret}

    metadata = {name: value for name, value in composite["metadata"].items() if value is not None}
    written = {name: value for name, value in composite.items() if value is not None}
    return merge(added, written | {"metadata": metadata | {"uid": str(uid)}})


def _uid(body: Json) -> str:
    """The one that `crossplane render` makes up, so that both generate the same names."""
    metadata = body["metadata"]
    words = (
        f"{body['apiVersion']}, Kind={body['kind']}",
        str(metadata.get("namespace") or ""),
        metadata["name"],
    )
    return str(uuid.uuid5(uuid.UUID(int=0), "\0".join(words)))
