"""Tags for many resources at once, from the Resource Groups Tagging API.

It may go on showing a resource that was deleted, so it never says that one exists.
"""

from collections.abc import Sequence

from trueup.sdk import Permissions
from trueup_aws.cloud import Cloud
from trueup_aws.kind import tag_map

MOST_ARNS = 100
BULK_TAGS = Permissions("tag:", read="GetResources")


def tags_by_arn(cloud: Cloud, service: str, region: str, arns: Sequence[str]) -> dict[str, dict[str, str]]:
    """What has never had a tag is left out."""
    tagging = cloud.client("resourcegroupstaggingapi", region)
    if tagging.is_aws != cloud.client(service, region).is_aws:
        # Only one of the two has an endpoint override, so they do not know the same resources.
        return {}
    tags: dict[str, dict[str, str]] = {}
    for start in range(0, len(arns), MOST_ARNS):
        reply = tagging.call("get_resources", ResourceARNList=arns[start : start + MOST_ARNS])
        tags |= {it["ResourceARN"]: tag_map(it.get("Tags")) for it in reply.get("ResourceTagMappingList", ())}
    return tags
