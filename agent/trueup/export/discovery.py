"""Finding resources: each kind lists its own, and each is then read as the engine would read it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from trueup.catalog import Catalog, Entry
from trueup.manifests.objects import OWNER_TAG
from trueup.plan.ownership import tag_of
from trueup.reconcile.observer import at_provider
from trueup.reconcile.survey import PATIENT
from trueup.sdk import (
    EXTERNAL_NAME,
    Connection,
    Found,
    Immutable,
    Listed,
    Required,
    Resource,
    Values,
    get_path,
)

T = TypeVar("T")

_AT_ONCE = 8

Identity = tuple[str, str, str | None]
"""A kind's id, a region, and a name in the cloud."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to look for, with one provider's credentials."""

    entries: Sequence[Entry]
    regions: Sequence[str] = ()
    project: str | None = None
    tags: Mapping[str, str | None] = field(default_factory=dict)
    """None stands for any value."""
    marked: bool = False
    """Whether to include what has an owner."""
    declared: Collection[Identity] = ()
    """What has a manifest already."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Sighting:
    entry: Entry
    found: Found
    region: str
    cloud_name: str
    hint: str
    """What its kind would call its manifest."""
    parent: "Sighting | None"

    @property
    def tags(self) -> Mapping[str, str]:
        path = self.entry.kind.schema.tags_path
        return (get_path(self.found.values, path) if path else None) or {}

    @property
    def owner(self) -> str | None:
        return tag_of(self.entry.kind, self.found, OWNER_TAG)

    def output(self, name: str) -> Any:
        """What a reference to it would give."""
        return self.found.external_name if name == EXTERNAL_NAME else at_provider(self.found).get(name)


@dataclass
class Remarks:
    """What an export lacks. Each is a set of names under a kind's id and a reason."""

    left_out: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    failures: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))


@dataclass(frozen=True)
class _Where:
    """One list call's worth: a region, or a parent."""

    label: str
    values: Values
    parent: Sighting | None = None


def _parent_of(catalog: Catalog, entry: Entry) -> Entry | None:
    return catalog.get(entry.kind.schema.parent[1].kind) if entry.kind.schema.parent else None


def needs_region(entry: Entry) -> bool:
    where = entry.kind.schema.fields.get(entry.kind.region_field)
    return where is not None and Required(always=True) in where.markers


class Discovery:
    def __init__(self, catalog: Catalog, cloud: Connection, request: Request, remarks: Remarks) -> None:
        self._catalog = catalog
        self._cloud = cloud
        self._request = request
        self._remarks = remarks
        self._seen: dict[str, list[Sighting]] = {}

    def run(self, say: Callable[[str], None]) -> list[Sighting]:
        """The kinds that were asked for, with their parts."""
        chosen: list[Sighting] = []
        for entry in filter(self._is_wanted, self._catalog):
            say(f"reading the cloud: {entry.id}")
            if not entry.kind.can_be_listed:
                self._remarks.left_out[entry.id, entry.kind.not_listed or "it cannot be listed"] = set()
            chosen += filter(self._is_chosen, self._all(entry))
        return chosen

    def _is_wanted(self, entry: Entry) -> bool:
        parent = _parent_of(self._catalog, entry)
        return entry in self._request.entries or (parent is not None and self._is_wanted(parent))

    def _is_chosen(self, it: Sighting) -> bool:
        if not (self._has_tags(it) and self._is_free(it)):
            return False
        if (it.entry.id, it.region, it.cloud_name) in self._request.declared:
            self._remarks.left_out[it.entry.id, "already in your manifests"].add(it.cloud_name)
            return False
        return True

    def _is_free(self, it: Sighting) -> bool:
        if it.owner and not self._request.marked:
            reason = f"marked by the owner {it.owner!r}; --marked includes these, and their parts"
            self._remarks.left_out[it.entry.id, reason].add(it.cloud_name)
            return False
        return True

    def _has_tags(self, it: Sighting) -> bool:
        """A part goes with its parent, whatever tags it has itself."""
        if it.parent:
            return self._has_tags(it.parent)
        return all(
            key in it.tags and value in (None, it.tags[key]) for key, value in self._request.tags.items()
        )

    def _all(self, entry: Entry) -> list[Sighting]:
        if entry.id not in self._seen:
            places = self._places(entry) if entry.kind.can_be_listed else []
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                lists = pool.map(lambda where: self._list(entry, where), places)
                listed = [(where, it) for where, items in zip(places, lists, strict=True) for it in items]
                read = pool.map(lambda pair: self._read(entry, *pair), listed)
                distinct = {(it.region, it.cloud_name): it for it in read if it}
            self._seen[entry.id] = [distinct[place] for place in sorted(distinct)]
        return self._seen[entry.id]

    def _places(self, entry: Entry) -> list[_Where]:
        kind, request = entry.kind, self._request
        if parent := _parent_of(self._catalog, entry):
            return [_under(entry, it) for it in self._all(parent) if self._is_worth_entering(it)]
        project_field = entry.provider.project_field
        values = {project_field: request.project} if project_field and request.project else {}
        if request.regions and kind.region_field in kind.schema.fields:
            return [_Where(region, {**values, kind.region_field: region}) for region in request.regions]
        if needs_region(entry):
            self._remarks.left_out[entry.id, "listed by region; give --region"] = set()
            return []
        return [_Where(request.project or self._cloud.account, values)]

    def _is_worth_entering(self, parent: Sighting) -> bool:
        """The parts of what has an owner are left out with it, without a call for each."""
        return self._has_tags(parent) and self._is_free(parent)

    def _list(self, entry: Entry, where: _Where) -> list[Listed]:
        like = _resource(entry, where.values, None)
        listed = self._trying(entry, where.label, lambda: list(entry.kind.discover(self._cloud, like)))
        return listed or []

    def _read(self, entry: Entry, where: _Where, listed: Listed) -> Sighting | None:
        kind, label = entry.kind, listed.external_name or listed.name or where.label
        if listed.left_out:
            self._remarks.left_out[entry.id, listed.left_out].add(label)
            return None
        resource = _resource(entry, {**where.values, **listed.values}, listed.external_name)
        found = self._trying(entry, label, lambda: kind.read(self._cloud, resource))
        if found is None or not _is_there(entry, found, where):
            return None
        if found.deletion_due:
            self._remarks.left_out[entry.id, "scheduled for deletion"].add(label)
        if found.deletion_due or found.reset:
            return None
        whole = _resource(entry, {**resource.values, **found.values}, found.external_name)
        return Sighting(
            entry=entry,
            found=found,
            region=kind.region(whole),
            cloud_name=kind.identify(whole) or found.external_name,
            hint=listed.name,
            parent=where.parent,
        )

    def _trying(self, entry: Entry, label: str, call: Callable[[], T]) -> T | None:
        try:
            return PATIENT.copy()(call)
        except Exception as error:  # A fault in one kind must not stop the export of the rest.
            self._remarks.failures[entry.id, str(error) or type(error).__name__].add(label)
            return None


def _under(entry: Entry, parent: Sighting) -> _Where:
    assert entry.kind.schema.parent is not None
    name, reference = entry.kind.schema.parent
    shared = _immutable(entry) & _immutable(parent.entry) & parent.found.values.keys()
    values = {it: parent.found.values[it] for it in shared} | {name: parent.output(reference.value)}
    return _Where(parent.cloud_name, values, parent)


def _immutable(entry: Entry) -> set[str]:
    return {name for name, it in entry.kind.schema.fields.items() if it.has(Immutable)}


def _is_there(entry: Entry, found: Found, where: _Where) -> bool:
    """Some lists cover every region."""
    asked, actual = (it.get(entry.kind.region_field) for it in (where.values, found.values))
    return not (asked and actual) or bool(asked.casefold() == actual.casefold())


def _resource(entry: Entry, values: Values, external_name: str | None) -> Resource[Any]:
    return Resource(
        schema=entry.kind.schema,
        manifest_name=external_name or "",
        external_name=external_name,
        values=values,
    )


def rival_fields(entries: Iterable[Entry], parent: Entry) -> set[str]:
    """The fields of `parent` that say what one of these kinds says."""
    references = (it.kind.schema.parent[1] for it in entries if it.kind.schema.parent)
    return {it.rival for it in references if it.kind == parent.id and it.rival}
