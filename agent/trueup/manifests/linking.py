"""What can be checked only with the whole commit in view: references, ProviderConfigs, duplicates."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from trueup.catalog import Catalog
from trueup.deadline import check_time
from trueup.manifests.fields import Pointer, siblings
from trueup.manifests.managed import Draft
from trueup.manifests.objects import Key, Link, Managed, ProviderConfig, SecretName
from trueup.manifests.problems import Report
from trueup.manifests.resolve import as_resource, is_unknown, resolve, unknown
from trueup.sdk import Required, Shape, Unique, format_path
from trueup.spelling import did_you_mean, listing


class Linker:
    def __init__(
        self,
        catalog: Catalog,
        report: Report,
        drafts: Mapping[Key, Draft],
        configs: Iterable[ProviderConfig],
        doubtful: frozenset[str],
        unfinished: tuple[Key, ...] = (),
    ) -> None:
        """`unfinished` are the composites that may yet compose more, which a composed resource may name."""
        self._catalog = catalog
        self._report = report
        self._drafts = drafts
        # A name that stands in a broken file is not reported missing as well.
        self._doubtful = doubtful
        self._unfinished = unfinished
        self._early: set[Key] = set()
        self._configs: dict[tuple[str, str], list[ProviderConfig]] = defaultdict(list)
        for config in configs:
            self._configs[config.provider, config.key.name].append(config)
        self._by_kind: dict[tuple[str, str], dict[str, Managed]] = defaultdict(dict)
        self._by_parent: dict[Key, list[Managed]] = defaultdict(list)
        for key, draft in drafts.items():
            self._by_kind[draft.manifest.kind_id, key.namespace][key.name] = draft.manifest
            if draft.manifest.composed:
                self._by_parent[draft.manifest.composed.parent].append(draft.manifest)

    def link(self) -> dict[Key, Managed]:
        """Every resource with its links and its config, each after all that it refers to."""
        linked = {key: self._link(draft) for key, draft in self._drafts.items()}
        linked = self._in_order(linked)
        self._check_connection_secrets(linked.values())
        return self._in_order(self._identify(linked))

    def _link(self, draft: Draft) -> Managed:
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
            replace(linked, awaits=linked.awaits or self._unfinished) if linked.key in self._early else linked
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
            siblings = self._by_parent[manifest.composed.parent]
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
            return f"; Trueup has no kind {pointer.reference.kind} yet, so give {pointer.field.name} itself"
        for (kind_id, namespace), manifests in self._by_kind.items():
            if kind_id == pointer.reference.kind and name in manifests:
                there = f"in the namespace {namespace}" if namespace else "cluster-scoped"
                return f" within its reach; the one of that name is {there}"
        return ""

    def _miss(self, manifest: Managed, pointer: Pointer, message: str) -> None:
        if manifest.composed and self._unfinished and self._catalog.get(pointer.reference.kind):
            self._early.add(manifest.key)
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

    def _in_order(self, linked: dict[Key, Managed]) -> dict[Key, Managed]:
        graph = {key: list(manifest.after) for key, manifest in sorted(linked.items())}
        while True:
            try:
                return {key: linked[key] for key in TopologicalSorter(graph).static_order()}
            except CycleError as error:
                cycle = error.args[1][::-1]
                way = " -> ".join(map(str, cycle))
                self._report.error(linked[cycle[0]].location, f"references form a cycle: {way}")
                # Cut it, to find the commit's other problems too.
                graph[cycle[0]].remove(cycle[1])
                after = tuple(graph[cycle[0]])
                linked[cycle[0]] = replace(linked[cycle[0]], after=after)

    def _check_connection_secrets(self, manifests: Iterable[Managed]) -> None:
        writers: dict[SecretName, Managed] = {}
        for manifest in manifests:
            if manifest.connection_secret:
                first = writers.setdefault(manifest.connection_secret, manifest)
                if first is not manifest:
                    clash = f"writes the connection secret {manifest.connection_secret}"
                    message = f"{manifest.key} {clash}, and so does {first.key} at {first.location}"
                    self._report.error(manifest.location, message)

    def _identify(self, linked: dict[Key, Managed]) -> dict[Key, Managed]:
        """Refuse two manifests for one cloud resource, and put each part after the parent that it names."""
        names: dict[Key, str] = {}
        holders: dict[tuple[object, ...], Managed] = {}
        parents: dict[Key, tuple[object, ...]] = {}

        def predict(link: Link, target: Key) -> str:
            return names.get(target, unknown(target)) if link.parent else unknown(target)

        for key, manifest in linked.items():
            draft = self._drafts[key]
            if not draft.valid or len(manifest.links) < max(len(draft.pointers), len(draft.manifest.links)):
                continue
            kind = self._catalog[manifest.kind_id].kind
            resource = as_resource(kind, manifest, *resolve(manifest, predict))
            name = kind.identify(resource)
            if name is None:
                continue
            names[key] = name
            linked[key] = replace(manifest, cloud_name=None if is_unknown(name) else name)
            scope = kind.account(resource) or (manifest.config and manifest.config.key), kind.region(resource)
            first = holders.setdefault(self._place(manifest.kind_id, name, *scope), manifest)
            if first is not manifest:
                message = f"{key} names the same cloud resource, {name}, as {first.key} at {first.location}"
                self._report.error(manifest.location, message)
            if kind.schema.parent:
                field, reference = kind.schema.parent
                value, entry = resource.values.get(field), self._catalog.get(reference.kind)
                parent = entry.kind.name_from(value) if entry and value else value
                parents[key] = self._place(reference.kind, parent, *scope)

        for key, place in parents.items():
            if place in holders:
                linked[key] = self._under(linked[key], holders[place])
        return linked

    def _under(self, part: Managed, parent: Managed) -> Managed:
        named = self._catalog[part.kind_id].kind.schema.parent
        rival = named[1].rival if named else None
        if rival in parent.values or any(link.path == (rival,) and not link.initial for link in parent.links):
            message = f"{parent.key} sets {rival}, which undoes {part.key} unless it lists the same; use one"
            self._report.warn(part.location, message)
        return replace(part, after=tuple(dict.fromkeys([*part.after, parent.key])))

    def _place(self, kind_id: str, name: str | None, account: object, region: str) -> tuple[object, ...]:
        entry = self._catalog.get(kind_id)
        unique = entry.kind.unique if entry else Unique.IN_REGION
        scope = {Unique.EVERYWHERE: (), Unique.IN_ACCOUNT: (account,), Unique.IN_REGION: (account, region)}
        return kind_id, name, *scope[unique]


def _kind(pointer: Pointer) -> str:
    return pointer.reference.kind.partition("/")[2]


def _optional(pointer: Pointer, ref: dict[str, Any]) -> bool:
    return ref.get("policy", {}).get("resolution") == "Optional" and not pointer.field.has(Required)
