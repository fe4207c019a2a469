"""Artifact Registry's repositories."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from trueup.sdk import Found, Patch, Permissions, Resource, Unique, Values, get_path, with_path
from trueup_gcp.artifact.fields import RepositoryFields
from trueup_gcp.comparisons import age_in_seconds
from trueup_gcp.standard import StandardKind

Repository = Resource[RepositoryFields]

_REMOTE = "remoteRepositoryConfig"
_NO_VALIDATION = (_REMOTE, "disableUpstreamValidation")
_MODES = {_REMOTE: "REMOTE_REPOSITORY", "virtualRepositoryConfig": "VIRTUAL_REPOSITORY"}
_STATUS_AS_IT_COMES = ("createTime", "registryUri", "updateTime")


class RegistryRepository(StandardKind[RepositoryFields]):
    """An Artifact Registry repository. Deleting it deletes every package in it."""

    model = RepositoryFields
    collection = "artifactregistry.repositories"
    location_field = "location"
    name_pattern = r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?"
    name_rule = "at most 63 lower-case letters, digits and -, from a letter to a letter or digit"
    unique = Unique.IN_REGION
    holds_data = True
    status_fields = (*_STATUS_AS_IT_COMES, "effectiveLabels", "id", "name")
    region_field = "location"
    permissions = (
        Permissions(
            "artifactregistry.repositories.",
            read="get list",
            create="create",
            update="update",
            delete="delete",
        ),
    )

    def check(self, resource: Repository) -> Iterator[tuple[str, str]]:
        yield from super().check(resource)
        for block, mode in _MODES.items():
            if block in resource.values and resource.values.get("mode") != mode:
                yield block, f"needs `mode: {mode}`"

        policies = resource.values.get("cleanupPolicies") or []
        names = [policy.get("id") for policy in policies]
        for name, policy in zip(names, policies, strict=True):
            if names.count(name) > 1:
                yield "cleanupPolicies", f"two policies have the id {name}"
                return
            if policy.get("action") == "DELETE" and not any((policy.get("condition") or {}).values()):
                yield "cleanupPolicies", f"{name} has no condition, and so would delete every version"

    def orphan_effect(self, resource: Repository) -> str:
        deletes = any(it.get("action") == "DELETE" for it in resource.values.get("cleanupPolicies") or ())
        if deletes and not resource.values.get("cleanupPolicyDryRun"):
            return "is still billed for its packages, and its cleanup policies still delete some"
        return "keeps its packages, and is still billed for them"

    def mask(self, patch: Patch) -> list[str]:
        # Nothing else of an upstream can change.
        return [f"{name}.upstreamCredentials" if name == _REMOTE else name for name in super().mask(patch)]

    def to_api(self, values: Values, resource: Repository, project: str) -> dict[str, Any]:
        body = self.mapping.to_api(values)
        if "format" in body:
            body["format"] = body["format"].upper()
        if "cleanupPolicies" in body:
            body["cleanupPolicies"] = {it["id"]: _policy_to_api(it) for it in body["cleanupPolicies"]}
        if _REMOTE in body and get_path(resource.values, _NO_VALIDATION):
            body = with_path(body, _NO_VALIDATION, True)
        return body

    def from_api(self, reply: Values) -> Values:
        policies = [
            {**policy, "id": name} for name, policy in sorted(reply.get("cleanupPolicies", {}).items())
        ]
        return {**reply, "cleanupPolicies": policies or None}

    def describe(self, found: Found, resource: Repository) -> Found:
        status = {name: found.raw.get(name) for name in _STATUS_AS_IT_COMES}
        return replace(found, status={**found.status, **status, "name": found.external_name})


def _policy_to_api(policy: Values) -> Values:
    if "condition" not in policy:
        return policy
    condition = {"tagState": "ANY", **policy["condition"]}
    for name in ("newerThan", "olderThan"):
        if condition.get(name):
            condition[name] = f"{age_in_seconds(condition[name])}s"
    return {**policy, "condition": condition}
