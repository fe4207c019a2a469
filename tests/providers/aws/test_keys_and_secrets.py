"""KMS and Secrets Manager, where a deletion is only scheduled."""

from dataclasses import replace

import pytest

from tests.contract.aws_data_cases import HERE, KMS, SECRETS, keys, stored
from tests.support.manifests import manifest, topic
from trueup.sdk import Denied, Rejected

MARKS = {"trueup-owner": "platform", "trueup-resource": "key-orders"}
STRING = "secretStringSecretRef"


def made_key(aws, **values):
    key = aws("Key", "orders", **values)
    key.external_name = key.kind.create(key.cloud, key.resource).external_name
    return key


def version(aws, text, **values):
    return aws(
        "SecretVersion", "value", secretId="api", secrets={STRING: text}, **{STRING: stored("old")}, **values
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("api_version", "kind", "writes"),
    [
        (KMS, "Key", ["kms:CancelKeyDeletion", "kms:EnableKey"]),
        (SECRETS, "Secret", ["secretsmanager:RestoreSecret"]),
    ],
)
def test_what_returns_to_git_in_time_is_brought_back(trueup, moto, api_version, kind, writes):
    trueup.begin_long_ago()
    text = manifest(api_version, kind, "orders", HERE, deletionPolicy="Delete")
    trueup.push({"it.yaml": text, "bystander.yaml": topic("bystander")})
    trueup.push({"it.yaml": None}, status=3)
    trueup.approve()
    trueup.once()

    moto.forget()
    trueup.push({"it.yaml": text})
    assert moto.writes == writes


def test_a_key_that_is_half_brought_back_is_still_enabled(aws, moto):
    key = made_key(aws)
    key.delete()
    note = key.read().private
    moto.client("kms").cancel_key_deletion(KeyId=key.external_name)

    found = key.kind.read(key.cloud, replace(key.resource, private=note))
    assert (found.reset, found.ready, bool(found.deletion_due)) == (False, False, True)
    assert key.read().deletion_due is None


def test_a_deleted_key_is_found_only_by_its_own_marks(aws):
    key = made_key(aws, tags=MARKS)
    key.delete()
    assert len(key.kind.search(key.cloud, key.resource, MARKS)) == 1
    assert key.kind.search(key.cloud, key.resource, {"trueup-owner": "platform"}) == []


def test_a_key_that_shuts_us_out_matters_only_after_a_create_in_doubt(aws, moto):
    key = made_key(aws)
    moto.fail("kms:ListResourceTags", 400, "AccessDeniedException", times=2)
    assert key.kind.search(key.cloud, key.resource, MARKS) == []
    with pytest.raises(Denied, match="an earlier try"):
        key.kind.search(key.cloud, replace(key.resource, token="t"), MARKS)


def test_rotation_is_set_before_a_key_is_disabled(aws, moto):
    key = made_key(aws)
    moto.forget()
    key.change(isEnabled=False, enableKeyRotation=True, rotationPeriodInDays=90)
    assert moto.writes == ["kms:EnableKeyRotation", "kms:DisableKey"]
    assert moto.received("kms:EnableKeyRotation")[0].parameters["RotationPeriodInDays"] == 90


def test_an_alias_for_another_key_is_not_taken_unasked(aws, moto):
    theirs, ours = made_key(aws), made_key(aws)
    moto.client("kms").create_alias(AliasName="alias/data", TargetKeyId=theirs.external_name)
    with pytest.raises(Rejected, match="external-name: data"):
        aws("Alias", "data", targetKeyId=ours.external_name).read()

    named = aws("Alias", "data", external_name="alias/data", targetKeyId=keys(moto)[1]["Arn"])
    assert named.converge().read().values["targetKeyId"] == ours.external_name


@pytest.mark.parametrize(("values", "days"), [({}, 30), ({"recoveryWindowInDays": 0}, 7)])
def test_a_secret_is_never_deleted_by_force(aws, moto, values, days):
    secret = aws("Secret", "api", **values).create()
    secret.delete()
    (call,) = moto.received("secretsmanager:DeleteSecret")
    assert call.parameters == {"SecretId": secret.read().external_name, "RecoveryWindowInDays": days}


def test_a_replica_that_git_does_not_list_stops_the_deletion(aws, moto):
    aws("Secret", "api").create().change(replica=[{"region": "us-west-2"}])
    moto.forget()
    with pytest.raises(Rejected, match="us-west-2"):
        aws("Secret", "api").delete()
    assert moto.writes == []


def test_a_list_tells_what_a_read_does(aws):
    secret = aws("Secret", "api", description="For the API", tags=MARKS).create()
    assert secret.kind.observe(secret.cloud, [secret.resource]) == {"api": secret.read()}


def test_an_arn_from_another_account_leads_nowhere(aws):
    aws("Secret", "api").create()
    with pytest.raises(Rejected, match="account 999999999999"):
        aws(
            "Secret", "api", external_name="arn:aws:secretsmanager:eu-west-1:999999999999:secret:api-AbCdEf"
        ).read()


def test_a_value_from_before_is_not_taken_for_the_one_in_git(aws, moto):
    moto.client("secretsmanager").create_secret(Name="api", SecretString="earlier")
    assert version(aws, "ours").read() is None


def test_a_rotated_value_is_left_in_force_and_no_value_is_read(aws, moto):
    aws("Secret", "api").create()
    ours = version(aws, "first").create()
    before = ours.read().external_name
    # In a rotation's two steps. After a plain put, moto wipes the old version's other labels.
    client = moto.client("secretsmanager")
    rotated = client.put_secret_value(SecretId="api", SecretString="rotated", VersionStages=["AWSPENDING"])
    client.update_secret_version_stage(
        SecretId="api",
        VersionStage="AWSCURRENT",
        MoveToVersionId=rotated["VersionId"],
        RemoveFromVersionId=before.partition("|")[2],
    )

    assert (ours.read().external_name, ours.differences()) == (before, [])
    assert "secretsmanager:GetSecretValue" not in moto.calls


def test_a_repeated_put_carries_the_same_token(aws, moto):
    aws("Secret", "api").create()
    ours = version(aws, "first").create()
    moto.forget()
    moto.fail("secretsmanager:PutSecretValue", 400, "InvalidRequestException")
    with pytest.raises(Rejected):
        ours.change(**{STRING: stored("new")})
    ours.change(**{STRING: stored("new")})
    first, second = moto.received("secretsmanager:PutSecretValue")
    assert first.parameters["ClientRequestToken"] == second.parameters["ClientRequestToken"]


@pytest.mark.parametrize(
    ("values", "usage"), [({}, "ENCRYPT_DECRYPT"), ({"keyUsage": "SIGN_VERIFY"}, "SIGN_VERIFY")]
)
def test_an_asymmetric_key_is_for_encryption_unless_it_says_otherwise(aws, moto, values, usage):
    made_key(aws, customerMasterKeySpec="RSA_2048", **values)
    (call,) = moto.received("kms:CreateKey")
    assert call.parameters["KeyUsage"] == usage
