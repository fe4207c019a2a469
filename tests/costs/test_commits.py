"""What a commit costs follows what it touches, and not the size of the repository."""

import sys
from collections import Counter

import pytest

from benchmarks import workloads
from trueup.compose.expander import Expander
from trueup.manifests.files import FileReader
from trueup.manifests.targets import TargetFinder
from trueup.source.objects import Repository

COUNTED = {
    Repository.entries.__code__: "trees listed",
    FileReader.read.__code__: "files parsed",
    Expander.expand.__code__: "claims rendered",
    TargetFinder.link.__code__: "resources linked",
}


def cost_of(watched, files):
    """Of taking up one commit, which no worker has applied yet."""
    watched.repo.commit(files)
    counts, rows, queued = Counter(), watched.rows_written(), len(watched.engine.queue)

    def count(frame, event, _):
        if event == "call":
            counts["steps"] += "/trueup/" in frame.f_code.co_filename
            counts.update(filter(None, [COUNTED.get(frame.f_code)]))

    sys.setprofile(count)
    try:
        watched.engine.sync()
    finally:
        sys.setprofile(None)
    return {
        **counts,
        "rows written": watched.rows_written() - rows,
        "jobs": len(watched.engine.queue) - queued,
    }


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda n: workloads.bucket(1, {"team": f"team-{n}"}), {"resources linked": 1, "rows written": 7}),
        (lambda n: workloads.topic(1000 + n), {"resources linked": 1, "rows written": 7}),
    ],
    ids=["an edit", "a new file"],
)
def test_a_plain_file_costs_the_same_among_ten_and_among_five_hundred(watched, edit, expected):
    # A sweep that fell due would be thrown away below, and then be counted as a job of the commit.
    watched.stop_clock()
    costs = []
    for number, size in enumerate((10, 500)):
        files = {path: text for n in range(size) for path, text in workloads.bucket(n + 2).items()}
        watched.repo.commit(files | workloads.bucket(1))
        watched.engine.sync()
        while ticket := watched.engine.queue.take():
            watched.engine.queue.done(ticket)
        costs.append(cost_of(watched, edit(number)))

    few, many = (cost.pop("steps") for cost in costs)
    assert many < few + 100
    assert costs[1] == expected | {"files parsed": 1, "jobs": 1}


def test_a_changed_claim_is_the_only_one_rendered(watched, moto):
    watched.push(workloads.estate(30))
    moto.forget()
    cost = cost_of(watched, workloads.claim(1, "web"))
    del cost["steps"]
    assert cost == {
        "files parsed": 1,
        "claims rendered": 1,
        "resources linked": 2,
        "rows written": 12,
        "jobs": 2,
    }
    assert moto.calls == []

    watched.work(1)
    assert sorted(moto.writes) == ["iam:TagRole", "s3:PutBucketTagging"]
