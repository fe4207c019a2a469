"""What all of Google Cloud's kinds have in common."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from trueup.sdk import (
    Api,
    ApiMapping,
    F,
    Found,
    Immutable,
    Kind,
    Patch,
    Path,
    Rejected,
    Resource,
    Unique,
    Values,
    format_path,
    get_path,
    with_path,
    without_nulls,
)
from trueup_gcp.connection import GcpConnection

Project = Annotated[str | None, Immutable(), Api(None)]

MADE_BY_GOOGLE = "made by Google itself"

_MOST_LABELS = 62
"""Google allows 64, and the marks of ownership take two."""


class GcpKind(Kind[F, GcpConnection]):
    unique = Unique.IN_ACCOUNT

    @property
    def mapping(self) -> ApiMapping:
        return ApiMapping(self.schema)

    def account(self, resource: Resource[F]) -> str | None:
        return resource.values.get("project") or None

    def project(self, cloud: GcpConnection, resource: Resource[F]) -> str:
        if project := self.account(resource) or cloud.account:
            return project
        raise Rejected("no project is known: set forProvider.project, or projectID in a ProviderConfig")

    def changes(self, patch: Patch) -> dict[str, Any]:
        """`patch.values`, with labels only ever named one by one: a null for the map would drop others'."""
        path = self.schema.tags_path
        if path is None or not patch.touches(format_path(path)):
            return patch.values
        labels = dict.fromkeys(patch.tags_to_remove) | patch.tags_to_set
        values: dict[str, Any] = with_path(patch.values, path, labels)
        return values

    def decode(self, reply: Values) -> tuple[dict[str, Any], frozenset[Path]]:
        """A reply's fields, and the paths of those that hold an enum value with no known name."""
        values = self.mapping.from_api(reply)
        unreadable = frozenset(
            path
            for path, field in self.schema.walk()
            if field.scalar is str and isinstance(get_path(values, path), int)
        )
        for path in unreadable:
            values = with_path(values, path, None)
        return without_nulls(values), unreadable

    def refuse_if_protected(self, resource: Resource[F]) -> None:
        if protection := self.protection(resource):
            raise Rejected(protection)

    def tagged(self, found: Iterable[Found], tags: Mapping[str, str]) -> list[Found]:
        path = self.schema.tags_path or ()
        return [it for it in found if tags.items() <= (get_path(it.values, path) or {}).items()]

    def check_labels(self, resource: Resource[F]) -> Iterator[tuple[str, str]]:
        path = format_path(self.schema.tags_path or ())
        if len(resource.tags) > _MOST_LABELS:
            yield path, f"has {len(resource.tags)} labels, and there is room for {_MOST_LABELS}"
        rule = "at most 63 lower-case letters, digits, - and _"
        for key, value in resource.tags.items():
            if not (key[:1].isalpha() and _fits_a_label(key)):
                yield path, f"the key {key!r} must start with a letter, and have {rule}"
            elif value and not _fits_a_label(value):
                yield path, f"the value of {key!r} must have {rule}"


def name_of(resource: Resource[Any]) -> str:
    """The resource's own name in the cloud, without its parent's."""
    return resource.external_name or resource.manifest_name


def _fits_a_label(text: str) -> bool:
    return bool(re.fullmatch(r"[\w-]{1,63}", text)) and text == text.lower()
