"""A plan as a pull request's comment and status: the dangerous first, and cut from the other end."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from trueup.feedback.markdown import block, code, html_code, prose
from trueup.feedback.wording import differing, spelled, totals
from trueup.forge.interface import State, Status
from trueup.manifests.problems import Problem
from trueup.plan.changes import Action, Change, FieldDiff, Hold, Plan
from trueup.plan.removals import DESTROYS_DATA
from trueup.plan.unplanned import NOT_PLANNED
from trueup.reconcile.preview import Preview
from trueup.reconcile.untrusted import IF_SQUASHED
from trueup.spelling import count, listing

MOST_DIFF_LINES = 200
# Kept free for the lines that say what was cut.
_RESERVE = 1500
_SEE_ALL = "`trueup plan` shows everything."


@dataclass(frozen=True)
class Report:
    status: Status
    text: str
    """Markdown."""


def plain_report(owner: str | None, state: State, summary: str, details: Iterable[str] = ()) -> Report:
    """For a pull request that has no plan."""
    lines = [f"- {code(detail)}" for detail in islice(details, 20)]
    return Report(Status(state, summary), "\n\n".join([_title(owner, summary), "\n".join(lines)]).strip())


def report(preview: Preview, owner: str | None, limit: int, approvals: Collection[str] = ()) -> Report:
    """Its text has at most `limit` bytes. `approvals` are the ids in the trailers of its own commits."""
    page, plan, errors = _Page(limit), preview.plan, preview.errors
    if plan is None:
        summary = f"{count(len(errors), 'error')}, so the agent would refuse this commit"
        status = Status(State.FAILURE, f"{count(len(errors), 'error')}: {errors[0]}")
        page.add(_title(owner, summary))
        page.section("Errors", map(_problem, errors))
    else:
        status = _lay_out(page, owner, plan, preview, approvals)
    page.section("Warnings", (_problem(it) for it in preview.problems if it.warning), folded=True)
    return Report(status, page.text)


def _lay_out(
    page: "_Page", owner: str | None, plan: Plan, preview: Preview, approvals: Collection[str]
) -> Status:
    def is_own(change: Change) -> bool:
        if preview.touched is not None and change.key not in preview.touched:
            return False
        return not change.drift

    own = [change for change in plan.changes if is_own(change)]
    others = [change for change in plan.changes if not is_own(change)]
    waiting = [it for it in others if it.action is Action.DELETE]
    summary = totals(own) or ("no removal seen" if preview.offline else "no changes")
    if waiting:
        summary += f"; {count(len(waiting), 'earlier deletion')} still to be done"
    if at_risk := sum(IF_SQUASHED in change.warnings for change in own):
        summary += f"; {at_risk} to delete if it is squashed"
    if unplanned := sum(any(it.startswith(NOT_PLANNED) for it in change.warnings) for change in own):
        summary += f"; {unplanned} not planned"
    if plan.hold:
        summary += "; held for approval"
    if preview.offline:
        summary += ". It is valid, and from a fork, so the rest is not planned"
    page.add(_title(owner, summary))
    if approvals:
        ids = listing(map(code, sorted(approvals)))
        page.add(f"**Its commits approve {ids}.** What that covers will not be held.")

    def among_own(*actions: Action) -> list[Change]:
        return [change for change in own if change.action in actions]

    hold = _hold(plan.hold, [it for it in plan.changes if it.held]) if plan.hold else ""
    _deletions(page, among_own(Action.DELETE), waiting, spare=_size(hold))
    page.add(hold)
    blocked = among_own(Action.BLOCKED)
    page.section("Blocked", map(_item, blocked))
    page.section("Orphan (stays in the cloud)", map(_item, among_own(Action.ORPHAN)))
    changing = among_own(Action.ADOPT, Action.MOVE, Action.UPDATE, Action.CREATE)
    page.section("Changes", map(_folded, changing), between="\n\n")
    rest = [change for change in others if change.action is not Action.DELETE]
    page.section("Not from this change: drift, and work still to be done", map(_folded, rest), between="\n\n")
    page.section("Notes", (f"- {_line(note)}" for note in plan.notes))

    if blocked:
        return Status(State.FAILURE, f"{len(blocked)} blocked: {blocked[0].key}: {blocked[0].reason}")
    return Status(State.SUCCESS, summary[0].upper() + summary[1:])


class _Page:
    """Markdown that is filled in order of importance, until it is full."""

    def __init__(self, limit: int) -> None:
        self.room = limit - _RESERVE
        self._parts: list[str] = []

    @property
    def text(self) -> str:
        return "\n\n".join(self._parts)

    def add(self, text: str) -> None:
        if text:
            self._parts.append(text)
            self.room -= _size(text) + 2

    def section(
        self, heading: str, items: Iterable[str], *, between: str = "\n", folded: bool = False
    ) -> None:
        every, shown, room = list(items), [], self.room - _size(heading) - 50
        for item in every:
            if _size(item) + 2 <= room:
                shown.append(item)
                room -= _size(item) + 2
        if not every:
            return
        parts = [between.join(shown)] if shown else []
        if len(shown) < len(every):
            parts.append(f"*{len(every) - len(shown)} of {len(every)} left out for lack of room.* {_SEE_ALL}")
        body = "\n\n".join(parts)
        self.add(_details(f"{heading} ({len(every)})", body) if folded else f"#### {heading}\n\n{body}")


def _deletions(page: _Page, own: Sequence[Change], earlier: Sequence[Change], *, spare: int) -> None:
    """They give up their reasons before anything else is cut, and their names only after everything."""
    if not own and not earlier:
        return
    groups = {"Delete": own, "Delete, as an earlier commit asked": earlier}
    by_kind: dict[str, dict[str, list[Change]]] = {heading: {} for heading in groups}
    for heading, changes in groups.items():
        for change in changes:
            kind = change.key.kind + (" (data is destroyed)" if DESTROYS_DATA in change.warnings else "")
            by_kind[heading].setdefault(kind, []).append(change)

    def in_full(heading: str) -> str:
        return "\n".join(map(_item, groups[heading]))

    def by_name(heading: str) -> str:
        return "\n".join(
            f"- {_line(kind)}: " + " ".join(code(str(it.key).partition("/")[2]) for it in changes)
            for kind, changes in by_kind[heading].items()
        )

    def by_number(heading: str) -> str:
        kinds = Counter({kind: len(changes) for kind, changes in by_kind[heading].items()})
        lines = "\n".join(f"- {number} of {prose(kind)}" for kind, number in kinds.most_common())
        return f"{lines}\n\n**There are too many to name here.** {_SEE_ALL}"

    room = page.room - spare
    for form, most in ((in_full, room // 2), (by_name, room), (by_number, room)):
        text = "\n\n".join(f"#### {heading}\n\n{form(heading)}" for heading in groups if groups[heading])
        if _size(text) <= most:
            break
    page.add(text)


def _title(owner: str | None, summary: str) -> str:
    return (
        f"### Trueup plan{f' for {code(owner)}' if owner else ''}: {prose(summary[0].lower() + summary[1:])}"
    )


def _hold(hold: Hold, held: Sequence[Change]) -> str:
    steps = listing((f"{change.action} {code(change.key)}" for change in held), 10)
    return (
        f"#### Held for approval\n\nAfter the merge the rest applies, and this waits: {steps}.\n"
        f"Why: {prose(hold.reason)}.\n\n"
        f"To approve it, run `trueup approve {hold.id}` then, or put this line in a commit's message:\n\n"
        f"```\nTrueup-Approve: {hold.id}\n```"
    )


def _problem(problem: Problem) -> str:
    return f"- {code(problem.location)}: {prose(problem.message)}"


def _item(change: Change) -> str:
    warnings = "".join(f"\n  - **Warning:** {prose(warning)}" for warning in change.warnings)
    whose = f" of {code(change.composed_for)}" if change.composed_for else ""
    return (
        f"- **{code(change.key)}**{whose}{' (held)' if change.held else ''}: {prose(change.reason)}{warnings}"
    )


def _line(text: str) -> str:
    """For the start of an item, where a number and a dot would begin a list."""
    return code(text) if text[:1].isdigit() else prose(text)


def _folded(change: Change) -> str:
    lines = [line for field in change.fields for line in _field(field, change)]
    if len(lines) > MOST_DIFF_LINES:
        lines[MOST_DIFF_LINES:] = [("#", f"and {count(len(lines) - MOST_DIFF_LINES, 'more line')}")]
    parts = [f"Why: {prose(change.reason)}"]
    parts += [f"**Warning:** {prose(warning)}" for warning in change.warnings]
    parts += [block(lines, "diff")] if lines else []

    remarks = {"held": change.held, "drift": change.drift, "see the warning": change.warnings}
    remark = ", ".join(word for word, applies in remarks.items() if applies)
    whose = f" of {html_code(change.composed_for)}" if change.composed_for else ""
    summary = f"{change.action.capitalize()} {html_code(change.key)}{whose}{f' ({remark})' if remark else ''}"
    return _details(summary, "\n\n".join(parts))


def _field(field: FieldDiff, change: Change) -> Iterator[tuple[str, str]]:
    old, new = spelled(field.old), spelled(field.new)
    if field.drift and not change.drift:
        yield "#", "drift, changed in the cloud and not in Git:"
    if len(old) > 1 and len(new) > 1 and max(len(old), len(new)) <= 10 * MOST_DIFF_LINES:
        yield " ", f"{field.path}:"
        yield from ((sign, f"  {text}") for sign, text in differing(old, new))
        return
    for sign, value, (first, *rest) in (("-", field.old, old), ("+", field.new, new)):
        if value is not None:
            yield sign, f"{field.path}: {first}"
            yield from ((sign, text) for text in rest)


def _details(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _size(text: str) -> int:
    """Forges count characters, each in its own way. None makes them more than the bytes."""
    return len(text.encode())
