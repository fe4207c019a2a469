"""What AWS kinds share: common fields, the rule for a name, and the API's spelling of fields and tags."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeVar

from trueup.sdk import Api, ApiMapping, Fields, Immutable, Kind, Required, Resource, Tags, Values, Versions
from trueup_aws.cloud import Client, Cloud

F = TypeVar("F", bound=Fields)

Problems = Iterator[tuple[str, str]]

Region = Annotated[str | None, Required(always=True), Immutable(), Api(None)]
TagMap = Annotated[dict[str, str] | None, Tags(), Api(None)]

WORTH_LISTING = 10
"""Fewer are read one by one, since a list has all that the account has."""

TWO_VERSIONS = Versions(cluster=("v1beta1", "v1beta2"), list_shaped=("v1beta1",))


@dataclass(frozen=True)
class NameRule:
    pattern: str
    wording: str

    def allows(self, name: str) -> bool:
        return re.fullmatch(self.pattern, name, re.ASCII) is not None


class AwsKind(Kind[F, Cloud]):
    service: ClassVar[str]

    name_rule: ClassVar[NameRule | None] = None
    name_field: ClassVar[str] = ""
    """The field that gives the name, where one does."""

    @staticmethod
    def spell(field: str) -> str:
        return field[0].upper() + field[1:]

    @property
    def api(self) -> ApiMapping:
        return ApiMapping(self.schema, self.spell)

    def client(self, cloud: Cloud, resource: Resource[F]) -> Client:
        return cloud.client(self.service, self.region(resource))

    def region(self, resource: Resource[F]) -> str:
        return str(resource.values.get("region") or "")

    def identify(self, resource: Resource[F]) -> str:
        return resource.external_name or resource.manifest_name

    def check(self, resource: Resource[F]) -> Problems:
        region = resource.values.get("region")
        if region is not None and not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", region):
            yield "region", f"{region!r} is not the name of a region, such as eu-west-1"
        name = self.identify(resource)
        if name and self.name_rule and not self.name_rule.allows(name):
            yield self.name_path(resource), f"{name!r} is not a possible name: use {self.name_rule.wording}"

    def name_path(self, resource: Resource[F]) -> str:
        """Where a problem with the name is reported."""
        return self.name_field if resource.values.get(self.name_field) else ""


def made_by_aws(is_so: object) -> str:
    """For `Listed.left_out`."""
    return "made by AWS itself" if is_so else ""


def given(parameters: Values) -> dict[str, Any]:
    """Without what is empty, which AWS would refuse. False and 0 stay."""
    return {name: value for name, value in parameters.items() if value not in (None, "", [], {})}


def pruned(parameters: Values) -> dict[str, Any]:
    """Like `given`, at every depth."""

    def within(value: Any) -> Any:
        if isinstance(value, list):
            return [within(item) for item in value]
        return pruned(value) if isinstance(value, Mapping) else value

    return given({name: within(value) for name, value in parameters.items()})


def tag_list(tags: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tag_map(tags: Iterable[Mapping[str, str]] | None) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value") or "" for tag in tags or ()}
