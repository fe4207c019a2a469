"""The parts of queues and topics."""

import json

from tests.contract.aws_cases import (
    QUEUE,
    TOPIC_ARN,
    look_at_queue,
    look_at_topic,
    policy,
    queue_url,
    statement,
    unless,
)
from tests.contract.aws_s3_cases import together
from tests.contract.case import Case
from tests.support.aws import ACCOUNT, REGION
from tests.support.manifests import queue, topic

SQS, SNS = "sqs.aws.upbound.io/v1beta1", "sns.aws.upbound.io/v1beta1"
DEAD = f"arn:aws:sqs:{REGION}:{ACCOUNT}:contract-dead"
ON_THE_QUEUE = {"region": REGION, "queueUrlRef": {"name": QUEUE}}


def letting(service, action):
    return policy(action, Principal={"Service": f"{service}.amazonaws.com"}, Resource="*")


def redrive(count):
    return json.dumps({"deadLetterTargetArn": DEAD, "maxReceiveCount": count})


def queue_document(attribute):
    return lambda moto: json.loads((look_at_queue(moto) or {}).get(attribute) or "null")


def set_on_queue(**attributes):
    return lambda moto: moto.client("sqs").set_queue_attributes(
        QueueUrl=queue_url(moto), Attributes=attributes
    )


def look_at_topic_policy(moto):
    found = look_at_topic(moto)
    first = found and statement(found["Policy"])
    return first if first and first.get("Sid") != "__default_statement_ID" else None


@unless("NotFound")
def look_at_subscription(moto):
    sns = moto.client("sns")
    listed = sns.list_subscriptions_by_topic(TopicArn=TOPIC_ARN)["Subscriptions"]
    assert len(listed) <= 1
    return (
        sns.get_subscription_attributes(SubscriptionArn=listed[0]["SubscriptionArn"])["Attributes"]
        if listed
        else None
    )


CASES = [
    Case(
        api_version=SQS,
        kind="QueuePolicy",
        name="contract-queue-policy",
        fields={**ON_THE_QUEUE, "policy": letting("sns", "sqs:SendMessage")},
        needs=queue(QUEUE),
        look=queue_document("Policy"),
        tamper=set_on_queue(Policy=letting("sns", "sqs:*")),
        intact=lambda found: statement(found)["Action"] == "sqs:SendMessage",
        change=("policy", letting("s3", "sqs:SendMessage"), lambda found: "s3." in str(found)),
        removal=None,
        immutable=("queueUrl", "another"),
    ),
    Case(
        api_version=SQS,
        kind="QueueRedrivePolicy",
        name="contract-redrive",
        fields={**ON_THE_QUEUE, "redrivePolicy": redrive(4)},
        needs=together(queue(QUEUE), queue("contract-dead")),
        look=queue_document("RedrivePolicy"),
        tamper=set_on_queue(RedrivePolicy=redrive(1)),
        intact=lambda found: (found["deadLetterTargetArn"], int(found["maxReceiveCount"])) == (DEAD, 4),
        change=("redrivePolicy", redrive("7"), lambda found: int(found["maxReceiveCount"]) == 7),
        removal=None,
        immutable=("queueUrl", "another"),
    ),
    Case(
        api_version=SNS,
        kind="TopicPolicy",
        name="contract-topic-policy",
        fields={
            "region": REGION,
            "arnRef": {"name": "contract-events"},
            "policy": letting("s3", "sns:Publish"),
        },
        needs=topic("contract-events"),
        look=look_at_topic_policy,
        tamper=lambda moto: moto.client("sns").set_topic_attributes(
            TopicArn=TOPIC_ARN, AttributeName="Policy", AttributeValue=letting("s3", "sns:Subscribe")
        ),
        intact=lambda found: found["Action"] == "sns:Publish",
        change=("policy", letting("events", "sns:Publish"), lambda found: "events." in str(found)),
        removal=None,
        immutable=("arn", f"{TOPIC_ARN}-2"),
    ),
    Case(
        api_version=SNS,
        kind="TopicSubscription",
        name="contract-subscription",
        fields={
            "region": REGION,
            "topicArnRef": {"name": "contract-events"},
            "protocol": "sqs",
            "endpointRef": {"name": QUEUE},
            "filterPolicy": '{"sort": ["order"]}',
            "rawMessageDelivery": True,
        },
        needs=together(topic("contract-events"), queue(QUEUE)),
        look=look_at_subscription,
        tamper=lambda moto: moto.client("sns").set_subscription_attributes(
            SubscriptionArn=look_at_subscription(moto)["SubscriptionArn"],
            AttributeName="RawMessageDelivery",
            AttributeValue="false",
        ),
        intact=lambda found: found["RawMessageDelivery"] == "true" and found["Endpoint"].endswith(QUEUE),
        change=("filterPolicy", '{"sort": ["refund"]}', lambda found: "refund" in found["FilterPolicy"]),
        removal=("filterPolicy", lambda found: found.get("FilterPolicy", "{}") == "{}"),
        immutable=("endpoint", DEAD),
    ),
]
