"""Drift checks by list call. A list may lag, so it only clears resources; suspects are read directly."""

from collections.abc import Sequence

from trueup.catalog import AnyKind
from trueup.manifests.objects import Key
from trueup.plan.decide import decide
from trueup.plan.facts import Facts
from trueup.reconcile import conditions
from trueup.reconcile.books import Books, outputs_of
from trueup.reconcile.observer import Observer
from trueup.reconcile.writer import connection_details
from trueup.sdk import Found, Kind


def can_list(kind: AnyKind) -> bool:
    return type(kind).observe is not Kind.observe


def suspects(books: Books, observer: Observer, keys: Sequence[Key]) -> list[Key]:
    """Those of `keys`, which share a kind and a lane, that one listing cannot clear."""
    with books.lock:
        desired = books.desired
        keys = [key for key in keys if key in desired.resources]
        outputs = {key: outputs_of(books.statuses, desired.resources[key].after) for key in keys}
    resolvable = [
        key
        for key in keys
        if len(outputs[key]) == len(desired.resources[key].after) and not desired.resources[key].awaits
    ]
    prepared = [observer.prepare(key, desired, books.ledger, outputs[key]) for key in resolvable]
    if not prepared:
        return list(keys)

    first = prepared[0]
    cloud = observer.cloud(first.manifest.kind_id, first.manifest.config)
    listed = first.kind.observe(cloud, [facts.resource for facts in prepared if facts.place.name])
    clear = {
        facts.manifest.key
        for facts in prepared
        if (found := listed.get(facts.place.name or "")) and _is_as_recorded(books, observer, facts, found)
    }
    return [key for key in keys if key not in clear]


def _is_as_recorded(books: Books, observer: Observer, facts: Facts, found: Found) -> bool:
    facts = observer.with_found(facts, found, books.ledger)
    decision, key, secret = decide(facts), facts.manifest.key, facts.manifest.connection_secret
    if decision.change or decision.trouble or not found.ready or decision.record not in (None, facts.record):
        return False
    status = books.status_after(key, conditions.synced(decision.note), conditions.AVAILABLE, facts.found)
    published = not secret or observer.vault.is_published(secret, connection_details(facts, found, decision))
    return published and status == books.statuses.get(key)
