"""Each source of credentials, through botocore and STS, and what happens as they expire."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from tests.support.aws import ACCOUNT
from tests.support.manifests import topic
from trueup.sdk import Denied
from trueup_aws import provider
from trueup_aws.config import ProviderConfig

HUB, SPOKE = "111111111111", "222222222222"


def role(account):
    return f"arn:aws:iam::{account}:role/trueup"


def web_identity(**rest):
    return {"credentials": {"source": "WebIdentity", "webIdentity": {"roleARN": role(HUB), **rest}}}


@pytest.fixture
def no_keys(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


@pytest.fixture
def later(monkeypatch):
    """Puts botocore's clock forward, to where an hour's credentials have five minutes left."""

    def later():
        from botocore import credentials

        now = datetime.now(UTC) + timedelta(minutes=55)
        monkeypatch.setattr(credentials, "_local_now", lambda: now)
        monkeypatch.setattr(
            credentials.RefreshableCredentials,
            "_seconds_remaining",
            lambda self: (self._expiry_time - now).total_seconds(),
        )

    return later


def tokens_sent(moto):
    calls = (it.parameters for it in moto.received())
    return [it["WebIdentityToken"] for it in calls if it.get("Action") == "AssumeRoleWithWebIdentity"]


def test_a_chain_of_roles_is_assumed_in_order_and_the_last_gives_the_account(moto):
    last = {"externalID": "x-1", "tags": [{"key": "team", "value": "web"}], "transitiveTagKeys": ["team"]}
    chain = [{"roleARN": role(HUB)}, {"roleARN": role(SPOKE), **last}]

    cloud = provider.connect({"credentials": {"source": "IRSA"}, "assumeRoleChain": chain}, {})

    first, second = moto.received("sts:AssumeRole")
    assert (first.access_key, first.parameters["RoleArn"]) == ("testing", role(HUB))
    assert second.access_key.startswith("ASIA")
    assert second.parameters.items() >= {"ExternalId": "x-1", "Tags.member.1.Value": "web"}.items()
    assert second.parameters["TransitiveTagKeys.member.1"] == "team"
    assert cloud.account == SPOKE
    assert f":{SPOKE}:" in cloud.client("sns", "eu-west-1").call("create_topic", Name="a")["TopicArn"]


def test_a_role_that_is_refused_never_falls_back_to_the_credentials_before_it(moto):
    moto.fail("sts:AssumeRole", 403, "AccessDenied")

    with pytest.raises(Denied, match="AccessDenied"):
        provider.connect({"credentials": {"source": "IRSA"}, "assumeRoleChain": [{"roleARN": role(HUB)}]}, {})
    assert moto.calls == ["sts:AssumeRole"]


def test_a_web_identity_is_renewed_before_it_expires_with_the_token_of_that_moment(moto, tmp_path, later):
    token = tmp_path / "token"
    token.write_text("first-token\n")
    cloud = provider.connect(
        web_identity(tokenConfig={"source": "Filesystem", "fs": {"path": str(token)}}), {}
    )
    cloud.client("iam").call("list_roles")
    assert (cloud.account, tokens_sent(moto)) == (HUB, ["first-token"])

    token.write_text("second-token")
    later()
    cloud.client("iam").call("list_roles")

    assert tokens_sent(moto)[1] == "second-token"
    before, after = moto.received("iam:ListRoles")
    assert before.access_key != after.access_key


def test_a_web_identity_takes_its_token_from_a_secret(moto):
    config = web_identity(tokenConfig={"source": "Secret", "secretRef": {"name": "oidc", "key": "token"}})

    provider.connect(config, {"credentials.webIdentity.tokenConfig.secretRef": "from-a-secret"})

    assert tokens_sent(moto) == ["from-a-secret"]


def test_a_web_identity_without_a_token_says_so(moto):
    with pytest.raises(Denied, match="AWS_WEB_IDENTITY_TOKEN_FILE is not set"):
        provider.connect(web_identity(), {})
    assert moto.calls == []


def test_irsa_uses_the_role_and_token_that_eks_provides(moto, no_keys, monkeypatch, tmp_path):
    (tmp_path / "token").write_text("projected-token")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("AWS_ROLE_ARN", role(HUB))

    assert provider.connect({"credentials": {"source": "IRSA"}}, {}).account == HUB
    assert tokens_sent(moto) == ["projected-token"]


@pytest.fixture
def pod_agent(moto, no_keys, monkeypatch, tmp_path):
    """Stands in for the EKS Pod Identity agent. Its keys are for `account`, and have five minutes left."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            keys = moto.client("sts").assume_role(RoleArn=role(server.account), RoleSessionName="pod")
            expiry = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
            body = keys["Credentials"] | {"Token": keys["Credentials"]["SessionToken"], "Expiration": expiry}
            self.send_response(200 if self.headers["Authorization"] == "pod-token" else 401)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.account = HUB
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    (tmp_path / "token").write_text("pod-token")
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"http://127.0.0.1:{server.server_port}/v1")
    monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", str(tmp_path / "token"))
    yield server
    server.shutdown()
    server.server_close()


def test_pod_identity_is_renewed_and_may_not_come_back_as_another_account(moto, pod_agent):
    cloud = provider.connect({"credentials": {"source": "PodIdentity"}}, {})
    iam = cloud.client("iam")
    iam.call("list_roles")
    iam.call("list_roles")
    assert cloud.account == HUB
    assert len({call.access_key for call in moto.received("iam:ListRoles")}) == 2

    pod_agent.account = SPOKE
    with pytest.raises(Denied, match=f"led to the account {HUB}, and now lead to {SPOKE}"):
        iam.call("list_roles")
    assert len(moto.received("iam:ListRoles")) == 2


def test_a_dynamic_endpoint_has_the_service_and_the_region_in_its_host():
    url = {"type": "Dynamic", "dynamic": {"protocol": "https", "host": "cloud.example"}}
    config = ProviderConfig.from_spec({"credentials": {"source": "IRSA"}, "endpoint": {"url": url}})

    assert config.url_for("sqs", "eu-west-1") == "https://sqs.eu-west-1.cloud.example"
    assert config.url_for("iam", "us-east-1") == "https://iam.cloud.example"


def config(name, account):
    spec = {"credentials": {"source": "IRSA"}, "assumeRoleChain": [{"roleARN": role(account)}]}
    head = {"apiVersion": "aws.upbound.io/v1beta1", "kind": "ProviderConfig", "metadata": {"name": name}}
    return yaml.safe_dump(head | {"spec": spec})


def test_one_repository_serves_two_accounts_and_a_resource_remembers_its_own(trueup, moto):
    here = topic("here", annotations={"crossplane.io/external-name": "events"})
    there = topic(
        "there", annotations={"crossplane.io/external-name": "events"}, providerConfigRef={"name": "far"}
    )
    trueup.push({"topics.yaml": here + there, "config.yaml": config("far", SPOKE)})
    arns = [it["status"]["atProvider"]["arn"] for it in trueup.get("topic")]
    assert [arn.split(":")[4] for arn in arns] == [ACCOUNT, SPOKE]
    moto.forget()

    outcome = trueup.push({"config.yaml": config("far", HUB)}, status=1)

    assert f"account cannot change from {SPOKE} to {HUB}" in outcome.out
    assert set(moto.writes) == {"sts:AssumeRole"}
