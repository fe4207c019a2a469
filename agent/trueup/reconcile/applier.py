"""One pass over one resource that Git wants: read, decide, record, and at most one write."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from trueup.log import log
from trueup.manifests.objects import Desired, Key, Managed
from trueup.plan.absent import settling_time
from trueup.plan.changes import Action
from trueup.plan.decide import decide
from trueup.plan.facts import Decision, Facts
from trueup.plan.holds import (
    HeldStep,
    adoption_of,
    creation_of,
    held_adoption,
    held_return,
    held_update,
    hold_over,
    update_of,
)
from trueup.plan.ledger import Record
from trueup.reconcile import conditions
from trueup.reconcile.books import Books, outputs_of
from trueup.reconcile.convergence import Convergence
from trueup.reconcile.jobs import POLL, Again, job_of
from trueup.reconcile.listing import Clearance, cleared, completed
from trueup.reconcile.observer import Observer, Outputs, current_record
from trueup.reconcile.writer import Writer, connection_details
from trueup.sdk import Found, Rejected
from trueup.spelling import listing
from trueup.state.values import Condition

OVERTAKEN = Again(0.05)

Next = Again | Callable[[], None] | None
"""When to run again, or a write to make once the lock is let go. None leaves it to the drift check."""


class Applier:
    def __init__(self, books: Books, observer: Observer, convergence: Convergence) -> None:
        self._books = books
        self._observer = observer
        self._convergence = convergence
        self._writer = Writer(books, observer)

    def run(self, key: Key) -> Again | None:
        books, answer = self._books, self._writer.answers.pop(key, None)
        with books.lock:
            desired, record = books.desired, books.ledger.managed(key)
            manifest = desired.resources.get(key)
            if manifest is None or self._rests(manifest):
                return None
            outputs = outputs_of(books.statuses, manifest.after)

        if record and record.operation and not self._has_ended(record):
            return POLL
        is_answered = answer and record and answer[0] is record
        clearance = self._as_created(key, desired, outputs, answer[1]) if answer and is_answered else None
        facts = clearance.facts if clearance else self._observer.examine(key, desired, books.ledger, outputs)
        decision = clearance.decision if clearance else decide(facts)
        if decision.action is Action.BLOCKED and self._was_never_made(facts):
            return Again()

        with books.lock:
            if self._is_stale(facts):
                return OVERTAKEN
            outcome = self._act(facts, decision)
            if not callable(outcome):
                return outcome
            # Only now that the intent is recorded.
            assert decision.record is not None
            books.writing.add(decision.record.id)
        outcome()
        return Again()

    def _as_created(
        self, key: Key, desired: Desired, outputs: Mapping[Key, Outputs], answer: Found
    ) -> Clearance | None:
        """None unless the create's own answer shows that all is as Git says."""
        observer, ledger = self._observer, self._books.ledger
        facts = observer.prepare(key, desired, ledger, outputs)
        # Reads may lag. That would stop what refers to it, pass for lost data, or lead to a second create.
        if key in self._books.dependents or facts.kind.keeps_data(facts.values) or facts.kind.named_by_cloud:
            return None
        try:
            found = completed(observer, facts, answer) if answer.unlisted else answer
        except Rejected:
            return None
        return cleared(observer, facts, found, ledger)

    def _has_ended(self, record: Record) -> bool:
        try:
            return self._writer.has_ended(record)
        except Rejected:
            # The failure is the news. It must not give way to talk of a write that the cloud ignores.
            self._convergence.forget(record.key)
            raise

    def _rests(self, manifest: Managed) -> bool:
        books, key = self._books, manifest.key
        waiting = list(manifest.awaits) or [target for target in manifest.after if not books.is_ready(target)]
        # A paused resource is read only until we know what it is, for the sake of those that refer to it.
        known = books.statuses[key].ready.status and (books.ledger.managed(key) or books.is_located(key))
        if manifest.paused and (waiting or known):
            books.set_status(key, conditions.PAUSED)
            return True
        if waiting:
            books.set_status(key, conditions.waiting(f"waits for {listing(waiting)} to be Ready"))
        return bool(waiting)

    def _was_never_made(self, facts: Facts) -> bool:
        """An intent that came to nothing must not bind the manifest to its old name or region for ever."""
        books, record = self._books, facts.record
        if record is None or record.seen or record.key != facts.manifest.key or record.place == facts.place:
            return False
        if facts.now < (record.intent_at or 0) + settling_time(facts.kind):
            return False
        if self._observer.read_recorded(self._observer.reach(record, books.desired), record):
            return False
        with books.lock:
            if not self._is_stale(facts):
                books.forget(record)
        return True

    def _is_stale(self, facts: Facts) -> bool:
        books, key = self._books, facts.manifest.key
        return (
            books.stopping
            or key in books.frozen
            or books.desired.resources.get(key) != facts.manifest
            or current_record(books.ledger, facts) is not facts.record
            or (facts.record is not None and facts.record.id in books.writing)
            or not books.shares.may_write(facts.manifest)
        )

    def _act(self, facts: Facts, decision: Decision) -> Next:
        books, key = self._books, facts.manifest.key
        if facts.unplanned:
            books.set_status(key, conditions.failed(f"it was not run: {facts.unplanned}"))
            return None
        if facts.manifest.composed and self._adoption_is_held(facts, decision):
            return None
        if decision.action is Action.CREATE:
            return self._create(facts, decision)

        if facts.found and (decision.usable or decision.writes) and not facts.manifest.paused:
            self._publish(facts, decision, facts.found)
        if facts.kind.keeps_memo and facts.found and decision.record:
            self._keep_memo(facts, facts.found)
        with books.store.atomically():
            if decision.record and decision.record != facts.record:
                books.save(decision.record)
            if (
                facts.found
                and facts.kind.keeps_data(facts.values)
                and books.store.approval(creation_of(key)) is not None
            ):
                books.store.drop_hold(creation_of(key))
            if decision.action is Action.BLOCKED:
                return self._block(facts, decision)
            if facts.manifest.paused or facts.found is None:
                synced = conditions.PAUSED if facts.manifest.paused else conditions.synced(decision.note)
                self._settle(facts, decision, synced)
                return None
            if facts.kind.updates_destroy and self._update_is_held(facts, decision):
                return None
            return self._update(facts, decision, facts.found)

    def _keep_memo(self, facts: Facts, found: Found) -> None:
        books, memos, key = self._books, self._observer.memos, facts.manifest.key
        memos.put(facts.kind, key, found.memo)
        if facts.record and (former := facts.record.manifest.key) not in books.desired.resources:
            memos.put(facts.kind, former, "")
        if facts.in_doubt:
            books.store.drop_hold(creation_of(key))

    def _adoption_is_held(self, facts: Facts, decision: Decision) -> bool:
        books, subject = self._books, adoption_of(facts.manifest.key)
        if decision.action is not Action.ADOPT or not decision.risk:
            if books.store.approval(subject) is not None:
                books.store.drop_hold(subject)
            return False
        step, earlier = held_adoption(facts, decision.risk), books.store.holds().get(subject)
        if earlier is None or earlier.commit != step.commit:
            self._hold(step, facts.now)
        return self._is_held(subject, facts.manifest.key, conditions.NOT_OURS)

    def _update_is_held(self, facts: Facts, decision: Decision) -> bool:
        """Judged anew before every write, so an approval lets through only the losses that it names."""
        books, key = self._books, facts.manifest.key
        earlier = books.store.holds().get(update_of(key))
        if not decision.losses:
            if earlier:
                books.store.drop_hold(earlier.subject)
            return False
        step = held_update(facts, decision.losses)
        if earlier is None or earlier.commit != step.commit:
            self._hold(step, facts.now)
        if books.store.approval(step.subject):
            return False
        reason, hold = f"held: {'; '.join(step.reasons)}", hold_over(books.store.holds().values())
        is_news = self._settle(facts, decision, conditions.held(reason))
        if hold and (is_news or step != earlier):
            books.note(key, conditions.HELD, f"{reason}; to go on, {hold.way_on}")
        return True

    def _hold(self, step: HeldStep, now: float) -> None:
        books = self._books
        with books.store.atomically():
            books.store.put_hold(step)
            released = books.store.approve(books.store.settings().trailers, now, "a commit trailer")
        books.woken += [job_of(it) for it in released if it.key != step.key]

    def _is_held(self, subject: str, key: Key, ready: Condition) -> bool:
        books = self._books
        if books.store.approval(subject) is not False:
            return False
        holds = books.store.holds()
        reason, hold = "; ".join(holds[subject].reasons), hold_over(holds.values())
        if books.set_status(key, conditions.held(f"held: {reason}"), ready) and hold:
            books.note(key, conditions.HELD, f"held: {reason}; to go on, {hold.way_on}")
        return True

    def _publish(self, facts: Facts, decision: Decision, found: Found) -> None:
        secret, identity = facts.manifest.connection_secret, facts.place.identity
        details = connection_details(facts, found, decision)
        if secret and identity and details and not (facts.observe_only and decision.trouble):
            self._observer.vault.publish(secret, identity, details)

    def _settle(self, facts: Facts, decision: Decision, synced: Condition) -> bool:
        found, record = facts.found, facts.record
        if found is None:
            ready = None if decision.usable else conditions.ABSENT
        elif decision.usable:
            ready = conditions.ready(found, new=bool(record and record.intent_at))
        else:
            ready = conditions.CREATING if decision.writes else conditions.NOT_OURS
        # A manifest that points away from its resource must not pass another's ids on to its dependents.
        elsewhere = decision.action is Action.BLOCKED and not (
            decision.record and decision.record.place == facts.place
        )
        if elsewhere and decision.usable:
            ready = None
        shown = found if (decision.usable or decision.writes) and not elsewhere else None
        return self._books.set_status(facts.manifest.key, synced, ready, shown)

    def _block(self, facts: Facts, decision: Decision) -> Again | None:
        assert decision.change is not None
        if decision.not_before > facts.now:
            return POLL
        if self._settle(facts, decision, conditions.failed(decision.change.reason)):
            self._books.report(decision.change)
            if facts.parent and facts.parent.found is None:
                self._books.woken += facts.manifest.after
        return None

    def _create(self, facts: Facts, decision: Decision) -> Next:
        books, key, record = self._books, facts.manifest.key, facts.record
        if record and record.departure:
            books.save(record.answering_to(key))
            return Again()
        if decision.not_before > facts.now:
            note = "not found; making sure that no earlier create went through"
            books.set_status(key, conditions.applying(note), conditions.CREATING)
            return Again(min(decision.not_before - facts.now, 1.0 + settling_time(facts.kind) / 10))
        if record and record.seen:
            books.amend(record.id, vanished=True)

        if decision.risk and books.store.approval(creation_of(key)) is None:
            self._hold(held_return(key, decision.risk, record), facts.now)
        if facts.kind.keeps_data(facts.values) and self._is_held(creation_of(key), key, conditions.ABSENT):
            return None

        if facts.in_doubt:
            if self._is_held(creation_of(key), key, conditions.ABSENT):
                return None
            # The approval says that the last create made nothing. It says nothing of the next.
            books.store.drop_hold(creation_of(key))

        self._convergence.forget(key)
        return self._writer.prepare_create(facts, decision)

    def _update(self, facts: Facts, decision: Decision, found: Found) -> Next:
        books, key = self._books, facts.manifest.key
        advice = self._convergence.advise(key, decision.writes, facts.now)
        if trouble := advice.trouble or (not decision.writes and decision.trouble):
            if self._settle(facts, decision, conditions.failed(trouble)):
                books.note(key, "ReconcileError", trouble)
        elif decision.writes:
            self._settle(
                facts,
                decision,
                conditions.applying(f"updating ({found.state})" if found.busy else "updating"),
            )
        elif self._settle(facts, decision, conditions.synced(decision.note)) and decision.note:
            books.note(key, "Differs", decision.note, "info")

        if not decision.writes:
            if decision.change:
                books.report(decision.change)
            return POLL if found.busy and not found.ready else None
        if found.busy:
            return POLL
        if not advice.writes:
            return None if advice.trouble else Again(advice.wait)

        if decision.change and decision.action is Action.ADOPT:
            diff = [f"{it.path}: {it.old!r} -> {it.new!r}" for it in decision.change.fields]
            log.info("adopting", resource=str(key), diff=diff)
        # What follows our own create, or repeats a write, is nothing new for the history.
        is_news = not advice.repeats and not (
            facts.record and facts.record.finishing and decision.action is Action.UPDATE
        )
        written = partial(self._convergence.wrote, key, now=facts.now)
        decision = replace(decision, writes=advice.writes, change=decision.change if is_news else None)
        return self._writer.prepare_update(facts, decision, written)
