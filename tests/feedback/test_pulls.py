"""The plan of a pull request."""

import json
import math
import re

import pytest

from tests.support.compositions import READY, api, claim
from tests.support.forges import TOKEN
from tests.support.manifests import aws, policy_text, queue, rds, topic
from tests.support.trueup import eventually
from trueup.source.pulls import PullSource
from trueup.source.snapshot import SourceUnavailable


def latest(fake, number):
    return fake.history(fake.head(number))[-1]


def test_a_long_plan_from_an_old_branch_is_pushed_three_times(github, repo, start, moto):
    repo.commit({"infra/old.yaml": topic("old", deletionPolicy="Delete"), "infra/a.yaml": topic("a")})
    actions = [f"s3:{'LongAction' * 8}{number}" for number in range(150)]
    policy = {"policy": policy_text(Action=actions, Resource="*")}
    many = "".join(aws("iam", "Policy", f"p{number}", policy) for number in range(6))
    number = github.open({"infra/old.yaml": None, "infra/many.yaml": many})
    repo.commit({"infra/five.yaml": "".join(topic(f"t{n}", deletionPolicy="Delete") for n in range(5))})
    agent = start(github)
    agent.cycle()
    moto.forget()

    heads = [github.head(number)]
    for push in range(3):
        github.push(number, {f"infra/q{push}.yaml": topic(f"new{push}")})
        heads.append(github.head(number))
        agent.plans.step()
        agent.plans.step()

    (body,) = github.bodies(number)
    assert re.findall("^#### (.*)", body, re.MULTILINE) == ["Delete", "Changes"]
    assert "`Topic/old`" in body and "Topic/t" not in body
    assert "of 9 left out for lack of room" in body
    for creates, head in enumerate(heads, 6):
        assert github.history(head) == [
            ("pending", "Planning"),
            ("success", f"1 to delete, {creates} to create"),
        ]
    assert [method for method, path in github.writes if "comments" in path] == ["POST", *["PATCH"] * 3]
    assert moto.writes == []


def test_the_hold_that_is_shown_is_the_one_that_the_agent_asks_for(fake, repo, start, moto):
    repo.commit({"infra/a.yaml": topic("a", deletionPolicy="Delete"), "infra/README.md": ""})
    agent = start(fake)
    agent.cycle()
    number = fake.open({"infra/a.yaml": None})
    agent.plans.step()
    assert latest(fake, number) == ("success", "1 to delete; held for approval")
    (trailer,) = re.findall(r"^Trueup-Approve: \w+$", fake.bodies(number)[0], re.MULTILINE)

    merged = fake.merge(number)
    agent.cycle()
    assert fake.history(merged) == [
        ("pending", f"Hold {trailer.split()[1]}: no managed resource would be left")
    ]

    # It changes no file, and yet merging it deletes.
    approval = fake.open({}, f"Go on\n\n{trailer}")
    agent.plans.step()
    assert "`Topic/a`" in fake.bodies(approval)[0] and "Held" not in fake.bodies(approval)[0]
    assert f"Its commits approve `{trailer.split()[1]}`" in fake.bodies(approval)[0]
    merged = fake.merge(approval)
    agent.cycle(10)
    assert (fake.state(merged), moto.client("sns").list_topics()["Topics"]) == ("success", [])


def test_what_is_red_and_what_is_green(github, repo, start, moto):
    first = repo.commit({"infra/a.yaml": topic("a"), "infra/b.yaml": topic("b"), "README.md": "1"})
    repo.commit({"infra/b.yaml": topic("b", {"displayName": "main"}), "README.md": "2"})
    repo.git("branch", "release")
    agent = start(github)
    agent.cycle()
    invalid = github.open({"infra/a.yaml": topic("a", {"displayNam": "x"})})
    blocked = github.open({"infra/a.yaml": topic("a", {"region": "us-east-1"})})
    conflict = github.open({"infra/b.yaml": None}, start=first)
    elsewhere = github.open({"README.md": "3"}, start=first)
    other_base = github.open({"infra/c.yaml": topic("c")}, base="release")
    agent.plans.step()

    assert [latest(github, it)[0] for it in (invalid, blocked, conflict)] == ["failure"] * 3
    assert "`infra/a.yaml:9:5`" in github.bodies(invalid)[0]
    assert "region cannot change" in github.bodies(blocked)[0]
    assert "- `infra/b.yaml`" in github.bodies(conflict)[0]
    assert (latest(github, elsewhere), github.bodies(elsewhere)) == (("success", "Changes no manifest"), [])
    assert github.history(github.head(other_base)) == []

    github.push(invalid, {"infra/a.yaml": topic("a")})
    agent.plans.step()
    (body,) = github.bodies(invalid)
    assert (latest(github, invalid)[0], "changes no manifest" in body) == ("success", True)


@pytest.mark.slow
def test_it_is_planned_again_when_the_base_moves_and_drift_is_kept_apart(github, repo, start, moto):
    repo.commit({"infra/a.yaml": topic("a", {"displayName": "ours"}), "infra/b.yaml": topic("b")})
    agent = start(github, drift_interval=3600)
    agent.cycle()
    arn = moto.client("sns").list_topics()["Topics"][0]["TopicArn"]
    moto.client("sns").set_topic_attributes(TopicArn=arn, AttributeName="DisplayName", AttributeValue="hand")
    number = github.open({"infra/c.yaml": topic("c")})
    agent.plans.step()
    own, rest = github.bodies(number)[0].split("#### Not from this change")
    assert "Topic/c" in own and "Topic/a" not in own and '- displayName: "hand"' in rest
    assert latest(github, number) == ("success", "1 to create")

    repo.commit({"infra/also-c.yaml": topic("c")})
    agent.cycle()
    assert "defined twice" in latest(github, number)[1]


def test_a_fork_is_validated_and_the_cloud_is_not_called(fake, repo, start, moto):
    repo.commit({"infra/a.yaml": topic("a")})
    agent = start(fake)
    agent.cycle()
    moto.forget()
    number = fake.open({"infra/q.yaml": queue("q")}, fork=True)
    agent.plans.step()
    assert latest(fake, number)[0] == "success" and "from a fork" in fake.bodies(number)[0]

    hostile = "x\n/merge\n```\n@all <img src=x>"
    fake.push(number, {f"infra/{hostile}.yaml": queue("r", {hostile: 1})})
    agent.plans.step()
    assert latest(fake, number)[1].startswith("1 error: ")
    assert moto.calls == []


def test_a_fork_cannot_hide_a_deletion_or_its_approval(github, repo, start, moto):
    kept = {"infra/a.yaml": topic("a"), "infra/b.yaml": topic("b")}
    repo.commit({"infra/db.yaml": rds("db", deletionPolicy="Delete"), **kept})
    agent = start(github)
    agent.cycle(10)
    moto.forget()
    files = {"infra/db.yaml": None, "infra/a.yaml": None}
    number = github.open(files, "Tidy up\n\nTrueup-Approve: 4be1a07c93d2", fork=True)
    agent.plans.step()

    assert latest(github, number) == (
        "success",
        "1 to delete, 1 to orphan. It is valid, and from a fork, so the rest is not planned",
    )
    (body,) = github.bodies(number)
    assert "`Instance/db`" in body and "its data is destroyed" in body
    assert "Its commits approve `4be1a07c93d2`" in body
    assert moto.calls == []


@pytest.mark.slow
def test_a_plan_that_cannot_be_made_does_not_leave_the_last_one_green(github, repo, start, monkeypatch):
    def fail(*_):
        raise SourceUnavailable("Git took too long")

    repo.commit({"infra/a.yaml": topic("a")})
    number = github.open({"infra/b.yaml": topic("b")})
    agent = start(github)
    agent.cycle()
    with monkeypatch.context() as patch:
        patch.setattr(PullSource, "merge", fail)
        repo.commit({"infra/c.yaml": topic("c")})
        agent.cycle()
        assert latest(github, number)[0] == "success"
        agent.clock.advance(61)
        agent.plans.step()
        assert latest(github, number)[0] == "failure" and "to create" not in github.bodies(number)[0]
    agent.clock.advance(61)
    agent.plans.step()
    assert latest(github, number) == ("success", "1 to create")


@pytest.mark.slow
def test_it_turns_green_once_what_blocked_it_is_gone_from_the_cloud(github, repo, start, moto):
    repo.commit({"infra/a.yaml": topic("a")})
    in_the_way = moto.client("sns").create_topic(Name="b")["TopicArn"]
    number = github.open({"infra/b.yaml": topic("b")})
    agent = start(github)
    agent.cycle()
    assert latest(github, number)[0] == "failure"
    moto.client("sns").delete_topic(TopicArn=in_the_way)
    agent.clock.advance(31)
    agent.plans.step()
    assert latest(github, number) == ("success", "1 to create")


@pytest.mark.slow
@pytest.mark.parametrize("message", ["change", "change\n\nTrueup-Approve: 4be1a07c93d2"])
def test_a_plan_is_kept_while_the_forge_may_be_late_in_saying_merged(github, repo, start, message):
    repo.commit({"infra/a.yaml": topic("a")})
    number = github.open({"infra/b.yaml": topic("b")}, message)
    agent = start(github)
    agent.cycle()
    repo.commit({"infra/b.yaml": topic("b")}, "As a squash would")
    for _ in range(2):
        agent.cycle()
        assert "1 to create" in github.bodies(number)[0]

    agent.clock.advance(60)
    agent.plans.step()
    assert "1 to create" not in github.bodies(number)[0]


@pytest.mark.slow
def test_neither_a_fork_nor_a_busy_base_keeps_a_plan_stale(github, repo, start, monkeypatch):
    def move_base(name):
        base = repo.commit({f"infra/{name}.yaml": topic(name)})
        agent.cycle()
        return [number for number in (1, 2) if base[:12] in github.bodies(number)[0]]

    repo.commit({"infra/a.yaml": topic("a")})
    for name in "xy":
        github.open({f"infra/{name}.yaml": topic(name)})
    agent = start(github)
    agent.cycle()

    # So that a turn has time for one plan.
    monkeypatch.setattr("trueup.feedback.pulls.LONGEST_TURN", 0)
    github.open({"infra/z.yaml": topic("z")}, fork=True)
    assert [move_base(name) for name in "bc"] == [[2], [1]]


@pytest.mark.slow
@pytest.mark.parametrize("fork", [False, True])
def test_time_is_bounded_though_few_bytes_change(github, repo, start, monkeypatch, fork):
    claims = "".join(claim(f"app{number}") for number in range(3))
    repo.commit({f"infra/{name}": text for name, text in (api(READY) | {"claims.yaml": claims}).items()})
    agent = start(github)
    agent.cycle()
    monkeypatch.setattr(f"trueup.feedback.pulls.{'FORK' if fork else 'PLAN'}_SECONDS", 0)
    number = github.open({"infra/xrd.yaml": api(READY)["xrd.yaml"] + "\n# changed\n"}, fork=fork)
    agent.plans.step()
    assert latest(github, number) == ("failure", "Too large to plan: it takes more than 0 s")


@pytest.mark.slow
def test_a_forks_copy_of_a_commit_cannot_turn_its_status_green(github, repo, start):
    repo.commit({"infra/a.yaml": topic("a")})
    agent = start(github)
    agent.cycle()
    number = github.open({"infra/a.yaml": topic("a", {"region": "us-east-1"})})
    github.pulls[2] = github.pulls[number] | {"number": 2, "fork": True}
    agent.plans.step()
    assert (latest(github, number)[0], len(github.bodies(2))) == ("failure", 1)


@pytest.mark.slow
def test_a_plan_that_could_not_read_the_cloud_is_made_again(github, repo, start, moto):
    repo.commit({"infra/a.yaml": topic("a")})
    agent = start(github)
    agent.cycle()
    number = github.open({"infra/q.yaml": queue("q")})
    moto.fail("sqs:*", 403, "AccessDenied", math.inf)
    agent.plans.step()
    assert latest(github, number)[0] == "failure"
    moto.recover()
    agent.clock.advance(31)
    agent.plans.step()
    assert latest(github, number) == ("success", "1 to create")


@pytest.mark.slow
def test_one_pull_request_that_fails_holds_up_no_other_and_is_not_planned_twice(github, repo, start, moto):
    repo.commit({"infra/a.yaml": topic("a")})
    agent = start(github, drift_interval=3600)
    agent.cycle()
    fine, failing = (github.open({f"infra/{name}.yaml": topic(name)}) for name in "bc")
    github.pulls[3] = github.pulls[fine] | {"number": 3, "head": "f" * 40}
    github.refuse(500, only=f"issues/{failing}/")
    for _ in range(3):
        agent.plans.step()
        agent.clock.advance(10)
    assert (len(github.bodies(fine)), github.bodies(failing)) == (1, [])

    moto.forget()
    github.failure = None
    agent.plans.step()
    assert (len(github.bodies(failing)), moto.calls) == (1, [])


@pytest.mark.slow
def test_a_pull_request_that_is_too_large_is_red(github, repo, start, monkeypatch):
    monkeypatch.setattr("trueup.source.pulls.MOST_NEW_BYTES", 2**20)
    repo.commit({"infra/a.yaml": topic("a")})
    agent = start(github)
    agent.cycle()
    number = github.open({f"infra/{name}.json": json.dumps({"x": "x" * 600_000}) for name in "xy"}, fork=True)
    agent.plans.step()
    assert latest(github, number) == ("failure", "Too large to plan: it changes more than 1 MiB of manifests")


@pytest.mark.parametrize("cycles", [5, pytest.param(2000, marks=pytest.mark.slow)])
def test_idle_cycles_and_a_restart_post_nothing(fake, repo, start, moto, cycles):
    repo.commit({"infra/a.yaml": topic("a")})
    fake.open({"infra/b.yaml": topic("b")})
    fake.open({"README.md": "x"})
    agent = start(fake, drift_interval=10)
    agent.cycle()
    assert len(fake.comments) == 1

    fake.requests.clear()
    moto.forget()
    for _ in range(cycles):
        agent.cycle(1)
    assert [status for _, _, status in fake.requests] == [304] * cycles
    start(fake).cycle()
    assert (fake.writes, moto.writes) == ([], [])


@pytest.mark.slow
def test_a_long_plan_holds_up_neither_a_repair_nor_a_stop(trueup, github, moto, monkeypatch):
    def topics():
        return moto.client("sns").list_topics()["Topics"]

    monkeypatch.setenv("TRUEUP_FORGE_TOKEN", TOKEN)
    trueup.push({"a.yaml": topic("a")})
    number = github.open({"q.yaml": "".join(queue(f"q{number}") for number in range(500))})
    moto.fail("sqs:*", 400, "RequestThrottled", math.inf)
    agent = trueup.start(*github.flags)
    eventually(lambda: any(call.startswith("sqs:") for call in moto.calls))

    moto.client("sns").delete_topic(**topics()[0])
    eventually(topics)
    trueup.stop(agent)
    assert github.history(github.head(number)) == [("pending", "Planning")]
