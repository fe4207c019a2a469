"""The ledger: one record for each cloud resource that is, or was, ours to manage."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from hashlib import sha256
from typing import Any

from trueup.manifests.objects import Concealed, Key, Managed
from trueup.mappings import lacking
from trueup.sdk import Found, Path, Unique


def digest(*parts: object, length: int = 12) -> str:
    return sha256("\0".join(map(str, parts)).encode()).hexdigest()[:length]


@dataclass(frozen=True, kw_only=True, slots=True)
class Place:
    """Where a resource is in the cloud."""

    kind_id: str
    unique: Unique
    account: str
    region: str
    name: str | None
    """None until the cloud has picked it."""

    @property
    def identity(self) -> str | None:
        """Equal for one cloud resource, whatever manifest names it."""
        if self.name is None:
            return None
        if self.unique is Unique.EVERYWHERE:
            return f"{self.kind_id}:{self.name}"
        region = f"{self.region}:" if self.unique is Unique.IN_REGION else ""
        return f"{self.kind_id}:{self.account}:{region}{self.name}"


class Phase(StrEnum):
    MANAGED = "managed"
    LEAVING = "leaving"
    """Gone from Git with consent to delete it, or being purged."""
    ORPHANED = "orphaned"


@dataclass(frozen=True, slots=True)
class Claim:
    """A field that Git sets, or has set and not yet given back."""

    path: Path
    before: Any = None
    """What the cloud had when Git first set it; None if Git set it from the start."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Operation:
    handle: str
    fingerprints: dict[str, str] = field(default_factory=dict)
    """Of the secrets that it sets. They count as applied only if it succeeds."""
    creates: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Departure:
    """When and how a resource left Git."""

    commit: str
    author: str
    time: float
    arrivals: tuple[Key, ...] = ()
    """The manifests of its kind that came at the same time, one of which may be its new name."""
    pending: dict[str, Any] | None = None
    """Its fields as Git last had them, if that version was yet to be applied. A rename would have these."""
    after: tuple[str, ...] = ()
    """The records of what used it, by a Usage that left with it."""
    composites: tuple[Key, ...] = ()
    """Those that changed at the same time and could not be rendered in full. It may have moved to one."""
    purge: bool = False
    note: str = ""
    """Why it was kept, or what its deletion is waiting for."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Record:
    id: str
    key: Key
    """The manifest that it answers to."""
    moved_from: Key | None = None
    """Its key before a move that has not been reported yet."""
    place: Place
    phase: Phase = Phase.MANAGED
    departure: Departure | None = None

    manifest: Managed
    """The version last applied."""
    commit: str
    """The commit that brought that version."""
    values: dict[str, Any]
    """That version's fields, with its references resolved."""
    claims: tuple[Claim, ...] = ()
    fingerprints: dict[str, str] = field(default_factory=dict)
    """Keyed digests of the secrets last sent, by field. The key is in the secret store."""
    concealed: tuple[Concealed, ...] = ()
    """Each field that we have ever filled from a secret, which the cloud may still show."""
    needs: tuple[str, ...] = ()
    """The records that it refers to, which are deleted after it."""

    intent_at: float | None = None
    """When we last set out to create it. Written before the call."""
    token: str = ""
    finishing: bool = False
    """Whether we created it, and have yet to see it as the manifest and `initProvider` ask."""
    operation: Operation | None = None

    seen: bool = False
    """Whether the cloud has ever shown it to us since we last set out to create it."""
    made: bool = False
    """Whether the cloud has said that our create succeeded, which is as good as seen once reads settle."""
    vanished: bool = False
    external_name: str | None = None
    uid: str | None = None
    private: dict[str, Any] | None = None

    @property
    def purging(self) -> bool:
        return self.departure is not None and self.departure.purge

    def is_alias(self, place: Place, found: Found) -> bool:
        """Whether `place` is this very resource, named by the cloud's id on one side and not on the other."""
        same = self.uid is not None and (self.uid, self.external_name) == (found.uid, found.external_name)
        return same and found.external_name in (self.place.name, place.name)

    def answering_to(self, key: Key) -> "Record":
        """The record once Git wants its resource under this key, which ends any deletion."""
        moved_from = self.moved_from or self.key
        return replace(
            self,
            key=key,
            moved_from=None if moved_from == key else moved_from,
            phase=Phase.MANAGED,
            departure=None,
        )


class Ledger:
    """The records in memory, with the ways to find one."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._records: dict[str, Record] = {}
        self._managed: dict[Key, Record] = {}
        self._departed: dict[str, Record] = {}
        self._index: dict[object, Record] = {}
        for record in records:
            self.put(record)

    def copy(self) -> "Ledger":
        other = Ledger()
        other._records, other._managed = self._records.copy(), self._managed.copy()
        other._departed, other._index = self._departed.copy(), self._index.copy()
        return other

    def __iter__(self) -> Iterator[Record]:
        # A copy, since workers read while another thread writes.
        return iter(list(self._records.values()))

    def get(self, record_id: str) -> Record | None:
        return self._records.get(record_id)

    def managed(self, key: Key) -> Record | None:
        return self._managed.get(key)

    def departed(self) -> list[Record]:
        """Those that are leaving or orphaned."""
        return list(self._departed.values())

    def unrecorded(self, keys: Iterable[Key]) -> list[Key]:
        return lacking(keys, self._managed)

    def unwanted(self, wanted: Mapping[Key, object]) -> list[Record]:
        """Those that are managed under a key which is not wanted."""
        if len(self._managed) + len(self._departed) == len(self._records):
            return [self._managed[key] for key in lacking(self._managed, wanted)]
        # Two have one key, and the index has only one of them.
        return [it for it in self if it.phase is Phase.MANAGED and it.key not in wanted]

    def at(self, place: Place) -> Record | None:
        return self._index.get(place.identity)

    def alias(self, place: Place, found: Found) -> Record | None:
        record = self._index.get((place.kind_id, place.account, place.region, found.external_name, found.uid))
        return record if record and record.is_alias(place, found) else None

    def put(self, record: Record) -> None:
        earlier = self._records.get(record.id)
        self._records[record.id] = record
        self._index.update(dict.fromkeys(_entries(record), record))
        if record.phase is Phase.MANAGED:
            self._managed[record.key] = record
        else:
            self._departed[record.id] = record
        if earlier and earlier is not record:
            self._unindex(earlier)

    def drop(self, record_id: str) -> None:
        if record := self._records.pop(record_id, None):
            self._unindex(record)

    def _unindex(self, record: Record) -> None:
        if self._managed.get(record.key) is record:
            del self._managed[record.key]
        if self._departed.get(record.id) is record:
            del self._departed[record.id]
        for entry in _entries(record):
            if self._index.get(entry) is record:
                del self._index[entry]


def _entries(record: Record) -> Iterator[object]:
    place = record.place
    if identity := place.identity:
        yield identity
    if record.uid:
        yield place.kind_id, place.account, place.region, record.external_name, record.uid
