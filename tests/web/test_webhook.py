import base64
import hmac
import tracemalloc

import httpx
import pytest

from trueup.web import webhook
from trueup.web.server import serving

# The example in GitHub's documentation.
SECRET, BODY = "It's a Secret to Everybody", b"Hello, World!"
DIGEST = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"


def deliver(secret, *deliveries):
    """The status of each reply, and how often the poller was woken."""
    woken = []
    with (
        serving("127.0.0.1", 0, lambda: True, webhook_secret=secret, wake=lambda: woken.append(1)) as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}") as http,
    ):
        replies = [http.post("/webhook", headers=headers, content=body) for headers, body in deliveries]
    return [reply.status_code for reply in replies], len(woken)


def test_each_forges_signature_wakes_the_poller():
    headers = [
        {"X-Hub-Signature-256": f"sha256={DIGEST}"},
        {"X-Gitea-Signature": DIGEST},
        {"X-Forgejo-Signature": DIGEST},
        {"X-Gitlab-Token": SECRET},
    ]
    assert deliver(SECRET, *((it, BODY) for it in headers)) == ([202] * 4, 4)


def test_nothing_else_does(monkeypatch):
    monkeypatch.setattr(webhook, "MOST_BYTES", 100)
    assert deliver(
        SECRET,
        ({}, BODY),
        ({"X-Hub-Signature-256": f"sha256={DIGEST}"}, BODY + b" "),
        ({"X-Hub-Signature-256": b"sha256=\xe9"}, BODY),
        ({"X-Gitlab-Token": ""}, BODY),
        ({"X-Gitlab-Token": SECRET}, b"x" * 101),
    ) == ([401, 401, 401, 401, 413], 0)
    assert deliver("", ({"X-Gitlab-Token": ""}, BODY)) == ([404], 0)


def test_a_body_is_not_kept_since_anyone_can_send_many():
    piece, pieces = b"x" * 2**16, 320
    digest = hmac.digest(SECRET.encode(), piece * pieces, "sha256").hex()
    deliver(SECRET, ({}, BODY))
    tracemalloc.start()
    try:
        assert deliver(SECRET, ({"X-Gitea-Signature": digest}, iter([piece] * pieces))) == ([202], 1)
        assert tracemalloc.get_traced_memory()[1] < len(piece) * pieces / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("sent_id", "outcome"), [("1", ([202], 1)), ("2", ([401], 0))])
def test_gitlabs_signing_token(sent_id, outcome):
    key = b"k" * 32
    signature = base64.b64encode(hmac.digest(key, b"1.1700000000." + BODY, "sha256")).decode()
    headers = {
        "webhook-id": sent_id,
        "webhook-timestamp": "1700000000",
        "webhook-signature": f"v1,{signature}",
    }
    assert deliver("whsec_" + base64.b64encode(key).decode(), (headers, BODY)) == outcome
