"""What Compositions get to see of the cloud.

Mostly that is what the workers last saw. A composed resource that none has looked at may exist all the
same, as after a lost state, and a render that overlooked it would strip its siblings of its values. So it is
read first.
"""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from trueup.compose.loader import Loaded
from trueup.compose.world import Seen, World
from trueup.manifests.contents import Contents
from trueup.manifests.objects import Desired, Key
from trueup.mappings import Derived
from trueup.plan.changes import Action
from trueup.plan.departures import set_out
from trueup.plan.ledger import Departure
from trueup.reconcile.observer import at_provider
from trueup.reconcile.planner import Before, Planner
from trueup.reconcile.survey import Finding, survey
from trueup.state.values import PENDING


def world_of(before: Before, planner: Planner, contents: Contents) -> World:
    vault = planner.observer.vault.preview(contents.secrets)
    return World(
        owner=planner.observer.owner or "",
        previous=before.desired,
        seen=Derived(before.statuses, partial(_seen, before)),
        secrets=vault,
    )


def confined(world: World, before: Before, deadline: float) -> World:
    """For a pull request, whose Compositions must not see the fields of what is not ours."""

    def screened(key: Key, seen: Seen) -> Seen:
        record = before.ledger.managed(key)
        is_ours = record is not None and not record.manifest.only_observes
        return seen if is_ours else replace(seen, at_provider={}, secret=None, blanked=True)

    seen = {key: screened(key, it) for key, it in world.seen.items()}
    return replace(world, seen=seen, untrusted=True, deadline=deadline)


@dataclass
class Sightings:
    """Those that were read for a render's sake. Each is kept until a worker has looked too."""

    seen: dict[Key, Seen | None] = field(default_factory=dict)
    unreadable: set[Key] = field(default_factory=set)

    def compose(self, planner: Planner, contents: Contents, before: Before, world: World) -> Loaded:
        def is_known(key: Key) -> bool:
            return key in before.statuses and before.statuses[key].ready != PENDING

        def is_wanted(key: Key) -> bool:
            return key in before.desired.resources and not is_known(key)

        self.seen = {key: it for key, it in self.seen.items() if is_wanted(key)}
        self.unreadable = set(filter(is_wanted, self.unreadable))
        by_workers: Any = world.seen

        while True:
            found = {key: it for key, it in self.seen.items() if it}
            world = replace(world, seen=ChainMap(found, by_workers), unreadable=frozenset(self.unreadable))
            loaded = planner.loader.compose(contents, world)
            unread = [key for key in _worth_reading(loaded) if not is_known(key) and key not in self.seen]
            if loaded.desired is None or not unread:
                return loaded
            findings = _read(planner.with_secrets(loaded), loaded.desired, unread, before)
            self.seen |= {key: _found(findings[key]) for key in unread}
            self.unreadable |= {key for key in unread if findings[key].failed}
            world = replace(world, stale=None, retry=False)


def _worth_reading(loaded: Loaded) -> Iterable[Key]:
    resources = loaded.desired.resources if loaded.desired else {}
    unready = dict.fromkeys(key for it in loaded.expansions.values() for key in it.unready)
    return (key for key in unready if key in resources and not resources[key].awaits)


def _read(planner: Planner, desired: Desired, keys: list[Key], before: Before) -> Mapping[Key, Finding]:
    # What has left Git is marked so, or else a resource that has only moved would seem to be another's.
    departure = Departure(commit=desired.commit, author="", time=0)
    ledger = before.after(
        set_out(planner.observer.catalog, before.ledger, before.desired, desired, departure)
    )
    known = before.outputs
    return survey(planner.observer, desired, keys, ledger, known, planner.each, planner.retrying)


def _found(finding: Finding) -> Seen | None:
    facts, decision = finding.facts, finding.decision
    if facts is None or facts.found is None or decision.risk or not (decision.usable or decision.writes):
        return None
    return Seen(
        external_name=facts.found.external_name,
        ready=facts.found.ready and decision.usable,
        at_provider=at_provider(facts.found),
        secret=None if decision.action is Action.BLOCKED else facts.manifest.connection_secret,
        connection=facts.found.connection,
    )


def _seen(before: Before, key: Key) -> Seen | None:
    status, record = before.statuses.get(key), before.ledger.managed(key)
    if status is None or status.external_name is None:
        return None
    # Only a version that has been applied is known to hold the secret that it names.
    applied = record.manifest if record else before.desired.resources[key] if status.synced.status else None
    return Seen(
        external_name=status.external_name,
        ready=bool(status.ready.status),
        at_provider=status.at_provider,
        secret=applied.connection_secret if applied else None,
    )
