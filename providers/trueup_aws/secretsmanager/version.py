"""A secret's value. It is never read back: a staging label of our own tells which version Git's is."""

import base64
from hashlib import sha256
from typing import Annotated, Any

from trueup.sdk import (
    Default,
    Fields,
    Found,
    Immutable,
    Patch,
    Permissions,
    Reference,
    Rejected,
    Required,
    Resource,
    Secret,
    SecretKeyRef,
    Unordered,
)
from trueup_aws.arns import require_local
from trueup_aws.cloud import Cloud
from trueup_aws.kind import AwsKind, Problems, Region, given
from trueup_aws.secretsmanager.secret import ABSENT, secret_in

CURRENT, PREVIOUS = "AWSCURRENT", "AWSPREVIOUS"
MARK = "trueup-"
STRING, BINARY = "secretStringSecretRef", "secretBinarySecretRef"


class VersionFields(Fields):
    unsupported = ("secretStringWoSecretRef", "secretStringWoVersion")

    region: Region = None
    secret_id: Annotated[
        str | None,
        Required(always=True),
        Immutable(),
        Reference("secretsmanager.aws/Secret", "id", parent=True),
    ] = None
    """The secret's name or ARN."""
    secret_string_secret_ref: Annotated[SecretKeyRef | None, Secret(publish=("attribute.secret_string",))] = (
        None
    )
    """The value, as text."""
    secret_binary_secret_ref: Annotated[SecretKeyRef | None, Secret(publish=("attribute.secret_binary",))] = (
        None
    )
    """The value, as bytes written in base64."""
    version_stages: Annotated[list[str] | None, Unordered(), Default(None)] = None
    """The labels that are kept on this version. Left out, a new value becomes `AWSCURRENT`, and a later
    one from a rotation or a person is left in force."""


class SecretVersion(AwsKind[VersionFields]):
    """The value of a secret. A new value makes a new version, which bears the label `trueup-STAGE`.
    Deleting this takes its labels off, except that AWS lets a current value go only with its secret."""

    service = "secretsmanager"
    model = VersionFields
    status_fields = ("arn", "id", "secretArn", "versionId")
    connection_keys = ("attribute.secret_binary", "attribute.secret_string")
    not_listed = "all that it holds is a secret"
    permissions = (
        Permissions(
            "secretsmanager:",
            read="DescribeSecret",
            update="PutSecretValue UpdateSecretVersionStage",
            delete="UpdateSecretVersionStage",
        ),
    )

    def identify(self, resource: Resource[VersionFields]) -> str:
        return f"{secret_in(_secret(resource))}|{_main_stage(resource)}"

    def check(self, resource: Resource[VersionFields]) -> Problems:
        yield from super().check(resource)
        if STRING in resource.values and BINARY in resource.values:
            yield BINARY, f"cannot stand beside {STRING}: a version has one value"
        if any(stage.startswith(MARK) for stage in resource.values.get("versionStages", ())):
            yield "versionStages", f"labels that begin with {MARK} are Trueup's own"

    def destroys_data(self, resource: Resource[VersionFields]) -> bool:
        """AWS discards a version that has no label."""
        return _main_stage(resource) != CURRENT

    def read(self, cloud: Cloud, resource: Resource[VersionFields]) -> Found | None:
        require_local(cloud, self.region(resource), _secret(resource))
        secret = self.client(cloud, resource).find("describe_secret", ABSENT, SecretId=_secret(resource))
        if secret is None:
            return None
        versions = secret.get("VersionIdsToStages") or {}
        holders = {stage: version for version, stages in versions.items() for stage in stages}
        named = (resource.external_name or "").partition("|")[2]
        version = holders.get(_mark(resource), named)
        if STRING not in resource.values and BINARY not in resource.values and not version:
            version = holders.get(_main_stage(resource))
        if version not in versions:
            return None

        arn, name = secret["ARN"], f"{secret['ARN']}|{version}"
        stages = sorted(stage for stage in versions[version] if not stage.startswith(MARK))
        # AWS moves AWSPREVIOUS about by itself.
        if "versionStages" in resource.values and PREVIOUS not in resource.values["versionStages"]:
            stages = [stage for stage in stages if stage != PREVIOUS]
        return Found(
            external_name=name,
            values={"region": self.region(resource), "secretId": _secret(resource), "versionStages": stages},
            status={"arn": arn, "id": name, "secretArn": arn, "versionId": version},
            reset=bool(secret.get("DeletedDate")) or not _removable(resource, versions[version]),
            unreadable=frozenset(() if resource.values.get("versionStages") else {("versionStages",)}),
            raw=holders,
        )

    def create(self, cloud: Cloud, resource: Resource[VersionFields]) -> None:
        self._put(cloud, resource, resource.token)

    def update(self, cloud: Cloud, resource: Resource[VersionFields], patch: Patch) -> None:
        version, holders = patch.found.status["versionId"], patch.found.raw
        if patch.touches(STRING, BINARY):
            # One successor for each version, however often the call is repeated.
            self._put(cloud, resource, sha256(f"after {version}".encode()).hexdigest()[:32])
            return
        before, after = set(patch.found.values["versionStages"]), set(patch.merged.get("versionStages", ()))
        for stage in sorted(after - before):
            self._move(
                cloud, resource, stage, MoveToVersionId=version, RemoveFromVersionId=holders.get(stage)
            )
        for stage in sorted(before - after):
            self._move(cloud, resource, stage, RemoveFromVersionId=version)

    def delete(self, cloud: Cloud, resource: Resource[VersionFields], found: Found) -> None:
        version = found.status["versionId"]
        for stage in _removable(resource, [it for it, holder in found.raw.items() if holder == version]):
            self._move(cloud, resource, stage, RemoveFromVersionId=version)

    def _put(self, cloud: Cloud, resource: Resource[VersionFields], token: str) -> None:
        stages = [*(resource.fields.version_stages or [CURRENT]), _mark(resource)]
        settings = given({"ClientRequestToken": token, "VersionStages": stages, **_value(resource)})
        self.client(cloud, resource).call("put_secret_value", SecretId=_secret(resource), **settings)

    def _move(self, cloud: Cloud, resource: Resource[VersionFields], stage: str, **ends: str | None) -> None:
        self.client(cloud, resource).call(
            "update_secret_version_stage", SecretId=_secret(resource), VersionStage=stage, **given(ends)
        )


def _secret(resource: Resource[VersionFields]) -> str:
    return resource.values.get("secretId") or resource.manifest_name


def _main_stage(resource: Resource[VersionFields]) -> str:
    stages: list[str] = resource.values.get("versionStages") or [CURRENT]
    return CURRENT if CURRENT in stages else min(stages)


def _mark(resource: Resource[VersionFields]) -> str:
    return MARK + _main_stage(resource)


def _removable(resource: Resource[VersionFields], stages: list[str]) -> list[str]:
    """Those that we put there. The mark goes last, so that a deletion that is cut short can go on."""
    ours = [*resource.values.get("versionStages", ()), _mark(resource)]
    return [stage for stage in ours if stage in stages and stage != CURRENT]


def _value(resource: Resource[VersionFields]) -> dict[str, Any]:
    if STRING in resource.secrets:
        return {"SecretString": resource.secrets[STRING]}
    if BINARY not in resource.secrets:
        raise Rejected(f"a SecretVersion needs a value: give {STRING} or {BINARY}")
    try:
        return {"SecretBinary": base64.b64decode("".join(resource.secrets[BINARY].split()), validate=True)}
    except ValueError:
        raise Rejected(f"the secret that {BINARY} names is not base64") from None
