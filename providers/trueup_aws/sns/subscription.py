"""Subscriptions. A topic has one for each protocol and endpoint, so those three are its name."""

import re
import time
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from trueup.sdk import (
    Api,
    Comparison,
    Default,
    Fields,
    Found,
    Immutable,
    JsonDocument,
    Listed,
    Patch,
    Permissions,
    Reference,
    Rejected,
    Required,
    Resource,
    Result,
    Unobserved,
    Values,
)
from trueup_aws.arns import resource_in
from trueup_aws.attributes import as_text
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.kind import AwsKind, Region, given
from trueup_aws.sns.topic import ABSENT, DeliveryPolicy, topic_arn

PENDING = "PendingConfirmation"


def _masked(endpoint: str) -> str:
    """As SNS shows a URL that has a password."""
    return re.sub(r"^(https?://[^/:@]*):[^/]*@", r"\1:****@", endpoint)


class SameEndpoint(Comparison):
    summary = "apart from a password"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return _masked(wanted) == _masked(actual)


class SubscriptionFields(Fields):
    region: Region = None
    topic_arn: Annotated[
        str | None,
        Required(always=True),
        Immutable(),
        Reference("sns.aws/Topic", "arn", parent=True),
        Api(None),
    ] = None
    """A topic in the account of the credentials."""
    protocol: Annotated[
        Literal["application", "email", "email-json", "firehose", "http", "https", "lambda", "sms", "sqs"]
        | None,
        Required(),
        Immutable(),
        Api(None),
    ] = None
    endpoint: Annotated[
        str | None, Required(), Immutable(), SameEndpoint(), Reference("sqs.aws/Queue", "arn"), Api(None)
    ] = None
    """An ARN, a URL, an address or a telephone number, as the protocol has it."""
    endpoint_auto_confirms: Annotated[bool | None, Unobserved()] = None
    """The endpoint confirms by itself, so the subscription is not Ready until it has."""
    confirmation_timeout_in_minutes: Annotated[int | None, Unobserved()] = None
    """For how long that is watched closely; 1 by default."""

    delivery_policy: Annotated[str | None, DeliveryPolicy(), Default(None)] = None
    """How deliveries over HTTP are retried."""
    filter_policy: Annotated[str | None, JsonDocument(), Default(None)] = None
    """Which messages are delivered."""
    filter_policy_scope: Annotated[
        Literal["MessageAttributes", "MessageBody"] | None, Default("MessageAttributes")
    ] = None
    raw_message_delivery: Annotated[bool | None, Default(False)] = None
    """Deliver the message without SNS's envelope."""
    redrive_policy: Annotated[str | None, JsonDocument(), Default(None)] = None
    """Where messages go that cannot be delivered: JSON with `deadLetterTargetArn`."""
    replay_policy: Annotated[str | None, JsonDocument(), Default(None)] = None
    """Which of a FIFO topic's archived messages are delivered again."""
    subscription_role_arn: Annotated[str | None, Reference("iam.aws/Role", "arn")] = None
    """For `firehose`, the role with which SNS writes."""


class TopicSubscription(AwsKind[SubscriptionFields]):
    """Delivers a topic's messages to one endpoint. Its external name is its ARN. One that waits for its
    endpoint to confirm cannot be deleted, and expires in two days; if Git still has it, SNS asks again."""

    service = "sns"
    model = SubscriptionFields
    status_fields = ("arn", "confirmationWasAuthenticated", "id", "ownerId", "pendingConfirmation")
    permissions = (
        Permissions(
            "sns:",
            read="GetSubscriptionAttributes ListSubscriptionsByTopic",
            create="Subscribe",
            update="SetSubscriptionAttributes",
            delete="Unsubscribe",
        ),
        Permissions("iam:", when="subscriptionRoleArn", update="PassRole"),
    )

    def identify(self, resource: Resource[SubscriptionFields]) -> str:
        topic, protocol, endpoint = (resource.values.get(it) for it in ("topicArn", "protocol", "endpoint"))
        if topic and protocol and endpoint:
            return f"{resource_in(topic)}/{protocol}/{_masked(endpoint)}"
        return super().identify(resource)

    def orphan_effect(self, resource: Resource[SubscriptionFields]) -> str:
        return f"still delivers to {_masked(resource.values.get('endpoint', 'its endpoint'))}"

    def read(self, cloud: Cloud, resource: Resource[SubscriptionFields]) -> Found | None:
        sns, topic = self.client(cloud, resource), self._topic(cloud, resource)
        # The list lags, and hides the ARN of one that is pending.
        for arn in (resource.external_name, (resource.private or {}).get("arn")):
            if arn and arn.startswith(f"{topic}:") and (attributes := _attributes(sns, arn)):
                return self._found(resource, attributes)
        for listed in _subscriptions(sns, topic):
            arn, wanted = listed["SubscriptionArn"], resource.fields
            if (listed["Protocol"], _masked(listed["Endpoint"])) != (
                wanted.protocol,
                _masked(wanted.endpoint or ""),
            ):
                continue
            if arn == PENDING:
                return self._found(resource, {**listed, PENDING: "true"})
            if arn.startswith("arn:") and (attributes := _attributes(sns, arn)):
                return self._found(resource, attributes)
        return None

    def discover(self, cloud: Cloud, like: Resource[SubscriptionFields]) -> Iterable[Listed]:
        for it in _subscriptions(self.client(cloud, like), self._topic(cloud, like)):
            arn, endpoint = it["SubscriptionArn"], _masked(it["Endpoint"])
            if arn.startswith("arn:"):
                yield Listed(
                    arn, name=resource_in(endpoint) if endpoint.startswith("arn:") else it["Protocol"]
                )
            else:
                yield Listed(name=endpoint, left_out="not confirmed")

    def create(self, cloud: Cloud, resource: Resource[SubscriptionFields]) -> Result:
        # Not in `check`, which cannot see a role that comes by reference.
        if resource.fields.protocol == "firehose" and not resource.fields.subscription_role_arn:
            raise Rejected("firehose needs subscriptionRoleArn, or a reference for it")
        attributes = self._as_attributes(given(resource.values))
        # SNS refuses a scope without a filter, and raw delivery for some protocols even when it is off.
        if "FilterPolicy" not in attributes:
            attributes.pop("FilterPolicyScope", None)
        if not resource.fields.raw_message_delivery:
            attributes.pop("RawMessageDelivery", None)
        reply = self.client(cloud, resource).call(
            "subscribe",
            TopicArn=self._topic(cloud, resource),
            Protocol=resource.fields.protocol,
            Endpoint=resource.fields.endpoint,
            ReturnSubscriptionArn=True,
            **given({"Attributes": attributes}),
        )
        return Result(private={"version": 1, "arn": reply["SubscriptionArn"], "askedAt": time.time()})

    def update(self, cloud: Cloud, resource: Resource[SubscriptionFields], patch: Patch) -> None:
        changes = self._as_attributes(patch.values)
        # A nested filter is valid only for the body, so that scope comes before its filter and leaves after.
        names = sorted(changes, reverse=changes.get("FilterPolicyScope") == "MessageBody")
        for name in names:
            value = changes[name] or ("{}" if name in ("FilterPolicy", "ReplayPolicy") else None)
            self.client(cloud, resource).call(
                "set_subscription_attributes",
                SubscriptionArn=patch.found.external_name,
                **given({"AttributeName": name, "AttributeValue": value}),
            )

    def delete(self, cloud: Cloud, resource: Resource[SubscriptionFields], found: Found) -> None:
        if found.status["pendingConfirmation"]:
            raise Rejected(
                "SNS cannot delete a subscription that is not confirmed. It expires within two days"
            )
        self.client(cloud, resource).find("unsubscribe", ABSENT, SubscriptionArn=found.external_name)

    def _topic(self, cloud: Cloud, resource: Resource[SubscriptionFields]) -> str:
        return topic_arn(cloud, self.region(resource), resource.values["topicArn"])

    def _as_attributes(self, values: Values) -> dict[str, str]:
        return {name: as_text(value) for name, value in self.api.to_api(values).items()}

    def _found(self, resource: Resource[SubscriptionFields], attributes: Reply) -> Found:
        wanted, pending = resource.fields, attributes.get(PENDING) == "true"
        arn = attributes["SubscriptionArn"] if attributes["SubscriptionArn"] != PENDING else None
        values = given(self.api.from_api(attributes))
        values = {name: it for name, it in values.items() if it != "{}" or resource.values.get(name)}
        if JsonDocument().matches(wanted.filter_policy or "", "{}"):
            values.setdefault("filterPolicy", "{}")
        hidden = {(name,) for name, field in self.schema.fields.items() if not field.has(Immutable)}

        awaited = pending and bool(wanted.endpoint_auto_confirms)
        waited = time.time() - (resource.private or {}).get("askedAt", 0)
        status = {
            "arn": arn,
            "confirmationWasAuthenticated": attributes.get("ConfirmationWasAuthenticated") == "true",
            "id": arn,
            "ownerId": attributes.get("Owner"),
            "pendingConfirmation": pending,
        }
        has_filter = values.get("filterPolicy", "{}") != "{}" or wanted.filter_policy not in (None, "", "{}")
        return Found(
            external_name=arn or self.identify(resource),
            values={
                **values,
                "endpoint": _masked(attributes["Endpoint"]),
                "protocol": attributes["Protocol"],
                "region": self.region(resource),
                "topicArn": wanted.topic_arn,
            },
            status=given(status),
            ready=not awaited,
            busy=awaited and waited < 60 * (wanted.confirmation_timeout_in_minutes or 1),
            state="pending confirmation" if pending else "",
            # Until it is confirmed, its settings are as they were asked for and cannot be changed.
            unreadable=frozenset(hidden if pending else () if has_filter else {("filterPolicyScope",)}),
        )


def _attributes(sns: Client, arn: str) -> Reply | None:
    reply = sns.find("get_subscription_attributes", ABSENT, SubscriptionArn=arn)
    return {"SubscriptionArn": arn, **reply["Attributes"]} if reply else None


def _subscriptions(sns: Client, topic: str) -> list[Reply]:
    page = sns.find("list_subscriptions_by_topic", ABSENT, TopicArn=topic) or {}
    if page.get("NextToken"):
        return sns.collect("list_subscriptions_by_topic", "Subscriptions", TopicArn=topic)
    return list(page.get("Subscriptions", ()))
