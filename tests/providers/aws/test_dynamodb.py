import pytest

from tests.contract.aws_data_cases import DYNAMODB, HERE, index, strings
from tests.providers.aws.replies import edited
from tests.support.manifests import manifest
from trueup.sdk import AlreadyExists, Busy, Rejected

ON_DEMAND = {"hashKey": "id", "billingMode": "PAY_PER_REQUEST"}


@pytest.fixture
def table(aws):
    indexes = [index("by-a", "a")]
    return aws(
        "Table", "scores", attribute=strings("id", "a"), globalSecondaryIndex=indexes, **ON_DEMAND
    ).create()


def updates(moto):
    return [call.parameters for call in moto.received("dynamodb:UpdateTable")]


@pytest.mark.slow
def test_many_changes_go_one_at_a_time_and_new_indexes_come_first(trueup, moto):
    def push(*keys, **rest):
        indexes = [index(f"by-{key}", key) for key in keys]
        fields = {**HERE, **ON_DEMAND, "attribute": strings("id", *keys), "globalSecondaryIndex": indexes}
        trueup.push({"table.yaml": manifest(DYNAMODB, "Table", "scores", {**fields, **rest})})

    push("a", "b")
    push("c", "d", "e", deletionProtectionEnabled=True)

    first, *rest = updates(moto)
    assert first == {"TableName": "scores", "DeletionProtectionEnabled": True}
    changes = [
        [(verb, it["IndexName"]) for step in call["GlobalSecondaryIndexUpdates"] for verb, it in step.items()]
        for call in rest
    ]
    assert changes == [[("Create", f"by-{key}")] for key in "cde"] + [
        [("Delete", f"by-{key}")] for key in "ab"
    ]


def test_a_table_is_usable_but_busy_while_an_index_fills(table, cloud):
    def filling(reply):
        reply["Table"]["GlobalSecondaryIndexes"][0]["IndexStatus"] = "CREATING"

    with edited(cloud, "dynamodb:DescribeTable", filling):
        found = table.read()
    assert (found.ready, found.busy, found.state) == (True, True, "the index by-a is CREATING")


def test_a_new_table_is_not_asked_for_what_it_cannot_tell_yet(table, cloud, moto):
    moto.forget()
    with edited(cloud, "dynamodb:DescribeTable", lambda it: it["Table"].update(TableStatus="CREATING")):
        found = table.read()
    assert (found.ready, found.busy, moto.calls) == (False, True, ["dynamodb:DescribeTable"])


def test_a_table_on_its_way_out_is_neither_absent_nor_unmarked(table, cloud):
    deleting = edited(cloud, "dynamodb:DescribeTable", lambda it: it["Table"].update(TableStatus="DELETING"))
    with deleting, pytest.raises(Busy, match="being deleted"):
        table.read()


def test_going_back_to_provisioned_gives_every_index_a_capacity_in_one_call(table, moto):
    indexes = [index("by-a", "a", readCapacity=2, writeCapacity=3)]
    table.change(billingMode="PROVISIONED", readCapacity=5, writeCapacity=6, globalSecondaryIndex=indexes)

    (call,) = updates(moto)
    assert call["ProvisionedThroughput"] == {"ReadCapacityUnits": 5, "WriteCapacityUnits": 6}
    assert call["GlobalSecondaryIndexUpdates"] == [
        {
            "Update": {
                "IndexName": "by-a",
                "ProvisionedThroughput": {"ReadCapacityUnits": 2, "WriteCapacityUnits": 3},
            }
        }
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"globalSecondaryIndex": [index("by-a", "a", rangeKey="id")]}, "give the index a new name"),
        ({"attribute": [{"name": "id", "type": "N"}]}, "its type cannot change"),
    ],
)
def test_what_dynamodb_could_only_replace_is_refused(table, moto, change, words):
    with pytest.raises(Rejected, match=words):
        table.change(**change)
    assert updates(moto) == []


def test_a_taken_name_and_a_busy_table_are_told_apart(table, moto):
    with pytest.raises(AlreadyExists):
        table.create()
    moto.fail("dynamodb:DeleteTable", 400, "ResourceInUseException", message="Table is being updated")
    with pytest.raises(Busy):
        table.delete()


def test_a_table_can_start_from_a_backup(table, aws, moto):
    dynamodb = moto.client("dynamodb")
    dynamodb.put_item(TableName="scores", Item={"id": {"S": "1"}})
    backup = dynamodb.create_backup(TableName="scores", BackupName="nightly")["BackupDetails"]["BackupArn"]
    aws("Table", "copy", restoreBackupArn=backup).create()
    assert dynamodb.scan(TableName="copy")["Count"] == 1


def test_protection_is_named_and_never_lifted(offline):
    table = offline("Table", "scores", deletionProtectionEnabled=True)
    assert "deletionProtectionEnabled" in table.kind.protection(table.resource)


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"hashKey": "id", "attribute": strings("other")}, "attribute"),
        ({"hashKey": "id", "attribute": strings("id", "spare"), "globalSecondaryIndex": []}, "attribute"),
        ({"globalSecondaryIndex": [index("a", "a"), index("a", "b")]}, "globalSecondaryIndex"),
        ({"globalSecondaryIndex": [{"name": "a"}]}, "globalSecondaryIndex"),
        ({**ON_DEMAND, "readCapacity": 1}, "billingMode"),
        ({"streamEnabled": True}, "streamEnabled"),
        ({"ttl": {"enabled": True}}, "ttl.enabled"),
        ({"restoreSourceName": "old"}, "restoreSourceName"),
        ({"restoreSourceName": "old", "restoreDateTime": "yesterday"}, "restoreDateTime"),
    ],
)
def test_mistakes_are_found_offline(offline, values, field):
    assert list(offline("Table", "scores", **values).problems()) == [field]
