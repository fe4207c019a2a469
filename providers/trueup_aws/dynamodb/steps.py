"""An update as a series of UpdateTable calls, since DynamoDB takes one sort of change at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from trueup.sdk import Patch, Rejected, Values
from trueup_aws.dynamodb import shapes
from trueup_aws.dynamodb.fields import key_schema
from trueup_aws.kind import given

INDEXES = ("attribute", "globalSecondaryIndex")
CAPACITY = ("billingMode", "readCapacity", "writeCapacity")


class Step(NamedTuple):
    fields: tuple[str, ...]
    request: dict[str, Any]


def steps(patch: Patch) -> Iterator[Step]:
    """What protects comes first, and what removes comes last."""
    before, after = patch.found.values, patch.merged
    _refuse_replacements(patch)
    whole = shapes.TABLE.to_api(after)
    old, new = _indexes(before), _indexes(after)

    def plain(field: str, member: str) -> Iterator[Step]:
        if patch.touches(field):
            yield Step((field,), {member: whole[member]})

    yield from plain("deletionProtectionEnabled", "DeletionProtectionEnabled")
    if patch.touches("serverSideEncryption"):
        yield Step(("serverSideEncryption",), {"SSESpecification": shapes.encryption(after)})
    if patch.touches(*CAPACITY) and (shapes.is_provisioned(after) or patch.touches("billingMode")):
        yield Step(CAPACITY, _capacity(patch, old, new))
    if patch.touches("onDemandThroughput"):
        yield Step(("onDemandThroughput",), {"OnDemandThroughput": shapes.limits(after)})
    yield from plain("warmThroughput", "WarmThroughput")
    yield from plain("tableClass", "TableClass")
    if patch.touches("streamEnabled"):
        view = after.get("streamViewType") if after["streamEnabled"] else None
        stream = given({"StreamEnabled": after["streamEnabled"], "StreamViewType": view})
        yield Step(("streamEnabled", "streamViewType"), {"StreamSpecification": stream})

    for name in sorted(new.keys() & old.keys()):
        for change in _index_changes(old[name], new[name], after):
            yield Step(INDEXES, {"GlobalSecondaryIndexUpdates": [{"Update": {"IndexName": name, **change}}]})
    for name in sorted(new.keys() - old.keys()):
        index = shapes.new_index(new[name], after)
        keys = {part["AttributeName"] for part in (*index["KeySchema"], *key_schema(after))}
        known = {it["AttributeName"]: it for it in patch.found.raw["AttributeDefinitions"]}
        known |= {
            it["AttributeName"]: it for it in whole["AttributeDefinitions"] if it["AttributeName"] in keys
        }
        request = {
            "AttributeDefinitions": [*known.values()],
            "GlobalSecondaryIndexUpdates": [{"Create": index}],
        }
        yield Step(INDEXES, request)
    for name in sorted(old.keys() - new.keys()):
        yield Step(INDEXES, {"GlobalSecondaryIndexUpdates": [{"Delete": {"IndexName": name}}]})


def _indexes(values: Values) -> dict[str, Values]:
    return {index["name"]: index for index in values.get("globalSecondaryIndex", ())}


def _capacity(patch: Patch, old: dict[str, Values], new: dict[str, Values]) -> dict[str, Any]:
    after = patch.merged
    request: dict[str, Any] = {"BillingMode": after["billingMode"]} if patch.touches("billingMode") else {}
    if shapes.is_provisioned(after):
        request["ProvisionedThroughput"] = shapes.throughput(after)
    if shapes.is_provisioned(after) and patch.touches("billingMode"):
        # Every index needs a capacity in the same call, even one that is about to go.
        request["GlobalSecondaryIndexUpdates"] = [
            {"Update": {"IndexName": name, "ProvisionedThroughput": shapes.throughput(new.get(name, after))}}
            for name in old
        ]
    return given(request)


def _index_changes(old: Values, new: Values, table: Values) -> Iterator[dict[str, Any]]:
    capacity = shapes.throughput({**old, **new})
    if shapes.is_provisioned(table) and capacity != shapes.throughput(old):
        yield {"ProvisionedThroughput": capacity}
    if shapes.limits(new) != shapes.limits(old):
        yield {"OnDemandThroughput": shapes.limits(new)}
    has = old.get("warmThroughput", {})
    if raised := {name: it for name, it in new.get("warmThroughput", {}).items() if it > has.get(name, 0)}:
        yield shapes.GLOBAL_INDEX.to_api({"warmThroughput": {**has, **raised}})


def _refuse_replacements(patch: Patch) -> None:
    before, after = patch.found.values, patch.merged
    types = {it["name"]: it["type"] for it in before.get("attribute", ())}
    for attribute in after.get("attribute", ()):
        if types.get(attribute["name"], attribute["type"]) != attribute["type"]:
            raise Rejected(f"the attribute {attribute['name']} is part of a key, so its type cannot change")

    def essence(index: Values) -> object:
        return key_schema(index), index["projectionType"], set(index.get("nonKeyAttributes", ()))

    old = _indexes(before)
    for name, index in _indexes(after).items():
        if essence(old.get(name, index)) != essence(index):
            raise Rejected(
                f"the keys and projection of the index {name} cannot change, and nothing is replaced. "
                "Restore them, or give the index a new name"
            )
    if patch.touches("streamViewType") and before["streamEnabled"] and after["streamEnabled"]:
        raise Rejected(
            "streamViewType cannot change on a stream that is on, and nothing is replaced. "
            "Set streamEnabled: false and let that apply first"
        )
