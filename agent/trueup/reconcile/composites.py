"""What the agent does for composites besides their resources: their secrets, their events, and a brake."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from trueup.compose.expansion import Expansion
from trueup.compose.world import holder_name
from trueup.manifests.objects import Concealed, Desired, Instance, Key, SecretName
from trueup.manifests.resolve import merge
from trueup.mappings import difference, lacking
from trueup.plan.secret_fields import secret_fields
from trueup.reconcile.books import Books
from trueup.reconcile.observer import Observer

MOST_CHANGES = 12
"""Of one resource or secret, by renders alone, within one drift interval."""


class Composites:
    def __init__(self, books: Books, observer: Observer) -> None:
        self._books = books
        self._observer = observer
        self._published: dict[Key, Expansion] = {}
        # The instances as they were last rendered, before they were stamped.
        self._rendered: Mapping[Key, Instance] = {}
        self._changes: Counter[Key | SecretName] = Counter()
        self.restless: dict[Key, str] = {}
        """Those whose render changes with every write that it causes. They rest until the next commit."""

    def begin_interval(self) -> None:
        self._changes.clear()
        # The others are published again, in case the secret store has lost something of theirs.
        self._published = {
            key: it for key, it in self._published.items() if not (it.secrets or it.fields or it.memory)
        }

    def publish(self, expansions: Mapping[Key, Expansion], desired: Desired) -> list[Key]:
        """Before any of their resources is desired, so that a password is stored before it is used.

        Gives the resources that take a value from a secret which has changed.
        """
        changed: set[SecretName] = set()
        for key in difference(self._published, expansions).replaced:
            with self._books.lock:
                changed |= self._publish(key, expansions[key])
        self._published = dict(expansions)
        return list(self._users_of(changed, desired)) if changed else []

    def _publish(self, key: Key, expansion: Expansion) -> set[SecretName]:
        """Under the lock, as every write to the secret store is, since replicas share it."""
        vault, changed = self._observer.vault, set()
        vault.keep_fields(expansion.fields)
        if expansion.memory is not None:
            vault.remember(holder_name(key), expansion.memory)
        # A password that is made now would be set on the day that the agent stops only observing.
        for name, data in () if self._observer.observe_only else expansion.secrets.items():
            if data and not (vault.is_published(name, data) and vault.holder(name) == holder_name(key)):
                vault.publish(name, holder_name(key), data)
                changed.add(name)
                self._count(key, name, f"the secret {name}")
        return changed

    def count_changes(self, previous: Desired, desired: Desired, changed: Iterable[Key]) -> None:
        for key in changed:
            was, manifest = previous.resources.get(key), desired.resources[key]
            if manifest.composed and was and not (was.awaits or manifest.awaits):
                self._count(manifest.composed.root, key, str(key))

    def has_all(self, desired: Desired) -> bool:
        """Whether the books have these very claims and composites already."""
        earlier = self._books.desired.instances
        replaced = difference(self._rendered, desired.instances).replaced
        return earlier.keys() == desired.instances.keys() and all(
            earlier[key] == desired.instances[key] for key in replaced
        )

    def stamped(self, desired: Desired) -> Desired:
        """With the times of its composites' conditions. What is new becomes an event. Under the lock."""
        earlier, now = self._books.desired.instances, self._books.clock()
        instances = dict(earlier)
        for key in lacking(earlier, desired.instances):
            del instances[key]
        replaced, self._rendered = difference(self._rendered, desired.instances).replaced, desired.instances
        for key in replaced:
            was, it = earlier.get(key), desired.instances[key]
            same = was is not None and (was.ready, was.trouble) == (it.ready, it.trouble)
            since = was.since if was and same else now
            instances[key] = replace(it, first_seen=was.first_seen if was else now, since=since)
            self._note(was, it)
        return replace(desired, instances=instances)

    def drop_unused_fields(self) -> None:
        """Under the lock."""
        self._observer.vault.drop_fields(but=(it.fingerprint or "" for it in self._concealed()))

    def _concealed(self) -> Iterator[Concealed]:
        for manifest in self._books.desired.resources.values():
            yield from manifest.concealed
        for record in self._books.ledger:
            yield from (*record.concealed, *record.manifest.concealed)

    def _note(self, was: Instance | None, now: Instance) -> None:
        books = self._books
        if now.trouble and now.trouble != (was and was.trouble):
            books.note(now.key, "ReconcileError", now.trouble, "error")
        if now.composed is None and now.ready and not (was and was.ready):
            books.note(now.key, "Available", "ready", "info")
        # A claim repeats what its composite says.
        for warning in () if now.is_claim else now.warnings:
            if was is None or warning not in was.warnings:
                books.note(now.key, "ComposeResources", warning)

    def _count(self, root: Key, subject: Key | SecretName, name: str) -> None:
        self._changes[subject] += 1
        if self._changes[subject] > MOST_CHANGES:
            self.restless[root] = (
                f"every render changes {name} again, so it stays as it is until the next commit."
                " Does the Composition use the time, or something random?"
            )

    def _users_of(self, secrets: set[SecretName], desired: Desired) -> Iterable[Key]:
        for key, manifest in desired.resources.items():
            schema = self._observer.catalog[manifest.kind_id].kind.schema
            fields = secret_fields(schema, merge(manifest.initial_values, manifest.values))
            if any(field.secret in secrets for field in fields):
                yield key
