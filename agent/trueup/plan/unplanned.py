"""What can be said of code without running it: how its manifest and its files have changed."""

from collections.abc import Iterator
from dataclasses import replace

from trueup.manifests.objects import Managed
from trueup.plan.absent import first_record
from trueup.plan.changes import Action, Change, FieldDiff
from trueup.plan.diff import leaves
from trueup.plan.facts import Decision, Facts
from trueup.plan.ledger import Phase, Record, digest
from trueup.sdk import format_path

NOT_PLANNED = "it was not planned"


def decide_unplanned(facts: Facts) -> Decision:
    manifest, record = facts.manifest, facts.record
    why = f"{NOT_PLANNED}: {facts.unplanned}"
    is_known = record is not None and record.phase is Phase.MANAGED and record.manifest == manifest
    if is_known or manifest.paused or manifest.only_observes or facts.observe_only:
        return Decision(usable=True, note=why.removeprefix("it "), record=record and _kept(facts, record))

    old, new = _fields(facts, record.manifest) if record else {}, _fields(facts, manifest)
    fields = tuple(
        FieldDiff(path=path, old=old.get(path), new=new.get(path))
        for path in old | new
        if old.get(path) != new.get(path)
    )
    if record is None:
        action, reason = Action.CREATE, "added in Git"
    elif record.phase is Phase.ORPHANED:
        action, reason = Action.ADOPT, f"the orphan {record.key} is back in Git"
    elif record.key != manifest.key:
        action, reason = Action.MOVE, f"was {record.key}"
    else:
        action, reason = Action.UPDATE, "changed in Git"
    warning = f"{why}. The agent will hold a run that would destroy anything"
    return Decision(
        change=Change.of(action, manifest, reason, fields=fields, warnings=(warning,)),
        record=_kept(facts, record) if record else first_record(facts),
        usable=True,
    )


def _fields(facts: Facts, manifest: Managed) -> dict[str, object]:
    values = leaves(facts.kind.schema, manifest.values, every=True)
    return {format_path(leaf.path): _by_line(value) for leaf, value in values} | dict(_files(manifest))


def _by_line(value: object) -> object:
    return value.splitlines() if isinstance(value, str) and "\n" in value else value


def _files(manifest: Managed) -> Iterator[tuple[str, str]]:
    if attached := manifest.attachment:
        for name, content in attached.files.items():
            yield f"{attached.path or '.'}/{name}", f"version {digest(content, length=8)}"


def _kept(facts: Facts, record: Record) -> Record:
    same = record.phase is Phase.MANAGED and record.key == facts.manifest.key
    return record if same else replace(record.answering_to(facts.manifest.key), moved_from=None)
