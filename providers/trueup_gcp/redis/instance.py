"""Redis instances."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from trueup.sdk import Found, Patch, Permissions, Resource, Result, Unique, Values
from trueup_gcp.connection import GcpConnection
from trueup_gcp.kind import name_of
from trueup_gcp.redis.fields import InstanceFields
from trueup_gcp.standard import StandardKind, started

Redis = Resource[InstanceFields]

_AUTH_STRING = "attribute.auth_string"
_USABLE = {"READY", "UPDATING", "MAINTENANCE", "FAILING_OVER"}
_WORKING = {"CREATING", "UPDATING", "DELETING", "REPAIRING", "MAINTENANCE", "IMPORTING", "FAILING_OVER"}
_READ_REPLICAS = ("readReplicasMode", "replicaCount", "secondaryIpRange")
_STATUS_AS_IT_COMES = (
    "createTime",
    "currentLocationId",
    "host",
    "nodes",
    "persistenceIamIdentity",
    "port",
    "readEndpoint",
    "readEndpointPort",
    "serverCaCerts",
)


class Instance(StandardKind[InstanceFields]):
    """A Memorystore for Redis instance."""

    model = InstanceFields
    collection = "redis.instances"
    location_field = "region"
    name_pattern = r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?"
    name_rule = "at most 40 lower-case letters, digits and -, from a letter to a letter or digit"
    unique = Unique.IN_REGION
    holds_data = True
    status_fields = (
        *_STATUS_AS_IT_COMES,
        "effectiveLabels",
        "effectiveReservedIpRange",
        "id",
        "maintenanceSchedule",
    )
    connection_keys = ("host", "port", _AUTH_STRING, "server_ca_certs_0_cert", "server_ca_certs_1_cert")
    permissions = (
        Permissions(
            "redis.instances.",
            read="get getAuthString list",
            create="create",
            update="update updateAuth upgrade",
            delete="delete",
        ),
        Permissions("redis.operations.", update="get", delete="get"),
    )

    def check(self, resource: Redis) -> Iterator[tuple[str, str]]:
        yield from super().check(resource)
        version = resource.values.get("redisVersion")
        if version and not re.fullmatch(r"REDIS_\d+_(\d+|X)", version):
            yield "redisVersion", "must read like REDIS_7_2 or REDIS_6_X"

    def protection(self, resource: Redis) -> str | None:
        if resource.values.get("deletionProtection"):
            return (
                "it is protected by deletionProtection: apply the manifest with false there, then remove it"
            )
        return None

    def orphan_effect(self, resource: Redis) -> str:
        return "keeps its data, and is still billed"

    def read(self, cloud: GcpConnection, resource: Redis) -> Found | None:
        found = super().read(cloud, resource)
        return found and self._with_password(cloud, resource, found)

    def observe(self, cloud: GcpConnection, resources: Sequence[Redis]) -> Mapping[str, Found]:
        # No list has the password, which changes whenever someone turns AUTH off and on.
        listed = super().observe(cloud, resources)
        return {
            name: self._with_password(cloud, resource, listed[name])
            for resource in resources
            if (name := name_of(resource)) in listed
        }

    def search(self, cloud: GcpConnection, like: Redis, tags: Mapping[str, str]) -> Sequence[Found]:
        everywhere = replace(like, values={**like.values, "region": self.region(like) or "-"})
        return super().search(cloud, everywhere, tags)

    def redundant(self, values: Values) -> Iterable[str]:
        return ["maintenanceVersion"]

    def create(self, cloud: GcpConnection, resource: Redis) -> Result | None:
        # The API has no default tier, and Crossplane has.
        return super().create(cloud, replace(resource, values={"tier": "BASIC", **resource.values}))

    def update(self, cloud: GcpConnection, resource: Redis, patch: Patch) -> Result | None:
        if not patch.touches("redisVersion"):
            return super().update(cloud, resource, patch)
        # An instance takes one operation at a time, and other changes may need the new version.
        request = {"name": self.path(cloud, resource), "redisVersion": patch.merged["redisVersion"]}
        reply = cloud.collection(self.collection).call("upgrade", "upgrade_instance", request)
        return started(reply, deferred=patch.values.keys() - {"redisVersion"})

    def mask(self, patch: Patch) -> list[str]:
        """Two changes cannot share a request with any other. The rest come again."""
        mask = super().mask(patch)
        if "readReplicasMode" in mask:
            return [name for name in mask if name in _READ_REPLICAS]
        return ["maintenanceVersion"] if "maintenanceVersion" in mask else mask

    def to_api(self, values: Values, resource: Redis, project: str) -> dict[str, Any]:
        # The API has no empty policy.
        return self.mapping.to_api({n: v for n, v in values.items() if v or n != "maintenancePolicy"})

    def describe(self, found: Found, resource: Redis) -> Found:
        reply = found.raw
        state = reply["state"] if isinstance(reply.get("state"), str) else "UNKNOWN"
        status = {name: reply.get(name) for name in _STATUS_AS_IT_COMES} | {
            "effectiveReservedIpRange": reply.get("reservedIpRange"),
            "maintenanceSchedule": [reply["maintenanceSchedule"]] if "maintenanceSchedule" in reply else None,
        }
        return replace(
            found,
            status={**found.status, **status},
            connection=_connection(reply),
            ready=state in _USABLE,
            busy=state in _WORKING,
            state=state,
        )

    def _with_password(self, cloud: GcpConnection, resource: Redis, found: Found) -> Found:
        if not (found.ready and found.values.get("authEnabled")):
            return found
        reply = cloud.collection(self.collection).call(
            "getAuthString", "get_instance_auth_string", {"name": self.path(cloud, resource)}
        )
        return replace(found, connection={**found.connection, _AUTH_STRING: reply.get("authString", "")})


def _connection(reply: Values) -> dict[str, str]:
    keys: dict[str, Any] = {"host": reply.get("host"), "port": reply.get("port")}
    for number, authority in enumerate(reply.get("serverCaCerts", ())):
        keys[f"server_ca_certs_{number}_cert"] = authority.get("cert")
    return {key: str(value) for key, value in keys.items() if value}
