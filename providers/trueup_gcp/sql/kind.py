"""What Cloud SQL's kinds have in common: operations, and an odd way of saying "not found"."""

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

from trueup.sdk import (
    Api,
    Busy,
    Denied,
    F,
    Found,
    Immutable,
    Listed,
    Reference,
    Rejected,
    Required,
    Resource,
    Result,
    Unobserved,
    Values,
)
from trueup_gcp.connection import GcpConnection
from trueup_gcp.errors import NotFound, NotRunning
from trueup_gcp.kind import MADE_BY_GOOGLE, GcpKind, name_of

ParentInstance = Annotated[
    str | None,
    Required(always=True),
    Immutable(),
    Reference("sql.gcp/DatabaseInstance", parent=True),
    Api(None),
]
DeletionPolicy = Annotated[Literal["DELETE", "ABANDON"] | None, Unobserved()]


class SqlKind(GcpKind[F]):
    def poll(self, cloud: GcpConnection, resource: Resource[F], operation: str) -> bool:
        try:
            reply = cloud.sql.call(
                "operations.get", project=self.project(cloud, resource), operation=operation
            )
        except NotFound:
            return True
        if reply.get("status") != "DONE":
            return False
        if "error" in reply:
            errors = reply["error"].get("errors", ())
            reasons = "; ".join(f"{e.get('message', 'no reason given')} ({e.get('code')})" for e in errors)
            raise Rejected(f"the Cloud SQL operation {operation} failed: {reasons or 'no reason given'}")
        return True


class InstancePart(SqlKind[F]):
    """A database or a user: it has a name within its instance, and can be read only while that runs."""

    collection: ClassVar[str]
    built_in: ClassVar[str]
    """A pattern for the names of those that come with an instance."""

    @abstractmethod
    def pick(self, resource: Resource[F], project: str, items: Sequence[Values]) -> Found | None:
        """The resource, if it is among these items of its instance."""

    def identify(self, resource: Resource[F]) -> str:
        return f"{instance_of(resource)}/{name_of(resource)}"

    def protection(self, resource: Resource[F]) -> str | None:
        if resource.values.get("deletionPolicy") == "ABANDON":
            return "forProvider.deletionPolicy is ABANDON: remove that to delete it, or orphan it instead"
        return None

    def address(self, cloud: GcpConnection, resource: Resource[F]) -> dict[str, Any]:
        return {"project": self.project(cloud, resource), "instance": instance_of(resource)}

    def read(self, cloud: GcpConnection, resource: Resource[F]) -> Found | None:
        # These lists come from the database server itself, whole and up to date.
        address = self.address(cloud, resource)
        reply = read_from_instance(cloud, f"{self.collection}.list", **address)
        return None if reply is None else self.pick(resource, address["project"], reply.get("items", ()))

    def observe(self, cloud: GcpConnection, resources: Sequence[Resource[F]]) -> Mapping[str, Found]:
        by_instance = defaultdict(list)
        for resource in resources:
            by_instance[self.project(cloud, resource), instance_of(resource)].append(resource)

        observed = {}
        for (project, instance), parts in by_instance.items():
            try:
                reply = cloud.sql.call(f"{self.collection}.list", project=project, instance=instance)
            except (Busy, Denied, Rejected):
                # One stopped or missing instance should not spoil the batch. Direct reads will explain it.
                continue
            for resource in parts:
                if found := self.pick(resource, project, reply.get("items", ())):
                    observed[self.identify(resource)] = found
        return observed

    def discover(self, cloud: GcpConnection, like: Resource[F]) -> Iterable[Listed]:
        for item in cloud.sql.call(f"{self.collection}.list", **self.address(cloud, like)).get("items", ()):
            name, values = item["name"], {"host": item["host"]} if item.get("host") else {}
            reason = MADE_BY_GOOGLE if re.fullmatch(self.built_in, name) else ""
            yield Listed(item.get("iamEmail") or name, values, name=name, left_out=reason)


def instance_of(resource: Resource[Any]) -> str:
    return str(resource.values.get("instance") or "")


def started(operation: Values) -> Result:
    return Result(operation=operation.get("name"))


def read_from_instance(cloud: GcpConnection, method: str, project: str, instance: str) -> Values | None:
    """The reply; None only if the instance is certainly not there.

    Cloud SQL may answer 403 for an instance that does not exist, and "not running" for one that was
    just deleted. Neither proves anything, but a whole list that lacks the instance does.
    """
    try:
        return cloud.sql.call(method, project=project, instance=instance)
    except NotFound:
        return None
    except (Denied, NotRunning):
        if any(item.get("name") == instance for item in cloud.sql.instances(project)):
            raise
        return None
