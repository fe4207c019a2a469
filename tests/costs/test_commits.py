"""What a commit costs follows what it touches, and not the size of the repository."""

import sys
from collections import Counter

import pytest

from benchmarks import workloads
from tests.support.manifests import role, topic
from trueup.compose.expander import Expander
from trueup.manifests.files import FileReader
from trueup.manifests.objects import Key
from trueup.manifests.targets import TargetFinder
from trueup.reconcile.composites import Composites
from trueup.reconcile.jobs import Priority, lane_of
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


def test_a_create_is_read_back_only_for_what_its_answer_lacks(watched, moto):
    watched.push(workloads.topic(1) | workloads.bucket(1) | workloads.role(1))
    assert not watched.engine.books.unsettled
    moto.forget()
    watched.stop_clock()
    watched.repo.commit(workloads.topic(2) | workloads.bucket(2) | workloads.role(2))
    watched.engine.sync()
    while (ticket := watched.engine.queue.take()) and ticket.priority is Priority.COMMIT:
        watched.engine.work(ticket)

    assert not watched.engine.books.unsettled
    assert Counter(it for it in moto.calls if not it.startswith("s3:")) == {
        "iam:GetRole": 1,
        "iam:CreateRole": 1,
        "sns:GetTopicAttributes": 2,
        "sns:CreateTopic": 1,
    }
    # moto drops the tags of a new bucket, and that must not go unseen.
    assert [it for it in moto.writes if it.startswith("s3:")] == ["s3:CreateBucket", "s3:PutBucketTagging"]


def test_what_a_create_answers_is_what_a_read_would_show(watched):
    watched.push({"role.yaml": role("reader", {"description": "Reads", "maxSessionDuration": 7200})})
    watched.push(workloads.topic(1) | workloads.bucket(1) | workloads.role(1))
    engine, answered = watched.engine, watched.store.statuses()
    for key, manifest in engine.books.desired.resources.items():
        engine.queue.add(key, lane_of(engine.catalog, manifest), Priority.COMMIT)
    watched.work(1)
    assert watched.store.statuses() == answered


def test_a_role_that_a_policy_refers_to_is_read_back(watched, moto):
    files = workloads.layered()
    watched.repo.commit({path: files[path] for path in ("team-0/role-1.yaml", "team-0/policy-1.yaml")})
    watched.engine.sync()
    while ticket := watched.engine.queue.take():
        if isinstance(ticket.job, Key) and ticket.job.kind == "Role":
            watched.engine.work(ticket)
    assert Counter(moto.calls)["iam:GetRole"] == 2


def test_the_routine_look_at_plain_claims_renders_nothing_and_reads_no_secret(watched):
    watched.push(workloads.estate(30))
    watched.work(10)
    costly, calls = {Expander.expand.__code__, Composites._publish.__code__}, Counter()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.update([frame.f_code]))
    try:
        watched.advance(5)
        watched.engine.sync()
        watched.engine.render()
    finally:
        sys.setprofile(None)
    assert calls[Composites.begin_interval.__code__] == 1
    assert not costly & calls.keys()


@pytest.mark.parametrize(
    ("make", "read", "absent"),
    [(role, "iam:GetRole", "NoSuchEntity"), (topic, "sns:GetTopicAttributes", "NotFound")],
)
def test_a_read_that_lags_behind_a_creates_answer_leads_to_no_second_create(
    watched, moto, make, read, absent
):
    watched.stop_clock()
    watched.repo.commit({"a.yaml": make("new")})
    watched.work(1)
    assert not watched.engine.books.unsettled

    moto.fail(read, 404, absent, times=2)
    watched.repo.commit({"a.yaml": make("new", {"tags": {"team": "web"}})})
    watched.work(15)
    assert sum(":Create" in it for it in moto.writes) == 1
    assert not watched.engine.books.unsettled
    assert "drift" not in [entry.occasion for entry, _ in watched.store.history(10)]
