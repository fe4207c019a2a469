"""The commands that call no cloud."""

from collections.abc import Iterator
from statistics import median

from benchmarks import workloads
from benchmarks.figures import Figure, under
from benchmarks.lab import TRUEUP, Lab


def measure(lab: Lab, rounds: int) -> Iterator[Figure]:
    yield under(
        "--help", median(lab.run([TRUEUP, "--help"], lab.folder).seconds for _ in range(11)), 0.3, "s"
    )

    costs = {files: _validate(lab, workloads.plain_files(files), rounds) for files in (1000, 5000, 10_000)}
    for files, cost in costs.items():
        yield Figure(f"validate {files:,} files", "{:.2f} s, {:.0f} MiB".format(*cost))
    yield under("validate 10,000 files", costs[10_000][0], 5, "s")
    cost = _validate(lab, workloads.estate(10_000), rounds)
    yield Figure("validate 8,000 files and 1,000 claims", "{:.2f} s, {:.0f} MiB".format(*cost))

    for place, what in enumerate(("time", "memory")):
        first = (costs[5000][place] - costs[1000][place]) / 4000
        later = (costs[10_000][place] - costs[5000][place]) / 5000
        measured = f"a file beyond the 5,000th takes {later / first:.2f} times the {what} of one before"
        yield Figure("validate grows", measured, "in proportion", later / first < 1.25)


def _validate(lab: Lab, files: workloads.Files, rounds: int) -> tuple[float, float]:
    """Its seconds and its MiB."""
    folder = lab.checkout(files)
    peak = lab.run([TRUEUP, "validate"], folder, weigh=True).peak_mib
    return median(lab.run([TRUEUP, "validate"], folder).seconds for _ in range(rounds)), peak
