"""Pub/Sub subscriptions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from trueup.sdk import (
    Busy,
    Default,
    Fields,
    Found,
    Immutable,
    Meaningful,
    Permissions,
    Reference,
    Required,
    Resource,
    Result,
    Sticky,
    Tags,
    Values,
    get_path,
    with_path,
)
from trueup_gcp.blocks import Choice, Present
from trueup_gcp.comparisons import Duration, TableName
from trueup_gcp.connection import GcpConnection
from trueup_gcp.errors import NotFound
from trueup_gcp.kind import Project
from trueup_gcp.pubsub.kind import (
    SERVICE_ACCOUNT_REFERENCES,
    Essential,
    MessageTransforms,
    PubSubKind,
    Switch,
    Text,
)

_DEAD_LETTER_TOPIC = ("deadLetterPolicy", "deadLetterTopic")
_DELETED_TOPIC = "_deleted-topic_"
_USUAL_BACKOFF = {"maximumBackoff": "600s", "minimumBackoff": "10s"}


class BigqueryConfig(Fields):
    unsupported = SERVICE_ACCOUNT_REFERENCES

    drop_unknown_fields: Switch = None
    service_account_email: Text = None
    table: Annotated[Essential, TableName()] = None
    use_table_schema: Switch = None
    use_topic_schema: Switch = None
    write_metadata: Switch = None


class AvroConfig(Fields):
    use_topic_schema: Switch = None
    write_metadata: Switch = None


class CloudStorageConfig(Choice):
    unsupported = SERVICE_ACCOUNT_REFERENCES
    one_of = ("avroConfig", "textConfig")

    avro_config: Annotated[AvroConfig | None, Meaningful()] = None
    bucket: Essential = None
    filename_datetime_format: Text = None
    filename_prefix: Text = None
    filename_suffix: Text = None
    max_bytes: Annotated[int | None, Default(0)] = None
    """A new file is begun after this many bytes, or after maxDuration or maxMessages."""
    max_duration: Annotated[str | None, Default("300s"), Duration()] = None
    max_messages: Annotated[int | None, Default(0)] = None
    service_account_email: Text = None
    text_config: Present = None


class DeadLetterPolicy(Fields):
    dead_letter_topic: Annotated[Essential, Reference("pubsub.gcp/Topic", value="id")] = None
    max_delivery_attempts: Annotated[int | None, Default(5)] = None
    """From 5 to 100."""


class ExpirationPolicy(Fields):
    ttl: Annotated[str | None, Default("2678400s"), Sticky(), Duration()] = None
    """Google deletes a subscription that has been idle for this long; "" for never."""


class NoWrapper(Fields):
    write_metadata: Annotated[bool | None, Required(), Default(None)] = None
    """Sends a message's attributes as HTTP headers."""


class OidcToken(Fields):
    audience: Text = None
    service_account_email: Essential = None


class PushConfig(Fields):
    attributes: dict[str, str] | None = None
    no_wrapper: NoWrapper | None = None
    """Sends a message's data alone as the request's body."""
    oidc_token: OidcToken | None = None
    push_endpoint: Essential = None


class RetryPolicy(Fields):
    maximum_backoff: Annotated[str | None, Default(None), Duration()] = None
    minimum_backoff: Annotated[str | None, Default(None), Duration()] = None


class SubscriptionFields(Choice):
    unsupported = ("tags",)
    one_of = ("bigqueryConfig", "cloudStorageConfig", "pushConfig")

    ack_deadline_seconds: Annotated[int | None, Default(10)] = None
    """From 10 to 600."""
    bigquery_config: BigqueryConfig | None = None
    cloud_storage_config: CloudStorageConfig | None = None
    dead_letter_policy: DeadLetterPolicy | None = None
    enable_exactly_once_delivery: Switch = None
    enable_message_ordering: Annotated[bool | None, Immutable(), Default(False)] = None
    expiration_policy: ExpirationPolicy | None = None
    filter: Annotated[str | None, Immutable()] = None
    labels: Annotated[dict[str, str] | None, Tags()] = None
    message_retention_duration: Annotated[str | None, Default("604800s"), Sticky(), Duration()] = None
    """For how long a message waits to be acknowledged, from 600s to 31 days."""
    message_transforms: MessageTransforms = None
    project: Project = None
    """Defaults to the ProviderConfig's."""
    push_config: PushConfig | None = None
    retain_acked_messages: Annotated[bool | None, Default(False), Sticky()] = None
    retry_policy: Annotated[RetryPolicy | None, Meaningful()] = None
    topic: Annotated[str | None, Required(), Immutable(), Reference("pubsub.gcp/Topic")] = None
    """A name in the same project, or projects/PROJECT/topics/NAME."""


Wanted = Resource[SubscriptionFields]


class Subscription(PubSubKind[SubscriptionFields]):
    """A Pub/Sub subscription. Deleting it drops the messages that wait in it."""

    model = SubscriptionFields
    collection = "pubsub.subscriptions"
    permissions = (
        Permissions(
            "pubsub.subscriptions.", read="get list", create="create", update="update", delete="delete"
        ),
        Permissions("pubsub.topics.", create="attachSubscription"),
        Permissions(
            "iam.serviceAccounts.",
            when=(
                "bigqueryConfig.serviceAccountEmail cloudStorageConfig.serviceAccountEmail"
                " messageTransforms.aiInference.serviceAccountEmail pushConfig.oidcToken"
            ),
            update="actAs",
        ),
    )

    def check(self, resource: Wanted) -> Iterator[tuple[str, str]]:
        yield from super().check(resource)
        if resource.values.get("expirationPolicy") == {}:
            yield "expirationPolicy", 'needs a ttl, which is "" for a subscription that never expires'
        # Google would store its default for a zero, which would then differ from Git for ever.
        for path, least, most in (
            ("ackDeadlineSeconds", 10, 600),
            ("deadLetterPolicy.maxDeliveryAttempts", 5, 100),
        ):
            value = get_path(resource.values, tuple(path.split(".")))
            if value is not None and not least <= value <= most:
                yield path, f"must be from {least} to {most}"

    def orphan_effect(self, resource: Wanted) -> str:
        return "still receives messages, and is billed for them"

    def create(self, cloud: GcpConnection, resource: Wanted) -> Result | None:
        try:
            return super().create(cloud, resource)
        except NotFound as error:
            # A topic that is named without a reference may be on its way.
            raise Busy(f"a topic that it needs does not exist: {error}") from None

    def to_api(self, values: Values, resource: Wanted, project: str) -> dict[str, Any]:
        body = self.mapping.to_api(values)
        for path in (("topic",), _DEAD_LETTER_TOPIC):
            if (topic := get_path(body, path)) and "/" not in topic:
                body = with_path(body, path, f"projects/{project}/topics/{topic}")
        return body

    def from_api(self, reply: Values) -> Values:
        """Where a block is there and its field is not, that does not mean the usual default."""
        for block, field, empty in (
            (("expirationPolicy",), "ttl", ""),
            (("pushConfig", "noWrapper"), "writeMetadata", False),
        ):
            if get_path(reply, block) == {}:
                reply = with_path(reply, (*block, field), empty)
        # A subscription that is pulled has an empty one.
        return {**reply, "pushConfig": reply.get("pushConfig") or None}

    def describe(self, found: Found, resource: Wanted) -> Found:
        values, own = found.values, f"projects/{found.values['project']}/topics/"
        # A topic in the same project is spelled as Git spells it, or else as a reference would.
        for path, short_by_default in ((("topic",), True), (_DEAD_LETTER_TOPIC, False)):
            wanted, actual = get_path(resource.values, path), get_path(values, path)
            if actual and ("/" not in wanted if wanted else short_by_default):
                values = with_path(values, path, actual.removeprefix(own))
        cut_off = found.raw.get("detached") or found.raw.get("topic") == _DELETED_TOPIC
        found = replace(found, values=values, ready=not cut_off, state="DETACHED" if cut_off else "")
        return _without_filled_in_bounds(found, resource.values.get("retryPolicy") or {})


def _without_filled_in_bounds(found: Found, wanted: Values) -> Found:
    """Google fills in a bound that it was not given, which must not pass for one that somebody chose.

    These cannot be the fields' defaults, since no policy at all means no backoff.
    """
    if not (policy := found.values.get("retryPolicy")):
        return found
    filled_in = {
        name
        for name, usual in _USUAL_BACKOFF.items()
        if policy.get(name) == usual and not Duration().matches(wanted.get(name, ""), usual)
    }
    return replace(
        found,
        values={**found.values, "retryPolicy": {n: v for n, v in policy.items() if n not in filled_in}},
        unreadable=found.unreadable | {("retryPolicy", name) for name in filled_in - wanted.keys()},
    )
