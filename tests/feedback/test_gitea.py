"""The agent as a process, with a real Gitea."""

import json
import re

import httpx
import pytest

from tests.support.manifests import bucket, topic
from tests.support.trueup import eventually
from trueup.forge.client import Client, FixedToken
from trueup.forge.github import Gitea
from trueup.forge.interface import State, Status

pytestmark = pytest.mark.slow

PLAN, SYNC = "trueup/plan/platform", "trueup/sync/platform"


@pytest.fixture
def token(gitea, monkeypatch):
    token = gitea.token()
    monkeypatch.setenv("TRUEUP_FORGE_TOKEN", token)
    return token


def test_from_a_pull_request_to_the_resource(trueup, repo, gitea, token, moto):
    first = repo.commit({"infra/a.yaml": topic("events")})
    gitea.push(repo, "main")
    repo.url = gitea.clone_url
    agent = trueup.start("--forge=gitea", "--path=infra")
    assert gitea.outcome(first) == (SYNC, "success", "In sync: 1 resource")

    def push(text):
        head = repo.commit({"infra/logs.yaml": text})
        gitea.push(repo, "refs/heads/logs")
        return head

    head = push(bucket("logs"))
    number = gitea.open("logs")
    assert gitea.outcome(head) == (PLAN, "success", "1 to create")
    assert "Create <code>Bucket/logs</code>" in gitea.comments(number)[0]

    assert gitea.outcome(push(bucket("logs", {"tag": {"team": "web"}})))[:2] == (PLAN, "failure")
    assert "did you mean `'tags'`" in gitea.comments(number)[0]

    head = push(bucket("logs", {"tags": {"team": "web"}}))
    assert gitea.outcome(head) == (PLAN, "success", "1 to create")
    assert moto.client("s3").list_buckets()["Buckets"] == []

    # A restart says nothing twice.
    trueup.stop(agent)
    agent = trueup.start("--forge=gitea", "--path=infra")
    repo.git("switch", "--detach", first)
    other = repo.commit({"README.md": "x"})
    gitea.push(repo, "refs/heads/readme")
    assert gitea.comments(gitea.open("readme")) == []
    assert gitea.outcome(other) == (PLAN, "success", "Changes no manifest")

    assert gitea.outcome(gitea.merge(number)) == (SYNC, "success", "In sync: 2 resources")
    assert {"Key": "team", "Value": "web"} in moto.client("s3").get_bucket_tagging(Bucket="logs")["TagSet"]
    trueup.stop(agent)
    (comment,) = gitea.comments(number)
    assert '+ tags.team: "web"' in comment
    assert [state for _, state, _ in gitea.statuses(head)] == ["pending", "success"]
    assert [state for _, state, _ in gitea.statuses(first)].count("success") == 1
    files = [trueup.log, *(path for path in trueup.state.rglob("*") if path.is_file())]
    assert not any(token.encode() in path.read_bytes() for path in files)


def test_a_status_is_found_among_more_than_a_page_of_others(repo, gitea, token):
    commit = repo.commit({})
    gitea.push(repo, "main")
    eventually(lambda: not gitea.call("GET", gitea.repo)["empty"])
    forge = Gitea(Client(f"{gitea.url}/api/v1", FixedToken(token)), "ada/infra")
    statuses = {f"check/{number}": Status(list(State)[number % 4], str(number)) for number in range(55)}
    for context, status in statuses.items():
        forge.post_status(commit, context, status, "main")
    assert {context: forge.status(commit, context) for context in statuses} == statuses
    assert forge.status(commit, "other") is None


def test_a_webhook_wakes_it_and_a_readers_pull_request_is_a_forks(
    trueup, repo, gitea, token, moto, monkeypatch
):
    first = repo.commit({"a.yaml": topic("events")})
    gitea.push(repo, "main")
    repo.url = gitea.clone_url
    monkeypatch.setenv("TRUEUP_WEBHOOK_SECRET", "dummy")
    trueup.start("--forge=gitea", "--interval=1h", "--drift-interval=1h")
    gitea.outcome(first)
    address = json.loads(trueup.logged('"started"')[0])["listen"]
    config = {"url": f"http://{address}/webhook", "content_type": "json", "secret": "dummy"}
    hook = {"type": "gitea", "active": True, "events": ["push", "pull_request"], "config": config}
    gitea.call("POST", f"{gitea.repo}/hooks", hook)

    second = repo.commit({"b.yaml": topic("more")})
    gitea.push(repo, "main")
    assert gitea.outcome(second)[1] == "success"

    moto.forget()
    valid = repo.commit({"c.yaml": topic("c")})
    gitea.push(repo, "refs/for/main/topic", user="eve")
    assert "from a fork" in gitea.outcome(valid)[2]

    hostile = "@ada #1 <h1>x ``` [x](//x.example)"
    repo.commit({f"{hostile.replace('/', '')}.yaml": topic("d", {hostile: 1})})
    gitea.push(repo, "refs/for/main/topic", user="eve")
    eventually(lambda: "Errors" in gitea.comments(1)[0])
    gitea.call("PATCH", gitea.repo, {"private": False})
    page = httpx.get(f"{gitea.url}/ada/infra/pulls/1", timeout=60).text
    rendered = re.search(r"<h3[^>]*>Trueup plan.*?<sub>", page, re.DOTALL)[0]
    assert "@ada" in rendered and not re.search("<h1|<a [^>]*href", rendered)
    assert moto.calls == []
