"""The one planner: from what was, to what a commit asks for.

`trueup plan` has it examine every resource. The running agent has it examine only those on which a
removal depends, and leaves each of the rest to a worker, which asks `decide` in the same way.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from tenacity import Retrying

from trueup.compose.loader import Loaded, Loader
from trueup.manifests.objects import Desired, Key
from trueup.manifests.problems import Problem
from trueup.mappings import Derived
from trueup.plan.changes import Action, Change, Plan, dangerous_first
from trueup.plan.consent import why_kept
from trueup.plan.departures import gone_without_record, set_out
from trueup.plan.holds import (
    HeldStep,
    adoption_of,
    creation_of,
    deletion_of,
    held_adoption,
    held_creation,
    held_return,
    held_update,
    hold_over,
    update_of,
)
from trueup.plan.ledger import Departure, Ledger, Phase, Record
from trueup.plan.removals import (
    Removal,
    describe_removal,
    hold_deletions,
    hold_replacement,
    missing_configs,
    missing_plugins,
    predecessors,
)
from trueup.reconcile.books import outputs_of
from trueup.reconcile.connections import Connections
from trueup.reconcile.history import History, Unreadable
from trueup.reconcile.observer import Observer, Outputs
from trueup.reconcile.survey import NO_RETRIES, Each, Finding, one_by_one, survey
from trueup.source.snapshot import Commit, Trail
from trueup.spelling import listing
from trueup.state.values import Status


@dataclass(frozen=True, kw_only=True)
class Before:
    desired: Desired = field(default_factory=Desired)
    ledger: Ledger = field(default_factory=Ledger)
    """Never changed. A plan works on a copy."""
    holds: Mapping[str, HeldStep] = field(default_factory=dict)
    statuses: Mapping[Key, Status] = field(default_factory=dict)

    @property
    def outputs(self) -> Mapping[Key, Outputs]:
        return Derived(self.statuses, lambda key: outputs_of(self.statuses, [key]).get(key))

    def is_unapplied(self, key: Key) -> bool:
        """Whether no worker has got to the manifest since it last changed."""
        return key in self.statuses and not self.statuses[key].located

    def after(self, records: Iterable[Record]) -> Ledger:
        ledger = self.ledger.copy()
        for record in records:
            ledger.put(record)
        return ledger


@dataclass(frozen=True, kw_only=True)
class Proposal:
    plan: Plan
    problems: tuple[Problem, ...]
    """Errors that only the state could reveal. Any one refuses the commit."""
    records: tuple[Record, ...]
    """Those that this commit orphans, sets leaving, moves or restores."""
    holds: Mapping[str, HeldStep]
    """All that are held or approved afterwards."""
    trailers: frozenset[str]
    """Approvals in the commits that nothing has used."""


@dataclass(frozen=True, kw_only=True)
class Planner:
    observer: Observer
    loader: Loader
    max_deletes: int
    each: Each = one_by_one
    retrying: Retrying = NO_RETRIES

    def with_secrets(self, loaded: Loaded) -> "Planner":
        """A planner that sees a commit's plain and composed Secrets, without their being kept."""
        vault = self.observer.vault.preview(loaded.secrets, loaded.composed_secrets, loaded.fields)
        connections = Connections(vault, self.observer.clock) if loaded.secrets else self.observer.connections
        catalog = self.observer.catalog.with_plugins(loaded.desired.plugins if loaded.desired else ())
        observer = replace(self.observer, catalog=catalog, vault=vault, connections=connections)
        return replace(self, observer=observer)

    def plan(
        self,
        before: Before,
        loaded: Loaded,
        commit: Commit,
        trail_from: Callable[[str], Trail],
        *,
        everything: bool,
        also: Collection[Key] = (),
    ) -> Proposal:
        """Short of `everything`, it examines what a removal depends on, and `also`."""
        desired = loaded.desired
        assert desired is not None
        history = History(self.loader, loaded.world, desired, cache(trail_from))
        departure = Departure(commit=commit.id, author=commit.author, time=self.observer.clock())
        provisional = set_out(self.observer.catalog, before.ledger, before.desired, desired, departure)
        ledger = before.after(provisional)
        leaving = [it for it in provisional if it.phase is Phase.LEAVING and not it.purging]
        feared = self._feared_losses(before, desired)
        kinds = {record.place.kind_id for record in leaving} | feared.keys()
        unrecorded = ledger.unrecorded(desired.resources) if kinds else ()
        arrivals = [key for key in unrecorded if desired.resources[key].kind_id in kinds]

        def known(key: Key) -> Outputs | None:
            manifest = desired.resources.get(key)
            holds_still = manifest and (everything or manifest == before.desired.resources.get(key))
            return before.outputs.get(key) if holds_still else None

        findings = survey(
            self.observer,
            desired,
            desired.resources if everything else [*arrivals, *also],
            ledger,
            Derived(before.statuses, known),
            self.each,
            self.retrying,
            by_list=everything,
        )

        # What an arrival has claimed has moved. The rest is really removed.
        removals = [self._judge(it, before, desired, history) for it in leaving if ledger.get(it.id) is it]
        for removal in removals:
            if removal.kept_because and removal.record.departure:
                departure = replace(removal.record.departure, note=removal.kept_because)
                ledger.put(replace(removal.record, phase=Phase.ORPHANED, departure=departure))

        holds, trailers = self._hold(
            before, desired, ledger, removals, arrivals, findings, feared, history.approvals()
        )
        changes = [
            *self._removal_changes(removals, desired, ledger, holds),
            *_changes(findings, removals, holds),
            *_troubled_composites(desired),
        ]
        return Proposal(
            plan=Plan(
                commit=desired.commit,
                changes=dangerous_first(changes),
                hold=hold_over(holds.values()),
                notes=(*_notes(findings), *_composite_notes(desired)),
                unchanged=sum(finding.decision.change is None for finding in findings.values()),
                unread=sum(finding.failed for finding in findings.values()),
            ),
            problems=(
                *missing_configs(before.desired, desired, removals),
                *missing_plugins(
                    self.observer.catalog, before.desired, loaded.as_written or desired, removals
                ),
            ),
            records=tuple(_rebound(before.ledger, provisional, findings, ledger)),
            holds=holds,
            trailers=trailers,
        )

    def _feared_losses(self, before: Before, desired: Desired) -> dict[str, HeldStep]:
        """By kind, a reason to hold a create that comes from a manifest which leaves with no record."""
        steps = {}
        for manifest in gone_without_record(before.desired, desired, before.ledger):
            key, secret = manifest.key, manifest.connection_secret
            if step := before.holds.get(creation_of(key)):
                # A rename must not be a way around the hold.
                steps[manifest.kind_id] = step
            elif secret and self.observer.vault.holder(secret) and not manifest.only_observes:
                # It exists, though a state that was lost has yet to learn that again.
                reason = f"creates an empty {key.kind} while {key} is removed"
                steps[manifest.kind_id] = held_creation(key, reason, before.desired.commit)
        return steps

    def _judge(self, record: Record, before: Before, desired: Desired, history: History) -> Removal:
        last_accepted = history.previous.resources.get(record.key)
        lagging = last_accepted is not None and (
            last_accepted != record.manifest or before.is_unapplied(record.key)
        )
        starts = {history.previous.commit, record.commit} if lagging else {history.previous.commit}
        composed = (last_accepted or record.manifest).composed
        root = composed.root if composed and last_accepted else None
        if root and (behind := history.previous.instances[root].behind):
            starts.add(behind)
        kind = self.observer.catalog[record.place.kind_id].kind
        later = (file for start in sorted(starts) for file in history.versions(start, root))
        try:
            kept_because = why_kept(record, kind, last_accepted, later)
        except Unreadable as error:
            kept_because = f"a version before its removal cannot be read ({error})"
        by_itself = root is not None and not desired.changes_inputs(history.previous, root)
        traced = bool(kept_because) or (not by_itself and all(history.descends(start) for start in starts))
        return Removal(record=record, kept_because=kept_because, traced=traced, new=last_accepted is not None)

    def _hold(
        self,
        before: Before,
        desired: Desired,
        ledger: Ledger,
        removals: Sequence[Removal],
        arrivals: Sequence[Key],
        findings: Mapping[Key, Finding],
        feared: Mapping[str, HeldStep],
        trailers: frozenset[str],
    ) -> tuple[dict[str, HeldStep], frozenset[str]]:
        catalog = self.observer.catalog
        holds, trailers = _release(dict(before.holds), trailers)
        exist = {key for key, finding in findings.items() if finding.facts and finding.facts.found}
        pending = {deletion_of(it.record) for it in removals if not it.kept_because and not it.new}
        holds = {
            subject: step
            for subject, step in holds.items()
            if subject in pending
            or (step.action is Action.CREATE and step.key in desired.resources and step.key not in exist)
            or (step.action is Action.ADOPT and _names_the_same(before.desired, desired, step.key))
            or (step.action is Action.UPDATE and _still_stands(step, before, desired, findings.get(step.key)))
        }

        for subject, step in holds.items():
            was, now = before.desired.resources.get(step.key), desired.resources.get(step.key)
            if step.action is Action.CREATE and was and now and was.cloud_name != now.cloud_name:
                holds[subject] = replace(step, approved=False, commit=f"{step.commit}/{now.cloud_name}")

        steps = list(hold_deletions(catalog, removals, desired, ledger, holds, self.max_deletes))
        for key in arrivals:
            manifest = desired.resources[key]
            creates = (manifest.may("Create") or manifest.paused) and key not in exist
            kind = catalog[manifest.kind_id].kind
            if not creates or not kind.keeps_data(manifest.values):
                continue
            if replaced := predecessors(removals, kind, manifest):
                steps.append(hold_replacement(key, replaced))
                if predecessors((it for it in removals if it.new), kind, manifest):
                    # Whatever was approved for it before, this is another loss.
                    holds.pop(creation_of(key), None)
            elif (fear := feared.get(manifest.kind_id)) and key not in before.desired.resources:
                steps.append(replace(fear, subject=creation_of(key), key=key, approved=False))
        for step in (*steps, *_risky_steps(findings)):
            holds.setdefault(step.subject, step)
        return _release(holds, trailers)

    def _removal_changes(
        self, removals: Sequence[Removal], desired: Desired, ledger: Ledger, holds: Mapping[str, HeldStep]
    ) -> Iterator[Change]:
        for removal in removals:
            change = describe_removal(self.observer.catalog, removal, desired, ledger)
            # After a move that no worker has finished, the version last applied has another key.
            yield replace(change, key=removal.record.key, held=_is_held(holds, deletion_of(removal.record)))


def _release(
    holds: dict[str, HeldStep], trailers: frozenset[str]
) -> tuple[dict[str, HeldStep], frozenset[str]]:
    hold = hold_over(holds.values())
    if hold is None or hold.id not in trailers:
        return holds, trailers
    return {subject: replace(step, approved=True) for subject, step in holds.items()}, trailers - {hold.id}


def _risky_steps(findings: Mapping[Key, Finding]) -> Iterator[HeldStep]:
    for key, finding in findings.items():
        risk, facts = finding.decision.risk, finding.facts
        if facts and risk:
            yield held_adoption(facts, risk) if facts.found else held_return(key, risk, facts.record)
        if facts and finding.decision.losses:
            yield held_update(facts, finding.decision.losses)


def _still_stands(step: HeldStep, before: Before, desired: Desired, finding: Finding | None) -> bool:
    """Whether a held update does. An approval must not lie in wait while Git asks for something else."""
    now = desired.resources.get(step.key)
    if now is None or (before.holds[step.subject].approved and now != before.desired.resources.get(step.key)):
        return False
    if finding and finding.facts and not finding.facts.unplanned:
        return held_update(finding.facts, finding.decision.losses).commit == step.commit
    return True


def _is_held(holds: Mapping[str, HeldStep], subject: str) -> bool:
    return subject in holds and not holds[subject].approved


def _changes(
    findings: Mapping[Key, Finding], removals: Sequence[Removal], holds: Mapping[str, HeldStep]
) -> Iterator[Change]:
    orphaned = [removal for removal in removals if removal.kept_because]
    for key, finding in findings.items():
        change, facts = finding.decision.change, finding.facts
        if change is None:
            continue
        old = (
            predecessors(orphaned, facts.kind, facts.manifest)
            if facts and change.action is Action.CREATE
            else []
        )
        warning = f"it will be new and empty, and stand beside the orphaned {listing(it.key for it in old)}"
        held = any(_is_held(holds, subject(key)) for subject in (creation_of, adoption_of, update_of))
        yield replace(change, held=held, warnings=(warning, *change.warnings) if old else change.warnings)


def _troubled_composites(desired: Desired) -> Iterator[Change]:
    for key, it in desired.instances.items():
        if it.trouble:
            yield Change(
                action=Action.BLOCKED, key=key, api_version=it.api_version, reason=it.trouble, composite=key
            )


def _names_the_same(previous: Desired, desired: Desired, key: Key) -> bool:
    was, now = previous.resources.get(key), desired.resources.get(key)
    return bool(was and now and was.external_name == now.external_name and now.composed)


def _notes(findings: Mapping[Key, Finding]) -> Iterator[str]:
    for key, finding in sorted(findings.items()):
        decision, manifest = finding.decision, finding.facts and finding.facts.manifest
        if decision.note:
            yield f"{key}{' is paused, and' if manifest and manifest.paused else ''} {decision.note}"
        if decision.trouble:
            yield f"{key}: {decision.trouble}"


def _composite_notes(desired: Desired) -> Iterator[str]:
    noted = (it for it in desired.instances.values() if it.paused or it.uncertain or it.warnings)
    for it in sorted(noted, key=lambda it: it.key):
        key = it.key
        if it.paused:
            yield f"{key} is paused, so it is not rendered"
        elif it.uncertain and not it.trouble:
            yield f"{key} may compose more once its first resources exist; that cannot be foreseen"
        yield from (f"{it.root}: {warning}" for warning in (() if it.is_claim else it.warnings))


def _rebound(
    earlier: Ledger, provisional: Sequence[Record], findings: Mapping[Key, Finding], ledger: Ledger
) -> Iterator[Record]:
    examined = (earlier.get(it.decision.record.id) for it in findings.values() if it.decision.record)
    for first in {it.id: it for it in (*examined, *provisional) if it}.values():
        was = earlier.get(first.id)
        assert was is not None
        # An orphan that returns is left to its worker, which checks that it is still ours.
        now = first if first.phase is Phase.ORPHANED else ledger.get(was.id)
        if now is None or (now.key, now.phase, now.departure) == (was.key, was.phase, was.departure):
            continue
        if now.phase is Phase.MANAGED:
            yield replace(was.answering_to(now.key), commit=now.commit if now.key == was.key else was.commit)
        else:
            yield now
