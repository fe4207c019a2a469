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

    sizes = (1000, 5000, 10_000)
    *plain, mixed = _validate(lab, [*map(workloads.plain_files, sizes), workloads.estate(10_000)], rounds)
    costs = dict(zip(sizes, plain, strict=True))
    for files, cost in costs.items():
        yield Figure(f"validate {files:,} files", "{:.2f} s, {:.0f} MiB".format(*cost))
    yield under("validate 10,000 files", costs[10_000][0], 5, "s")
    yield Figure("validate 8,000 files and 1,000 claims", "{:.2f} s, {:.0f} MiB".format(*mixed))

    for place, what in enumerate(("time", "memory")):
        first = (costs[5000][place] - costs[1000][place]) / 4000
        later = (costs[10_000][place] - costs[5000][place]) / 5000
        measured = f"a file beyond the 5,000th takes {later / first:.2f} times the {what} of one before"
        yield Figure("validate grows", measured, "in proportion", later / first < 1.25)


def _validate(lab: Lab, repositories: list[workloads.Files], rounds: int) -> list[tuple[float, float]]:
    """The seconds and the MiB of each. They take turns, since a machine's speed drifts."""
    folders = [*map(lab.checkout, repositories)]
    peaks = [lab.run([TRUEUP, "validate"], it, weigh=True).peak_mib for it in folders]
    turns = [[lab.run([TRUEUP, "validate"], it).seconds for it in folders] for _ in range(rounds)]
    return [*zip(map(median, zip(*turns, strict=True)), peaks, strict=True)]
