"""A topic's policy as a resource of its own."""

from dataclasses import replace
from typing import Annotated

from trueup.sdk import (
    Fields,
    Found,
    Immutable,
    JsonPolicy,
    Permissions,
    Reference,
    Required,
    Resource,
    Sticky,
    Values,
)
from trueup_aws.arns import resource_in
from trueup_aws.cloud import Cloud
from trueup_aws.document import DocumentKind
from trueup_aws.kind import Region
from trueup_aws.sns.topic import ABSENT, owner_only, topic_arn


class TopicPolicyFields(Fields):
    region: Region = None
    arn: Annotated[
        str | None,
        Required(always=True),
        Immutable(),
        Reference("sns.aws/Topic", "arn", parent=True, rival="policy"),
    ] = None
    """The topic's."""
    policy: Annotated[str | None, Required(), JsonPolicy(), Sticky()] = None


class TopicPolicy(DocumentKind[TopicPolicyFields]):
    """Who may do what with a topic. Deleting this leaves the topic to its own account."""

    service = "sns"
    model = TopicPolicyFields
    parent_field = "arn"
    status_fields = ("id", "owner")
    permissions = (
        Permissions(
            "sns:", read="GetTopicAttributes", update="SetTopicAttributes", delete="SetTopicAttributes"
        ),
    )

    def identify(self, resource: Resource[TopicPolicyFields]) -> str:
        return resource_in(self.parent(resource))

    def orphan_effect(self, resource: Resource[TopicPolicyFields]) -> str:
        return f"still decides who may use the topic {self.identify(resource)}"

    def read(self, cloud: Cloud, resource: Resource[TopicPolicyFields]) -> Found | None:
        found = super().read(cloud, resource)
        if found is None:
            return None
        # A topic always has a policy. The one that it starts with counts as none, unless Git asks for it.
        policy = found.values["policy"]
        if not JsonPolicy().matches(owner_only(found.external_name, cloud.account), policy):
            return found
        is_wanted = JsonPolicy().matches(resource.values.get("policy", policy), policy)
        return replace(found, reset=True) if is_wanted else None

    def get(self, cloud: Cloud, resource: Resource[TopicPolicyFields]) -> tuple[str | None, Values]:
        arn = self._arn(cloud, resource)
        reply = self.client(cloud, resource).find("get_topic_attributes", ABSENT, TopicArn=arn) or {}
        return reply.get("Attributes", {}).get("Policy"), {"id": arn, "owner": cloud.account}

    def put(self, cloud: Cloud, resource: Resource[TopicPolicyFields], document: str) -> None:
        self.client(cloud, resource).call(
            "set_topic_attributes",
            TopicArn=self._arn(cloud, resource),
            AttributeName="Policy",
            AttributeValue=document,
        )

    def remove(self, cloud: Cloud, resource: Resource[TopicPolicyFields]) -> None:
        self.put(cloud, resource, owner_only(self._arn(cloud, resource), cloud.account))

    def _arn(self, cloud: Cloud, resource: Resource[TopicPolicyFields]) -> str:
        return topic_arn(cloud, self.region(resource), self.parent(resource))
