"""Every kind that can be listed is exported as it is."""

import shutil

import pytest
import yaml

from tests.contract.cases import CASES
from tests.contract.subject import Subject, label
from tests.support.aws import REGION
from tests.support.permissions import taken
from trueup.catalog import Catalog
from trueup.permissions import needs_of_export

CATALOG = Catalog.installed()
QUICK = ("sql.gcp/Database",)


def runs():
    for case in CASES:
        if CATALOG[label(case)].kind.can_be_listed:
            yield pytest.param(case, id=label(case), marks=[] if label(case) in QUICK else [pytest.mark.slow])


def test_a_kind_that_cannot_be_listed_says_why():
    assert [it.id for it in CATALOG if not (it.kind.can_be_listed or it.kind.not_listed)] == []


@pytest.mark.parametrize("case", list(runs()))
def test_an_export_plans_no_change_and_widened_only_an_adoption(case, trueup, moto, gcp):
    entry = CATALOG[label(case)]
    cloud = moto if entry.provider.name == "aws" else gcp
    Subject(case, cloud, trueup).once()
    (made,) = [it for it in trueup.get(f"{case.kind}.{entry.group()}") if it["metadata"]["name"] == case.name]
    region = case.fields.get(entry.kind.region_field) if entry.provider.name == "gcp" else REGION

    cloud.forget()
    flags = ["--marked", "--provider", entry.provider.name, *(["--region", region] if region else [])]
    outcome = trueup("export", *flags)
    assert outcome.status == 0, outcome.err
    assert cloud.writes == []
    assert taken(cloud) <= {it for need in needs_of_export(CATALOG) for it in need.permissions}
    for secret in case.secrets.values():
        assert secret not in outcome.out + outcome.err
    exported = list(yaml.safe_load_all(outcome.out))
    assert (case.kind, made["metadata"]["annotations"]["crossplane.io/external-name"]) in [
        (it["kind"], it["metadata"]["annotations"]["crossplane.io/external-name"]) for it in exported
    ]

    shutil.rmtree(trueup.state)
    earlier, trueup.owner = trueup.owner, "importer"
    trueup.repo.commit({"needs.yaml": None, "bystander.yaml": None, "subject.yaml": outcome.out})
    validation = trueup("validate", "--strict", trueup.repo.path)
    assert validation.status == 0, validation.out
    plan = trueup.plan()
    assert plan["changes"] == []
    assert [note for note in plan["notes"] if not note.startswith("There is no state")] == []

    for it in exported:
        it["spec"]["managementPolicies"] = ["*"]
        it["metadata"]["annotations"]["trueup.dev/take-over"] = earlier
    trueup.repo.commit({"subject.yaml": yaml.safe_dump_all(exported)})
    changes = trueup.plan()["changes"]
    assert {(it["action"], str(it["fields"])) for it in changes} == {("adopt", "[]")}
