"""A sweep that is under way lets a commit go first, but not for ever."""

from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from threading import Event

import pytest

from tests.support.manifests import topic
from trueup.reconcile import precedence
from trueup.reconcile.precedence import Precedence


def on_each_wait(monkeypatch, it, action):
    wait = it._is_free.wait
    monkeypatch.setattr(it._is_free, "wait", lambda seconds: (action(), wait(seconds)))


def test_a_pass_stands_still_until_precedence_is_given_up(monkeypatch):
    monkeypatch.setattr(precedence, "PATIENCE", 3600)
    it, is_waiting, passed = Precedence(), Event(), []
    on_each_wait(monkeypatch, it, is_waiting.set)
    letters = it.giving_way("abc")
    assert next(letters) == "a" and not is_waiting.is_set()

    with ThreadPoolExecutor(1) as pool, it.taken():
        pool.submit(passed.extend, letters)
        assert is_waiting.wait(60)
        assert passed == []
    assert passed == ["b", "c"]


@pytest.mark.parametrize(
    ("part", "step", "expected"),
    [
        # Once before the listing and once after it, not for each topic.
        ("_planner.loader.reader", "read", [False, True]),
        # Waiting for the Git server takes no processor time, and there may be no commit at all.
        ("_source", "head", []),
    ],
)
def test_a_sweep_waits_for_planning_alone_and_misses_no_drift(
    watched, moto, monkeypatch, part, step, expected
):
    monkeypatch.setattr(precedence, "PATIENCE", 0.01)
    watched.push({"a.yaml": "".join(topic(f"topic-{n}", {"tags": {"a": "b"}}) for n in range(10))})
    engine, sns, waits = watched.engine, moto.client("sns"), []
    arn = sns.list_topics()["Topics"][0]["TopicArn"]
    sns.tag_resource(ResourceArn=arn, Tags=[{"Key": "a", "Value": "by hand"}])
    on_each_wait(monkeypatch, engine._precedence, lambda: waits.append("sns:ListTopics" in moto.calls))
    holder = attrgetter(part)(engine.follower)
    real = getattr(holder, step)

    def after_a_sweep(*arguments):
        moto.forget()
        watched.advance(5)
        while ticket := engine.queue.take():
            engine.work(ticket)
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(holder, step, after_a_sweep)
        watched.push({"README.md": "News"})
    assert waits == expected
    assert moto.writes == ["sns:TagResource"]
