"""The agent's parts, put together for as long as it has its state."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from trueup.catalog import Catalog
from trueup.cli.forges import connect
from trueup.cli.opening import git_settings, open_source, open_state
from trueup.cli.options import Common, ForgeFlags, SourceFlags
from trueup.cli.showing import Showing
from trueup.notifications.notifier import Notifier
from trueup.reconcile.engine import Engine, Options
from trueup.reconcile.runner import Runner
from trueup.reconcile.survey import in_parallel
from trueup.secrets.masking import Masker
from trueup.secrets.store import open_store
from trueup.secrets.vault import Vault
from trueup.source.snapshot import Source
from trueup.state.database import is_url
from trueup.state.store import Store

if TYPE_CHECKING:
    from trueup.feedback.threads import Feedback
    from trueup.reconcile.replica import Replica

PLAN_READS_AT_ONCE = 2
"""A pull request's plan shares the cloud's rate limits with the repair of drift."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    source: SourceFlags
    forge: ForgeFlags
    common: Common
    options: Options
    masker: Masker
    showing: Showing
    interval: float
    cache: Path
    """Where the clones are kept."""


@dataclass(kw_only=True)
class Agent:
    engine: Engine
    runner: Runner
    source: Source
    leads: bool = False
    feedback: "Feedback | None" = None
    notifier: Notifier | None = None

    def wake(self) -> None:
        self.runner.wake()
        if self.feedback:
            self.feedback.wake()


def new_engine(
    store: Store,
    source: Source | None,
    common: Common,
    options: Options,
    masker: Masker,
    *,
    shared: bool = False,
    catalog: Catalog | None = None,
) -> Engine:
    return Engine(
        store=store,
        source=source,
        catalog=catalog or Catalog.installed(),
        vault=Vault(open_store(common.secrets, store.settings().owner), masker),
        options=options,
        clock=time.time,
        random=Random(),
        each=in_parallel,
        shared=shared,
    )


@contextmanager
def assembled(setup: Setup) -> Iterator[Agent]:
    """Nothing runs until its runner does."""
    flags, masker = setup.source, setup.masker
    forge, app_token = connect(setup.forge, flags, masker) or (None, None)
    with ExitStack() as stack:
        store = stack.enter_context(open_state(setup.common, for_agent=True))
        source = stack.enter_context(closing(open_source(flags, setup.cache / "git", app_token)))
        for secret in source.secrets:
            masker.learn(secret)
        engine, replica = _join(store, source, setup)
        agent = Agent(engine=engine, runner=Runner(engine, setup.interval, replica), source=source)

        def lead() -> None:
            agent.notifier = stack.enter_context(closing(setup.showing.notifier(engine.books)))
            if forge:
                from trueup.feedback.threads import Feedback

                branch = flags.branch and flags.branch.removeprefix("refs/heads/")
                feedback = Feedback(engine, forge, branch, masker, setup.showing.public_url)
                agent.feedback = stack.enter_context(closing(feedback))
                agent.feedback.report_commits()
            if not setup.options.once:
                _plan_pull_requests(agent, setup, app_token, stack)
                source.watch(agent.runner.wake)
            agent.leads = True

        agent.runner.on_lead = lead
        yield agent


def _join(store: Store, source: Source, setup: Setup) -> "tuple[Engine, Replica | None]":
    """`run --once` has to see everything through by itself, so it shares with nobody."""
    make = partial(
        new_engine, store, source, setup.common, setup.options, setup.masker, catalog=setup.showing.catalog
    )
    if not is_url(setup.common.state):
        return make(), None
    if setup.options.once:
        store.database.claim()
        return make(), None

    from trueup.cli.joining import join

    return join(store.database, source, partial(make, shared=True))


def _plan_pull_requests(
    agent: Agent, setup: Setup, app_token: Callable[[], str] | None, stack: ExitStack
) -> None:
    flags, engine = setup.source, agent.engine
    if agent.feedback is None or not flags.url:
        return
    from trueup.reconcile.preview import Previewer
    from trueup.reconcile.untrusted import Budget
    from trueup.source.pulls import PullSource

    pulls = PullSource(flags.url, cache=setup.cache / "pulls", **git_settings(flags, app_token))
    stack.callback(pulls.close)
    owner = engine.books.store.settings().owner
    previewer = Previewer(
        catalog=setup.showing.catalog,
        secrets=open_store(setup.common.secrets, owner),
        masker=setup.masker,
        origin=agent.source.origin,
        owner=owner,
        max_deletes=engine.options.max_deletes,
        remotes=engine.options.remotes,
        each=partial(in_parallel, most=PLAN_READS_AT_ONCE),
        budget=Budget(is_called_off=lambda: engine.books.stopping),
    )
    agent.feedback.plan_pull_requests(pulls, previewer, setup.interval)
