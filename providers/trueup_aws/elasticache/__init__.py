"""ElastiCache for Valkey and Redis."""

from trueup.sdk import Permissions
from trueup_aws.elasticache.replication_group import ReplicationGroup
from trueup_aws.kind import NameRule
from trueup_aws.subnet_groups import SubnetGroupKind


class SubnetGroup(SubnetGroupKind):
    """The subnets where ElastiCache may put a cache's nodes."""

    service = "elasticache"
    word = "Cache"
    name_rule = NameRule(r"[a-z0-9-]{1,255}", "up to 255 letters, digits and hyphens")
    status_fields = ("arn", "id", "vpcId")
    permissions = (
        Permissions(
            "elasticache:",
            read="DescribeCacheSubnetGroups ListTagsForResource",
            create="CreateCacheSubnetGroup",
            update="ModifyCacheSubnetGroup AddTagsToResource RemoveTagsFromResource",
            delete="DeleteCacheSubnetGroup",
        ),
        Permissions("iam:", create="CreateServiceLinkedRole"),
    )


KINDS = [ReplicationGroup(), SubnetGroup()]
