"""The real agent, as a process, in Chromium."""

import json

import pytest

from tests.support.forges import TOKEN as FORGE_TOKEN
from tests.support.manifests import topic
from tests.support.servers import on_path
from tests.support.trueup import eventually
from tests.support.watched import TOKEN

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    program = on_path("chromium")
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=OFFLINE) as it,
    ):
        yield it.new_page()


def test_watching_a_commit_and_approving_its_deletion(trueup, moto, github, page, monkeypatch):
    from playwright.sync_api import expect

    monkeypatch.setenv("TRUEUP_WEB_TOKEN", TOKEN)
    monkeypatch.setenv("TRUEUP_FORGE_TOKEN", FORGE_TOKEN)
    trueup.begin_long_ago()
    trueup.repo.commit({"a.yaml": topic("kept"), "b.yaml": topic("doomed", deletionPolicy="Delete")}, MARKUP)
    agent = trueup.start("--max-deletes=0", "--public-url=https://trueup.example/", *github.flags)
    url = "http://" + json.loads(eventually(lambda: trueup.logged('"started"'))[0])["listen"]
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda it: "Content Security Policy" in it.text and complaints.append(it.text))

    # As behind a proxy, where even reading needs the token.
    page.set_extra_http_headers({"X-Forwarded-For": "127.0.0.1"})
    page.goto(f"{url}/resources")
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Search").fill("kept")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("td.name")).to_have_text(["Topic/kept"])
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("h1")).to_have_text("The cloud matches Git")
    expect(page.locator(".verdict")).to_contain_text(MARKUP)

    commit = trueup.repo.commit({"b.yaml": None}, "Remove a topic")
    expect(page.locator("h1")).to_have_text("Waiting for approval")
    links = eventually(lambda: {it["target_url"] for it in github.statuses if it["commit"] == commit})
    assert links == {f"https://trueup.example/commits/{commit}"}
    page.goto(f"{url}/commits/{commit}")
    page.get_by_role("link", name="Review the hold").click()
    page.get_by_label("Token").fill("not the token")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("That is not the token")).to_be_visible()
    assert len(moto.client("sns").list_topics()["Topics"]) == 2

    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing is held")).to_be_visible()
    (left,) = moto.client("sns").list_topics()["Topics"]
    assert left["TopicArn"].endswith(":kept")

    trueup.stop(agent)
    expect(page.get_by_text("The agent does not answer")).to_be_visible()
    assert not complaints
    assert all(it.startswith(url) for it in asked)
    assert not trueup.logged(TOKEN)
