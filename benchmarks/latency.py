"""A first apply when each call takes as long as it may in a real cloud."""

from collections.abc import Iterator
from statistics import median

from benchmarks import workloads
from benchmarks.figures import Figure
from benchmarks.lab import Lab, Run
from benchmarks.versus import APPLY
from trueup.reconcile.limits import MOST_AT_ONCE

DELAY = 0.05
IAM_CALLS = 550
"""Five for each role and six for its policy. It is fixed, so that a wasted call cannot raise the floor."""
LEAST_SECONDS = DELAY * IAM_CALLS / MOST_AT_ONCE
"""If nothing but the delay took time. The emulator never throttles, so the limit is on calls at once."""


def measure(lab: Lab, rounds: int) -> Iterator[Figure]:
    runs = [_apply(lab) for _ in range(rounds)]
    if (fewest := min(sum(call.service == "iam" for call in it.calls) for it in runs)) < IAM_CALLS:
        raise RuntimeError(f"an apply now takes {fewest} calls of IAM, so lower the floor")
    seconds = median(it.seconds for it in runs)
    ratio = seconds / LEAST_SECONDS
    measured = f"{seconds:.2f} s, where the limits allow {LEAST_SECONDS:.2f} s: {ratio:.2f} times"
    yield Figure("first apply with 50 ms for each call", measured, "within 1.5 times", ratio <= 1.5)


def _apply(lab: Lab) -> Run:
    lab.empty_cloud()
    lab.proxy.delay = DELAY
    try:
        return lab.run(APPLY, lab.project(workloads.layered()))
    finally:
        lab.proxy.delay = 0
