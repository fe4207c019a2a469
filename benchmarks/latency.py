"""A first apply when each call takes as long as it may in a real cloud."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from benchmarks import workloads
from benchmarks.figures import Figure
from benchmarks.lab import Lab, Run
from benchmarks.versus import APPLY
from trueup.reconcile.limits import MOST_AT_ONCE

DELAY = 0.05
LONGEST_CHAIN = 10
"""Of calls: one for the account, five for a role, and four for its policy."""


def measure(lab: Lab, rounds: int) -> Iterator[Figure]:
    runs = [_apply(lab) for _ in range(rounds)]
    seconds, least = median(it.seconds for it in runs), median(map(_least_seconds, runs))
    measured = f"{seconds:.2f} s, where the limits allow {least:.2f} s: {seconds / least:.2f} times"
    yield Figure("first apply with 50 ms for each call", measured, "within 1.5 times", seconds <= 1.5 * least)


def _apply(lab: Lab) -> Run:
    lab.empty_cloud()
    lab.proxy.delay = DELAY
    try:
        return lab.run(APPLY, lab.project(workloads.layered()))
    finally:
        lab.proxy.delay = 0


def _least_seconds(run: Run) -> float:
    """If nothing but the delay took any time. The emulator never throttles, so the limit is calls at once."""
    busiest = max(Counter(call.service for call in run.calls).values())
    return DELAY * max(LONGEST_CHAIN, busiest / MOST_AT_ONCE)
