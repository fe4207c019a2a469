"""Examining many resources in reference order, as if each step before had been taken. Writes nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Protocol, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from trueup.cores import on_one_core
from trueup.manifests.objects import Desired, Key
from trueup.plan.changes import Action
from trueup.plan.decide import decide
from trueup.plan.facts import Decision, Facts, blocked
from trueup.plan.ledger import Ledger
from trueup.reconcile.jobs import Sweep, lane_of
from trueup.reconcile.limits import MOST_AT_ONCE
from trueup.reconcile.listing import can_list, cleared, completed, is_enough, list_together
from trueup.reconcile.observer import Observer, Outputs, at_provider, current_record
from trueup.reconcile.review import Objection
from trueup.sdk import CloudError, Found, Throttled
from trueup.spelling import listing


@dataclass(frozen=True, kw_only=True)
class Finding:
    decision: Decision
    facts: Facts | None = None
    """None if it could not be examined."""
    failed: bool = False


T = TypeVar("T")
U = TypeVar("U")

LISTED_FROM = 10
"""Fewer of one kind are read directly, which leaves no doubt."""


class Each(Protocol):
    """`one_by_one`, or something that does the same in parallel."""

    def __call__(self, work: Callable[[T], U], items: list[T], /) -> Iterable[U]: ...


NO_RETRIES = Retrying(stop=stop_after_attempt(1), reraise=True)
PATIENT = Retrying(
    retry=retry_if_exception(lambda error: isinstance(error, Throttled) or type(error) is CloudError),
    wait=wait_random_exponential(multiplier=0.25, max=8),
    stop=lambda state: (
        state.attempt_number
        >= (10 if state.outcome and isinstance(state.outcome.exception(), Throttled) else 3)
    ),
    reraise=True,
)
"""For `trueup plan`, which has no queue to try again for it."""


def one_by_one(work: Callable[[T], U], items: list[T]) -> Iterator[U]:
    return map(work, items)


def in_parallel(work: Callable[[T], U], items: list[T], most: int = MOST_AT_ONCE) -> Iterator[U]:
    with ThreadPoolExecutor(most) as pool:
        yield from pool.map(on_one_core()(work), items)


def survey(
    observer: Observer,
    desired: Desired,
    keys: Iterable[Key],
    ledger: Ledger,
    known: Mapping[Key, Outputs],
    each: Each,
    retrying: Retrying = NO_RETRIES,
    *,
    by_list: bool = False,
) -> dict[Key, Finding]:
    """Covers `keys`, and whatever they refer to that is not `known`. Leaves in `ledger` what would be.

    With `by_list`, what a list call shows to be as Git wants it is not read again.
    """
    levels = list(_levels(desired, keys, known))
    near = {it for level in levels for key in level for it in (key, *desired.resources[key].after)}
    outputs = {key: it for key in near if (it := known.get(key))}
    findings: dict[Key, Finding] = {}
    examiner = _Examiner(observer, desired, ledger, outputs, retrying)

    for level in levels:
        for listed in (
            each(examiner.list_together, _groups(observer, desired, level, outputs)) if by_list else ()
        ):
            examiner.listed |= listed
        for key, finding in zip(level, list(each(examiner.look, level)), strict=True):
            if finding.facts and finding.facts.record is not current_record(ledger, finding.facts):
                finding = examiner.read(key)
            findings[key] = finding
            if finding.decision.record:
                ledger.put(finding.decision.record)
            if finding.facts:
                _pass_on(key, finding.facts, finding.decision, outputs)
    return findings


@dataclass
class _Examiner:
    """A fault in one provider must not stop the plan of the rest, so nothing is raised."""

    observer: Observer
    desired: Desired
    ledger: Ledger
    outputs: Mapping[Key, Outputs]
    retrying: Retrying
    listed: dict[Key, Found] = field(default_factory=dict)

    def list_together(self, group: list[Key]) -> dict[Key, Found]:
        try:
            return list_together(self.observer, group, self.desired, self.ledger, self.outputs)
        except Exception:
            # Reading each one will tell what is wrong, if anything is.
            return {}

    def look(self, key: Key) -> Finding:
        return (self._clear(key, self.listed[key]) if key in self.listed else None) or self.read(key)

    def read(self, key: Key) -> Finding:
        observer, manifest = self.observer, self.desired.resources[key]
        if missing := [target for target in manifest.after if target not in self.outputs]:
            reason = f"waits for {listing(missing)}"
            resting = manifest.paused or observer.observe_only
            return Finding(
                decision=Decision(note=reason) if resting else Decision(change=blocked(manifest, reason))
            )
        try:
            facts = self.retrying.copy()(observer.examine, key, self.desired, self.ledger, self.outputs)
        except Exception as error:
            what = "its manifest is refused" if isinstance(error, Objection) else "it could not be read"
            change = blocked(manifest, f"{what}: {observer.vault.mask(str(error))}")
            return Finding(
                decision=Decision(change=None if manifest.paused else change), failed=not manifest.paused
            )
        return Finding(decision=decide(facts), facts=facts)

    def _clear(self, key: Key, listed: Found) -> Finding | None:
        try:
            facts = self.observer.prepare(key, self.desired, self.ledger, self.outputs)
            suffices = is_enough(facts, listed) and listed.unlisted.isdisjoint(self._taken.get(key, ()))
            found = listed if suffices else self.retrying.copy()(completed, self.observer, facts, listed)
            clearance = cleared(self.observer, facts, found, self.ledger)
        except Exception:
            return None
        if clearance is None or clearance.decision.note:
            return None
        return Finding(decision=clearance.decision, facts=clearance.facts)

    @cached_property
    def _taken(self) -> Mapping[Key, set[str]]:
        return self.desired.taken()


def _levels(desired: Desired, keys: Iterable[Key], known: Mapping[Key, Outputs]) -> Iterator[list[Key]]:
    wanted = set(keys)
    pending = list(wanted)
    while pending:
        targets = {
            it for it in desired.resources[pending.pop()].after if it not in wanted and it not in known
        }
        wanted |= targets
        pending += targets
    graph = TopologicalSorter({key: wanted.intersection(desired.resources[key].after) for key in wanted})
    graph.prepare()
    while level := sorted(graph.get_ready()):
        yield level
        graph.done(*level)


def _groups(
    observer: Observer, desired: Desired, level: list[Key], outputs: Mapping[Key, Outputs]
) -> list[list[Key]]:
    """Those that are worth listing together. One that waits for a create has nothing to be compared with."""
    groups = defaultdict(list)
    for manifest in map(desired.resources.__getitem__, level):
        is_resolved = all(target in outputs and outputs[target].exists for target in manifest.after)
        if is_resolved and can_list(observer.catalog[manifest.kind_id].kind):
            groups[Sweep(manifest.kind_id, lane_of(observer.catalog, manifest))].append(manifest.key)
    return [group for group in groups.values() if len(group) >= LISTED_FROM]


def _pass_on(key: Key, facts: Facts, decision: Decision, outputs: dict[Key, Outputs]) -> None:
    if decision.action is Action.CREATE:
        # What is made again under the same name mostly has the same id and ARN as before.
        same = outputs.get(key) if not facts.kind.named_by_cloud else None
        name = facts.kind.foreseen_name(facts.resource)
        outputs[key] = Outputs(external_name=name, at_provider=same.at_provider if same else {}, exists=False)
    elif facts.unplanned:
        outputs.setdefault(key, Outputs(external_name=facts.place.name))
    elif facts.found and (decision.usable or decision.writes):
        outputs[key] = Outputs(
            external_name=facts.found.external_name,
            at_provider=at_provider(facts.found),
            adopted=decision.action is Action.ADOPT and bool(decision.writes),
        )
    elif not decision.usable:
        outputs.pop(key, None)
