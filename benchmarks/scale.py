"""A running agent with 1,000 and with 10,000 resources."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from itertools import count, pairwise
from statistics import median
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.agent import Agent
from benchmarks.figures import Figure, under
from benchmarks.lab import TRUEUP, Lab, wait_until

SMALL, LARGE = 1000, 10_000
INTERVAL = 60
COMMITS = 15

_ACCEPTED = "commit accepted"
_serial = count()

EDITS: dict[str, Callable[[], workloads.Files]] = {
    "a bucket's tag": lambda: workloads.bucket(7, {"team": f"team-{next(_serial)}"}),
    "a new topic": lambda: workloads.topic(100_000 + next(_serial)),
    "a claim": lambda: workloads.claim(7, f"team-{next(_serial)}"),
}


class Commit(NamedTuple):
    seconds: float
    cpu: float
    """Until the agent has come to rest."""


def measure(lab: Lab) -> Iterator[Figure]:
    small = yield from _at(lab, SMALL)
    large = yield from _at(lab, LARGE)
    for what in EDITS:
        ratio = large[what] / small[what]
        measured = f"{large[what] * 1000:.0f} ms against {small[what] * 1000:.0f} ms, {ratio:.2f} times"
        yield Figure(f"CPU for {what}, {LARGE:,} against {SMALL:,}", measured, "at most twice", ratio <= 2)


def _at(lab: Lab, size: int) -> Generator[Figure, None, dict[str, float]]:
    lab.empty_cloud()
    agent, began, cpu = Agent(lab, workloads.estate(size)), time.monotonic(), {}
    with agent.running():
        if (synced := agent.metric('resources{state="synced"}')) != size:
            raise RuntimeError(f"{synced:g} resources are in sync, not {size}")
        yield Figure(f"{size:,}: first apply", f"{time.monotonic() - began:.0f} s")
        for what, edit in EDITS.items():
            commits = [_commit(agent, edit) for _ in range(COMMITS)]
            cpu[what] = median(it.cpu for it in commits)
            yield under(f"{size:,}: {what}, to its write", median(it.seconds for it in commits), 0.5, "s")
        yield from _quiet_interval(agent, size)
        yield from _during_sweeps(agent, size)
        yield under(f"{size:,}: memory", agent.memory(), 300, "MiB")
        yield from _commands(agent, size)
    if size == LARGE:
        yield from _wear(agent)
    return cpu


def _commit(agent: Agent, edit: Callable[[], workloads.Files]) -> Commit:
    agent.prepare(edit())
    cpu = agent.rest()
    return Commit(agent.push(), agent.rest() - cpu)


def _quiet_interval(agent: Agent, size: int) -> Iterator[Figure]:
    """One whole interval, second by second, with a scrape of the metrics every 15 s."""
    agent.rest()
    began, proxy = time.monotonic(), agent.lab.proxy
    seconds = []
    with _watching_state(agent) as is_written:
        for second in range(INTERVAL):
            cpu, at = agent.cpu(), time.monotonic()
            if second % 15 == 0:
                agent.metric("queue_depth")
            time.sleep(max(0, began + second + 1 - time.monotonic()))
            seconds.append((agent.cpu() - cpu, bool(proxy.since(at))))
        written = is_written()

    calls = proxy.since(began)
    writes = sum(it.is_write for it in calls)
    measured = f"{len(calls)} calls, 1 for {size / len(calls):.0f} resources"
    holds = len(calls) * 20 <= size and _is_spread([it.at for it in calls])
    yield Figure(f"{size:,}: a sweep", measured, "at most 1 for 20, spread", holds)
    measured = f"{writes} to the cloud, {'some' if written else 'none'} to the state"
    yield Figure(f"{size:,}: writes in a sweep", measured, "none", not (writes or written))

    # A sweep goes on judging after its last call.
    idle = [
        cpu
        for at, (cpu, _) in enumerate(seconds)
        if not any(it for _, it in seconds[max(0, at - 2) : at + 2])
    ]
    yield under(f"{size:,}: idle between sweeps", 100 * sum(idle) / len(idle), 1, "% of a core")
    yield Figure(
        f"{size:,}: with the sweeps", f"{100 * sum(cpu for cpu, _ in seconds) / INTERVAL:.1f} % of a core"
    )


def _is_spread(times: list[float]) -> bool:
    """No quarter of the interval has all the calls, wherever in the interval the watch began."""
    gaps = [later - earlier for earlier, later in pairwise([*times, times[0] + INTERVAL])]
    return max(gaps) < INTERVAL * 3 / 4


@contextmanager
def _watching_state(agent: Agent) -> Iterator[Callable[[], bool]]:
    with closing(sqlite3.connect(agent.home / ".trueup/state.db")) as database:
        before = database.execute("PRAGMA data_version").fetchone()
        yield lambda: bool(database.execute("PRAGMA data_version").fetchone() != before)


def _during_sweeps(agent: Agent, size: int) -> Iterator[Figure]:
    """One commit after another for a whole interval, so that some meet each part of each sweep."""
    end, seconds = time.monotonic() + INTERVAL, []
    while time.monotonic() < end:
        agent.prepare(EDITS["a bucket's tag"]())
        time.sleep(0.3)
        seconds.append(agent.push())
    yield under(f"{size:,}: the slowest of {len(seconds)} commits among sweeps", max(seconds), 0.5, "s")


def _commands(agent: Agent, size: int) -> Iterator[Figure]:
    def seconds(command: str) -> float:
        return median(agent.lab.run([TRUEUP, *command.split()], agent.home).seconds for _ in range(7))

    for command in ("get bucket bucket-7", "get managed", "get claim"):
        yield under(f"{size:,}: {command}", seconds(command), 0.7, "s")
    yield Figure(f"{size:,}: get managed -o json", f"{seconds('get managed -o json'):.2f} s")


def _wear(agent: Agent) -> Iterator[Figure]:
    """After a restart. Only here is a setting changed, since fifty sweeps would take fifty minutes."""
    proxy, edits = agent.lab.proxy, list(EDITS.values())
    began, readings, accepted = time.monotonic(), [], agent.log().count(_ACCEPTED)
    with agent.running("--drift-interval=8s"):

        def sweeps() -> int:
            return Counter(it.action for it in proxy.since(began))["GetAccountAuthorizationDetails"]

        for number in range(200):
            wait_until(lambda: sweeps() > number // 4, "the next sweep", pause=0.5)  # noqa: B023
            # Edits alone, so that the repository keeps its size.
            agent.prepare(edits[number % 2 * 2]())
            agent.push()
            time.sleep(0.5)
            if number % 10 == 9:
                agent.metric("queue_depth")
                readings.append(agent.memory())

    early, late = median(readings[2:7]), median(readings[-5:])
    measured = f"{early:.0f} MiB at first, {late:.0f} MiB at last, {max(readings):.0f} MiB at most"
    # The restart accepts the head once more.
    commits = agent.log().count(_ACCEPTED) - accepted - 1
    holds = late <= early * 1.03 and max(readings) < 300 and commits >= 200 and sweeps() >= 50
    yield Figure(
        f"{LARGE:,}: over {commits} commits and {sweeps()} sweeps", measured, "flat, under 300 MiB", holds
    )
