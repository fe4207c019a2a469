"""When drift checks come, on the made-up clock."""

from collections import Counter

import pytest

from tests.simulation.manifests import bucket, network
from tests.simulation.provider import Bucket, Network
from trueup.reconcile import listing, sweeper
from trueup.sdk import Denied, Throttled

MANY = 60


def reads_in_an_interval(world):
    began, first = world.now, len(world.cloud.calls)
    world.advance(60)
    return [call.time - began for call in world.cloud.calls[first:] if call.action == "read"]


def refuse(*_):
    raise Denied("no listing")


@pytest.mark.parametrize("make", [network, bucket], ids=["a kind with no list", "a list that is denied"])
def test_reads_one_by_one_are_spread_over_the_interval(world, monkeypatch, make):
    monkeypatch.setattr(Bucket, "observe", refuse)
    world.commit(*(make(f"it-{n}") for n in range(MANY)))
    world.settle()

    times = reads_in_an_interval(world)
    assert len(times) == MANY
    assert max(Counter(time // 10 for time in times).values()) <= MANY / 3


def test_a_sweep_that_the_rate_limit_cannot_fit_is_stretched_and_says_so(world, monkeypatch):
    world.commit(*(network(f"it-{n}") for n in range(MANY)))
    world.settle()
    assert world.engine.rota.sweep_seconds(world.now) == pytest.approx(60, abs=1)
    read, last = Network.read, [0]

    def every_third_second(kind, cloud, resource):
        if world.now - last[0] < 3:
            raise Throttled("too many")
        last[0] = world.now
        return read(kind, cloud, resource)

    with monkeypatch.context() as patch:
        patch.setattr(Network, "read", every_third_second)
        first = len(world.cloud.calls)
        world.advance(1200)
    assert world.engine.rota.sweep_seconds(world.now) > 3 * MANY * 0.8
    assert len({call.name for call in world.cloud.calls[first:]}) == MANY
    assert sum("stretched" in str(line) for line in world.logs) == 1

    world.advance(1800)
    assert world.engine.rota.sweep_seconds(world.now) < 65
    assert "fit into their interval again" in str(world.logs[-1])


def test_a_listing_that_outlasts_the_interval_says_so(world, monkeypatch):
    world.commit(bucket("logs"))
    world.settle()
    observe = Bucket.observe

    def slowly(*given):
        world.now += 150
        return observe(*given)

    monkeypatch.setattr(Bucket, "observe", slowly)
    world.advance(600)
    assert world.engine.rota.sweep_seconds(world.now) == pytest.approx(180, abs=1)


def test_one_resource_that_cannot_be_judged_does_not_hide_the_drift_of_others(world, monkeypatch):
    world.commit(bucket("odd"), bucket("logs", team="data"))
    world.settle()

    def faulty(observer, facts, *rest):
        if facts.manifest.key.name == "odd":
            raise ValueError("a fault in a provider's comparison")
        return listing.cleared(observer, facts, *rest)

    monkeypatch.setattr(sweeper, "cleared", faulty)
    world.cloud.change_by_hand("Bucket", "logs", tags={"team": "web"})
    world.advance(60)
    assert world.cloud.get("Bucket", "logs").tags["team"] == "data"


def test_a_listing_that_is_always_throttled_gives_way_to_reads(world, monkeypatch):
    def throttle(*_):
        raise Throttled("too many")

    world.commit(bucket("logs", team="data"))
    world.settle()
    monkeypatch.setattr(Bucket, "observe", throttle)
    world.cloud.change_by_hand("Bucket", "logs", tags={"team": "web"})
    world.advance(120)
    assert world.cloud.get("Bucket", "logs").tags["team"] == "data"
