"""`trueup history`."""

from collections.abc import Iterator

from trueup.cli.changes import change_lines
from trueup.cli.opening import open_state
from trueup.cli.options import Common, Format
from trueup.cli.terminal import Line, line, print_json, show
from trueup.plan.changes import Change
from trueup.spelling import timestamp
from trueup.state.values import Entry, Occasion
from trueup.views.history import as_entry, changes_in

_HEADINGS = {
    Occasion.COMMIT: ("commit", "bold yellow"),
    Occasion.REFUSED: ("refused", "bold red"),
    Occasion.DRIFT: ("drift repair at", "bold blue"),
    Occasion.PURGE: ("purge at", "bold red"),
    Occasion.RENDER: ("new render at", "bold yellow"),
}


def show_history(common: Common, limit: int, output: Format) -> None:
    with open_state(common) as store:
        entries = [(entry, changes_in(events)) for entry, events in store.history(limit)]
    if output is Format.JSON:
        print_json({"items": [as_entry(*entry) for entry in entries]})
    elif entries:
        show(text for entry in entries for text in _lines(*entry))
    else:
        show([line("Nothing has happened yet.")], stderr=True)


def _lines(entry: Entry, changes: tuple[Change, ...]) -> Iterator[Line]:
    word, style = _HEADINGS[entry.occasion]
    commit = entry.commit
    yield line(
        (f"{timestamp(entry.time)}  ", "dim"),
        (f"{word} {commit.id[:12]}", style),
        f"  {commit.subject}".rstrip(),
        (f"  {commit.author}".rstrip(), "dim"),
    )
    for problem in entry.problems:
        yield line((f"  {problem}", "red"))
    if entry.hold:
        yield line((f"  held as {entry.hold.id}: {entry.hold.reason}", "red"))
    for change in changes:
        yield from change_lines(change, brief=True)
    if not (changes or entry.problems or entry.hold):
        yield line(("  no changes", "dim"))
    yield line()
