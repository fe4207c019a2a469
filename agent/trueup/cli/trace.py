"""`trueup trace`: a claim or a composite, and all that it has become."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import typer

from trueup.catalog import Catalog
from trueup.cli.composites import as_composite, by_proper_name, children_of, conditions_of
from trueup.cli.items import Item, Query, as_kubernetes, resources
from trueup.cli.opening import open_state
from trueup.cli.options import Common, Format
from trueup.cli.terminal import Part, line, print_json, show, table, truth
from trueup.errors import TrueupError
from trueup.manifests.objects import Desired, Instance, Key, Usage
from trueup.manifests.shapes import as_object
from trueup.plan.ledger import Phase
from trueup.spelling import did_you_mean
from trueup.state.values import Condition

_IN_FORCE = Condition(True, "Available")


@dataclass(frozen=True, kw_only=True)
class _Node:
    key: Key
    name: str
    """In the Composition."""
    ready: Condition
    synced: Condition
    full: dict[str, Any]
    children: tuple["_Node", ...] = ()


def show_trace(common: Common, what: str, name: str | None, namespace: str | None, output: Format) -> None:
    query = Query.parse(what, name, namespace)
    if query.name is None:
        raise typer.BadParameter("give KIND/NAME, as in postgresinstance/orders")
    with open_state(common) as store, store.atomically(write=False):
        desired, items = store.desired(), list(resources(store))
    query = by_proper_name(desired, query)
    trees = _Trees(desired, items)
    found = [trees.of_instance(it) for key, it in sorted(desired.instances.items()) if query.matches(key)]
    found += [trees.of_item(it) for it in items if query.matches(it.key)]
    if not found:
        names = [f"{key.kind}/{key.name}" for key in desired.instances]
        hint = did_you_mean(str(query), names) or "; see `trueup get claim` and `trueup get composite`"
        raise TrueupError(f"there is no {query}{hint}")

    if output is Format.JSON:
        print_json({"items": [_as_json(it) for it in found]})
        return
    rows = [row for it in found for row in _rows(it, "", "")]
    warnings = [it for key, it in desired.instances.items() if it.root in {node.key for node in found}]
    notes = [
        line((f"warning: {it.key}: {text}", "yellow"))
        for it in warnings
        if not it.is_claim
        for text in it.warnings
    ]
    show([*table(("NAME", "RESOURCE", "SYNCED", "READY", "STATUS"), rows), *notes])


class _Trees:
    def __init__(self, desired: Desired, items: list[Item]) -> None:
        self._desired = desired
        self._catalog = Catalog.installed()
        self._children = children_of(desired)
        self._items = items

    def of_instance(self, instance: Instance) -> _Node:
        composed = self._children[instance.key]
        own = [
            it for it in self._items if it.manifest.composed and it.manifest.composed.parent == instance.key
        ]
        children = [
            *(self.of_instance(it) for it in composed if isinstance(it, Instance)),
            *map(self.of_item, own),
            *(_of_usage(it) for it in composed if isinstance(it, Usage)),
        ]
        ready, synced = conditions_of(self._desired, instance)
        return _Node(
            key=instance.key,
            name=instance.composed.name if instance.composed else "",
            ready=ready,
            synced=synced,
            full=as_composite(self._desired, instance, composed),
            children=tuple(sorted(children, key=lambda it: it.name)),
        )

    def of_item(self, item: Item) -> _Node:
        """One that has dropped out of the render is shown for as long as the cloud has it."""
        gone = item.record is not None and item.record.phase is not Phase.MANAGED
        name = item.manifest.composed.name if item.manifest.composed else ""
        return _Node(
            key=item.key,
            name=f"{name} (removed)" if gone else name,
            ready=item.status.ready,
            synced=item.status.synced,
            full=as_kubernetes(self._catalog, item),
        )


def _of_usage(usage: Usage) -> _Node:
    name = usage.composed.name if usage.composed else ""
    return _Node(key=usage.key, name=name, ready=_IN_FORCE, synced=_IN_FORCE, full=as_object(usage, {}))


def _rows(node: _Node, branch: str, indent: str) -> Iterator[list[Part]]:
    said = node.ready if node.synced.status else node.synced
    status = f"{said.reason}: {said.message}" if said.message else said.reason
    name = f"{node.key.kind}/{node.key.name}" if branch else str(node.key)
    yield [f"{branch}{name}", node.name or "-", truth(node.synced.status), truth(node.ready.status), status]
    for child in node.children:
        is_last = child is node.children[-1]
        yield from _rows(
            child, indent + ("└─ " if is_last else "├─ "), indent + ("   " if is_last else "│  ")
        )


def _as_json(node: _Node) -> dict[str, Any]:
    return {"object": node.full, "children": [_as_json(child) for child in node.children]}
