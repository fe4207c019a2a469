"""`trueup describe`."""

import time
from collections.abc import Iterator, Sequence
from textwrap import indent

import typer
from rich.text import Text

from trueup.catalog import Catalog
from trueup.cli.composites import as_composite, by_proper_name, children_of
from trueup.cli.get import as_yaml
from trueup.cli.items import Item, Query, as_kubernetes, resources
from trueup.cli.opening import open_state
from trueup.cli.options import Common
from trueup.cli.terminal import line, show, table
from trueup.errors import TrueupError
from trueup.manifests.objects import Desired, Instance, Key, Managed
from trueup.manifests.plain import Json
from trueup.spelling import age, did_you_mean, listing
from trueup.state.values import Event

MOST_EVENTS = 30


def describe_resource(common: Common, what: str, name: str | None, namespace: str | None) -> None:
    query, catalog = Query.parse(what, name, namespace), Catalog.installed()
    if query.name is None:
        raise typer.BadParameter("give KIND/NAME, as in bucket/logs")
    with open_state(common) as store:
        desired, everything = store.desired(), list(resources(store))
        query = by_proper_name(desired, query)
        pages = [
            list(_lines(_of_instance(desired, it), as_composite(desired, it, children), store.events(key)))
            for key, children in children_of(desired).items()
            if query.matches(key) and (it := desired.instances[key])
        ]
        pages += [
            list(_lines(_of_resource(it), as_kubernetes(catalog, it), store.events(it.key)))
            for it in everything
            if query.matches(it.key)
        ]
    if not pages:
        names = [f"{key.kind}/{key.name}" for key in (*desired.instances, *(it.key for it in everything))]
        raise TrueupError(
            f"there is no {query}{did_you_mean(str(query), names) or '; see `trueup get managed`'}"
        )
    for page in pages:
        show(page)


def _of_object(key: Key, it: Managed | Instance) -> dict[str, str]:
    return {
        "Name": key.name,
        "Namespace": key.namespace,
        "Kind": f"{key.kind} ({it.api_version})",
        "File": f"{it.location.path}:{it.location.line}",
        "Composed for": str(it.composed.root) if it.composed else "",
        "Labels": ", ".join(f"{name}={value}" for name, value in it.labels.items()),
    }


def _of_instance(desired: Desired, instance: Instance) -> dict[str, str]:
    own = [
        it
        for it in desired.resources.values()
        if it.composed and instance.key in (a.key for a in it.composed.lineage)
    ]
    doomed = [it.key for it in own if not it.refuses_deletion]
    fate = f"it deletes {listing(doomed, 12)}" if doomed else "its resources are orphaned"
    return _of_object(instance.key, instance) | {"Composition": instance.composition, "If removed": fate}


def _of_resource(item: Item) -> dict[str, str]:
    manifest, record = item.manifest, item.record
    kept = manifest.refuses_deletion
    return _of_object(item.key, manifest) | {
        "External name": item.cloud_id,
        "Account": record.place.account if record else "",
        "Region": record.place.region if record else "",
        "Applied from": record.commit[:12] if record else "",
        "Refers to": ", ".join(map(str, manifest.after)),
        "If removed": "" if record and record.departure else "it is orphaned" if kept else "it is deleted",
        "Removed": f"in {it.commit[:12]} {it.author}".strip() if record and (it := record.departure) else "",
    }


def _lines(facts: dict[str, str], shown: Json, events: Sequence[Event]) -> Iterator[Text]:
    yield from table((), [[(f"{name}:", "bold"), value] for name, value in facts.items() if value])

    yield line(("\nConditions:", "bold"))
    conditions = shown["status"]["conditions"]
    yield from table(
        (), [[it["type"], it["status"], it["reason"], it.get("message", "")] for it in conditions], "  "
    )
    own = {name: it for name, it in shown["status"].items() if name not in ("conditions", "removal")}
    status = ("At provider", own["atProvider"]) if "forProvider" in shown["spec"] else ("Status", own)
    for heading, value in (("Spec", shown["spec"]), status):
        if value:
            yield line((f"\n{heading}:\n", "bold"), indent(as_yaml(value).rstrip(), "  "))

    yield line(("\nEvents:", "bold"), "" if events else " none")
    rows = [[f"{age(time.time() - it.time)} ago", it.reason, _message(it)] for it in events[-MOST_EVENTS:]]
    yield from table((), rows, "  ")
    yield line()


def _message(event: Event) -> str:
    fields = event.change.fields if event.change and event.reason in ("Updated", "Adopted", "Moved") else ()
    return event.message + (f" ({', '.join(field.path for field in fields)})" if fields else "")
