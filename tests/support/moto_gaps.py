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
