"""Resources that need their siblings: none is made too early, and none is taken for a removal meanwhile."""

import shutil

import pytest

from tests.support.compositions import (
    READY,
    api,
    claim,
    composition,
    copy,
    definition,
    looking_for,
    patched,
    patches,
    seen,
    status,
    template,
    templated,
    up,
)
from tests.support.manifests import bucket, queue, topic
from tests.support.trueup import eventually

pytestmark = pytest.mark.slow

DELETE = "deletionPolicy: Delete"
ARN = "(known once Topic/"


def passing_an_arn(**policy):
    """The topic's ARN goes up through the status and down into the queue's tag."""
    return api(
        patches(
            patched("events", topic("-"), up("status.atProvider.arn", "status.arn")),
            patched(
                "work",
                queue("-", {"name": "work", "tags": {"source": "none"}}, deletionPolicy="Delete"),
                copy("status.arn", "spec.forProvider.tags.source", **policy),
            ),
        )
    )


def gated():
    return api(
        template(
            templated("events", "sns", "Topic"),
            '{{ if eq (getResourceCondition "Ready" (get $seen "events" | default dict)).Status "True" }}',
            templated("work", "sqs", "Queue", "name: work", DELETE),
            "{{ end }}",
        ),
        READY,
    )


def queue_tags(moto):
    sqs = moto.client("sqs")
    return sqs.list_queue_tags(QueueUrl=sqs.get_queue_url(QueueName="work")["QueueUrl"])["Tags"]


def topic_arns(moto):
    return [it["TopicArn"] for it in moto.client("sns").list_topics()["Topics"]]


def test_a_resource_waits_for_its_siblings_value_and_the_plan_shows_it_as_unknown(trueup, moto):
    trueup.repo.commit({**passing_an_arn(), "app.yaml": claim()})
    (planned,) = (it for it in trueup.plan()["changes"] if it["kind"] == "Queue")
    assert next(it["to"] for it in planned["fields"] if it["path"] == "tags.source").startswith(ARN)

    trueup.once()

    assert [queue_tags(moto)["source"]] == topic_arns(moto)
    assert [it for it in moto.writes if it.startswith("sqs")] == ["sqs:CreateQueue"]


def test_after_a_lost_state_no_field_falls_back_to_its_base(trueup, moto):
    trueup.push({**passing_an_arn(), "app.yaml": claim()})
    names = trueup.names("managed")
    shutil.rmtree(trueup.state)
    moto.forget()

    assert trueup.actions() == {}
    trueup.once()

    assert moto.writes == []
    assert trueup.names("managed") == names


def test_a_sibling_that_cannot_be_read_after_a_lost_state_is_not_taken_for_absent(trueup, moto):
    trueup.push({**passing_an_arn(policy={"fromFieldPath": "Required"}), "app.yaml": claim()})
    shutil.rmtree(trueup.state)
    moto.forget()
    moto.fail("sns:GetTopicAttributes", 403, "AuthorizationError", times=100)

    assert "waits for Topic/" in trueup.once(status=1).out
    moto.recover()
    trueup.once()

    assert moto.writes == []


def test_a_resource_that_uses_its_own_id_goes_ahead_and_gets_it_afterwards(trueup, moto):
    own = patched(
        "work",
        queue("-", {"name": "work"}),
        up("status.atProvider.arn", "status.arn"),
        copy("status.arn", "spec.forProvider.tags.self"),
    )
    trueup.push({**api(patches(own)), "app.yaml": claim()})

    assert queue_tags(moto)["self"].endswith(":work")


def test_a_resource_behind_a_condition_is_planned_and_then_made_in_its_turn(trueup, moto):
    trueup.repo.commit({**gated(), "app.yaml": claim()})
    assert list(trueup.actions().values()) == ["create", "create"]

    trueup.once()

    assert moto.writes == ["sns:CreateTopic", "sqs:CreateQueue"]
    assert trueup.condition("app/shop", "Ready")["status"] == "True"


def test_a_sibling_that_is_gone_for_a_while_removes_nothing(trueup, moto):
    trueup.push({**gated(), "app.yaml": claim()})
    moto.client("sns").delete_topic(TopicArn=topic_arns(moto)[0])
    moto.fail("sns:CreateTopic", 403, "AuthorizationError", times=100)

    trueup.once(status=1)
    trueup.push({"other.yaml": bucket("unrelated")}, status=1)
    assert trueup.condition("app/shop", "Ready")["status"] == "False"
    assert trueup.get("orphans") == trueup.get("holds") == []
    moto.recover()
    trueup.once()

    assert "sqs:DeleteQueue" not in moto.writes
    assert trueup.condition("app/shop", "Ready")["status"] == "True"


def test_the_sequencer_orders_creation(trueup, moto):
    rules = {"apiVersion": "sequencer.fn.crossplane.io/v1beta1", "kind": "Input"}
    sequence = {"rules": [{"sequence": ["c", "b", "a"]}]}
    steps = [
        patches(patched("a", topic("-")), patched("b", queue("-")), patched("c", bucket("-"))),
        {"step": "order", "functionRef": {"name": "function-sequencer"}, "input": rules | sequence},
    ]
    trueup.repo.commit({**api(*steps), "app.yaml": claim()})
    assert len(trueup.actions()) == 3

    trueup.once()

    creates = [it for it in moto.writes if "Create" in it]
    assert creates == ["s3:CreateBucket", "sqs:CreateQueue", "sns:CreateTopic"]


def test_status_and_connection_details_flow_up_from_a_nested_composite(trueup, moto):
    def detail(name, key):
        return [{"name": name, "type": "FromConnectionSecretKey", "fromConnectionSecretKey": key}]

    events = patched(
        "topic",
        topic("-", writeConnectionSecretToRef={"name": "topic", "namespace": "platform"}),
        up("status.atProvider.arn", "status.arn"),
        copy("spec.title", "spec.forProvider.displayName"),
        connectionDetails=detail("topic", "arn"),
    )
    nested = {
        "name": "events",
        "base": {"apiVersion": "example.org/v1", "kind": "XEvent", "spec": {}},
        "patches": [copy("spec.title", "spec.title"), up("status.arn", "status.arn")],
        "connectionDetails": detail("events", "topic"),
    }
    work = patched("work", queue("-", {"name": "work"}), copy("status.arn", "spec.forProvider.tags.source"))
    trueup.push(
        {
            **api(patches(nested, work)),
            "events.yaml": definition("Event") + composition(kind="Event", resources=[events]),
            "app.yaml": claim(title="Shop", writeConnectionSecretToRef={"name": "shop"}),
        }
    )

    (arn,) = topic_arns(moto)
    assert moto.client("sns").get_topic_attributes(TopicArn=arn)["Attributes"]["DisplayName"] == "Shop"
    assert queue_tags(moto)["source"] == trueup.secret("team/shop/events") == arn
    assert trueup.get("claim")[0]["status"]["arn"] == arn
    tree = trueup("trace", "app/shop").out.splitlines()
    assert [row.partition("/")[0] for row in tree[1:]] == [
        *("App", "└─ XApp", "   ├─ XEvent", "   │  └─ Topic", "   └─ Queue")
    ]
    assert all("True     True" in row for row in tree[1:])


def test_a_running_agent_renders_again_when_the_cloud_changes_even_with_the_head_refused(trueup, moto):
    follows = api(
        patches(
            patched("events", topic("-"), up("status.atProvider.displayName", "status.title")),
            patched(
                "work", queue("-", {"name": "work"}), copy("status.title", "spec.forProvider.tags.title")
            ),
        )
    )
    trueup.push({**follows, "app.yaml": claim()})
    trueup.repo.commit({"composition.yaml": "kind: [broken"})
    trueup.start()
    eventually(lambda: trueup.logged("commit refused"))

    sns = moto.client("sns")
    sns.set_topic_attributes(TopicArn=topic_arns(moto)[0], AttributeName="DisplayName", AttributeValue="New")

    eventually(lambda: queue_tags(moto).get("title") == "New")
    assert "was refused" in trueup("get", "claim").err


def test_a_render_that_changes_with_every_write_is_stopped(trueup, moto):
    restless = templated("events", "sns", "Topic", "displayName: x{{ randAlpha 12 }}")
    outcome = trueup.push({**api(template(restless), READY), "app.yaml": claim()}, status=1)

    assert "every render changes Topic/" in outcome.out
    assert len(moto.writes) < 20


@pytest.mark.parametrize(
    "gate", [seen("other", "maxMessageSize"), f'hasPrefix "arn:" {seen("other", "arn")}']
)
def test_a_resource_that_is_put_behind_a_new_sibling_is_not_deleted_meanwhile(trueup, moto, gate):
    work = templated("work", "sqs", "Queue", "name: work", DELETE)
    trueup.push({**api(template(work), READY), "app.yaml": claim()})
    moto.forget()

    other = templated("other", "sqs", "Queue")
    trueup.push(api(template(other, f"{{{{ if {gate} }}}}", work, "{{ end }}"), READY))

    assert moto.writes == ["sqs:CreateQueue"]
    assert len(trueup.names("managed")) == 2
    assert trueup.get("orphans") == []


def test_after_a_lost_state_a_siblings_number_does_not_fall_back(trueup, moto):
    work = templated("work", "sqs", "Queue", f'tags: {{size: "{{{{ {seen("other", "maxMessageSize")} }}}}"}}')
    trueup.push({**api(template(templated("other", "sqs", "Queue"), work), READY), "app.yaml": claim()})
    shutil.rmtree(trueup.state)

    assert trueup.actions() == {}


def test_a_template_may_count_on_seeing_all_its_resources_at_once(trueup, moto):
    work = templated(
        "work", "sqs", "Queue", f'name: work, tags: {{source: "{{{{ {seen("events", "arn")} }}}}"}}'
    )
    title = status("title: {{ $seen.work.resource.metadata.name | lower }}")
    steps = template(templated("events", "sns", "Topic"), work, "{{ if $seen }}", title, "{{ end }}"), READY

    trueup.push({**api(*steps), "app.yaml": claim()})

    assert [queue_tags(moto)["source"]] == topic_arns(moto)
    assert [trueup.get("claim")[0]["status"]["title"]] == trueup.names("queue")


def test_a_random_name_in_the_status_outlives_the_state(trueup, moto):
    draw = '{{ $suffix := dig "status" "title" "" $xr | default (randAlpha 8 | lower) }}'
    events = templated("events", "sns", "Topic", annotations='crossplane.io/external-name: "t-{{ $suffix }}"')
    trueup.push({**api(template(draw, status("title: {{ $suffix }}"), events), READY), "app.yaml": claim()})
    shutil.rmtree(trueup.state)

    trueup.once()

    assert len(topic_arns(moto)) == 1


def following_events(*parts):
    """The App looks up the Event that its `source` names, and has that one's ARN in `$arn`."""
    find = looking_for("example.org/v1", "XEvent", "{{ $xr.spec.source }}")
    arn = '{{ $arn := "" }}{{ range $found }}{{ $arn = dig "resource" "status" "arn" "" . }}{{ end }}'
    events = patched("topic", topic("-"), up("status.atProvider.arn", "status.arn"))
    return {
        **api(template(find, arn, *parts), READY),
        "events.yaml": definition("Event") + composition(patches(events), kind="Event"),
        "claims.yaml": claim(source="feed") + claim("feed", "Event"),
    }


def test_a_composite_follows_the_status_of_another_and_loses_nothing_when_pointed_at_a_new_one(trueup, moto):
    work = templated("work", "sqs", "Queue", 'name: work, tags: {source: "{{ $arn }}"}', DELETE)
    trueup.push(following_events("{{ if $arn }}", work, "{{ end }}"))
    assert [queue_tags(moto)["source"]] == topic_arns(moto)
    moto.forget()

    trueup.repo.commit(
        {"claims.yaml": claim(source="next") + claim("feed", "Event") + claim("next", "Event")}
    )
    assert list(trueup.actions().values()) == ["create"]
    trueup.once()

    assert ":next-" in queue_tags(moto)["source"]
    assert moto.writes == ["sns:CreateTopic", "sqs:TagQueue"]


def test_after_a_lost_state_a_value_that_is_looked_up_does_not_fall_back(trueup, moto):
    trueup.push(
        following_events(templated("work", "sqs", "Queue", 'name: work, tags: {source: "x{{ $arn }}"}'))
    )
    assert queue_tags(moto)["source"].startswith("xarn:")
    shutil.rmtree(trueup.state)
    moto.forget()

    moto.fail("sns:GetTopicAttributes", 403, "AuthorizationError", times=100)
    trueup.once(status=1)
    moto.recover()
    trueup.once()

    assert moto.writes == []
