"""`trueup get`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import typer
from pydantic_core import to_json

from trueup.catalog import Catalog
from trueup.cli.opening import open_state
from trueup.cli.options import Common, Listing
from trueup.cli.queries import Query, by_proper_name, label_filter, names_kind
from trueup.cli.terminal import Part, Table, line, show, truth
from trueup.errors import TrueupError
from trueup.manifests.objects import Desired, Instance, Key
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
from trueup.views.items import Item, as_held, as_kubernetes, resources

_MANY = 100


class Row(NamedTuple):
    key: Key
    labels: dict[str, str]
    columns: dict[str, Part]
    wide: dict[str, Part]
    full: Callable[[], dict[str, Any]]


def show_items(
    common: Common, what: str, name: str | None, namespace: str | None, selector: str, output: Listing
) -> None:
    query, has_labels = Query.parse(what, name, namespace), label_filter(selector)
    topic = _TOPICS.get(query.kind.lower()) or _TOPICS.get(query.kind.lower().removesuffix("s"))
    with open_state(common) as store:
        managed: Callable[[str | None], list[Row]] = partial(_managed, store)
        if output is Listing.TABLE and not query.name:
            managed = partial(_at_a_glance, store, with_labels=bool(selector))
        if topic is _managed:
            rows = managed(query.name)
        else:
            rows = topic(store) if topic else _of_kind(store, query, managed)
        refused = store.settings().refused
        rows = [row for row in rows if query.has_name(row.key) and (not selector or has_labels(row.labels))]
        rows.sort(key=lambda row: row.key)
        items = [row.full() for row in rows] if output in (Listing.JSON, Listing.YAML) else []
    if query.name and not rows:
        raise TrueupError(f"there is no {query}; see `trueup get {query.kind}`")

    if output is Listing.JSON:
        # With an indent, `json` takes three times as long.
        print(to_json({"items": items}, indent=2, ensure_ascii=True).decode().replace("\x7f", r"\u007f"))
    elif output is Listing.YAML:
        from trueup.manifests.dumper import as_yaml

        print(
            as_yaml({"apiVersion": "v1", "kind": "List", "items": items}, quickly=len(items) > _MANY), end=""
        )
    elif rows:
        _show_table(rows, wide=output is Listing.WIDE)
    else:
        show([line("Nothing found.")], stderr=True)
    if refused:
        note = f"The newest commit, {refused[:12]}, was refused; see `trueup history`."
        show([line((note, "yellow"))], stderr=True)


def _show_table(rows: list[Row], *, wide: bool) -> None:
    keys = [row.key for row in rows]
    kinds = {(key.kind, key.group) for key in keys}
    short = {(kind, group): f"{kind.lower()}.{'.'.join(group.split('.')[:2])}" for kind, group in kinds}
    columns: dict[str, Sequence[Part]] = {
        "NAMESPACE": [key.namespace for key in keys],
        "NAME": [f"{short[key.kind, key.group]}/{key.name}" for key in keys],
        **{name: [row.columns[name] for row in rows] for name in rows[0].columns},
        **{name: [row.wide[name] for row in rows] for name in rows[0].wide if wide},
    }
    header = [name for name, cells in columns.items() if any(cells)]
    filled = {name: [it or "-" for it in columns[name]] for name in header[:-1]}
    show([Table([[(name, "bold"), *filled.get(name, columns[name])] for name in header])])


def _of_kind(store: Store, query: Query, managed: Callable[[str | None], list[Row]]) -> list[Row]:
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

    if rows := named(query.name):
        return rows
    catalog = Catalog.installed()
    forms = ((entry.group(namespaced), entry.kind.name) for entry in catalog for namespaced in (False, True))
    # The kind of a composed Kubernetes object is known only by there being one, under any name.
    if not (any(names_kind(query.kind, *form) for form in forms) or named(None)):
        hint = did_you_mean(
            query.kind, [*_TOPICS, *(entry.kind.name for entry in catalog), *(it[1] for it in defined)]
        )
        raise typer.BadParameter(f"{query.kind!r} is not a kind or a listing{hint or '; see `trueup kinds`'}")
    return rows


def _row(catalog: Callable[[], Catalog], item: Item, columns: dict[str, Part], wide: dict[str, Part]) -> Row:
    place = item.record.place if item.record else None
    where: dict[str, Part] = {
        "ACCOUNT": place.account if place else "",
        "REGION": place.region if place else "",
    }
    return Row(item.key, item.manifest.labels, columns, where | wide, lambda: as_kubernetes(catalog(), item))


def _catalog_for(state: Everything) -> Callable[[], Catalog]:
    """A table needs no provider, so none is loaded until this is called."""

    @cache
    def catalog() -> Catalog:
        installed = Catalog.installed()
        installed.follow(lambda: state.desired.plugins)
        return installed

    return catalog


def _managed(store: Store, name: str | None = None) -> list[Row]:
    return _managed_in(store.everything(name))


def _at_a_glance(store: Store, _: str | None, *, with_labels: bool) -> list[Row]:
    """Enough for the plain table, which needs no manifest or record of a resource that is settled."""
    with store.atomically(write=False):
        settled, others = store.glance()
        labels = store.labels() if with_labels else {}
    rows = [
        Row(key, labels.get(key, {}), _columns(it, it.external_name or ""), {}, dict)
        for key, it in settled.items()
    ]
    return rows + _managed_in(others)


def _managed_in(state: Everything) -> list[Row]:
    rows, catalog = [], _catalog_for(state)
    for item in resources(state):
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


def _orphans(store: Store) -> list[Row]:
    state = store.everything(store.keys_in(Phase.ORPHANED))
    rows, catalog = [], _catalog_for(state)
    for item in resources(state):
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


def _holds(store: Store) -> list[Row]:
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


def _providers(store: Store) -> list[Row]:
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


def _configs(store: Store) -> list[Row]:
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
    desired, rows = Desired(instances=store.instances()), []
    # Only JSON and YAML show what each composes.
    children = cache(lambda: children_of(store.desired()))

    def full(instance: Instance) -> Json:
        return as_composite(desired, instance, children().get(instance.key, []))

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
        rows.append(Row(it.key, it.labels, columns, {"FILE": it.location.path}, partial(full, it)))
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
        for it, body in declared(replace(store.desired(only=()), instances=store.instances()), kind)
    ]


def _compositions(store: Store) -> list[Row]:
    def columns(spec: Json) -> dict[str, Part]:
        served = spec["compositeTypeRef"]
        return {"XR-KIND": served["kind"], "XR-APIVERSION": served["apiVersion"]}

    return _declarations(store, "Composition", columns)


def _definitions(store: Store) -> list[Row]:
    def columns(spec: Json) -> dict[str, Part]:
        return {
            "KIND": spec["names"]["kind"],
            "CLAIM": (spec.get("claimNames") or {}).get("kind", ""),
            "VERSIONS": ",".join(it["name"] for it in spec["versions"]),
        }

    return _declarations(store, DEFINITION, columns)


_TOPICS: dict[str, Callable[[Store], list[Row]]] = {
    "managed": _managed,
    "orphan": _orphans,
    "hold": _holds,
    "provider": _providers,
    "providerconfig": _configs,
    "claim": lambda store: _instances(store, lambda it: it.is_claim),
    "composite": lambda store: _instances(store, lambda it: not it.is_claim),
    "composition": _compositions,
    "xrd": _definitions,
    "compositeresourcedefinition": _definitions,
    "environmentconfig": lambda store: _declarations(store, "EnvironmentConfig", lambda _: {}),
    "function": lambda store: _declarations(store, "Function", lambda spec: {"PACKAGE": spec["package"]}),
}
