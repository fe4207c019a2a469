"""What is news to a target, given what it has been told."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from trueup.manifests.objects import Key
from trueup.spelling import count, listing
from trueup.state.store import KEPT_ENTRIES, Store
from trueup.state.values import Entry, Occasion, Told
from trueup.views.history import changes_in
from trueup.views.picture import Picture

MOST_LINES = 10
LONGEST_LINE = 300

_OUTAGE = "outage"


@dataclass(frozen=True, kw_only=True)
class Notice:
    level: str
    """One of Apprise's: info, warning or failure."""
    title: str
    body: str
    page: str
    """Of the dashboard."""
    entry: int = 0
    troubles: tuple[str, ...] = ()

    def added_to(self, told: Told) -> Told:
        return Told(entry=max(told.entry, self.entry), troubles=(*told.troubles, *self.troubles))


def failures_in(picture: Picture) -> dict[str, str]:
    """Each by a name that stays the same however its cause is worded."""
    failures = {_failure_of(key): f"{key}: {why}" for key, why in sorted(picture.progress.failing.items())}
    return failures | ({_OUTAGE: picture.settings.outage} if picture.settings.outage else {})


def still_so(told: Told, picture: Picture) -> Told:
    """Without what has ended, so that it is news if it comes back. A retry under way is no end."""
    now = picture.progress
    lasting = {*failures_in(picture), *map(_failure_of, now.unfinished)}
    lasting.update([f"hold {now.hold.id}"] if now.hold else [])
    return replace(told, troubles=tuple(it for it in told.troubles if it in lasting))


def of_troubles(told: Told, picture: Picture, failures: Mapping[str, str]) -> Iterator[Notice]:
    """`failures` are those that have lasted long enough to be worth a word."""
    known = set(told.troubles)
    new = {name: text for name, text in failures.items() if name not in known}
    if cause := new.pop(_OUTAGE, None):
        body = _lines([cause, "The last good commit stays in force."])
        title = "the source cannot be followed"
        yield Notice(level="failure", title=title, body=body, page="", troubles=(_OUTAGE,))
    if new:
        yield Notice(
            level="failure",
            title=f"{count(len(new), 'resource')} failing",
            body=_lines(list(new.values())),
            page="",
            troubles=tuple(new),
        )
    if (hold := picture.progress.hold) and f"hold {hold.id}" not in known:
        yield Notice(
            level="warning",
            title=f"hold {hold.id} waits for approval",
            body=_lines([f"Held: {hold.reason}.", f"To go on, {hold.way_on}."]),
            page=f"holds/{hold.id}",
            troubles=(f"hold {hold.id}",),
        )


def of_history(told: Told, store: Store) -> Iterator[Notice]:
    """Oldest first. Repairs that follow one another make one notice."""
    repairs: list[int] = []
    entries = store.entries([Occasion.DRIFT, Occasion.REFUSED], after=told.entry, limit=KEPT_ENTRIES)
    for number, entry in reversed(entries):
        if entry.occasion is Occasion.DRIFT:
            repairs.append(number)
            continue
        if repairs:
            yield _of_repairs(repairs, store)
        repairs = []
        yield _of_refusal(number, entry)
    if repairs:
        yield _of_repairs(repairs, store)


def _of_repairs(numbers: Sequence[int], store: Store) -> Notice:
    lines = [
        f"{change.key}: {listing(it.path for it in change.fields if it.drift) or change.reason}"
        for number in numbers[:MOST_LINES]
        for change in changes_in(store.events_of(number))
    ]
    title, body = count(len(numbers), "drift repair"), _lines(lines, len(numbers))
    return Notice(level="info", title=title, body=body or title, page="drift", entry=numbers[-1])


def _of_refusal(number: int, entry: Entry) -> Notice:
    return Notice(
        level="failure",
        title=f"commit {entry.commit.id[:12]} was refused",
        body=_lines(["Nothing in it is applied.", *entry.problems]),
        page=f"commits/{entry.commit.id}",
        entry=number,
    )


def _failure_of(key: Key) -> str:
    return f"failure {'/'.join(key)}"


def _lines(lines: Sequence[str], total: int = 0) -> str:
    shown = [it if len(it) <= LONGEST_LINE else f"{it[: LONGEST_LINE - 3]}..." for it in lines[:MOST_LINES]]
    more = max(total, len(lines)) - MOST_LINES
    return "\n".join([*shown, f"and {more} more"] if more > 0 else shown)
