"""Scenarios that take minutes or hours (6, 8 and 12), on the made-up clock."""

from contextlib import closing
from itertools import pairwise
from math import inf

import pytest

from tests.simulation.agent import quick_folder
from tests.simulation.cloud import Fault
from tests.simulation.manifests import bucket, database, network
from tests.simulation.provider import Database, Network
from tests.simulation.world import World
from trueup.sdk import Denied, Throttled


def updates(world):
    return [call for call in world.cloud.calls if call.action == "update"]


def test_killed_after_the_cloud_accepts_a_network_while_reads_lag(world):
    world.advance(60)
    world.cloud.lag = 20
    world.crash("after create Network")
    world.commit(network("main"))
    world.settle()

    assert world.oracle.events["crash after create"] == 1
    assert len(world.cloud.all("Network")) == 1
    assert world.status(network("main")).synced.status


def test_several_networks_with_its_marks_are_named_and_none_is_touched(world):
    world.commit(network("main"))
    world.settle()
    (first,) = world.cloud.all("Network")
    second = world.cloud.make_by_hand("Network", tags=first.tags, **first.values)
    world.lose_state()
    world.settle()

    assert len(world.cloud.writes()) == 1
    assert f"{first.name} and {second.name}" in world.status(network("main")).synced.message


def test_an_update_that_the_cloud_accepts_and_ignores(world, monkeypatch):
    world.commit(database("orders"))
    world.settle()
    update = world.cloud._update
    monkeypatch.setattr(world.cloud, "_update", lambda call: (call.values.pop("size", None), update(call)))
    wanted = database("orders", size=2)
    world.commit(wanted)

    for _ in range(360):
        world.advance(10)
        assert not world.status(wanted).synced.status
    assert "not converging" in world.status(wanted).synced.message
    assert "size" in world.status(wanted).synced.message
    gaps = [later.time - earlier.time for earlier, later in pairwise(updates(world))]
    assert len(gaps) <= 7
    assert gaps[-1] > 900

    # Its other fields are still repaired at the usual pace.
    world.cloud.change_by_hand("Database", "orders", tags={"trueup-resource": "wrong"})
    world.advance(70)
    assert world.cloud.get("Database", "orders").tags["trueup-resource"] != "wrong"

    monkeypatch.undo()
    world.advance(3700)
    assert world.status(wanted).synced.status


@pytest.mark.parametrize("wanted", [bucket("logs"), database("orders")], ids=["listed", "read one by one"])
def test_a_rival_that_keeps_flipping_a_field(world, wanted):
    world.commit(wanted)
    world.settle()
    before, shown = len(updates(world)), []
    for _ in range(120):
        world.cloud.change_by_hand(wanted.kind, wanted.name, size=9)
        world.advance(30)
        shown.append(world.status(wanted).synced)

    first = next(n for n, synced in enumerate(shown) if "not converging" in synced.message)
    assert first < 15
    assert all(not synced.status and "size" in synced.message for synced in shown[first:])
    assert len(updates(world)) - before <= 10

    world.advance(4000)
    assert world.cloud.get(wanted.kind, wanted.name).values["size"] == 1
    assert world.status(wanted).synced.status


class Throttle:
    """Five calls a second, for networks in the north: a service and a region of their own."""

    def __init__(self, world, monkeypatch):
        self.served, self.refused = [], []
        self.rate, self._tokens, self._at, self._world = inf, 5.0, world.now, world
        for name in ("read", "search", "create", "update"):
            monkeypatch.setattr(Network, name, self._limited(getattr(Network, name)))

    def _limited(self, call):
        def limited(*arguments):
            now = self._world.now
            self._tokens = 5 if self.rate is inf else min(5, self._tokens + (now - self._at) * self.rate)
            self._at = now
            if self._tokens < 1:
                self.refused.append(now)
                raise Throttled("rate exceeded")
            self._tokens -= 1
            self.served.append(now)
            return call(*arguments)

        return limited


@pytest.mark.slow
def test_a_thousand_resources_one_service_throttling_one_denied_and_a_commit(monkeypatch):
    networks, buckets = [network(f"n{n}") for n in range(500)], [bucket(f"b{n}") for n in range(499)]
    with quick_folder() as folder, closing(World(folder, judged=False)) as world:
        monkeypatch.setattr(world.oracle, "looked", lambda calls: None)
        throttle = Throttle(world, monkeypatch)
        world.advance(60)
        world.commit(*networks, *buckets, database("orders"))
        world.advance(20)
        assert len(world.cloud.all()) == 1000

        denials = []

        def deny(*_):
            denials.append(world.now)
            raise Denied("not allowed")

        monkeypatch.setattr(Database, "read", deny)
        throttle.rate = 5
        world.advance(150)

        # The rate has adapted: most of what the cloud allows is used, and little is refused.
        served, refused = (
            sum(at > world.now - 60 for at in it) for it in (throttle.served, throttle.refused)
        )
        assert served > 0.7 * 5 * 60
        assert refused < 0.1 * served

        # The commit goes before the hundreds of drift checks that are overdue.
        world.commit(networks[250].but(size=2))
        world.advance(3)
        assert [call.values for call in updates(world)[-1:]] == [{"size": 2}]

        # The other service keeps its pace.
        world.cloud.change_by_hand("Bucket", "b7", size=9)
        world.advance(60)
        assert world.cloud.get("Bucket", "b7").values["size"] == 1

        assert 2 <= len(denials) <= 5
        assert (len(world.cloud.writes("create")), world.hold()) == (1000, None)
        assert world.status(database("orders")).synced.message == "not allowed"


def test_a_resource_that_always_times_out_holds_up_no_other(world):
    world.cloud.fail(Fault.TIME_OUT, kind="Database", times=inf)
    world.commit(database("orders"), bucket("logs"))
    world.advance(600)

    assert world.cloud.names() == ["logs"]
    assert len([call for call in world.cloud.calls if call.kind == "Database"]) < 25
