"""Examining many resources in reference order, as if each step before had been taken. Writes nothing."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from graphlib import TopologicalSorter

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from trueup.manifests.objects import Desired, Key
from trueup.plan.changes import Action
from trueup.plan.decide import decide
from trueup.plan.facts import Decision, Facts, blocked
from trueup.plan.ledger import Ledger
from trueup.reconcile.limits import MOST_AT_ONCE
from trueup.reconcile.observer import Observer, Outputs, at_provider, current_record
from trueup.sdk import CloudError, Throttled
from trueup.spelling import listing


@dataclass(frozen=True, kw_only=True)
class Finding:
    decision: Decision
    facts: Facts | None = None
    """None if it could not be examined."""
    failed: bool = False


Examine = Callable[[Key], Finding]
Each = Callable[[Examine, list[Key]], Iterable[Finding]]
"""`map`, or something that does the same in parallel."""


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


def in_parallel(examine: Examine, keys: list[Key], most: int = MOST_AT_ONCE) -> Iterator[Finding]:
    with ThreadPoolExecutor(most) as pool:
        yield from pool.map(examine, keys)


def survey(
    observer: Observer,
    desired: Desired,
    keys: Iterable[Key],
    ledger: Ledger,
    known: Mapping[Key, Outputs],
    each: Each,
    retrying: Retrying = NO_RETRIES,
) -> dict[Key, Finding]:
    """Covers `keys`, and whatever they refer to that is not `known`. Leaves in `ledger` what would be."""
    outputs = dict(known)
    findings: dict[Key, Finding] = {}

    def examine(key: Key) -> Finding:
        manifest = desired.resources[key]
        missing = [target for target in manifest.after if target not in outputs]
        try:
            facts = None if missing else retrying.copy()(observer.examine, key, desired, ledger, outputs)
        except Exception as error:  # A fault in one provider must not stop the plan of the rest.
            change = blocked(manifest, f"it could not be read: {observer.vault.mask(str(error))}")
            return Finding(
                decision=Decision(change=None if manifest.paused else change), failed=not manifest.paused
            )
        if facts:
            return Finding(decision=decide(facts), facts=facts)
        reason = f"waits for {listing(missing)}"
        resting = manifest.paused or observer.observe_only
        return Finding(
            decision=Decision(note=reason) if resting else Decision(change=blocked(manifest, reason))
        )

    for level in _levels(desired, keys, known):
        for key, finding in zip(level, list(each(examine, level)), strict=True):
            if finding.facts and finding.facts.record is not current_record(ledger, finding.facts):
                finding = examine(key)
            findings[key] = finding
            if finding.decision.record:
                ledger.put(finding.decision.record)
            if finding.facts:
                _pass_on(key, finding.facts, finding.decision, outputs)
    return findings


def _levels(desired: Desired, keys: Iterable[Key], known: Mapping[Key, Outputs]) -> Iterator[list[Key]]:
    wanted = set(keys)
    for key in reversed(list(desired.resources)):
        if key in wanted:
            wanted.update(target for target in desired.resources[key].after if target not in known)
    graph = TopologicalSorter({key: wanted.intersection(desired.resources[key].after) for key in wanted})
    graph.prepare()
    while level := sorted(graph.get_ready()):
        yield level
        graph.done(*level)


def _pass_on(key: Key, facts: Facts, decision: Decision, outputs: dict[Key, Outputs]) -> None:
    if decision.action is Action.CREATE:
        # What is made again under the same name mostly has the same id and ARN as before.
        same = outputs.get(key) if not facts.kind.named_by_cloud else None
        name = None if facts.kind.named_by_cloud else facts.resource.external_name or facts.place.name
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
