"""Cloud Storage buckets."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from trueup.sdk import (
    Busy,
    Denied,
    Found,
    Listed,
    Patch,
    Permissions,
    Rejected,
    Resource,
    Unique,
    Values,
    Versions,
    get_path,
    with_path,
    without_nulls,
)
from trueup_gcp.connection import GcpConnection
from trueup_gcp.errors import Conflict, NotFound
from trueup_gcp.kind import GcpKind, name_of
from trueup_gcp.storage.bucket_fields import BucketFields
from trueup_gcp.storage.lifecycle import check_rule, rule_from_api, rule_to_api

OBJECTS_PER_DELETE = 100

_RULES = ("lifecycle", "rule")
_SOFT_DELETE = ("softDeletePolicy", "retentionDurationSeconds")
# Blocks that cannot exist without one of their fields, and so go when it does.
_ESSENTIAL = (("logging", "logBucket"), ("retentionPolicy", "retentionPeriod"))


class Bucket(GcpKind[BucketFields]):
    """A Cloud Storage bucket."""

    model = BucketFields
    versions = Versions(
        cluster=("v1beta1", "v1beta2", "v1beta3"), namespaced=("v1beta1", "v1beta2"), list_shaped=("v1beta1",)
    )
    unique = Unique.EVERYWHERE
    status_fields = ("effectiveLabels", "id", "projectNumber", "selfLink", "timeCreated", "updated", "url")
    region_field = "location"
    permissions = (
        Permissions("storage.buckets.", read="get list", create="create", update="update", delete="delete"),
        Permissions("storage.buckets.", when="enableObjectRetention", create="enableObjectRetention"),
        Permissions("storage.buckets.", when="ipFilter", read="getIpFilter", update="setIpFilter"),
        Permissions("storage.buckets.", when="publicAccessPrevention", update="setIamPolicy"),
        Permissions("storage.objects.", when="forceDestroy", delete="delete list"),
        Permissions("serviceusage.services.", when="requesterPays", read="use"),
    )

    def check(self, resource: Resource[BucketFields]) -> Iterator[tuple[str, str]]:
        if problem := _name_problem(name_of(resource)):
            yield "", f"a bucket's name {problem}"
        yield from self.check_labels(resource)
        for number, rule in enumerate(resource.values.get("lifecycleRule") or (), start=1):
            for path, message in check_rule(rule):
                yield "lifecycleRule", f"rule {number}, {path}: {message}"
        regions = get_path(resource.values, ("customPlacementConfig", "dataLocations")) or ()
        if any(region != region.upper() for region in regions):
            yield "customPlacementConfig.dataLocations", "must be in capitals, as Google reports them"

    def destroys_data(self, resource: Resource[BucketFields]) -> bool:
        return resource.values.get("forceDestroy") is True

    def orphan_effect(self, resource: Resource[BucketFields]) -> str:
        rules = resource.values.get("lifecycleRule") or ()
        if any(get_path(rule, ("action", "type")) == "Delete" for rule in rules):
            return "is still billed for its objects, and its lifecycle rules still delete some"
        return "keeps its objects, and is still billed for them"

    def read(self, cloud: GcpConnection, resource: Resource[BucketFields]) -> Found | None:
        name, project = name_of(resource), self.project(cloud, resource)
        try:
            reply = cloud.storage.call_paying_if_asked("buckets.get", name, payer=project)
        except NotFound:
            return None
        except Denied as error:
            raise Denied(f"{error}; bucket names are global, so {name} may be someone else's") from None

        number = cloud.storage.project_number(project)
        if number is not None and reply.get("projectNumber") == number:
            return self._found(project, reply)
        if resource.external_name and not resource.values:
            # Asked for by name alone, as for a member's sake, which has no project of its own.
            return self._found(None, reply)
        raise Rejected(
            f"the bucket {name} exists, but not in the project {project}:"
            " point the manifest at the project that has it, or choose another name"
        )

    def observe(
        self, cloud: GcpConnection, resources: Sequence[Resource[BucketFields]]
    ) -> Mapping[str, Found]:
        if not resources:
            return {}
        project, names = self.project(cloud, resources[0]), {name_of(resource) for resource in resources}
        return {
            item["name"]: self._found(project, item)
            for item in cloud.storage.buckets(project)
            if item["name"] in names
        }

    def search(
        self, cloud: GcpConnection, like: Resource[BucketFields], tags: Mapping[str, str]
    ) -> Sequence[Found]:
        project = self.project(cloud, like)
        return self.tagged((self._found(project, item) for item in cloud.storage.buckets(project)), tags)

    def discover(self, cloud: GcpConnection, like: Resource[BucketFields]) -> Iterable[Listed]:
        return [Listed(item["name"]) for item in cloud.storage.buckets(self.project(cloud, like))]

    def create(self, cloud: GcpConnection, resource: Resource[BucketFields]) -> None:
        cloud.storage.call(
            "buckets.insert",
            body=without_nulls(self._body(without_nulls(resource.values))) | {"name": name_of(resource)},
            project=self.project(cloud, resource),
            enableObjectRetention="true" if resource.values.get("enableObjectRetention") else None,
        )

    def update(self, cloud: GcpConnection, resource: Resource[BucketFields], patch: Patch) -> None:
        body = self._body(self.changes(patch))
        for block, field in _ESSENTIAL:
            if block in body and not get_path(patch.merged, (block, field)):
                body[block] = None
        if "ipFilter" in body:
            # Google checks a filter as a whole, and wants its mode with every change.
            body["ipFilter"] = (
                self._body({"ipFilter": {"mode": "Disabled"} | patch.merged["ipFilter"]})["ipFilter"]
                | body["ipFilter"]
            )
        if body:
            cloud.storage.call(
                "buckets.patch",
                name_of(resource),
                body=body,
                ifMetagenerationMatch=patch.found.raw["metageneration"],
                userProject=_payer(patch.found),
            )

    def delete(self, cloud: GcpConnection, resource: Resource[BucketFields], found: Found) -> None:
        name, force = name_of(resource), self.destroys_data(resource)
        try:
            if force and not _delete_some_objects(cloud, name, _payer(found)):
                return
            version = found.raw["metageneration"]
            cloud.storage.call(
                "buckets.delete", name, ifMetagenerationMatch=version, userProject=_payer(found)
            )
        except NotFound:
            return
        except Conflict as error:
            if force:
                raise Busy(str(error)) from None
            raise Rejected(
                f"{error}; empty it, or apply the manifest with `forceDestroy: true` first"
            ) from None

    def _body(self, values: Values) -> dict[str, Any]:
        body = self.mapping.to_api(values)
        if "cors" in values:
            body["cors"] = without_nulls(body["cors"] or [])
        if "lifecycleRule" in values:
            body = with_path(body, _RULES, [rule_to_api(rule) for rule in values["lifecycleRule"] or ()])
        if (seconds := get_path(body, _SOFT_DELETE)) is not None:
            # The API writes its 64-bit numbers as strings.
            body = with_path(body, _SOFT_DELETE, str(seconds))
        return body

    def _found(self, project: str | None, reply: Values) -> Found:
        rules = [rule_from_api(rule) for rule in get_path(reply, _RULES) or ()]
        values = self.mapping.from_api(with_path(reply, _RULES, rules or None))
        values |= {"project": project} if project else {}
        values["enableObjectRetention"] = get_path(reply, ("objectRetention", "mode")) == "Enabled"
        # A bucket without this policy has soft delete off, which is not the default for a new one.
        values["softDeletePolicy"] = values.get("softDeletePolicy") or {"retentionDurationSeconds": 0}
        if values.get("publicAccessPrevention") == "unspecified":
            values["publicAccessPrevention"] = "inherited"

        name = reply["name"]
        status = {field: reply.get(field) for field in ("selfLink", "timeCreated", "updated")} | {
            "effectiveLabels": reply.get("labels"),
            "id": name,
            "projectNumber": int(reply["projectNumber"]),
            "url": f"gs://{name}",
        }
        return Found(
            external_name=name,
            values=values,
            status=without_nulls(status),
            uid=reply.get("timeCreated"),
            raw=reply,
        )


def _delete_some_objects(cloud: GcpConnection, bucket: str, payer: str | None) -> bool:
    """Whether those were the last. A large bucket takes many calls, and so never ties a worker up."""
    page = cloud.storage.call(
        "objects.list", bucket, versions="true", maxResults=OBJECTS_PER_DELETE, userProject=payer
    )
    for item in page.get("items", ()):
        with suppress(NotFound):
            cloud.storage.call(
                "objects.delete", bucket, item["name"], generation=item["generation"], userProject=payer
            )
    return not page.get("nextPageToken")


def _payer(found: Found) -> str | None:
    """Naming a project to bill takes a permission, so it is done only where the bucket asks for it."""
    return found.values.get("project") if found.values.get("requesterPays") else None


def _name_problem(name: str) -> str | None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]+[a-z0-9]", name):
        return (
            "must be 3 or more lower-case letters, digits, - _ and dots, with a letter or digit at each end"
        )
    if len(name) > 222 or not all(0 < len(part) <= 63 for part in name.split(".")):
        return "may have 63 characters, or 222 if dots divide it into parts of 1 to 63"
    if re.fullmatch(r"\d+(\.\d+){3}", name):
        return "may not look like an IP address"
    if name.startswith("goog") or "google" in name:
        return "may not start with goog or contain google"
    return None
