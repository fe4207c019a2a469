"""Databases inside a Cloud SQL instance."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from trueup.sdk import Fields, Found, Patch, Permissions, Resource, Result, Values, without_nulls
from trueup_gcp.comparisons import CharacterSet
from trueup_gcp.connection import GcpConnection
from trueup_gcp.errors import NotFound
from trueup_gcp.kind import Project, name_of
from trueup_gcp.sql.kind import DeletionPolicy, InstancePart, ParentInstance, instance_of, started


class DatabaseFields(Fields):
    charset: Annotated[str | None, CharacterSet()] = None
    """Only MySQL can change it later."""
    collation: Annotated[str | None, CharacterSet()] = None
    """Only MySQL can change it later."""
    deletion_policy: DeletionPolicy = None
    """ABANDON forbids deleting the database, whatever spec.deletionPolicy says."""
    instance: ParentInstance = None
    project: Project = None
    """Defaults to the ProviderConfig's."""


class Database(InstancePart[DatabaseFields]):
    """A database in a Cloud SQL instance."""

    model = DatabaseFields
    collection = "databases"
    holds_data = True
    status_fields = ("id", "selfLink")
    built_in = "information_schema|master|model|msdb|mysql|performance_schema|postgres|sys|tempdb"
    permissions = (
        Permissions("cloudsql.instances.", read="get list"),
        Permissions(
            "cloudsql.databases.", read="list", create="create", update="get update", delete="delete"
        ),
    )

    def check(self, resource: Resource[DatabaseFields]) -> Iterator[tuple[str, str]]:
        if not re.fullmatch(r"(?!\.+$)[^/\\?#%]{1,128}", name_of(resource)):
            yield "", "a database's name may have at most 128 characters, and none of / \\ ? # %"

    def orphan_effect(self, resource: Resource[DatabaseFields]) -> str:
        return f"keeps its data for as long as the instance {instance_of(resource)} exists"

    def pick(self, resource: Resource[DatabaseFields], project: str, items: Sequence[Values]) -> Found | None:
        name, instance = name_of(resource), instance_of(resource)
        item = next((item for item in items if item.get("name") == name), None)
        if item is None:
            return None
        return Found(
            external_name=name,
            values=self.mapping.from_api(item) | {"instance": instance, "project": project},
            status={
                "id": f"projects/{project}/instances/{instance}/databases/{name}",
                "selfLink": item.get("selfLink", ""),
            },
        )

    def create(self, cloud: GcpConnection, resource: Resource[DatabaseFields]) -> Result:
        body = self.mapping.to_api(without_nulls(resource.values)) | {"name": name_of(resource)}
        return started(cloud.sql.call("databases.insert", body, **self.address(cloud, resource)))

    def update(self, cloud: GcpConnection, resource: Resource[DatabaseFields], patch: Patch) -> Result | None:
        body = self.mapping.to_api(without_nulls(patch.values))
        if not body:
            return None
        address = self.address(cloud, resource)
        return started(cloud.sql.call("databases.patch", body, database=name_of(resource), **address))

    def delete(self, cloud: GcpConnection, resource: Resource[DatabaseFields], found: Found) -> Result | None:
        self.refuse_if_protected(resource)
        address = self.address(cloud, resource)
        try:
            return started(cloud.sql.call("databases.delete", database=name_of(resource), **address))
        except NotFound:
            return None
