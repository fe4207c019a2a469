"""Following the source: each new head is refused whole, or becomes the desired state in one transaction."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from trueup.compose.loader import Loaded
from trueup.log import log
from trueup.manifests.composites import Composite
from trueup.manifests.contents import Contents
from trueup.manifests.objects import Desired, Key, is_same
from trueup.manifests.problems import Problem
from trueup.mappings import difference
from trueup.plan.changes import Action
from trueup.plan.holds import hold_over
from trueup.plan.ledger import Phase
from trueup.reconcile import conditions
from trueup.reconcile.books import Books
from trueup.reconcile.composites import Composites
from trueup.reconcile.planner import Before, Planner, Proposal
from trueup.reconcile.precedence import Precedence
from trueup.reconcile.sightings import Sightings, world_of
from trueup.secrets.store import SecretStoreError
from trueup.source.snapshot import Commit, Snapshot, Source, SourceUnavailable
from trueup.spelling import count
from trueup.state.values import PENDING, Entry, Event, Occasion, Status


class Follower:
    def __init__(self, books: Books, source: Source, planner: Planner, precedence: Precedence) -> None:
        self._books = books
        self._source = source
        self._planner = planner
        self._precedence = precedence
        self._composites = Composites(books, planner.observer)
        self._sightings = Sightings()
        self._accepted: tuple[Snapshot, Contents] | None = None
        self.handled: Snapshot | None = None
        self.outage = ""
        self.refusal: Sequence[Problem] = ()

    def sync(self) -> list[Key] | None:
        """Returns the keys that a new commit changes, or None if there is none to apply."""
        changed = None
        try:
            snapshot = self._source.head()
            if snapshot is not self.handled and snapshot != self.handled:
                with self._precedence.taken():
                    changed = self._handle(snapshot)
                self.handled = snapshot
        except (SourceUnavailable, SecretStoreError) as error:
            if str(error) != self.outage:
                log.error("cannot follow the source; the last good commit stays in force", cause=str(error))
            self.outage = str(error)
        else:
            if self.outage:
                log.info("the source can be read again")
            self.outage = ""
        with self._books.lock:
            self._books.frozen, self._books.planning = frozenset(), False
            self._books.current = not self.outage and not self.refusal
            outage = self._planner.observer.vault.mask(self.outage)
            if outage != self._books.store.settings().outage:
                self._books.store.change_settings(outage=outage)
        return changed

    def render_again(self, stale: Collection[Key] | None) -> list[Key] | None:
        """Follow the cloud with the last good commit's Compositions. Returns as `sync` does.

        With no `stale` it is the routine look at every composite, which also tries again what has failed.
        """
        books, was_current = self._books, self._books.current
        try:
            return self._render_again(stale)
        except (SourceUnavailable, SecretStoreError) as error:
            log.error("cannot render; the composites stay as they are", cause=str(error))
            return None
        finally:
            with books.lock:
                books.frozen, books.planning, books.current = frozenset(), False, was_current

    def _handle(self, snapshot: Snapshot) -> list[Key] | None:
        books, vault = self._books, self._planner.observer.vault
        with books.lock:
            books.current, books.planning = False, True
        contents = self._planner.loader.reader.read(snapshot, self._source.origin, books.desired)
        with books.lock:
            stale = set(books.stale)
        loaded = self._compose(contents, stale=stale)
        proposal, before = self._propose(loaded, snapshot) if loaded.desired else (None, None)
        if proposal is None or before is None or proposal.problems:
            self._refuse(snapshot, proposal.problems if proposal else loaded.errors)
            return None

        assert loaded.desired is not None
        rekeyed = self._composites.publish(loaded.expansions, loaded.desired)
        with books.lock:
            vault.keep_fields(loaded.lifted)
            new_secrets = vault.use_git_secrets(loaded.secrets)
            changed = self._accept(snapshot, loaded, before, proposal)
            for key in loaded.desired.resources if new_secrets else rekeyed:
                if key in books.statuses and books.statuses[key].synced.status:
                    books.set_status(key, conditions.applying("a secret has changed"))
        self._accepted = snapshot, contents
        self._composites.restless.clear()
        return list(loaded.desired.resources) if new_secrets else [*changed, *rekeyed]

    def _render_again(self, stale: Collection[Key] | None) -> list[Key] | None:
        books, previous = self._books, self._books.desired
        if self._accepted is None:
            secrets = self._planner.observer.vault.git_secrets()
            head = Snapshot(commit=Commit(id=previous.commit), files=())
            self._accepted = head, self._planner.loader.reader.restore(previous, secrets)
        snapshot, contents = self._accepted
        if stale is None:
            self._composites.begin_interval()
        elif not self._planner.loader.composer.is_concerned_with(contents, stale):
            return None

        loaded = self._compose(contents, stale=stale, retry=stale is None, frozen=self._composites.restless)
        desired = loaded.desired
        if desired is None:
            log.error("cannot render; the composites stay as they are", cause=str(loaded.errors[0]))
            return None
        changed, gone = _differences(previous, desired)
        if not (changed or gone) and desired.usages == previous.usages:
            rekeyed = self._composites.publish(loaded.expansions, desired)
            if self._composites.has_all(desired):
                return rekeyed or None
            with books.lock, books.store.atomically():
                self._replace_desired(desired)
            return rekeyed

        proposal, before = self._propose(loaded, snapshot)
        if proposal.problems:
            log.error("cannot render; the composites stay as they are", cause=str(proposal.problems[0]))
            return None
        rekeyed = self._composites.publish(loaded.expansions, desired)
        self._composites.count_changes(previous, desired, changed)
        with books.lock, books.store.atomically():
            if gone:
                self._enter(Occasion.RENDER, snapshot.commit, proposal)
            self._adopt(desired, changed, before, proposal)
        self._announce(proposal, before)
        return [*changed, *rekeyed]

    def _compose(self, contents: Contents, **how: Any) -> Loaded:
        if contents.every(Composite) or contents.lifting:
            # The key has to be in the store before a preview of it can make a fingerprint that lasts.
            self._planner.observer.vault.fingerprint("")
        before, applies = self._before(), not self._planner.observer.observe_only
        world = replace(world_of(before, self._planner, contents), applies=applies, **how)
        return self._sightings.compose(self._planner, contents, before, world)

    def _before(self) -> Before:
        books = self._books
        with books.lock:
            return Before(
                desired=books.desired,
                ledger=books.ledger.copy(),
                holds=books.store.holds(),
                statuses=books.statuses.copy(),
            )

    def _propose(self, loaded: Loaded, snapshot: Snapshot) -> tuple[Proposal, Before]:
        books, desired = self._books, loaded.desired
        assert desired is not None
        with books.lock:
            old, new = books.desired.resources, desired.resources
            replaced, gone = difference(old, new)
            books.current, books.planning = False, True
            books.frozen = frozenset(
                [*gone, *(key for key in replaced if key in old and not is_same(old[key], new[key]))]
            )
            before = self._before()
        # The commit's own Secrets may hold the credentials that planning it needs.
        proposal = self._planner.with_secrets(loaded).plan(
            before,
            loaded,
            snapshot.commit,
            lambda since: self._source.trail(since, snapshot),
            everything=False,
        )
        return proposal, before

    def _refuse(self, snapshot: Snapshot, problems: Sequence[Problem]) -> None:
        books, commit = self._books, snapshot.commit
        self.refusal = problems
        messages = tuple(map(str, problems))
        with books.lock, books.store.atomically():
            if books.store.settings().refused != commit.id:
                books.store.add_entry(
                    Entry(occasion=Occasion.REFUSED, time=books.clock(), commit=commit, problems=messages)
                )
                books.store.change_settings(refused=commit.id)
        for message in messages:
            log.error(message)
        log.error(
            f"commit refused for {count(len(messages), 'error')}; nothing in it is applied",
            commit=commit.id[:12],
            enforcing=books.desired.commit[:12] or None,
        )

    def _accept(self, snapshot: Snapshot, loaded: Loaded, before: Before, proposal: Proposal) -> list[Key]:
        store, desired, previous = self._books.store, loaded.desired, before.desired
        assert desired is not None
        self.refusal = ()
        for warning in loaded.problems:
            log.warning(str(warning))
        changed, gone = _differences(previous, desired)
        log.info(
            "commit accepted",
            commit=desired.commit[:12],
            subject=snapshot.commit.subject,
            changed=len(changed),
            removed=len(gone),
        )

        with store.atomically():
            if (desired.commit, desired.origin) != (previous.commit, previous.origin):
                self._enter(Occasion.COMMIT, snapshot.commit, proposal)
                store.change_settings(trailers=tuple(sorted(proposal.trailers)))
            elif gone:
                self._enter(Occasion.RENDER, snapshot.commit, proposal)
            store.change_settings(refused="")
            self._adopt(desired, changed, before, proposal)
        if previous.instances or self._had_secrets_lifted(previous):
            self._composites.drop_unused_fields()
        self._announce(proposal, None)
        return changed

    def _had_secrets_lifted(self, previous: Desired) -> bool:
        if self._accepted:
            return bool(self._accepted[1].lifting)
        return any(it.concealed for it in previous.resources.values())

    def _enter(self, occasion: Occasion, commit: Commit, proposal: Proposal) -> None:
        books = self._books
        entry = Entry(occasion=occasion, time=books.clock(), commit=commit, hold=proposal.plan.hold)
        books.entry = books.store.add_entry(entry)
        books.store.change_settings(entry=books.entry)

    def _adopt(self, desired: Desired, changed: list[Key], before: Before, proposal: Proposal) -> None:
        """Make it the desired state. Under the lock, and in a transaction."""
        books = self._books
        self._replace_desired(desired)
        self._rebind(before, proposal)
        self._hold(before, proposal)
        for key in changed:
            status = books.statuses.get(key) or Status(first_seen=books.clock())
            books.keep_status(key, replace(status, synced=PENDING, located=False))
            books.store.put_status(key, books.statuses[key])

    def _replace_desired(self, desired: Desired) -> None:
        books, desired = self._books, self._composites.stamped(desired)
        books.store.replace_desired(books.desired, desired)
        books.take_desired(desired)

    def _announce(self, proposal: Proposal, told: Before | None) -> None:
        for change in proposal.plan.changes:
            for warning in change.warnings if change.action is Action.CREATE else ():
                log.warning(warning, resource=str(change.key))
        hold = proposal.plan.hold
        if hold and not (told and hold == hold_over(told.holds.values())):
            log.warning(f"held: {hold.reason}; to go on, {hold.way_on}", hold=hold.id)

    def _rebind(self, before: Before, proposal: Proposal) -> None:
        books = self._books
        changes = {change.key: change for change in proposal.plan.changes if change.action is Action.ORPHAN}
        for planned in proposal.records:
            # Workers have gone on meanwhile. A write may have ended, or an arrival claimed the record.
            was, now = before.ledger.get(planned.id), books.ledger.get(planned.id)
            if was is None or now is None or (now.key, now.phase) != (was.key, was.phase):
                continue
            books.amend(
                planned.id,
                key=planned.key,
                moved_from=planned.moved_from,
                phase=planned.phase,
                departure=planned.departure,
                commit=planned.commit,
            )
            if planned.phase is was.phase:
                continue
            if planned.phase is Phase.ORPHANED and not was.purging:
                books.report(changes[planned.key])
            elif was.phase is Phase.LEAVING:
                books.note(planned.key, "Restored", "it is back in Git, so its deletion is cancelled", "info")

    def _hold(self, before: Before, proposal: Proposal) -> None:
        """Only the differences are written, since `trueup approve` may have run meanwhile."""
        books, store = self._books, self._books.store
        for subject in before.holds.keys() - proposal.holds.keys():
            store.drop_hold(subject)
        for subject, step in store.holds().items():
            if step.action is not Action.DELETE and step.key not in books.desired.resources:
                store.drop_hold(subject)
        for subject, step in proposal.holds.items():
            if step != before.holds.get(subject):
                store.put_hold(step)
                said = "approved by a commit trailer" if step.approved else f"held: {'; '.join(step.reasons)}"
                reason = "Approved" if step.approved else "Held"
                store.add_event(
                    step.key, Event(time=books.clock(), reason=reason, message=f"{step.action} {said}")
                )


def _differences(previous: Desired, desired: Desired) -> tuple[list[Key], list[Key]]:
    """The resources that are new or changed, and those that are gone."""
    old, new = previous.resources, desired.resources
    replaced, gone = difference(old, new)
    return [key for key in replaced if not is_same(old.get(key), new[key])], gone
