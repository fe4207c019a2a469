"""SQS queues."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from trueup.sdk import (
    Api,
    Default,
    Fields,
    Found,
    Immutable,
    JsonDocument,
    JsonPolicy,
    Listed,
    Patch,
    Permissions,
    Rejected,
    Resource,
    Values,
)
from trueup_aws.attributes import AttributeKind
from trueup_aws.cloud import AbsentOrDenied, Cloud
from trueup_aws.kind import NameRule, Problems, Region, TagMap, given

ABSENT = ("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist")
DEFAULT_MESSAGE_SIZE = 262_144


class RedrivePolicy(JsonDocument):
    """SQS takes the count as a string or a number, and returns a number."""

    def canonical(self, document: Any) -> Any:
        if not isinstance(document, dict):
            return document
        return {**document, "maxReceiveCount": str(document.get("maxReceiveCount", 10))}


class QueueFields(Fields):
    region: Region = None
    name: Annotated[str | None, Immutable(), Api(None)] = None
    """Left out, it is the end of the URL in the external name, or else the manifest's name."""
    tags: TagMap = None

    delay_seconds: Annotated[int | None, Default(0)] = None
    """How long a new message stays hidden."""
    max_message_size: Annotated[int | None, Default(DEFAULT_MESSAGE_SIZE), Api("MaximumMessageSize")] = None
    """In bytes. Left out, it is Upbound's default, which is less than SQS's own."""
    message_retention_seconds: Annotated[int | None, Default(345_600), Api("MessageRetentionPeriod")] = None
    """Lowering it discards the messages that are older."""
    receive_wait_time_seconds: Annotated[int | None, Default(0), Api("ReceiveMessageWaitTimeSeconds")] = None
    """How long a receive waits on an empty queue."""
    visibility_timeout_seconds: Annotated[int | None, Default(30), Api("VisibilityTimeout")] = None
    """How long a consumer has before its message is offered again."""

    policy: Annotated[str | None, JsonPolicy(), Default(None)] = None
    redrive_policy: Annotated[str | None, RedrivePolicy(), Default(None)] = None
    """Where messages go that keep failing: JSON with `deadLetterTargetArn` and `maxReceiveCount`."""
    redrive_allow_policy: Annotated[str | None, JsonDocument(), Default(None)] = None
    """Which queues may send their dead letters here."""

    sqs_managed_sse_enabled: Annotated[bool | None, Default(True)] = None
    """Encrypt with a key of SQS's own."""
    kms_master_key_id: Annotated[str | None, Default(None)] = None
    """Encrypt with this KMS key instead."""
    kms_data_key_reuse_period_seconds: Annotated[int | None, Default(300)] = None
    """How long SQS goes between calls to KMS."""

    fifo_queue: Annotated[bool | None, Immutable()] = None
    """Keep messages in order. The name must end in `.fifo`."""
    content_based_deduplication: Annotated[bool | None, Default(False)] = None
    """Take messages with equal bodies for duplicates."""
    deduplication_scope: Annotated[Literal["queue", "messageGroup"] | None, Default("queue")] = None
    fifo_throughput_limit: Annotated[Literal["perQueue", "perMessageGroupId"] | None, Default("perQueue")] = (
        None
    )


class Queue(AttributeKind[QueueFields]):
    """An SQS queue. Its external name is its URL."""

    service = "sqs"
    model = QueueFields
    name_field = "name"
    name_rule = NameRule(
        r"[\w-]{1,80}|[\w-]{1,75}\.fifo", "up to 80 letters, digits, - and _, with .fifo for a FIFO queue"
    )
    fifo_field = "fifoQueue"
    fifo_only = ("contentBasedDeduplication", "deduplicationScope", "fifoThroughputLimit")
    usual: ClassVar[Values] = {"maxMessageSize": 1_048_576}
    status_fields = ("arn", "id", "url")
    connection_keys = ("url",)
    permissions = (
        Permissions(
            "sqs:",
            read="GetQueueAttributes GetQueueUrl ListQueues ListQueueTags",
            create="CreateQueue",
            update="SetQueueAttributes TagQueue UntagQueue",
            delete="DeleteQueue",
        ),
    )

    def name_from(self, value: str) -> str:
        return name_in(value)

    def identify(self, resource: Resource[QueueFields]) -> str:
        return resource.values.get("name") or name_in(resource.external_name) or resource.manifest_name

    def check(self, resource: Resource[QueueFields]) -> Problems:
        yield from super().check(resource)
        url = resource.external_name
        if url and name_in(url) != self.identify(resource):
            yield self.name_path(resource), f"the external name {url} is that of another queue"
        region = region_in(url)
        if region and region != self.region(resource):
            yield "region", f"the external name is that of a queue in {region}"
        if resource.values.get("kmsMasterKeyId") and resource.values.get("sqsManagedSseEnabled"):
            yield "sqsManagedSseEnabled", "cannot be true beside kmsMasterKeyId: a queue has one key"

    def read(self, cloud: Cloud, resource: Resource[QueueFields]) -> Found | None:
        sqs = self.client(cloud, resource)
        url = locate(cloud, self.region(resource), self.identify(resource), resource.external_name)
        reply = url and sqs.find("get_queue_attributes", ABSENT, QueueUrl=url, AttributeNames=["All"])
        if not (url and reply):
            return None
        attributes = reply["Attributes"]
        values = self.values_from(resource, attributes)
        tags = sqs.call("list_queue_tags", QueueUrl=url).get("Tags", {})

        # Each of these means something under only one of the two ways to encrypt.
        unreadable = set()
        if "kmsMasterKeyId" not in values:
            unreadable.add(("kmsDataKeyReusePeriodSeconds",))
        if resource.values.get("kmsMasterKeyId"):
            unreadable.add(("sqsManagedSseEnabled",))
        return Found(
            external_name=url,
            values={**values, "name": self.identify(resource), "tags": tags},
            status={"arn": attributes["QueueArn"], "id": url, "url": url},
            connection={"url": url},
            uid=attributes.get("CreatedTimestamp"),
            unreadable=frozenset(unreadable),
        )

    def discover(self, cloud: Cloud, like: Resource[QueueFields]) -> Iterable[Listed]:
        return map(Listed, self.client(cloud, like).collect("list_queues", "QueueUrls", MaxResults=1000))

    def create(self, cloud: Cloud, resource: Resource[QueueFields]) -> None:
        attributes = {"MaximumMessageSize": str(DEFAULT_MESSAGE_SIZE), **self.first_attributes(resource)}
        settings = given({"Attributes": attributes, "tags": dict(resource.tags)})
        self.client(cloud, resource).call("create_queue", QueueName=self.identify(resource), **settings)

    def update(self, cloud: Cloud, resource: Resource[QueueFields], patch: Patch) -> None:
        sqs, url = self.client(cloud, resource), patch.found.external_name
        if patch.tags_to_remove:
            sqs.call("untag_queue", QueueUrl=url, TagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            sqs.call("tag_queue", QueueUrl=url, Tags=patch.tags_to_set)

        changes = patch.values
        if patch.touches("kmsMasterKeyId") and not changes["kmsMasterKeyId"]:
            # Clearing the key alone would leave the queue unencrypted, which a new queue is not.
            changes["sqsManagedSseEnabled"] = resource.values.get("sqsManagedSseEnabled", True)
        if attributes := self.attributes(changes):
            sqs.call("set_queue_attributes", QueueUrl=url, Attributes=attributes)

    def delete(self, cloud: Cloud, resource: Resource[QueueFields], found: Found) -> None:
        self.client(cloud, resource).find("delete_queue", ABSENT, QueueUrl=found.external_name)


def locate(cloud: Cloud, region: str, name: str, given_url: str | None) -> str | None:
    """The queue's URL as SQS has it; None if there is no such queue."""
    owner = re.search(r"/(\d{12})/", given_url or "")
    if owner and owner[1] != cloud.account:
        raise Rejected(
            f"the URL names a queue in the account {owner[1]}, and the credentials are for {cloud.account}"
        )
    sqs = cloud.client("sqs", region)
    try:
        reply = sqs.find("get_queue_url", ABSENT, QueueName=name)
    except AbsentOrDenied:
        # A list shows even the queues that may not be read. SQS pages only when given a size.
        urls = sqs.collect("list_queues", "QueueUrls", QueueNamePrefix=name, MaxResults=1000)
        if name in map(name_in, urls):
            raise
        return None
    return reply["QueueUrl"] if reply else None


def name_in(url: str | None) -> str:
    """What is no URL stays whole, since it is a name or the placeholder of a reference."""
    return url.rstrip("/").rpartition("/")[2] if url and "://" in url else url or ""


def region_in(url: str | None) -> str | None:
    host = re.match(r"https://sqs\.([\w-]+)\.amazonaws\.", url or "")
    return host[1] if host else None
