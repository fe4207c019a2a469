"""Judging by a list call, for drift checks and plans alike. A list may lag, so it only clears resources."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from trueup.catalog import AnyKind
from trueup.manifests.objects import Desired, Key
from trueup.plan.decide import decide
from trueup.plan.facts import Decision, Facts
from trueup.plan.ledger import Ledger
from trueup.reconcile.observer import Observer, Outputs
from trueup.sdk import Found, Kind


class Clearance(NamedTuple):
    facts: Facts
    decision: Decision


def can_list(kind: AnyKind) -> bool:
    return type(kind).observe is not Kind.observe


def list_together(
    observer: Observer, keys: Iterable[Key], desired: Desired, ledger: Ledger, outputs: Mapping[Key, Outputs]
) -> dict[Key, Found]:
    """What one listing shows of resources that share a kind and a lane. `outputs` has their targets."""
    located = {key: observer.locate(desired.resources[key], ledger, outputs) for key in keys}
    named = {key: it for key, it in located.items() if it.place.name}
    if not named:
        return {}
    manifest = desired.resources[next(iter(named))]
    cloud = observer.cloud(manifest.kind_id, manifest.config)
    listed = observer.catalog[manifest.kind_id].kind.observe(cloud, [it.resource for it in named.values()])
    return {key: found for key, it in named.items() if (found := listed.get(it.place.name or ""))}


def is_enough(facts: Facts, listed: Found) -> bool:
    """Whether the list has every field that the resource is held to."""
    if not listed.unlisted:
        return True
    record = facts.record
    if facts.manifest.only_observes or (record and record.finishing):
        return False
    claimed = (claim.path[0] for claim in record.claims) if record else ()
    return listed.unlisted.isdisjoint([*facts.values, *claimed])


def completed(observer: Observer, facts: Facts, listed: Found) -> Found | None:
    manifest = facts.manifest
    return facts.kind.read_rest(observer.cloud(manifest.kind_id, manifest.config), facts.resource, listed)


def cleared(observer: Observer, facts: Facts, found: Found | None, ledger: Ledger) -> Clearance | None:
    """None if there is anything to do or to doubt, and so the resource has to be read directly."""
    # Whose a part is follows from its parent, which only a direct read looks at.
    if found is None or not found.ready or (facts.record is None and facts.kind.schema.parent):
        return None
    facts = observer.with_found(facts, found, ledger)
    decision = decide(facts)
    return None if decision.change or decision.trouble or decision.writes else Clearance(facts, decision)
