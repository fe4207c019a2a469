"""Pub/Sub's topics and subscriptions, without their messages."""

from typing import ClassVar

from trueup_gcp.emulator.shapes import DURATION, TIMESTAMP
from trueup_gcp.emulator.standard import Collection, at_most_one, need
from trueup_gcp.emulator.wire import ApiError, Call, Enum, Int64, Json, Labels, Map, invalid

_DAY = 24 * 3600


def _texts(names: str) -> Json:
    return dict.fromkeys(names.split(), str)


_TRANSFORM: Json = {
    "aiInference": _texts("endpoint serviceAccountEmail")
    | {"unstructuredInference": {"parameters": Map(str)}},
    "disabled": bool,
    "javascriptUdf": _texts("code functionName"),
}
_SOURCES: Json = {
    "awsKinesis": _texts("awsRoleArn consumerArn gcpServiceAccount streamArn"),
    "awsMsk": _texts("awsRoleArn clusterArn gcpServiceAccount topic"),
    "azureEventHubs": _texts(
        "clientId eventHub gcpServiceAccount namespace resourceGroup subscriptionId tenantId"
    ),
    "cloudStorage": {
        **_texts("bucket matchGlob"),
        "avroFormat": {},
        "minimumObjectCreateTime": TIMESTAMP,
        "pubsubAvroFormat": {},
        "textFormat": {"delimiter": str},
    },
    "confluentCloud": _texts("bootstrapServer clusterId gcpServiceAccount identityPoolId topic"),
}
TOPIC: Json = {
    "ingestionDataSourceSettings": {
        **_SOURCES,
        "platformLogsSettings": {"severity": Enum(DISABLED=1, DEBUG=2, INFO=3, WARNING=4, ERROR=5)},
    },
    "kmsKeyName": str,
    "labels": Labels,
    "messageRetentionDuration": DURATION,
    "messageStoragePolicy": {"allowedPersistenceRegions": [str], "enforceInTransit": bool},
    "messageTransforms": [_TRANSFORM],
    "name": str,
    "schemaSettings": _texts("firstRevisionId lastRevisionId schema") | {"encoding": Enum(JSON=1, BINARY=2)},
}
SUBSCRIPTION: Json = {
    "ackDeadlineSeconds": int,
    "bigqueryConfig": {
        **_texts("serviceAccountEmail table"),
        **dict.fromkeys(("dropUnknownFields", "useTableSchema", "useTopicSchema", "writeMetadata"), bool),
    },
    "cloudStorageConfig": {
        **_texts("bucket filenameDatetimeFormat filenamePrefix filenameSuffix serviceAccountEmail"),
        "avroConfig": {"useTopicSchema": bool, "writeMetadata": bool},
        "maxBytes": Int64,
        "maxDuration": DURATION,
        "maxMessages": Int64,
        "textConfig": {},
    },
    "deadLetterPolicy": {"deadLetterTopic": str, "maxDeliveryAttempts": int},
    "enableExactlyOnceDelivery": bool,
    "enableMessageOrdering": bool,
    "expirationPolicy": {"ttl": DURATION},
    "filter": str,
    "labels": Labels,
    "messageRetentionDuration": DURATION,
    "messageTransforms": [_TRANSFORM],
    "name": str,
    "pushConfig": {
        "attributes": Map(str),
        "noWrapper": {"writeMetadata": bool},
        "oidcToken": _texts("audience serviceAccountEmail"),
        "pushEndpoint": str,
    },
    "retainAckedMessages": bool,
    "retryPolicy": {"maximumBackoff": DURATION, "minimumBackoff": DURATION},
    "topic": str,
}
_SUBSCRIPTION_DEFAULTS: Json = {
    "ackDeadlineSeconds": 10,
    "expirationPolicy": {"ttl": f"{31 * _DAY}s"},
    "messageRetentionDuration": f"{7 * _DAY}s",
    "pushConfig": {},
    "state": "ACTIVE",
}
_BLOCK_DEFAULTS: Json = {
    "cloudStorageConfig": {"maxDuration": "300s"},
    "deadLetterPolicy": {"maxDeliveryAttempts": 5},
    "retryPolicy": {"maximumBackoff": "600s", "minimumBackoff": "10s"},
}


class _PubSub(Collection):
    noun: ClassVar[str]
    names = r"(?!goog)[A-Za-z][A-Za-z0-9._~+%-]{2,254}"

    def parent(self, call: Call) -> str:
        return f"projects/{call['project']}"

    def create(self, call: Call) -> Json:
        self.by_name[self.name(call)] = self.new(self.name(call), call.body)
        return self.get(call)

    def patch(self, call: Call) -> Json:
        if unknown := call.body.keys() - {self.noun, "updateMask"}:
            raise invalid(f"Unknown field {min(unknown)!r} in body.")
        new = self.masked(self.get(call), call.body.get(self.noun, {}), call.body.get("updateMask", ""))
        self.by_name[self.name(call)] = new
        return new

    def delete(self, call: Call) -> Json:
        del self.by_name[self.get(call)["name"]]
        return {}

    def settled(self, record: Json) -> Json:
        if not 600 <= _seconds(record.get("messageRetentionDuration", "600s")) <= 31 * _DAY:
            raise invalid("Messages are retained for 10 minutes to 31 days.")
        for transform in record.get("messageTransforms", ()):
            at_most_one(transform, "aiInference", "javascriptUdf")
        return record


class Topics(_PubSub):
    plural, noun, shape = "topics", "topic", TOPIC
    mutable = " ".join(TOPIC.keys() - {"name"})

    def __init__(self) -> None:
        super().__init__()
        self.subscriptions = Subscriptions(self)

    def delete(self, call: Call) -> Json:
        for subscription in self.subscriptions.by_name.values():
            if subscription["topic"] == self.name(call):
                subscription["topic"] = "_deleted-topic_"
        return super().delete(call)

    def settled(self, record: Json) -> Json:
        ingestion = record.get("ingestionDataSourceSettings", {})
        at_most_one(ingestion, *_SOURCES)
        if "cloudStorage" in ingestion:
            need(ingestion["cloudStorage"], "bucket")
            at_most_one(ingestion["cloudStorage"], "avroFormat", "pubsubAvroFormat", "textFormat")
        for block, field in (
            ("messageStoragePolicy", "allowedPersistenceRegions"),
            ("schemaSettings", "schema"),
        ):
            if block in record:
                need(record[block], field)
        return super().settled(record)


class Subscriptions(_PubSub):
    plural, noun, shape = "subscriptions", "subscription", SUBSCRIPTION
    mutable = " ".join(SUBSCRIPTION.keys() - {"enableMessageOrdering", "filter", "name", "topic"})

    def __init__(self, topics: Topics) -> None:
        super().__init__()
        self._topics = topics

    def create(self, call: Call) -> Json:
        need(call.body, "topic")
        self._require_topic(call.body["topic"])
        return super().create(call)

    def settled(self, record: Json) -> Json:
        record = _SUBSCRIPTION_DEFAULTS | record
        record |= {
            block: usual | record[block] for block, usual in _BLOCK_DEFAULTS.items() if block in record
        }
        at_most_one(
            {k: v for k, v in record.items() if v}, "bigqueryConfig", "cloudStorageConfig", "pushConfig"
        )
        if not 10 <= record["ackDeadlineSeconds"] <= 600:
            raise invalid("ackDeadlineSeconds is from 10 to 600.")
        ttl = record["expirationPolicy"].get("ttl")
        if ttl and _seconds(ttl) < max(_DAY, _seconds(record["messageRetentionDuration"])):
            raise invalid("A subscription cannot expire within a day, or before its messages.")
        if "deadLetterPolicy" in record:
            need(record["deadLetterPolicy"], "deadLetterTopic")
            self._require_topic(record["deadLetterPolicy"]["deadLetterTopic"])
        if "bigqueryConfig" in record:
            need(record["bigqueryConfig"], "table")
        if "cloudStorageConfig" in record:
            need(record["cloudStorageConfig"], "bucket")
            at_most_one(record["cloudStorageConfig"], "avroConfig", "textConfig")
        if record["pushConfig"]:
            need(record["pushConfig"], "pushEndpoint")
            attributes = {"x-goog-version": "v1"} | record["pushConfig"].get("attributes", {})
            record["pushConfig"] = record["pushConfig"] | {"attributes": attributes}
        return super().settled(record)

    def _require_topic(self, name: str) -> None:
        if not name.startswith("projects/"):
            raise invalid(f"{name} is not the whole name of a topic.")
        if name not in self._topics.by_name:
            raise ApiError(404, "NOT_FOUND", f"There is no {name}.")


def _seconds(duration: str) -> float:
    return float(duration[:-1])
