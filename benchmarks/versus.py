"""Trueup and OpenTofu in turn, on the same 200 resources."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from benchmarks import workloads
from benchmarks.figures import Figure, beats
from benchmarks.lab import SERVERS, TRUEUP, Lab, Run

TOFU = str(SERVERS / "tofu/bin/tofu")
APPLY = [TRUEUP, "run", "--once", "--dir", ".", "--owner", "bench"]


@dataclass(frozen=True)
class Round:
    apply: Run
    plan: Run


def measure(lab: Lab, rounds: int) -> Iterator[Figure]:
    # The first round also warms the caches of both.
    weighed = [it(lab, True) for it in (_trueup, _tofu)]
    timed = zip(*([it(lab, False) for it in (_trueup, _tofu)] for _ in range(rounds)), strict=True)
    ours, theirs = timed

    def medians(value: Callable[[Round], float]) -> tuple[float, float]:
        return median(map(value, ours)), median(map(value, theirs))

    peaks = [max(it.apply.peak_mib, it.plan.peak_mib) for it in weighed]
    yield beats("plan with no change", *medians(lambda it: it.plan.seconds), 8, "s")
    yield beats("first apply", *medians(lambda it: it.apply.seconds), 6, "s")
    yield beats("peak memory", peaks[0], peaks[1], 7, "MiB")
    yield beats("API calls in that plan", *medians(lambda it: len(it.plan.calls)), 8, "calls")
    yield Figure(
        "API calls in that apply", "{:,g} against {:,g}".format(*medians(lambda it: len(it.apply.calls)))
    )


def _trueup(lab: Lab, weigh: bool) -> Round:
    lab.empty_cloud()
    folder = lab.checkout(workloads.compared())
    apply = lab.run(APPLY, folder, weigh=weigh)
    if (done := lab.count_resources(folder)) != 200:
        raise RuntimeError(f"Trueup has made {done} resources, not 200")
    # Both end with a status other than 0 if they find a change.
    return Round(apply, lab.run([TRUEUP, "plan", "--exit-code"], folder, weigh=weigh))


def _tofu(lab: Lab, weigh: bool) -> Round:
    try:
        return _tofu_once(lab, weigh)
    except RuntimeError as error:
        # On rare occasions it is told that a role exists which only it can have made.
        if "EntityAlreadyExists" not in str(error):
            raise
        print("OpenTofu failed with EntityAlreadyExists, so its round is repeated.", file=sys.stderr)
        return _tofu_once(lab, weigh)


def _tofu_once(lab: Lab, weigh: bool) -> Round:
    lab.empty_cloud()
    folder = lab.project(workloads.compared_module(lab.proxy.url))
    lab.run([TOFU, "init", f"-plugin-dir={SERVERS / 'tofu/plugins'}"], folder)
    apply = lab.run([TOFU, "apply", "-auto-approve", "-no-color"], folder, weigh=weigh)
    return Round(apply, lab.run([TOFU, "plan", "-detailed-exitcode", "-no-color"], folder, weigh=weigh))
