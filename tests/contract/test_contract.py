"""One contract for every kind, through the real command line, SDKs and emulators."""

from dataclasses import replace

import pytest

from tests.contract.cases import AWS_CASES, CASES
from tests.contract.subject import Subject, label
from trueup.catalog import Catalog
from trueup.sdk import Default, Immutable, Secret, Unobserved

QUICK = {
    "s3.aws/Bucket",
    "iam.aws/RolePolicyAttachment",
    "rds.aws/Instance",
    "ec2.aws/VPC",
    "sql.gcp/DatabaseInstance",
}
"""One of each sort of kind. The rest are left to `make test-all`."""


def runs():
    for case in CASES:
        yield pytest.param(
            (case, "moto"), id=label(case), marks=[] if label(case) in QUICK else [pytest.mark.slow]
        )
    for case in AWS_CASES:
        yield pytest.param((case, "ministack"), id=f"{label(case)}-ministack", marks=pytest.mark.slow)


@pytest.fixture(params=list(runs()))
def subject(request, trueup, gcp):
    case, emulator = request.param
    aws = request.getfixturevalue(emulator)
    if emulator == "ministack" and (fault := case.ministack):
        case = replace(case, **fault.instead)
    return Subject(case, aws if ".aws." in case.api_version else gcp, trueup)


def test_every_kind_has_a_case_that_uses_all_it_can():
    cases = {label(case): case for case in CASES}
    # The other providers have tests of their own, on their own servers.
    for entry in (it for it in Catalog.installed() if it.provider.name in ("aws", "gcp")):
        fields = entry.kind.schema.fields.values()
        mutable = [it for it in fields if not any(map(it.has, (Immutable, Unobserved)))]
        assert bool(cases[entry.id].immutable) == any(it.has(Immutable) for it in fields), entry.id
        assert bool(cases[entry.id].change) == bool(mutable), entry.id
        assert cases[entry.id].removal or len([it for it in mutable if not it.has(Secret)]) <= 1, entry.id


def test_create_rest_repair_change_drop_and_block(subject):
    case, trueup = subject.case, subject.trueup

    assert subject.planned()["action"] == "create"
    subject.once()
    assert case.intact(subject.look())
    subject.assert_quiet("--observe-only")
    subject.sweep()
    subject.assert_quiet()

    case.tamper(subject.cloud)
    assert not (subject.look() and case.intact(subject.look()))
    assert "drift" in subject.planned()["reason"]
    if trueup.plan()["hold"]:
        subject.once(status=3)
        trueup.approve()
    subject.once()
    assert case.intact(subject.look())
    assert trueup.history()[0]["type"] == "drift"

    if case.change:
        path, value, holds = case.change
        subject.commit(path, value)
        assert subject.planned()["action"] == "update"
        subject.once()
        assert holds(subject.look())

    if case.removal:
        path, holds = case.removal
        subject.commit(path, None)
        fields = dict(Catalog.installed()[label(case)].kind.schema.walk())
        field = fields.get(tuple(path.split("."))) or fields.get((path.removesuffix("Ref"),))
        goes_back = field is None or field.has(Default)  # A tag is no field of the schema.
        assert (subject.planned() or {}).get("reason") == ("changed in Git" if goes_back else None)
        subject.once()
        assert holds(subject.look())
    subject.assert_quiet()

    if case.immutable is None:
        return
    path, value = case.immutable
    subject.commit(path, value)
    change = subject.planned()
    assert change["action"] == "blocked"
    assert path in [field["path"] for field in change["fields"]]
    subject.once(status=1)
    assert subject.cloud.writes == []


def test_orphan_return_and_delete(subject):
    case, trueup = subject.case, subject.trueup
    subject.once()

    trueup.repo.commit({"subject.yaml": None})
    assert subject.planned()["action"] == "orphan"
    subject.assert_quiet()
    assert case.intact(subject.look())
    assert trueup.names("orphans") == [case.name]

    subject.commit(deletionPolicy="Delete")
    subject.assert_quiet()
    assert trueup.names("orphans") == []

    trueup.repo.commit({"subject.yaml": None})
    change = subject.planned()
    assert change["action"] == "delete"
    assert change["held"] == (case.destroys_data or Catalog.installed()[label(case)].kind.holds_data)
    if change["held"]:
        subject.once(status=3)
        assert subject.cloud.writes == []
        trueup.approve()
    subject.once()
    assert subject.look() is None
    assert trueup.names("orphans") == []
