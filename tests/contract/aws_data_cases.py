"""DynamoDB, ECR, KMS and Secrets Manager."""

import json

from tests.contract.aws_cases import TAGS, policy, statement, tags, unless
from tests.contract.aws_s3_cases import together
from tests.contract.case import Case, Fault
from tests.support.aws import ACCOUNT, REGION
from tests.support.manifests import manifest

DYNAMODB = "dynamodb.aws.upbound.io/v1beta2"
ECR, KMS, SECRETS = (f"{service}.aws.upbound.io/v1beta1" for service in ("ecr", "kms", "secretsmanager"))
TABLE, REPOSITORY, SECRET = "contract-scores", "contract-images", "contract/api"
HERE, ELSEWHERE = {"region": REGION}, ("region", "us-west-2")
A_REPOSITORY = manifest(ECR, "Repository", REPOSITORY, HERE)
ON_THE_REPOSITORY = {**HERE, "repositoryRef": {"name": REPOSITORY}}


def index(name, key, **rest):
    return {"name": name, "hashKey": key, "projectionType": "ALL", **rest}


def strings(*names):
    return [{"name": name, "type": "S"} for name in names]


@unless("ResourceNotFoundException")
def look_at_table(moto):
    dynamodb = moto.client("dynamodb")
    table = dynamodb.describe_table(TableName=TABLE)["Table"]
    backups = dynamodb.describe_continuous_backups(TableName=TABLE)["ContinuousBackupsDescription"]
    return {
        **table,
        **dynamodb.describe_time_to_live(TableName=TABLE)["TimeToLiveDescription"],
        **backups["PointInTimeRecoveryDescription"],
        "Indexes": [it["IndexName"] for it in table.get("GlobalSecondaryIndexes", ())],
        "Tags": tags(dynamodb.list_tags_of_resource(ResourceArn=table["TableArn"])["Tags"]),
    }


@unless("RepositoryNotFoundException")
def look_at_repository(moto):
    ecr = moto.client("ecr")
    found = ecr.describe_repositories(repositoryNames=[REPOSITORY])["repositories"][0]
    return {**found, "Tags": tags(ecr.list_tags_for_resource(resourceArn=found["repositoryArn"])["tags"])}


@unless("RepositoryNotFoundException", "RepositoryPolicyNotFoundException")
def look_at_repository_policy(moto):
    return statement(moto.client("ecr").get_repository_policy(repositoryName=REPOSITORY)["policyText"])


@unless("RepositoryNotFoundException", "LifecyclePolicyNotFoundException")
def look_at_kept_images(moto):
    text = moto.client("ecr").get_lifecycle_policy(repositoryName=REPOSITORY)["lifecyclePolicyText"]
    return json.loads(text)["rules"][0]["selection"]["countNumber"]


def to_account(action):
    return policy(action, Principal={"AWS": f"arn:aws:iam::{ACCOUNT}:root"})


def keeping(count):
    selection = {"tagStatus": "any", "countType": "imageCountMoreThan", "countNumber": count}
    return json.dumps({"rules": [{"rulePriority": 1, "selection": selection, "action": {"type": "expire"}}]})


def keys(moto):
    kms = moto.client("kms")
    return [kms.describe_key(KeyId=it["KeyId"])["KeyMetadata"] for it in kms.list_keys()["Keys"]]


def look_at_key(moto):
    assert len(keys(moto)) <= 1
    for key in keys(moto):
        if key["KeyState"] != "PendingDeletion":
            return {**key, **moto.client("kms").get_key_rotation_status(KeyId=key["KeyId"])}
    return None


def key_id(moto, description):
    return next(key["KeyId"] for key in keys(moto) if key["Description"] == description)


def look_at_alias(moto):
    """The description of the key that it stands for."""
    for alias in moto.client("kms").list_aliases()["Aliases"]:
        if alias["AliasName"] == "alias/contract-data":
            return moto.client("kms").describe_key(KeyId=alias["TargetKeyId"])["KeyMetadata"]["Description"]
    return None


@unless("ResourceNotFoundException")
def look_at_secret(moto):
    secret = moto.client("secretsmanager").describe_secret(SecretId=SECRET)
    return None if secret.get("DeletedDate") else secret


def look_at_value(moto, stage="AWSCURRENT"):
    versions = (look_at_secret(moto) or {}).get("VersionIdsToStages", {})
    if not {stage, f"trueup-{stage}"} <= {it for stages in versions.values() for it in stages}:
        return None
    return moto.client("secretsmanager").get_secret_value(SecretId=SECRET, VersionStage=stage)


def take_blue_off(moto):
    moto.client("secretsmanager").update_secret_version_stage(
        SecretId=SECRET, VersionStage="blue", RemoveFromVersionId=look_at_value(moto, "blue")["VersionId"]
    )


def stored(key):
    return {"namespace": "default", "name": "api", "key": key}


A_VALUE = {**HERE, "secretIdRef": {"name": "api"}, "secretStringSecretRef": stored("first")}

CASES = [
    Case(
        api_version=DYNAMODB,
        kind="Table",
        name=TABLE,
        fields={
            **HERE,
            "attribute": strings("player", "game", "day"),
            "hashKey": "player",
            "rangeKey": "game",
            "readCapacity": 5,
            "writeCapacity": 5,
            "globalSecondaryIndex": [index("by-game", "game", readCapacity=2, writeCapacity=2)],
            "localSecondaryIndex": [{"name": "by-day", "rangeKey": "day", "projectionType": "KEYS_ONLY"}],
            "pointInTimeRecovery": {"enabled": True},
            "streamEnabled": True,
            "streamViewType": "NEW_IMAGE",
            "ttl": {"enabled": True, "attributeName": "expires"},
            "tags": TAGS,
        },
        look=look_at_table,
        tamper=lambda moto: moto.client("dynamodb").update_table(
            TableName=TABLE, GlobalSecondaryIndexUpdates=[{"Delete": {"IndexName": "by-game"}}]
        ),
        intact=lambda table: (
            (table["Indexes"], table["TimeToLiveStatus"], table["PointInTimeRecoveryStatus"])
            == (["by-game"], "ENABLED", "ENABLED")
            and TAGS.items() <= table["Tags"].items()
        ),
        change=("readCapacity", 9, lambda table: table["ProvisionedThroughput"]["ReadCapacityUnits"] == 9),
        removal=("ttl.enabled", lambda table: table["TimeToLiveStatus"] == "DISABLED"),
        immutable=("rangeKey", "day"),
    ),
    Case(
        api_version="ecr.aws.upbound.io/v1beta2",
        kind="Repository",
        name=REPOSITORY,
        fields={
            **HERE,
            "encryptionConfiguration": [{"encryptionType": "AES256"}],
            "imageScanningConfiguration": {"scanOnPush": True},
            "imageTagMutability": "IMMUTABLE",
            "tags": TAGS,
        },
        look=look_at_repository,
        tamper=lambda moto: moto.client("ecr").put_image_tag_mutability(
            repositoryName=REPOSITORY, imageTagMutability="MUTABLE"
        ),
        intact=lambda it: it["imageTagMutability"] == "IMMUTABLE" and TAGS.items() <= it["Tags"].items(),
        change=(
            "imageScanningConfiguration.scanOnPush",
            False,
            lambda it: not it["imageScanningConfiguration"]["scanOnPush"],
        ),
        removal=("imageTagMutability", lambda it: it["imageTagMutability"] == "MUTABLE"),
        immutable=("encryptionConfiguration", [{"encryptionType": "KMS"}]),
    ),
    Case(
        api_version=ECR,
        kind="RepositoryPolicy",
        name="contract-pull",
        fields={**ON_THE_REPOSITORY, "policy": to_account("ecr:BatchGetImage")},
        needs=A_REPOSITORY,
        look=look_at_repository_policy,
        tamper=lambda moto: moto.client("ecr").set_repository_policy(
            repositoryName=REPOSITORY, policyText=to_account("ecr:*")
        ),
        intact=lambda found: found["Action"] == "ecr:BatchGetImage",
        change=("policy", to_account("ecr:PutImage"), lambda found: found["Action"] == "ecr:PutImage"),
        removal=None,
        immutable=ELSEWHERE,
    ),
    Case(
        api_version=ECR,
        kind="LifecyclePolicy",
        name="contract-tidy",
        fields={**ON_THE_REPOSITORY, "policy": keeping(30)},
        needs=A_REPOSITORY,
        look=look_at_kept_images,
        tamper=lambda moto: moto.client("ecr").put_lifecycle_policy(
            repositoryName=REPOSITORY, lifecyclePolicyText=keeping(1)
        ),
        intact=lambda count: count == 30,
        change=("policy", keeping(50), lambda count: count == 50),
        removal=None,
        immutable=ELSEWHERE,
    ),
    Case(
        api_version=KMS,
        kind="Key",
        name="contract-key",
        fields={
            **HERE,
            "deletionWindowInDays": 7,
            "description": "Orders",
            "enableKeyRotation": True,
            "keyUsage": "ENCRYPT_DECRYPT",
            "tags": TAGS,
        },
        look=look_at_key,
        tamper=lambda moto: moto.client("kms").schedule_key_deletion(KeyId=key_id(moto, "Orders")),
        intact=lambda key: key and (key["KeyState"], key["KeyRotationEnabled"]) == ("Enabled", True),
        change=("description", "Refunds", lambda key: key["Description"] == "Refunds"),
        removal=("enableKeyRotation", lambda key: not key["KeyRotationEnabled"]),
        immutable=("keyUsage", "SIGN_VERIFY"),
    ),
    Case(
        api_version=KMS,
        kind="Alias",
        name="contract-data",
        fields={**HERE, "targetKeyIdRef": {"name": "first"}},
        needs=together(
            *(manifest(KMS, "Key", it, {**HERE, "description": it}) for it in ("first", "second"))
        ),
        look=look_at_alias,
        tamper=lambda moto: moto.client("kms").update_alias(
            AliasName="alias/contract-data", TargetKeyId=key_id(moto, "second")
        ),
        intact=lambda key: key == "first",
        change=("targetKeyIdRef.name", "second", lambda key: key == "second"),
        removal=None,
        immutable=ELSEWHERE,
    ),
    Case(
        api_version=SECRETS,
        kind="Secret",
        name="api",
        fields={
            **HERE,
            "name": SECRET,
            "description": "For the API",
            "recoveryWindowInDays": 0,
            "tags": TAGS,
        },
        look=look_at_secret,
        tamper=lambda moto: moto.client("secretsmanager").delete_secret(SecretId=SECRET),
        intact=lambda it: (
            it and it["Description"] == "For the API" and TAGS.items() <= tags(it["Tags"]).items()
        ),
        change=("description", "For the shop", lambda it: it["Description"] == "For the shop"),
        removal=("tags.stage", lambda it: "stage" not in tags(it["Tags"])),
        immutable=("name", "contract/other"),
    ),
    Case(
        api_version=SECRETS,
        kind="SecretVersion",
        name="api-value",
        fields={**A_VALUE, "versionStages": ["AWSCURRENT", "blue"]},
        needs=manifest(SECRETS, "Secret", "api", {**HERE, "name": SECRET}),
        secrets={"default/api/first": "correct-horse", "default/api/second": "battery-staple"},
        look=look_at_value,
        tamper=lambda moto: moto.client("secretsmanager").put_secret_value(
            SecretId=SECRET, SecretString="by hand"
        ),
        intact=lambda it: it and it["SecretString"] == "correct-horse" and "blue" in it["VersionStages"],
        change=("secretStringSecretRef", stored("second"), lambda it: it["SecretString"] == "battery-staple"),
        removal=None,
        immutable=("secretId", "contract/other"),
        ministack=Fault(
            "drops every other label, our mark included, from a value that is put as AWSCURRENT, and leaves "
            "any other label on the old version as well as on the new one",
            instead={
                "fields": {**A_VALUE, "versionStages": ["blue"]},
                "look": lambda moto: look_at_value(moto, "blue"),
                "tamper": take_blue_off,
                "change": ("versionStages", ["blue", "green"], lambda it: "green" in it["VersionStages"]),
                "destroys_data": True,
            },
        ),
    ),
]
