"""Memorystore for Redis."""

import re
import uuid

from trueup_gcp.emulator.long_operations import LongOperations
from trueup_gcp.emulator.shapes import TIMESTAMP
from trueup_gcp.emulator.standard import Collection, need
from trueup_gcp.emulator.wire import ApiError, Call, Enum, Json, Labels, Map, invalid, now, read

_VERSIONS = ("REDIS_3_2", "REDIS_4_0", "REDIS_5_0", "REDIS_6_X", "REDIS_7_0", "REDIS_7_2")
_DAY = Enum(MONDAY=1, TUESDAY=2, WEDNESDAY=3, THURSDAY=4, FRIDAY=5, SATURDAY=6, SUNDAY=7)
_FIRST_MAINTENANCE = "20240411_00_00"

INSTANCE: Json = {
    "alternativeLocationId": str,
    "authEnabled": bool,
    "authorizedNetwork": str,
    "connectMode": Enum(DIRECT_PEERING=1, PRIVATE_SERVICE_ACCESS=2),
    "customerManagedKey": str,
    "displayName": str,
    "labels": Labels,
    "locationId": str,
    "maintenancePolicy": {
        "description": str,
        "weeklyMaintenanceWindow": [
            {"day": _DAY, "startTime": {"hours": int, "minutes": int, "nanos": int, "seconds": int}}
        ],
    },
    "maintenanceVersion": re.compile(r"\d{8}_\d\d_\d\d"),
    "memorySizeGb": int,
    "name": str,
    "persistenceConfig": {
        "persistenceMode": Enum(DISABLED=1, RDB=2),
        "rdbSnapshotPeriod": Enum(ONE_HOUR=3, SIX_HOURS=4, TWELVE_HOURS=5, TWENTY_FOUR_HOURS=6),
        "rdbSnapshotStartTime": TIMESTAMP,
    },
    "readReplicasMode": Enum(READ_REPLICAS_DISABLED=1, READ_REPLICAS_ENABLED=2),
    "redisConfigs": Map(str),
    "redisVersion": set(_VERSIONS),
    "replicaCount": int,
    "reservedIpRange": str,
    "secondaryIpRange": str,
    "tier": Enum(BASIC=1, STANDARD_HA=3),
    "transitEncryptionMode": Enum(SERVER_AUTHENTICATION=1, DISABLED=2),
}
_DEFAULTS: Json = {
    "authorizedNetwork": "default",
    "connectMode": "DIRECT_PEERING",
    "maintenanceVersion": _FIRST_MAINTENANCE,
    "persistenceConfig": {"persistenceMode": "DISABLED"},
    "readReplicasMode": "READ_REPLICAS_DISABLED",
    "redisVersion": "REDIS_7_0",
    "reservedIpRange": "auto",
    "transitEncryptionMode": "DISABLED",
}


class RedisInstances(Collection):
    plural = "instances"
    shape = INSTANCE
    names = r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?"
    mutable = (
        "authEnabled displayName labels maintenancePolicy maintenanceVersion memorySizeGb"
        " persistenceConfig readReplicasMode redisConfigs replicaCount secondaryIpRange"
    )

    def __init__(self, operations: LongOperations) -> None:
        super().__init__()
        self._operations = operations
        self.passwords: dict[str, str] = {}
        self.unreachable: list[str] = []
        """Regions that a list says it could not reach."""

    def list(self, call: Call) -> Json:
        return super().list(call) | ({"unreachable": self.unreachable} if self.unreachable else {})

    def create(self, call: Call) -> Json:
        name = self.name(call, "instanceId")
        record = self.new(name, call.body) | {"createTime": now()}
        self.by_name[name] = record | {"state": "CREATING"}
        return self._operations.start(name, lambda: self._serve(record), lambda: self.by_name.pop(name))

    def patch(self, call: Call) -> Json:
        old, mask = self._ready(call), call.get("updateMask")
        new = self.masked(old, call.body, mask)
        if new["readReplicasMode"] != old["readReplicasMode"]:
            others = set(mask.split(",")) - {"readReplicasMode", "replicaCount", "secondaryIpRange"}
            if new["readReplicasMode"] == "READ_REPLICAS_DISABLED" or others or "secondaryIpRange" not in new:
                raise invalid("Read replicas are enabled alone, with a secondaryIpRange, and for good.")
        if new["maintenanceVersion"] < old["maintenanceVersion"]:
            raise invalid("A maintenance version cannot go back.")
        return self._change(old, new)

    def upgrade(self, call: Call) -> Json:
        old = self._ready(call)
        body = read({"redisVersion": INSTANCE["redisVersion"]}, call.body)
        need(body, "redisVersion")
        if _VERSIONS.index(body["redisVersion"]) <= _VERSIONS.index(old["redisVersion"]):
            raise invalid("An instance can only be upgraded to a later version.")
        return self._change(old, old | body)

    def delete(self, call: Call) -> Json:
        old = self.get(call)
        operation = self._operations.start(
            old["name"], lambda: self._remove(old["name"]), lambda: self.by_name.update({old["name"]: old})
        )
        self.by_name[old["name"]] = old | {"state": "DELETING"}
        return operation

    def get_auth_string(self, call: Call) -> Json:
        password = self.passwords.get(self.get(call)["name"])
        return {"authString": password} if password else {}

    def settled(self, record: Json) -> Json:
        need(record, "memorySizeGb", "tier")
        _, project, _, region, *_ = record["name"].split("/")
        record = _DEFAULTS | {"locationId": f"{region}-b"} | record
        record["replicaCount"] = _replica_count(record)
        if not 1 <= record["memorySizeGb"] <= 300:
            raise invalid("An instance has from 1 to 300 GB.")
        if "maintenancePolicy" in record:
            need(record["maintenancePolicy"], "weeklyMaintenanceWindow")
            for window in record["maintenancePolicy"]["weeklyMaintenanceWindow"]:
                need(window, "day", "startTime")

        network = record["authorizedNetwork"]
        own = f"projects/{project}/global/networks/{network}"
        record["authorizedNetwork"] = network[network.index("projects/") :] if "projects/" in network else own
        for field, picked in (("reservedIpRange", "10.8.0.0/29"), ("secondaryIpRange", "10.9.0.0/28")):
            if field in record and "/" not in record[field]:
                record[field] = picked
        return record

    def _ready(self, call: Call) -> Json:
        record = self.get(call)
        self._operations.require_idle(record["name"])
        if record["state"] != "READY":
            raise ApiError(400, "FAILED_PRECONDITION", f"The instance is {record['state']}.")
        return record

    def _change(self, old: Json, new: Json) -> Json:
        self.by_name[old["name"]] = old | {"state": "UPDATING"}
        return self._operations.start(old["name"], lambda: self._serve(new), lambda: self._serve(old))

    def _serve(self, record: Json) -> None:
        name, encrypted = record["name"], record["transitEncryptionMode"] == "SERVER_AUTHENTICATION"
        self.by_name[name] = record | {
            "state": "READY",
            "host": "10.8.0.3",
            "port": 6378 if encrypted else 6379,
            "currentLocationId": record["locationId"],
            "nodes": [{"id": "node-0", "zone": record["locationId"]}],
        }
        if encrypted:
            certificate = "-----BEGIN CERTIFICATE-----\nZW11bGF0ZWQ=\n-----END CERTIFICATE-----"
            self.by_name[name]["serverCaCerts"] = [{"cert": certificate, "serialNumber": "0"}]
        if record.get("authEnabled"):
            self.passwords.setdefault(name, str(uuid.uuid4()))
        else:
            self.passwords.pop(name, None)

    def _remove(self, name: str) -> None:
        del self.by_name[name]
        self.passwords.pop(name, None)


def _replica_count(record: Json) -> int:
    if record["readReplicasMode"] == "READ_REPLICAS_ENABLED":
        if record["tier"] == "BASIC" or record["memorySizeGb"] < 5:
            raise invalid("Read replicas need the standard tier and 5 GB.")
        usual, allowed = 2, range(1, 6)
    else:
        usual = 0 if record["tier"] == "BASIC" else 1
        allowed = range(usual, usual + 1)
    count: int = record.get("replicaCount", usual)
    if count not in allowed:
        raise invalid(f"This instance cannot have {count} replicas.")
    return count
