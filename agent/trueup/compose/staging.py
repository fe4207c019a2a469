"""Which version of each composed resource stands while its siblings are on their way.

Crossplane applies whatever the pass of the moment gives, and deletes what it lacks. Here a resource that
still needs a sibling is kept as its forecast, which waits. So it is never made with a value missing, and
never taken for a removal.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from trueup.catalog import Catalog
from trueup.compose.harvest import Flaw, Harvest
from trueup.manifests.managed import Draft
from trueup.manifests.objects import Key, Managed
from trueup.manifests.resolve import unknown


@dataclass(frozen=True, kw_only=True)
class Staging:
    catalog: Catalog
    now: Harvest
    later: Harvest | None
    """None if all is Ready, or if the Composition cannot be rendered with placeholders."""
    exact: bool
    """Whether `later` had a placeholder for all that there will be."""
    probe: Harvest | None
    """As `later`, with likely values in place of placeholders."""
    unready: tuple[Key, ...]
    """Among the resources of `now`."""
    unready_elsewhere: tuple[Key, ...]
    """Among what it has looked up."""
    unreadable: tuple[Key, ...]
    before: Mapping[Key, Managed]
    changed: bool
    """Whether Git has changed anything that the render uses."""

    def errors(self) -> list[Flaw]:
        """The flaws that waiting will not mend."""
        if not self.unready:
            return self.now.flaws
        later = self.later.flaws if self.later else []
        lasting = [
            it for it in later if self.exact and not it.may_fill and (not it.guessed or it in self.now.flaws)
        ]
        return list(dict.fromkeys([*(it for it in (*self.now.flaws, *later) if it.is_structural), *lasting]))

    def drafts(self) -> dict[Key, Draft]:
        later = self.later.drafts if self.later else {}
        needs = {key: self._needs(draft) for key, draft in later.items()}
        taken = {_slot(draft.manifest) for draft in self.now.drafts.values()}
        drafts = dict(self.now.drafts)
        for key, forecast in later.items():
            was = self.before.get(key)
            if key in drafts:
                if needs[key] and not self._leads_to(key, needs[key], needs):
                    drafts[key] = _awaiting(forecast, needs[key])
            elif was and not was.awaits and not self.changed:
                drafts[key] = Draft.linked(was)
            elif _slot(forecast.manifest) not in taken:
                drafts[key] = _awaiting(forecast, needs[key] or self.unready)

        # A value may also be cut, tested or counted, which leaves no placeholder behind to tell whose it is.
        touchy = {key for key in self.now.drafts if not needs.get(key) and self._depends(key)}
        for key in touchy:
            steady = [it for it in self.unready if it not in touchy and not drafts[it].manifest.awaits]
            if siblings := tuple(it for it in steady if not self._leads_to(key, [it], needs)):
                drafts[key] = _awaiting(later.get(key, drafts[key]), siblings)

        if self.unreadable:
            # They may exist, and then this render is not the true one.
            for key in drafts.keys() - set(self.unreadable):
                drafts[key] = _awaiting(drafts[key], drafts[key].manifest.awaits or self.unreadable)
        return drafts

    def kept(self, drafts: Collection[Key]) -> dict[Key, Draft]:
        """The earlier resources that are missing from `drafts`, and yet are not removals."""
        missing = [it for key, it in self.before.items() if key not in drafts]
        rendered = {_slot(it.manifest) for it in self.now.drafts.values()}
        resting = self.now.skipped | {flaw.slot for flaw in self.now.flaws}
        # One that moves, or that a new database replaces, has to be seen to go. Its deletion waits anyway.
        rivals = {it.manifest.kind_id for key, it in self.now.drafts.items() if key not in self.before}
        is_sure = self.changed and not self.is_incomplete
        in_doubt = bool(self.unready_elsewhere or (self.unready and not is_sure))
        return {
            it.key: Draft.linked(it)
            for it in missing
            if not it.awaits
            and (
                resting.intersection(_slots(it))
                or (in_doubt and _slot(it) not in rendered and it.kind_id not in rivals)
            )
        }

    @property
    def is_incomplete(self) -> bool:
        """Whether there may be resources to come that not even the forecast has."""
        last = self.later or self.now
        return (bool(self.unready) and not self.exact) or bool(last.flaws or last.skipped)

    def _needs(self, forecast: Draft) -> tuple[Key, ...]:
        text = repr((forecast.manifest, forecast.pointers))
        candidates = self.later.drafts if self.later else ()
        return tuple(key for key in candidates if unknown(key) in text)

    def _depends(self, key: Key) -> bool:
        ours = self.now.drafts[key]
        guesses = [it for it in (self.later, self.probe) if it]
        if any(flaw.slot == _slot(ours.manifest) for it in guesses for flaw in it.flaws):
            return True
        return any(_essence(it.drafts[key]) != _essence(ours) for it in guesses if key in it.drafts)

    def _leads_to(self, start: Key, siblings: Iterable[Key], needs: Mapping[Key, tuple[Key, ...]]) -> bool:
        """Whether waiting would close a circle, so that it has to go ahead. Doubt says yes."""
        every = self.now.drafts | (self.later.drafts if self.later else {})
        visited: set[Key] = set()
        todo = list(siblings)
        while todo:
            key = todo.pop()
            if key == start or not (key in self.now.drafts or needs.get(key)):
                return True
            if key not in visited:
                visited.add(key)
                kinds = self._may_refer_to(every[key])
                todo += [*needs.get(key, ()), *(k for k, it in every.items() if it.manifest.kind_id in kinds)]
        return False

    def _may_refer_to(self, draft: Draft) -> set[str]:
        parent = self.catalog[draft.manifest.kind_id].kind.schema.parent
        return {it.reference.kind for it in draft.pointers} | ({parent[1].kind} if parent else set())


def _essence(draft: Draft) -> object:
    manifest = draft.manifest
    return manifest.values, manifest.initial_values, manifest.external_name, draft.pointers, draft.lifted


def _awaiting(draft: Draft, siblings: tuple[Key, ...]) -> Draft:
    return replace(draft, manifest=replace(draft.manifest, awaits=siblings))


def _slot(manifest: Managed) -> tuple[Key, str]:
    assert manifest.composed is not None
    return manifest.composed.parent, manifest.composed.name


def _slots(manifest: Managed) -> list[tuple[Key, str]]:
    """Its own, and that of each composite above it."""
    assert manifest.composed is not None
    lineage = manifest.composed.lineage
    return [_slot(manifest), *((parent.key, it.name) for parent, it in pairwise(lineage))]
