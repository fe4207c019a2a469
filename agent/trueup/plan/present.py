"""What to do about a resource that Git wants and the cloud has."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from trueup.manifests.objects import (
    EXTERNAL_NAME_ANNOTATION,
    OWNER_TAG,
    RESOURCE_TAG,
    TAKE_OVER_ANNOTATION,
)
from trueup.plan.absent import first_record, secret_conflict
from trueup.plan.changes import Action, Change, FieldDiff
from trueup.plan.diff import Leaf, claims_for, differences, given_back, leaves
from trueup.plan.facts import Decision, Facts, blocked
from trueup.plan.ledger import Phase, Record
from trueup.plan.ownership import Standing, marks, resource_mark, standing, tag_of
from trueup.plan.secret_fields import changed_secrets, lost_secrets, sent_secrets
from trueup.sdk import FieldChange, Found, Loss, format_path, get_path, with_path
from trueup.spelling import listing

SCHEDULED_DELETION = "scheduledDeletion"

_REASONS = {
    frozenset({False}): "changed in Git",
    frozenset({True}): "drift",
    frozenset({False, True}): "changed in Git, and drift",
}


def decide_present(facts: Facts, found: Found) -> Decision:
    manifest = facts.manifest
    if manifest.paused or manifest.only_observes or facts.observe_only:
        return _observe(facts, found)

    whose = standing(facts.owner, facts.kind, found, facts.record, facts.parent)
    if reason := _not_ours(facts, whose) or secret_conflict(facts):
        # Once it has been another owner's, our intent no longer stands in for a mark.
        lapsed = facts.record and facts.record.finishing and whose.other
        return Decision(
            change=blocked(manifest, reason),
            record=replace(facts.record.answering_to(manifest.key), finishing=False)
            if facts.record and lapsed
            else None,
        )

    changes = changes_wanted(facts, found)
    if found.deletion_due:
        changes.append(FieldChange(path=(SCHEDULED_DELETION,), old=found.deletion_due, new=None))
    unfinished = found.unfinished if facts.record and facts.record.finishing else ()
    changes += [it for it in unfinished if all(it.path != change.path for change in changes)]
    may_write = manifest.may("Update") or bool(facts.record and facts.record.finishing)
    if may_write and (fixed := [change for change in changes if change.immutable]):
        return _refuse_replacement(facts, found, whose, fixed)

    marking = list(_marking(facts, found)) if may_write else []
    writes = (*changes, *marking) if may_write else ()
    record = _sighted(facts, found)
    if may_write:
        # What our own resource had before we first set a field is known only if we saw it then.
        before = _without_secrets(facts, found) if facts.record or not whose.ours else None
        record = replace(record, claims=claims_for(facts.kind.schema, facts.values, record.claims, before))
    change = _describe(facts, found, whose, changes if may_write else [], marking)
    losses = _losses(facts, found) if writes else ()
    if change and losses:
        change = replace(change, warnings=(*(f"it {loss.what}" for loss in losses), *change.warnings))
    return Decision(
        change=change,
        losses=losses,
        risk=_unmarked(facts, whose) if change and change.action is Action.ADOPT else None,
        record=record if writes else _applied(facts, record, release=may_write),
        writes=writes,
        usable=not (unfinished or any(change.path[-1] == OWNER_TAG for change in marking)),
        note=_note(changes) if not may_write else "; ".join(_outgrown(facts, found)),
        trouble=lost_secrets(facts),
    )


def _losses(facts: Facts, found: Found) -> tuple[Loss, ...]:
    """Safety rule 4. What goes missing as the manifest changes may only be looked for in another place."""
    is_unchanged = facts.record is not None and facts.record.manifest == facts.manifest
    return tuple(it for it in found.losses if not (it.vanished and is_unchanged))


def _unmarked(facts: Facts, whose: Standing) -> str | None:
    """Safety rule 4. Compositions give new resources an external name too, so it says nothing of intent."""
    composed = facts.manifest.composed
    if composed is None or whose.ours or whose.other:
        return None
    return f"{composed.root} adopts the {facts.kind.name} {facts.place.name}, which exists unmarked"


def _without_secrets(facts: Facts, found: Found) -> Found:
    """A placeholder must never become the value that a field goes back to."""
    values = found.values
    for it in (*facts.manifest.concealed, *(facts.record.concealed if facts.record else ())):
        values = with_path(values, it.path, None)
    return replace(found, values=values)


def _observe(facts: Facts, found: Found) -> Decision:
    """No write, so no question of ownership. A record that exists follows the manifest all the same."""
    manifest, record = facts.manifest, facts.record
    own = found.changes
    note = _note(differences(leaves(facts.kind.schema, facts.values), found) if own is None else list(own))
    if manifest.paused or facts.observe_only:
        return Decision(
            usable=True, note=note, trouble="" if manifest.paused else secret_conflict(facts) or ""
        )
    if reason := secret_conflict(facts):
        return Decision(change=blocked(manifest, reason))
    if record is None:
        return Decision(usable=True, note=note)
    # Until our create has left its mark, the intent is all that shows it to be ours.
    finishing = record.finishing and any(_marking(facts, found))
    followed = _applied(facts, record.answering_to(manifest.key), release=False)
    return Decision(
        change=_describe(facts, found, Standing(True), [], []),
        record=replace(followed, finishing=finishing),
        usable=True,
        note=note,
    )


def _not_ours(facts: Facts, whose: Standing) -> str | None:
    manifest, name = facts.manifest, facts.found.external_name if facts.found else ""
    if whose.other and whose.other != manifest.takes_over_from:
        return (
            f"{facts.place.name} belongs to the owner {whose.other!r} and is left alone;"
            f" to take it over, annotate the manifest `{TAKE_OVER_ANNOTATION}: {whose.other}`"
        )
    if not whose.ours and not whose.other and not manifest.external_name:
        return (
            f"{facts.place.name} already exists and is not marked as ours;"
            f" to adopt it, annotate the manifest `{EXTERNAL_NAME_ANNOTATION}: {name}`"
        )
    return None


def changes_wanted(facts: Facts, found: Found) -> list[FieldChange]:
    schema, record = facts.kind.schema, facts.record
    if found.changes is not None:
        return [*found.changes, *changed_secrets(facts)]
    wanted: list[tuple[Leaf, Any]] = list(leaves(schema, facts.values))
    wanted += given_back(schema, record.claims if record else (), facts.values, facts.initial)
    if record and record.finishing:
        # One call cannot always set everything, so `initProvider` holds until it has been seen once.
        for leaf, value in leaves(schema, facts.initial):
            if not leaf.immutable and get_path(facts.values, leaf.path) is None:
                wanted.append((leaf, value))
    return [*differences(wanted, found), *changed_secrets(facts)]


def _marking(facts: Facts, found: Found) -> Iterator[FieldChange]:
    path = facts.kind.schema.tags_path
    if path and facts.owner:
        for tag, value in marks(facts.owner, facts.manifest.key).items():
            if (old := tag_of(facts.kind, found, tag)) != value:
                yield FieldChange(path=(*path, tag), old=old, new=value)


def _refuse_replacement(facts: Facts, found: Found, whose: Standing, fixed: list[FieldChange]) -> Decision:
    moves = listing(f"{format_path(it.path)} cannot change from {it.old} to {it.new}" for it in fixed)
    reason = f"{moves}, and nothing is replaced. Restore it, or declare a new resource under a new name"
    return Decision(
        change=blocked(facts.manifest, reason, fields=_shown(facts, fixed)),
        record=_sighted(facts, found) if whose.ours and facts.record else None,
        usable=whose.ours,
    )


def _sighted(facts: Facts, found: Found) -> Record:
    record = facts.record or first_record(facts)
    return replace(
        record.answering_to(facts.manifest.key),
        place=facts.place,
        fingerprints=sent_secrets(facts),
        concealed=tuple({it.path: it for it in (*record.concealed, *facts.manifest.concealed)}.values()),
        needs=tuple(dict.fromkeys([*record.needs, *facts.needs])),
        seen=True,
        vanished=False,
        external_name=found.external_name,
        uid=found.uid,
        private=record.private if found.private is None else dict(found.private),
    )


def _applied(facts: Facts, record: Record, *, release: bool) -> Record:
    """The record once nothing is left to write. Only now does this version count as applied."""
    kept = [claim for claim in record.claims if get_path(facts.values, claim.path) is not None or not release]
    returned = facts.record is not None and facts.record.phase is not Phase.MANAGED
    return replace(
        record,
        manifest=facts.manifest,
        commit=record.commit if record.manifest == facts.manifest and not returned else facts.commit,
        values=dict(facts.resource.values),
        claims=tuple(kept),
        needs=facts.needs,
        finishing=False,
        moved_from=None,
    )


def _describe(
    facts: Facts, found: Found, whose: Standing, changes: list[FieldChange], marking: list[FieldChange]
) -> Change | None:
    manifest, record = facts.manifest, facts.record
    fields, mark = _shown(facts, changes), tag_of(facts.kind, found, RESOURCE_TAG)

    def change(action: Action, reason: str) -> Change:
        warnings = (*_dropped(facts, changes), *found.warnings)
        return Change.of(action, manifest, reason, fields=fields, warnings=warnings)

    # Without leave to mark it, an adoption is news only once.
    is_news = bool(marking) or record is None
    if whose.other and is_news:
        return change(Action.ADOPT, f"taken over from the owner {whose.other!r}")
    if not whose.ours and is_news:
        return change(Action.ADOPT, f"{facts.place.name} exists unmarked, and the manifest names it")
    if record and record.phase is Phase.ORPHANED:
        return change(Action.ADOPT, f"the orphan {record.key} is back in Git")
    if record and (was := record.answering_to(manifest.key).moved_from):
        return change(
            Action.MOVE, f"was {was}" + (f" of {was.group}" if was.group != manifest.key.group else "")
        )
    if record is None and marking and mark not in (None, resource_mark(manifest.key)):
        return change(Action.MOVE, f"was marked as {mark}")

    fields = _shown(facts, [*changes, *marking])
    causes = frozenset(field.drift for field in fields)
    if not causes:
        return None
    # With no record of what was applied, there is no telling which side moved.
    reason = _REASONS[causes] if record else "differs from Git"
    return replace(change(Action.UPDATE, reason), drift=False not in causes)


def _dropped(facts: Facts, changes: list[FieldChange]) -> Iterator[str]:
    """A line that was only deleted is easily taken for no change at all."""
    claimed = {claim.path for claim in facts.record.claims} if facts.record else set()
    for it in changes:
        if it.path in claimed and it.new is not None and get_path(facts.values, it.path) is None:
            yield f"{format_path(it.path)} is no longer in Git, so it goes back to its earlier value"


def _shown(facts: Facts, changes: list[FieldChange]) -> tuple[FieldDiff, ...]:
    return tuple(
        FieldDiff(path=format_path(it.path), old=it.old, new=it.new, drift=_is_drift(facts, it))
        for it in changes
    )


def _is_drift(facts: Facts, change: FieldChange) -> bool:
    """Whether Git asks for what it asked for when the resource was last as it should be."""
    record = facts.record
    if record is None or record.finishing:
        return False
    if change.path[-1] in (OWNER_TAG, RESOURCE_TAG, SCHEDULED_DELETION):
        return True
    if facts.kind.runs_code:
        return record.manifest == facts.manifest and record.fingerprints == facts.fingerprints
    if any(it.path == change.path and it not in record.manifest.concealed for it in facts.manifest.concealed):
        return False
    return change.new is not None and bool(get_path(record.values, change.path) == change.new)


def _note(changes: list[FieldChange]) -> str:
    differing = (f"{format_path(it.path)} ({it.new!r} in Git, {it.old!r} in the cloud)" for it in changes)
    return f"differs in {listing(differing)}" if changes else ""


def _outgrown(facts: Facts, found: Found) -> Iterator[str]:
    """A size or version that Git has lowered. It is satisfied, yet not what its author meant."""
    for leaf, value in leaves(facts.kind.schema, facts.values):
        comparison, actual = leaf.field.comparison, get_path(found.values, leaf.path)
        applied = get_path(facts.record.values, leaf.path) if facts.record else None
        if comparison and comparison.one_way and applied and not comparison.matches(applied, value):
            yield f"{format_path(leaf.path)} stays at {actual}, since it cannot go back to {value}"
