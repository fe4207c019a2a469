"""What one manifest's references, selectors and ProviderConfig lead to in a commit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from trueup.catalog import Catalog
from trueup.deadline import check_time
from trueup.manifests.fields import Pointer, siblings
from trueup.manifests.managed import Draft
from trueup.manifests.objects import Key, Link, Managed, ProviderConfig
from trueup.manifests.problems import Report
from trueup.sdk import Required, Shape, format_path
from trueup.spelling import did_you_mean, listing


class Candidates:
    """The resources of a commit, by all that a reference can ask for."""

    def __init__(self) -> None:
        self.by_kind: dict[tuple[str, str], dict[str, Managed]] = defaultdict(dict)
        self.by_parent: dict[Key, dict[Key, Managed]] = defaultdict(dict)

    def add(self, manifest: Managed) -> None:
        # Plain objects of different kinds may share a name, and no reference can name one.
        if not manifest.is_plain:
            self.by_kind[manifest.kind_id, manifest.key.namespace][manifest.key.name] = manifest
        if manifest.composed:
            self.by_parent[manifest.composed.parent][manifest.key] = manifest

    def remove(self, manifest: Managed) -> None:
        if not manifest.is_plain:
            del self.by_kind[manifest.kind_id, manifest.key.namespace][manifest.key.name]
        if manifest.composed:
            del self.by_parent[manifest.composed.parent][manifest.key]
            if not self.by_parent[manifest.composed.parent]:
                del self.by_parent[manifest.composed.parent]


def sought_by(draft: Draft) -> Iterator[object]:
    """Its targets can change only if a manifest comes, goes or changes that is `found_as` one of these."""
    composed = draft.manifest.composed
    yield from (target for link in draft.manifest.links for target in link.targets)
    for pointer in draft.pointers:
        kind_id = pointer.reference.kind
        if pointer.selector is None:
            yield from ((kind_id, ref.get("name")) for ref in pointer.refs)
        else:
            yield (
                (kind_id, composed.parent)
                if composed and pointer.selector.get("matchControllerRef")
                else kind_id
            )


def found_as(manifest: Managed) -> tuple[object, ...]:
    kind_id, composed = manifest.kind_id, manifest.composed
    return manifest.key, kind_id, (kind_id, manifest.key.name), (kind_id, composed and composed.parent)


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    configs: tuple[ProviderConfig, ...]
    doubtful: frozenset[str]
    """A name that stands in a broken file is not reported missing as well."""
    unfinished: tuple[Key, ...] = ()
    """The composites that may yet compose more, which a composed resource may name."""


class TargetFinder:
    def __init__(
        self,
        catalog: Catalog,
        report: Report,
        drafts: Mapping[Key, Draft],
        candidates: Candidates,
        around: Surroundings,
    ) -> None:
        self._catalog = catalog
        self._report = report
        self._drafts = drafts
        self._doubtful, self._unfinished = around.doubtful, around.unfinished
        self._by_kind, self._by_parent = candidates.by_kind, candidates.by_parent
        self._configs: dict[tuple[str, str], list[ProviderConfig]] = defaultdict(list)
        for config in around.configs:
            self._configs[config.provider, config.key.name].append(config)
        self.early: set[Key] = set()
        """Those that name what is yet to be composed."""

    def link(self, draft: Draft) -> Managed:
        check_time()
        if draft.config_name is None:
            return self._keep(draft.manifest)
        links = []
        for pointer in draft.pointers:
            if targets := self._targets(draft.manifest, pointer):
                link = Link(
                    path=pointer.path[2:],
                    sibling=siblings(pointer.field)[0],
                    value=pointer.reference.value,
                    targets=targets,
                    many=pointer.field.shape is Shape.LIST,
                    parent=pointer.reference.parent,
                    initial=pointer.path[1] == "initProvider",
                )
                links.append(link)
        after = tuple(dict.fromkeys(target for link in links for target in link.targets))
        linked = replace(draft.manifest, links=tuple(links), after=after, config=self._config(draft))
        return (
            replace(linked, awaits=linked.awaits or self._unfinished) if linked.key in self.early else linked
        )

    def _keep(self, manifest: Managed) -> Managed:
        links = tuple(it for it in manifest.links if all(target in self._drafts for target in it.targets))
        needed = [target for link in manifest.links for target in link.targets]
        config = manifest.config
        if config:
            named = self._configs.get((config.provider, config.key.name), [])
            config = next((it for it in named if it.key == config.key), None)
        gone = [key for key in needed if key not in self._drafts]
        gone += [manifest.config.key] if manifest.config and config is None else []
        if gone and not self._doubtful:
            self._report.error(
                manifest.location, f"{manifest.key} still needs {listing(gone)}, which is gone"
            )
        after = tuple(dict.fromkeys(target for link in links for target in link.targets))
        return replace(manifest, links=links, after=after, config=config)

    def _targets(self, manifest: Managed, pointer: Pointer) -> tuple[Key, ...]:
        if pointer.selector is not None:
            return self._selected(manifest, pointer, pointer.selector)
        targets = []
        for ref in pointer.refs:
            candidates = self._candidates(manifest, pointer, ref)
            if ref["name"] in candidates:
                targets.append(candidates[ref["name"]].key)
            elif not _optional(pointer, ref) and ref["name"] not in self._doubtful:
                hint = self._why_missing(pointer, ref["name"]) or did_you_mean(ref["name"], candidates)
                message = f"refers to {_kind(pointer)}/{ref['name']}, which is not in Git{hint}"
                self._miss(manifest, pointer, message)
        return tuple(targets)

    def _selected(self, manifest: Managed, pointer: Pointer, selector: dict[str, Any]) -> tuple[Key, ...]:
        labels = selector.get("matchLabels", {}).items()
        candidates: Iterable[Managed] = self._candidates(manifest, pointer, selector).values()
        if selector.get("matchControllerRef"):
            if manifest.composed is None:
                self._fail(
                    manifest, pointer, "has matchControllerRef, which can match only inside a Composition"
                )
                return ()
            siblings = self._by_parent[manifest.composed.parent].values()
            candidates = [it for it in siblings if it.kind_id == pointer.reference.kind]
        matches = sorted(it.key for it in candidates if labels <= it.labels.items() and it is not manifest)
        if len(matches) > 1 and pointer.field.shape is not Shape.LIST:
            message = f"needs one {_kind(pointer)}, and its selector matches {listing(matches)}"
            self._fail(manifest, pointer, message)
        elif not matches and not _optional(pointer, selector) and _kind(pointer) not in self._doubtful:
            message = f"has a selector that matches no {_kind(pointer)}{self._why_missing(pointer)}"
            self._miss(manifest, pointer, message)
        return tuple(matches)

    def _candidates(self, manifest: Managed, pointer: Pointer, ref: dict[str, Any]) -> dict[str, Managed]:
        namespace = ref.get("namespace", manifest.key.namespace) if manifest.key.namespace else ""
        return self._by_kind.get((pointer.reference.kind, namespace), {})

    def _why_missing(self, pointer: Pointer, name: str | None = None) -> str:
        if self._catalog.get(pointer.reference.kind) is None:
            return (
                f"; {pointer.reference.kind} is not built in, so switch on a plugin that has it,"
                f" or give {pointer.field.name} itself"
            )
        for (kind_id, namespace), manifests in self._by_kind.items():
            if kind_id == pointer.reference.kind and name in manifests:
                there = f"in the namespace {namespace}" if namespace else "cluster-scoped"
                return f" within its reach; the one of that name is {there}"
        return ""

    def _miss(self, manifest: Managed, pointer: Pointer, message: str) -> None:
        if manifest.composed and self._unfinished and self._catalog.get(pointer.reference.kind):
            self.early.add(manifest.key)
        else:
            self._fail(manifest, pointer, message)

    def _fail(self, manifest: Managed, pointer: Pointer, message: str) -> None:
        whose = f"its {manifest.key.kind} {manifest.composed.name!r}: " if manifest.composed else ""
        self._report.error(pointer.at, f"{whose}{format_path(pointer.path)} {message}")

    def _config(self, draft: Draft) -> ProviderConfig | None:
        provider, name = self._catalog[draft.manifest.kind_id].provider, draft.config_name or "default"
        named = self._configs.get((provider.name, name), [])
        legacy = [it for it in named if it.key.group == provider.domain]
        cluster = [it for it in named if it.key.kind == "ClusterProviderConfig"]
        local = [it for it in named if it.key.namespace == draft.written_namespace]
        modern = {"ProviderConfig": local, "ClusterProviderConfig": cluster, None: cluster or local}
        fitting = modern[draft.config_kind]
        if not draft.manifest.key.namespace:
            fitting = legacy or fitting or named
        if len(fitting) == 1:
            return fitting[0]

        if named:
            # Falling back to the machine's own credentials here could reach the wrong account.
            places = listing(f"{it.key.kind} of {it.key.group} at {it.location}" for it in named)
            message = f"cannot tell which config {name!r} serves {draft.manifest.key}; there is {places}"
            self._report.error(draft.config_at, f"{message}. Match its group, kind and namespace")
        elif name != "default" and name not in self._doubtful:
            hint = did_you_mean(name, [other for owner, other in self._configs if owner == provider.name])
            self._report.error(draft.config_at, f"ProviderConfig/{name} is not in Git{hint}")
        return None


def _kind(pointer: Pointer) -> str:
    return pointer.reference.kind.partition("/")[2]


def _optional(pointer: Pointer, ref: dict[str, Any]) -> bool:
    return ref.get("policy", {}).get("resolution") == "Optional" and not pointer.field.has(Required)
