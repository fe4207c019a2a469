"""A sweep that is under way lets a commit go first, but not for ever."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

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


def test_a_sync_that_hangs_delays_a_sweep_but_does_not_hide_drift(watched, moto, monkeypatch):
    monkeypatch.setattr(precedence, "PATIENCE", 0.01)
    watched.push({"a.yaml": "".join(topic(f"topic-{n}", {"tags": {"a": "b"}}) for n in range(10))})
    engine, sns, waits = watched.engine, moto.client("sns"), []
    arn = sns.list_topics()["Topics"][0]["TopicArn"]
    sns.tag_resource(ResourceArn=arn, Tags=[{"Key": "a", "Value": "by hand"}])
    on_each_wait(monkeypatch, engine._precedence, lambda: waits.append("sns:ListTopics" in moto.calls))

    def hang():
        moto.forget()
        watched.advance(5)
        while ticket := engine.queue.take():
            engine.work(ticket)

    monkeypatch.setattr(engine.follower, "sync", hang)
    engine.sync()
    assert waits == [False, True], "once before the listing and once after it, not for each topic"
    assert moto.writes == ["sns:TagResource"]
