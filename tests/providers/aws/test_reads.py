"""What `test_round_trip` asks of a read, for the kinds whose cases are in files of their own."""

from dataclasses import replace

import pytest

from tests.contract import aws_data_cases, aws_iam_cases, aws_messaging_cases, aws_s3_cases
from tests.providers.aws.test_round_trip import prepared
from trueup.sdk import Denied

CASES = [*aws_data_cases.CASES, *aws_iam_cases.CASES, *aws_messaging_cases.CASES, *aws_s3_cases.CASES]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.kind)
def test_a_read_reports_what_the_kind_declares_and_a_denied_one_is_never_absent(aws, moto, case):
    # The driver resolves no reference inside a list.
    fields = {name: it for name, it in case.fields.items() if "ArnRef" not in str(it)}
    subject = prepared(aws, replace(case, fields=fields))
    subject.secrets = {"secretStringSecretRef": "correct-horse"}
    kind = subject.create().kind
    moto.forget()
    found = subject.read()

    assert subject.problems() == {}
    kind.model.model_validate(found.values)
    assert found.status.keys() <= set(kind.status_fields)
    assert found.connection.keys() <= set(kind.connection_keys)
    for operation in set(moto.calls):
        moto.fail(operation, 403, "AccessDenied")
        with pytest.raises(Denied, match=operation):
            subject.read()
