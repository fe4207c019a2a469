"""What can be checked only with the whole commit in view: references, cycles, duplicates."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from operator import is_

from trueup.catalog import Catalog
from trueup.manifests.managed import Draft
from trueup.manifests.objects import Key, Link, Managed, SecretName, is_same
from trueup.manifests.problems import Problem, Report
from trueup.manifests.resolve import as_resource, is_unknown, resolve, unknown
from trueup.manifests.targets import Candidates, Surroundings, TargetFinder, found_as, sought_by
from trueup.mappings import Difference, Revision, difference
from trueup.sdk import Unique

_Place = tuple[object, ...]


class Linker:
    """It keeps the last commit that had no error, and links again only what a change can reach."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._begin(Surroundings(configs=(), doubtful=frozenset()))

    def _begin(self, around: Surroundings) -> None:
        self._around = around
        self._drafts: Mapping[Key, Draft] = {}
        self._candidates = Candidates()
        # Each comes after all that it refers to.
        self._linked: dict[Key, Managed] = {}
        self._early: set[Key] = set()
        self._warnings: dict[Key, Problem] = {}
        # What each resource is called in the cloud, where that puts it, and who is there.
        self._names: dict[Key, str] = {}
        self._places: dict[Key, _Place] = {}
        self._holders: dict[_Place, Managed] = {}
        # The same for what others exist in, such as a namespace.
        self._provided: dict[Key, _Place] = {}
        self._containers: dict[_Place, Key] = {}
        # What each resource looks for among the others, and the same the other way round.
        self._sought: dict[Key, set[object]] = {}
        self._seekers: dict[object, set[Key]] = {}
        self.writers: dict[SecretName, Managed] = {}
        """Of connection secrets."""

    def link(self, drafts: Mapping[Key, Draft], around: Surroundings, report: Report) -> dict[Key, Managed]:
        """Every resource with its links and its config, each after all that it refers to."""
        if self._can_go_on(around):
            trial = Report()
            self._follow(drafts, around, trial)
            if not trial.errors:
                report.problems += self._warnings.values()
                return self._linked
        # Which of two manifests is blamed must not depend on what came before.
        self._begin(around)
        errors = report.errors
        self._follow(drafts, around, report)
        report.problems += self._warnings.values()
        if report.errors > errors or around.doubtful:
            self._drafts = {}
        return self._linked

    def kinds(self) -> set[str]:
        return {kind_id for (kind_id, _), manifests in self._candidates.by_kind.items() if manifests}

    def _can_go_on(self, around: Surroundings) -> bool:
        old, new = self._around.configs, around.configs
        return bool(self._drafts) and not around.doubtful and len(old) == len(new) and all(map(is_, old, new))

    def _follow(self, drafts: Mapping[Key, Draft], around: Surroundings, report: Report) -> None:
        earlier, self._drafts = self._drafts, {}
        replaced, gone = difference(earlier, drafts)
        versions = [earlier[key].manifest for key in (*replaced, *gone) if key in earlier]
        for manifest in versions:
            self._candidates.remove(manifest)
        for key in replaced:
            self._candidates.add(drafts[key].manifest)

        changed = {*replaced, *gone, *(self._early if around.unfinished != self._around.unfinished else ())}
        changed |= self._seeking(it for manifest in versions for it in found_as(manifest))
        # The last result is in use, so it stays as it is.
        last, touched = self._linked, set[Key]()
        self._linked = Revision(last, last, Difference([], gone))
        while changed:
            reached = self._reach(changed, drafts)
            finder = TargetFinder(self._catalog, report, drafts, self._candidates, around)
            self._link_again(reached, drafts, finder, report)
            touched |= reached
            # A part may name its parent by a name that has only now come to be.
            changed = self._seeking(self._places_of(reached)) - reached
        # What was linked again has moved to the end.
        newest = [*islice(reversed(self._linked), len(touched) - len(gone))]
        renewed = [key for key in reversed(newest) if last.get(key) is not self._linked[key]]
        self._linked.changes.replaced.extend(renewed)
        if not (renewed or gone):
            self._linked = last
        # Only now, so that whatever is raised makes the next commit begin afresh.
        self._drafts, self._around = drafts, around

    def _seeking(self, things: Iterable[object]) -> set[Key]:
        return {key for thing in things for key in self._seekers.get(thing, ())} if self._seekers else set()

    def _places_of(self, keys: set[Key]) -> Iterable[_Place]:
        return (it[key] for it in (self._places, self._provided) if it for key in keys if key in it)

    def _reach(self, changed: set[Key], drafts: Mapping[Key, Draft]) -> set[Key]:
        reached, latest = set(changed), changed
        while latest:
            things = (it for key in latest if key in drafts for it in found_as(drafts[key].manifest))
            latest = (self._seeking(things) | self._seeking(self._places_of(latest))) - reached
            reached |= latest
        return reached

    def _link_again(
        self, keys: set[Key], drafts: Mapping[Key, Draft], finder: TargetFinder, report: Report
    ) -> None:
        earlier = {key: self._forget(key) for key in keys if key in self._linked}
        linked = {key: finder.link(drafts[key]) for key in sorted(keys) if key in drafts}
        self._early |= finder.early
        for key in linked:
            self._seek(key, sought_by(drafts[key]))
        linked = _in_order(linked, report)
        self._check_connection_secrets(linked.values(), report)
        for key, it in _in_order(self._identify(linked, drafts, report), report).items():
            was = earlier.get(key)
            self._linked[key] = was if was and was.location == it.location and is_same(was, it) else it

    def _seek(self, key: Key, things: Iterable[object]) -> None:
        for thing in things:
            self._sought.setdefault(key, set()).add(thing)
            self._seekers.setdefault(thing, set()).add(key)

    def _forget(self, key: Key) -> Managed:
        for thing in self._sought.pop(key, ()):
            self._seekers[thing].remove(key)
            if not self._seekers[thing]:
                del self._seekers[thing]
        self._early.discard(key)
        self._warnings.pop(key, None)
        self._names.pop(key, None)
        if place := self._places.pop(key, None):
            self._holders.pop(place, None)
        if place := self._provided.pop(key, None):
            self._containers.pop(place, None)
        manifest = self._linked.pop(key)
        if manifest.connection_secret:
            self.writers.pop(manifest.connection_secret, None)
        return manifest

    def _check_connection_secrets(self, manifests: Iterable[Managed], report: Report) -> None:
        for manifest in manifests:
            if manifest.connection_secret:
                first = self.writers.setdefault(manifest.connection_secret, manifest)
                if first is not manifest:
                    clash = f"writes the connection secret {manifest.connection_secret}"
                    message = f"{manifest.key} {clash}, and so does {first.key} at {first.location}"
                    report.error(manifest.location, message)

    def _identify(
        self, linked: dict[Key, Managed], drafts: Mapping[Key, Draft], report: Report
    ) -> dict[Key, Managed]:
        """Refuse two manifests for one cloud resource, and put each part after the parent that it names."""
        parents: dict[Key, _Place] = {}
        contained: dict[Key, list[_Place]] = {}

        def predict(link: Link, target: Key) -> str:
            return self._names.get(target, unknown(target)) if link.parent else unknown(target)

        for key, manifest in linked.items():
            draft = drafts[key]
            if not draft.valid or len(manifest.links) < max(len(draft.pointers), len(draft.manifest.links)):
                continue
            kind = self._catalog[manifest.kind_id].kind
            resource = as_resource(kind, manifest, *resolve(manifest, predict))
            name = kind.identify(resource)
            if name is None:
                continue
            linked[key] = manifest = replace(manifest, cloud_name=None if is_unknown(name) else name)
            scope = kind.account(resource) or (manifest.config and manifest.config.key), kind.region(resource)
            self._names[key], self._places[key] = name, self._place(manifest.kind_id, name, *scope)
            first = self._holders.setdefault(self._places[key], manifest)
            if first is not manifest:
                message = f"{key} names the same cloud resource, {name}, as {first.key} at {first.location}"
                report.error(manifest.location, message)
            if kind.schema.parent:
                field, reference = kind.schema.parent
                value, entry = resource.values.get(field), self._catalog.get(reference.kind)
                parent = entry.kind.name_from(value) if entry and value else value
                parents[key] = self._place(reference.kind, parent, *scope)
            if kind.schema.embeds:
                contained[key] = [(manifest.kind_id, *scope, it) for it in kind.requires(manifest.values)]
                if container := kind.provides(manifest.values):
                    self._provided[key] = manifest.kind_id, *scope, container
                    self._containers[self._provided[key]] = key

        for key, places in contained.items():
            linked[key] = self._inside(linked[key], places)
        for key, place in parents.items():
            self._seek(key, [place])
            if place in self._holders:
                linked[key] = self._under(linked[key], self._holders[place])
        return linked

    def _inside(self, manifest: Managed, places: list[_Place]) -> Managed:
        self._seek(manifest.key, places)
        outer = (self._containers[it] for it in places if it in self._containers)
        return replace(manifest, after=tuple(dict.fromkeys([*manifest.after, *outer])))

    def _under(self, part: Managed, parent: Managed) -> Managed:
        named = self._catalog[part.kind_id].kind.schema.parent
        rival = named[1].rival if named else None
        if rival in parent.values or any(link.path == (rival,) and not link.initial for link in parent.links):
            message = f"{parent.key} sets {rival}, which undoes {part.key} unless it lists the same; use one"
            self._warnings[part.key] = Problem(part.location, message, warning=True)
        return replace(part, after=tuple(dict.fromkeys([*part.after, parent.key])))

    def _place(self, kind_id: str, name: str | None, account: object, region: str) -> _Place:
        entry = self._catalog.get(kind_id)
        unique = entry.kind.unique if entry else Unique.IN_REGION
        scope = {Unique.EVERYWHERE: (), Unique.IN_ACCOUNT: (account,), Unique.IN_REGION: (account, region)}
        return kind_id, name, *scope[unique]


def _in_order(linked: dict[Key, Managed], report: Report) -> dict[Key, Managed]:
    """Whatever else they refer to comes before them all."""
    if not any(manifest.after for manifest in linked.values()):
        return linked
    graph = {key: [it for it in linked[key].after if it in linked] for key in sorted(linked)}
    while True:
        try:
            return {key: linked[key] for key in TopologicalSorter(graph).static_order()}
        except CycleError as error:
            cycle = error.args[1][::-1]
            way = " -> ".join(map(str, cycle))
            report.error(linked[cycle[0]].location, f"references form a cycle: {way}")
            # Cut it, to find the commit's other problems too.
            graph[cycle[0]].remove(cycle[1])
            after = tuple(it for it in linked[cycle[0]].after if it != cycle[1])
            linked[cycle[0]] = replace(linked[cycle[0]], after=after)
