"""IAM's users and their keys."""

import re
import shutil

import pytest

from tests.contract.aws_cases import policy, trust
from tests.contract.aws_iam_cases import A_USER, IAM, USER, look_at_keys
from tests.providers.aws.replies import edited
from tests.support.manifests import manifest
from trueup.sdk import Busy, Rejected

READ = policy("s3:GetObject", Resource="*")
A_KEY = manifest(
    IAM,
    "AccessKey",
    "deploy",
    {"userRef": {"name": USER}},
    writeConnectionSecretToRef={"namespace": "default", "name": "deploy"},
)


@pytest.fixture
def key(aws):
    aws("User", "ci").create()
    return aws("AccessKey", "deploy", user="ci")


def searched(key):
    return [found.external_name for found in key.kind.search(key.cloud, key.resource, {})]


def test_a_key_is_found_again_and_one_from_before_is_not_taken_for_it(key, moto):
    moto.client("iam").create_access_key(UserName="ci")
    assert searched(key) == []
    made = key.kind.create(key.cloud, key.resource)
    assert searched(key) == [made.external_name] == [made.connection["username"]]


def test_a_key_from_much_later_is_not_taken_for_it(key, cloud):
    key.create()
    with edited(
        cloud, "iam:ListAccessKeys", lambda it: re.sub(r"<CreateDate>\d+", "<CreateDate>2999", it), ""
    ):
        assert searched(key) == []


def test_a_refused_key_leaves_no_claim_on_the_next_one(key, moto):
    moto.fail("iam:CreateAccessKey", 409, "LimitExceeded")
    with pytest.raises(Rejected):
        key.create()
    moto.client("iam").create_access_key(UserName="ci")
    assert searched(key) == []


@pytest.mark.slow
def test_a_key_whose_reply_was_lost_is_reported_and_not_made_twice(trueup, moto):
    def make_and_lose_the_reply(call):
        if call.operation == "iam:CreateAccessKey":
            from moto.iam.models import iam_backends

            iam_backends["123456789012"]["aws"].create_access_key(USER)
            return True
        return False

    trueup.begin_long_ago()
    with moto.watched(make_and_lose_the_reply):
        trueup.push({"user.yaml": A_USER, "key.yaml": A_KEY}, status=1)
    (lost,) = look_at_keys(moto)
    assert f"delete {lost['AccessKeyId']} by hand" in trueup.condition("AccessKey")["message"]


@pytest.mark.slow
def test_the_secret_goes_to_the_store_alone_and_outlives_the_state(trueup, moto):
    trueup.begin_long_ago()
    outcome = trueup.push({"user.yaml": A_USER, "key.yaml": A_KEY})
    password = trueup.secret("default/deploy/password")
    assert trueup.secret("default/deploy/username") == look_at_keys(moto)[0]["AccessKeyId"]
    assert password not in outcome.out + outcome.err
    assert not any(
        password.encode() in file.read_bytes() for file in trueup.state.iterdir() if file.is_file()
    )

    shutil.rmtree(trueup.state)
    moto.forget()
    trueup.once()
    assert (moto.writes, trueup.secret("default/deploy/password")) == ([], password)


@pytest.mark.slow
def test_a_key_that_was_renamed_outlives_the_state(trueup, moto):
    trueup.begin_long_ago()
    trueup.push({"user.yaml": A_USER, "key.yaml": A_KEY})
    keys = look_at_keys(moto)
    renamed = manifest(IAM, "AccessKey", "release", {"userRef": {"name": USER}})
    trueup.push({"key.yaml": renamed})
    tags = moto.client("iam").list_user_tags(UserName=USER)["Tags"]
    assert len([it for it in tags if it["Key"].startswith("trueup-key-")]) == 1

    shutil.rmtree(trueup.state)
    trueup.begin_long_ago()
    moto.forget()
    trueup.once()
    assert (moto.writes, look_at_keys(moto)) == ([], keys)


def test_a_user_is_stripped_only_when_forced(key, aws, moto):
    key.create()
    moto.client("iam").put_user_policy(UserName="ci", PolicyName="by-hand", PolicyDocument=READ)
    moto.forget()
    with pytest.raises(Busy, match="DeleteConflict"):
        aws("User", "ci").delete()
    assert moto.writes == ["iam:DeleteUser"]

    forced = aws("User", "ci", forceDestroy=True)
    assert forced.kind.destroys_data(forced.resource)
    forced.delete()
    assert forced.read() is None


def test_a_profile_keeps_its_role_until_the_next_one_can_be_seen(aws):
    aws("Role", "app", assumeRolePolicy=trust("ec2")).create()
    profile = aws("InstanceProfile", "web", role="app").create().converge()
    with pytest.raises(Busy):
        profile.change(role="not-yet")
    assert profile.read().values["role"] == "app"


def test_a_list_tells_what_a_read_does(aws):
    aws("Role", "app", assumeRolePolicy=trust("ec2")).create()
    arn = aws("Policy", "reader", policy=READ).create().read().status["arn"]
    for it in (
        aws("User", "ci", tags={"team": "web"}),
        aws("UserPolicyAttachment", "a", user="ci", policyArn=arn),
        aws("RolePolicyAttachment", "a", role="app", policyArn=arn),
        aws("RolePolicy", "read", role="app", policy=READ),
    ):
        it.create()
        assert it.kind.observe(it.cloud, [it.resource] * 10) == {it.kind.identify(it.resource): it.read()}
        assert it.kind.observe(it.cloud, [it.resource]) == {}
