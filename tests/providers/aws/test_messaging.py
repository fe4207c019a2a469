import json

import pytest

from tests.contract.aws_cases import policy
from trueup.sdk import Comparison, Denied, Rejected

AMBIGUOUS = "The specified queue does not exist or you do not have access to it."


@pytest.mark.parametrize(("kind", "switch"), [("Queue", "fifoQueue"), ("Topic", "fifoTopic")])
def test_fifo_attributes_are_sent_only_for_fifo(aws, moto, kind, switch):
    aws(kind, "plain", contentBasedDeduplication=False, **{switch: False}).create().converge()
    assert "Fifo" not in moto.received()[0].body
    assert "Deduplication" not in moto.received()[0].body

    ordered = aws(kind, "ordered.fifo", contentBasedDeduplication=True, **{switch: True}).create()
    assert ordered.differences() == []
    ordered.drop("contentBasedDeduplication")
    assert ordered.read().values["contentBasedDeduplication"] is False


@pytest.mark.parametrize("kind", ["Queue", "Topic"])
def test_only_the_dropped_tag_goes(aws, kind):
    subject = aws(kind, "events", tags={"ours": "1", "theirs": "2"}).create()
    subject.values["tags"] = {"ours": "3"}
    assert subject.converge().read().values["tags"] == {"ours": "3", "theirs": "2"}
    subject.drop("tags", "ours")
    assert subject.read().values["tags"] == {"theirs": "2"}


@pytest.mark.parametrize("kind", ["Queue", "Topic"])
@pytest.mark.parametrize("field", ["policy", "kmsMasterKeyId"])
def test_a_dropped_attribute_reads_as_unset(aws, kind, field):
    document = policy("*", Principal={"Service": "s3.amazonaws.com"}, Resource="*")
    subject = aws(kind, "events", policy=document, kmsMasterKeyId="alias/ours").create()
    assert subject.differences() == []

    subject.drop(field)
    assert field not in subject.read().values


def test_a_queue_that_loses_its_key_stays_encrypted(aws, moto):
    aws("Queue", "jobs", kmsMasterKeyId="alias/ours").create().drop("kmsMasterKeyId")
    (call,) = moto.received("sqs:SetQueueAttributes")
    assert call.parameters["Attributes"] == {"KmsMasterKeyId": "", "SqsManagedSseEnabled": "true"}


def test_a_redrive_count_may_be_a_string(aws):
    target = aws("Queue", "dead").create().read().status["arn"]
    redrive = json.dumps({"deadLetterTargetArn": target, "maxReceiveCount": "4"})
    queue = aws("Queue", "jobs", redrivePolicy=redrive).create()
    assert queue.differences() == []

    queue.values["redrivePolicy"] = redrive.replace('"4"', "5")
    assert len(queue.differences()) == 1
    queue.drop("redrivePolicy")
    assert "redrivePolicy" not in queue.read().values


def test_a_queue_is_found_by_its_url_but_only_in_its_own_account(aws):
    url = aws("Queue", "jobs").create().read().external_name
    assert aws("Queue", "imported", external_name=url).read().values["name"] == "jobs"

    with pytest.raises(Rejected, match="account 210987654321"):
        aws("Queue", "imported", external_name=url.replace("123456789012", "210987654321")).read()


def test_a_not_found_that_may_hide_a_queue_is_checked_against_the_list(aws, moto):
    aws("Queue", "jobs-old").create()
    moto.fail("sqs:GetQueueUrl", 400, "QueueDoesNotExist", times=2, message=AMBIGUOUS)

    assert aws("Queue", "jobs").read() is None
    with pytest.raises(Denied):
        aws("Queue", "jobs-old").read()


def test_feedback_attributes_have_the_names_that_sns_uses(aws, moto):
    topic = aws("Topic", "events").create()
    topic.change(
        httpSuccessFeedbackSampleRate=5, sqsFailureFeedbackRoleArn="a", lambdaSuccessFeedbackRoleArn="b"
    )
    topic.drop("httpSuccessFeedbackSampleRate")

    sent = [call.parameters for call in moto.received("sns:SetTopicAttributes")]
    assert [(call["AttributeName"], call["AttributeValue"]) for call in sent] == [
        ("HTTPSuccessFeedbackSampleRate", "5"),
        ("LambdaSuccessFeedbackRoleArn", "b"),
        ("SQSFailureFeedbackRoleArn", "a"),
        ("HTTPSuccessFeedbackSampleRate", "0"),
    ]


def test_what_sns_adds_to_a_delivery_policy_is_no_difference(offline):
    comparison = offline("Topic", "events").kind.schema.fields["deliveryPolicy"].marker(Comparison)
    wanted = '{"http": {"defaultHealthyRetryPolicy": {"numRetries": 0}}}'
    stored = (
        '{"http": {"defaultHealthyRetryPolicy": {"numRetries": 0}, "disableSubscriptionOverrides": false}}'
    )

    assert comparison.matches(wanted, stored)
    assert not comparison.matches(wanted, stored.replace("false", "true"))


@pytest.mark.parametrize(("archive", "protected"), [('{"MessageRetentionPeriod": "7"}', True), ("{}", False)])
def test_an_archive_protects_its_topic(offline, archive, protected):
    topic = offline("Topic", "events.fifo", fifoTopic=True, archivePolicy=archive)
    assert bool(topic.kind.protection(topic.resource)) is protected


@pytest.mark.parametrize(("values", "size"), [({}, 262_144), ({"maxMessageSize": 2048}, 2048)])
def test_a_queue_has_upbounds_message_size_unless_it_names_one(aws, values, size):
    queue = aws("Queue", "jobs", **values).create()
    assert queue.read().values["maxMessageSize"] == size

    queue.change(maxMessageSize=4096)
    queue.drop("maxMessageSize")
    assert queue.read().values["maxMessageSize"] == 262_144
