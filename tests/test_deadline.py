"""Each way in which manifests can take long heeds the time limit, and no other thread does."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.support.compositions import READY, api, claim
from tests.support.loading import load
from tests.support.manifests import topic
from trueup.deadline import OutOfTime, time_limit
from trueup.manifests.cel import process


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": "".join(topic(f"t{number}") for number in range(60))},
        {"a.yaml": topic("a", {f"typo{number}": 1 for number in range(60)})},
        {**api(*(READY | {"step": f"s{number}"} for number in range(60))), "app.yaml": claim()},
    ],
    ids=["manifests", "mistakes", "steps"],
)
def test_loading_stops_in_the_middle(files, monkeypatch):
    # A second passes at each look at the clock.
    clock = type("Clock", (), {"monotonic": count().__next__})
    monkeypatch.setattr("trueup.deadline.time", clock)
    with pytest.raises(OutOfTime), time_limit(50):
        load(files)
    with time_limit(50):
        assert load(topic("a")).desired


def test_the_agents_own_thread_is_not_limited():
    with time_limit(-1), ThreadPoolExecutor(1) as pool:
        assert pool.submit(load, topic("a")).result().desired


@pytest.mark.slow
def test_a_strangers_rules_do_not_queue_with_the_agents(monkeypatch):
    monkeypatch.setattr(process._runtime, "ask", lambda _: pytest.fail("it went to the agent's process"))
    with time_limit(60):
        assert process.ask([process.Question("1 < 2", "DYN", False, {})]) == [("BOOL", True)]
