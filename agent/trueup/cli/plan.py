"""`trueup plan`. It writes nothing: not to the cloud, the state or the secret store."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from trueup.catalog import Catalog
from trueup.cli.changes import plan_lines
from trueup.cli.opening import check_owner_name, open_source, open_state
from trueup.cli.options import Common, Format, SourceFlags
from trueup.cli.terminal import line, print_json, show, spinner
from trueup.cli.validate import problem_lines
from trueup.manifests.objects import Key
from trueup.plan.changes import Plan
from trueup.reconcile.preview import Preview, Previewer, before_in
from trueup.reconcile.survey import Each, Examine, Finding, in_parallel
from trueup.secrets.masking import Masker
from trueup.secrets.store import open_store
from trueup.source.snapshot import Source
from trueup.spelling import count
from trueup.state.database import NoState


def show_plan(
    flags: SourceFlags, common: Common, base: str | None, max_deletes: int, output: Format
) -> Plan | None:
    """None if the manifests are invalid."""
    root = Path() if flags.url else flags.directory or Path()
    with (
        tempfile.TemporaryDirectory(prefix="trueup-") as scratch,
        closing(open_source(flags, Path(scratch, "git"))) as source,
        spinner("reading the source") as say,
    ):
        preview = _preview(source, common, base, max_deletes, _with_progress(say))

    plan, problems = preview.plan, preview.problems
    if problems:
        show(problem_lines(problems, root), stderr=True)
    if plan is None:
        errors = count(sum(not problem.warning for problem in problems), "error")
        show([line((f"No plan: {errors}. The agent would refuse this commit.", "red"))], stderr=True)
    elif output is Format.JSON:
        print_json(plan.as_json())
    else:
        show(plan_lines(plan))
    return plan


def _preview(source: Source, common: Common, base: str | None, max_deletes: int, each: Each) -> Preview:
    check_owner_name(common.owner)
    try:
        with open_state(common) as store:
            before, owner = before_in(store), store.settings().owner
    except NoState:
        before, owner = None, common.owner

    previewer = Previewer(
        catalog=Catalog.installed(),
        secrets=open_store(common.secrets),
        masker=Masker(),
        origin=source.origin,
        owner=owner,
        max_deletes=max_deletes,
        each=each,
    )
    snapshot = source.head()
    return previewer.plan(
        snapshot,
        lambda since: source.trail(since, snapshot),
        before,
        base=partial(source.since, base) if base else None,
    )


def _with_progress(say: Callable[[str], None]) -> Each:
    done = 0

    def each(examine: Examine, keys: list[Key]) -> Iterable[Finding]:
        nonlocal done
        for finding in in_parallel(examine, keys):
            done += 1
            say(f"reading the cloud: {count(done, 'resource')} so far")
            yield finding

    return each
