"""`trueup run`."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from trueup.cli.agent import Agent, Setup, assembled
from trueup.cli.terminal import line, show, spinner
from trueup.log import log
from trueup.reconcile.engine import Engine
from trueup.reconcile.progress import Progress, progress
from trueup.reconcile.runner import Runner
from trueup.spelling import count, listing
from trueup.state.errors import Disconnected, StateInUse
from trueup.tuning import tune_for_agent

REPORT_EVERY = 15.0
REJOIN_EVERY = 1.0


def run_once(setup: Setup, timeout: float) -> int:
    with _signalled() as is_signalled, assembled(setup) as agent:
        status = _converge(agent.engine, agent.runner, timeout, is_signalled)
        if agent.feedback:
            agent.feedback.finish()
        if agent.notifier:
            agent.notifier.finish()
        return status


def run_agent(setup: Setup, listen: tuple[str, int]) -> None:
    tune_for_agent()
    service = _Service(setup)
    with _signalled() as is_signalled, closing(service):
        # First, so that a mistake in the flags or the state stops the agent before it takes a port.
        agent = service.join()
        with setup.showing.serving(listen, service) as port:
            owner = agent.engine.books.store.settings().owner
            log.info("started", source=agent.source.origin, owner=owner, listen=f"{listen[0]}:{port}")
            service.run(is_signalled)
    log.info("stopped")


class _Service:
    """The agent, made anew whenever it has lost its database. All that it knew is in the state."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._stack = ExitStack()
        self.agent: Agent | None = None

    def join(self) -> Agent:
        self.agent = self._stack.enter_context(assembled(self._setup))
        return self.agent

    def run(self, is_signalled: Callable[[], bool]) -> None:
        said = ""
        while not is_signalled():
            try:
                agent, said = self.agent or self.join(), ""
                self._work(agent, is_signalled)
            except (Disconnected, StateInUse) as error:
                if str(error) != said:
                    log.error("nothing is written to the cloud until the state is back", cause=str(error))
                said = str(error)
                self.close()
                time.sleep(REJOIN_EVERY)

    def _work(self, agent: Agent, is_signalled: Callable[[], bool]) -> None:
        watcher = _Watcher(agent.engine, lambda _: None, REPORT_EVERY)
        agent.runner.run(lambda: (agent.leads and watcher.look()) or is_signalled())

    def is_ready(self) -> bool:
        agent = self.agent
        return agent is not None and agent.runner.started.is_set()

    def engine(self) -> Engine:
        if agent := self.agent:
            return agent.engine
        raise Disconnected("the state is out of reach")

    def wake(self) -> None:
        if agent := self.agent:
            agent.wake()

    def close(self) -> None:
        self.agent = None
        self._stack.close()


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
