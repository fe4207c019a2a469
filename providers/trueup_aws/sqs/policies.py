"""A queue's policies as resources of their own, for when they name the queue or something that needs it."""

from typing import Annotated

from trueup.sdk import (
    Busy,
    Fields,
    Immutable,
    JsonPolicy,
    Permissions,
    Reference,
    Required,
    Resource,
    Sticky,
    Values,
)
from trueup_aws.cloud import Cloud
from trueup_aws.document import DocumentKind
from trueup_aws.kind import F, Problems, Region
from trueup_aws.sqs.queue import ABSENT, RedrivePolicy, locate, name_in, region_in


class QueueDocument(DocumentKind[F]):
    service = "sqs"
    parent_field = "queueUrl"
    permissions = (
        Permissions(
            "sqs:",
            read="GetQueueAttributes GetQueueUrl ListQueues",
            update="SetQueueAttributes",
            delete="SetQueueAttributes",
        ),
    )

    def identify(self, resource: Resource[F]) -> str:
        return name_in(self.parent(resource))

    def check(self, resource: Resource[F]) -> Problems:
        yield from super().check(resource)
        region = region_in(self.parent(resource))
        if region and region != self.region(resource):
            yield "region", f"queueUrl is that of a queue in {region}"

    def get(self, cloud: Cloud, resource: Resource[F]) -> tuple[str | None, Values]:
        url, attribute = self._url(cloud, resource), self.spell(self.document_field)
        if url is None:
            return None, {}
        sqs = self.client(cloud, resource)
        reply = sqs.find("get_queue_attributes", ABSENT, QueueUrl=url, AttributeNames=[attribute]) or {}
        return reply.get("Attributes", {}).get(attribute), {"id": url}

    def put(self, cloud: Cloud, resource: Resource[F], document: str) -> None:
        if url := self._url(cloud, resource):
            attributes = {self.spell(self.document_field): document}
            self.client(cloud, resource).call("set_queue_attributes", QueueUrl=url, Attributes=attributes)
        elif document:
            raise Busy(f"the queue {self.identify(resource)} cannot be seen yet")

    def remove(self, cloud: Cloud, resource: Resource[F]) -> None:
        self.put(cloud, resource, "")

    def _url(self, cloud: Cloud, resource: Resource[F]) -> str | None:
        return locate(cloud, self.region(resource), self.identify(resource), self.parent(resource))


class QueuePolicyFields(Fields):
    region: Region = None
    queue_url: Annotated[
        str | None,
        Required(always=True),
        Immutable(),
        Reference("sqs.aws/Queue", "id", parent=True, rival="policy"),
    ] = None
    policy: Annotated[str | None, Required(), JsonPolicy(), Sticky()] = None


class QueuePolicy(QueueDocument[QueuePolicyFields]):
    """Who may do what with a queue."""

    model = QueuePolicyFields

    def orphan_effect(self, resource: Resource[QueuePolicyFields]) -> str:
        return f"still decides who may use the queue {self.identify(resource)}"


class RedriveFields(Fields):
    region: Region = None
    queue_url: Annotated[
        str | None,
        Required(always=True),
        Immutable(),
        Reference("sqs.aws/Queue", "id", parent=True, rival="redrivePolicy"),
    ] = None
    redrive_policy: Annotated[str | None, Required(), RedrivePolicy(), Sticky()] = None
    """JSON with `deadLetterTargetArn` and `maxReceiveCount`."""


class QueueRedrivePolicy(QueueDocument[RedriveFields]):
    """Where a queue sends the messages that keep failing."""

    model = RedriveFields
    document_field = "redrivePolicy"
