import pytest
import yaml

from tests.contract.aws_cases import CASES
from tests.contract.cases import AWS_CASES
from tests.providers.aws.driver import KINDS
from trueup.sdk import EXTERNAL_NAME, Denied, Immutable, Reference, with_path

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.kind)


def prepared(aws, case):
    """The case's resource, with what it needs created and its references resolved."""
    needs = {}
    for manifest in yaml.safe_load_all(case.needs):
        name = manifest["metadata"]["name"]
        needs[name] = aws(manifest["kind"], name, **manifest["spec"]["forProvider"]).create().read()
    values = dict(case.fields)
    for field in KINDS[case.kind].schema.fields.values():
        if pointer := values.pop(f"{field.name}Ref", None):
            target, wanted = needs[pointer["name"]], field.marker(Reference).value
            values[field.name] = target.external_name if wanted == EXTERNAL_NAME else target.status[wanted]
    secrets = dict(zip(["passwordSecretRef"], case.secrets.values(), strict=False))
    return aws(case.kind, case.name, secrets=secrets, **values)


def test_every_kind_has_a_case():
    assert sorted(case.kind for case in AWS_CASES) == sorted(kind.name for kind in KINDS.values())


@each_case
def test_a_resource_is_created_repaired_changed_and_deleted(aws, moto, case):
    subject = prepared(aws, case)
    assert subject.read() is None
    assert case.look(moto) is None

    moto.forget()
    subject.create()
    assert len(moto.writes) == 1
    subject.converge()
    assert case.intact(case.look(moto))

    case.tamper(moto)
    assert not case.intact(case.look(moto))
    (subject if subject.read() else subject.create()).converge()
    assert case.intact(case.look(moto))

    if case.change:
        path, value, holds = case.change
        subject.values = with_path(subject.values, tuple(path.split(".")), value)
        subject.converge()
        assert holds(case.look(moto))
    if case.removal:
        path, holds = case.removal
        subject.drop(*path.split("."))
        assert holds(case.look(moto))

    found = subject.read()
    subject.delete()
    assert case.look(moto) is None
    assert subject.read() is None or subject.read().reset
    subject.kind.delete(subject.cloud, subject.resource, found)


@each_case
def test_a_read_reports_what_the_kind_declares(aws, case):
    subject = prepared(aws, case).create()
    found, kind = subject.read(), subject.kind

    assert subject.problems() == {}
    kind.model.model_validate(found.values)
    assert found.status.keys() <= set(kind.status_fields)
    assert found.connection.keys() <= set(kind.connection_keys)
    assert kind.schema.fields[case.immutable[0]].has(Immutable)
    assert case.immutable[0] in found.values


@each_case
def test_a_denied_read_is_never_absent(aws, moto, case):
    subject = prepared(aws, case).create()
    moto.forget()
    subject.read()

    # Object Lock only decides whether versioning counts as reset.
    optional = {"s3:GetObjectLockConfiguration"} if case.kind == "BucketVersioning" else set()
    for operation in set(moto.calls) - optional:
        moto.fail(operation, 403, "AccessDenied")
        with pytest.raises(Denied, match=operation):
            subject.read()
