"""`trueup run`."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from random import Random

import structlog

from trueup.catalog import Catalog
from trueup.cli.forges import connect
from trueup.cli.opening import git_settings, open_source, open_state
from trueup.cli.options import Common, ForgeFlags, SourceFlags
from trueup.cli.terminal import line, show, spinner
from trueup.feedback.threads import Feedback
from trueup.reconcile.engine import Engine, Options
from trueup.reconcile.preview import Previewer
from trueup.reconcile.progress import Progress, progress
from trueup.reconcile.runner import Runner
from trueup.reconcile.survey import in_parallel
from trueup.reconcile.untrusted import Budget
from trueup.secrets.masking import Masker
from trueup.secrets.store import open_store
from trueup.secrets.vault import Vault
from trueup.source.pulls import PullSource
from trueup.source.snapshot import Source
from trueup.spelling import count, listing
from trueup.state.store import Store

log = structlog.get_logger()

REPORT_EVERY = 15.0
PLAN_READS_AT_ONCE = 2
"""A pull request's plan shares the cloud's rate limits with the repair of drift."""


def new_engine(
    store: Store, source: Source | None, common: Common, options: Options, masker: Masker
) -> Engine:
    return Engine(
        store=store,
        source=source,
        catalog=Catalog.installed(),
        vault=Vault(open_store(common.secrets, store.settings().owner), masker),
        options=options,
        clock=time.time,
        random=Random(),
        each=in_parallel,
    )


def run_agent(
    flags: SourceFlags,
    forge_flags: ForgeFlags,
    common: Common,
    options: Options,
    masker: Masker,
    *,
    interval: float,
    timeout: float,
    listen: tuple[str, int],
) -> int:
    forge, app_token = connect(forge_flags, flags, masker) or (None, None)
    with (
        _signalled() as is_signalled,
        open_state(common, for_agent=True) as store,
        closing(open_source(flags, Path(common.state, "git"), app_token)) as source,
        ExitStack() as stack,
    ):
        for secret in source.secrets:
            masker.learn(secret)
        engine = new_engine(store, source, common, options, masker)
        runner = Runner(engine, interval)
        feedback = None
        if forge:
            branch = flags.branch and flags.branch.removeprefix("refs/heads/")
            feedback = stack.enter_context(closing(Feedback(engine, forge, branch, masker)))
            feedback.report_commits()
        if options.once:
            status = _converge(engine, runner, timeout, is_signalled)
            if feedback:
                feedback.finish()
            return status

        if feedback and flags.url:
            pulls = PullSource(flags.url, cache=Path(common.state, "pulls"), **git_settings(flags, app_token))
            stack.callback(pulls.close)
            feedback.plan_pull_requests(pulls, _previewer(engine, source, common, masker), interval)
        _serve(engine, runner, source, feedback, listen, is_signalled)
        return 0


def _previewer(engine: Engine, source: Source, common: Common, masker: Masker) -> Previewer:
    owner = engine.books.store.settings().owner
    return Previewer(
        catalog=Catalog.installed(),
        secrets=open_store(common.secrets, owner),
        masker=masker,
        origin=source.origin,
        owner=owner,
        max_deletes=engine.options.max_deletes,
        remotes=engine.options.remotes,
        each=partial(in_parallel, most=PLAN_READS_AT_ONCE),
        budget=Budget(is_called_off=lambda: engine.books.stopping),
    )


def _serve(
    engine: Engine,
    runner: Runner,
    source: Source,
    feedback: Feedback | None,
    listen: tuple[str, int],
    is_signalled: Callable[[], bool],
) -> None:
    from trueup.web.server import serving

    def wake() -> None:
        runner.wake()
        if feedback:
            feedback.wake()

    secret = os.environ.get("TRUEUP_WEBHOOK_SECRET", "").strip()
    with serving(*listen, runner.started.is_set, webhook_secret=secret, wake=wake) as port:
        owner = engine.books.store.settings().owner
        log.info("started", source=source.origin, owner=owner, listen=f"{listen[0]}:{port}")
        source.watch(runner.wake)
        watcher = _Watcher(engine, lambda _: None, REPORT_EVERY)
        runner.run(lambda: watcher.look() or is_signalled())
    log.info("stopped")


def _converge(engine: Engine, runner: Runner, timeout: float, is_signalled: Callable[[], bool]) -> int:
    deadline = time.monotonic() + timeout
    with spinner("reading the source") as say:
        watcher = _Watcher(engine, say, 0.25)
        runner.run(
            lambda: runner.is_idle() or is_signalled() or time.monotonic() > deadline or watcher.look()
        )

    assert engine.follower is not None
    now = progress(engine.books, observe_only=engine.options.observe_only)
    failures = [*map(str, engine.follower.refusal), *(f"{key}: {why}" for key, why in now.unfinished.items())]
    if engine.follower.refusal:
        failures.append("The commit was refused, and nothing in it was applied.")
    if engine.follower.outage:
        failures.append(engine.follower.outage)
    if not runner.is_idle():
        failures.append("Stopped before the end." if is_signalled() else f"Timed out after {timeout:g}s.")

    lines = [line(f"{key} {note}") for key, note in now.notes.items()]
    lines += [line((failure, "red")) for failure in failures]
    if now.hold:
        lines += [line((f"Held: {now.hold.reason}", "yellow")), line(f"To go on, {now.hold.way_on}.")]
    commit = engine.books.desired.commit[:12]
    show([*lines, line((f"{_summary(now)} at {commit}." if commit else "Nothing is applied yet.", "bold"))])
    return 1 if failures else 3 if now.hold else 0


def _summary(now: Progress) -> str:
    held = f", {now.held} held" if now.held else ""
    return f"{now.done} of {count(now.total, 'resource')} done{held}"


class _Watcher:
    """Says how long work is going: on the spinner as it goes, and now and then in the log."""

    def __init__(self, engine: Engine, say: Callable[[str], None], every: float) -> None:
        self._engine, self._say, self._every = engine, say, every
        self._looked_at = self._logged_at = time.monotonic()

    def look(self) -> bool:
        now = time.monotonic()
        if now - self._looked_at >= self._every:
            self._looked_at = now
            state = progress(self._engine.books, observe_only=self._engine.options.observe_only)
            if state.under_way:
                text = f"{_summary(state)}; working on {listing(state.under_way, 3)}"
                self._say(text)
                if now - self._logged_at >= REPORT_EVERY:
                    self._logged_at = now
                    log.info(text)
        return False


@contextmanager
def _signalled() -> Iterator[Callable[[], bool]]:
    received: list[int] = []
    earlier = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
