"""A claim or a composite, and all that it has become."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from trueup.catalog import Catalog
from trueup.manifests.objects import Desired, Instance, Key, Usage
from trueup.manifests.shapes import as_object
from trueup.plan.ledger import Phase
from trueup.state.values import Condition
from trueup.views.composites import as_composite, children_of, conditions_of
from trueup.views.items import Item, as_kubernetes

_IN_FORCE = Condition(True, "Available")


@dataclass(frozen=True, kw_only=True)
class Node:
    key: Key
    name: str
    """In the Composition."""
    ready: Condition
    synced: Condition
    full: dict[str, Any]
    children: tuple["Node", ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {"object": self.full, "children": [child.as_json() for child in self.children]}


class Trees:
    def __init__(self, catalog: Catalog, desired: Desired, items: Iterable[Item]) -> None:
        self._desired = desired
        self._catalog = catalog
        self._children = children_of(desired)
        self._items: dict[Key, list[Item]] = defaultdict(list)
        for item in items:
            if item.manifest.composed:
                self._items[item.manifest.composed.parent].append(item)

    def of_instance(self, instance: Instance) -> Node:
        composed = self._children[instance.key]
        children = [
            *(self.of_instance(it) for it in composed if isinstance(it, Instance)),
            *map(self.of_item, self._items[instance.key]),
            *(_of_usage(it) for it in composed if isinstance(it, Usage)),
        ]
        ready, synced = conditions_of(self._desired, instance)
        return Node(
            key=instance.key,
            name=instance.composed.name if instance.composed else "",
            ready=ready,
            synced=synced,
            full=as_composite(self._desired, instance, composed),
            children=tuple(sorted(children, key=lambda it: it.name)),
        )

    def of_item(self, item: Item) -> Node:
        """One that has dropped out of the render is shown for as long as the cloud has it."""
        gone = item.record is not None and item.record.phase is not Phase.MANAGED
        name = item.manifest.composed.name if item.manifest.composed else ""
        return Node(
            key=item.key,
            name=f"{name} (removed)" if gone else name,
            ready=item.status.ready,
            synced=item.status.synced,
            full=as_kubernetes(self._catalog, item),
        )


def _of_usage(usage: Usage) -> Node:
    name = usage.composed.name if usage.composed else ""
    return Node(key=usage.key, name=name, ready=_IN_FORCE, synced=_IN_FORCE, full=as_object(usage, {}))
