"""A native resource in Terraform's words: the same values as a configuration, and the id to import it by."""

import re

from tests.support.aws import REGION
from trueup.plan.ownership import marks
from trueup.sdk import with_path, without_nulls
from trueup_tofu.spelling import to_plugin

_RULE = "{securityGroupId}_{type}_{protocol}_{fromPort}_{toPort}_{cidrBlocks[0]}_{cidrBlocks[1]}"
IMPORT_IDS = {
    "aws_db_instance": "{identifier}",
    "aws_ecr_lifecycle_policy": "{repository}",
    "aws_ecr_repository_policy": "{repository}",
    "aws_iam_policy": "{arn}",
    "aws_iam_role_policy_attachment": "{role}/{policyArn}",
    "aws_iam_user_policy_attachment": "{user}/{policyArn}",
    "aws_kms_alias": "alias/{external_name}",
    "aws_main_route_table_association": "{vpcId}",
    "aws_route": "{routeTableId}_{destinationCidrBlock}",
    "aws_route_table_association": "{subnetId}/{routeTableId}",
    "aws_s3_bucket_acl": "{bucket},{acl}",
    "aws_security_group_rule": _RULE,
    "aws_sns_topic": "{arn}",
    "aws_sqs_queue": "{url}",
    "google_sql_database": "{instance}/{external_name}",
    "google_sql_user": "{project}/{instance}/{host}/{external_name}",
    "google_storage_bucket_iam_member": "b/{bucket} {role} {member} {condition[title]}",
}
"""Where it is not the external name that Trueup shows."""

NAMED_BY = {"aws_iam_policy": "name", "aws_kms_alias": "name"}
"""The attribute that takes the external name, where Upbound's table does not tell."""


def import_id(kind, record, status):
    if kind.startswith("google_") and "project" in record.values:
        return f"{record.values['project']}/{record.external_name}"
    known = {**status.at_provider, **record.values, "external_name": record.external_name}
    return _as_on_aws(IMPORT_IDS.get(kind, "{external_name}").format(**known))


def values(schema, record, trueup):
    """The manifest's, with its secrets and the marks. Of what Trueup has read, only the ids referred to."""
    given = record.values
    for path, _, ref in list(schema.secret_refs(given)):
        secret = trueup.secret(f"{ref['namespace']}/{ref['name']}/{ref['key']}")
        given = with_path(
            with_path(given, path, None), (*path[:-1], path[-1].removesuffix("SecretRef")), secret
        )
    for name, mark in marks(trueup.owner, record.key).items() if schema.tags_path else ():
        given = with_path(given, (*schema.tags_path, name), mark)
    return given


def configuration(plugin, kind, named_by, name, values):
    config = to_plugin(plugin.schema.resource(kind).block, without_nulls(values))
    if "queue_url" in config:
        config["queue_url"] = _as_on_aws(config["queue_url"])
    if (attribute := NAMED_BY.get(kind, named_by)) not in ("cloud", "?"):
        config[attribute] = f"alias/{name}" if kind == "aws_kms_alias" else name
    return config


def _as_on_aws(text):
    """The plugin takes the region from a queue's URL. It calls its endpoint, and not that URL."""
    return re.sub(r"^http://127\.0\.0\.1:\d+", f"https://sqs.{REGION}.invalid", text)
