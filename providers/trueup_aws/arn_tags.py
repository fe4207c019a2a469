"""Tags as RDS and ElastiCache keep them: by ARN, through the same three calls."""

from trueup.sdk import Patch
from trueup_aws.cloud import Client
from trueup_aws.kind import tag_list, tag_map


def read_tags(client: Client, arn: str) -> dict[str, str]:
    return tag_map(client.call("list_tags_for_resource", ResourceName=arn).get("TagList"))


def write_tags(client: Client, patch: Patch) -> None:
    arn = patch.found.status["arn"]
    if patch.tags_to_remove:
        client.call("remove_tags_from_resource", ResourceName=arn, TagKeys=patch.tags_to_remove)
    if patch.tags_to_set:
        client.call("add_tags_to_resource", ResourceName=arn, Tags=tag_list(patch.tags_to_set))
