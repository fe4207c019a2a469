import time

import pytest

from tests.support.watched import BEARER, TOKEN
from trueup.web import access

PAGES = [
    "/",
    "/resources",
    "/resources/a/B/-/c",
    "/claims",
    "/commits",
    "/commits/1234567",
    "/drift",
    "/orphans",
]
PRIVATE = [
    *PAGES,
    "/holds",
    "/holds/abc",
    "/api/v1/status",
    *(f"/api/v1{it}" for it in [*PAGES[1:], "/holds"]),
]


@pytest.mark.parametrize(("token", "refusal"), [(TOKEN, 401), ("", 403)])
def test_off_loopback_only_the_probes_and_the_metrics_are_open(watched, token, refusal):
    http = watched.serve(token=token, as_if_on="0.0.0.0")
    assert {http.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")} == {200}
    for headers in ({}, {"Authorization": "Bearer"}, {"Authorization": b"Bearer \xe9"}):
        replies = [http.get(path, headers=headers) for path in PRIVATE]
        assert {it.status_code for it in replies} == {refusal}
        assert not any("platform" in it.text for it in replies)
    assert http.get("/", headers=BEARER).status_code == (200 if token else 403)


def test_on_loopback_another_name_or_a_proxy_needs_the_token(watched):
    http = watched.serve()
    for host in ("localhost:8080", "127.0.0.1", "[::1]:8080"):
        assert http.get("/", headers={"Host": host}).status_code == 200
    for headers in ({"Host": "rebound.example"}, {"Host": "127.0.0.1.example"}, {"X-Forwarded-For": "::1"}):
        assert http.get("/", headers=headers).status_code == 401
        assert http.get("/", headers=headers | BEARER).status_code == 200


def test_a_session_lets_one_read_until_it_ends(watched, monkeypatch):
    http = watched.serve(as_if_on="0.0.0.0")
    assert 'value="resources?q=a"' in http.get("/resources?q=a").text
    assert http.post("/login", data={"token": "wrong"}).status_code == 401
    for asked, given in (("resources?q=a", "./resources?q=a"), ("//other.example", "./"), ("a:b", "./")):
        reply = http.post("/login", data={"token": TOKEN, "next": asked})
        assert reply.headers["location"] == given
    assert "HttpOnly" in reply.headers["set-cookie"]
    assert TOKEN not in reply.headers["set-cookie"]
    assert http.get("/").status_code == 200

    session = http.cookies[access.COOKIE]
    for token, cookie, status in (
        (TOKEN, session, 200),
        (TOKEN, f"9{session}", 401),
        (TOKEN * 2, session, 401),
    ):
        other = watched.serve(token=token, as_if_on="0.0.0.0")
        assert other.get("/", headers={"Cookie": f"{access.COOKIE}={cookie}"}).status_code == status
    later = time.time() + access.SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert http.get("/", headers={"Cookie": f"{access.COOKIE}={session}"}).status_code == 401


def test_approving_takes_the_token_itself_from_our_own_page_and_the_exact_id(watched, moto):
    hold, http, tokenless = watched.hold(), watched.serve(), watched.serve(token="")
    page, api, form = f"/holds/{hold}", f"/api/v1/holds/{hold}/approve", {"token": TOKEN}
    http.post("/login", data=form)
    refused = [
        (401, http.post(api)),
        (403, http.post(page)),
        (403, http.post(page, data={"token": "wrong"})),
        (403, tokenless.post(api)),
        (403, tokenless.post(page, data={"token": ""})),
        (403, http.post(page, data=form, headers={"Origin": "http://other.example"})),
        (403, http.post(page, data=form, headers={"Origin": "null"})),
        (403, http.post(api, headers=BEARER | {"Sec-Fetch-Site": "same-site"})),
        (405, http.get(api, headers=BEARER)),
        (409, http.post("/api/v1/holds/0123456789ab/approve", headers=BEARER)),
        (413, http.post(page, data=form | {"more": "x" * 5000})),
    ]
    assert [reply.status_code for _, reply in refused] == [status for status, _ in refused]
    assert watched.store.approved() == []

    (step,) = http.post(api, headers=BEARER).json()["items"]
    assert (step["action"], step["name"], step["approved"]) == ("delete", "doomed", True)
    assert http.post(api, headers=BEARER).status_code == 409
    watched.work()
    assert moto.client("sns").list_topics()["Topics"] == []
    events = http.get("/api/v1/resources/sns.aws.upbound.io/Topic/-/doomed").json()["events"]
    assert f"delete approved by the API (hold {hold})" in [it["message"] for it in events]
