"""One file: which of its documents are manifests, and of what."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from trueup.catalog import Catalog, UnknownKind
from trueup.deadline import check_time
from trueup.manifests import parsing
from trueup.manifests.cluster_kinds import COMPLETE_GROUPS, kinds_in
from trueup.manifests.compositions import (
    Composition,
    EnvironmentConfig,
    FunctionPackage,
    read_composition,
    read_environment_config,
    read_function,
)
from trueup.manifests.definitions import Definition, read_definition
from trueup.manifests.fields import ENCRYPTED, FieldReader
from trueup.manifests.managed import Draft, read_managed
from trueup.manifests.nodes import Mapping, Node, Scalar, Sequence
from trueup.manifests.objects import Declaration, Key, Object
from trueup.manifests.plain import packed
from trueup.manifests.problems import Location, Problem, Report, Unreadable
from trueup.manifests.supporting import read_config, read_package, read_secret, read_usage
from trueup.manifests.text import decode
from trueup.spelling import closest, did_you_mean, listing

_ONLY_FOR_CROSSPLANE = {
    ("", "Namespace"),
    ("apiextensions.crossplane.io", "ManagedResourceActivationPolicy"),
    ("pkg.crossplane.io", "ControllerConfig"),
    ("pkg.crossplane.io", "DeploymentRuntimeConfig"),
    ("pkg.crossplane.io", "ImageConfig"),
}
_NO_PACKAGES = "Configuration packages are not supported; commit the manifests that the package holds"
_NO_OPERATIONS = "Operations are not supported; run such tasks from CI or a scheduler"
_NO_REVISIONS = "Git is the history of a Composition, so commit the Composition itself"
_REFUSED = {
    ("pkg.crossplane.io", "Configuration"): _NO_PACKAGES,
    ("meta.pkg.crossplane.io", "Configuration"): _NO_PACKAGES,
    ("ops.crossplane.io", "Operation"): _NO_OPERATIONS,
    ("ops.crossplane.io", "CronOperation"): _NO_OPERATIONS,
    ("ops.crossplane.io", "WatchOperation"): _NO_OPERATIONS,
    ("apiextensions.crossplane.io", "CompositionRevision"): _NO_REVISIONS,
    ("kustomize.config.k8s.io", "Kustomization"): "it is built only as kustomization.yaml, at --path",
}
LIBRARY = (Definition, Composition, FunctionPackage, EnvironmentConfig)
"""What a platform team declares, for claims to use."""

_TELLTALES = ("apiversion", "kind", "spec")

_NO_WORDS: frozenset[str] = frozenset()

_Read = Callable[[FieldReader, Mapping], Object | None]


@dataclass(frozen=True, eq=False)
class Stranger:
    """A manifest of a kind that is not built in: an error, unless an XRD of the commit defines it."""

    document: Mapping
    problem: Problem

    @cached_property
    def type(self) -> tuple[str, str]:
        return self.document.text("apiVersion").rpartition("/")[0], self.document.text("kind")


@dataclass(frozen=True, kw_only=True, slots=True)
class ParsedFile:
    drafts: tuple[Draft, ...] = ()
    others: tuple[Object, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    strangers: tuple[Stranger, ...] = ()
    problems: tuple[Problem, ...] = ()
    words: frozenset[str] = frozenset()
    """Of a file with errors, every word: the only clue to what it may have been meant to hold."""
    incomplete: bool = False
    """Whether an error has hidden a whole manifest."""
    is_plain: bool = field(init=False)
    """Whether it has only ordinary resources, as most files do."""

    def __post_init__(self) -> None:
        rest = self.others or self.declarations or self.strangers or self.problems or self.incomplete
        object.__setattr__(self, "is_plain", not (rest or any(it.lifted for it in self.drafts)))


class FileReader:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = self._catalog = catalog
        self._supporting = dict(_supporting_kinds(catalog))
        # Every claim asks, and a search for what was meant is slow.
        self._unknown = lru_cache(maxsize=256)(self._explain)

    def read(self, path: str, data: bytes) -> ParsedFile:
        report = Report()
        found: list[Draft | Object | Stranger | Declaration] = []
        errors_in_found = 0
        try:
            for document in parsing.documents(path, decode(path, data), report):
                for manifest in _manifests(document, report):
                    check_time()
                    errors = report.errors
                    item = self.manifest(manifest, report)
                    if isinstance(item, Stranger):
                        found.append(item)
                    elif item and (key := (item.manifest if isinstance(item, Draft) else item).key).name:
                        found += [item, declaration(key, manifest)] if isinstance(item, LIBRARY) else [item]
                        errors_in_found += report.errors - errors
        except Unreadable as error:
            report.error(error.problem.location, error.problem.message)
        except Exception as error:
            # No file may stop the agent. The message is left out, since it could quote a Secret.
            report.error(Location(path), fault_in_reading(error))

        words = re.findall(rb"[\w.-]+", data.replace(b"\0", b"")) if report.errors else []
        return ParsedFile(
            drafts=tuple(item for item in found if isinstance(item, Draft)),
            others=tuple(item for item in found if isinstance(item, Object)),
            declarations=tuple(item for item in found if isinstance(item, Declaration)),
            strangers=tuple(item for item in found if isinstance(item, Stranger)),
            problems=tuple(report.problems),
            words=frozenset(word.decode() for word in words) if words else _NO_WORDS,
            incomplete=report.errors > errors_in_found,
        )

    def manifest(
        self, document: Mapping, report: Report, *, prunes: bool = False
    ) -> Draft | Object | Stranger | None:
        if not _has_type(document, report):
            return None
        group, _, version = document.text("apiVersion").rpartition("/")
        kind = document.text("kind")
        reader = FieldReader(report, document.at, prunes=prunes)
        try:
            if (group, kind) in _ONLY_FOR_CROSSPLANE:
                report.warn(document.at, f"{kind} is skipped: it only concerns Crossplane's own cluster")
                return None
            if (group, kind) in self._supporting:
                versions, read = self._supporting[group, kind]
                if version not in versions:
                    message = f"{kind} has no version {version!r}; use {listing(versions, word='or')}"
                    raise UnknownKind(message, "apiVersion")
                return read(reader, document)
            if group not in self._catalog.groups:
                unknown = self._unknown(group, kind)
                return Stranger(document, Problem(document.keys[unknown.field], str(unknown)))
            entry, namespaced = self._catalog.served(group, version, kind)
        except UnknownKind as error:
            report.error(document.keys[error.field], str(error))
            return None
        draft = read_managed(reader, document, self._catalog, entry, namespaced)
        if draft.lifted and not _is_rendered(document):
            report.warn(
                document.at,
                f"the Secret in {draft.manifest.key} is readable by all who can read the repository",
            )
        return draft

    def _explain(self, group: str, kind: str) -> UnknownKind:
        if (group, kind) in _REFUSED:
            return UnknownKind(f"{kind} cannot be used: {_REFUSED[group, kind]}")
        if lacking := self._catalog.lacks_plugin(group, kind):
            return lacking
        for provider in self._catalog.providers.values():
            if f".{group}".endswith(f".{provider.name}.crossplane.io"):
                same_name = f"{group.removesuffix(f'{provider.name}.crossplane.io')}{provider.domain}/{kind}"
                successor = provider.successors.get(f"{group}/{kind}", same_name)
                message = f"{group} is a retired provider; its successor, with other fields, is {successor}"
                return UnknownKind(message, "apiVersion")

        known = [*self._supporting, *_ONLY_FOR_CROSSPLANE, *_REFUSED]
        if meant := closest(kind, [name for owner, name in known if owner == group]):
            return UnknownKind(f"unknown kind {kind!r}; did you mean {meant!r}?")
        meant = closest(group, [*self._catalog.groups, *(owner for owner, _ in known)], cutoff=0.93)
        if meant and meant != group:
            return UnknownKind(f"unknown API group {group!r}; did you mean {meant!r}?", "apiVersion")
        if group in COMPLETE_GROUPS and (meant := closest(kind, kinds_in(group))) not in (None, kind):
            return UnknownKind(
                f"Trueup has no kind {kind!r} in {group or 'the core API'}; did you mean {meant!r}?"
            )
        return UnknownKind(
            f"Trueup has no kind {kind!r} in {group or 'the core API'}, and no XRD here defines it;"
            " see `trueup kinds`, put it in an Object if it is for a Kubernetes cluster,"
            " or list the file in .trueupignore if it is not for Trueup",
            "apiVersion",
        )


def declaration(key: Key, document: Mapping) -> Declaration:
    return Declaration(key=key, packed=packed(document.without("status")), location=document.at)


def fault_in_reading(error: Exception) -> str:
    return f"reading this hit a fault in Trueup or a provider ({type(error).__name__})"


def _supporting_kinds(catalog: Catalog) -> Iterator[tuple[tuple[str, str], tuple[tuple[str, ...], _Read]]]:
    def usage(namespaced: bool) -> _Read:
        return lambda reader, document: read_usage(reader, document, catalog, namespaced)

    def config(name: str, namespaced: bool) -> _Read:
        return lambda reader, document: read_config(reader, document, catalog.providers[name], namespaced)

    yield ("", "Secret"), (("v1",), read_secret)
    yield ("pkg.crossplane.io", "Provider"), (("v1",), lambda r, document: read_package(r, document, catalog))
    yield ("pkg.crossplane.io", "Function"), (("v1", "v1beta1"), read_function)
    yield ("apiextensions.crossplane.io", "CompositeResourceDefinition"), (("v1", "v2"), read_definition)
    yield ("apiextensions.crossplane.io", "Composition"), (("v1",), read_composition)
    yield (
        ("apiextensions.crossplane.io", "EnvironmentConfig"),
        (("v1alpha1", "v1beta1"), read_environment_config),
    )
    yield ("apiextensions.crossplane.io", "Usage"), (("v1alpha1", "v1beta1"), usage(False))
    yield ("protection.crossplane.io", "Usage"), (("v1beta1",), usage(True))
    yield ("protection.crossplane.io", "ClusterUsage"), (("v1beta1",), usage(False))
    for name, provider in catalog.providers.items():
        versions = provider.config_versions
        yield (provider.domain, "ProviderConfig"), (versions, config(name, False))
        yield (provider.namespaced_domain, "ProviderConfig"), (versions, config(name, True))
        yield (provider.namespaced_domain, "ClusterProviderConfig"), (versions, config(name, False))


def _manifests(document: Node, report: Report) -> Iterator[Mapping]:
    """A document that is skipped reads as a removal, so whatever looks like a manifest is not skipped."""
    if isinstance(document, Scalar):
        if re.search(r"apiVersion\W{0,3}[:=\uff1a]", document.text):
            report.error(document.at, "this is one long string, not fields; put a space after each `:`")
    elif isinstance(document, Sequence):
        if any(_is_manifest(item) for item in document.items):
            report.error(document.at, "this is a bare list of manifests; part them with `---`")
    elif not _is_manifest(document):
        for name, node in document.items.items():
            if any(map(_is_whole, node.items if isinstance(node, Sequence) else [node])):
                message = "a manifest is indented under this key; move it to the top, or use `kind: List`"
                report.error(document.keys[name], message)
    elif "sops" in document.items:
        report.error(document.keys["sops"], ENCRYPTED)
    elif document.text("kind") == "List":
        yield from _list_items(document, report)
    else:
        yield document


def _list_items(document: Mapping, report: Report) -> Iterator[Mapping]:
    known = ("apiVersion", "kind", "metadata", "items")
    for name in document.without(*known).items:
        report.error(document.keys[name], f"unknown field {name} in a List{did_you_mean(name, known)}")
    items = document.items.get("items")
    if not isinstance(items, Sequence):
        report.error(document.at, "a List needs `items`, a list of manifests")
        return
    for item in items.items:
        if _is_manifest(item):
            yield from _manifests(item, report)
        else:
            report.error(item.at, "this item of a List is not a manifest")


def _is_manifest(node: Node) -> bool:
    # Pasted text brings no-break and zero-width spaces along, which hide in a key.
    return isinstance(node, Mapping) and (
        "kind" in node.items or any(re.sub(r"\W", "", key).lower() in _TELLTALES for key in node.items)
    )


def _is_rendered(document: Mapping) -> bool:
    kind = document.get("kind")
    return isinstance(kind, Scalar) and kind.rendered


def _is_whole(node: Node) -> bool:
    return isinstance(node, Mapping) and {"apiVersion", "kind", "metadata", "spec"} <= node.items.keys()


def _has_type(document: Mapping, report: Report) -> bool:
    missing = [name for name in ("apiVersion", "kind") if not document.text(name)]
    for name in missing:
        typed = closest(name, document.without("metadata", "spec", "status").items)
        if typed and typed != name:
            report.error(document.keys[typed], f"unknown field {typed!a}; did you mean {name!r}?")
        else:
            report.error(document.keys.get(name, document.at), f"a manifest needs {name}, as a string")
    return not missing
