import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.aws import ACCOUNT
from trueup.sdk import CloudError, Denied, Rejected
from trueup_aws import provider
from trueup_aws.config import parse_credentials

FROM_SECRET = {"credentials": {"source": "Secret", "secretRef": {"name": "aws", "key": "credentials"}}}
KEYS = "aws_access_key_id = AKIDEXAMPLE\naws_secret_access_key = hunter2%\n"


def with_endpoint(url, **settings):
    endpoint = {"url": {"type": "Static", "static": url}, **settings}
    return {"credentials": {"source": "IRSA"}, "endpoint": endpoint}


def test_without_a_config_the_usual_chain_serves_and_sts_is_asked_once(moto):
    cloud = provider.connect(None, {})

    assert (cloud.account, cloud.partition, cloud.dns_suffix) == (ACCOUNT, "aws", "amazonaws.com")
    assert [(call.operation, call.access_key) for call in moto.received()] == [
        ("sts:GetCallerIdentity", "testing")
    ]


def test_the_partition_follows_the_region_of_the_environment(moto, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "cn-north-1")
    cloud = provider.connect(None, {})
    cloud.client("iam").call("list_roles")

    assert (cloud.partition, cloud.dns_suffix) == ("aws-cn", "amazonaws.com.cn")
    assert {call.region for call in moto.received()} == {"cn-north-1"}


def test_a_secret_wins_over_the_environment(moto):
    provider.connect(FROM_SECRET, {"credentials.secretRef": f"[default]\n{KEYS}aws_session_token = token"})

    (call,) = moto.received()
    assert (call.access_key, call.headers["x-amz-security-token"]) == ("AKIDEXAMPLE", "token")


@pytest.mark.parametrize(
    "text",
    [
        KEYS,
        f"\ufeff[DEFAULT]\r\n{KEYS}",
        f"[other]\naws_access_key_id = NO\n[default]\n{KEYS}[last]\naws_session_token = no",
        '[default]\n  aws_access_key_id="AKIDEXAMPLE"\n    aws_secret_access_key=hunter2% # rotated',
    ],
)
def test_credentials_files_come_in_many_spellings(text):
    assert parse_credentials(text) == {
        "aws_access_key_id": "AKIDEXAMPLE",
        "aws_secret_access_key": "hunter2%",
    }


@pytest.mark.parametrize(
    "text",
    [
        "",
        "hunter2",
        '{"SecretAccessKey": "hunter2"}',
        f"[work]\n{KEYS}",
        "[default]\naws_secret_access_key = hunter2",
        f"{KEYS}aws_session_token = hunter2 ü",
        f"{KEYS}role_arn = arn:aws:iam::210987654321:role/hunter2",
    ],
)
def test_a_bad_secret_is_denied_unquoted_and_never_falls_back_to_the_chain(moto, text):
    with pytest.raises(Denied, match=r"credentials\.secretRef") as caught:
        provider.connect(FROM_SECRET, {"credentials.secretRef": text})

    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert moto.calls == []


@pytest.mark.parametrize(
    "config",
    [
        {"credentials": {"source": "Secret"}},
        {"credentials": {**FROM_SECRET["credentials"], "source": "IRSA"}},
        {"credentials": {"source": "WebIdentity"}},
        {"credentials": {"source": "IRSA"}, "endpoint": {"url": {"type": "Dynamic"}}},
    ],
)
def test_a_config_that_cannot_be_honoured_is_rejected(moto, config):
    with pytest.raises(Rejected, match="ProviderConfig is not valid"):
        provider.connect(config, {})
    assert moto.calls == []


def test_missing_credentials_are_denied(moto, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(Denied, match="give a ProviderConfig a Secret"):
        provider.connect({"credentials": {"source": "None"}, "skip_metadata_api_check": True}, {})


def test_a_missing_profile_is_denied(moto, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "nobody")
    with pytest.raises(Denied, match="nobody"):
        provider.connect(None, {})


def test_an_endpoint_serves_only_the_services_that_it_lists(moto, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    cloud = provider.connect(with_endpoint(moto.url, services=["sts", "sqs"], hostnameImmutable=True), {})

    cloud.client("sqs", "eu-west-1").call("list_queues")
    with pytest.raises(CloudError, match=r"127\.0\.0\.1:9/") as caught:
        cloud.client("sns", "eu-west-1").call("list_topics")
    assert type(caught.value) is CloudError


def test_threads_share_one_client_for_each_service_and_region(cloud):
    with ThreadPoolExecutor(8) as pool:
        clients = set(pool.map(lambda region: cloud.client("sqs", region), ["sa-east-1", "ap-south-1"] * 8))
    assert len(clients) == 2


def test_loading_the_kinds_does_not_load_boto3():
    program = (
        "import importlib, sys, trueup_aws\n"
        "for module in trueup_aws.provider.services.values():\n"
        "    [kind.schema for kind in importlib.import_module(module).KINDS]\n"
        "assert not {'boto3', 'botocore'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_subprocess_reaches_the_test_server(moto):
    program = "import trueup_aws; trueup_aws.provider.connect(None, {})"
    subprocess.run([sys.executable, "-c", program], check=True)
    assert (moto.calls, moto.writes) == (["sts:GetCallerIdentity"], [])
