import math
import re
from html import unescape
from urllib.parse import urljoin

import pytest

from tests.support.manifests import topic
from tests.support.shared import ROOT
from tests.support.watched import on_both_stores
from trueup.views.picture import Lookout

MARKUP = "<script>alert(1)</script>"
SAMPLE = ROOT / "sample-repo"
CLAIM = {
    path.name: path.read_text() for path in [*SAMPLE.glob("platform/storage/*"), *SAMPLE.glob("teams/*")]
}
CLAIM["configs.yaml"] = (SAMPLE / "provider-configs.yaml").read_text()


def crawl(http):
    """Every page that links lead to, by its path."""
    pages, waiting = {}, {"/"}
    while waiting:
        path = waiting.pop()
        reply = pages[path] = http.get(path)
        assert reply.status_code == 200, path
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        links = [unescape(it) for it in re.findall(r'(?:href|src)="([^"]*)"', reply.text)]
        assert not [it for it in links if re.match("/|[a-z]+:", it)], "a link is not relative"
        waiting |= {urljoin(path, it) for it in links} - pages.keys()
    return {path: reply.text for path, reply in pages.items()}


def names(http, path, **query):
    return [it["metadata"]["name"] for it in http.get(f"/api/v1/{path}", params=query).json()["items"]]


def test_an_empty_state_has_every_page(watched):
    pages = crawl(watched.serve())
    assert {"/resources", "/claims", "/commits", "/drift", "/orphans", "/holds"} <= pages.keys()
    assert "No commit has been applied yet" in pages["/"]


@on_both_stores
def test_every_link_leads_somewhere_and_text_stays_text(watched):
    first = watched.push(
        {**CLAIM, "a.yaml": topic("a", {"displayName": MARKUP}), "b.yaml": topic("left")}, f"Add {MARKUP}"
    )
    watched.drift("a")
    watched.push({"b.yaml": None})
    hold = watched.hold()
    refused = watched.push({"bad.yaml": topic("bad", {MARKUP: 1})})
    http = watched.serve()
    pages = crawl(http)

    assert not [path for path, text in pages.items() if MARKUP in text]
    for path in ("/", f"/commits/{first}", f"/commits/{refused}", "/drift"):
        assert MARKUP in unescape(pages[path]), path
    assert MARKUP not in http.get("/resources", params={"q": f'">{MARKUP}'}).text
    assert "<form" in pages[f"/holds/{hold}"]
    assert "<form" not in http.get("/holds/0123456789ab").text
    assert "Bucket/" in pages["/resources/platform.example.com/Storage/search/indexes"]

    assert (names(http, "orphans"), names(http, "claims")) == (["left"], ["indexes"])
    (tree,) = http.get("/api/v1/resources/platform.example.com/Storage/search/indexes").json()["items"]
    assert tree["children"]
    (repair,) = http.get("/api/v1/drift").json()["items"]
    assert repair["changes"][0]["fields"] == [{"path": "displayName", "from": "by hand", "to": MARKUP}]
    commits = http.get("/api/v1/commits").json()["items"]
    assert [(it["type"], it["changes"]) for it in commits[:4]] == [
        ("refused", 0),
        *[("commit", n) for n in (0, 1, 1)],
    ]
    assert "a" in [it["name"] for it in http.get(f"/api/v1/commits/{first[:7]}").json()["changes"]]
    assert http.get("/api/v1/holds").json()["hold"]["id"] == hold


def test_the_state_of_the_whole_follows_the_agent(watched, moto):
    http, seen = watched.serve(), []

    def look():
        seen.append(http.get("/api/v1/status").json()["state"])

    look()
    watched.repo.commit({"a.yaml": topic("a")})
    watched.engine.sync()
    look()
    watched.work()
    look()
    watched.hold()
    look()
    moto.fail("sns:CreateTopic", 403, "AuthorizationError", math.inf)
    watched.push({"b.yaml": topic("b")})
    look()
    assert names(http, "resources") == ["b", "doomed", "a"]
    assert names(http, "resources", state="held") == ["doomed"]
    away = watched.repo.path.rename(watched.repo.path.with_name("away"))
    watched.work()
    look()
    away.rename(watched.repo.path)
    watched.work()
    look()
    watched.push({"bad.yaml": "kind: Topic"})
    look()
    assert seen == ["starting", "applying", "synced", "held", "failing", "unreachable", "failing", "refused"]


@pytest.mark.parametrize("watched", [{"observe_only": True}], indirect=True)
def test_a_difference_that_is_only_observed_is_no_match(watched):
    watched.push({"a.yaml": topic("a")})
    status = watched.serve().get("/api/v1/status").json()
    assert (status["state"], status["resources"]["differs"]) == ("differs", 1)


def test_search_paging_and_bad_questions(watched):
    watched.push({"a.yaml": topic("a", labels={"team": "web"}), "b.yaml": topic("b")})
    watched.multiply("b", 60)
    http = watched.serve()
    assert names(http, "resources", q="TOPIC team=web") == ["a"]
    assert names(http, "resources", q="b-005", limit=4, page=3) == ["b-0058", "b-0059"]
    first, second = (http.get(f"/api/v1/resources?page={number}").json() for number in (1, 2))
    assert [(len(it["items"]), it["total"], it["nextPage"]) for it in (first, second)] == [
        (50, 62, 2),
        (12, 62, None),
    ]
    assert "ends before this page" in http.get("/resources?page=9").text
    for query in ("page=0", "page=x", "limit=501", "state=fine"):
        reply = http.get(f"/api/v1/resources?{query}")
        assert (reply.status_code, reply.json()["error"].split()[0]) == (400, query.partition("=")[0])
    for path in ("/commits/0000000", "/commits/%25%25%25%25%25%25%25", "/resources/a/B/-/c"):
        assert http.get(path).status_code == 404


def test_a_state_that_is_gone_is_said_to_be(watched):
    http = watched.serve()
    watched.store.close()
    assert [http.get(path).status_code for path in ("/", "/api/v1/status", "/healthz")] == [503, 503, 200]


def test_looking_often_reads_seldom_and_an_unchanged_state_keeps_its_picture(watched, monkeypatch):
    watched.push({"a.yaml": topic("a"), "b.yaml": topic("b")})
    books, now = watched.engine.books, [0.0]
    everything = books.everything

    def slowly():
        now[0] += 0.1
        return everything()

    lookout = Lookout(lambda: books, observe_only=False, clock=lambda: now[0])
    monkeypatch.setattr(books, "everything", slowly)
    first = lookout.picture()
    watched.push({"b.yaml": topic("b", {"displayName": "B"})})
    assert lookout.picture() is first
    now[0] += 5
    second = lookout.picture()
    assert second.settings.commit != first.settings.commit
    assert lookout.picture(fresh=True) is second
