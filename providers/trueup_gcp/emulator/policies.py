"""A bucket's IAM policy."""

import base64
import re

from trueup_gcp.emulator.wire import ApiError, Json, invalid, read

_MEMBER = re.compile(
    r"allUsers|allAuthenticatedUsers"
    r"|(deleted:)?(user|group|serviceAccount|domain|project(Owner|Editor|Viewer)|principal|principalSet):\S+"
)
POLICY: Json = {
    "bindings": [
        {
            "condition": {"description": str, "expression": str, "location": str, "title": str},
            "members": [_MEMBER],
            "role": re.compile(r"roles/storage\.\w+|(projects|organizations)/[^/]+/roles/[\w.]+"),
        }
    ],
    "etag": str,
    "kind": str,
    "resourceId": str,
    "version": int,
}


def first_bindings(project: str) -> list[Json]:
    owners = [f"projectEditor:{project}", f"projectOwner:{project}"]
    return [
        {"role": "roles/storage.legacyBucketOwner", "members": owners},
        {"role": "roles/storage.legacyBucketReader", "members": [f"projectViewer:{project}"]},
    ]


def described(bucket: Json, bindings: list[Json], requested_version: int) -> Json:
    version = 3 if _has_conditions(bindings) else 1
    if requested_version < version:
        raise invalid(f"The requested policy version cannot be less than the policy's own, {version}.")
    return {
        "kind": "storage#policy",
        "resourceId": f"projects/_/buckets/{bucket['name']}",
        "version": version,
        "etag": _etag(bucket),
    } | ({"bindings": bindings} if bindings else {})


def accepted(bucket: Json, body: Json) -> list[Json]:
    """The bindings to keep, or a refusal. Without an etag, a policy replaces whatever is there."""
    policy = read(POLICY, body)
    bindings, settings = policy.get("bindings") or [], bucket["iamConfiguration"]
    if policy.get("etag") not in (None, _etag(bucket)):
        raise ApiError(412, "conditionNotMet", "The policy has changed since that etag.")
    if _has_conditions(bindings) and policy.get("version") != 3:
        raise invalid("A policy with conditions must have the version 3.")
    if _has_conditions(bindings) and not settings["uniformBucketLevelAccess"]["enabled"]:
        raise ApiError(412, "conditionNotMet", "To set IAM conditions, enable uniform bucket-level access.")

    for binding in bindings:
        if not (binding.get("role") and binding.get("members")):
            raise invalid("A binding needs a role and a member.")
        if "condition" in binding and not binding["condition"].keys() >= {"expression", "title"}:
            raise invalid("A condition needs a title and an expression.")
        public = {"allUsers", "allAuthenticatedUsers"} & set(binding["members"])
        if public and settings["publicAccessPrevention"] == "enforced":
            raise ApiError(
                412, "conditionNotMet", "No public member, as public access prevention is enforced."
            )
        binding["members"] = sorted({_spelled(member) for member in binding["members"]})
    return bindings


def _spelled(member: str) -> str:
    sort, _, address = member.partition(":")
    return f"{sort}:{address.lower()}" if sort in ("domain", "group", "serviceAccount", "user") else member


def _has_conditions(bindings: list[Json]) -> bool:
    return any("condition" in binding for binding in bindings)


def _etag(bucket: Json) -> str:
    """Any change to the bucket changes it."""
    return base64.b64encode(bucket["metageneration"].encode()).decode()
