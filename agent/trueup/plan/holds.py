"""Safety rule 4: the steps that wait for approval, and the id that releases them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from trueup.manifests.objects import Key
from trueup.plan.changes import Action, Hold
from trueup.plan.facts import Facts
from trueup.plan.ledger import Record, digest
from trueup.sdk import Loss


@dataclass(frozen=True, kw_only=True)
class HeldStep:
    """Kept for each resource, so that what happens to one never frees or spends another's."""

    subject: str
    action: Action
    key: Key
    commit: str
    """The last applied commit of the resource whose loss is feared."""
    reasons: tuple[str, ...]
    approved: bool = False
    vanished: bool = False
    """For a create: whether it would stand in for data that has gone from the cloud."""

    @property
    def record(self) -> str:
        """For a deletion, the id of the record."""
        return self.subject.removeprefix("delete ")


def deletion_of(record: Record) -> str:
    return f"delete {record.id}"


def creation_of(key: Key) -> str:
    return f"create {'/'.join(key)}"


def adoption_of(key: Key) -> str:
    return f"adopt {'/'.join(key)}"


def update_of(key: Key) -> str:
    return f"update {'/'.join(key)}"


def held_update(facts: Facts, losses: Sequence[Loss]) -> HeldStep:
    """Its approval fits exactly these losses, of that one resource."""
    key = facts.manifest.key
    return HeldStep(
        subject=update_of(key),
        action=Action.UPDATE,
        key=key,
        commit=digest(facts.place.identity, *sorted((it.what, it.which) for it in losses), length=32),
        reasons=tuple(f"{key} {it.what}" for it in losses),
    )


def held_adoption(facts: Facts, reason: str) -> HeldStep:
    """Its approval fits that one cloud resource."""
    key, which = facts.manifest.key, f"{facts.place.identity}/{facts.found.uid if facts.found else ''}"
    return HeldStep(subject=adoption_of(key), action=Action.ADOPT, key=key, commit=which, reasons=(reason,))


def held_creation(key: Key, reason: str, commit: str) -> HeldStep:
    return HeldStep(subject=creation_of(key), action=Action.CREATE, key=key, commit=commit, reasons=(reason,))


def held_return(key: Key, reason: str, lost: Record | None) -> HeldStep:
    """Each loss has an id of its own, so that the approval of one never fits the next."""
    step = held_creation(key, reason, f"{lost.commit}/{lost.uid}/{lost.token}" if lost else "")
    return replace(step, vanished=lost is None or lost.seen or lost.made)


def hold_over(steps: Iterable[HeldStep]) -> Hold | None:
    """The one hold that covers every step not yet approved. Any other set has another id."""
    waiting = sorted((step for step in steps if not step.approved), key=lambda step: (step.key, step.subject))
    if not waiting:
        return None
    reasons = list(dict.fromkeys(reason for step in waiting for reason in step.reasons))
    shown = reasons if len(reasons) <= 6 else [*reasons[:5], f"and {len(reasons) - 5} more reasons"]
    return Hold(id=digest(*(f"{step.subject}@{step.commit}" for step in waiting)), reason="; ".join(shown))
