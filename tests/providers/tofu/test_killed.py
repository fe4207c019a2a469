"""The real AWS plugin, killed when moto has acted on its writes and before it has answered them."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from tests.providers.tofu.aws_cases import CASES, NETWORK
from tests.providers.tofu.together import Together
from tests.support.manifests import aws, named
from tests.support.plugins import provider_manifest
from tests.support.trueup import eventually
from trueup_tofu import sessions

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_plugins")]

ZONE, ADDRESS = "route53.aws/Zone", "ec2.aws/EIP"


@pytest.fixture(autouse=True)
def short_settling(monkeypatch):
    """Moto's reads never lag."""
    for module in ("plan.absent", "reconcile.deleter"):
        monkeypatch.setattr(f"trueup.{module}.settling_time", lambda _: 1)


@contextmanager
def killing_the_plugin(moto, writes, *, when):
    moto.forget()
    silence = ExitStack()
    silence.enter_context(moto.writes_unanswered())

    def kill():
        with silence:
            eventually(lambda: len(moto.writes) >= writes and when())
            assert sessions.process_ids()
            for plugin in sessions.process_ids():
                os.kill(plugin, signal.SIGKILL)

    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill)
        yield
    killed.result()


def cut_off(outcome):
    return outcome.err.count("the plugin stopped during ApplyResourceChange")


def test_every_kind_survives_it_in_a_create_an_update_and_a_delete(moto, trueup):
    kinds = Together(CASES, moto, trueup)
    every = set(kinds.cases)
    kinds.once()

    kinds.commit(deletionPolicy="Delete")
    with killing_the_plugin(moto, len(every), when=lambda: kinds.existing() == every):
        outcome = kinds.once(status=3)
    assert cut_off(outcome) == len(every)
    # A zone gets its tags by a second call, and moto's tagging API leaves addresses out.
    assert kinds.planned("held") == {ZONE: True, ADDRESS: True}
    kinds.annotations = {
        ZONE: named(kinds.cases[ZONE].look(moto)["Id"].rpartition("/")[2]),
        ADDRESS: named(kinds.cases[ADDRESS].look(moto)["AllocationId"]),
    }
    kinds.commit(deletionPolicy="Delete")
    kinds.once()
    assert kinds.intact() == every

    changes = kinds.having("change")
    changed = {name: holds for name, (_, _, holds) in changes.items()}
    kinds.commit({name: (path, value) for name, (path, value, _) in changes.items()}, deletionPolicy="Delete")
    with killing_the_plugin(moto, len(changes), when=lambda: kinds.passing(changed) == set(changes)):
        outcome = kinds.once()
    assert cut_off(outcome) == len(changes)
    assert kinds.passing(changed) == set(changes)
    kinds.assert_quiet()

    kinds.remove(every)
    kinds.assert_quiet(status=3)
    trueup.approve()
    with killing_the_plugin(moto, len(every), when=lambda: not kinds.existing()):
        outcome = kinds.once()
    assert cut_off(outcome) == len(every)
    assert (kinds.existing(), trueup.names("orphans"), trueup.plan()["changes"]) == (set(), [], [])


def test_what_the_cloud_names_is_found_by_its_tags_and_a_native_kind_refers_to_it(moto, trueup):
    ec2 = moto.client("ec2")
    trueup.begin_long_ago()
    table = aws("ec2", "RouteTable", "out", {"vpcIdRef": {"name": "main"}})
    trueup.push({"provider.yaml": provider_manifest("aws"), "network.yaml": NETWORK + table})

    route = {
        "routeTableIdRef": {"name": "out"},
        "destinationCidrBlock": "192.0.2.0/24",
        "networkInterfaceIdRef": {"name": "gate"},
    }
    gate = aws("ec2", "NetworkInterface", "gate", {"subnetIdRef": {"name": "a"}})
    with killing_the_plugin(moto, 1, when=lambda: ec2.describe_network_interfaces()["NetworkInterfaces"]):
        assert cut_off(trueup.push({"gate.yaml": gate + aws("ec2", "Route", "out", route)})) == 1
    (made,) = ec2.describe_network_interfaces()["NetworkInterfaces"]
    routes = [it for table in ec2.describe_route_tables()["RouteTables"] for it in table["Routes"]]
    assert made["NetworkInterfaceId"] in [it.get("NetworkInterfaceId") for it in routes]

    shutil.rmtree(trueup.state)
    shutil.rmtree(trueup.secrets)
    moto.forget()
    trueup.once()
    assert moto.writes == []


def test_what_the_cloud_names_and_cannot_tag_is_asked_about(moto, trueup):
    def made():
        return [it["Id"] for it in moto.client("route53").list_reusable_delegation_sets()["DelegationSets"]]

    trueup.begin_long_ago()
    files = {"provider.yaml": provider_manifest("aws"), "set.yaml": aws("route53", "DelegationSet", "a", {})}
    with killing_the_plugin(moto, 1, when=made):
        assert "a create of DelegationSet/a went unanswered" in trueup.push(files, status=3).out
    (first,) = made()
    adopted = aws("route53", "DelegationSet", "a", {}, annotations=named(first.rpartition("/")[2]))
    trueup.push({"set.yaml": adopted})
    assert made() == [first]

    trueup.push({"other.yaml": aws("route53", "DelegationSet", "b", {"referenceName": "b"})})
    (second,) = set(made()) - {first}
    shutil.rmtree(trueup.state)
    assert f"crossplane.io/external-name: {second.rpartition('/')[2]}`" in trueup.once(status=1).out
    assert len(made()) == 2
