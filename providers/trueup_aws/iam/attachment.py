"""A managed policy's attachment, which is the same for a role and for a user."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, ClassVar

from trueup.sdk import Found, Immutable, Listed, Reference, Required, Resource, Unique
from trueup_aws.cloud import Cloud
from trueup_aws.iam.entity import ABSENT, ENTITY_NAME, details
from trueup_aws.kind import AwsKind, F, Problems

PolicyArn = Annotated[str | None, Required(always=True), Immutable(), Reference("iam.aws/Policy", "arn")]


class Attachment(AwsKind[F]):
    service = "iam"
    unique = Unique.IN_ACCOUNT
    status_fields = ("id",)

    holder: ClassVar[str]
    """`role` or `user`: the field, and the word in the API's operations."""

    def identify(self, resource: Resource[F]) -> str:
        return "/".join(self._ends(resource))

    def check(self, resource: Resource[F]) -> Problems:
        name, arn = self._ends(resource)
        if name.startswith("arn:"):
            yield self.holder, f"must be the {self.holder}'s name, not its ARN"
        # Older Crossplane providers made up an external name that says nothing, and a field that is
        # filled by reference may hold a placeholder. Neither contradicts anything.
        if annotated := re.fullmatch(r"([^/]+)/(arn:.+)", resource.external_name or ""):
            if ENTITY_NAME.allows(name) and name != annotated[1]:
                yield self.holder, f"is {name!r}, but the external name says {annotated[1]!r}"
            if arn.startswith("arn:") and arn != annotated[2]:
                yield "policyArn", f"is {arn!r}, but the external name says {annotated[2]!r}"

    def orphan_effect(self, resource: Resource[F]) -> str:
        name, arn = self._ends(resource)
        return f"still grants {arn.rpartition('/')[2]} to the {self.holder} {name}"

    def read(self, cloud: Cloud, resource: Resource[F]) -> Found | None:
        iam, (name, arn) = self.client(cloud, resource), self._ends(resource)
        listing, whose = f"list_attached_{self.holder}_policies", self.api.to_api({self.holder: name})
        page = iam.find(listing, ABSENT, **whose)
        if page is None:
            return None
        attached = page["AttachedPolicies"]
        if page.get("IsTruncated"):
            attached = iam.collect(listing, "AttachedPolicies", **whose)
        return self._found(name, arn) if any(it["PolicyArn"] == arn for it in attached) else None

    def observe(self, cloud: Cloud, resources: Sequence[Resource[F]]) -> Mapping[str, Found]:
        sort = self.holder.title()
        attachments = [
            self._found(entity[f"{sort}Name"], policy["PolicyArn"])
            for entity in details(cloud, sort, len(resources))
            for policy in entity.get("AttachedManagedPolicies", ())
        ]
        return {found.external_name: found for found in attachments}

    def discover(self, cloud: Cloud, like: Resource[F]) -> Iterable[Listed]:
        listing, whose = f"list_attached_{self.holder}_policies", self.api.to_api(like.values)
        for policy in self.client(cloud, like).collect(listing, "AttachedPolicies", **whose):
            yield Listed(values={"policyArn": policy["PolicyArn"]}, name=policy["PolicyName"])

    def create(self, cloud: Cloud, resource: Resource[F]) -> None:
        self.client(cloud, resource).call(f"attach_{self.holder}_policy", **self.api.to_api(resource.values))

    def delete(self, cloud: Cloud, resource: Resource[F], found: Found) -> None:
        self.client(cloud, resource).find(
            f"detach_{self.holder}_policy", ABSENT, **self.api.to_api(found.values)
        )

    def _ends(self, resource: Resource[F]) -> tuple[str, str]:
        return resource.values.get(self.holder) or "", resource.values.get("policyArn") or ""

    def _found(self, holder: str, arn: str) -> Found:
        name = f"{holder}/{arn}"
        return Found(external_name=name, values={self.holder: holder, "policyArn": arn}, status={"id": name})
