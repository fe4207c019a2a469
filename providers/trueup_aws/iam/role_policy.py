"""One of a role's inline policies."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

from trueup.sdk import (
    Fields,
    Found,
    Immutable,
    JsonPolicy,
    Listed,
    Permissions,
    Reference,
    Required,
    Resource,
    Sticky,
    Unique,
    Values,
)
from trueup_aws.cloud import Cloud
from trueup_aws.document import DocumentKind
from trueup_aws.iam.entity import ABSENT, ENTITY_NAME, LONG_NAME, details, document_text
from trueup_aws.kind import Problems


class RolePolicyFields(Fields):
    role: Annotated[
        str | None,
        Required(always=True),
        Immutable(),
        Reference("iam.aws/Role", "id", parent=True, rival="inlinePolicy"),
    ] = None
    """The role's name, not its ARN."""
    policy: Annotated[str | None, Required(), JsonPolicy(), Sticky()] = None


class RolePolicy(DocumentKind[RolePolicyFields]):
    """A policy that is part of one role. Its external name is the policy's name, or `ROLE:NAME`."""

    service = "iam"
    model = RolePolicyFields
    unique = Unique.IN_ACCOUNT
    parent_field = "role"
    permissions = (
        Permissions(
            "iam:",
            read="GetAccountAuthorizationDetails GetRolePolicy",
            update="PutRolePolicy",
            delete="DeleteRolePolicy",
            discover="ListRolePolicies",
        ),
    )

    def identify(self, resource: Resource[RolePolicyFields]) -> str:
        return f"{self.parent(resource)}:{_name(resource)}"

    def check(self, resource: Resource[RolePolicyFields]) -> Problems:
        role, annotated = self.parent(resource), (resource.external_name or "").rpartition(":")[0]
        if role.startswith("arn:"):
            yield "role", "must be the role's name, not its ARN"
        elif annotated and ENTITY_NAME.allows(role) and role != annotated:
            yield "role", f"is {role!r}, but the external name says {annotated!r}"
        if not LONG_NAME.allows(_name(resource)):
            yield "", f"{_name(resource)!r} is not a possible name: use {LONG_NAME.wording}"

    def orphan_effect(self, resource: Resource[RolePolicyFields]) -> str:
        return f"still applies to the role {self.parent(resource)}"

    def get(self, cloud: Cloud, resource: Resource[RolePolicyFields]) -> tuple[str | None, Values]:
        reply = self.client(cloud, resource).find("get_role_policy", ABSENT, **self._address(resource))
        return document_text(reply["PolicyDocument"]) if reply else None, {"id": self.identify(resource)}

    def observe(self, cloud: Cloud, resources: Sequence[Resource[RolePolicyFields]]) -> Mapping[str, Found]:
        documents = {
            f"{role['RoleName']}:{policy['PolicyName']}": document_text(policy["PolicyDocument"])
            for role in details(cloud, "Role", len(resources))
            for policy in role.get("RolePolicyList", ())
        }
        return {
            name: self.found(resource, documents[name], {"id": name})
            for resource in resources
            if (name := self.identify(resource)) in documents
        }

    def discover(self, cloud: Cloud, like: Resource[RolePolicyFields]) -> Iterable[Listed]:
        names = self.client(cloud, like).collect(
            "list_role_policies", "PolicyNames", RoleName=self.parent(like)
        )
        return [Listed(name, name=name) for name in names]

    def put(self, cloud: Cloud, resource: Resource[RolePolicyFields], document: str) -> None:
        self.client(cloud, resource).call(
            "put_role_policy", PolicyDocument=document, **self._address(resource)
        )

    def remove(self, cloud: Cloud, resource: Resource[RolePolicyFields]) -> None:
        self.client(cloud, resource).find("delete_role_policy", ABSENT, **self._address(resource))

    def _address(self, resource: Resource[RolePolicyFields]) -> dict[str, str]:
        return {"RoleName": self.parent(resource), "PolicyName": _name(resource)}


def _name(resource: Resource[RolePolicyFields]) -> str:
    return (resource.external_name or resource.manifest_name).rpartition(":")[2]
