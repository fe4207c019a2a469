"""The lane of each resource that Git wants, and the sweep that covers it."""

from collections.abc import Mapping

from trueup.catalog import Catalog
from trueup.manifests.objects import Key, Managed
from trueup.mappings import difference
from trueup.reconcile.jobs import Lane, Sweep, lane_of
from trueup.reconcile.listing import can_list


class Lanes:
    """Changed only under the books' lock."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._resources: Mapping[Key, Managed] = {}
        self._groups: dict[Key, Sweep] = {}
        self._members: dict[Sweep, dict[Key, None]] = {}
        # One of each, since ten thousand resources have only a few lanes between them.
        self._shared: dict[Sweep, Sweep] = {}

    def follow(self, resources: Mapping[Key, Managed]) -> list[Key]:
        """Gives the keys that are gone."""
        (replaced, gone), self._resources = difference(self._resources, resources), resources
        for key in (*replaced, *gone):
            if was := self._groups.pop(key, None):
                del self._members[was][key]
                if not self._members[was]:
                    del self._members[was], self._shared[was]
            if manifest := resources.get(key):
                group = Sweep(manifest.kind_id, lane_of(self._catalog, manifest))
                group = self._groups[key] = self._shared.setdefault(group, group)
                self._members.setdefault(group, {})[key] = None
        return gone

    def of(self, key: Key) -> Lane | None:
        group = self._groups.get(key)
        return group.lane if group else None

    def in_use(self) -> set[Lane]:
        return {group.lane for group in self._members}

    def sweeps(self) -> list[Sweep]:
        return [group for group in self._members if can_list(self._catalog[group.kind_id].kind)]

    def members(self, sweep: Sweep) -> list[Key]:
        return list(self._members.get(sweep, ()))
