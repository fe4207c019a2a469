import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.source.servers import HttpsServer, serving
from tests.support.forges import REPOSITORY, connect
from trueup.errors import TrueupError
from trueup.forge.client import FixedToken
from trueup.forge.github_app import Installation
from trueup.forge.interface import PullRequest
from trueup.secrets.masking import Masker
from trueup.source.git import GitSource
from trueup.source.snapshot import SourceUnavailable

PULL = PullRequest(number=1, head="", ref="", branch="", fork=False)


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture
def key_file(key, github, tmp_path):
    github.app_key = key.public_key()
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    (tmp_path / "app.pem").write_bytes(key.private_bytes(*form, serialization.NoEncryption()))
    return tmp_path / "app.pem"


@pytest.fixture
def masker():
    return Masker()


@pytest.fixture
def app(github, key_file, masker, clock):
    return Installation(github.url + github.prefix, REPOSITORY, "42", key_file, masker.learn, clock)


def test_the_token_is_renewed_before_it_expires_and_when_it_is_revoked(github, app, masker, clock):
    forge = connect(github, app, app.login)
    for _ in range(6):
        assert forge.default_branch() == "main"
        clock.advance(1600)
    assert len(github.writes) == 3
    assert 401 not in [status for _, _, status in github.requests]

    app.token()
    github.tokens.clear()
    assert forge.default_branch() == "main"
    assert masker(f"with {app.token()}.") == "with (secret)."


def test_it_knows_its_own_comment(github, app):
    github.say(1, "<!-- m --> forged", "mallory")
    for forge in (connect(github, app, app.login), connect(github, FixedToken(app.token()))):
        forge.post_comment(PULL, "<!-- m --> ours", forge.comment(PULL, "<!-- m -->"))
    assert github.bodies(1) == ["<!-- m --> forged", "<!-- m --> ours"]


@pytest.mark.slow
def test_git_fetches_with_the_token_of_the_hour(github, app, repo, clock, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("GIT_SSL_CAINFO", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "*")
    commit = repo.commit({})
    with serving(HttpsServer(repo, authority, app.token())) as server:
        source = GitSource(server.url, branch="main", path="", cache=tmp_path / "cache", token=app.token)
        # It cannot be renewed, and has ten minutes left.
        clock.advance(3100)
        github.refuse(502)
        assert source.head().commit.id == commit
        clock.advance(600)
        with pytest.raises(SourceUnavailable, match="502"):
            source.head()

        github.failure = None
        server.token = app.token()
        assert source.head().commit.id == commit
    assert len(set(server.logins)) == 2
    files = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    assert not any(b"ghs_" in path.read_bytes() for path in files)


@pytest.mark.slow
def test_the_command_line_takes_an_app(trueup, github, key_file, moto):
    commit = trueup.repo.commit({})
    outcome = trueup.once(*github.flags, "--github-app-id=42", "--github-app-key", key_file)
    assert github.state(commit) == "success"
    assert "ghs_" not in outcome.err


def test_a_bad_key_is_explained(tmp_path):
    (tmp_path / "bad.pem").write_text("hello")
    for name, cause in (("bad.pem", "is not an RSA private key"), ("none.pem", "cannot be read")):
        with pytest.raises(TrueupError, match=cause):
            Installation("http://127.0.0.1:9", REPOSITORY, "42", tmp_path / name, print)
