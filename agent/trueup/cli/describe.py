"""`trueup describe`."""

import time
from collections.abc import Iterator, Sequence
from textwrap import indent

import typer

from trueup.catalog import Catalog
from trueup.cli.opening import open_state
from trueup.cli.options import Common
from trueup.cli.queries import Query, by_proper_name
from trueup.cli.terminal import Line, Table, line, show, table
from trueup.errors import TrueupError
from trueup.manifests.dumper import as_yaml
from trueup.manifests.plain import Json
from trueup.spelling import age, did_you_mean
from trueup.state.values import Event
from trueup.views.composites import as_composite, children_of
from trueup.views.facts import MOST_EVENTS, event_message, facts_of_instance, facts_of_resource
from trueup.views.items import as_kubernetes, resources


def describe_resource(common: Common, what: str, name: str | None, namespace: str | None) -> None:
    query, catalog = Query.parse(what, name, namespace), Catalog.installed()
    if query.name is None:
        raise typer.BadParameter("give KIND/NAME, as in bucket/logs")
    with open_state(common) as store:
        state = store.everything()
        desired, everything = state.desired, list(resources(state))
        query = by_proper_name(desired, query)
        catalog.follow(lambda: desired.plugins)
        pages = [
            list(
                _lines(facts_of_instance(desired, it), as_composite(desired, it, children), store.events(key))
            )
            for key, children in children_of(desired).items()
            if query.matches(key) and (it := desired.instances[key])
        ]
        pages += [
            list(_lines(facts_of_resource(it), as_kubernetes(catalog, it), store.events(it.key)))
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


def _lines(facts: dict[str, str], shown: Json, events: Sequence[Event]) -> Iterator[Line | Table]:
    yield table((), [[(f"{name}:", "bold"), value] for name, value in facts.items() if value])

    yield line(("\nConditions:", "bold"))
    conditions = shown["status"]["conditions"]
    yield table(
        (), [[it["type"], it["status"], it["reason"], it.get("message", "")] for it in conditions], "  "
    )
    own = {name: it for name, it in shown["status"].items() if name not in ("conditions", "removal")}
    status = ("At provider", own["atProvider"]) if "forProvider" in shown["spec"] else ("Status", own)
    for heading, value in (("Spec", shown["spec"]), status):
        if value:
            yield line((f"\n{heading}:\n", "bold"), indent(as_yaml(value).rstrip(), "  "))

    yield line(("\nEvents:", "bold"), "" if events else " none")
    rows = [
        [f"{age(time.time() - it.time)} ago", it.reason, event_message(it)] for it in events[-MOST_EVENTS:]
    ]
    yield table((), rows, "  ")
    yield line()
