"""Each source of credentials, against a stand-in for Google's token service and for IAM Credentials."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
import trustme
from google.auth import jwt
from requests.adapters import HTTPAdapter

from tests.support.manifests import manifest
from trueup.sdk import CloudError, Denied, Rejected, Throttled
from trueup_gcp import provider
from trueup_gcp.connection import GcpConnection
from trueup_gcp.emulator import server

ROBOT = "robot@shop.iam.gserviceaccount.com"
DEPLOYER = "deployer@shop.iam.gserviceaccount.com"
SECRET_REF = {"secretRef": {"namespace": "default", "name": "gcp", "key": "creds"}}
IMPERSONATE = {"source": "ImpersonateServiceAccount", "impersonateServiceAccount": {"name": DEPLOYER}}


class Google(ThreadingHTTPServer):
    """Issues tokens that last an hour, on a clock that a test moves, and guards the emulator with them."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Issuer)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.ahead = timedelta()
        self.tokens = {}
        self.used = []
        self.impersonation_fails_with = None

    def now(self):
        return datetime.now(UTC).replace(tzinfo=None) + self.ahead

    def wait(self, minutes):
        self.ahead += timedelta(minutes=minutes)

    def issue(self, account):
        token = f"ya29.token-{len(self.tokens)}"
        self.tokens[token] = account, self.now() + timedelta(hours=1)
        return token

    def caller(self, request):
        """Whose token the request has, unless it has expired."""
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        account, expiry = self.tokens.get(token, (None, datetime.min))
        return account if self.now() < expiry else None


class _Issuer(BaseHTTPRequestHandler):
    def do_POST(self):
        google, content = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/token":
            claims = jwt.decode(parse_qs(content)["assertion"][0], verify=False)
            return _reply(self, 200, {"access_token": google.issue(claims["iss"]), "expires_in": 3600})

        assert self.path == f"/v1/projects/-/serviceAccounts/{DEPLOYER}:generateAccessToken"
        if status := google.impersonation_fails_with or (google.caller(self) != ROBOT and 401):
            return _reply(self, status, {"error": {"code": status, "message": "No getAccessToken for you."}})
        token = google.issue(DEPLOYER)
        return _reply(self, 200, {"accessToken": token, "expireTime": f"{google.tokens[token][1]:%FT%TZ}"})

    def log_message(self, *_):
        pass


def _reply(request, status, body):
    content = json.dumps(body).encode()
    request.send_response(status)
    request.send_header("Content-Length", str(len(content)))
    request.end_headers()
    request.wfile.write(content)


@pytest.fixture(scope="module")
def private_key():
    return trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode()


@pytest.fixture
def google(gcp, monkeypatch, tmp_path, private_key):
    google = Google()
    google.key = json.dumps(
        {
            "type": "service_account",
            "project_id": "from-the-key",
            "client_email": ROBOT,
            "private_key": private_key,
            "token_uri": f"{google.url}/token",
        }
    )
    (tmp_path / "key.json").write_text(google.key)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("google.auth._helpers.utcnow", google.now)
    send = HTTPAdapter.send

    def to_loopback(adapter, request, **options):
        # Only a key file can name its token service. IAM Credentials has one address.
        request.url = request.url.replace("https://iamcredentials.googleapis.com", google.url)
        assert request.url.startswith((f"{google.url}/", f"{gcp.url}/"))
        return send(adapter, request, **options)

    monkeypatch.setattr(HTTPAdapter, "send", to_loopback)

    # The variable would do away with credentials, so the emulator's address is put in by hand.
    monkeypatch.delenv("TRUEUP_GCP_ENDPOINT")
    monkeypatch.setattr(
        "trueup_gcp.connection.GcpConnection",
        lambda account, credentials: GcpConnection(account, credentials, gcp.url),
    )

    def guarded(request):
        google.used.append(google.caller(request))
        if google.used[-1]:
            return request._answer()
        request.close_connection = True
        return _reply(request, 401, {"error": {"code": 401, "message": "Invalid credentials."}})

    for verb in ("GET", "PUT", "POST", "PATCH", "DELETE"):
        monkeypatch.setattr(server._Handler, f"do_{verb}", guarded)

    threading.Thread(target=google.serve_forever, args=(0.01,), daemon=True).start()
    yield google
    google.shutdown()
    google.server_close()


def connect(credentials, secret=None):
    secrets = {} if secret is None else {"credentials.secretRef": secret}
    return provider.connect({"projectID": "shop", "credentials": credentials}, secrets)


def call(cloud):
    """One call through each sort of client."""
    list(cloud.storage.buckets("shop"))
    list(cloud.sql.instances("shop"))
    list(cloud.collection("pubsub.topics").list("projects/shop"))


@pytest.mark.parametrize(
    ("credentials", "account"),
    [
        ({"source": "Secret", **SECRET_REF}, ROBOT),
        ({"source": "InjectedIdentity"}, ROBOT),
        (IMPERSONATE, DEPLOYER),
    ],
    ids=["Secret", "InjectedIdentity", "ImpersonateServiceAccount"],
)
def test_a_token_is_shared_and_renewed_before_it_expires(google, credentials, account):
    cloud = connect(credentials, google.key if "secretRef" in credentials else None)

    def issued():
        call(cloud)
        return [owner for owner, _ in google.tokens.values()].count(account)

    assert issued() == 1
    google.wait(50)
    assert issued() == 1
    google.wait(8)
    assert issued() == 2
    google.wait(600)
    assert issued() == 3
    assert set(google.used) == {account}
    assert cloud.account == "shop"


def test_an_access_token_serves_until_it_expires(google):
    token = google.issue("ann@example.com")
    cloud = connect({"source": "AccessToken", **SECRET_REF}, f"{token}\n")
    call(cloud)

    google.wait(61)
    with pytest.raises(Denied, match="401") as raised:
        call(cloud)

    assert token not in str(raised.value)
    assert google.used == ["ann@example.com"] * 3 + [None]


@pytest.mark.parametrize("secret", ["", "hunter2\nhunter2", '{"hunter2": 1}'])
def test_what_is_no_token_is_denied_and_not_quoted(google, secret):
    with pytest.raises(Denied, match="not an access token") as raised:
        connect({"source": "AccessToken", **SECRET_REF}, secret)

    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(("status", "error"), [(403, Denied), (429, Throttled), (503, CloudError)])
def test_a_failed_impersonation_never_falls_back_to_the_source(google, status, error):
    google.impersonation_fails_with = status

    with pytest.raises(CloudError, match="No getAccessToken for you") as raised:
        call(connect(IMPERSONATE))

    assert type(raised.value) is error
    assert google.used == []


@pytest.mark.parametrize(
    ("credentials", "words"),
    [
        ({"source": "ImpersonateServiceAccount"}, "needs credentials.impersonateServiceAccount"),
        ({"source": "AccessToken"}, "needs credentials.secretRef"),
        (IMPERSONATE | {"source": "InjectedIdentity"}, "impersonateServiceAccount has no effect"),
        (IMPERSONATE | SECRET_REF, "secretRef has no effect"),
        (IMPERSONATE | {"impersonateServiceAccount": {"name": "a/../b"}}, "e-mail address"),
    ],
)
def test_a_config_that_contradicts_itself_is_refused(google, credentials, words):
    with pytest.raises((Denied, Rejected), match=words):
        connect(credentials)


def config(name, project, credentials=None):
    spec = {"projectID": project, "credentials": credentials or {"source": "InjectedIdentity"}}
    document = {"apiVersion": "gcp.upbound.io/v1beta1", "kind": "ProviderConfig", "metadata": {"name": name}}
    return f"---\n{json.dumps(document | {'spec': spec})}\n"


def topic(name, fields=None, **rest):
    annotations = {"crossplane.io/external-name": "events"}
    return manifest(
        "pubsub.gcp.upbound.io/v1beta2", "Topic", name, fields or {}, annotations=annotations, **rest
    )


def test_one_repository_spans_projects_each_with_its_credentials(google, gcp, trueup):
    trueup.put_secret("default/gcp/creds", google.issue("ann@example.com"))
    configs = config("default", "shop") + config("lab", "lab", {"source": "AccessToken", **SECRET_REF})
    configs += config("prod", "prod", IMPERSONATE)
    topics = topic("shop") + topic("other", {"project": "other"})
    topics += "".join(topic(name, providerConfigRef={"name": name}) for name in ("lab", "prod"))

    trueup.push({"configs.yaml": configs, "topics.yaml": topics})

    assert all(gcp.topic("events", project) for project in ("shop", "other", "lab", "prod"))
    assert set(google.used) == {ROBOT, DEPLOYER, "ann@example.com"}

    google.wait(61)
    assert "401" in trueup.once(status=1).out
    trueup.put_secret("default/gcp/creds", google.issue("ann@example.com"))
    trueup.once()


def test_a_config_that_points_at_another_project_blocks_and_neither_creates_nor_deletes(gcp, trueup):
    bucket = manifest("storage.gcp.upbound.io/v1beta2", "Bucket", "reports", {"location": "EU"})
    events, pinned = topic("events", deletionPolicy="Delete"), topic("pinned", {"project": "lab"})
    trueup.push(
        {"config.yaml": config("default", "shop"), "a.yaml": events, "b.yaml": pinned, "c.yaml": bucket}
    )
    gcp.add_topic("events", project="other")
    gcp.forget()

    trueup.push({"config.yaml": config("default", "elsewhere")}, status=1)
    changes = trueup.plan()["changes"]
    assert {it["name"]: it["action"] for it in changes} == {"events": "blocked", "reports": "blocked"}
    reasons = {it["name"]: it["reason"] for it in changes}
    assert "from shop to elsewhere" in reasons["events"]
    assert "not in the project elsewhere" in reasons["reports"]

    trueup.push({"config.yaml": config("default", "other"), "a.yaml": None}, status=1)
    assert gcp.writes == []

    trueup.push({"config.yaml": config("default", "shop")})
    assert gcp.topic("events", "shop") is None
    assert gcp.topic("events", "other")
