"""Pub/Sub topics."""

from typing import Annotated, Literal

from pydantic import Field

from trueup.sdk import (
    Default,
    Fields,
    Meaningful,
    Permissions,
    Required,
    Resource,
    Sticky,
    Tags,
    Unordered,
)
from trueup_gcp.blocks import Choice, Present
from trueup_gcp.comparisons import Duration, Instant
from trueup_gcp.kind import Project
from trueup_gcp.pubsub.kind import Essential, MessageTransforms, PubSubKind, Switch, Text


class AwsKinesis(Fields):
    aws_role_arn: Essential = None
    consumer_arn: Essential = None
    gcp_service_account: Essential = None
    stream_arn: Essential = None


class AwsMsk(Fields):
    aws_role_arn: Essential = None
    cluster_arn: Essential = None
    gcp_service_account: Essential = None
    topic: Essential = None


class AzureEventHubs(Fields):
    client_id: Text = None
    event_hub: Text = None
    gcp_service_account: Text = None
    namespace: Text = None
    resource_group: Text = None
    subscription_id: Text = None
    tenant_id: Text = None


class TextFormat(Fields):
    delimiter: Annotated[str | None, Default("\n")] = None


class CloudStorage(Choice):
    one_of = ("avroFormat", "pubsubAvroFormat", "textFormat")

    avro_format: Present = None
    bucket: Essential = None
    match_glob: Text = None
    minimum_object_create_time: Annotated[str | None, Default(None), Instant()] = None
    pubsub_avro_format: Present = None
    """For objects that a Cloud Storage subscription wrote."""
    text_format: Annotated[TextFormat | None, Meaningful()] = None


class ConfluentCloud(Fields):
    bootstrap_server: Essential = None
    cluster_id: Text = None
    gcp_service_account: Essential = None
    identity_pool_id: Essential = None
    topic: Essential = None


class PlatformLogsSettings(Fields):
    severity: Annotated[
        Literal["SEVERITY_UNSPECIFIED", "DISABLED", "DEBUG", "INFO", "WARNING", "ERROR"] | None,
        Default("SEVERITY_UNSPECIFIED"),
    ] = None


class IngestionDataSourceSettings(Choice):
    one_of = ("awsKinesis", "awsMsk", "azureEventHubs", "cloudStorage", "confluentCloud")

    aws_kinesis: AwsKinesis | None = None
    aws_msk: AwsMsk | None = None
    azure_event_hubs: AzureEventHubs | None = None
    cloud_storage: CloudStorage | None = None
    confluent_cloud: ConfluentCloud | None = None
    platform_logs_settings: PlatformLogsSettings | None = None


class MessageStoragePolicy(Fields):
    allowed_persistence_regions: Annotated[list[str] | None, Required(), Sticky(), Unordered()] = None
    enforce_in_transit: Switch = None
    """Refuses publishers and subscribers in other regions."""


class SchemaSettings(Fields):
    unsupported = (
        "firstRevisionIdRef",
        "firstRevisionIdSelector",
        "lastRevisionIdRef",
        "lastRevisionIdSelector",
    )

    encoding: Annotated[
        Literal["ENCODING_UNSPECIFIED", "JSON", "BINARY"] | None, Default("ENCODING_UNSPECIFIED")
    ] = None
    first_revision_id: Text = None
    last_revision_id: Text = None
    schema_name: Annotated[Essential, Field(alias="schema")] = None
    """As projects/PROJECT/schemas/NAME."""


class TopicFields(Fields):
    unsupported = ("kmsKeyNameRef", "kmsKeyNameSelector", "tags")

    ingestion_data_source_settings: IngestionDataSourceSettings | None = None
    """Where it takes messages from by itself."""
    kms_key_name: Annotated[str | None, Default(None), Sticky()] = None
    labels: Annotated[dict[str, str] | None, Tags()] = None
    message_retention_duration: Annotated[str | None, Default(None), Sticky(), Duration()] = None
    """For how long a message can be replayed, from 600s to 31 days."""
    message_storage_policy: MessageStoragePolicy | None = None
    message_transforms: MessageTransforms = None
    project: Project = None
    """Defaults to the ProviderConfig's."""
    schema_settings: SchemaSettings | None = None


class Topic(PubSubKind[TopicFields]):
    """A Pub/Sub topic. Deleting it cuts its subscriptions off for good, even if it is made anew."""

    model = TopicFields
    collection = "pubsub.topics"
    permissions = (
        Permissions("pubsub.topics.", read="get list", create="create", update="update", delete="delete"),
        Permissions("pubsub.schemas.", when="schemaSettings", update="attach"),
        Permissions(
            "iam.serviceAccounts.",
            when="ingestionDataSourceSettings messageTransforms.aiInference.serviceAccountEmail",
            update="actAs",
        ),
    )

    def orphan_effect(self, resource: Resource[TopicFields]) -> str:
        return "still takes messages for its subscriptions"
