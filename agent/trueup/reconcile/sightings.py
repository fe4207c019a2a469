"""What Compositions get to see of the cloud.

Mostly that is what the workers last saw. A composed resource that none has looked at may exist all the
same, as after a lost state, and a render that overlooked it would strip its siblings of its values. So it is
read first.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from trueup.compose.loader import Loaded
from trueup.compose.world import Seen, World
from trueup.manifests.contents import Contents
from trueup.manifests.objects import Desired, Key
from trueup.plan.changes import Action
from trueup.plan.departures import set_out
from trueup.plan.ledger import Departure, Ledger
from trueup.reconcile.observer import at_provider
from trueup.reconcile.planner import Before, Planner
from trueup.reconcile.survey import Finding, survey
from trueup.state.values import PENDING


def world_of(before: Before, planner: Planner, contents: Contents) -> World:
    vault = planner.observer.vault.preview(contents.secrets)
    return World(
        owner=planner.observer.owner or "", previous=before.desired, seen=_seen(before), secrets=vault
    )


def confined(world: World, before: Before, deadline: float) -> World:
    """For a pull request, whose Compositions must not see the fields of what is not ours."""
    ledger = Ledger(before.records)

    def screened(key: Key, seen: Seen) -> Seen:
        record = ledger.managed(key)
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
        known = {key for key, status in before.statuses.items() if status.ready != PENDING}
        wanted = before.desired.resources.keys() - known
        self.seen = {key: it for key, it in self.seen.items() if key in wanted}
        self.unreadable &= wanted

        while True:
            found = {key: it for key, it in self.seen.items() if it}
            world = replace(world, seen={**world.seen, **found}, unreadable=frozenset(self.unreadable))
            loaded = planner.loader.compose(contents, world)
            unread = [key for key in _worth_reading(loaded) if key not in known and key not in self.seen]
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
    ledger = Ledger(set_out(planner.observer.catalog, before.records, before.desired, desired, departure))
    known = {key: it for key, it in before.outputs.items() if key in desired.resources}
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


def _seen(before: Before) -> dict[Key, Seen]:
    ledger, seen = Ledger(before.records), {}
    for key, status in before.statuses.items():
        if status.external_name is not None:
            record = ledger.managed(key)
            # Only a version that has been applied is known to hold the secret that it names.
            applied = (
                record.manifest if record else before.desired.resources[key] if status.synced.status else None
            )
            seen[key] = Seen(
                external_name=status.external_name,
                ready=bool(status.ready.status),
                at_provider=status.at_provider,
                secret=applied.connection_secret if applied else None,
            )
    return seen
