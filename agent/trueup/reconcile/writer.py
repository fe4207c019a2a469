"""The calls that create and update. Each is prepared under the lock, which records it, and made outside."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from trueup.catalog import AnyKind
from trueup.manifests.objects import Key
from trueup.manifests.resolve import merge
from trueup.plan.facts import Decision, Facts
from trueup.plan.ledger import Operation, Place, Record
from trueup.plan.ownership import marks
from trueup.plan.removals import applied_resource
from trueup.plan.secret_fields import secret_fields
from trueup.reconcile import conditions
from trueup.reconcile.books import Books
from trueup.reconcile.concealment import revealed, revealed_patch
from trueup.reconcile.observer import Observer
from trueup.reconcile.supplies import supplied
from trueup.sdk import (
    UNANSWERED,
    AlreadyExists,
    FieldChange,
    Found,
    Refusal,
    Rejected,
    Resource,
    Result,
    Supplies,
    format_path,
    with_path,
)
from trueup.state.errors import StateError


def connection_details(facts: Facts, found: Found, decision: Decision) -> dict[str, str]:
    details = dict(found.connection)
    for field in secret_fields(facts.kind.schema, merge(facts.initial, facts.values)):
        # A new password is published once the cloud has it, and not before.
        sent = decision.record.fingerprints.get(field.name) if decision.record else None
        if field.name in facts.secrets and sent == facts.fingerprints[field.name]:
            details |= dict.fromkeys(field.publish, facts.secrets[field.name])
    return details


class Writer:
    def __init__(self, books: Books, observer: Observer) -> None:
        self._books = books
        self._observer = observer
        self.answers: dict[Key, tuple[Record | None, Found]] = {}
        """What each create has told, with the record that it left, until the resource's next pass."""

    def prepare_create(self, facts: Facts, decision: Decision) -> Callable[[], None]:
        books, vault, kind = self._books, self._observer.vault, facts.kind
        assert decision.record is not None
        values, secrets = merge(facts.initial, facts.values), dict(facts.secrets)
        for field in secret_fields(kind.schema, values):
            if field.name not in secrets:
                secrets[field.name] = vault.generate(field.secret, field.key)
        if kind.named_by_cloud and facts.manifest.connection_secret and facts.secret_holder:
            vault.release(facts.manifest.connection_secret, facts.secret_holder, remove=False)

        earlier = books.ledger.get(decision.record.id)
        intent = replace(
            decision.record, fingerprints={name: vault.fingerprint(it) for name, it in secrets.items()}
        )
        with books.store.atomically():
            books.set_status(facts.manifest.key, conditions.applying("creating"), conditions.CREATING)
            books.save(intent)
        memos = self._observer.memos
        if kind.keeps_memo:
            books.store.database.flush()
        memos.put(kind, intent.key, UNANSWERED if kind.can_be_missed else "")
        resource = replace(
            self._marked(facts, values),
            external_name=facts.manifest.external_name,
            secrets=secrets,
            token=intent.token,
            private=None,
            memo="",
        )
        resource = self._supplied(facts, resource)

        def create() -> None:
            with self.writing(intent.id):
                try:
                    result = kind.create(
                        self._observer.cloud(intent.place.kind_id, facts.manifest.config), resource
                    )
                except Refusal as refusal:
                    self._withdraw(intent, earlier, refusal)
                    memos.put(kind, intent.key, "" if facts.in_doubt else facts.resource.memo)
                    raise
                except Exception:
                    # The cloud may have acted at the very end of a long call, so settling starts now.
                    with books.lock:
                        books.amend(intent.id, intent_at=books.clock())
                    raise
                self._keep(facts, decision, result or Result(), {}, creates=True)
                if result and result.found:
                    self.answers[facts.manifest.key] = books.ledger.get(intent.id), result.found

        return create

    def prepare_update(
        self, facts: Facts, decision: Decision, written: Callable[[list[FieldChange]], None]
    ) -> Callable[[], None]:
        record = decision.record
        assert record is not None
        # Saved even if unchanged: a state that cannot be written must stop us before the cloud is.
        self._books.save(replace(record))
        patch = revealed_patch(facts, decision.writes)
        resource = replace(self._marked(facts, facts.resource.values), secrets=facts.secrets)
        resource = self._supplied(facts, resource)
        paths = {format_path(change.path) for change in decision.writes}
        sent = {name: it for name, it in facts.fingerprints.items() if it and name in paths}

        def update() -> None:
            with self.writing(record.id):
                cloud = self._observer.cloud(record.place.kind_id, facts.manifest.config)
                result = facts.kind.update(cloud, resource, patch) or Result()
                written([change for change in decision.writes if change.path[0] not in result.deferred])
                self._keep(facts, decision, result, sent, creates=False)

        return update

    def has_ended(self, record: Record) -> bool:
        """Poll the record's operation. Raises if it failed."""
        books, kind, operation = (
            self._books,
            self._observer.catalog[record.place.kind_id].kind,
            record.operation,
        )
        assert operation is not None
        cloud = self._observer.reach(record, books.desired)
        try:
            ended = kind.poll(cloud, self.bare(kind, record), operation.handle)
        except Rejected:
            with books.lock:
                # The same token would only bring back the same failure.
                books.amend(record.id, operation=None, token="" if operation.creates else record.token)
            raise
        if isinstance(ended, Result):
            self._conclude(record, ended)
        if ended:
            made = {"made": True, "intent_at": books.clock()} if operation.creates else {}
            with books.lock:
                sent = record.fingerprints | operation.fingerprints
                books.amend(record.id, operation=None, fingerprints=sent, **made)
        return bool(ended)

    def _conclude(self, polled: Record, result: Result) -> None:
        """Keep what an operation has left, failed or not: half a create has an id too."""
        books, kind = self._books, self._observer.catalog[polled.place.kind_id].kind
        is_void = bool(polled.operation and polled.operation.creates and result.did_nothing)
        self._observer.memos.put(kind, polled.key, "" if is_void else result.memo)
        with books.lock:
            record = books.ledger.get(polled.id) or polled
            if result.private is not None:
                record = replace(record, private=dict(result.private))
            if result.external_name and record.place.name is None:
                place = replace(record.place, name=result.external_name)
                record = replace(record, external_name=result.external_name, place=place)
            if result.failure:
                intent_at = (
                    books.clock() if record.operation and record.operation.creates else record.intent_at
                )
                record = replace(record, operation=None, intent_at=intent_at)
            if is_void:
                books.forget(record)
            else:
                books.save(record)
        if result.failure:
            raise result.failure

    def bare(self, kind: AnyKind, record: Record) -> Resource[Any]:
        """For a call that goes on with what a read or a write has begun."""
        supplies = Supplies(safe=self._observer.vault.safe()) if kind.runs_code else None
        return replace(applied_resource(kind, record), supplies=supplies)

    def _supplied(self, facts: Facts, resource: Resource[Any]) -> Resource[Any]:
        if not facts.kind.runs_code:
            return resource
        full = supplied(facts.kind, facts.resource, facts.manifest, self._observer.vault)
        return replace(resource, secrets=full.secrets, supplies=full.supplies)

    def _marked(self, facts: Facts, values: Any) -> Resource[Any]:
        path = facts.kind.schema.tags_path
        if path and facts.owner:
            values = merge(values, with_path({}, path, marks(facts.owner, facts.manifest.key)))
        return replace(facts.resource, values=revealed(facts, values))

    def _keep(
        self, facts: Facts, decision: Decision, result: Result, sent: dict[str, str], *, creates: bool
    ) -> None:
        assert decision.record is not None
        place, secret = decision.record.place, facts.manifest.connection_secret
        if facts.kind.named_by_cloud and creates:
            place = replace(
                place, name=facts.kind.identify(replace(facts.resource, external_name=result.external_name))
            )

        def publish() -> None:
            if result.connection and secret and place.identity:
                self._observer.vault.publish(secret, place.identity, result.connection)

        try:
            with self._books.lock:
                self._record(decision, place, result, sent, creates=creates)
                if result.connection:
                    # The id that the cloud has picked must not wait for a secret store across the network.
                    self._books.store.database.flush()
                publish()
        except StateError:
            # The resource will be found again, but the cloud tells some secrets only once.
            publish()
            raise

    def _record(
        self, decision: Decision, place: Place, result: Result, sent: dict[str, str], *, creates: bool
    ) -> None:
        books = self._books
        assert decision.record is not None
        record = books.ledger.get(decision.record.id)
        assert record is not None, "a record stays while it is being written"
        if place != decision.record.place:
            record = replace(record, external_name=result.external_name, place=place)
        if result.operation:
            record = replace(
                record, operation=Operation(handle=result.operation, fingerprints=sent, creates=creates)
            )
        else:
            record = replace(record, fingerprints=record.fingerprints | sent)
        if result.private is not None:
            record = replace(record, private=dict(result.private))
        if creates:
            # The cloud's settling starts when it answers, however long that took.
            record = replace(record, intent_at=books.clock())

        with books.store.atomically():
            books.save(replace(record, moved_from=None) if record.key == decision.record.key else record)
            if decision.change:
                books.report(decision.change)

    def _withdraw(self, intent: Record, earlier: Record | None, refusal: Refusal) -> None:
        """Nothing was created, so the intent must not pass for a mark on what someone else makes."""
        books = self._books
        with books.lock:
            now = books.ledger.get(intent.id) or intent
            # If the name is taken, it may be by an earlier try of ours that reads do not show yet.
            if earlier and (earlier.seen or earlier.made or isinstance(refusal, AlreadyExists)):
                books.save(replace(earlier, key=now.key, phase=now.phase, departure=now.departure))
            else:
                books.forget(now)

    @contextmanager
    def writing(self, record_id: str) -> Iterator[None]:
        """Around the write for a record that was put into `Books.writing` under the lock."""
        try:
            self._books.store.database.flush()
            self._books.shares.confirm()
            yield
        finally:
            self._books.writing.discard(record_id)
