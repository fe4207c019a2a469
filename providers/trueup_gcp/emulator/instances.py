"""Cloud SQL instances."""

import hashlib
import ipaddress
import itertools
from dataclasses import dataclass, field

from trueup_gcp.emulator import shapes
from trueup_gcp.emulator.operations import ROOT, Operations
from trueup_gcp.emulator.wire import ApiError, Call, Json, check_label_count, invalid, merge, now, page, read

_DEFAULT_SETTINGS: Json = {
    "kind": "sql#settings",
    "activationPolicy": "ALWAYS",
    "availabilityType": "ZONAL",
    "backupConfiguration": {
        "kind": "sql#backupConfiguration",
        "backupRetentionSettings": {"retainedBackups": 7, "retentionUnit": "COUNT"},
        "enabled": False,
        "startTime": "03:00",
        "transactionLogRetentionDays": 7,
    },
    "connectorEnforcement": "NOT_REQUIRED",
    "dataDiskSizeGb": "10",
    "dataDiskType": "PD_SSD",
    "deletionProtectionEnabled": False,
    "edition": "ENTERPRISE",
    "ipConfiguration": {"ipv4Enabled": True},
    "pricingPlan": "PER_USE",
    "storageAutoResize": True,
    "storageAutoResizeLimit": "0",
}
_OUTPUT_ONLY = {
    "backendType",
    "connectionName",
    "createTime",
    "gceZone",
    "instanceType",
    "ipAddresses",
    "kind",
    "selfLink",
    "serverCaCert",
    "serviceAccountEmailAddress",
    "state",
}
# For each engine: its administrator, and the database that it comes with.
_BUILT_IN = {
    "MYSQL": ("root", "mysql"),
    "POSTGRES": ("postgres", "postgres"),
    "SQLSERVER": ("sqlserver", "master"),
}
_CHARSETS = {
    "MYSQL": {"charset": "utf8mb4", "collation": "utf8mb4_0900_ai_ci"},
    "POSTGRES": {"charset": "UTF8", "collation": "en_US.UTF8"},
    "SQLSERVER": {"collation": "SQL_Latin1_General_CP1_CI_AS"},
}


@dataclass
class Server:
    """An instance, and what is in it. Users and passwords are kept by name and host."""

    record: Json
    number: int
    engine: str
    databases: dict[str, Json] = field(default_factory=dict)
    users: dict[tuple[str, str], Json] = field(default_factory=dict)
    passwords: dict[tuple[str, str], str] = field(default_factory=dict)

    def user_key(self, name: str, host: str) -> tuple[str, str]:
        """Only MySQL has hosts."""
        return name, (host or "%") if self.engine == "MYSQL" else ""

    def add_database(self, fields: Json) -> None:
        link = f"{self.record['selfLink']}/databases/{fields['name']}"
        self.databases[fields["name"]] = (
            _CHARSETS[self.engine] | fields | self._own("database") | {"selfLink": link}
        )

    def add_user(self, key: tuple[str, str], fields: Json, password: str) -> None:
        self.users[key] = fields | self._own("user") | {"name": key[0], "host": key[1]}
        self.passwords[key] = password

    def _own(self, kind: str) -> Json:
        return {"kind": f"sql#{kind}", "instance": self.record["name"], "project": self.record["project"]}


class Instances:
    def __init__(self, operations: Operations) -> None:
        self.operations = operations
        self.servers: dict[tuple[str, str], Server] = {}
        self.page_size = 500
        self.unreachable: set[str] = set()
        """Regions whose instances are left out of lists, with a warning."""
        self._numbers = itertools.count(1)

    def find(self, project: str, name: str) -> Server:
        if (project, name) not in self.servers:
            raise ApiError(403, "notAuthorized", "The caller is not authorized to use this instance.")
        return self.servers[project, name]

    def running(self, call: Call) -> Server:
        server = self.find(call["project"], call["instance"])
        if server.record["state"] != "RUNNABLE" or server.record["settings"]["activationPolicy"] == "NEVER":
            raise invalid("Invalid request since instance is not running.")
        return server

    def get(self, call: Call) -> Json:
        return self.find(call["project"], call["instance"]).record

    def list(self, call: Call) -> Json:
        records = {
            name: server.record
            for (project, name), server in self.servers.items()
            if project == call["project"] and server.record["region"] not in self.unreachable
        }
        reply = page("sql#instancesList", records, call, self.page_size)
        if self.unreachable:
            reply["warnings"] = [
                {"code": "REGION_UNREACHABLE", "region": r} for r in sorted(self.unreachable)
            ]
        return reply

    def insert(self, call: Call) -> Json:
        body = merge({}, read(shapes.INSTANCE, call.body))
        if "name" not in body:
            raise ApiError(400, "required", "An instance needs a name.")
        if "maintenanceVersion" in body:
            raise invalid("A new instance cannot have a maintenanceVersion.")
        key = call["project"], body["name"]
        if key in self.servers:
            raise ApiError(409, "instanceAlreadyExists", "An instance of this name already exists.")

        password = body.pop("rootPassword", "")
        record = _new_record(call["project"], body)
        server = Server(record, next(self._numbers), record["databaseVersion"].partition("_")[0])
        record["settings"] = _settled(server, body.get("settings", {})) | {"settingsVersion": "1"}
        if server.engine == "SQLSERVER" and not password:
            raise invalid("SQL Server needs a root password.")
        if master := body.get("masterInstanceName"):
            primary = self.find(call["project"], master.rpartition(":")[2]).record
            self.operations.require_idle(primary["project"], primary["name"])
            record["masterInstanceName"] = f"{primary['project']}:{primary['name']}"
            record["instanceType"] = "READ_REPLICA_INSTANCE"

        self.servers[key] = server
        return self.operations.start(
            "CREATE", record, lambda: _boot(server, password), undo=lambda: self.servers.pop(key)
        )

    def patch(self, call: Call) -> Json:
        return self._change(call, replace=False)

    def update(self, call: Call) -> Json:
        return self._change(call, replace=True)

    def delete(self, call: Call) -> Json:
        key = call["project"], call["instance"]
        record = self.find(*key).record
        self.operations.require_idle(*key)
        if record["settings"].get("deletionProtectionEnabled"):
            raise ApiError(400, "protectedInstance", "The instance has deletion protection turned on.")
        if any(other.record.get("masterInstanceName") == ":".join(key) for other in self.servers.values()):
            raise invalid("The instance has replicas, which must be deleted first.")

        state, record["state"] = record["state"], "PENDING_DELETE"
        return self.operations.start(
            "DELETE", record, lambda: self.servers.pop(key), undo=lambda: record.update(state=state)
        )

    def _change(self, call: Call, *, replace: bool) -> Json:
        server = self.find(call["project"], call["instance"])
        record, old = server.record, server.record["settings"]
        body = read(shapes.INSTANCE, {name: v for name, v in call.body.items() if name not in _OUTPUT_ONLY})
        sent = body.pop("settings", None) or {}
        self.operations.require_idle(call["project"], call["instance"])
        if record["state"] != "RUNNABLE":
            raise ApiError(
                409, "invalidState", f"The instance cannot be changed while it is {record['state']}."
            )
        if replace and not sent.get("settingsVersion"):
            raise ApiError(400, "required", "An update needs settings.settingsVersion.")
        if sent.get("settingsVersion") not in (None, old["settingsVersion"]):
            raise ApiError(412, "staleData", "The settings have changed since that version.")
        changed = {name: value for name, value in body.items() if value != record.get(name)}
        if fixed := changed.keys() - {"maintenanceVersion", "nodeCount"}:
            raise invalid(f"The field {min(fixed)} cannot be changed.")
        if changed and (sent or len(changed) > 1):
            raise invalid(f"The field {min(changed)} must be changed by a request of its own.")
        if changed:
            return self.operations.start("UPDATE", record, lambda: record.update(changed))

        new = _settled(server, merge(_unchanged(old, sent) if not replace else {}, sent))
        _check_change(old, new)
        new["settingsVersion"] = str(int(old["settingsVersion"]) + 1)
        return self.operations.start("UPDATE", record, lambda: _apply(server, new))


def _new_record(project: str, body: Json) -> Json:
    record: Json = {"databaseVersion": "MYSQL_8_0", "region": "us-central1"} | body
    name, region = record["name"], record["region"]
    if len(f"{project}:{name}") > 98:
        raise invalid("The instance's name is too long.")
    return record | {
        "kind": "sql#instance",
        "project": project,
        "state": "PENDING_CREATE",
        "backendType": "SECOND_GEN",
        "instanceType": "CLOUD_SQL_INSTANCE",
        "connectionName": f"{project}:{region}:{name}",
        "createTime": now(),
        "maintenanceVersion": f"{record['databaseVersion']}.R20240101.00_00",
        "selfLink": f"{ROOT}/projects/{project}/instances/{name}",
    }


def _unchanged(old: Json, patch: Json) -> Json:
    """The settings that a patch starts from. A new requireSsl alone decides the sslMode afresh."""
    network = patch.get("ipConfiguration") or {}
    if network.get("requireSsl") is not None and "sslMode" not in network:
        return dict(merge(old, {"ipConfiguration": {"sslMode": None}}))
    return old


def _settled(server: Server, settings: Json) -> Json:
    """The settings with the server's defaults filled in, or a 400."""
    zone = {"kind": "sql#locationPreference", "zone": f"{server.record['region']}-b"}
    settings = dict(merge(_DEFAULT_SETTINGS | {"locationPreference": zone}, settings))
    settings["ipConfiguration"] = _settled_network(server.engine, settings["ipConfiguration"])
    backups, window = settings["backupConfiguration"], settings.get("maintenanceWindow", {})
    check_label_count(settings.get("userLabels", {}))
    if "tier" not in settings:
        raise ApiError(400, "required", "An instance needs settings.tier.")
    if int(settings["dataDiskSizeGb"]) < 10:
        raise invalid("A disk has at least 10 GB.")
    if backups.get("binaryLogEnabled") and server.engine != "MYSQL":
        raise invalid("Only MySQL has a binary log.")
    if not (0 <= window.get("day", 0) <= 7 and 0 <= window.get("hour", 0) <= 23):
        raise invalid("The maintenance window is not a day and an hour.")
    if any(len(period) < 3 for period in settings.get("denyMaintenancePeriods", ())):
        raise invalid("A period without maintenance needs both dates and a time.")
    return settings


def _settled_network(engine: str, network: Json) -> Json:
    strictest = "ENCRYPTED_ONLY" if engine == "SQLSERVER" else "TRUSTED_CLIENT_CERTIFICATE_REQUIRED"
    mode = network.get("sslMode") or (
        strictest if network.get("requireSsl") else "ALLOW_UNENCRYPTED_AND_ENCRYPTED"
    )
    if network.get("requireSsl") not in (None, mode == strictest):
        raise invalid("sslMode and requireSsl contradict each other.")
    private = "privateNetwork" in network or network.get("pscConfig", {}).get("pscEnabled")
    if not (network["ipv4Enabled"] or private):
        raise invalid("An instance needs a public or a private address.")

    network = network | {"sslMode": mode, "requireSsl": mode == strictest}
    if link := network.get("privateNetwork"):
        network["privateNetwork"] = link[link.index("projects/") :]
    if entries := network.get("authorizedNetworks"):
        try:
            for entry in entries:
                ipaddress.ip_network(entry.get("value", ""))
        except ValueError:
            raise invalid("An authorized network is not in CIDR form.") from None
        network["authorizedNetworks"] = [{"kind": "sql#aclEntry", "name": ""} | entry for entry in entries]
    return network


def _check_change(old: Json, new: Json) -> None:
    if int(new["dataDiskSizeGb"]) < int(old["dataDiskSizeGb"]):
        raise invalid("A disk cannot shrink.")
    for name in ("collation", "dataDiskType", "timeZone"):
        if new.get(name) != old.get(name):
            raise invalid(f"The setting {name} cannot be changed.")
    if "privateNetwork" in old["ipConfiguration"] and "privateNetwork" not in new["ipConfiguration"]:
        raise invalid("A private network cannot be removed.")


def _boot(server: Server, password: str) -> None:
    record = server.record
    administrator, database = _BUILT_IN[server.engine]
    server.add_user(server.user_key(administrator, ""), {}, password)
    server.add_database({"name": database})
    record["state"] = "RUNNABLE"
    record["serviceAccountEmailAddress"] = f"p{server.number}@gcp-sa-cloud-sql.iam.gserviceaccount.com"
    record["serverCaCert"] = {
        "kind": "sql#sslCert",
        "instance": record["name"],
        "cert": "-----BEGIN CERTIFICATE-----\nZW11bGF0ZWQ=\n-----END CERTIFICATE-----",
        "commonName": f"CN=Emulated CA of {record['name']}",
        "createTime": record["createTime"],
        "expirationTime": "2099-01-01T00:00:00Z",
        "sha1Fingerprint": hashlib.sha1(record["selfLink"].encode(), usedforsecurity=False).hexdigest(),
    }
    _apply(server, record["settings"])


def _apply(server: Server, settings: Json) -> None:
    network, host = settings["ipConfiguration"], server.number % 254 + 1
    addresses = []
    if network["ipv4Enabled"]:
        # A range that is reserved for examples, so that it leads nowhere.
        addresses.append({"type": "PRIMARY", "ipAddress": f"203.0.113.{host}"})
    if "privateNetwork" in network:
        addresses.append({"type": "PRIVATE", "ipAddress": f"10.0.0.{host}"})
    server.record.update(
        settings=settings, ipAddresses=addresses, gceZone=settings["locationPreference"]["zone"]
    )
