"""`trueup plan`. It writes nothing: not to the cloud, the state or the secret store."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import typer

from trueup.catalog import Catalog
from trueup.cli.changes import plan_lines
from trueup.cli.logs import configure_logs
from trueup.cli.opening import check_owner_name, open_source, open_state
from trueup.cli.options import Common, LogFormat, LogLevel, PlanFormat, SourceFlags
from trueup.cli.terminal import line, print_json, show, spinner
from trueup.cli.validate import problem_lines
from trueup.compose.remotes import Remotes
from trueup.feedback.comment import report
from trueup.forge.interface import State
from trueup.plan.changes import Plan
from trueup.reconcile.planner import Before
from trueup.reconcile.preview import Preview, Previewer, before_in
from trueup.reconcile.survey import Each, Finding, T, U, in_parallel
from trueup.secrets.store import open_store
from trueup.source.snapshot import Source
from trueup.spelling import count
from trueup.state.errors import NoState

# What GitHub takes in a comment, less some room for a marker.
_LONGEST_MARKDOWN = 65_000


def show_plan(
    flags: SourceFlags,
    common: Common,
    base: str | None,
    max_deletes: int,
    remotes: Remotes,
    output: PlanFormat,
    *,
    pull_request: bool,
    allow_code: bool,
) -> Plan | None:
    """None if it has failed: the manifests are invalid, a read failed, or a pull request's plan is red."""
    check_owner_name(common.owner)
    before, owner = _from_state(common)
    if pull_request and not (base and owner):
        raise typer.BadParameter("--pull-request needs --base REV, and --owner NAME or the state")

    root = Path() if flags.url else flags.directory or Path()
    with (
        tempfile.TemporaryDirectory(prefix="trueup-") as scratch,
        closing(open_source(flags, Path(scratch, "git"))) as source,
        spinner("reading the source") as say,
    ):
        previewer = Previewer(
            catalog=Catalog.installed(),
            secrets=open_store(common.secrets, owner),
            masker=configure_logs(LogFormat.TEXT, LogLevel.WARNING),
            origin=source.origin,
            owner=owner,
            max_deletes=max_deletes,
            remotes=remotes,
            allow_code=allow_code,
            each=_with_progress(say),
        )
        preview = _preview(previewer, source, before, base, pull_request)

    plan, problems = preview.plan, preview.problems
    if problems:
        show(problem_lines(problems, root), stderr=True)
    written = report(preview, owner, _LONGEST_MARKDOWN)
    if output is PlanFormat.MARKDOWN:
        print(written.text)
    elif plan is None:
        errors = count(sum(not problem.warning for problem in problems), "error")
        show([line((f"No plan: {errors}. The agent would refuse this commit.", "red"))], stderr=True)
    elif output is PlanFormat.JSON:
        print_json(plan.as_json())
    else:
        show(plan_lines(plan))
    has_failed = written.status.state is State.FAILURE if pull_request else plan and plan.unread
    return None if has_failed else plan


def _from_state(common: Common) -> tuple[Before | None, str | None]:
    try:
        with open_state(common) as store:
            return before_in(store), store.settings().owner or common.owner
    except NoState:
        return None, common.owner


def _preview(
    previewer: Previewer, source: Source, before: Before | None, base: str | None, pull_request: bool
) -> Preview:
    snapshot = source.head()
    since_base = cache(partial(source.since, base)) if base else None
    return previewer.plan(
        snapshot,
        lambda since: source.trail(since, snapshot),
        before,
        base=None if before and pull_request else since_base,
        trusted=since_base()[0] if since_base and pull_request else None,
    )


def _with_progress(say: Callable[[str], None]) -> Each:
    done = 0

    def each(work: Callable[[T], U], items: list[T]) -> Iterable[U]:
        nonlocal done
        for outcome in in_parallel(work, items):
            done += isinstance(outcome, Finding)
            say(f"reading the cloud: {count(done, 'resource')} so far")
            yield outcome

    return each
