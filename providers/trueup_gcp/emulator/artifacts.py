"""Artifact Registry's repositories, without what is in them."""

from trueup_gcp.emulator.long_operations import LongOperations
from trueup_gcp.emulator.shapes import DURATION
from trueup_gcp.emulator.standard import Collection, at_most_one, need
from trueup_gcp.emulator.wire import Call, Enum, Json, Labels, Map, invalid, now


def _upstream(**public: int) -> Json:
    return {"customRepository": {"uri": str}, "publicRepository": Enum(**public)}


def _distribution(**bases: int) -> Json:
    return {"publicRepository": {"repositoryBase": Enum(**bases), "repositoryPath": str}}


_UPSTREAMS: Json = {
    "aptRepository": _distribution(DEBIAN=1, UBUNTU=2, DEBIAN_SNAPSHOT=3),
    "commonRepository": {"uri": str},
    "dockerRepository": _upstream(DOCKER_HUB=1),
    "mavenRepository": _upstream(MAVEN_CENTRAL=1),
    "npmRepository": _upstream(NPMJS=1),
    "pythonRepository": _upstream(PYPI=1),
    "yumRepository": _distribution(
        CENTOS=1, CENTOS_DEBUG=2, CENTOS_VAULT=3, CENTOS_STREAM=4, ROCKY=5, EPEL=6
    ),
}
_CLEANUP_POLICY: Json = {
    "action": Enum(DELETE=1, KEEP=2),
    "condition": {
        "newerThan": DURATION,
        "olderThan": DURATION,
        "packageNamePrefixes": [str],
        "tagPrefixes": [str],
        "tagState": Enum(TAGGED=1, UNTAGGED=2, ANY=3),
        "versionNamePrefixes": [str],
    },
    "id": str,
    "mostRecentVersions": {"keepCount": int, "packageNamePrefixes": [str]},
}
REPOSITORY: Json = {
    "cleanupPolicies": Map(_CLEANUP_POLICY),
    "cleanupPolicyDryRun": bool,
    "description": str,
    "dockerConfig": {"immutableTags": bool},
    "format": Enum(DOCKER=1, MAVEN=2, NPM=3, APT=5, YUM=6, PYTHON=8, KFP=9, GO=10, GENERIC=11),
    "kmsKeyName": str,
    "labels": Labels,
    "mavenConfig": {"allowSnapshotOverwrites": bool, "versionPolicy": Enum(RELEASE=1, SNAPSHOT=2)},
    "mode": Enum(STANDARD_REPOSITORY=1, VIRTUAL_REPOSITORY=2, REMOTE_REPOSITORY=3),
    "name": str,
    "remoteRepositoryConfig": {
        **_UPSTREAMS,
        "description": str,
        "disableUpstreamValidation": bool,
        "upstreamCredentials": {
            "usernamePasswordCredentials": {"passwordSecretVersion": str, "username": str}
        },
    },
    "virtualRepositoryConfig": {"upstreamPolicies": [{"id": str, "priority": int, "repository": str}]},
    "vulnerabilityScanningConfig": {"enablementConfig": Enum(INHERITED=1, DISABLED=2)},
}


class Repositories(Collection):
    plural = "repositories"
    shape = REPOSITORY
    names = r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?"
    mutable = (
        "cleanupPolicies cleanupPolicyDryRun description dockerConfig labels"
        " remoteRepositoryConfig.upstreamCredentials virtualRepositoryConfig vulnerabilityScanningConfig"
    )

    def __init__(self, operations: LongOperations) -> None:
        super().__init__()
        self._operations = operations

    def list(self, call: Call) -> Json:
        if call["location"] == "-":
            raise invalid("Repositories are listed in one location at a time.")
        return super().list(call)

    def create(self, call: Call) -> Json:
        """The repository cannot be read until the operation has ended."""
        name = self.name(call, "repositoryId")
        record = self.new(name, call.body) | {"createTime": now()}
        return self._operations.start(name, lambda: self.by_name.update({name: record}))

    def patch(self, call: Call) -> Json:
        self.by_name[self.name(call)] = self.masked(self.get(call), call.body, call.get("updateMask"))
        return self.get(call)

    def delete(self, call: Call) -> Json:
        name = self.get(call)["name"]
        return self._operations.start(name, lambda: self.by_name.pop(name))

    def settled(self, record: Json) -> Json:
        need(record, "format")
        _, project, _, location, _, name = record["name"].split("/")
        record = {"mode": "STANDARD_REPOSITORY"} | record | {"updateTime": now()}
        record["registryUri"] = f"{location}-{record['format'].lower()}.pkg.dev/{project}/{name}"
        for block, only_for in (("dockerConfig", "DOCKER"), ("mavenConfig", "MAVEN")):
            if block in record and record["format"] != only_for:
                raise invalid(f"{block} is only for the format {only_for}.")
        if ("remoteRepositoryConfig" in record) != (record["mode"] == "REMOTE_REPOSITORY"):
            raise invalid("A remote repository, and no other, has a remoteRepositoryConfig.")
        if remote := record.get("remoteRepositoryConfig"):
            at_most_one(remote, *_UPSTREAMS)
            record["remoteRepositoryConfig"] = remote | {"disableUpstreamValidation": False}
        for upstream in record.get("virtualRepositoryConfig", {}).get("upstreamPolicies", ()):
            if upstream.get("repository") not in self.by_name:
                raise invalid("An upstream repository does not exist.")
        for key, policy in record.get("cleanupPolicies", {}).items():
            _check_policy(key, policy)
        return record


def _check_policy(key: str, policy: Json) -> None:
    need(policy, "action", "id")
    at_most_one(policy, "condition", "mostRecentVersions")
    if policy["id"] != key:
        raise invalid("A cleanup policy's id must be its key.")
    if "mostRecentVersions" in policy and policy["action"] != "KEEP":
        raise invalid("mostRecentVersions is only for the action KEEP.")
