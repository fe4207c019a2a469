"""A first apply when each call takes as long as it may in a real cloud."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from statistics import median

from benchmarks import workloads
from benchmarks.agent import Agent
from benchmarks.figures import Figure
from benchmarks.lab import Lab, wait_until
from benchmarks.versus import APPLY
from trueup.state.database import Database
from trueup.state.store import Store

DELAY = 0.05
IAM_CALLS = 550
"""Five for each role and six for its policy. It is fixed, so that a wasted call cannot raise the floor."""
AT_ONCE = 8
"""Trueup's limit for one service. It is fixed too, so that a lower limit cannot raise the floor."""
LEAST_SECONDS = DELAY * IAM_CALLS / AT_ONCE
"""If nothing but the delay took time. The emulator never throttles, so the limit is on calls at once."""


def measure(lab: Lab, rounds: int) -> Iterator[Figure]:
    seconds = median(_by_a_running_agent(lab) for _ in range(rounds))
    ratio = seconds / LEAST_SECONDS
    measured = f"{seconds:.2f} s, where the limits allow {LEAST_SECONDS:.2f} s: {ratio:.2f} times"
    yield Figure("first apply with 50 ms for each call", measured, "within 1.5 times", ratio <= 1.5)
    seconds = median(_by_a_command(lab) for _ in range(rounds))
    yield Figure(
        "the same by run --once, with its start", f"{seconds:.2f} s: {seconds / LEAST_SECONDS:.2f} times"
    )


def _by_a_running_agent(lab: Lab) -> float:
    """From the webhook to the moment at which the last resource is Ready."""
    files = workloads.layered()
    with _delayed(lab), (agent := Agent(lab, workloads.topic(0))).running():
        agent.prepare(files)
        began, began_by_the_date = time.monotonic(), time.time()
        agent.push()
        # Asking would take time from the agent.
        time.sleep(LEAST_SECONDS)
        wait_until(
            lambda: agent.metric('resources{state="synced"}') == len(files), "all is in sync", pause=0.5
        )
        calls = lab.proxy.since(began)
    if (made := sum(call.service == "iam" for call in calls)) < IAM_CALLS:
        raise RuntimeError(f"an apply now takes {made} calls of IAM, so lower the floor")
    with closing(Store(Database(str(agent.home / ".trueup")))) as store:
        return max(it.ready.since for it in store.statuses().values()) - began_by_the_date


def _by_a_command(lab: Lab) -> float:
    with _delayed(lab):
        return lab.run(APPLY, lab.checkout(workloads.layered())).seconds


@contextmanager
def _delayed(lab: Lab) -> Iterator[None]:
    lab.empty_cloud()
    lab.proxy.delay = DELAY
    try:
        yield
    finally:
        lab.proxy.delay = 0
