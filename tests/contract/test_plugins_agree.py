"""Terraform's own plugins import what each native kind has made, and plan no change for the same values.

Upbound's kinds are those plugins under other names. So this holds our reading of each field to theirs.
"""

from contextlib import closing
from dataclasses import replace

import pytest

from tests.contract import disagreements, terraform, variants, witness
from tests.contract.cases import CASES
from tests.contract.subject import Subject, label
from tests.support.gcp import Gcp, WatchedCloud
from tests.support.loading import catalog
from tests.support.manifests import manifest
from tests.support.moto_gaps import fill_gaps_for_plugin
from trueup.reconcile.preview import before_in
from trueup.sdk import Api, api, get_path, parse_path, with_path, without_nulls
from trueup.state.database import Database
from trueup.state.store import Store
from trueup_gcp.emulator import Emulator
from trueup_tofu.protocol.client import PluginError

pytestmark = pytest.mark.slow

_OF_GOOGLE = ("sql.gcp/", "storage.gcp/")
CHECKED = {label(it): it for it in CASES if ".aws/" in label(it) or label(it).startswith(_OF_GOOGLE)}


class Examination:
    """One kind's resources, made by the agent and looked at by the plugin."""

    def __init__(self, kind_id, cloud, plugin, facts, trueup):
        self._kind_id, self._plugin, self._trueup = kind_id, plugin, trueup
        self._type, self._named_by = facts[kind_id]
        self.schema = catalog()[kind_id].kind.schema
        self.values = {}
        """By name, what the plugin was last given."""
        self.left_out = {}
        """By path, the name of a resource that had a field which the plugin refuses, and its value."""
        case = CHECKED[kind_id]
        self.subject = Subject(replace(case, fields=self.taken(case.name, case.fields)), cloud, trueup)

    def taken(self, name, fields):
        for text in disagreements.REFUSED.get(self._kind_id, ()):
            if (value := get_path(fields, parse_path(text))) is not None:
                self.left_out[text], fields = (name, value), with_path(fields, parse_path(text), None)
        return without_nulls(fields)

    def add(self, name, fields):
        case = self.subject.case
        self._trueup.repo.commit(
            {f"{name}.yaml": manifest(case.api_version, case.kind, name, self.taken(name, fields))}
        )

    def changes(self, *names):
        """Converge, and give each change that the plugin then plans."""
        self._trueup.once()
        with closing(Store(Database(str(self._trueup.state), create=False))) as store:
            state = before_in(store)
        records = {it.key.name: it for it in state.ledger if it.place.kind_id == self._kind_id}
        self.subject.cloud.forget()
        changes = []
        for name in names:
            self.values[name] = terraform.values(self.schema, records[name], self._trueup)
            import_id = terraform.import_id(self._type, records[name], state.statuses[records[name].key])
            found = witness.imported(self._plugin, self._type, import_id)
            changes += witness.planned_changes(
                self._plugin, self._type, found, self._config(name, self.values[name])
            )
        assert self.subject.cloud.writes == []
        return changes

    def assert_refuses(self, name, path, value):
        values = with_path(self.values[name], parse_path(path), value)
        with pytest.raises((KeyError, PluginError)):
            self._plugin.validate(self._type, self._config(name, values))

    def _config(self, name, values):
        return terraform.configuration(self._plugin, self._type, self._named_by, name, values)


@pytest.fixture(scope="module")
def facts(shared):
    return witness.upbound_facts(shared)


@pytest.fixture(scope="module")
def aws(moto_server):
    with witness.aws_plugin(moto_server.url) as plugin:
        yield plugin


@pytest.fixture(scope="module")
def google():
    """The plugin is told its endpoints once, so the emulator lasts as long as it does."""
    cloud = WatchedCloud()
    with Emulator(cloud) as emulator, witness.google_plugin(emulator.url) as plugin:
        yield Gcp(emulator.url, cloud), plugin


@pytest.fixture
def examine(request, trueup, moto, facts, monkeypatch):
    def examine(kind_id):
        if ".aws/" in kind_id:
            fill_gaps_for_plugin(kind_id, monkeypatch)
            return Examination(kind_id, moto, request.getfixturevalue("aws"), facts, trueup)
        gcp, plugin = request.getfixturevalue("google")
        gcp.cloud.instances.servers.clear()
        gcp.cloud.buckets.by_name.clear()
        gcp.add_instance("primary", project="another-project")
        monkeypatch.setenv("TRUEUP_GCP_ENDPOINT", gcp.url)
        return Examination(kind_id, gcp, plugin, facts, trueup)

    return examine


def unexcused(kind_id, changes):
    excuses = disagreements.CHANGES.get(kind_id, {})
    return [it for it in changes if it.path not in excuses or it.found != excuses[it.path].found]


def test_every_kind_is_checked_and_every_exception_is_for_one_that_is():
    native = {it.id for it in catalog() if it.provider.name == "aws" or it.id.startswith(_OF_GOOGLE)}
    assert native == CHECKED.keys()
    assert {
        *disagreements.CHANGES,
        *disagreements.REFUSED,
        *disagreements.KEPT,
        *variants.FULLER,
    } <= CHECKED.keys()


@pytest.mark.parametrize("kind_id", CHECKED)
def test_the_plugin_imports_it_and_plans_no_change(kind_id, examine):
    examination, case = examine(kind_id), CHECKED[kind_id]
    subject, fewest = examination.subject, variants.fewest(kind_id, case)
    fuller = {"fuller": fewest | variants.FULLER[kind_id]} if kind_id in variants.FULLER else {}
    # What has no tags is a setting of something else, and there is room for only one.
    twins = {"fewest": fewest, **fuller} if examination.schema.tags_path else {}
    for name, fields in twins.items():
        examination.add(name, fields)

    changes = examination.changes(case.name, *twins)
    assert examination.left_out.keys() == disagreements.REFUSED.get(kind_id, {}).keys()
    for path, (name, value) in examination.left_out.items():
        examination.assert_refuses(name, path, value)

    if case.change:
        subject.commit(*case.change[:2])
    if kind_id in disagreements.KEPT:
        examination.assert_refuses(case.name, case.removal[0].removesuffix("Ref"), None)
    elif case.removal:
        subject.commit(case.removal[0], None)
    changes += examination.changes(case.name) if subject.fields != subject.case.fields else []

    if fuller and not twins:
        subject.fields = fuller["fuller"]
        subject.commit()
        changes += examination.changes(case.name)

    faults = unexcused(kind_id, changes)
    assert not faults, "\n".join(map(str, faults))
    assert disagreements.CHANGES.get(kind_id, {}).keys() == {it.path for it in changes}, (
        "an excuse is not needed"
    )


def test_a_mapping_that_is_wrong_both_ways_is_found(examine, monkeypatch):
    """Trueup reads back what it wrote, and so sees nothing amiss by itself."""
    examination = examine("sqs.aws/Queue")
    swapped = {"delaySeconds": "ReceiveMessageWaitTimeSeconds", "receiveWaitTimeSeconds": "DelaySeconds"}
    for name, attribute in swapped.items():
        field = examination.schema.fields[name]
        monkeypatch.setitem(
            examination.schema.fields, name, replace(field, markers=(Api(attribute), *field.markers))
        )
    # Past the cache, since nothing but this test changes a schema.
    monkeypatch.setattr(api, "_mapped", api._mapped.__wrapped__)

    changes = examination.changes("jobs")

    assert examination.subject.planned() is None
    assert unexcused("sqs.aws/Queue", changes) == [
        ("delay_seconds", 10, 5),
        ("receive_wait_time_seconds", 5, 10),
    ]
