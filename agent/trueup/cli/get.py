"""`trueup get`."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import typer

from trueup.catalog import Catalog
from trueup.cli.opening import open_state
from trueup.cli.options import Common, Listing
from trueup.cli.queries import Query, by_proper_name, label_filter, names_kind
from trueup.cli.terminal import Part, line, print_json, show, table, truth
from trueup.errors import TrueupError
from trueup.manifests.objects import Instance, Key
from trueup.manifests.plain import Json
from trueup.manifests.shapes import as_object
from trueup.plan.holds import hold_over
from trueup.plan.ledger import Phase
from trueup.sdk import get_path
from trueup.spelling import age, did_you_mean
from trueup.state.store import Everything, Store
from trueup.state.values import Brief
from trueup.views.composites import (
    DEFINITION,
    as_composite,
    children_of,
    conditions_of,
    declared,
)
from trueup.views.items import Item, as_held, as_kubernetes, as_yaml, resources


class Row(NamedTuple):
    key: Key
    labels: dict[str, str]
    columns: dict[str, Part]
    wide: dict[str, Part]
    full: Callable[[], dict[str, Any]]


def show_items(
    common: Common, what: str, name: str | None, namespace: str | None, selector: str, output: Listing
) -> None:
    query, has_labels, catalog = (
        Query.parse(what, name, namespace),
        label_filter(selector),
        Catalog.installed(),
    )
    topic = _TOPICS.get(query.kind.lower()) or _TOPICS.get(query.kind.lower().removesuffix("s"))
    in_brief = output is Listing.TABLE and not (query.name or selector)
    with open_state(common) as store:
        managed = partial(_at_a_glance if in_brief else _managed, store, catalog)
        if topic is _managed:
            rows = managed(query.name)
        else:
            rows = topic(store, catalog) if topic else _of_kind(store, catalog, query, managed)
        refused = store.settings().refused
    rows = sorted(
        (row for row in rows if query.has_name(row.key) and has_labels(row.labels)), key=lambda row: row.key
    )
    if query.name and not rows:
        raise TrueupError(f"there is no {query}; see `trueup get {query.kind}`")

    if output is Listing.JSON:
        print_json({"items": [row.full() for row in rows]})
    elif output is Listing.YAML:
        print(as_yaml({"apiVersion": "v1", "kind": "List", "items": [row.full() for row in rows]}), end="")
    elif rows:
        _show_table(rows, wide=output is Listing.WIDE)
    else:
        show([line("Nothing found.")], stderr=True)
    if refused:
        note = f"The newest commit, {refused[:12]}, was refused; see `trueup history`."
        show([line((note, "yellow"))], stderr=True)


def _show_table(rows: list[Row], *, wide: bool) -> None:
    namespaced = any(row.key.namespace for row in rows)
    cells = [
        {
            **({"NAMESPACE": row.key.namespace or "-"} if namespaced else {}),
            "NAME": f"{row.key.kind.lower()}.{'.'.join(row.key.group.split('.')[:2])}/{row.key.name}",
            **row.columns,
            **(row.wide if wide else {}),
        }
        for row in rows
    ]
    header = [name for name in cells[0] if any(row[name] for row in cells)]
    show(
        table(
            header, [[row[name] or ("" if name == header[-1] else "-") for name in header] for row in cells]
        )
    )


def _of_kind(
    store: Store, catalog: Catalog, query: Query, managed: Callable[[str | None], list[Row]]
) -> list[Row]:
    desired = store.desired(query.name or "")
    word = by_proper_name(desired, query).kind
    specs = [body["spec"] for _, body in declared(desired, DEFINITION)]
    defined = [
        (it["group"], it[names]["kind"]) for it in specs for names in ("names", "claimNames") if it.get(names)
    ]
    if any(names_kind(word, *it) for it in defined):
        return _instances(store, lambda it: names_kind(word, it.key.group, it.key.kind))

    def named(name: str | None) -> list[Row]:
        return [row for row in managed(name) if names_kind(query.kind, row.key.group, row.key.kind)]

    rows = named(query.name)
    forms = ((entry.group(namespaced), entry.kind.name) for entry in catalog for namespaced in (False, True))
    # The kind of a composed Kubernetes object is known only by there being one, under any name.
    if not (rows or any(names_kind(query.kind, *form) for form in forms) or named(None)):
        hint = did_you_mean(
            query.kind, [*_TOPICS, *(entry.kind.name for entry in catalog), *(it[1] for it in defined)]
        )
        raise typer.BadParameter(f"{query.kind!r} is not a kind or a listing{hint or '; see `trueup kinds`'}")
    return rows


def _row(catalog: Catalog, item: Item, columns: dict[str, Part], wide: dict[str, Part]) -> Row:
    place = item.record.place if item.record else None
    where: dict[str, Part] = {
        "ACCOUNT": place.account if place else "",
        "REGION": place.region if place else "",
    }
    return Row(item.key, item.manifest.labels, columns, where | wide, lambda: as_kubernetes(catalog, item))


def _resources(state: Everything, catalog: Catalog) -> Iterable[Item]:
    catalog.follow(lambda: state.desired.plugins)
    return resources(state)


def _managed(store: Store, catalog: Catalog, name: str | None = None) -> list[Row]:
    return _managed_in(store.everything(name), catalog)


def _at_a_glance(store: Store, catalog: Catalog, _: str | None) -> list[Row]:
    """Enough for the plain table, which needs no manifest or record of a resource that is settled."""
    settled, others = store.glance()
    rows = [Row(key, {}, _columns(it, it.external_name or ""), {}, dict) for key, it in settled.items()]
    return rows + _managed_in(others, catalog)


def _managed_in(state: Everything, catalog: Catalog) -> list[Row]:
    rows = []
    for item in _resources(state, catalog):
        composed = item.manifest.composed
        wide: dict[str, Part] = {
            "ON-REMOVAL": "orphan" if item.manifest.refuses_deletion else "delete",
            "COMPOSED-FOR": str(composed.root) if composed else "",
            "FILE": item.manifest.location.path,
        }
        if not item.is_orphan:
            rows.append(_row(catalog, item, _columns(item.status, item.cloud_id), wide))
    return rows


def _columns(status: Brief, cloud_id: str) -> dict[str, Part]:
    return {
        "SYNCED": truth(status.synced.status),
        "READY": truth(status.ready.status),
        "EXTERNAL-NAME": cloud_id,
        "AGE": age(time.time() - status.first_seen),
        "MESSAGE": status.synced.message or status.ready.message,
    }


def _orphans(store: Store, catalog: Catalog) -> list[Row]:
    rows = []
    for item in _resources(store.everything(store.keys_in(Phase.ORPHANED)), catalog):
        if item.is_orphan and item.record and (departure := item.record.departure):
            columns: dict[str, Part] = {
                "CLOUD-ID": item.cloud_id,
                "CLOUD-NAME": name if (name := item.record.place.name or "") not in item.cloud_id else "",
                "COMMIT": departure.commit[:12],
                "AUTHOR": departure.author,
                "AGE": age(time.time() - departure.time),
            }
            rows.append(_row(catalog, item, columns, {"KEPT-BECAUSE": departure.note}))
    return rows


def _holds(store: Store, _: Catalog) -> list[Row]:
    steps = store.holds().values()
    hold, rows = hold_over(steps), []
    for step in steps:
        full = as_held(step, hold)
        columns: dict[str, Part] = {
            "STEP": step.action.value,
            "HOLD": full["hold"] or "approved",
            "REASON": full["reason"],
        }
        rows.append(Row(step.key, {}, columns, {}, full.copy))
    return rows


def _providers(store: Store, _: Catalog) -> list[Row]:
    return [
        Row(
            it.key,
            it.labels,
            {"BUILT-IN": str(it.built_in), "PACKAGE": it.package},
            {"FILE": it.location.path},
            as_object(it, {"package": it.package}).copy,
        )
        for it in store.desired(only=()).packages
    ]


def _configs(store: Store, _: Catalog) -> list[Row]:
    desired = store.desired()
    users = [manifest.config.key for manifest in desired.resources.values() if manifest.config]
    return [
        Row(
            it.key,
            it.labels,
            {"SOURCE": get_path(it.spec, ("credentials", "source")) or "", "USERS": str(users.count(it.key))},
            {"FILE": it.location.path},
            as_object(it, it.spec).copy,
        )
        for it in desired.configs.values()
    ]


def _instances(store: Store, wanted: Callable[[Instance], bool]) -> list[Row]:
    desired, rows = store.desired(), []
    children = children_of(desired)
    for it in filter(wanted, desired.instances.values()):
        ready, synced = conditions_of(desired, it)
        columns: dict[str, Part] = {
            "SYNCED": truth(synced.status),
            "READY": truth(ready.status),
            "COMPOSITION": it.composition,
            "CONNECTION-SECRET": it.connection_secret.name if it.connection_secret and it.is_claim else "",
            "AGE": age(time.time() - it.first_seen),
            "MESSAGE": synced.message or ready.message,
        }
        full = partial(as_composite, desired, it, children[it.key])
        rows.append(Row(it.key, it.labels, columns, {"FILE": it.location.path}, full))
    return rows


def _declarations(store: Store, kind: str, columns: Callable[[Json], dict[str, Part]]) -> list[Row]:
    return [
        Row(
            it.key,
            body["metadata"].get("labels") or {},
            columns(body.get("spec", {})),
            {"FILE": it.location.path},
            body.copy,
        )
        for it, body in declared(store.desired(), kind)
    ]


def _compositions(store: Store, _: Catalog) -> list[Row]:
    def columns(spec: Json) -> dict[str, Part]:
        served = spec["compositeTypeRef"]
        return {"XR-KIND": served["kind"], "XR-APIVERSION": served["apiVersion"]}

    return _declarations(store, "Composition", columns)


def _definitions(store: Store, _: Catalog) -> list[Row]:
    def columns(spec: Json) -> dict[str, Part]:
        return {
            "KIND": spec["names"]["kind"],
            "CLAIM": (spec.get("claimNames") or {}).get("kind", ""),
            "VERSIONS": ",".join(it["name"] for it in spec["versions"]),
        }

    return _declarations(store, DEFINITION, columns)


_TOPICS: dict[str, Callable[[Store, Catalog], list[Row]]] = {
    "managed": _managed,
    "orphan": _orphans,
    "hold": _holds,
    "provider": _providers,
    "providerconfig": _configs,
    "claim": lambda store, _: _instances(store, lambda it: it.is_claim),
    "composite": lambda store, _: _instances(store, lambda it: not it.is_claim),
    "composition": _compositions,
    "xrd": _definitions,
    "compositeresourcedefinition": _definitions,
    "environmentconfig": lambda store, _: _declarations(store, "EnvironmentConfig", lambda _: {}),
    "function": lambda store, _: _declarations(store, "Function", lambda spec: {"PACKAGE": spec["package"]}),
}
