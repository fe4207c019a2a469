"""What each address has to say. A page and its twin in the API give the same answer, in two forms."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from trueup.catalog import Catalog
from trueup.manifests.objects import Instance, Key
from trueup.plan.changes import Change
from trueup.spelling import listing, timestamp
from trueup.state.store import Store
from trueup.state.values import Entry, Occasion
from trueup.views.composites import as_composite, children_of, conditions_of
from trueup.views.facts import MOST_EVENTS, event_message, facts_of_instance, facts_of_resource
from trueup.views.history import as_entry, changes_in
from trueup.views.items import Item, as_held, as_kubernetes
from trueup.views.picture import Picture, Standing
from trueup.views.trees import Trees
from trueup.web.paging import Page, Paging

ON_OVERVIEW = 6
SHORTEST_ID = 7

_FROM_GIT = (Occasion.COMMIT, Occasion.REFUSED, Occasion.RENDER, Occasion.PURGE)


@dataclass(frozen=True)
class Question:
    picture: Picture
    store: Store
    catalog: Catalog
    path: Mapping[str, str]
    query: Mapping[str, str]

    @property
    def paging(self) -> Paging:
        return Paging.asked(self.query)

    def finds(self, *texts: str) -> bool:
        text = " ".join(texts).lower()
        return all(word in text for word in self.query["q"].lower().split())


class Answer(NamedTuple):
    for_page: dict[str, Any]
    as_json: Callable[[], dict[str, Any]]


class Listed(NamedTuple):
    entry: Entry
    changes: int


def overview(asked: Question) -> Answer:
    picture, store = asked.picture, asked.store
    verdict, hold = picture.verdict, picture.progress.hold
    failing = sorted(picture.progress.failing.items())
    shown = {
        "failing": failing[:ON_OVERVIEW],
        "commits": _listed(store, store.entries(_FROM_GIT, limit=ON_OVERVIEW)),
        "repairs": _with_changes(store, store.entries([Occasion.DRIFT], limit=ON_OVERVIEW)),
    }
    status = {
        "state": verdict.state.value,
        "message": f"{verdict.headline}. {verdict.detail}",
        "owner": picture.settings.owner,
        "source": picture.settings.origin or None,
        "commit": picture.settings.commit or None,
        "refused": picture.settings.refused or None,
        "lagSeconds": round(picture.lag(time.time()), 3),
        "resources": {standing.value: number for standing, number in picture.counts.items()},
        "orphans": len(picture.orphans),
        "hold": hold.as_json() if hold else None,
    }
    return Answer(shown, status.copy)


def resources(asked: Question) -> Answer:
    found, wanted = asked.picture.managed, asked.query.get("state")
    if wanted and wanted not in list(Standing):
        raise HTTPException(400, f"state must be {listing(Standing, len(Standing), 'or')}")
    if wanted:
        found = [it for it in found if it[0] == wanted]
    if asked.query.get("q"):
        found = [it for it in found if asked.finds(*_texts(it[1]))]
    page = asked.paging.of(found)
    return Answer(
        {"page": page}, lambda: page.as_json([as_kubernetes(asked.catalog, it) for _, it in page.items])
    )


def resource(asked: Question) -> Answer:
    """A claim or a composite, or every resource of that name: an orphan may share it with one in Git."""
    picture, path = asked.picture, asked.path
    key = Key(
        path["group"], path["kind"], "" if path["namespace"] == "-" else path["namespace"], path["name"]
    )
    desired, trees = picture.desired, Trees(asked.catalog, picture.desired, picture.items)
    found = [(facts_of_resource(it), trees.of_item(it)) for it in picture.items if it.key == key]
    if instance := desired.instances.get(key):
        found.append((facts_of_instance(desired, instance), trees.of_instance(instance)))
    events = asked.store.events(key)[: -MOST_EVENTS - 1 : -1]
    if not found and not events:
        raise HTTPException(404, f"there is no {key}")

    manifest = instance or desired.resources.get(key)
    composed_for = manifest.composed.root if manifest and manifest.composed else None
    told = [{"time": timestamp(it.time), "reason": it.reason, "message": event_message(it)} for it in events]
    return Answer(
        {"key": key, "found": found, "events": events, "composed_for": composed_for},
        lambda: {"items": [node.as_json() for _, node in found], "events": told},
    )


def claims(asked: Question) -> Answer:
    """And the composites that are in Git themselves."""
    desired = asked.picture.desired
    roots = [it for it in desired.instances.values() if it.composed is None]
    if asked.query.get("q"):
        roots = [it for it in roots if asked.finds(*_texts_of_claim(it))]
    page = asked.paging.of(sorted(roots, key=lambda it: (not it.trouble, it.ready, it.key)))

    def as_json() -> dict[str, Any]:
        children = children_of(desired)
        return page.as_json([as_composite(desired, it, children[it.key]) for it in page.items])

    return Answer({"page": page, "rows": [(it, *conditions_of(desired, it)) for it in page.items]}, as_json)


def commits(asked: Question) -> Answer:
    page = _entries(asked, _FROM_GIT)
    listed = _listed(asked.store, page.items)
    return Answer(
        {"page": page, "commits": listed},
        lambda: page.as_json([as_entry(it.entry, ()) | {"changes": it.changes} for it in listed]),
    )


def commit(asked: Question) -> Answer:
    store, wanted = asked.store, asked.path["commit"]
    numbered = store.entries(_FROM_GIT, commit=wanted, limit=100) if len(wanted) >= SHORTEST_ID else []
    if len({entry.commit.id for _, entry in numbered}) != 1:
        raise HTTPException(
            404, f"the history has no commit {wanted}; one that was never the head is not in it"
        )
    # What came of it later, by a new render or a purge, is told with it.
    entry = next((it for _, it in numbered if it.occasion in _FROM_GIT[:2]), numbered[0][1])
    page = asked.paging.of(
        _changes(store, tuple((number, store.count_events(number)) for number, _ in numbered))
    )
    return Answer(
        {"entry": entry, "page": page},
        lambda: as_entry(entry, page.items) | {"total": page.total, "nextPage": page.as_json([])["nextPage"]},
    )


def drift(asked: Question) -> Answer:
    page = _entries(asked, [Occasion.DRIFT])
    repairs = _with_changes(asked.store, page.items)
    return Answer({"page": page, "repairs": repairs}, lambda: page.as_json([as_entry(*it) for it in repairs]))


def orphans(asked: Question) -> Answer:
    found = asked.picture.orphans
    page = asked.paging.of(
        [it for it in found if asked.finds(*_texts(it))] if asked.query.get("q") else found
    )
    return Answer(
        {"page": page}, lambda: page.as_json([as_kubernetes(asked.catalog, it) for it in page.items])
    )


def holds(asked: Question) -> Answer:
    hold, steps = asked.picture.progress.hold, asked.picture.state.holds.values()
    page = asked.paging.of(sorted(steps, key=lambda it: (it.approved, not it.reasons, it.key)))
    rows = [(it, as_held(it, hold)) for it in page.items]
    return Answer(
        {"page": page, "rows": rows, "hold": hold, "wanted": asked.path.get("hold")},
        lambda: page.as_json([row for _, row in rows]) | {"hold": hold.as_json() if hold else None},
    )


def _entries(asked: Question, occasions: Sequence[Occasion]) -> Page[tuple[int, Entry]]:
    paging = asked.paging
    return paging.of_rest(asked.store.entries(occasions, skip=paging.skip, limit=paging.size + 1))


def _listed(store: Store, numbered: Sequence[tuple[int, Entry]]) -> list[Listed]:
    return [Listed(entry, store.count_events(number)) for number, entry in numbered]


def _with_changes(
    store: Store, numbered: Sequence[tuple[int, Entry]]
) -> list[tuple[Entry, Sequence[Change]]]:
    return [(entry, changes_in(store.events_of(number))) for number, entry in numbered]


@lru_cache(maxsize=2)
def _changes(store: Store, sizes: tuple[tuple[int, int], ...]) -> tuple[Change, ...]:
    """A first commit may have thousands, and its page is asked for again and again. Events are only added."""
    return changes_in(event for number, _ in sizes for event in store.events_of(number))


def _texts(item: Item) -> list[str]:
    key, manifest, status = item.key, item.manifest, item.status
    return [
        f"{key.kind}/{key.name}",
        key.group,
        key.namespace,
        item.cloud_id,
        manifest.location.path,
        status.synced.message,
        f"{item.record.place.account} {item.record.place.region}" if item.record else "",
        str(manifest.composed.root) if manifest.composed else "",
        *(f"{name}={value}" for name, value in manifest.labels.items()),
    ]


def _texts_of_claim(it: Instance) -> list[str]:
    labels = (f"{name}={value}" for name, value in it.labels.items())
    return [f"{it.key.kind}/{it.key.name}", it.key.namespace, it.composition, it.location.path, *labels]
