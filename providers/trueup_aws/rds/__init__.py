"""RDS databases."""

from trueup_aws.rds.cluster import Cluster
from trueup_aws.rds.cluster_instance import ClusterInstance
from trueup_aws.rds.groups import ClusterParameterGroup, ParameterGroup, SubnetGroup
from trueup_aws.rds.instance import Instance

KINDS = [Cluster(), ClusterInstance(), ClusterParameterGroup(), Instance(), ParameterGroup(), SubnetGroup()]
