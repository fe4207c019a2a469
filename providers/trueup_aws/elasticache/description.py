"""What ElastiCache tells of a replication group. Some of its settings show only on its member clusters."""

from typing import Any

from trueup.sdk import Values, get_path
from trueup_aws.cloud import Reply
from trueup_aws.kind import given

ON_MEMBERS = (
    "engineVersion",
    "maintenanceWindow",
    "notificationTopicArn",
    "parameterGroupName",
    "securityGroupIds",
    "subnetGroupName",
)
FLAGS = ("AtRestEncryptionEnabled", "AutoMinorVersionUpgrade")

_DESTINATIONS = {
    "cloudwatch-logs": ("CloudWatchLogsDetails", "LogGroup"),
    "kinesis-firehose": ("KinesisFirehoseDetails", "DeliveryStream"),
}


def as_parameters(group: Reply, member: Reply) -> dict[str, Any]:
    """The group in the words of CreateReplicationGroup, as it will be once its pending changes are made."""
    pending = {**member.get("PendingModifiedValues", {}), **group.get("PendingModifiedValues", {})}
    future = {**member, **group, **pending}
    shards, users = group.get("NodeGroups", ()), pending.get("UserGroups", {})
    user_groups = {*group.get("UserGroupIds", ()), *users.get("UserGroupIdsToAdd", ())}
    failover = pending.get("AutomaticFailoverStatus") or group.get("AutomaticFailover")
    topic = member.get("NotificationConfiguration", {})
    return {
        **future,
        **{flag: str(bool(future.get(flag))).lower() for flag in FLAGS},
        "AutomaticFailoverEnabled": failover in ("enabled", "enabling"),
        "CacheParameterGroupName": get_path(member, ("CacheParameterGroup", "CacheParameterGroupName")),
        "DataTieringEnabled": group.get("DataTiering") == "enabled",
        "GlobalReplicationGroupId": get_path(
            group, ("GlobalReplicationGroupInfo", "GlobalReplicationGroupId")
        ),
        "MultiAZEnabled": group.get("MultiAZ") == "enabled",
        "NotificationTopicArn": topic.get("TopicArn") if topic.get("TopicStatus") == "active" else None,
        "NumCacheClusters": len(group.get("MemberClusters", ())),
        "NumNodeGroups": len(shards),
        "Port": _endpoint(group).get("Port"),
        "ReplicasPerNodeGroup": min((len(it.get("NodeGroupMembers", ())) - 1 for it in shards), default=None),
        "ReplicationGroupDescription": group.get("Description"),
        "SecurityGroupIds": [
            it["SecurityGroupId"] for it in member.get("SecurityGroups", ()) if it.get("Status") != "removing"
        ],
        "UserGroupIds": sorted(user_groups - set(users.get("UserGroupIdsToRemove", ()))),
    }


def log_deliveries(group: Reply) -> list[dict[str, Any]]:
    """One that waits to be turned off is pending without a destination."""
    now = [it for it in group.get("LogDeliveryConfigurations", ()) if it.get("Status") != "disabling"]
    pending = get_path(group, ("PendingModifiedValues", "LogDeliveryConfigurations")) or ()
    return [
        {
            "destination": get_path(it, ("DestinationDetails", *_DESTINATIONS[it["DestinationType"]])),
            "destinationType": it["DestinationType"],
            "logFormat": it.get("LogFormat"),
            "logType": log,
        }
        for log, it in sorted({it["LogType"]: it for it in (*now, *pending)}.items())
        if it.get("DestinationType") in _DESTINATIONS
    ]


def log_requests(old: Values, new: Values) -> list[dict[str, Any]]:
    """A log that is left out of a request stays on, so each that Git drops is turned off by name."""
    requests = {
        it["logType"]: {"LogType": it["logType"], "Enabled": False}
        for it in old.get("logDeliveryConfiguration") or ()
    }
    for it in new.get("logDeliveryConfiguration") or ():
        details, key = _DESTINATIONS[it["destinationType"]]
        requests[it["logType"]] = {
            "DestinationDetails": {details: {key: it["destination"]}},
            "DestinationType": it["destinationType"],
            "Enabled": True,
            "LogFormat": it["logFormat"],
            "LogType": it["logType"],
        }
    return list(requests.values())


def status_of(group: Reply, member: Reply) -> dict[str, Any]:
    status = {
        "arn": group["ARN"],
        "clusterEnabled": group.get("ClusterEnabled"),
        "configurationEndpointAddress": get_path(group, ("ConfigurationEndpoint", "Address")),
        "engineVersionActual": member.get("EngineVersion"),
        "id": group["ReplicationGroupId"],
        "memberClusters": sorted(group.get("MemberClusters", ())),
        "primaryEndpointAddress": get_path(group, ("NodeGroups", 0, "PrimaryEndpoint", "Address")),
        "readerEndpointAddress": get_path(group, ("NodeGroups", 0, "ReaderEndpoint", "Address")),
    }
    return given(status)


def connection_of(group: Reply) -> dict[str, str]:
    status = status_of(group, {})
    details = {
        "configuration_endpoint_address": status.get("configurationEndpointAddress"),
        "port": str(_endpoint(group).get("Port", "")),
        "primary_endpoint_address": status.get("primaryEndpointAddress"),
        "reader_endpoint_address": status.get("readerEndpointAddress"),
    }
    return given(details)


def _endpoint(group: Reply) -> Reply:
    return group.get("ConfigurationEndpoint") or get_path(group, ("NodeGroups", 0, "PrimaryEndpoint")) or {}
