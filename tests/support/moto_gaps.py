"""Calls that AWS has and moto 5.2 lacks or never finishes, added to moto when their service is first used."""

from functools import cache


@cache
def fill_gaps(service):
    if fill := {"elasticache": _elasticache, "rds": _rds}.get(service):
        fill()


def _rds():
    from moto.core.responses import ActionResult
    from moto.rds.responses import RDSResponse

    def reset_db_parameter_group(self):
        name = self.params["DBParameterGroupName"]
        for parameter in self.params["Parameters"]:
            self.backend.db_parameter_groups[name].parameters.pop(parameter["ParameterName"])
        return ActionResult({"DBParameterGroupName": name})

    RDSResponse.reset_db_parameter_group = reset_db_parameter_group


def _elasticache():
    from moto.core.responses import ActionResult, EmptyResult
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

    ElastiCacheResponse.delete_replication_group = delete_replication_group
    ElastiCacheResponse.delete_cache_subnet_group = delete_cache_subnet_group
    ElastiCacheResponse.modify_cache_subnet_group = modify_cache_subnet_group
