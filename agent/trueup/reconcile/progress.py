"""How far the cloud is from Git, as a whole."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from trueup.manifests.objects import Desired, Key, Managed
from trueup.plan.changes import Hold
from trueup.plan.holds import HeldStep, hold_over
from trueup.plan.ledger import Phase, Record
from trueup.reconcile import conditions
from trueup.reconcile.books import Books
from trueup.reconcile.deleter import DELETING_NOTE, FAILED, IN_TURN, STOPPED
from trueup.state.values import PENDING, Status


@dataclass(frozen=True, kw_only=True)
class Progress:
    total: int
    unfinished: dict[Key, str]
    """What is not as Git asks, and why, leaving out what only waits for an approval."""
    failing: dict[Key, str]
    """What the agent cannot make Ready and Synced by waiting, and why. That may be only observed."""
    under_way: list[Key]
    notes: dict[Key, str]
    """Differences that are left alone."""
    held: int
    hold: Hold | None
    vanished: list[Key]
    """Data that has gone from the cloud, and whose making anew is held."""

    @property
    def done(self) -> int:
        return self.total - len(self.unfinished) - self.held


def progress(books: Books, *, observe_only: bool) -> Progress:
    with books.lock:
        return progress_of(
            books.desired,
            books.statuses,
            books.unsettled,
            books.ledger.departed(),
            books.store.holds().values(),
            books.stale | books.rendering,
            observe_only=observe_only,
        )


def progress_of(
    desired: Desired,
    statuses: Mapping[Key, Status],
    unsettled: Iterable[Key],
    records: Iterable[Record],
    steps: Collection[HeldStep],
    stale: set[Key],
    *,
    observe_only: bool,
) -> Progress:
    """Any resource that is not among the `unsettled` is done, so it is not looked at."""
    open_ = {key: desired.resources[key] for key in sorted(unsettled)}
    resources, leaving = desired.resources, [it for it in records if it.phase is Phase.LEAVING]
    held = {step.key for step in steps if not step.approved}
    unfinished: dict[Key, str] = {}
    failing: dict[Key, str] = {}
    for key, manifest in open_.items():
        synced, ready = statuses[key].synced, statuses[key].ready
        if synced.reason == conditions.WAITING:
            causes = _awaited(manifest, statuses)
            if causes and held.issuperset(causes):
                held.add(key)
            elif not observe_only:
                unfinished[key] = synced.message
        elif (synced.reason == conditions.HELD and key in held) or manifest.paused:
            continue
        elif not synced.status:
            held.discard(key)
            unfinished[key] = synced.message
        elif not ready.status:
            why = f"it is not Ready: {ready.message or ready.reason}"
            if not (observe_only or manifest.only_observes):
                unfinished[key] = why
            elif ready != conditions.ABSENT:
                failing[key] = why
    failing |= {key: why for key, why in unfinished.items() if _has_failed(key, resources, statuses)}

    under_way = [key for key in open_ if statuses[key].synced.reason in (PENDING.reason, conditions.APPLYING)]
    under_way += [it.key for it in leaving if it.departure and it.departure.note == DELETING_NOTE]
    deleting = {
        it.key: it.departure.note
        for it in leaving
        if it.departure and it.key not in held and not observe_only
    }
    unfinished |= deleting
    failing |= {key: note for key, note in deleting.items() if _is_stuck(note, bool(under_way))}

    notes = {key: it.message for key in open_ if (it := statuses[key].synced).status and it.message}
    unready = (key for key in open_ if not statuses[key].ready.status)
    composites = dict(_composites(desired, stale, {*unfinished, *held, *unready}, observe_only))
    return Progress(
        failing=failing | {key: why for key, why in composites.items() if key not in stale},
        vanished=[step.key for step in steps if step.vanished and not step.approved],
        under_way=under_way + [key for key in composites if key in stale],
        notes=notes,
        total=len(resources) + len(leaving) + len(composites),
        unfinished=unfinished | composites,
        held=len(held),
        hold=hold_over(steps),
    )


def _awaited(manifest: Managed, statuses: Mapping[Key, Status]) -> list[Key]:
    return [*manifest.awaits] or [target for target in manifest.after if not statuses[target].ready.status]


def _composites(
    desired: Desired, stale: set[Key], open_: set[Key], observe_only: bool
) -> Iterator[tuple[Key, str]]:
    """Those in Git that are unfinished for a reason of their own, which no resource of theirs speaks for."""
    explained = {one.composed.root for key in open_ if (one := desired.resources.get(key)) and one.composed}
    for key, it in desired.instances.items():
        if it.trouble:
            yield key, it.trouble
        elif key in stale:
            yield key, "it is about to be rendered again"
        elif not (it.composed or it.ready or it.paused or observe_only or key in explained):
            yield key, f"its resources are Ready, but its Composition does not say so ({it.waiting})"


def _has_failed(key: Key, resources: Mapping[Key, Managed], statuses: Mapping[Key, Status]) -> bool:
    synced, ready = statuses[key].synced, statuses[key].ready
    if synced.reason == conditions.WAITING:
        # Any other cause is unfinished or failing itself, and speaks for this.
        waits_for = _awaited(resources[key], statuses)
        return any(it in statuses and statuses[it].synced == conditions.PAUSED for it in waits_for)
    if synced.status:
        return ready.reason != conditions.CREATING.reason
    return synced.reason not in (PENDING.reason, conditions.APPLYING, conditions.HELD)


def _is_stuck(note: str, others_under_way: bool) -> bool:
    """For a deletion, by the deleter's note."""
    if note.startswith(STOPPED):
        return not others_under_way and not note.endswith(IN_TURN)
    return note.startswith(FAILED)
