"""What to do about one resource that Git wants. `trueup plan` and the running agent both ask here."""

from dataclasses import replace

from trueup.manifests.objects import EXTERNAL_NAME_ANNOTATION
from trueup.plan.absent import decide_absent
from trueup.plan.changes import FieldDiff
from trueup.plan.diff import leaves
from trueup.plan.facts import Decision, Facts, blocked
from trueup.plan.ledger import Phase, Record
from trueup.plan.present import decide_present
from trueup.plan.unplanned import decide_unplanned
from trueup.sdk import format_path, get_path
from trueup.spelling import listing


def decide(facts: Facts) -> Decision:
    manifest, record = facts.manifest, facts.record
    if record and record.phase is Phase.MANAGED and record.key != manifest.key:
        reason = f"it is the same cloud resource as {record.key}; remove one of the two manifests"
        return Decision(change=blocked(manifest, reason))
    if facts.several:
        reason = (
            f"several resources bear its marks: {listing(facts.several, 20)};"
            f" name the right one in the annotation {EXTERNAL_NAME_ANNOTATION}"
        )
        return Decision(change=blocked(manifest, reason))
    if record and (moved := _displacement(facts, record)):
        return _refuse_displacement(facts, record, moved)

    if facts.unplanned:
        return decide_unplanned(facts)
    decision = decide_present(facts, facts.found) if facts.found else decide_absent(facts)
    if record and record.phase is not Phase.MANAGED and decision.record is None:
        # Git wants it again. Even if nothing can be applied, that ends its deletion.
        decision = replace(decision, record=record.answering_to(facts.manifest.key))
    return decision


def _displacement(facts: Facts, record: Record) -> tuple[FieldDiff, ...]:
    """The fields by which the manifest points somewhere other than at its resource (safety rule 6)."""
    was, now = record.place, facts.place
    same = facts.found and record.is_alias(now, facts.found)
    if (was.account, was.region) == (now.account, now.region) and (was.name in (None, now.name) or same):
        return ()
    fields = tuple(
        FieldDiff(path=format_path(leaf.path), old=get_path(record.values, leaf.path), new=value)
        for leaf, value in leaves(facts.kind.schema, facts.resource.values)
        if leaf.immutable and get_path(record.values, leaf.path) != value
    )
    if was.account != now.account and not any(it.new == now.account for it in fields):
        return (FieldDiff(path="account", old=was.account, new=now.account),)
    return fields or (FieldDiff(path=EXTERNAL_NAME_ANNOTATION, old=was.name, new=now.name),)


def _refuse_displacement(facts: Facts, record: Record, fields: tuple[FieldDiff, ...]) -> Decision:
    moves = listing(f"{it.path} cannot change from {it.old} to {it.new}" for it in fields)
    reason = f"{moves}, and nothing is replaced. Restore it, or declare the other resource under a new name"
    return Decision(
        change=blocked(facts.manifest, reason, fields=fields),
        record=None if record.phase is Phase.MANAGED else record.answering_to(facts.manifest.key),
        usable=True,
    )
