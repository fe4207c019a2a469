"""The only code that deletes. It acts on records that are leaving, and checks everything again first."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from trueup.catalog import AnyKind
from trueup.compose.world import holder_name
from trueup.manifests.objects import OWNER_TAG, Key, Managed
from trueup.manifests.resolve import merge
from trueup.plan.absent import settling_time
from trueup.plan.changes import Action, Change
from trueup.plan.facts import Parent
from trueup.plan.holds import deletion_of
from trueup.plan.ledger import Operation, Phase, Record
from trueup.plan.ownership import standing, tag_of
from trueup.plan.removals import applied_resource, goes_with, protector, users_of
from trueup.plan.secret_fields import secret_fields
from trueup.reconcile.applier import OVERTAKEN
from trueup.reconcile.books import Books
from trueup.reconcile.jobs import POLL, Again, Deletion, Job
from trueup.reconcile.observer import Observer
from trueup.reconcile.writer import Writer
from trueup.sdk import UNANSWERED, Connection, Found, Rejected
from trueup.state.values import Occasion

HELD_NOTE = "its deletion is held"
DELETING_NOTE = "deleting"
UNRENDERED_NOTE = "is not Ready or not rendered in full, and may turn out to compose it"
# How the notes begin, and end, that `progress` tells apart.
FAILED, STOPPED, IN_TURN = "its deletion failed: ", "not deleted yet: ", " has to go first"


class Deleter:
    def __init__(self, books: Books, observer: Observer) -> None:
        self._books = books
        self._observer = observer
        self._writer = Writer(books, observer)
        self._asked_at: dict[str, float] = {}

    def run(self, job: Deletion) -> Again | None:
        books, observer = self._books, self._observer
        with books.lock:
            record = books.ledger.get(job.record)
            if record is None or record.phase is not Phase.LEAVING or self._is_stopped(record):
                return None
            if record.id in books.writing:
                return POLL
        if record.operation:
            return Again() if self._writer.has_ended(record) else POLL

        kind, cloud = observer.catalog[record.place.kind_id].kind, observer.reach(record, books.desired)
        # Whether a read may have lagged goes by when it was sent, however late its answer comes.
        read_at = books.clock()
        found = observer.read_recorded(cloud, record)
        resource = applied_resource(kind, record)
        parent = observer.parent(cloud, kind, resource, record.place, books.ledger) if found else None

        with books.lock:
            is_ours = books.shares.may_write(record.manifest)
            if books.stopping or books.ledger.get(record.id) is not record or not is_ours:
                return OVERTAKEN
            if self._is_stopped(record):
                return None
            if found is None or found.reset:
                return self._finish(record, kind, read_at)
            if reason := self._not_ours(record, kind, found, parent):
                # Our unmarked create was seen to be another's, so its intent vouches for nothing any more.
                return self._keep(replace(record, finishing=False), reason)
            if found.busy:
                return POLL
            if protection := kind.protection(resource):
                raise Rejected(protection)
            record = self._record_call(record, found)
        return self._call(cloud, record, kind, found, read_at)

    def failed(self, job: Deletion, message: str, *, passing: bool, final: bool) -> None:
        record = self._books.ledger.get(job.record)
        if record is None or record.phase is not Phase.LEAVING:
            return
        if passing:
            self._explain(record, f"its deletion waits: {message}")
        elif record.purging and final:
            self._keep(record, message)
        else:
            self._explain(record, FAILED + message, "ReconcileError", "error")

    def _explain(self, record: Record, note: str, reason: str = "Waiting", level: str = "info") -> None:
        if record.departure and record.departure.note != note:
            self._books.save(replace(record, departure=replace(record.departure, note=note)))
            if note != HELD_NOTE:
                self._books.note(record.key, reason, note, level)

    def _is_stopped(self, record: Record) -> bool:
        books = self._books
        if books.store.approval(deletion_of(record)) is False:
            self._explain(record, HELD_NOTE)
            return True

        reason = protector(self._observer.catalog, record, books.desired, books.ledger)
        if self._observer.observe_only:
            reason = "the agent only observes"
        elif not books.current:
            if books.planning:
                return True
            reason = "the head of Git cannot be read or is refused, and it may take the removal back"
        elif not reason and (composite := self._unfinished_composite(record)):
            reason = f"{composite} {UNRENDERED_NOTE}"
        elif not reason and (blocker := self._blocker(record)):
            books.parked[blocker[0]][Deletion(record.id)] = None
            reason = blocker[1]

        # A purge is for now. It must not lie in wait, and go off some other day.
        if reason and record.purging:
            self._keep(record, reason)
        elif reason:
            self._explain(record, STOPPED + reason)
        return reason is not None

    def _unfinished_composite(self, record: Record) -> Key | None:
        instances, composed = self._books.desired.instances, record.manifest.composed
        if record.purging or record.departure is None:
            return None
        if composed and composed.root in instances and not instances[composed.root].settled:
            return composed.root
        return next(
            (key for key in record.departure.composites if key in instances and instances[key].uncertain),
            None,
        )

    def _release_composite_secrets(self, record: Record) -> None:
        """With the last of its resources. While one is left, even as an orphan, they may be needed."""
        books, composed = self._books, record.manifest.composed
        if composed is None or composed.root in books.desired.instances:
            return
        others = [
            *books.desired.resources.values(),
            *(it.manifest for it in books.ledger if it.id != record.id),
        ]
        if any(it.composed and it.composed.root == composed.root for it in others):
            return
        used = {
            field.secret
            for it in others
            for field in secret_fields(
                self._observer.catalog[it.kind_id].kind.schema, merge(it.initial_values, it.values)
            )
        }
        self._observer.vault.release_all(holder_name(composed.root), but=used)

    def _blocker(self, record: Record) -> tuple[Job, str] | None:
        """Deletion runs in reverse reference order, and never while the resource may only have moved."""
        books = self._books
        for other, by_reference in self._in_the_way(record):
            if other.phase is Phase.MANAGED:
                return other.key, f"{other.key} still needs it"
            # A Usage gives way where it closes a circle, with references or with other Usages.
            if by_reference or not self._waits_for(other, record, set()):
                return Deletion(other.id), f"{other.key}{IN_TURN}"
        for key, manifest in books.desired.resources.items():
            if self._may_be(key, manifest, record):
                return key, f"{key} may be the same resource, and has not been read"
        return None

    def _in_the_way(self, record: Record) -> Iterator[tuple[Record, bool]]:
        """Each record that comes first, and whether by a reference, as against only a Usage."""
        books = self._books
        users = {
            *users_of(record, books.desired, books.ledger),
            *(record.departure.after if record.departure else ()),
        }
        for other in books.ledger:
            if other.phase is Phase.ORPHANED or other.id == record.id:
                continue
            by_reference = record.id in other.needs or goes_with(self._observer.catalog, other, record)
            if by_reference or (other.id in users and other.phase is Phase.LEAVING):
                yield other, by_reference

    def _waits_for(self, record: Record, target: Record, visited: set[str]) -> bool:
        visited.add(record.id)
        return any(
            other.id == target.id or (other.id not in visited and self._waits_for(other, target, visited))
            for other, _ in self._in_the_way(record)
        )

    def _may_be(self, key: Key, manifest: Managed, record: Record) -> bool:
        if manifest.kind_id != record.place.kind_id:
            return False
        if manifest.cloud_name is not None and manifest.cloud_name == record.place.name:
            return not self._books.is_located(key)
        if self._books.is_located(key) or self._books.ledger.managed(key):
            return False
        # An external name may be a second way to name the same thing.
        return manifest.cloud_name is None or bool(manifest.external_name or record.manifest.external_name)

    def _not_ours(self, record: Record, kind: AnyKind, found: Found, parent: Parent | None) -> str | None:
        whose = standing(self._observer.owner, kind, found, record, parent)
        if whose.other:
            return f"it now belongs to the owner {whose.other!r}"
        if record.uid and found.uid and record.uid != found.uid:
            return "it is not the resource that was managed, but a later one of the same name"
        # For a change the ledger's word can be enough. For a deletion it takes the mark, once there was one.
        unmarked = kind.schema.tags_path and not tag_of(kind, found, OWNER_TAG) and not record.finishing
        return "it no longer bears our mark" if unmarked or not whose.ours else None

    def _record_call(self, record: Record, found: Found) -> Record:
        record = replace(
            record,
            place=replace(record.place, name=record.place.name or found.external_name),
            external_name=found.external_name,
            seen=True,
        )
        self._books.save(record)
        self._books.writing.add(record.id)
        return record

    def _call(self, cloud: Connection, record: Record, kind: AnyKind, found: Found, read_at: float) -> Again:
        books = self._books
        with self._writer.writing(record.id):
            try:
                result = kind.delete(cloud, self._writer.bare(kind, record), found)
            except Rejected:
                # A read that lags behind our last call makes us ask again for what is already gone.
                if read_at < self._asked_at.get(record.id, -inf) + settling_time(kind):
                    return POLL
                raise
            self._asked_at[record.id] = books.clock()
            with books.lock:
                # Noted only now, so that a refusal that repeats is no news.
                now = books.ledger.get(record.id) or record
                departure = now.departure and replace(now.departure, note=DELETING_NOTE)
                operation = Operation(handle=result.operation) if result and result.operation else None
                books.amend(record.id, departure=departure, operation=operation)
        return POLL

    def _finish(self, record: Record, kind: AnyKind, read_at: float) -> Again | None:
        books, secret = self._books, record.manifest.connection_secret
        settled_at = (record.intent_at or -inf) + settling_time(kind)
        if read_at < settled_at and record.id not in self._asked_at:
            return Again(max(0, settled_at - books.clock()))

        memos = self._observer.memos
        if memos.get(kind, record.key, record) == UNANSWERED and not (record.seen or record.purging):
            return self._keep(record, "its create went unanswered, and whether it exists cannot be told")
        for key in {record.key, record.manifest.key} - books.desired.resources.keys():
            memos.put(kind, key, "")

        if secret and record.place.identity:
            self._observer.vault.release(secret, record.place.identity, remove=True)
            books.woken += [
                key for key, it in books.desired.resources.items() if it.connection_secret == secret
            ]
        self._release_composite_secrets(record)
        purged = record.purging
        reason = f"{'purged' if purged else 'removed from Git'}, and the cloud confirms that it is gone"
        with books.store.atomically():
            for part in books.ledger:
                if part.phase is Phase.ORPHANED and goes_with(self._observer.catalog, part, record):
                    books.forget(part)
            books.forget(record)
            books.report(_change(Action.DELETE, record, reason), Occasion.PURGE if purged else None)
        self._asked_at.pop(record.id, None)
        return None

    def _keep(self, record: Record, reason: str) -> Again | None:
        assert record.departure is not None
        departure = replace(record.departure, purge=False, note=f"not deleted: {reason}")
        with self._books.store.atomically():
            self._books.save(replace(record, phase=Phase.ORPHANED, departure=departure))
            change = _change(Action.ORPHAN, record, departure.note)
            self._books.report(change, Occasion.PURGE if record.departure.purge else None)
        return None


def _change(action: Action, record: Record, reason: str) -> Change:
    return replace(Change.of(action, record.manifest, reason), key=record.key)
