"""Calls that AWS has and moto 5.2 lacks or gets wrong, added to moto when their service is first used."""

from functools import cache


@cache
def fill_gaps(service):
    fills = {"ec2": _ec2, "elasticache": _elasticache, "rds": _rds, "sns": _sns, "states": _states}
    fills |= {"iam": _group_paths, "logs": _metric_filters}
    if fill := fills.get(service):
        fill()


def _states():
    from moto.stepfunctions.responses import StepFunctionResponse

    StepFunctionResponse.validate_state_machine_definition = lambda _: '{"result": "OK", "diagnostics": []}'
    StepFunctionResponse.list_state_machine_versions = lambda _: '{"stateMachineVersions": []}'


def _group_paths():
    from moto.iam.models import IAMBackend

    rename = IAMBackend.update_group

    def update_group(self, group_name, new_group_name, new_path):
        if new_group_name not in (None, group_name):
            rename(self, group_name, new_group_name, new_path)
        elif new_path:
            self.get_group(group_name).path = new_path

    IAMBackend.update_group = update_group


def _metric_filters():
    from moto.logs.metric_filters import MetricFilters

    add = MetricFilters.add_filter

    def put_filter(self, name, pattern, group, transformations):
        self.delete_filter(name, group)
        add(self, name, pattern, group, transformations)

    MetricFilters.add_filter = put_filter


def _ec2():
    from moto.ec2.models.security_groups import SecurityGroupRule

    def description(self):
        """Moto reports none for a rule whose peer is a group."""
        return self.ip_range.get("Description", self.source_group.get("Description"))

    SecurityGroupRule.description = property(description)


def _sns():
    from moto.core.utils import camelcase_to_underscores
    from moto.sns.responses import SNSResponse

    usual_attributes = SNSResponse.get_topic_attributes
    feedback = [
        protocol + setting
        for protocol in ("Application", "Firehose", "HTTP", "Lambda", "SQS")
        for setting in ("FailureFeedbackRoleArn", "SuccessFeedbackRoleArn", "SuccessFeedbackSampleRate")
    ]

    def get_topic_attributes(self):
        """Moto keeps the feedback settings, and does not report them."""
        reply, kept = usual_attributes(self), vars(self.backend.get_topic(self._get_param("TopicArn")))
        for name in feedback:
            if value := kept.get(camelcase_to_underscores(name)):
                reply.result["Attributes"][name] = value
        return reply

    SNSResponse.get_topic_attributes = get_topic_attributes


def _rds():
    from moto.core.responses import ActionResult
    from moto.rds.models import DBInstance
    from moto.rds.responses import RDSResponse

    def reset_db_parameter_group(self):
        name = self.params["DBParameterGroupName"]
        for parameter in self.params["Parameters"]:
            self.backend.db_parameter_groups[name].parameters.pop(parameter["ParameterName"])
        return ActionResult({"DBParameterGroupName": name})

    usual_group = DBInstance.default_db_parameter_group_details

    def default_db_parameter_group_details(self):
        """Moto drops a version's last part, even if that is all of it."""
        family = f"{self.engine}{self.engine_version}"
        return (family, f"default.{family}") if str(self.engine_version).isdecimal() else usual_group(self)

    DBInstance.default_db_parameter_group_details = default_db_parameter_group_details
    RDSResponse.reset_db_parameter_group = reset_db_parameter_group


def _elasticache():
    from moto.core.responses import ActionResult, EmptyResult
    from moto.elasticache.models import ReplicationGroup
    from moto.elasticache.responses import ElastiCacheResponse

    def delete_cache_subnet_group(self):
        backend, name = self.elasticache_backend, self._get_param("CacheSubnetGroupName")
        backend.describe_cache_subnet_groups(name)  # Raises the not-found.
        del backend.cache_subnet_groups[name]
        return EmptyResult()

    def modify_cache_subnet_group(self):
        self.delete_cache_subnet_group()
        group = self.elasticache_backend.create_cache_subnet_group(
            self._get_param("CacheSubnetGroupName"),
            self._get_param("CacheSubnetGroupDescription"),
            self._get_param("SubnetIds"),
            [],
        )
        return ActionResult({"CacheSubnetGroup": group})

    begin_to_delete = ElastiCacheResponse.delete_replication_group

    def delete_replication_group(self):
        """Moto leaves the group `deleting` for ever."""
        result = begin_to_delete(self)
        del self.elasticache_backend.replication_groups[self._get_param("ReplicationGroupId")]
        return result

    add_members = ReplicationGroup._set_node_members_clusters_disabled

    def add_every_member(self, **group):
        """Moto ignores NumCacheClusters."""
        replicas = group["replicas_per_node_group"] or int(group["num_cache_clusters"] or 1) - 1
        add_members(self, **group | {"replicas_per_node_group": replicas})

    ReplicationGroup._set_node_members_clusters_disabled = add_every_member
    ElastiCacheResponse.delete_replication_group = delete_replication_group
    ElastiCacheResponse.delete_cache_subnet_group = delete_cache_subnet_group
    ElastiCacheResponse.modify_cache_subnet_group = modify_cache_subnet_group


def fill_gaps_for_plugin(kind_id, monkeypatch):
    """For one test. Trueup can do without these, and other tests show that it does."""
    if kind_id == "elasticache.aws/ReplicationGroup":
        _member_clusters(monkeypatch)
    if kind_id == "ec2.aws/Subnet":
        _ordinary_subnets(monkeypatch)
    if kind_id.startswith("rds.aws/Cluster"):
        from moto.rds.models import DBCluster

        # Moto reports an empty one for a cluster that has none.
        usual = DBCluster.scaling_configuration_info.fget
        info = property(lambda self: usual(self) if self.scaling_configuration else None)
        monkeypatch.setattr(DBCluster, "scaling_configuration_info", info)


def _ordinary_subnets(monkeypatch):
    """Moto takes the first subnet that names no zone for a default one, and so makes it public."""
    from moto.ec2.models.subnets import SubnetBackend

    usual = SubnetBackend.create_subnet

    def create_subnet(
        self, vpc_id, cidr_block=None, ipv6_cidr_block=None, availability_zone=None, *rest, **named
    ):
        subnet = usual(self, vpc_id, cidr_block, ipv6_cidr_block, availability_zone, *rest, **named)
        if not availability_zone:
            subnet.default_for_az = subnet.map_public_ip_on_launch = False
        return subnet

    monkeypatch.setattr(SubnetBackend, "create_subnet", create_subnet)


def _member_clusters(monkeypatch):
    """Moto lists a group's members, and cannot describe one. It has kept what the group was made with."""
    from moto.core.responses import ActionResult
    from moto.elasticache.responses import ElastiCacheResponse

    def describe_cache_clusters(self):
        name = self._get_param("CacheClusterId")
        groups = self.elasticache_backend.replication_groups.values()
        (group,) = [it for it in groups if name in it.member_clusters]
        member = {
            "AtRestEncryptionEnabled": group.at_rest_encryption_enabled,
            "AutoMinorVersionUpgrade": group.auto_minor_version_upgrade,
            "CacheClusterId": name,
            "CacheNodeType": group.cache_node_type,
            "CacheSubnetGroupName": group.cache_subnet_group_name,
            "Engine": group.engine,
            "EngineVersion": f"{group.engine_version or '7.1'}.0",
            "PreferredMaintenanceWindow": group.preferred_maintenance_window,
            "TransitEncryptionEnabled": group.transit_encryption_enabled,
            "TransitEncryptionMode": group.transit_encryption_mode,
        }
        return ActionResult({"CacheClusters": [member]})

    monkeypatch.setattr(ElastiCacheResponse, "describe_cache_clusters", describe_cache_clusters)
