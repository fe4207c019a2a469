"""A table and its indexes, to and from the shapes that the API has for them."""

from typing import Any

from trueup.sdk import ApiMapping, Values, get_path, schema_of
from trueup_aws.cloud import Reply
from trueup_aws.dynamodb.fields import NO_LIMIT, GlobalIndex, Index, TableFields, key_schema
from trueup_aws.kind import AwsKind, given, pruned

TABLE = ApiMapping(schema_of(TableFields), AwsKind.spell)
LOCAL_INDEX = ApiMapping(schema_of(Index), AwsKind.spell)
GLOBAL_INDEX = ApiMapping(schema_of(GlobalIndex), AwsKind.spell)


def is_provisioned(values: Values) -> bool:
    return bool(values.get("billingMode", "PROVISIONED") == "PROVISIONED")


def throughput(values: Values) -> dict[str, Any]:
    return given(
        {"ReadCapacityUnits": values.get("readCapacity"), "WriteCapacityUnits": values.get("writeCapacity")}
    )


def limits(values: Values) -> dict[str, int]:
    block = values.get("onDemandThroughput") or {}
    return {
        "MaxReadRequestUnits": block.get("maxReadRequestUnits", NO_LIMIT),
        "MaxWriteRequestUnits": block.get("maxWriteRequestUnits", NO_LIMIT),
    }


def encryption(values: Values) -> dict[str, Any]:
    block = values.get("serverSideEncryption") or {}
    if not block.get("enabled"):
        return {"Enabled": False}
    return given({"Enabled": True, "SSEType": "KMS", "KMSMasterKeyId": block.get("kmsKeyArn")})


def new_index(index: Values, table: Values) -> dict[str, Any]:
    capacity = throughput(index) if is_provisioned(table) else None
    return pruned(
        {**GLOBAL_INDEX.to_api(index), "KeySchema": key_schema(index), "ProvisionedThroughput": capacity}
    )


def new_table(values: Values) -> dict[str, Any]:
    local = [
        {**LOCAL_INDEX.to_api(index), "KeySchema": key_schema({**index, "hashKey": values.get("hashKey")})}
        for index in values.get("localSecondaryIndex", ())
    ]
    stream = {"StreamEnabled": True, "StreamViewType": values.get("streamViewType")}
    return pruned(
        {
            **TABLE.to_api(values),
            "GlobalSecondaryIndexes": [
                new_index(it, values) for it in values.get("globalSecondaryIndex", ())
            ],
            "KeySchema": key_schema(values),
            "LocalSecondaryIndexes": local,
            "ProvisionedThroughput": throughput(values) if is_provisioned(values) else None,
            "SSESpecification": encryption(values) if encryption(values)["Enabled"] else None,
            "StreamSpecification": stream if values.get("streamEnabled") else None,
        }
    )


def values_of(table: Reply, wanted: Values) -> dict[str, Any]:
    """`wanted` decides between two spellings of a key, and which attributes are of interest."""
    values = {**TABLE.from_api(table), **_keys(table), **_capacities(table)}
    if named := {it["name"] for it in wanted.get("attribute", ())}:
        values["attribute"] = [it for it in values["attribute"] if it["name"] in named]
    spelled_out = {it["name"] for it in wanted.get("globalSecondaryIndex", ()) if it.get("keySchema")}
    stream, sse = table.get("StreamSpecification") or {}, table.get("SSEDescription") or {}
    uses_kms = sse.get("Status") in ("ENABLED", "ENABLING", "UPDATING")
    return pruned(
        {
            **values,
            "billingMode": get_path(table, ("BillingModeSummary", "BillingMode")) or "PROVISIONED",
            "globalSecondaryIndex": [
                {**GLOBAL_INDEX.from_api(it), **_keys(it, it["IndexName"] in spelled_out), **_capacities(it)}
                for it in table.get("GlobalSecondaryIndexes", ())
                if it.get("IndexStatus") != "DELETING"
            ],
            "localSecondaryIndex": [
                {**LOCAL_INDEX.from_api(it), "rangeKey": _keys(it).get("rangeKey")}
                for it in table.get("LocalSecondaryIndexes", ())
            ],
            "serverSideEncryption": {"enabled": uses_kms, "kmsKeyArn": sse.get("KMSMasterKeyArn")},
            "streamEnabled": stream.get("StreamEnabled", False),
            "streamViewType": stream.get("StreamViewType") if stream.get("StreamEnabled") else None,
            "tableClass": get_path(table, ("TableClassSummary", "TableClass")),
        }
    )


def _keys(described: Reply, spelled_out: bool = False) -> dict[str, Any]:
    parts = [(it["AttributeName"], it["KeyType"]) for it in described["KeySchema"]]
    if spelled_out or len({role for _, role in parts}) < len(parts):
        return {"keySchema": [{"attributeName": name, "keyType": role} for name, role in parts]}
    return {f"{role.lower()}Key": name for name, role in parts}


def _capacities(described: Reply) -> dict[str, int]:
    capacity = described.get("ProvisionedThroughput") or {}
    return {
        "readCapacity": capacity.get("ReadCapacityUnits", 0),
        "writeCapacity": capacity.get("WriteCapacityUnits", 0),
    }
