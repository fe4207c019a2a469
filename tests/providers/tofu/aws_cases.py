"""Contract cases for kinds that the AWS plugin manages. Many refer to native kinds."""

import json

from tests.contract.aws_cases import TAGS, tags, trust, unless
from tests.contract.case import Case
from tests.support.aws import ACCOUNT, REGION
from tests.support.manifests import aws

IMAGE = f"{ACCOUNT}.dkr.ecr.{REGION}.amazonaws.com/app:1"
ROLE = aws("iam", "Role", "runner", {"assumeRolePolicy": trust("lambda")})
FUNCTION = {"packageType": "Image", "imageUri": IMAGE, "roleRef": {"name": "runner"}}
LOG_GROUP = aws("cloudwatchlogs", "Group", "app", {})
NETWORK = aws("ec2", "VPC", "main", {"cidrBlock": "10.0.0.0/16"}) + "".join(
    aws("ec2", "Subnet", name, {"vpcIdRef": {"name": "main"}, "cidrBlock": f"10.0.{number}.0/24"})
    for number, name in enumerate("ab")
)
MACHINE = f"arn:aws:states:{REGION}:{ACCOUNT}:stateMachine:checkout"


def case(service, kind, name, fields, **rest):
    fields = fields if service in ("iam", "route53") else {"region": REGION, **fields}
    return Case(api_version=f"{service}.aws.upbound.io/v1beta1", kind=kind, name=name, fields=fields, **rest)


def only(items):
    assert len(items) <= 1, "it was made twice"
    return items[0] if items else None


def flow(result):
    return json.dumps({"StartAt": "a", "States": {"a": {"Type": "Pass", "Result": result, "End": True}}})


def tagged(service, **call):
    return lambda moto: moto.client(service).tag_resource(**call)


@unless("ResourceNotFoundException")
def look_at_function(moto):
    found = moto.client("lambda").get_function(FunctionName="resize")
    return found["Configuration"] | {"Tags": found.get("Tags", {})}


@unless("ResourceNotFoundException")
def look_at_alias(moto):
    return moto.client("lambda").get_alias(FunctionName="worker", Name="live")


@unless("ResourceNotFoundException")
def look_at_cluster(moto):
    return moto.client("eks").describe_cluster(name="shop")["cluster"]


def zone_called(moto, name):
    return only(
        [it for it in moto.client("route53").list_hosted_zones()["HostedZones"] if it["Name"] == name]
    )


def look_at_zone(moto):
    zone = zone_called(moto, "example.net.")
    where = zone and {"ResourceType": "hostedzone", "ResourceId": zone["Id"].rpartition("/")[2]}
    return zone and zone | {
        "Tags": tags(moto.client("route53").list_tags_for_resource(**where)["ResourceTagSet"].get("Tags", []))
    }


def look_at_record(moto):
    zone = zone_called(moto, "example.org.")
    listed = moto.client("route53").list_resource_record_sets(HostedZoneId=zone["Id"])["ResourceRecordSets"]
    return only([it for it in listed if it["Type"] == "A"])


def repoint_record(moto):
    record = look_at_record(moto) | {"ResourceRecords": [{"Value": "192.0.2.99"}]}
    moto.client("route53").change_resource_record_sets(
        HostedZoneId=zone_called(moto, "example.org.")["Id"],
        ChangeBatch={"Changes": [{"Action": "UPSERT", "ResourceRecordSet": record}]},
    )


def look_at_filter(moto):
    return only(moto.client("logs").describe_metric_filters(logGroupName="app")["metricFilters"])


def refilter(moto):
    was = look_at_filter(moto)
    moto.client("logs").put_metric_filter(
        logGroupName="app",
        filterName="errors",
        filterPattern="FATAL",
        metricTransformations=was["metricTransformations"],
    )


@unless("ResourceNotFoundException")
def look_at_bus(moto):
    found = moto.client("events").describe_event_bus(Name="orders")
    return found | {
        "Tags": tags(moto.client("events").list_tags_for_resource(ResourceARN=found["Arn"])["Tags"])
    }


@unless("ResourceNotFoundException")
def look_at_rule(moto):
    return moto.client("events").describe_rule(Name="placed", EventBusName="shop")


def look_at_alarm(moto):
    return only(moto.client("cloudwatch").describe_alarms()["MetricAlarms"])


def look_at_containers(moto):
    found = only(moto.client("ecs").describe_clusters(clusters=["batch"], include=["TAGS"])["clusters"])
    if found is None or found["status"] != "ACTIVE":
        return None
    return found | {"tags": {it["key"]: it["value"] for it in found["tags"]}}


@unless("ParameterNotFound")
def look_at_parameter(moto):
    return moto.client("ssm").get_parameter(Name="api-token", WithDecryption=True)["Parameter"]


@unless("StateMachineDoesNotExist")
def look_at_machine(moto):
    return moto.client("stepfunctions").describe_state_machine(stateMachineArn=MACHINE)


@unless("EntityNotFoundException")
def look_at_catalog(moto):
    return moto.client("glue").get_database(Name="sales")["Database"]


@unless("NoSuchEntity")
def look_at_group(moto):
    return moto.client("iam").get_group(GroupName="readers")["Group"]


def look_at_address(moto):
    found = only(moto.client("ec2").describe_addresses()["Addresses"])
    return found and found | {"Tags": tags(found.get("Tags", []))}


TAG_CHANGES = {
    "change": ("tags.team", "ops", lambda it: it["Tags"]["team"] == "ops"),
    "removal": ("tags.stage", lambda it: "stage" not in it["Tags"]),
    "intact": lambda it: TAGS.items() <= it["Tags"].items(),
}
OTHER_TEAM = [{"Key": "team", "Value": "other"}]
ALARM = {
    "comparisonOperator": "GreaterThanThreshold",
    "evaluationPeriods": 2,
    "metricName": "Errors",
    "namespace": "Shop",
    "period": 60,
    "statistic": "Sum",
    "threshold": 5.5,
    "alarmDescription": "Too many errors",
}

CASES = [
    case(
        "lambda",
        "Function",
        "resize",
        {
            **FUNCTION,
            "timeout": 20,
            "environment": {"variables": {"MODE": "fast", "DEBUG": "1"}},
            "tags": TAGS,
        },
        needs=ROLE,
        look=look_at_function,
        tamper=lambda moto: moto.client("lambda").update_function_configuration(
            FunctionName="resize", Timeout=5
        ),
        intact=lambda it: it["Timeout"] == 20 and it["Role"].endswith("role/runner"),
        change=(
            "environment.variables.MODE",
            "slow",
            lambda it: it["Environment"]["Variables"]["MODE"] == "slow",
        ),
        removal=(
            "environment.variables.DEBUG",
            lambda it: it["Environment"]["Variables"] == {"MODE": "slow"},
        ),
        immutable=("region", "eu-north-1"),
    ),
    case(
        "lambda",
        "Alias",
        "live",
        {"functionNameRef": {"name": "worker"}, "functionVersion": "$LATEST", "description": "in use"},
        needs=ROLE + aws("lambda", "Function", "worker", FUNCTION),
        look=look_at_alias,
        tamper=lambda moto: moto.client("lambda").update_alias(
            FunctionName="worker", Name="live", Description="x"
        ),
        intact=lambda it: it["Description"] == "in use",
        change=("description", "current", lambda it: it["Description"] == "current"),
        removal=None,
        immutable=("functionName", "other"),
    ),
    case(
        "eks",
        "Cluster",
        "shop",
        {
            "roleArnRef": {"name": "runner"},
            "vpcConfig": {"subnetIdRefs": [{"name": "a"}, {"name": "b"}]},
            "tags": TAGS,
        },
        needs=ROLE + NETWORK,
        look=look_at_cluster,
        tamper=tagged(
            "eks", resourceArn=f"arn:aws:eks:{REGION}:{ACCOUNT}:cluster/shop", tags={"team": "other"}
        ),
        intact=lambda it: (
            TAGS.items() <= it["tags"].items() and len(it["resourcesVpcConfig"]["subnetIds"]) == 2
        ),
        change=("tags.team", "ops", lambda it: it["tags"]["team"] == "ops"),
        removal=("tags.stage", lambda it: "stage" not in it["tags"]),
        immutable=("roleArn", f"arn:aws:iam::{ACCOUNT}:role/other"),
    ),
    case(
        "route53",
        "Zone",
        "shop",
        {"name": "example.net", "tags": TAGS},
        look=look_at_zone,
        tamper=lambda moto: moto.client("route53").change_tags_for_resource(
            ResourceType="hostedzone",
            ResourceId=look_at_zone(moto)["Id"].rpartition("/")[2],
            AddTags=OTHER_TEAM,
        ),
        **TAG_CHANGES,
        immutable=("name", "example.com"),
    ),
    case(
        "route53",
        "Record",
        "www",
        {
            "zoneIdRef": {"name": "site"},
            "name": "www.example.org",
            "type": "A",
            "ttl": 60,
            "records": ["192.0.2.1"],
        },
        needs=aws("route53", "Zone", "site", {"name": "example.org"}),
        look=look_at_record,
        tamper=repoint_record,
        intact=lambda it: it["ResourceRecords"] == [{"Value": "192.0.2.1"}],
        change=("ttl", 300, lambda it: it["TTL"] == 300),
        removal=None,
        immutable=("name", "shop.example.org"),
    ),
    case(
        "cloudwatchlogs",
        "Group",
        "audit",
        {"retentionInDays": 30, "tags": TAGS},
        look=lambda moto: only(
            moto.client("logs").describe_log_groups(logGroupNamePrefix="audit")["logGroups"]
        ),
        tamper=lambda moto: moto.client("logs").put_retention_policy(logGroupName="audit", retentionInDays=1),
        intact=lambda it: it["retentionInDays"] == 30,
        change=("retentionInDays", 90, lambda it: it["retentionInDays"] == 90),
        removal=None,
        immutable=("region", "eu-north-1"),
    ),
    case(
        "cloudwatchlogs",
        "Stream",
        "web",
        {"name": "web", "logGroupNameRef": {"name": "app"}},
        needs=LOG_GROUP,
        look=lambda moto: only(moto.client("logs").describe_log_streams(logGroupName="app")["logStreams"]),
        tamper=lambda moto: moto.client("logs").delete_log_stream(logGroupName="app", logStreamName="web"),
        intact=lambda it: it["logStreamName"] == "web",
        change=None,
        removal=None,
        immutable=("name", "other"),
    ),
    case(
        "cloudwatchlogs",
        "MetricFilter",
        "errors",
        {
            "logGroupNameRef": {"name": "app"},
            "pattern": "ERROR",
            "metricTransformation": {"name": "Errors", "namespace": "Shop", "value": "1"},
        },
        needs=LOG_GROUP,
        look=look_at_filter,
        tamper=refilter,
        intact=lambda it: it["filterPattern"] == "ERROR",
        change=(
            "metricTransformation.value",
            "2",
            lambda it: it["metricTransformations"][0]["metricValue"] == "2",
        ),
        removal=None,
        immutable=("logGroupName", "other"),
    ),
    case(
        "cloudwatchevents",
        "Bus",
        "orders",
        {"tags": TAGS},
        look=look_at_bus,
        tamper=tagged(
            "events", ResourceARN=f"arn:aws:events:{REGION}:{ACCOUNT}:event-bus/orders", Tags=OTHER_TEAM
        ),
        **TAG_CHANGES,
        immutable=("region", "eu-north-1"),
    ),
    case(
        "cloudwatchevents",
        "Rule",
        "placed",
        {
            "eventBusNameRef": {"name": "shop"},
            "eventPattern": '{ "source": [ "shop" ] }',
            "description": "Orders",
        },
        needs=aws("cloudwatchevents", "Bus", "shop", {}),
        look=look_at_rule,
        tamper=lambda moto: moto.client("events").put_rule(
            Name="placed", EventBusName="shop", EventPattern='{"source": ["other"]}', Description="Orders"
        ),
        intact=lambda it: json.loads(it["EventPattern"]) == {"source": ["shop"]},
        change=("state", "DISABLED", lambda it: it["State"] == "DISABLED"),
        removal=("description", lambda it: not it.get("Description")),
        immutable=("eventBusName", "default"),
    ),
    case(
        "cloudwatch",
        "MetricAlarm",
        "errors",
        ALARM,
        look=look_at_alarm,
        tamper=lambda moto: moto.client("cloudwatch").delete_alarms(AlarmNames=["errors"]),
        intact=lambda it: it["Threshold"] == 5.5,
        change=("evaluationPeriods", 3, lambda it: it["EvaluationPeriods"] == 3),
        removal=("alarmDescription", lambda it: not it.get("AlarmDescription")),
        immutable=("region", "eu-north-1"),
    ),
    case(
        "ecs",
        "Cluster",
        "batch",
        {"tags": TAGS},
        look=look_at_containers,
        tamper=tagged(
            "ecs",
            resourceArn=f"arn:aws:ecs:{REGION}:{ACCOUNT}:cluster/batch",
            tags=[{"key": "team", "value": "x"}],
        ),
        intact=lambda it: TAGS.items() <= it["tags"].items(),
        change=("tags.team", "ops", lambda it: it["tags"]["team"] == "ops"),
        removal=("tags.stage", lambda it: "stage" not in it["tags"]),
        immutable=("region", "eu-north-1"),
    ),
    case(
        "ssm",
        "Parameter",
        "api-token",
        {"type": "SecureString", "valueSecretRef": {"name": "api", "key": "first"}},
        secrets={"default/api/first": "the-first-token"},
        look=look_at_parameter,
        tamper=lambda moto: moto.client("ssm").delete_parameter(Name="api-token"),
        intact=lambda it: it["Value"] == "the-first-token",
        change=("description", "For the API", lambda it: it["Version"] == 2),
        removal=None,
        immutable=("dataType", "aws:ec2:image"),
    ),
    case(
        "sfn",
        "StateMachine",
        "checkout",
        {"roleArnRef": {"name": "runner"}, "definition": flow("one")},
        needs=ROLE,
        look=look_at_machine,
        tamper=lambda moto: moto.client("stepfunctions").update_state_machine(
            stateMachineArn=MACHINE, definition=flow("other")
        ),
        intact=lambda it: it["definition"] == flow("one"),
        change=("definition", flow("two"), lambda it: it["definition"] == flow("two")),
        removal=None,
        immutable=("type", "EXPRESS"),
    ),
    case(
        "glue",
        "CatalogDatabase",
        "sales",
        {"description": "Sales", "parameters": {"owner": "data", "tier": "gold"}},
        look=look_at_catalog,
        tamper=lambda moto: moto.client("glue").update_database(
            Name="sales", DatabaseInput={"Name": "sales"}
        ),
        intact=lambda it: it.get("Description") == "Sales" and it["Parameters"]["owner"] == "data",
        change=("description", "All sales", lambda it: it["Description"] == "All sales"),
        removal=("parameters.tier", lambda it: it["Parameters"] == {"owner": "data"}),
        immutable=("region", "eu-north-1"),
    ),
    case(
        "iam",
        "Group",
        "readers",
        {"path": "/team/"},
        look=look_at_group,
        tamper=lambda moto: moto.client("iam").update_group(GroupName="readers", NewPath="/other/"),
        intact=lambda it: it["Path"] == "/team/",
        change=("path", "/staff/", lambda it: it["Path"] == "/staff/"),
        removal=("path", lambda it: it["Path"] == "/"),
        immutable=("name", "writers"),
    ),
    case(
        "ec2",
        "EIP",
        "egress",
        {"domain": "vpc", "tags": TAGS},
        look=look_at_address,
        tamper=lambda moto: moto.client("ec2").create_tags(
            Resources=[look_at_address(moto)["AllocationId"]], Tags=OTHER_TEAM
        ),
        **TAG_CHANGES,
        immutable=("region", "eu-north-1"),
    ),
]
