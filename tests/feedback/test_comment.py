"""The comment, as a Markdown parser sees it."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.support.manifests import aws, bucket, named, policy_text, role, topic
from trueup.feedback.comment import plain_report, report
from trueup.forge.interface import State
from trueup.manifests.objects import Key
from trueup.manifests.problems import Location, Problem
from trueup.plan.changes import Action, Change, FieldDiff, Hold, Plan
from trueup.reconcile.preview import Preview

LIMIT = 65_536


def change(action, name, reason="why", **details):
    return Change(
        action=action, key=Key("g", "Bucket", "", name), api_version="g/v1", reason=reason, **details
    )


def text_of(*changes, **details):
    return report(Preview(plan=Plan(commit="c", changes=changes, **details)), "me", LIMIT).text


@pytest.mark.parametrize(
    "hostile",
    [
        "@evil",
        "<img src=evil>",
        "</code></summary></details><h1>evil</h1>",
        "[evil](http://evil.example) www.evil.example evil@example.com",
        "a\n```\n/merge @evil\n````\n# @evil",
        "a\r/merge @evil\u2028/close \u202e",
        "` @evil ``",
        "`a` `@evil` ` @evil`",
        "\\` @evil \\",
        "**evil** ~evil #12evil !12evil :evil: $evil$ &lt;evil",
        "<!--evil",
    ],
)
def test_hostile_text_stays_inside_code(hostile):
    fields = (FieldDiff(path=hostile, old=hostile, new={hostile: [hostile] * 9}),)
    changes = [change(it, hostile, hostile, fields=fields, warnings=(hostile,), held=True) for it in Action]
    problems = (Problem(Location(hostile), hostile), Problem(Location(hostile), hostile, warning=True))
    for text in (
        text_of(*changes, hold=Hold(id="1", reason=hostile), notes=(hostile,)),
        report(Preview(problems=problems), "me", LIMIT).text,
        plain_report("me", State.FAILURE, f"Too large: {hostile}", [hostile]).text,
    ):
        html = MarkdownIt().render(text)
        outside = re.sub(r"<code[^>]*>[^<]*</code>", "", html)
        assert "evil" in html and "evil" not in outside
        assert outside.count("<details>") == outside.count("</details>")
        assert not any(line.lstrip().startswith("/") for line in text.splitlines())
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("deletions", [3, 400, 3000])
def test_no_deletion_is_lost_to_the_limit(deletions):
    fields = (FieldDiff(path="policy", old="ä" * 400, new="ö" * 400),)
    text = text_of(
        *(change(Action.DELETE, f"doomed-{number}", "r " * 40, held=True) for number in range(deletions)),
        *(change(it, f"b{n}", fields=fields) for it in (Action.ORPHAN, Action.UPDATE) for n in range(2000)),
        hold=Hold(id="4be1a07c93d2", reason="many"),
        notes=("note",) * 500,
    )
    assert len(text.encode()) <= LIMIT
    assert len(set(re.findall(r"doomed-\d+", text))) == deletions
    assert text.index("#### Delete") < text.index("Trueup-Approve: 4be1a07c93d2") < text.index("#### Orphan")
    assert "of 2000 left out for lack of room" in text


def test_more_deletions_than_can_be_named_are_counted():
    text = text_of(*(change(Action.DELETE, f"doomed-{number}") for number in range(9000)))
    assert "- 9000 of Bucket" in text and "too many to name" in text


def test_drift_in_a_changed_resource_is_marked():
    fields = (FieldDiff(path="a", old=1, new=2), FieldDiff(path="b", old=3, new=4, drift=True))
    expected = "- a: 1\n+ a: 2\n# drift, changed in the cloud and not in Git:\n- b: 3\n+ b: 4"
    assert expected in text_of(change(Action.UPDATE, "x", fields=fields))


def test_the_command_line_prints_it(trueup, moto):
    trueup.push({"a.yaml": topic("a", deletionPolicy="Delete"), "b.yaml": topic("b")})
    policy = aws("iam", "Policy", "c", {"policy": policy_text(Action="s3:GetObject", Resource="*")})
    attachment = aws(
        "iam", "RolePolicyAttachment", "d", {"roleRef": {"name": "r"}, "policyArnRef": {"name": "c"}}
    )
    trueup.repo.commit({"a.yaml": None, "c.yaml": policy + role("r") + attachment})
    outcome = trueup("plan", "--repo", trueup.repo.url, "-o", "markdown")
    assert outcome.out.startswith("### Trueup plan for `platform`: 1 to delete, 3 to create\n"), outcome.out
    assert "+ policyArn: (known once Policy/c exists)" in outcome.out

    trueup.repo.commit({"c.yaml": "kind: ["})
    outcome = trueup("plan", "--repo", trueup.repo.url, "-o", "markdown")
    assert (outcome.status, "#### Errors" in outcome.out) == (1, True)


@pytest.mark.slow
def test_in_ci_a_pull_request_is_planned_as_the_agent_would(trueup, moto):
    s3 = moto.client("s3", "us-east-1")
    s3.create_bucket(Bucket="theirs")
    s3.put_bucket_tagging(Bucket="theirs", Tagging={"TagSet": [{"Key": "deal", "Value": "hush-hush"}]})
    fields = {"region": "us-east-1", "tags": {"deal": "x"}}
    plan = "plan", "--dir", trueup.repo.path, "--owner=platform", "--base=HEAD^1", "-o", "markdown"
    trueup.repo.commit({"a.yaml": topic("a")})
    trueup.repo.commit({"b.yaml": bucket("theirs", fields, annotations=named("theirs"))})

    assert "hush-hush" in trueup(*plan).out
    outcome = trueup(*plan, "--pull-request")
    assert (outcome.status, "hush-hush" in outcome.out) == (0, False)
    assert outcome.out.startswith("### Trueup plan for `platform`: 1 to adopt\n")

    trueup.repo.commit({"b.yaml": bucket("theirs", fields)})
    assert trueup(*plan, "--pull-request").status == 1
    assert trueup("plan", "--pull-request").status == 2
