import json
import math
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.manifests import topic
from tests.support.trueup import eventually
from tests.support.watched import on_both_stores
from trueup.notifications import notifier
from trueup.notifications.notifier import GRACE, Courier, Notifier
from trueup.notifications.targets import targets_in
from trueup.secrets.masking import Masker

PASSWORD = "hunter2-hunter2"


class Inbox(ThreadingHTTPServer):
    """Takes what Apprise sends to a json:// URL."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://bot:{PASSWORD}@127.0.0.1:{self.server_port}/hook"
        self.status, self.notices = 200, []
        self.called, self.answering = threading.Event(), threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def titles(self):
        """Since the last call."""
        notices, self.notices = self.notices, []
        return [it["title"].removeprefix("Trueup platform: ") for it in notices]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.called.set()
        self.server.answering.wait()
        if self.server.status == 200:
            self.server.notices.append(notice)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def inboxes():
    both = Inbox(), Inbox()
    yield both
    for inbox in both:
        inbox.answering.set()
        inbox.shutdown()
        inbox.server_close()


def courier_to(inbox, watched):
    masker = Masker()
    masker.learn("s3cret")
    (target,) = targets_in(inbox.url, masker.learn)
    return Courier(target, watched.store, watched.lookout, "https://trueup.example", masker, watched.clock)


@on_both_stores
def test_each_thing_is_sent_once_even_across_restarts_and_the_past_is_not(watched, inboxes, moto):
    inbox = inboxes[0]
    watched.push({name: topic(name[0], {"displayName": "A"}) for name in ("a.yaml", "b.yaml")})
    watched.drift("b")
    courier = courier_to(inbox, watched)
    watched.drift("a")
    watched.drift("b")
    hold = watched.hold()
    moto.fail("sns:CreateTopic", 403, "AuthorizationError", math.inf, "no s3cret for you")
    watched.push({"c.yaml": topic("c")})
    refused = watched.push({"bad.yaml": "kind: Topic"})

    assert courier.step()
    held, repairs, _ = (it["message"] for it in inbox.notices)
    assert held.endswith(f"https://trueup.example/holds/{hold}")
    assert repairs.splitlines()[:2] == ["Topic/a: displayName", "Topic/b: displayName"]
    assert inbox.titles() == [
        f"hold {hold} waits for approval",
        "2 drift repairs",
        f"commit {refused[:12]} was refused",
    ]
    watched.advance(GRACE)
    courier.step()
    assert "no (secret) for you" in inbox.notices[0]["message"]
    assert inbox.titles() == ["1 resource failing"]

    for it in (courier, courier_to(inbox, watched)):
        watched.advance(1000)
        watched.work()
        assert it.step(last=True)
    assert inbox.titles() == []


@pytest.mark.slow
def test_a_failure_is_news_again_only_after_it_has_ended(watched, inboxes, moto):
    inbox, sent = inboxes[0], []
    courier = courier_to(inbox, watched)
    watched.push({"a.yaml": topic("a")})
    for number, fails in enumerate((True, True, False, True)):
        moto.recover()
        if fails:
            moto.fail("sns:SetTopicAttributes", 403, "AuthorizationError", math.inf, f"cause {number}")
        watched.repo.commit({"a.yaml": topic("a", {"displayName": str(number)})})
        watched.engine.sync()
        courier.step(last=True)
        watched.work()
        courier.step(last=True)
        sent.append(len(inbox.titles()))
    assert sent == [1, 0, 0, 1]


def test_a_target_that_is_down_delays_no_other_and_catches_up(watched, inboxes, monkeypatch):
    monkeypatch.setattr(notifier, "LOOK_EVERY", 0.05)
    down, up = inboxes
    down.status = 503
    down.answering.clear()
    with closing(Notifier([courier_to(it, watched) for it in inboxes])):
        hold = watched.hold()
        eventually(lambda: down.called.is_set() and up.notices)
        down.called.clear()
        down.answering.set()
        eventually(down.called.is_set)
        down.status = 200
        eventually(lambda: down.notices)
    assert down.titles() == up.titles() == [f"hold {hold} waits for approval"]


@pytest.mark.slow
def test_run_once_notifies_and_keeps_the_url_to_itself(trueup, inboxes, monkeypatch):
    up, down = inboxes
    down.status = 500
    monkeypatch.setenv("TRUEUP_NOTIFY", f"{up.url} {down.url}")
    commit = trueup.repo.commit({"bad.yaml": "kind: Topic"})
    runs = [trueup.once("--log-level=debug", status=1) for _ in range(2)]
    assert up.titles() == [f"commit {commit[:12]} was refused"]
    assert "cannot notify" in runs[1].err
    state = b"".join(path.read_bytes() for path in trueup.state.glob("state.db*")).decode(errors="ignore")
    assert PASSWORD not in state + "".join(it.out + it.err for it in runs)


def test_a_mistake_stops_the_agent_without_being_quoted(trueup, monkeypatch):
    assert "--public-url" in trueup.once(f"--public-url=https://me:{PASSWORD}@example.com", status=2).err
    monkeypatch.setenv("TRUEUP_NOTIFY", f"json://127.0.0.1:9 nonsense://{PASSWORD}")
    error = trueup.once(status=1).err
    assert "URL 2 in TRUEUP_NOTIFY" in error
    assert PASSWORD not in error
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "pip install 'trueup[notify]'" in trueup.once(status=1).err
    monkeypatch.setenv("TRUEUP_WEB_TOKEN", "short")
    assert "TRUEUP_WEB_TOKEN" in trueup.once(status=2).err
