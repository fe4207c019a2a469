"""What EC2's kinds share. Some have an id and tags; the rest are entries in one of those."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from trueup.sdk import Found, Listed, Patch, Permissions, Resource, Result, Values
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.kind import AwsKind, F, Problems, given, made_by_aws, tag_list, tag_map

MOST_FILTER_VALUES = 200


@dataclass(frozen=True)
class Noun:
    """One sort of EC2 resource, in the spellings that the API has for it."""

    type: str
    """As in a tag specification and an ARN: `route-table`."""
    prefix: str
    absent: str
    id_key: str
    id_filter: str

    def get(self, ec2: Client, identifier: str) -> Reply | None:
        reply = ec2.find(self._describe, (self.absent,), **{f"{self.id_key}s": [identifier]})
        return next(iter(reply[self._key]), None) if reply else None

    def where(self, ec2: Client, filters: Mapping[str, Sequence[str]]) -> list[Reply]:
        listed = [{"Name": name, "Values": list(values)} for name, values in filters.items()]
        # EC2 pages only when given a size, and may time out on a large account without one.
        return ec2.collect(self._describe, self._key, Filters=listed, PaginationConfig={"PageSize": 100})

    def among(self, ec2: Client, name: str, values: Iterable[str]) -> list[Reply]:
        """By a filter, because a list of ids fails as a whole if one of them is gone."""
        wanted = sorted(set(values))
        return [
            item
            for start in range(0, len(wanted), MOST_FILTER_VALUES)
            for item in self.where(ec2, {name: wanted[start : start + MOST_FILTER_VALUES]})
        ]

    @property
    def _describe(self) -> str:
        return f"describe_{self.type.replace('-', '_')}s"

    @property
    def _key(self) -> str:
        return f"{self.type.title().replace('-', '')}s"


TAGGING = Permissions("ec2:", update="CreateTags DeleteTags")


class TaggedKind(AwsKind[F]):
    """EC2 picks its id. Its marks go into the call that creates it, so that it can always be found."""

    service = "ec2"
    named_by_cloud = True
    noun: ClassVar[Noun]

    @abstractmethod
    def describe(self, ec2: Client, resource: Resource[F], item: Reply) -> Found:
        """All but the region, the tags, the id and the ARN."""

    def modify(self, ec2: Client, resource: Resource[F], patch: Patch) -> None:
        """Make the changes other than to tags."""

    def is_one(self, item: Reply) -> bool:
        """For kinds that share a noun."""
        return True

    def identify(self, resource: Resource[F]) -> str | None:  # type: ignore[override]
        return resource.external_name

    def check(self, resource: Resource[F]) -> Problems:
        yield from super().check(resource)
        name, prefix = resource.external_name, self.noun.prefix
        if name and not re.fullmatch(rf"{prefix}-[0-9a-f]+", name):
            yield "", f"EC2 picks the id, such as {prefix}-0123456789abcdef0, and {name!r} is none"

    def read(self, cloud: Cloud, resource: Resource[F]) -> Found | None:
        item = self.noun.get(self.client(cloud, resource), resource.external_name or "")
        return self._found(cloud, resource, item) if item and self.is_one(item) else None

    def observe(self, cloud: Cloud, resources: Sequence[Resource[F]]) -> Mapping[str, Found]:
        by_id = {it.external_name: it for it in resources if it.external_name}
        items = self.noun.among(self.client(cloud, resources[0]), self.noun.id_filter, by_id) if by_id else []
        return {
            name: self._found(cloud, by_id[name], item)
            for item in items
            if (name := item[self.noun.id_key]) in by_id and self.is_one(item)
        }

    def search(self, cloud: Cloud, like: Resource[F], tags: Mapping[str, str]) -> Sequence[Found]:
        filters = {f"tag:{key}": [value] for key, value in tags.items()}
        return [
            self._found(cloud, like, item)
            for item in self.noun.where(self.client(cloud, like), filters)
            if self.is_one(item) and tags.items() <= tag_map(item.get("Tags")).items()
        ]

    def came_by_itself(self, ec2: Client, item: Reply) -> bool:
        """Whether EC2 made it, with the account or with a VPC."""
        return False

    def discover(self, cloud: Cloud, like: Resource[F]) -> Iterable[Listed]:
        ec2 = self.client(cloud, like)
        for item in self.noun.where(ec2, {}):
            is_shared = item.get("OwnerId", cloud.account) != cloud.account
            reason = "shared by another account" if is_shared else made_by_aws(self.came_by_itself(ec2, item))
            yield Listed(item[self.noun.id_key], name=item.get("GroupName", ""), left_out=reason)

    def update(self, cloud: Cloud, resource: Resource[F], patch: Patch) -> None:
        ec2, ids = self.client(cloud, resource), [patch.found.external_name]
        if patch.tags_to_remove:
            ec2.call("delete_tags", Resources=ids, Tags=[{"Key": key} for key in patch.tags_to_remove])
        if patch.tags_to_set:
            ec2.call("create_tags", Resources=ids, Tags=tag_list(patch.tags_to_set))
        if any(change.path[0] != "tags" for change in patch.changes):
            self.modify(ec2, resource, patch)

    def delete(self, cloud: Cloud, resource: Resource[F], found: Found) -> None:
        operation = f"delete_{self.noun.type.replace('-', '_')}"
        self.client(cloud, resource).find(
            operation, (self.noun.absent,), **{self.noun.id_key: found.external_name}
        )

    def make(self, cloud: Cloud, resource: Resource[F], parameters: Values) -> Result:
        """The one call that creates it, for the nouns whose call is `create_<type>`."""
        noun = self.noun
        reply = self.client(cloud, resource).call(
            f"create_{noun.type.replace('-', '_')}", **given(parameters), **self.tagging(resource)
        )
        item = reply.get(noun.id_key.removesuffix("Id"), reply)
        return Result(external_name=item[noun.id_key])

    def tagging(self, resource: Resource[F]) -> dict[str, Any]:
        specification = {"ResourceType": self.noun.type, "Tags": tag_list(resource.tags)}
        return {"TagSpecifications": [specification]} if resource.tags else {}

    def _found(self, cloud: Cloud, resource: Resource[F], item: Reply) -> Found:
        found, region = self.describe(self.client(cloud, resource), resource, item), self.region(resource)
        owner = item.get("OwnerId") or item.get("GroupOwnerId") or cloud.account
        status = {
            "arn": f"arn:{cloud.partition}:ec2:{region}:{owner}:{self.noun.type}/{found.external_name}",
            "id": found.external_name,
            "ownerId": item.get("OwnerId"),
        }
        return replace(
            found,
            values={**given(found.values), "region": region, "tags": tag_map(item.get("Tags"))},
            status=given({**found.status, **status}),
            uid=found.external_name,
            raw=item,
        )


class EntryKind(AwsKind[F]):
    """An entry in a route table or a security group. Its fields say which, and it has no tags."""

    service = "ec2"
    noun: ClassVar[Noun]
    """What has to be listed to find it."""

    @abstractmethod
    def lookup(self, resource: Resource[F]) -> tuple[str, str]:
        """The filter, and its value, that lists what holds this entry."""

    @abstractmethod
    def pick(self, resource: Resource[F], items: Sequence[Reply]) -> Found | None:
        """The entry among `items`, which may hold others' too."""

    def read(self, cloud: Cloud, resource: Resource[F]) -> Found | None:
        name, value = self.lookup(resource)
        return self._found(resource, self.noun.where(self.client(cloud, resource), {name: [value]}))

    def observe(self, cloud: Cloud, resources: Sequence[Resource[F]]) -> Mapping[str, Found]:
        seen: dict[str, Found] = {}
        for name in sorted({self.lookup(it)[0] for it in resources}):
            alike = [it for it in resources if self.lookup(it)[0] == name]
            items = self.noun.among(self.client(cloud, alike[0]), name, (self.lookup(it)[1] for it in alike))
            seen |= {self.identify(it): found for it in alike if (found := self._found(it, items))}
        return seen

    def _found(self, resource: Resource[F], items: Sequence[Reply]) -> Found | None:
        found = self.pick(resource, items)
        return found and replace(
            found,
            values=given({**found.values, "region": self.region(resource)}),
            status=given({**found.status, "id": found.external_name}),
        )


def at_most_one(values: Values, names: Iterable[str]) -> Problems:
    """A field that is filled by reference is not in `values` yet, so only EC2 can say that one is missing."""
    first, *others = [name for name in names if values.get(name)] or [""]
    for name in others:
        yield name, f"cannot be given beside {first}"
