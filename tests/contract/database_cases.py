"""One case for each kind of ElastiCache, and of RDS beside Instance."""

from botocore.exceptions import ClientError

from tests.contract.case import Case, Fault
from tests.support import manifests
from tests.support.aws import REGION
from tests.support.network import id_of, ref, subnet, vpc

NAME = "orders"
TAGS = {"team": "data", "stage": "test"}
SUBNETS = vpc() + subnet("a") + subnet("b") + subnet("c")
PASSWORD = {"namespace": "default", "name": "orders", "key": "password"}
SECRETS = {"default/orders/password": "correct-horse-battery"}
AURORA = {
    "engine": "aurora-postgresql",
    "masterUsername": "app",
    "masterPasswordSecretRef": PASSWORD,
    "skipFinalSnapshot": True,
}


def looker(service, operation, key, parameter, arn):
    def look(aws):
        client = aws.client(service)
        try:
            items = getattr(client, operation)(**{parameter: NAME})[key]
        except ClientError as error:
            assert "NotFound" in error.response["Error"]["Code"]
            return None
        for item in items:
            tags = client.list_tags_for_resource(ResourceName=item[arn])["TagList"]
            return {**item, "tags": {tag["Key"]: tag["Value"] for tag in tags}}
        return None

    return look


def is_tagged(item):
    return TAGS.items() <= item["tags"].items()


def parameter_group_case(kind, stem, engine):
    noun, naming = f"DB{kind}", {f"DB{kind}Name": NAME}

    def look(aws):
        group = looker("rds", f"describe_{stem}_groups", f"{noun}s", f"{noun}Name", f"{noun}Arn")(aws)
        if group is None:
            return None
        listed = getattr(aws.client("rds"), f"describe_{stem}s")(**naming, Source="user")["Parameters"]
        return {**group, "set": {it["ParameterName"]: it["ParameterValue"] for it in listed}}

    return Case(
        api_version="rds.aws.upbound.io/v1beta1",
        kind=kind,
        name=NAME,
        fields={
            "region": REGION,
            "family": f"{engine}16",
            "description": "For orders",
            "parameter": [
                {"name": "work_mem", "value": "8192", "applyMethod": "immediate"},
                {"name": "application_name", "value": "orders"},
            ],
            "tags": TAGS,
        },
        look=look,
        tamper=lambda aws: getattr(aws.client("rds"), f"modify_{stem}_group")(
            **naming,
            Parameters=[
                {"ParameterName": name, "ParameterValue": "64", "ApplyMethod": "immediate"}
                for name in ("work_mem", "statement_timeout")
            ],
        ),
        intact=lambda it: it["set"] == {"work_mem": "8192", "application_name": "orders"} and is_tagged(it),
        change=(
            "parameter",
            [{"name": "work_mem", "value": "4096"}],
            lambda it: it["set"] == {"work_mem": "4096"},
        ),
        removal=("parameter", lambda it: it["set"] == {}),
        immutable=("family", f"{engine}17"),
    )


def subnet_group_case(service, word, arn):
    noun, calls = f"{word}SubnetGroup", f"{word.lower()}_subnet_group"
    return Case(
        api_version=f"{service}.aws.upbound.io/v1beta1",
        kind="SubnetGroup",
        name=NAME,
        needs=SUBNETS,
        fields={
            "region": REGION,
            "description": "Private",
            "subnetIdRefs": [ref("b"), ref("a")],
            "tags": TAGS,
        },
        look=looker(service, f"describe_{calls}s", f"{noun}s", f"{noun}Name", arn),
        tamper=lambda aws: getattr(aws.client(service), f"modify_{calls}")(
            **{f"{noun}Name": NAME, f"{noun}Description": "Private"},
            SubnetIds=[id_of(aws, "Subnet", zone) for zone in "abc"],
        ),
        intact=lambda group: len(group["Subnets"]) == 2 and is_tagged(group),
        change=("description", "Data", lambda group: group[f"{noun}Description"] == "Data"),
        removal=("tags.stage", lambda group: "stage" not in group["tags"]),
        immutable=("region", "us-west-2"),
    )


CASES = [
    subnet_group_case("rds", "DB", "DBSubnetGroupArn"),
    subnet_group_case("elasticache", "Cache", "ARN"),
    parameter_group_case("ParameterGroup", "db_parameter", "postgres"),
    parameter_group_case("ClusterParameterGroup", "db_cluster_parameter", "aurora-postgresql"),
    Case(
        api_version="rds.aws.upbound.io/v1beta2",
        kind="Cluster",
        name=NAME,
        fields={
            **AURORA,
            "region": REGION,
            "applyImmediately": True,
            "backupRetentionPeriod": 7,
            "copyTagsToSnapshot": True,
            "databaseName": "orders",
            "engineVersion": "16.11",
            "preferredBackupWindow": "03:00-04:00",
            "serverlessv2ScalingConfiguration": {"minCapacity": 0.5, "maxCapacity": 4},
            "storageEncrypted": True,
            "tags": TAGS,
        },
        secrets=SECRETS,
        look=looker("rds", "describe_db_clusters", "DBClusters", "DBClusterIdentifier", "DBClusterArn"),
        tamper=lambda aws: aws.client("rds").modify_db_cluster(
            DBClusterIdentifier=NAME, BackupRetentionPeriod=1, ApplyImmediately=True
        ),
        intact=lambda it: it["BackupRetentionPeriod"] == 7 and it["StorageEncrypted"] and is_tagged(it),
        change=(
            "serverlessv2ScalingConfiguration.maxCapacity",
            8,
            lambda it: it["ServerlessV2ScalingConfiguration"] == {"MinCapacity": 0.5, "MaxCapacity": 8},
        ),
        removal=("copyTagsToSnapshot", lambda it: not it["CopyTagsToSnapshot"]),
        immutable=("masterUsername", "root"),
    ),
    Case(
        api_version="rds.aws.upbound.io/v1beta1",
        kind="ClusterInstance",
        name=NAME,
        needs=manifests.aws("rds", "Cluster", "shop", AURORA),
        fields={
            "region": REGION,
            "clusterIdentifierRef": ref("shop"),
            "applyImmediately": True,
            "autoMinorVersionUpgrade": False,
            "engine": "aurora-postgresql",
            "instanceClass": "db.r6g.large",
            "publiclyAccessible": False,
            "tags": TAGS,
        },
        secrets=SECRETS,
        look=looker("rds", "describe_db_instances", "DBInstances", "DBInstanceIdentifier", "DBInstanceArn"),
        tamper=lambda aws: aws.client("rds").modify_db_instance(
            DBInstanceIdentifier=NAME, PubliclyAccessible=True, ApplyImmediately=True
        ),
        intact=lambda it: (
            it["DBClusterIdentifier"] == "shop" and not it["PubliclyAccessible"] and is_tagged(it)
        ),
        change=("instanceClass", "db.r6g.xlarge", lambda it: it["DBInstanceClass"] == "db.r6g.xlarge"),
        removal=("autoMinorVersionUpgrade", lambda it: it["AutoMinorVersionUpgrade"]),
        immutable=("engine", "aurora-mysql"),
        ministack=Fault(
            "ignores AutoMinorVersionUpgrade in ModifyDBInstance",
            instead={"removal": ("tags.stage", lambda it: "stage" not in it["tags"])},
        ),
    ),
    Case(
        api_version="elasticache.aws.upbound.io/v1beta2",
        kind="ReplicationGroup",
        name=NAME,
        fields={
            "region": REGION,
            "description": "Sessions",
            "applyImmediately": True,
            "atRestEncryptionEnabled": True,
            "authTokenSecretRef": PASSWORD,
            "automaticFailoverEnabled": True,
            "engineVersion": "7.1",
            "nodeType": "cache.t4g.small",
            "replicasPerNodeGroup": 1,  # Not numCacheClusters, which moto ignores.
            "snapshotRetentionLimit": 3,
            "transitEncryptionEnabled": True,
            "tags": TAGS,
        },
        secrets=SECRETS,
        look=looker(
            "elasticache", "describe_replication_groups", "ReplicationGroups", "ReplicationGroupId", "ARN"
        ),
        tamper=lambda aws: aws.client("elasticache").modify_replication_group(
            ReplicationGroupId=NAME, ReplicationGroupDescription="By hand", ApplyImmediately=True
        ),
        intact=lambda it: it["Description"] == "Sessions" and it["AuthTokenEnabled"] and is_tagged(it),
        change=("nodeType", "cache.t4g.medium", lambda it: it["CacheNodeType"] == "cache.t4g.medium"),
        removal=("automaticFailoverEnabled", lambda it: it["AutomaticFailover"] == "disabled"),
        immutable=("atRestEncryptionEnabled", False),
    ),
]
