"""A kind whose API keeps to Google's standard methods: get, list, create, patch by mask, and delete."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, ClassVar

from trueup.sdk import (
    F,
    Found,
    Listed,
    Patch,
    Rejected,
    Resource,
    Result,
    Values,
    Versions,
    without_nulls,
)
from trueup_gcp.blocks import check_choices, settled
from trueup_gcp.connection import GcpConnection
from trueup_gcp.errors import NotFound
from trueup_gcp.kind import GcpKind, name_of

_MAPS = ("attributes", "labels", "parameters", "redisConfigs")


class StandardKind(GcpKind[F]):
    versions = Versions(cluster=("v1beta1", "v1beta2"), list_shaped=("v1beta1",))

    collection: ClassVar[str]
    """As in `redis.instances`."""
    location_field: ClassVar[str | None] = None
    """The field that says where it is, unless its API is global."""
    name_pattern: ClassVar[str]
    name_rule: ClassVar[str]

    def describe(self, found: Found, resource: Resource[F]) -> Found:
        """Add the status, and whatever else the mapping cannot take from the reply, which is `found.raw`."""
        return found

    def to_api(self, values: Values, resource: Resource[F], project: str) -> dict[str, Any]:
        return self.mapping.to_api(values)

    def from_api(self, reply: Values) -> Values:
        """The reply, reshaped where the mapping cannot follow it."""
        return reply

    def mask(self, patch: Patch) -> list[str]:
        return list(dict.fromkeys(str(change.path[0]) for change in patch.changes))

    def region(self, resource: Resource[F]) -> str:
        return str(resource.values.get(self.location_field) or "") if self.location_field else ""

    def check(self, resource: Resource[F]) -> Iterator[tuple[str, str]]:
        if not re.fullmatch(self.name_pattern, name_of(resource)):
            yield "", f"{name_of(resource)!r} must be {self.name_rule}"
        yield from self.check_labels(resource)
        yield from check_choices(self.schema, resource.values)

    def parent(self, project: str, location: str) -> str:
        """These go into the URL, where `shop#old` could come to mean `shop`."""
        if not re.fullmatch(r"[a-z0-9][a-z0-9.:-]*", project):
            raise Rejected(f"{project!r} cannot be the id of a project")
        if self.location_field is None:
            return f"projects/{project}"
        if not re.fullmatch(r"[a-z0-9-]+", location):
            raise Rejected(f"{self.location_field} must be one such as europe-west1, not {location!r}")
        return f"projects/{project}/locations/{location}"

    def path(self, cloud: GcpConnection, resource: Resource[F]) -> str:
        if not re.fullmatch(self.name_pattern, name_of(resource)):
            raise Rejected(f"{name_of(resource)!r} must be {self.name_rule}")
        parent = self.parent(self.project(cloud, resource), self.region(resource))
        return f"{parent}/{self.collection.partition('.')[2]}/{name_of(resource)}"

    def read(self, cloud: GcpConnection, resource: Resource[F]) -> Found | None:
        try:
            reply = cloud.collection(self.collection).get(self.path(cloud, resource))
        except NotFound:
            return None
        return self._found(cloud, resource, reply)

    def observe(self, cloud: GcpConnection, resources: Sequence[Resource[F]]) -> Mapping[str, Found]:
        by_name = {name_of(resource): resource for resource in resources}
        items = self._list(cloud, resources[0]) if resources else ()
        return {
            name: self._found(cloud, by_name[name], item)
            for item in items
            if (name := item["name"].rpartition("/")[2]) in by_name
        }

    def search(self, cloud: GcpConnection, like: Resource[F], tags: Mapping[str, str]) -> Sequence[Found]:
        return self.tagged((self._found(cloud, like, item) for item in self._list(cloud, like)), tags)

    def discover(self, cloud: GcpConnection, like: Resource[F]) -> Iterable[Listed]:
        return [Listed(item["name"].rpartition("/")[2]) for item in self._list(cloud, like)]

    def create(self, cloud: GcpConnection, resource: Resource[F]) -> Result | None:
        body = self._body(cloud, resource, resource.values)
        return started(cloud.collection(self.collection).create(self.path(cloud, resource), body))

    def update(self, cloud: GcpConnection, resource: Resource[F], patch: Patch) -> Result | None:
        mask = self.mask(patch)
        values = settled(self.schema, patch.merged, resource.values, patch.values)
        masked = {path.partition(".")[0] for path in mask}
        body = self._body(cloud, resource, {name: values[name] for name in masked & values.keys()})
        reply = cloud.collection(self.collection).patch(self.path(cloud, resource), body, mask)
        return started(reply, deferred=patch.values.keys() - masked)

    def delete(self, cloud: GcpConnection, resource: Resource[F], found: Found) -> Result | None:
        self.refuse_if_protected(resource)
        try:
            return started(cloud.collection(self.collection).delete(self.path(cloud, resource)))
        except NotFound:
            return None

    def poll(self, cloud: GcpConnection, resource: Resource[F], operation: str) -> bool:
        try:
            reply = cloud.collection(self.collection).operation(operation)
        except NotFound:
            return True
        if "error" in reply:
            reason = reply["error"].get("message", "no reason given")
            raise Rejected(f"the operation {operation.rpartition('/')[2]} failed: {reason}")
        return bool(reply.get("done"))

    def _list(self, cloud: GcpConnection, like: Resource[F]) -> Iterator[Values]:
        parent = self.parent(self.project(cloud, like), self.region(like))
        return cloud.collection(self.collection).list(parent)

    def _body(self, cloud: GcpConnection, resource: Resource[F], values: Values) -> Values:
        body: Values = _without_blanks(
            self.to_api(without_nulls(values), resource, self.project(cloud, resource))
        )
        return body

    def _found(self, cloud: GcpConnection, resource: Resource[F], reply: Values) -> Found:
        values, unreadable = self.decode(self.from_api(reply))
        parts = reply["name"].split("/")
        values["project"] = self.project(cloud, resource)
        if self.location_field:
            values[self.location_field] = parts[3]
        found = Found(
            external_name=parts[-1],
            values=values,
            status={"id": reply["name"], "effectiveLabels": reply.get("labels")},
            uid=reply.get("createTime"),
            unreadable=unreadable,
            raw=reply,
        )
        found = self.describe(found, resource)
        return replace(found, status=without_nulls(found.status))


def started(reply: Values, deferred: Set[str] = frozenset()) -> Result | None:
    """Some writes answer with an operation, and the rest with the resource itself."""
    name = reply.get("name", "")
    operation = name if name.split("/")[-2:-1] == ["operations"] else None
    return Result(operation=operation, deferred=frozenset(deferred)) if operation or deferred else None


def _without_blanks(body: Any) -> Any:
    """To these APIs an empty string is no value, but it is no valid duration or time either."""
    if isinstance(body, list):
        return [_without_blanks(item) for item in body]
    if not isinstance(body, dict):
        return body
    return {
        name: value if name in _MAPS else _without_blanks(value)
        for name, value in body.items()
        if value != ""
    }
