"""The rest of a bucket's settings."""

from tests.contract.aws_cases import A_BUCKET, BUCKET, ON_THE_BUCKET, policy, unless
from tests.contract.case import Case
from tests.support.aws import ACCOUNT, REGION
from tests.support.manifests import manifest, queue, topic

LOGS = "contract-logs"
LOGS_POLICY = (
    '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:PutObject", '
    f'"Principal": {{"Service": "logging.s3.amazonaws.com"}}, "Resource": "arn:aws:s3:::{LOGS}/*"}}]}}'
)


def s3_manifest(kind, name, **fields):
    return manifest("s3.aws.upbound.io/v1beta1", kind, name, {"region": REGION, **fields})


def together(*manifests):
    return "\n---\n".join(text.strip().strip("-") for text in manifests)


def looking(operation, *absent, at=lambda reply: reply):
    @unless("NoSuchBucket", *absent)
    def look(moto):
        return at(getattr(moto.client("s3"), operation)(Bucket=BUCKET)) or None

    return look


def doing(operation, **parameters):
    return lambda moto: getattr(moto.client("s3"), operation)(Bucket=BUCKET, **parameters)


def setting(kind, fields, *, version="v1beta2", needs=(), removal=None, **rest):
    return Case(
        api_version=f"s3.aws.upbound.io/{version}",
        kind=kind,
        name="contract-setting",
        fields={**ON_THE_BUCKET, **fields},
        needs=together(A_BUCKET, *needs),
        removal=removal,
        immutable=("region", "us-west-2"),
        **rest,
    )


def group_grants(reply):
    grants = [it for it in reply["Grants"] if "URI" in it["Grantee"]]
    return {(it["Grantee"]["URI"].rpartition("/")[2], it["Permission"]) for it in grants}


def cors(origin):
    return [
        {
            "allowedMethods": ["PUT", "GET"],
            "allowedOrigins": [origin],
            "exposeHeaders": ["ETag"],
            "maxAgeSeconds": 60,
        },
        {"allowedMethods": ["GET"], "allowedOrigins": ["*"]},
    ]


def lifecycle(days):
    return [
        {
            "id": "logs",
            "status": "Enabled",
            "filter": {"and": {"prefix": "logs/", "tags": {"keep": "no"}}},
            "expiration": {"days": days},
            "transition": [{"days": 30, "storageClass": "STANDARD_IA"}],
        },
        {
            "id": "tidy",
            "status": "Enabled",
            "abortIncompleteMultipartUpload": {"daysAfterInitiation": 7},
            "noncurrentVersionExpiration": {"noncurrentDays": 10},
        },
    ]


def conditions(rule):
    """Without a size of 0, which is how one that is not set may come back."""
    return {name: value for name, value in rule["Filter"].get("And", {}).items() if value}


def from_s3(action):
    return {"policy": policy(action, Principal={"Service": "s3.amazonaws.com"}, Resource="*")}


def to_queue(suffix):
    return [{"queueArnRef": {"name": "jobs"}, "events": ["s3:ObjectCreated:*"], "filterSuffix": suffix}]


def suffix_of(targets):
    return targets["QueueConfigurations"][0]["Filter"]["Key"]["FilterRules"][0]["Value"]


CASES = [
    setting(
        "BucketACL",
        # Not log-delivery-write: moto reports only one of its two grants.
        {"acl": "public-read"},
        needs=[
            s3_manifest(
                "BucketOwnershipControls", "acls", bucket=BUCKET, rule={"objectOwnership": "ObjectWriter"}
            ),
            s3_manifest(
                "BucketPublicAccessBlock",
                "open",
                bucket=BUCKET,
                blockPublicAcls=False,
                ignorePublicAcls=False,
            ),
        ],
        look=looking("get_bucket_acl", at=group_grants),
        tamper=doing("put_bucket_acl", ACL="private"),
        intact=lambda grants: grants == {("AllUsers", "READ")},
        change=("acl", "authenticated-read", lambda grants: grants == {("AuthenticatedUsers", "READ")}),
        removal=("acl", lambda grants: grants == {("AuthenticatedUsers", "READ")}),
    ),
    setting(
        "BucketCorsConfiguration",
        {"corsRule": cors("https://a.example")},
        version="v1beta1",
        look=looking("get_bucket_cors", "NoSuchCORSConfiguration", at=lambda reply: reply["CORSRules"]),
        tamper=doing(
            "put_bucket_cors",
            CORSConfiguration={"CORSRules": [{"AllowedMethods": ["PUT"], "AllowedOrigins": ["*"]}]},
        ),
        intact=lambda rules: [it["AllowedOrigins"] for it in rules] == [["https://a.example"], ["*"]],
        change=(
            "corsRule",
            cors("https://b.example"),
            lambda it: it[0]["AllowedOrigins"] == ["https://b.example"],
        ),
    ),
    setting(
        "BucketLifecycleConfiguration",
        # Neither emulator keeps transitionDefaultMinimumObjectSize.
        {"rule": lifecycle(90), "expectedBucketOwner": ACCOUNT},
        look=looking("get_bucket_lifecycle_configuration", "NoSuchLifecycleConfiguration"),
        tamper=doing(
            "put_bucket_lifecycle_configuration",
            LifecycleConfiguration={
                "Rules": [
                    {"ID": "logs", "Status": "Enabled", "Filter": {"Prefix": ""}, "Expiration": {"Days": 90}}
                ]
            },
        ),
        intact=lambda it: (
            conditions(it["Rules"][0]) == {"Prefix": "logs/", "Tags": [{"Key": "keep", "Value": "no"}]}
            and it["Rules"][1]["NoncurrentVersionExpiration"] == {"NoncurrentDays": 10}
        ),
        change=("rule", lifecycle(120), lambda it: it["Rules"][0]["Expiration"]["Days"] == 120),
        removal=("expectedBucketOwner", lambda it: len(it["Rules"]) == 2),
    ),
    setting(
        "BucketLogging",
        {"targetBucketRef": {"name": LOGS}, "targetPrefix": "files/"},
        needs=[
            s3_manifest("Bucket", LOGS),
            s3_manifest("BucketPolicy", LOGS, bucket=LOGS, policy=LOGS_POLICY),
        ],
        look=looking("get_bucket_logging", at=lambda reply: reply.get("LoggingEnabled")),
        tamper=doing("put_bucket_logging", BucketLoggingStatus={}),
        intact=lambda it: it and (it["TargetBucket"], it["TargetPrefix"]) == (LOGS, "files/"),
        change=("targetPrefix", "access/", lambda it: it["TargetPrefix"] == "access/"),
        removal=("targetPrefix", lambda it: not it.get("TargetPrefix")),
    ),
    setting(
        "BucketNotification",
        # No eventbridge: moto never reports it.
        {
            "queue": to_queue(".log"),
            "topic": [{"topicArnRef": {"name": "gone"}, "events": ["s3:ObjectRemoved:*"]}],
        },
        version="v1beta1",
        needs=[queue("jobs", from_s3("sqs:SendMessage")), topic("gone", from_s3("sns:Publish"))],
        look=looking(
            "get_bucket_notification_configuration",
            at=lambda reply: {name: it for name, it in reply.items() if "Configuration" in name and it},
        ),
        tamper=doing("put_bucket_notification_configuration", NotificationConfiguration={}),
        intact=lambda it: it and suffix_of(it) == ".log" and "TopicConfigurations" in it,
        change=("queue", to_queue(".csv"), lambda it: suffix_of(it) == ".csv"),
        removal=("topic", lambda it: list(it) == ["QueueConfigurations"]),
    ),
    setting(
        "BucketOwnershipControls",
        {"rule": {"objectOwnership": "BucketOwnerPreferred"}},
        look=looking(
            "get_bucket_ownership_controls",
            "OwnershipControlsNotFoundError",
            at=lambda reply: reply["OwnershipControls"]["Rules"][0]["ObjectOwnership"],
        ),
        tamper=doing(
            "put_bucket_ownership_controls",
            OwnershipControls={"Rules": [{"ObjectOwnership": "ObjectWriter"}]},
        ),
        intact=lambda it: it == "BucketOwnerPreferred",
        change=("rule.objectOwnership", "BucketOwnerEnforced", lambda it: it == "BucketOwnerEnforced"),
    ),
    setting(
        "BucketWebsiteConfiguration",
        {
            "indexDocument": {"suffix": "index.html"},
            "errorDocument": {"key": "error.html"},
            "routingRule": [
                {"condition": {"keyPrefixEquals": "docs/"}, "redirect": {"replaceKeyPrefixWith": "d/"}}
            ],
        },
        look=looking("get_bucket_website", "NoSuchWebsiteConfiguration"),
        tamper=doing("put_bucket_website", WebsiteConfiguration={"IndexDocument": {"Suffix": "home.html"}}),
        intact=lambda it: (
            it["IndexDocument"] == {"Suffix": "index.html"}
            and it["RoutingRules"][0]["Redirect"] == {"ReplaceKeyPrefixWith": "d/"}
        ),
        change=("errorDocument.key", "404.html", lambda it: it["ErrorDocument"] == {"Key": "404.html"}),
        removal=("routingRule", lambda it: not it.get("RoutingRules") and it["IndexDocument"]),
    ),
]
