"""SNS topics."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic.alias_generators import to_camel

from trueup.sdk import (
    Default,
    Fields,
    Found,
    Immutable,
    JsonDocument,
    JsonPolicy,
    Listed,
    Patch,
    Permissions,
    Reference,
    Resource,
    Result,
    Sticky,
    Values,
)
from trueup_aws.arns import require_local, resource_in
from trueup_aws.attributes import AttributeKind
from trueup_aws.bulk_tags import BULK_TAGS, tags_by_arn
from trueup_aws.cloud import Cloud
from trueup_aws.kind import WORTH_LISTING, NameRule, Region, TagMap, given, tag_list, tag_map

ABSENT = ("NotFound",)
NO_ARCHIVE = "{}"

FeedbackRole = Annotated[str | None, Reference("iam.aws/Role", "arn"), Default(None)]
SampleRate = Annotated[int | None, Default(0)]


class DeliveryPolicy(JsonDocument):
    """SNS writes out as false or null what the policy left unsaid."""

    def canonical(self, document: Any) -> Any:
        if not isinstance(document, dict):
            return document
        return {
            name: self.canonical(value)
            for name, value in document.items()
            if value is not None and value is not False
        }


class TopicFields(Fields):
    region: Region = None
    tags: TagMap = None
    display_name: Annotated[str | None, Default(None)] = None
    """The sender that emails and text messages show."""
    policy: Annotated[str | None, JsonPolicy(), Default(None)] = None
    """Without one, only the topic's own account may use it."""
    delivery_policy: Annotated[str | None, DeliveryPolicy(), Default(None)] = None
    """How deliveries over HTTP are retried."""
    kms_master_key_id: Annotated[str | None, Default(None)] = None
    """The KMS key that encrypts messages at rest."""
    signature_version: Annotated[int | None, Default(1)] = None
    """1 signs messages with SHA-1, and 2 with SHA-256."""
    tracing_config: Annotated[Literal["PassThrough", "Active"] | None, Default("PassThrough")] = None
    """`Active` reports to X-Ray."""

    fifo_topic: Annotated[bool | None, Immutable()] = None
    """Keep messages in order. The name must end in `.fifo`."""
    content_based_deduplication: Annotated[bool | None, Default(False)] = None
    """Take messages with equal bodies for duplicates."""
    fifo_throughput_scope: Literal["Topic", "MessageGroup"] | None = None
    """Where duplicates are looked for. AWS does not allow a way back from `MessageGroup`."""
    archive_policy: Annotated[str | None, JsonDocument(), Sticky()] = None
    """How long messages are kept for replay. `{}` deletes the archive; dropping the field does not."""

    application_failure_feedback_role_arn: FeedbackRole = None
    """The role with which SNS logs failed deliveries to mobile apps. The other protocols follow suit."""
    application_success_feedback_role_arn: FeedbackRole = None
    """Likewise for deliveries that succeed."""
    application_success_feedback_sample_rate: SampleRate = None
    """The percentage of successes that is logged."""
    firehose_failure_feedback_role_arn: FeedbackRole = None
    firehose_success_feedback_role_arn: FeedbackRole = None
    firehose_success_feedback_sample_rate: SampleRate = None
    http_failure_feedback_role_arn: FeedbackRole = None
    http_success_feedback_role_arn: FeedbackRole = None
    http_success_feedback_sample_rate: SampleRate = None
    lambda_failure_feedback_role_arn: FeedbackRole = None
    lambda_success_feedback_role_arn: FeedbackRole = None
    lambda_success_feedback_sample_rate: SampleRate = None
    sqs_failure_feedback_role_arn: FeedbackRole = None
    sqs_success_feedback_role_arn: FeedbackRole = None
    sqs_success_feedback_sample_rate: SampleRate = None


FEEDBACK_ROLES = " ".join(to_camel(name) for name in TopicFields.model_fields if name.endswith("_role_arn"))
ATTRIBUTES = frozenset(map(to_camel, TopicFields.model_fields)) - {"region", "tags", "fifoTopic"}


class Topic(AttributeKind[TopicFields]):
    """An SNS topic. Deleting it ends its subscriptions."""

    service = "sns"
    model = TopicFields
    name_rule = NameRule(
        r"[\w-]{1,256}|[\w-]{1,251}\.fifo", "up to 256 letters, digits, - and _, with .fifo for a FIFO topic"
    )
    fifo_field = "fifoTopic"
    fifo_only = ("archivePolicy", "contentBasedDeduplication", "fifoThroughputScope")
    status_fields = ("arn", "beginningArchiveTime", "id", "owner")
    connection_keys = ("arn",)
    permissions = (
        Permissions(
            "sns:",
            read="GetTopicAttributes ListTagsForResource ListTopics",
            create="CreateTopic",
            update="SetTopicAttributes TagResource UntagResource",
            delete="DeleteTopic",
        ),
        BULK_TAGS,
        Permissions("iam:", when=FEEDBACK_ROLES, update="PassRole"),
    )

    @staticmethod
    def spell(field: str) -> str:
        return re.sub(r"^(http|sqs|.)", lambda start: start[0].upper(), field)

    def name_from(self, value: str) -> str:
        return resource_in(value)

    def identify(self, resource: Resource[TopicFields]) -> str:
        return resource_in(super().identify(resource))

    def protection(self, resource: Resource[TopicFields]) -> str | None:
        archive = resource.fields.archive_policy
        if archive and not JsonDocument().matches(archive, NO_ARCHIVE):
            return "archivePolicy keeps its messages; set it to '{}' and let that apply first"
        return None

    def read(self, cloud: Cloud, resource: Resource[TopicFields]) -> Found | None:
        found = self._without_tags(cloud, resource)
        if found is None:
            return None
        reply = self.client(cloud, resource).call("list_tags_for_resource", ResourceArn=found.status["arn"])
        return _tagged(found, tag_map(reply.get("Tags")))

    def observe(self, cloud: Cloud, resources: Sequence[Resource[TopicFields]]) -> Mapping[str, Found]:
        """No list has a topic's attributes."""
        if len(resources) < WORTH_LISTING:
            return {}
        wanted = {self._arn(cloud, it): it for it in resources}
        topics = self.client(cloud, resources[0]).collect("list_topics", "Topics")
        present = [it["TopicArn"] for it in topics if it["TopicArn"] in wanted]
        tags = tags_by_arn(cloud, "sns", self.region(resources[0]), present)
        return {
            self.identify(wanted[arn]): self._found(
                cloud,
                wanted[arn],
                self.values_from(wanted[arn], {}) | {"tags": tags[arn]},
                unlisted=ATTRIBUTES,
            )
            for arn in present
            if arn in tags
        }

    def read_rest(self, cloud: Cloud, resource: Resource[TopicFields], listed: Found) -> Found | None:
        """AWS allows only ten calls a second for a topic's tags."""
        found = self._without_tags(cloud, resource)
        return found and _tagged(found, listed.values["tags"])

    def _without_tags(self, cloud: Cloud, resource: Resource[TopicFields]) -> Found | None:
        arn = self._arn(cloud, resource)
        reply = self.client(cloud, resource).find("get_topic_attributes", ABSENT, TopicArn=arn)
        if reply is None:
            return None
        attributes = reply["Attributes"]
        values = self.values_from(resource, attributes)

        # A topic always has a policy, so the one that `update` puts in place of none reads as none.
        is_default = JsonPolicy().matches(owner_only(arn, cloud.account), values.get("policy", ""))
        if is_default and not resource.values.get("policy"):
            del values["policy"]
        if JsonDocument().matches(resource.values.get("archivePolicy") or "", NO_ARCHIVE):
            values.setdefault("archivePolicy", NO_ARCHIVE)
        if values["fifoTopic"]:
            values.setdefault("fifoThroughputScope", "Topic")
        return self._found(cloud, resource, values, attributes.get("BeginningArchiveTime"))

    def _found(
        self,
        cloud: Cloud,
        resource: Resource[TopicFields],
        values: Values,
        archived_since: str | None = None,
        unlisted: frozenset[str] = frozenset(),
    ) -> Found:
        arn = self._arn(cloud, resource)
        status = {"arn": arn, "id": arn, "owner": cloud.account, "beginningArchiveTime": archived_since}
        return Found(
            external_name=self.identify(resource),
            values=values,
            status=given(status),
            connection={"arn": arn},
            unlisted=unlisted,
        )

    def _arn(self, cloud: Cloud, resource: Resource[TopicFields]) -> str:
        return topic_arn(cloud, self.region(resource), resource.external_name or self.identify(resource))

    def discover(self, cloud: Cloud, like: Resource[TopicFields]) -> Iterable[Listed]:
        topics = self.client(cloud, like).collect("list_topics", "Topics")
        return [Listed(resource_in(it["TopicArn"])) for it in topics]

    def create(self, cloud: Cloud, resource: Resource[TopicFields]) -> Result:
        settings = given({"Attributes": self.first_attributes(resource), "Tags": tag_list(resource.tags)})
        self.client(cloud, resource).call("create_topic", Name=self.identify(resource), **settings)
        # SNS refuses the call if the topic exists with other tags.
        values = {"tags": dict(resource.tags)}
        return Result(found=self._found(cloud, resource, values, unlisted=ATTRIBUTES))

    def update(self, cloud: Cloud, resource: Resource[TopicFields], patch: Patch) -> None:
        sns, arn = self.client(cloud, resource), patch.found.status["arn"]
        if patch.tags_to_remove:
            sns.call("untag_resource", ResourceArn=arn, TagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            sns.call("tag_resource", ResourceArn=arn, Tags=tag_list(patch.tags_to_set))
        for name, value in self.attributes(patch.values).items():
            if name == "Policy" and not value:
                value = owner_only(arn, cloud.account)
            sns.call("set_topic_attributes", TopicArn=arn, AttributeName=name, AttributeValue=value)

    def delete(self, cloud: Cloud, resource: Resource[TopicFields], found: Found) -> None:
        self.client(cloud, resource).find("delete_topic", ABSENT, TopicArn=found.status["arn"])


def _tagged(found: Found, tags: Mapping[str, str]) -> Found:
    return replace(found, values={**found.values, "tags": tags})


def topic_arn(cloud: Cloud, region: str, name_or_arn: str) -> str:
    require_local(cloud, region, name_or_arn)
    return f"arn:{cloud.partition}:sns:{region}:{cloud.account}:{resource_in(name_or_arn)}"


def owner_only(arn: str, account: str) -> str:
    """The policy that a new topic has."""
    actions = (
        "AddPermission",
        "DeleteTopic",
        "GetTopicAttributes",
        "ListSubscriptionsByTopic",
        "Publish",
        "RemovePermission",
        "SetTopicAttributes",
        "Subscribe",
    )
    statement = {
        "Sid": "__default_statement_ID",
        "Effect": "Allow",
        "Principal": {"AWS": "*"},
        "Action": [f"SNS:{action}" for action in actions],
        "Resource": arn,
        "Condition": {"StringEquals": {"AWS:SourceOwner": account}},
    }
    return json.dumps({"Version": "2008-10-17", "Id": "__default_policy_ID", "Statement": [statement]})
