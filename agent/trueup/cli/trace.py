"""`trueup trace`: a claim or a composite, and all that it has become."""

from collections.abc import Iterator

import typer

from trueup.catalog import Catalog
from trueup.cli.opening import open_state
from trueup.cli.options import Common, Format
from trueup.cli.queries import Query, by_proper_name
from trueup.cli.terminal import Part, line, print_json, show, table, truth
from trueup.errors import TrueupError
from trueup.spelling import did_you_mean
from trueup.views.items import resources
from trueup.views.trees import Node, Trees


def show_trace(common: Common, what: str, name: str | None, namespace: str | None, output: Format) -> None:
    query = Query.parse(what, name, namespace)
    if query.name is None:
        raise typer.BadParameter("give KIND/NAME, as in postgresinstance/orders")
    with open_state(common) as store:
        state = store.everything()
    desired, items = state.desired, list(resources(state))
    query = by_proper_name(desired, query)
    catalog = Catalog.installed()
    catalog.follow(lambda: desired.plugins)
    trees = Trees(catalog, desired, items)
    found = [trees.of_instance(it) for key, it in sorted(desired.instances.items()) if query.matches(key)]
    found += [trees.of_item(it) for it in items if query.matches(it.key)]
    if not found:
        names = [f"{key.kind}/{key.name}" for key in desired.instances]
        hint = did_you_mean(str(query), names) or "; see `trueup get claim` and `trueup get composite`"
        raise TrueupError(f"there is no {query}{hint}")

    if output is Format.JSON:
        print_json({"items": [it.as_json() for it in found]})
        return
    rows = [row for it in found for row in _rows(it, "", "")]
    warnings = [it for key, it in desired.instances.items() if it.root in {node.key for node in found}]
    notes = [
        line((f"warning: {it.key}: {text}", "yellow"))
        for it in warnings
        if not it.is_claim
        for text in it.warnings
    ]
    show([table(("NAME", "RESOURCE", "SYNCED", "READY", "STATUS"), rows), *notes])


def _rows(node: Node, branch: str, indent: str) -> Iterator[list[Part]]:
    said = node.ready if node.synced.status else node.synced
    status = f"{said.reason}: {said.message}" if said.message else said.reason
    name = f"{node.key.kind}/{node.key.name}" if branch else str(node.key)
    yield [f"{branch}{name}", node.name or "-", truth(node.synced.status), truth(node.ready.status), status]
    for child in node.children:
        is_last = child is node.children[-1]
        yield from _rows(
            child, indent + ("└─ " if is_last else "├─ "), indent + ("   " if is_last else "│  ")
        )
