"""What instances and clusters share: the ways to come into being, linked settings, and the last snapshot."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

from trueup.sdk import FieldChange, Patch, Path, Permissions, Rejected, Resource, Result, Values
from trueup_aws.kind import AwsKind, F, NameRule, Problems, given

IDENTIFIER = NameRule(
    r"(?=.{1,63}$)[A-Za-z](-?[A-Za-z0-9])*",
    "up to 63 letters, digits and single hyphens, with a letter first and no hyphen last",
)

# A feature's switch, and the settings that RDS takes only together with it.
FEATURES = {
    "monitoringInterval": ("monitoringRoleArn",),
    "performanceInsightsEnabled": ("performanceInsightsKmsKeyId", "performanceInsightsRetentionPeriod"),
    "manageMasterUserPassword": ("masterUserSecretKmsKeyId",),
}
DOMAIN = ("domain", "domainAuthSecretArn", "domainDnsIps", "domainFqdn", "domainIamRoleName", "domainOu")

DATABASE_PERMISSIONS = (
    Permissions("rds:", update="AddTagsToResource RemoveTagsFromResource"),
    Permissions("iam:", create="CreateServiceLinkedRole"),
    Permissions(
        "iam:",
        when="customIamInstanceProfile domainIamRoleName monitoringRoleArn s3Import",
        update="PassRole",
    ),
    Permissions("kms:", when="kmsKeyId performanceInsightsKmsKeyId", update="CreateGrant DescribeKey"),
    Permissions("kms:", when="masterUserSecretKmsKeyId", update="CreateGrant Decrypt GenerateDataKey"),
    Permissions("kms:", when="manageMasterUserPassword", update="DescribeKey"),
    Permissions("secretsmanager:", when="manageMasterUserPassword", update="CreateSecret TagResource"),
)


class DatabaseKind(AwsKind[F]):
    """A database with storage and a master user of its own."""

    service = "rds"
    holds_data = True
    name_rule = IDENTIFIER

    password: ClassVar[str]
    sources: ClassVar[tuple[str, ...]]
    """The fields that say what a new one is a copy of."""

    def check(self, resource: Resource[F]) -> Problems:
        yield from super().check(resource)
        values = resource.values
        if values.get("manageMasterUserPassword") and values.get(self.password):
            yield self.password, "cannot be given beside manageMasterUserPassword, which has RDS choose it"
        if values.get("autoGeneratePassword") and not values.get(self.password):
            yield "autoGeneratePassword", f"needs {self.password}, to say where the password is kept"
        snapshot = values.get("finalSnapshotIdentifier")
        if snapshot and not re.fullmatch(r"[A-Za-z](-?[A-Za-z0-9])*", snapshot):
            yield "finalSnapshotIdentifier", "must be letters, digits and single hyphens, with a letter first"
        sources = [name for name in self.sources if values.get(name)]
        for name in sources[1:]:
            yield name, f"cannot be given beside {sources[0]}: a database has one source"

    def protection(self, resource: Resource[F]) -> str | None:
        values, reasons = resource.values, []
        if values.get("deletionProtection"):
            reasons.append("deletionProtection is true; set it to false and let that apply first")
        if not (values.get("skipFinalSnapshot") or values.get("finalSnapshotIdentifier")):
            reasons.append(
                "no last snapshot is named; set finalSnapshotIdentifier, or skipFinalSnapshot: true"
            )
        return ". Also, ".join(reasons) or None

    def orphan_effect(self, resource: Resource[F]) -> str:
        return "still runs, and is still billed"

    def deletion(self, resource: Resource[F], identifier: str) -> dict[str, Any]:
        """The parameters that say what is kept."""
        if reason := self.protection(resource):
            raise Rejected(f"the database {identifier} is not deleted: {reason}")
        values = resource.values
        skip = bool(values.get("skipFinalSnapshot"))
        parameters = {
            "DeleteAutomatedBackups": values.get("deleteAutomatedBackups"),
            "FinalDBSnapshotIdentifier": None if skip else values["finalSnapshotIdentifier"],
            "SkipFinalSnapshot": skip,
        }
        return given(parameters)

    def unfinished(self, resource: Resource[F]) -> tuple[FieldChange, ...]:
        """A restored database has its source's password, until ours is sent."""
        values = resource.values
        restored = values.get("snapshotIdentifier") or values.get("restoreToPointInTime")
        if restored and values.get(self.password) and not (resource.private or {}).get("passwordSent"):
            return (FieldChange(path=(self.password,), old=None, new="(new secret)"),)
        return ()

    def after(self, patch: Patch) -> Result | None:
        return Result(private={"passwordSent": True}) if patch.touches(self.password) else None

    def modifications(self, resource: Resource[F], patch: Patch, extra: Values) -> dict[str, Any]:
        """What changes, and what RDS wants to hear again with it."""
        changes = {**patch.values, **extra, **linked_settings(resource, patch)}
        if patch.touches(*DOMAIN):
            changes |= {name: resource.values.get(name) for name in DOMAIN}
        parameters = self.api.to_api(changes)
        if patch.touches("enabledCloudwatchLogsExports"):
            del parameters["EnableCloudwatchLogsExports"]
            old = set(patch.found.values.get("enabledCloudwatchLogsExports", ()))
            new = set(patch.merged.get("enabledCloudwatchLogsExports", ()))
            parameters["CloudwatchLogsExportConfiguration"] = given(
                {"EnableLogTypes": sorted(new - old), "DisableLogTypes": sorted(old - new)}
            )
        if patch.touches("engineVersion"):
            parameters["AllowMajorVersionUpgrade"] = resource.values.get("allowMajorVersionUpgrade")
        if patch.touches(self.password, "manageMasterUserPassword"):
            parameters["MasterUserPassword"] = resource.secrets.get(self.password)
        return parameters


def linked_settings(resource: Resource[Any], patch: Patch) -> dict[str, Any]:
    changes = {}
    for switch, settings in FEATURES.items():
        insights = switch == "performanceInsightsEnabled" and patch.touches("databaseInsightsMode")
        if insights or patch.touches(switch, *settings):
            on = changes[switch] = patch.merged.get(switch)
            for setting in settings:
                value = resource.values.get(setting) or patch.merged.get(setting)
                changes[setting] = value if on else None
    return changes


def dormant_settings(values: Values) -> set[Path]:
    """Those of the features that are off, which RDS does not report."""
    return {(name,) for switch, settings in FEATURES.items() if not values.get(switch) for name in settings}


def s3_import(block: Values) -> dict[str, Any]:
    return {
        "S3BucketName": block["bucketName"],
        "S3IngestionRoleArn": block["ingestionRole"],
        "S3Prefix": block.get("bucketPrefix"),
        "SourceEngine": block["sourceEngine"],
        "SourceEngineVersion": block["sourceEngineVersion"],
    }


def taken_by(operation: str, parameters: Values) -> dict[str, Any]:
    """Each way to copy a database takes its own part of a create's parameters. The rest follow by update."""
    return {name: value for name, value in given(parameters).items() if name in _inputs()[operation]}


@cache
def _inputs() -> Mapping[str, frozenset[str]]:
    from botocore import xform_name
    from botocore.session import get_session

    model = get_session().get_service_model("rds")
    return {
        xform_name(name): frozenset(model.operation_model(name).input_shape.members)
        for name in model.operation_names
        if name.startswith(("CreateDB", "RestoreDB"))
    }
