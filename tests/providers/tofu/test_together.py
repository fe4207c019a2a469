"""The contract's steps, for all the AWS plugin's cases at once."""

import pytest

from tests.providers.tofu.aws_cases import CASES
from tests.providers.tofu.test_life import everything_but_secrets
from tests.providers.tofu.together import Together
from trueup.catalog import Catalog

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_plugins")]

FREE_OF_DATA = {
    "cloudwatch.aws/MetricAlarm",
    "cloudwatchevents.aws/Rule",
    "cloudwatchlogs.aws/MetricFilter",
    "iam.aws/Group",
    "lambda.aws/Alias",
    "route53.aws/Record",
}


def each(names, value):
    return dict.fromkeys(names, value)


@pytest.mark.timeout(400)
def test_every_kind_keeps_the_contract(moto, trueup):
    kinds = Together(CASES, moto, trueup)
    assert len(kinds.cases) >= 15
    assert len({name.partition(".")[0] for name in kinds.cases}) >= 10
    assert [it.id for it in Catalog.installed() if it.id in kinds.cases] == []

    create_and_rest(kinds)
    repair(kinds)
    change_and_drop(kinds)
    orphan_and_return(kinds)
    block(kinds)
    delete(kinds)


def create_and_rest(kinds):
    kinds.commit()
    assert kinds.planned("action") == each(kinds.cases, "create")
    outcome = kinds.once()
    assert kinds.intact() == set(kinds.cases)
    kinds.assert_quiet("--observe-only")
    assert kinds.planned("action") == {}
    kinds.assert_quiet()

    (secret,) = kinds.cases["ssm.aws/Parameter"].secrets.values()
    assert secret not in everything_but_secrets(kinds.trueup, outcome)


def repair(kinds):
    for case in kinds.cases.values():
        case.tamper(kinds.moto)
    assert kinds.intact() == set()
    reasons = kinds.planned("reason")
    assert {name for name, reason in reasons.items() if "drift" in reason} == set(kinds.cases)

    vanished = set(kinds.cases) - kinds.existing() - FREE_OF_DATA
    assert {name for name, held in kinds.planned("held").items() if held} == vanished
    kinds.once(status=3)
    assert kinds.intact() == set(kinds.cases) - vanished
    kinds.trueup.approve()
    kinds.once()
    assert kinds.intact() == set(kinds.cases)
    assert kinds.trueup.history()[0]["type"] == "drift"


def change_and_drop(kinds):
    changes, removals = kinds.having("change"), kinds.having("removal")
    kinds.commit({name: (path, value) for name, (path, value, _) in changes.items()})
    assert kinds.planned("action") == each(changes, "update")
    kinds.once()
    assert kinds.passing({name: it[-1] for name, it in changes.items()}) == set(changes)

    kinds.commit({name: (path, None) for name, (path, _) in removals.items()})
    assert kinds.planned("reason") == each(removals, "changed in Git")
    kinds.once()
    assert kinds.passing({name: it[-1] for name, it in removals.items()}) == set(removals)
    kinds.assert_quiet()


def orphan_and_return(kinds):
    kinds.remove(kinds.cases)
    assert kinds.planned("action") == each(kinds.cases, "orphan")
    kinds.assert_quiet()
    assert kinds.existing() == set(kinds.cases)
    assert sorted(kinds.trueup.names("orphans")) == sorted(it.name for it in CASES)

    kinds.commit(deletionPolicy="Delete")
    kinds.assert_quiet()
    assert kinds.trueup.names("orphans") == []


def block(kinds):
    immutables = kinds.having("immutable")
    kinds.commit(immutables, deletionPolicy="Delete")
    assert kinds.planned("action") == each(kinds.cases, "blocked")
    blamed = {name: [it["path"] for it in fields] for name, fields in kinds.planned("fields").items()}
    assert [name for name, (path, _) in immutables.items() if path not in blamed[name]] == []
    kinds.assert_quiet(status=1)
    kinds.trueup.repo.git("revert", "--no-edit", "HEAD")
    kinds.assert_quiet()


def delete(kinds):
    kinds.remove(FREE_OF_DATA)
    assert kinds.planned("held") == each(FREE_OF_DATA, False)
    kinds.remove(kinds.cases.keys() - FREE_OF_DATA)
    assert kinds.planned("action") == each(kinds.cases, "delete")
    assert kinds.planned("held") == each(kinds.cases, True)
    assert {it for it in kinds.cases if not Catalog.installed()[it].kind.holds_data} == FREE_OF_DATA
    kinds.assert_quiet(status=3)

    kinds.trueup.approve()
    kinds.once()
    assert (kinds.existing(), kinds.trueup.names("orphans")) == (set(), [])
