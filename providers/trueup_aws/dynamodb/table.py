"""The table itself."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, ClassVar

from trueup.sdk import (
    ApiMapping,
    Busy,
    Found,
    Listed,
    Patch,
    Path,
    Permissions,
    Rejected,
    Resource,
    Result,
    Values,
    get_path,
    schema_of,
)
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.dynamodb import fields, shapes
from trueup_aws.dynamodb.fields import SOURCES, Recovery, TableFields
from trueup_aws.dynamodb.steps import steps
from trueup_aws.kind import TWO_VERSIONS, AwsKind, NameRule, Problems, given, tag_list, tag_map

ABSENT = ("ResourceNotFoundException",)
WORKING = ("CREATING", "UPDATING", "DELETING", "ENABLING", "DISABLING", "ARCHIVING")


class Table(AwsKind[TableFields]):
    """A DynamoDB table."""

    service = "dynamodb"
    model = TableFields
    versions = TWO_VERSIONS
    holds_data = True
    name_rule = NameRule(r"[\w.-]{3,255}", "3 to 255 letters, digits and any of _.-")
    status_fields = ("arn", "id", "streamArn", "streamLabel")
    usual: ClassVar[Values] = {
        "pointInTimeRecovery.enabled": False,
        "serverSideEncryption.enabled": False,
        "globalSecondaryIndex.readCapacity": 0,
        "globalSecondaryIndex.writeCapacity": 0,
    }
    permissions = (
        Permissions(
            "dynamodb:",
            read="DescribeContinuousBackups DescribeTable DescribeTimeToLive ListTagsOfResource",
            create="CreateTable",
            update="TagResource UntagResource UpdateContinuousBackups UpdateTable UpdateTimeToLive",
            delete="DeleteTable",
            discover="ListTables",
        ),
        Permissions(
            "dynamodb:",
            when="restoreBackupArn restoreSourceName restoreSourceTableArn",
            create=(
                "BatchWriteItem DeleteItem GetItem PutItem Query RestoreTableFromBackup"
                " RestoreTableToPointInTime Scan UpdateItem"
            ),
        ),
        Permissions("kms:", when="serverSideEncryption.kmsKeyArn", update="CreateGrant Decrypt DescribeKey"),
    )

    def check(self, resource: Resource[TableFields]) -> Problems:
        yield from super().check(resource)
        yield from fields.problems(resource.values)

    def protection(self, resource: Resource[TableFields]) -> str | None:
        if resource.values.get("deletionProtectionEnabled"):
            return "deletionProtectionEnabled is on; set it to false and let that apply first"
        return None

    def orphan_effect(self, resource: Resource[TableFields]) -> str:
        return "is still billed"

    def read(self, cloud: Cloud, resource: Resource[TableFields]) -> Found | None:
        client, name = self.client(cloud, resource), self.identify(resource)
        reply = client.find("describe_table", ABSENT, TableName=name)
        if reply is None:
            return None
        table = reply["Table"]
        if table["TableStatus"] == "DELETING":
            # Its tags go before it does, and it would pass for someone else's.
            raise Busy(f"the table {name} is being deleted")

        values = {**shapes.values_of(table, resource.values), "region": self.region(resource)}
        # Until a new table is active, the other calls do not find it.
        is_new = table["TableStatus"] == "CREATING"
        values |= {"tags": {}} if is_new else _settings(client, name, table["TableArn"])
        work = _work(table)
        stream = {"streamArn": table.get("LatestStreamArn"), "streamLabel": table.get("LatestStreamLabel")}
        return Found(
            external_name=name,
            values=values,
            status=given(
                {"arn": table["TableArn"], "id": name, **(stream if values["streamEnabled"] else {})}
            ),
            uid=table.get("TableId"),
            ready=table["TableStatus"] in ("ACTIVE", "UPDATING"),
            busy=bool(work),
            state=work or table["TableStatus"],
            unreadable=_meaningless(resource, values),
            raw=table,
        )

    def discover(self, cloud: Cloud, like: Resource[TableFields]) -> Iterable[Listed]:
        return map(Listed, self.client(cloud, like).collect("list_tables", "TableNames"))

    def redundant(self, values: Values) -> Iterable[str]:
        # DynamoDB raises it by itself, and to ask for it is billed.
        return ["warmThroughput", "globalSecondaryIndex.warmThroughput"]

    def create(self, cloud: Cloud, resource: Resource[TableFields]) -> None:
        client, name, values = self.client(cloud, resource), self.identify(resource), resource.values
        settings = shapes.new_table(values)
        if not any(values.get(source) for source in SOURCES):
            if not (values.get("hashKey") and values.get("attribute")):
                raise Rejected("a new table needs hashKey and attribute, unless it is restored")
            client.call(
                "create_table", TableName=name, **given({**settings, "Tags": tag_list(resource.tags)})
            )
            return

        # A restore takes no tags. The rest arrives through `update`.
        restore = {"TargetTableName": name, "SSESpecificationOverride": settings.get("SSESpecification")}
        if backup := values.get("restoreBackupArn"):
            client.call("restore_table_from_backup", BackupArn=backup, **given(restore))
            return
        moment = values.get("restoreDateTime")
        restore |= {
            "RestoreDateTime": moment and datetime.fromisoformat(moment),
            "SourceTableArn": values.get("restoreSourceTableArn"),
            "SourceTableName": values.get("restoreSourceName"),
            "UseLatestRestorableTime": values.get("restoreToLatestTime") or None,
        }
        client.call("restore_table_to_point_in_time", **given(restore))

    def update(self, cloud: Cloud, resource: Resource[TableFields], patch: Patch) -> Result:
        client, name, arn = self.client(cloud, resource), self.identify(resource), patch.found.status["arn"]
        if patch.tags_to_remove:
            client.call("untag_resource", ResourceArn=arn, TagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            client.call("tag_resource", ResourceArn=arn, Tags=tag_list(patch.tags_to_set))
        series = list(steps(patch))
        if patch.touches("pointInTimeRecovery"):
            recovery = patch.merged["pointInTimeRecovery"]
            mapping = ApiMapping(schema_of(Recovery), self.spell)
            specification = mapping.to_api(recovery if recovery["enabled"] else {"enabled": False})
            client.call(
                "update_continuous_backups", TableName=name, PointInTimeRecoverySpecification=specification
            )
        if patch.touches("ttl"):
            _change_expiry(client, name, patch)
        if series:
            client.call("update_table", TableName=name, **series[0].request)
        return Result(deferred=frozenset(field for step in series[1:] for field in step.fields))

    def delete(self, cloud: Cloud, resource: Resource[TableFields], found: Found) -> None:
        self.client(cloud, resource).find("delete_table", ABSENT, TableName=found.external_name)


def _settings(client: Client, name: str, arn: str) -> dict[str, Any]:
    """What DescribeTable leaves out."""
    backups = client.call("describe_continuous_backups", TableName=name)["ContinuousBackupsDescription"]
    recovery = backups.get("PointInTimeRecoveryDescription") or {}
    expiry = client.call("describe_time_to_live", TableName=name).get("TimeToLiveDescription") or {}
    return {
        "pointInTimeRecovery": given(
            {
                "enabled": recovery.get("PointInTimeRecoveryStatus") == "ENABLED",
                "recoveryPeriodInDays": recovery.get("RecoveryPeriodInDays"),
            }
        ),
        "tags": tag_map(client.collect("list_tags_of_resource", "Tags", ResourceArn=arn)),
        "ttl": given(
            {
                "enabled": expiry.get("TimeToLiveStatus") in ("ENABLED", "ENABLING"),
                "attributeName": expiry.get("AttributeName"),
            }
        ),
    }


def _work(table: Reply) -> str:
    """What DynamoDB is doing to it. A table is ACTIVE again long before a new index is."""
    states = {
        "the table": table["TableStatus"],
        "its encryption": get_path(table, ("SSEDescription", "Status")),
        "its warm throughput": get_path(table, ("WarmThroughput", "Status")),
        **{
            f"the index {it['IndexName']}": it.get("IndexStatus")
            for it in table.get("GlobalSecondaryIndexes", ())
        },
    }
    return next((f"{what} is {state}" for what, state in states.items() if state in WORKING), "")


def _meaningless(resource: Resource[TableFields], values: dict[str, Any]) -> frozenset[Path]:
    """The details of each feature that is off, or that Git turns off."""
    switches: dict[Path, Path] = {
        ("pointInTimeRecovery", "recoveryPeriodInDays"): ("pointInTimeRecovery", "enabled"),
        ("serverSideEncryption", "kmsKeyArn"): ("serverSideEncryption", "enabled"),
        ("streamViewType",): ("streamEnabled",),
        ("ttl", "attributeName"): ("ttl", "enabled"),
    }
    off = set()
    for detail, switch in switches.items():
        wanted = get_path(resource.values, switch)
        if not (get_path(values, switch) if wanted is None else wanted):
            off.add(detail)
    if not shapes.is_provisioned({**values, **resource.values}):
        off |= {("readCapacity",), ("writeCapacity",)}
    return frozenset(off)


def _change_expiry(client: Client, name: str, patch: Patch) -> None:
    before, after = patch.found.values["ttl"], patch.merged["ttl"]
    if before["enabled"] and after["enabled"]:
        raise Rejected(
            "ttl.attributeName cannot change while it is on: set enabled: false and let that apply"
        )
    # Turning it off takes the name that it was turned on with.
    attribute = (after if after["enabled"] else before)["attributeName"]
    specification = {"Enabled": after["enabled"], "AttributeName": attribute}
    client.call("update_time_to_live", TableName=name, TimeToLiveSpecification=specification)
