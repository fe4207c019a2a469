"""What the running agent knows: the store, a copy of it in memory, and the lock that guards both."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Protocol

from trueup.log import log
from trueup.manifests.objects import Desired, Key, Managed
from trueup.mappings import difference
from trueup.plan.changes import Action, Change
from trueup.plan.holds import deletion_of
from trueup.plan.ledger import Ledger, Phase, Record
from trueup.reconcile.jobs import Job, Lane
from trueup.reconcile.observer import Outputs, at_provider
from trueup.sdk import Found
from trueup.source.snapshot import Commit
from trueup.state.store import Everything, Store
from trueup.state.values import PENDING, Condition, Entry, Event, Occasion, Status

_DONE = {
    Action.CREATE: "created",
    Action.UPDATE: "updated",
    Action.DELETE: "deleted",
    Action.ORPHAN: "orphaned",
    Action.ADOPT: "adopted",
    Action.MOVE: "moved",
    Action.BLOCKED: "blocked",
}


def outputs_of(statuses: Mapping[Key, Status], keys: Iterable[Key]) -> dict[Key, Outputs]:
    """Of those among `keys` that are Ready, as last seen."""
    return {
        key: Outputs(external_name=status.external_name, at_provider=status.at_provider)
        for key in keys
        if (status := statuses.get(key)) and status.ready.status
    }


class Shares(Protocol):
    """Which of the work is this process's."""

    def is_ours(self, lane: Lane) -> bool: ...

    def may_write(self, manifest: Managed) -> bool:
        """Asked under the lock, before an intent is recorded."""

    def confirm(self) -> None:
        """Raises if they may have passed to another. Asked at the last moment before a write."""


class _Alone:
    def is_ours(self, lane: Lane) -> bool:
        return True

    def may_write(self, manifest: Managed) -> bool:
        return True

    def confirm(self) -> None:
        pass


class Books:
    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self.lock: AbstractContextManager[object] = threading.RLock()
        self.shares: Shares = _Alone()
        self.store = store
        self.clock = clock

        self.desired = Desired()
        self.statuses: dict[Key, Status] = {}
        self.dependents: dict[Key, dict[Key, None]] = {}
        # The keys whose status is anything but plainly Ready and Synced.
        self.unsettled: dict[Key, None] = {}
        self.ledger = Ledger()
        self.take_desired(store.desired())
        for key, status in store.statuses().items():
            self.keep_status(key, status)
        self.ledger = Ledger(map(self._sharing, store.records()))
        self.entry = store.settings().entry

        # Whether Git was last seen to say what `desired` says. If not, it may have taken a deletion back.
        self.current = False
        self.planning = False
        # The keys that a commit being planned will change. Nothing new starts on them meanwhile.
        self.frozen: frozenset[Key] = frozenset()
        # Once set, no write begins: the agent is ending, or its state has failed.
        self.stopping = False
        # The records that a write is in flight for.
        self.writing: set[str] = set()
        # Jobs to wake, by the job that they wait for.
        self.parked: dict[Job, dict[Job, None]] = defaultdict(dict)
        # Jobs to wake now. The engine empties this after each job.
        self.woken: list[Job] = []
        # What has changed in the cloud since the last render: a composite in Git, or a resource of none.
        self.stale: set[Key] = set()
        # Those that a render is catching up with just now.
        self.rendering: set[Key] = set()
        self.on_stale: Callable[[], None] = lambda: None

    def take_desired(self, desired: Desired) -> None:
        """One that is in the store already."""
        old, new = self.desired.resources, desired.resources
        replaced, gone = difference(old, new)
        for key in (*replaced, *gone):
            for target in old[key].after if key in old else ():
                del self.dependents[target][key]
                if not self.dependents[target]:
                    del self.dependents[target]
            for target in new[key].after if key in new else ():
                self.dependents.setdefault(target, {})[key] = None
        for key in gone:
            self.statuses.pop(key, None)
            self.unsettled.pop(key, None)
        self.desired = desired
        for record in filter(None, map(self.ledger.managed, replaced)):
            self.ledger.put(self._sharing(record))

    def _sharing(self, record: Record) -> Record:
        """Read from the store, a record has a copy of its manifest, which would double the memory."""
        manifest = self.desired.resources.get(record.key)
        if manifest is None or manifest is record.manifest or manifest != record.manifest:
            return record
        values = manifest.values if manifest.values == record.values else record.values
        return replace(record, key=manifest.key, manifest=manifest, values=values)

    def everything(self) -> Everything:
        with self.lock:
            settings, holds = self.store.settings(), self.store.holds()
            return Everything(settings, self.desired, self.statuses.copy(), list(self.ledger), holds)

    def save(self, record: Record) -> None:
        earlier = self.ledger.get(record.id)
        with self.store.atomically():
            self.store.put_record(record)
            if earlier and earlier.phase is Phase.LEAVING and record.phase is not Phase.LEAVING:
                self.store.drop_hold(deletion_of(record))
        self.ledger.put(record)

    def amend(self, record_id: str, **changes: Any) -> None:
        """Change some fields of a record, which a commit may have changed since it was read."""
        if (record := self.ledger.get(record_id)) and replace(record, **changes) != record:
            self.save(replace(record, **changes))

    def renew_intents(self, records: Iterable[Record]) -> None:
        """A create that the last process never heard back from may have gone through just now."""
        for record in records:
            if record.intent_at and not record.seen:
                self.amend(record.id, intent_at=self.clock())

    def forget(self, record: Record) -> None:
        with self.store.atomically():
            self.store.drop_record(record.id)
            self.store.drop_hold(deletion_of(record))
        self.ledger.drop(record.id)

    def is_ready(self, key: Key) -> bool:
        status = self.statuses.get(key)
        return bool(status and status.ready.status and status.synced != PENDING)

    def is_located(self, key: Key) -> bool:
        return key in self.statuses and self.statuses[key].located

    def status_after(
        self, key: Key, synced: Condition, ready: Condition | None = None, found: Found | None = None
    ) -> Status:
        now = self.clock()
        old = self.statuses.get(key) or Status(first_seen=now)
        status = replace(
            old, synced=_since(old.synced, synced, now), ready=_since(old.ready, ready or old.ready, now)
        )
        if ready:
            status = replace(status, located=True)
        if found:
            return replace(status, external_name=found.external_name, at_provider=at_provider(found))
        return status

    def set_status(
        self, key: Key, synced: Condition, ready: Condition | None = None, found: Found | None = None
    ) -> bool:
        """Give `ready` only after a read. Returns whether Synced now says something else."""
        old, new = self.statuses.get(key), self.status_after(key, synced, ready, found)
        if new == old or key not in self.desired.resources:
            return False
        self.store.put_status(key, new)
        self.take_status(key, new)
        return old is None or old.synced != new.synced

    def take_status(self, key: Key, new: Status) -> None:
        """One that is in the store already."""
        old, was_ready = self.statuses.get(key), self.is_ready(key)
        if key not in self.desired.resources:
            return
        self.keep_status(key, new)
        if self.is_ready(key) and not (was_ready and old and old.at_provider == new.at_provider):
            self.woken += self.dependents.get(key, ())
        if self.desired.instances and (new.synced.status or _as_rendered(old) != _as_rendered(new)):
            composed = self.desired.resources[key].composed
            self.stale.add(composed.root if composed else key)
            self.on_stale()

    def keep_status(self, key: Key, status: Status) -> None:
        """Wakes nothing."""
        self.statuses[key] = status
        if status.is_settled:
            self.unsettled.pop(key, None)
        else:
            self.unsettled[key] = None

    def note(self, key: Key, reason: str, message: str, level: str = "warning") -> None:
        self.store.add_event(key, Event(time=self.clock(), reason=reason, message=message))
        getattr(log, level)(message, resource=str(key), reason=reason)

    def report(self, change: Change, occasion: Occasion | None = None) -> None:
        """Put into the history something that was done, under its commit or under an entry of its own."""
        now, occasion = self.clock(), Occasion.DRIFT if change.drift else occasion
        event = Event(
            time=now, reason=_DONE[change.action].capitalize(), message=change.reason, change=change
        )
        with self.store.atomically():
            entry = self.entry
            if occasion:
                entry = self.store.add_entry(
                    Entry(occasion=occasion, time=now, commit=Commit(id=self.desired.commit))
                )
            self.store.add_event(change.key, event, entry)

        details: dict[str, object] = {
            "resource": str(change.key),
            "reason": "; ".join([change.reason, *change.warnings]),
        }
        if change.fields and change.action is not Action.CREATE:
            details["fields"] = [field.path for field in change.fields]
        (log.warning if change.action is Action.BLOCKED else log.info)(_DONE[change.action], **details)


def _as_rendered(status: Status | None) -> object:
    return status and (status.ready.status, status.external_name, status.at_provider)


def _since(old: Condition, new: Condition, now: float) -> Condition:
    return old if old == new else replace(new, since=now)
