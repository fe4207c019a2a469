"""Where a bucket sends word of what happens in it."""

from typing import Annotated, Any

from trueup.sdk import (
    Api,
    Default,
    Fields,
    Reference,
    Required,
    Resource,
    Unordered,
    Values,
    get_path,
)
from trueup_aws.kind import pruned
from trueup_aws.s3.bucket import OwnBucket
from trueup_aws.s3.settings import Setting, SettingFields, needing

TARGETS = {
    "lambdaFunction": "LambdaFunctionConfigurations",
    "queue": "QueueConfigurations",
    "topic": "TopicConfigurations",
}
FILTERS = {"prefix": "filterPrefix", "suffix": "filterSuffix"}


class Target(Fields):
    id: str | None = None
    events: Annotated[list[str] | None, Required(), Unordered()] = None
    """Such as `s3:ObjectCreated:*`."""
    filter_prefix: Annotated[str | None, Default(None), Api(None)] = None
    filter_suffix: Annotated[str | None, Default(None), Api(None)] = None


class FunctionTarget(Target):
    lambda_function_arn: Annotated[str | None, Required()] = None


class QueueTarget(Target):
    queue_arn: Annotated[str | None, Required(), Reference("sqs.aws/Queue", "arn")] = None


class TopicTarget(Target):
    topic_arn: Annotated[str | None, Required(), Reference("sns.aws/Topic", "arn")] = None


class NotificationFields(SettingFields):
    eventbridge: Annotated[bool | None, Default(False), Api(None)] = None
    """Send every event to EventBridge."""
    lambda_function: Annotated[
        list[FunctionTarget] | None, Unordered(), Default(None), Api(TARGETS["lambdaFunction"])
    ] = None
    queue: Annotated[list[QueueTarget] | None, Unordered(), Default(None), Api(TARGETS["queue"])] = None
    topic: Annotated[list[TopicTarget] | None, Unordered(), Default(None), Api(TARGETS["topic"])] = None


class BucketNotification(Setting[NotificationFields]):
    """All of a bucket's notifications. S3 takes a target only once its policy lets the bucket send."""

    model = NotificationFields
    permissions = needing("BucketNotification")

    def orphan_effect(self, resource: Resource[NotificationFields]) -> str:
        return f"still sends the events of the bucket {self.identify(resource)}"

    def get(self, bucket: OwnBucket, resource: Resource[NotificationFields]) -> Values | None:
        reply = bucket.call("get_bucket_notification_configuration")
        values: dict[str, Any] = {
            **self.api.from_api(reply),
            "eventbridge": "EventBridgeConfiguration" in reply,
        }
        for field, member in TARGETS.items():
            for ours, theirs in zip(values.get(field, ()), reply.get(member, ()), strict=True):
                # S3 takes `prefix`, and answers `Prefix`.
                for rule in get_path(theirs, ("Filter", "Key", "FilterRules")) or ():
                    ours[FILTERS[rule["Name"].lower()]] = rule.get("Value", "")
        return None if _is_silent(values) and not _is_silent(resource.values) else values

    def is_reset(self, bucket: OwnBucket, resource: Resource[NotificationFields], values: Values) -> bool:
        return _is_silent(values)

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        configuration = self.api.to_api(values)
        for field, member in TARGETS.items():
            for ours, theirs in zip(values.get(field, ()), configuration.get(member, ()), strict=True):
                rules = [{"Name": name, "Value": ours[it]} for name, it in FILTERS.items() if ours.get(it)]
                theirs["Filter"] = {"Key": {"FilterRules": rules}}
        bridge: Values = {"EventBridgeConfiguration": {}} if values.get("eventbridge") else {}
        bucket.call(
            "put_bucket_notification_configuration",
            NotificationConfiguration={**pruned(configuration), **bridge},
        )

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("put_bucket_notification_configuration", "NoSuchBucket", NotificationConfiguration={})


def _is_silent(values: Values) -> bool:
    return not any(values.get(field) for field in ("eventbridge", *TARGETS))
