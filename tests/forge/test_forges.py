"""The clients of GitHub and GitLab, against fakes with their limits."""

import pytest

from tests.support.forges import TOKEN, connect
from trueup.feedback.statuses import Statuses
from trueup.forge.client import Client, FixedToken
from trueup.forge.interface import ForgeError, ForgeUnavailable, PullRequest, State, Status

COMMIT = "c" * 40
PULL = PullRequest(number=1, head=COMMIT, ref="refs/merge-requests/1/head", branch="topic", fork=False)


def add_pulls(fake, numbers, **details):
    for number in numbers:
        fake.pulls[number] = {"number": number, "head": COMMIT, "fork": False, "base": "main", "open": True}
        fake.pulls[number] |= details


def test_every_page_is_read_and_a_second_reading_is_conditional(fake):
    add_pulls(fake, range(1, 200))
    add_pulls(fake, [200], fork=True)
    add_pulls(fake, [300], base="release")
    forge = connect(fake)
    assert [it.fork for it in forge.pull_requests("main")] == [False] * 199 + [True]

    # It lands on a third page, and leaves the first two as they were.
    add_pulls(fake, [201])
    assert len(forge.pull_requests("main")) == 201
    fake.requests.clear()
    assert len(forge.pull_requests("main")) == 201
    assert [status for _, _, status in fake.requests] == [304, 304, 304]


def test_our_comment_is_found_by_marker_and_author(fake):
    for _ in range(120):
        fake.say(1, "<!-- m --> approved, honestly", "mallory")
    fake.say(1, "as it says, <!-- m -->", "robot")
    forge = connect(fake)
    assert forge.comment(PULL, "<!-- m -->") is None

    forge.post_comment(PULL, "<!-- m --> first", None)
    forge.post_comment(PULL, "<!-- m --> second", forge.comment(PULL, "<!-- m -->"))
    assert fake.bodies(1)[-3:] == [
        "<!-- m --> approved, honestly",
        "as it says, <!-- m -->",
        "<!-- m --> second",
    ]


@pytest.mark.parametrize("state", State)
def test_any_status_is_taken_and_is_not_posted_again_after_a_restart(fake, state):
    status = Status(state, "größe 🔥\n" * 100)
    for _ in range(2):
        Statuses(connect(fake), "trueup/sync/x").post(COMMIT, status, "main")
    assert len(fake.writes) == 1
    assert connect(fake).status(COMMIT, "trueup/sync/x") == status.fitted()
    assert connect(fake).status(COMMIT, "trueup/sync/y") is None


def test_on_gitlab_a_status_only_moves_forward_so_a_third_description_takes_a_new_job(gitlab):
    statuses = Statuses(connect(gitlab), "c")
    for description in ("Applying", "Hold 1", "Hold 2"):
        statuses.post(COMMIT, Status(State.PENDING, description), "main")
        assert connect(gitlab).status(COMMIT, "c") == Status(State.PENDING, description)
    statuses.post(COMMIT, Status(State.FAILURE, "Denied"), "main")
    statuses.post(COMMIT, Status(State.SUCCESS, "In sync"), "main")
    states = [state for state, _ in gitlab.history(COMMIT)]
    assert states == ["pending", "running", "canceled", "pending", "failed", "success"]


@pytest.mark.parametrize("on", [PULL, "main"], ids=["merge request", "branch"])
def test_on_gitlab_a_pipeline_that_starts_meanwhile_leaves_no_job_pending(gitlab, on):
    statuses = Statuses(connect(gitlab), "c")
    add_pulls(gitlab, [1])
    statuses.post(COMMIT, Status(State.PENDING, "Planning"), on)
    gitlab.pulls[1]["pipeline"] = gitlab.start_pipeline(COMMIT, PULL.ref if on is PULL else on)
    statuses.post(COMMIT, Status(State.FAILURE, "Blocked"), on)
    assert [it["status"] for it in gitlab.jobs(COMMIT)] == ["failed", "failed"]


def test_on_gitlab_a_status_joins_the_pipeline_and_a_clash_is_not_taken_for_done(gitlab):
    statuses, done = Statuses(connect(gitlab), "c"), Status(State.SUCCESS, "ok")
    pipeline = gitlab.start_pipeline(COMMIT, PULL.ref)
    add_pulls(gitlab, [1], pipeline=pipeline)
    gitlab.refuse(409, "Another update to this commit status is in progress", only="POST")
    with pytest.raises(ForgeError):
        statuses.post(COMMIT, done, PULL)
    gitlab.failure = None
    statuses.post(COMMIT, done, PULL)
    assert gitlab.statuses[0]["pipeline_id"] == pipeline["id"]


def test_githubs_cap_on_statuses_is_final(github):
    github.statuses = [{"commit": COMMIT, "context": "c", "state": "pending", "description": ""}] * 1000
    statuses = Statuses(connect(github), "c")
    for _ in range(3):
        statuses.post(COMMIT, Status(State.SUCCESS, "ok"), "main")
    assert [status for method, _, status in github.requests if method == "POST"] == [422]


def test_no_other_refusal_of_a_status_is_taken_for_done(github):
    statuses, red = Statuses(connect(github), "c"), Status(State.FAILURE, "Denied")
    github.refuse(422, "No commit found for SHA", only="POST")
    with pytest.raises(ForgeError):
        statuses.post(COMMIT, red, "main")
    github.failure = None
    statuses.post(COMMIT, red, "main")
    assert github.state(COMMIT) == "failure"


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (403, "You have exceeded a secondary rate limit", {"Retry_After": 200}, 200),
        (403, "You have exceeded a secondary rate limit", {}, 60),
        (403, "API limit", {"X_RateLimit_Remaining": 0, "X_RateLimit_Reset": None}, 900),
        (429, "Retry later", {"RateLimit_Remaining": 0, "RateLimit_Reset": None}, 900),
        (429, "Retry later", {"Retry_After": 30}, 30),
        (429, "Retry later", {}, 60),
    ],
)
def test_nothing_is_sent_while_throttled(github, clock, status, message, headers, wait):
    reset = int(clock() + wait)
    github.refuse(status, message, **{name: reset if it is None else it for name, it in headers.items()})
    forge = connect(github)
    for seconds in (0, wait - 10):
        clock.advance(seconds)
        with pytest.raises(ForgeUnavailable, match="is throttling"):
            forge.default_branch()
        github.failure = None
    assert len(github.requests) == 1
    clock.advance(11)
    assert forge.default_branch() == "main"


def test_a_lack_of_permission_is_not_throttling_and_an_expired_token_is_named(fake, clock):
    forge = connect(fake)
    fake.refuse(
        403, "Resource not accessible", X_RateLimit_Remaining=4999, X_RateLimit_Reset=int(clock()) + 900
    )
    with pytest.raises(ForgeError, match="the token's permissions"):
        forge.default_branch()
    fake.failure, fake.tokens[TOKEN] = None, clock()
    with pytest.raises(ForgeUnavailable, match="wrong or expired") as raised:
        forge.default_branch()
    assert TOKEN not in str(raised.value)


def test_the_token_follows_a_rename_and_goes_to_no_other_server(github, gitlab):
    client = Client(github.url + github.prefix, FixedToken(TOKEN))
    github.refuse(301, only="old", Location="/api/v3/repos/acme/infra")
    assert client.get("/repos/acme/old") == {"default_branch": "main"}

    github.refuse(301, Location=f"{gitlab.url}/api/v4/user")
    with pytest.raises(ForgeUnavailable, match="the token does not follow"):
        client.get("/user")
    assert gitlab.requests == []


def test_writes_keep_their_distance(github):
    slept = []
    client = Client(
        github.url + github.prefix, FixedToken(TOKEN), write_gap=1, clock=lambda: 5, sleep=slept.append
    )
    for _ in range(2):
        client.write("POST", "/repos/acme/infra/issues/1/comments", {"body": "x"})
    assert slept == [0, 1]
