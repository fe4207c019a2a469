"""One member's role on a bucket. The rest of the bucket's policy is left as it is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated

from trueup.sdk import (
    AlreadyExists,
    Fields,
    Found,
    Immutable,
    Listed,
    Permissions,
    Reference,
    Refusal,
    Required,
    Resource,
    Throttled,
    Unique,
    Values,
    Versions,
)
from trueup_gcp.connection import GcpConnection
from trueup_gcp.errors import NotFound
from trueup_gcp.iam import MEMBER, ROLE, Grant, Member
from trueup_gcp.kind import MADE_BY_GOOGLE, GcpKind

# Asked for any less, Google hides the conditions, and writing that back would lose them.
_POLICY_VERSION = 3


class Condition(Fields):
    description: str | None = None
    expression: Annotated[str | None, Required(always=True)] = None
    title: Annotated[str | None, Required(always=True)] = None


class BucketIAMMemberFields(Fields):
    bucket: Annotated[
        str | None, Required(always=True), Immutable(), Reference("storage.gcp/Bucket", parent=True)
    ] = None
    condition: Annotated[Condition | None, Immutable()] = None
    """Needs uniformBucketLevelAccess on the bucket."""
    member: Annotated[str | None, Required(always=True), Immutable(), Member()] = None
    """Such as user:ann@example.com, serviceAccount:app@shop.iam.gserviceaccount.com or allUsers."""
    role: Annotated[str | None, Required(always=True), Immutable()] = None


Wanted = Resource[BucketIAMMemberFields]


class BucketIAMMember(GcpKind[BucketIAMMemberFields]):
    """Grants one role on a bucket to one member."""

    model = BucketIAMMemberFields
    versions = Versions(cluster=("v1beta1", "v1beta2"), list_shaped=("v1beta1",))
    unique = Unique.EVERYWHERE
    status_fields = ("etag", "id")
    permissions = (
        Permissions("storage.buckets.", read="getIamPolicy", create="setIamPolicy", delete="setIamPolicy"),
    )

    def identify(self, resource: Wanted) -> str:
        return f"b/{_bucket(resource)}/{Grant.of(resource.values)}"

    def check(self, resource: Wanted) -> Iterator[tuple[str, str]]:
        member, role = resource.values.get("member"), resource.values.get("role")
        if member and not re.fullmatch(MEMBER, member):
            yield "member", "must be allUsers or allAuthenticatedUsers, or read like user:ann@example.com"
        if role and not re.fullmatch(ROLE, role):
            yield "role", "must read like roles/storage.objectViewer or projects/PROJECT/roles/NAME"
        if _bucket(resource).startswith(("b/", "gs://")):
            yield "bucket", "must be the bucket's name alone"
        name = (resource.external_name or "").lower()
        if name and member and role and not (role.lower() in name and member.lower() in name):
            yield "", "the external name is that of another role or member: remove it, or make them agree"

    def orphan_effect(self, resource: Wanted) -> str:
        grant = Grant.of(resource.values)
        return f"still grants {grant.role} on the bucket {_bucket(resource)} to {grant.member}"

    def read(self, cloud: GcpConnection, resource: Wanted) -> Found | None:
        try:
            return self._pick(resource, self._policy(cloud, resource))
        except NotFound:
            return None

    def observe(self, cloud: GcpConnection, resources: Sequence[Wanted]) -> Mapping[str, Found]:
        by_bucket = defaultdict(list)
        for resource in resources:
            by_bucket[_bucket(resource)].append(resource)

        observed: dict[str, Found] = {}
        for members in by_bucket.values():
            try:
                policy = self._policy(cloud, members[0])
            except Throttled:
                raise
            except Refusal:
                # One bucket should not spoil the batch. Direct reads will explain it.
                continue
            observed |= {self.identify(it): found for it in members if (found := self._pick(it, policy))}
        return observed

    def discover(self, cloud: GcpConnection, like: Resource[BucketIAMMemberFields]) -> Iterable[Listed]:
        for binding in self._policy(cloud, like).get("bindings", ()):
            role, condition = binding["role"], binding.get("condition")
            for member in binding.get("members", ()):
                is_theirs = member.startswith(("projectEditor:", "projectOwner:", "projectViewer:"))
                yield Listed(
                    values={"role": role, "member": member} | ({"condition": condition} if condition else {}),
                    name=f"{member.rpartition(':')[2].partition('@')[0]} {role.rpartition('.')[2]}",
                    left_out=MADE_BY_GOOGLE if is_theirs else "",
                )

    def create(self, cloud: GcpConnection, resource: Wanted) -> None:
        grant, policy = Grant.of(resource.values), self._policy(cloud, resource)
        if grant.is_in(policy):
            raise AlreadyExists(f"{grant.member} already has {grant.role} on the bucket {_bucket(resource)}")
        self._write(cloud, resource, grant.added_to(policy))

    def delete(self, cloud: GcpConnection, resource: Wanted, found: Found) -> None:
        try:
            self._write(cloud, resource, Grant.of(resource.values).taken_from(found.raw))
        except NotFound:
            return

    def _policy(self, cloud: GcpConnection, resource: Wanted) -> Values:
        return cloud.storage.call_paying_if_asked(
            "buckets.getIamPolicy",
            _bucket(resource),
            payer=cloud.account,
            optionsRequestedPolicyVersion=_POLICY_VERSION,
        )

    def _write(self, cloud: GcpConnection, resource: Wanted, policy: Values) -> None:
        """The etag makes Google refuse this if the policy has changed since, and the engine starts over."""
        body = {"bindings": policy["bindings"], "etag": policy["etag"], "version": _POLICY_VERSION}
        cloud.storage.call_paying_if_asked(
            "buckets.setIamPolicy", _bucket(resource), payer=cloud.account, body=body
        )

    def _pick(self, resource: Wanted, policy: Values) -> Found | None:
        grant, name = Grant.of(resource.values), self.identify(resource)
        if not grant.is_in(policy):
            return None
        values = {"bucket": _bucket(resource), "member": grant.member, "role": grant.role}
        return Found(
            external_name=name,
            values=values | ({"condition": dict(grant.condition)} if grant.condition else {}),
            status={"etag": policy["etag"], "id": name},
            raw=policy,
        )


def _bucket(resource: Wanted) -> str:
    return str(resource.values.get("bucket") or "")
