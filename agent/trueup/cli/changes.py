"""Changes as a reviewer wants them: grouped, the dangerous first, each marked with its cause."""

from collections.abc import Iterator
from itertools import groupby

from trueup.cli.terminal import Line, line
from trueup.feedback.wording import differing, spelled, totals
from trueup.plan.changes import Action, Change, FieldDiff, Plan
from trueup.spelling import count, listing

# Each action's sign, colour and heading.
_LOOKS = {
    Action.DELETE: ("-", "red", "Delete"),
    Action.BLOCKED: ("!", "red", "Blocked"),
    Action.ORPHAN: ("/", "magenta", "Orphan (stays in the cloud)"),
    Action.ADOPT: ("<", "cyan", "Adopt"),
    Action.MOVE: (">", "cyan", "Move"),
    Action.UPDATE: ("~", "yellow", "Update"),
    Action.CREATE: ("+", "green", "Create"),
}


def plan_lines(plan: Plan) -> Iterator[Line]:
    for (held, action), changes in groupby(plan.changes, key=lambda change: (change.held, change.action)):
        _, colour, heading = _LOOKS[action]
        yield line(
            (f"{heading}, held for approval" if held else heading, f"bold {'red' if held else colour}")
        )
        for change in changes:
            yield from change_lines(change)
        yield line()
    if plan.hold:
        yield line((f"Hold {plan.hold.id}: ", "bold red"), plan.hold.reason)
        yield line(f"  The rest applies. To go on, {plan.hold.way_on}.")
        yield line()
    for note in plan.notes:
        yield line(("Note: ", "dim"), note)
    if plan.notes:
        yield line()

    if roots := sorted({change.composite for change in plan.changes if change.composite}):
        yield line(f"Claims and composites affected: {listing(roots, 12)}.")
    summary = totals(plan.changes)
    unchanged = f"{count(plan.unchanged, 'resource')} unchanged"
    yield line((f"Plan: {summary}; {unchanged}." if summary else f"No changes; {unchanged}.", "bold"))


def change_lines(change: Change, *, brief: bool = False) -> Iterator[Line]:
    sign, colour, _ = _LOOKS[change.action]
    service = ".".join(change.key.group.split(".")[:2])
    cause = (change.reason, "blue" if change.drift else "" if change.action is Action.BLOCKED else "dim")
    whose = f" of {change.composed_for}" if change.composed_for else ""
    yield line("  ", (f"{sign} {change.key}", f"bold {colour}"), whose, (f"  {service}  ", "dim"), cause)
    for warning in change.warnings:
        yield line((f"      warning: {warning}", "red" if change.action is Action.DELETE else "yellow"))
    if change.action is Action.CREATE:
        for field in () if brief else change.fields:
            yield from _new_field(field)
    else:
        mixed = len({field.drift for field in change.fields}) > 1 or change.action is not Action.UPDATE
        for field in change.fields:
            yield from _changed_field(field, mixed)


def _new_field(field: FieldDiff) -> Iterator[Line]:
    lines = spelled(field.new)
    if len(lines) == 1:
        yield line(f"      {field.path}: ", (lines[0], "green"))
    else:
        yield line(f"      {field.path}:")
        yield from (line((f"        {text}", "green")) for text in lines)


def _changed_field(field: FieldDiff, mixed: bool) -> Iterator[Line]:
    old, new = spelled(field.old), spelled(field.new)
    cause = ("  (drift)", "blue") if field.drift and mixed else ""
    if len(old) == len(new) == 1:
        yield line(f"      {field.path}: ", (old[0], "red"), " -> ", (new[0], "green"), cause)
        return
    yield line(f"      {field.path}:", cause)
    for sign, text in differing(old, new):
        yield line((f"        {sign}{text}", {"+": "green", "-": "red"}.get(sign, "dim")))
