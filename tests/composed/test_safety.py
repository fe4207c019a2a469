"""The safety rules, for resources that are not in Git themselves."""

import pytest

from tests.support.compositions import (
    READY,
    api,
    claim,
    composition,
    copy,
    document,
    patched,
    patches,
    template,
    templated,
)
from tests.support.manifests import bucket, named, queue, rds, topic

pytestmark = pytest.mark.slow

POLICY = copy("spec.policy", "spec.deletionPolicy")
KEEPER = {"keeper.yaml": bucket("keeper")}
PAUSED = {"crossplane.io/paused": "true"}


def topics(*names, **fields):
    return api(patches(*(patched(name, topic("-", **fields), POLICY) for name in names)))


def topic_count(moto):
    return len(moto.client("sns").list_topics()["Topics"])


@pytest.mark.parametrize(("policy", "action", "left"), [("Delete", "delete", 1), ("Orphan", "orphan", 2)])
def test_a_resource_that_drops_out_of_a_render_is_a_removal_like_any_other(
    trueup, moto, policy, action, left
):
    trueup.push({**topics("a", "b"), "app.yaml": claim(policy=policy)})

    trueup.repo.commit(topics("a"))
    assert list(trueup.actions().values()) == [action]
    trueup.once()

    assert topic_count(moto) == left


@pytest.mark.parametrize(
    "step",
    [
        pytest.param({"app.yaml": claim(policy="Orphan")}, id="the claim says Orphan"),
        pytest.param(api(patches(patched("a", topic("-")))), id="the Composition drops its consent"),
        pytest.param({"app.yaml": claim(policy="Delete", annotations=PAUSED)}, id="the claim is paused"),
        pytest.param(
            {"app.yaml": claim(policy="Orphan").replace("kind: App", "kind: Ap")}, id="a broken claim"
        ),
        pytest.param({"composition.yaml": "kind: [Composition"}, id="a broken Composition"),
    ],
)
def test_consent_is_broken_by_a_commit_that_is_pushed_together_with_the_removal(trueup, moto, step):
    trueup.push({**KEEPER, **topics("a"), "app.yaml": claim(policy="Delete")})
    trueup.repo.commit(step)

    trueup.push({**topics("a"), "app.yaml": None})

    assert topic_count(moto) == 1
    assert len(trueup.get("orphans")) == 1


def test_consent_holds_through_commits_that_keep_it(trueup, moto):
    trueup.push({**KEEPER, **topics("a"), "app.yaml": claim(policy="Delete")})
    trueup.repo.commit({"app.yaml": claim(policy="Delete", note="soon to go")})

    trueup.push({"app.yaml": None, "xrd.yaml": None, "composition.yaml": None})

    assert topic_count(moto) == 0


def test_setting_delete_and_removing_in_one_push_orphans(trueup, moto):
    trueup.push({**KEEPER, **topics("a"), "app.yaml": claim(policy="Orphan")})
    trueup.repo.commit({"app.yaml": claim(policy="Delete")})

    trueup.push({"app.yaml": None})

    assert topic_count(moto) == 1


def test_a_paused_claim_is_not_rendered_and_its_removal_deletes_nothing(trueup, moto):
    trueup.push({**KEEPER, **topics("a", "b"), "app.yaml": claim(policy="Delete")})

    trueup.push({**topics("a"), "app.yaml": claim(policy="Delete", annotations=PAUSED)})
    assert trueup.condition("app/shop")["reason"] == "ReconcilePaused"
    assert len(trueup.names("topic")) == 2
    trueup.push({"app.yaml": None})

    assert topic_count(moto) == 2


@pytest.mark.parametrize(
    ("files", "error"),
    [
        ({"xrd.yaml": None}, "no XRD here defines it"),
        ({"composition.yaml": None}, "no Composition in Git"),
        ({"other.yaml": composition(READY, name="other")}, "several Compositions fit it: app and other"),
        (api(template('{{ fail "no size" }}')), "no size"),
        (api(template(templated("a", "sns", "Topic", "displayNme: x"))), "did you mean 'displayName'?"),
    ],
)
def test_a_commit_that_breaks_a_render_is_refused_whole(trueup, moto, files, error):
    trueup.push({**topics("a"), "app.yaml": claim(policy="Delete")})
    moto.forget()

    assert error in trueup.push({**files, **KEEPER}, status=1).out
    assert moto.writes == []
    assert len(trueup.names("topic")) == 1


def test_a_removal_that_no_commit_caused_is_held(trueup, moto):
    flagged = api(
        template(
            templated("flag", "sns", "Topic"),
            '{{ if ne (dig "flag" "resource" "status" "atProvider" "displayName" "" $seen) "off" }}',
            templated("work", "sqs", "Queue", "name: work", "deletionPolicy: Delete"),
            "{{ end }}",
        ),
        READY,
    )
    trueup.push({**flagged, "app.yaml": claim()})
    sns = moto.client("sns")
    (arn,) = (it["TopicArn"] for it in sns.list_topics()["Topics"])
    sns.set_topic_attributes(TopicArn=arn, AttributeName="DisplayName", AttributeValue="off")

    assert "cannot be traced to a commit" in trueup.push(KEEPER, status=3).out
    assert "sqs:DeleteQueue" not in moto.writes
    assert trueup.history()[0]["type"] == "render"
    trueup.approve()
    trueup.once()
    assert "sqs:DeleteQueue" in moto.writes


def test_a_new_key_for_a_database_is_held_as_a_replacement(trueup, moto):
    def database(key):
        return api(patches(patched(key, rds(key))))

    trueup.push({**database("old"), "app.yaml": claim()})

    assert "creates an empty Instance/" in trueup.push(database("new"), status=3).out
    assert moto.writes.count("rds:CreateDBInstance") == 1


def test_a_resource_moves_into_a_composition_and_between_claims_without_being_made_or_deleted(trueup, moto):
    logs = bucket("logs", annotations=named("acme-logs"), deletionPolicy="Delete")
    trueup.push({**KEEPER, "logs.yaml": logs})
    moto.forget()

    trueup.repo.commit({"logs.yaml": None, **api(patches(patched("logs", logs))), "app.yaml": claim()})
    assert list(trueup.actions().values()) == ["move"]
    trueup.once()
    trueup.push({"app.yaml": claim("renamed")})

    assert set(moto.writes) == {"s3:PutBucketTagging"}
    assert trueup.get("orphans") == []


def test_adopting_something_unmarked_is_held_and_the_approval_fits_only_that(trueup, moto):
    for name in ("theirs", "another"):
        moto.client("sns").create_topic(Name=name)
    by_name = copy("spec.name", "metadata.annotations[crossplane.io/external-name]")
    trueup.repo.commit({**api(patches(patched("a", topic("-"), by_name))), "app.yaml": claim(name="another")})
    planned = trueup.plan()["hold"]

    assert "adopts the Topic another, which exists unmarked" in trueup.once(status=3).out
    assert trueup.get("holds")[0]["hold"] == planned["id"]
    trueup.approve()
    trueup.push({"app.yaml": claim(name="theirs")}, status=3)
    assert moto.writes == []

    trueup.approve()
    trueup.once()
    assert moto.writes == ["sns:TagResource"]
    assert trueup.get("holds") == []


def test_names_follow_from_the_owner_and_a_take_over_keeps_them(trueup, moto, tmp_path):
    trueup.push({**topics("a"), "app.yaml": claim()})
    (name,) = trueup.names("topic")
    # A release that derived another name would make every composed resource anew.
    assert name == "shop-47ed8-0732b134b22b"
    trueup.owner, trueup.state = "successor", tmp_path / "second-state"
    assert name not in trueup.actions()

    trueup.push({"app.yaml": claim(annotations={"trueup.dev/take-over": "platform"})})
    assert trueup.names("topic") == [name]
    assert topic_count(moto) == 1
    assert "take-over, so that has to stay as it was" in trueup.push({"app.yaml": claim()}, status=1).out


@pytest.mark.parametrize(
    "edited", [claim(annotations={"trueup.dev/take-over": "old"}), claim(resourceRef={"name": "shop-abcde"})]
)
def test_an_edit_that_would_rename_every_resource_is_refused(trueup, moto, edited):
    trueup.push({**topics("a"), "app.yaml": claim()})

    assert "has resources, whose names follow from" in trueup.push({"app.yaml": edited}, status=1).out


def test_the_kind_of_a_claims_composite_plays_no_part_in_the_names(trueup, moto):
    trueup.push({**topics("a"), "app.yaml": claim(policy="Delete")})
    moto.forget()

    trueup.push({name: text.replace("XApp", "CompositeApp") for name, text in topics("a").items()})

    assert moto.writes == []


def test_a_usage_of_a_claim_protects_all_that_it_composes(trueup, moto):
    of = {"apiVersion": "example.org/v1", "kind": "App", "resourceRef": {"name": "shop", "namespace": "team"}}
    usage = document(
        "protection.crossplane.io/v1beta1",
        "ClusterUsage",
        {"name": "keep"},
        spec={"of": of, "reason": "live"},
    )
    trueup.push({**KEEPER, **topics("a"), "app.yaml": claim(policy="Delete"), "usage.yaml": usage})

    assert "ClusterUsage/keep protects it" in trueup.push({"app.yaml": None}, status=1).out
    assert topic_count(moto) == 1


def test_a_composed_usage_orders_the_deletion_of_its_siblings(trueup, moto):
    def end(service, kind):
        selector = {"matchControllerRef": True}
        return {"apiVersion": f"{service}.aws.upbound.io/v1beta1", "kind": kind, "resourceSelector": selector}

    spec = {"of": end("sns", "Topic"), "by": end("sqs", "Queue")}
    usage = document("apiextensions.crossplane.io/v1beta1", "Usage", {"name": "-"}, spec=spec)
    resources = patched("a", topic("-"), POLICY), patched("b", queue("-"), POLICY), patched("usage", usage)
    trueup.push(
        {**KEEPER, **api(patches(*resources)), "a.yaml": claim("a", policy="Delete"), "b.yaml": claim("b")}
    )
    moto.forget()

    trueup.push({"a.yaml": None})

    assert moto.writes == ["sqs:DeleteQueue", "sns:DeleteTopic"]


def test_a_plan_for_a_changed_composition_shows_every_claim_down_to_the_fields(trueup, moto):
    trueup.push({**topics("a"), "claims.yaml": claim("one") + claim("two")})
    trueup.repo.commit(topics("a", fields={"displayName": "News"}))

    changes = trueup.plan()["changes"]
    assert [(it["composite"]["name"], it["action"]) for it in changes] == [
        ("one", "update"),
        ("two", "update"),
    ]
    assert all([(f["path"], f["to"]) for f in it["fields"]] == [("displayName", "News")] for it in changes)
    text = trueup("plan", "--repo", trueup.repo.url).out
    assert "Claims and composites affected: App/one (in team) and App/two (in team)." in text
