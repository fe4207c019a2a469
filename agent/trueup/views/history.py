"""An entry of the history, with what was done on its account."""

from collections.abc import Iterable
from typing import Any

from trueup.plan.changes import Change, dangerous_first
from trueup.spelling import timestamp
from trueup.state.values import Entry, Event


def changes_in(events: Iterable[Event]) -> tuple[Change, ...]:
    return dangerous_first([event.change for event in events if event.change])


def as_entry(entry: Entry, changes: Iterable[Change]) -> dict[str, Any]:
    return {
        "commit": entry.commit.id,
        "changes": [change.as_json() for change in changes],
        "hold": entry.hold.as_json() if entry.hold else None,
        "type": entry.occasion.value,
        "time": timestamp(entry.time),
        "author": entry.commit.author or None,
        "subject": entry.commit.subject or None,
        "problems": list(entry.problems),
    }
