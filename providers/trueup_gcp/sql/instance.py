"""Cloud SQL instances."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from trueup.sdk import (
    CloudError,
    Found,
    Listed,
    Patch,
    Path,
    Permissions,
    Rejected,
    Resource,
    Result,
    Values,
    Versions,
    get_path,
    with_path,
    without_nulls,
)
from trueup_gcp.connection import GcpConnection
from trueup_gcp.errors import NotFound
from trueup_gcp.kind import name_of
from trueup_gcp.sql.instance_fields import DatabaseInstanceFields
from trueup_gcp.sql.kind import SqlKind, read_from_instance, started
from trueup_gcp.sql.user import ANY_HOST, password_in

Instance = Resource[DatabaseInstanceFields]

_PASSWORD = "rootPasswordSecretRef"
_ADMINISTRATORS = {"MYSQL": "root", "POSTGRES": "postgres", "SQLSERVER": "sqlserver"}
_USABLE = {"RUNNABLE", "STOPPED", "ONLINE_MAINTENANCE"}
_WORKING = {"PENDING_CREATE", "PENDING_DELETE", "MAINTENANCE", "ONLINE_MAINTENANCE", "REPAIRING"}

_GUARD = ("settings", "deletionProtectionEnabled")
_DENY_PERIODS = ("settings", "denyMaintenancePeriods")
_REQUIRE_SSL = ("settings", "ipConfiguration", "requireSsl")
_LISTS = (
    "settings.databaseFlags",
    "settings.ipConfiguration.authorizedNetworks",
    "settings.ipConfiguration.customSubjectAlternativeNames",
)
# Lists of one item in a manifest and objects in the API, each with what a patch needs to empty it.
_SINGLES: dict[Path, Values] = {
    ("settings", "connectionPoolConfig"): {"connectionPoolingEnabled": False, "flags": []},
    ("settings", "ipConfiguration", "pscConfig"): {
        "allowedConsumerProjects": [],
        "networkAttachmentUri": None,
        "pscAutoConnections": [],
        "pscAutoDnsEnabled": False,
        "pscEnabled": False,
        "pscWriteEndpointDnsEnabled": False,
    },
}

_STATUS_AS_IT_COMES = (
    "availableMaintenanceVersions",
    "connectionName",
    "dnsName",
    "instanceType",
    "maintenanceVersion",
    "pscServiceAttachmentLink",
    "selfLink",
    "serviceAccountEmailAddress",
)
_CERTIFICATE_KEYS = {
    "serverCACertificateCert": "cert",
    "serverCACertificateCommonName": "commonName",
    "serverCACertificateCreateTime": "createTime",
    "serverCACertificateExpirationTime": "expirationTime",
    "serverCACertificateSha1Fingerprint": "sha1Fingerprint",
}


class DatabaseInstance(SqlKind[DatabaseInstanceFields]):
    """A Cloud SQL server for MySQL, PostgreSQL or SQL Server."""

    model = DatabaseInstanceFields
    versions = Versions(cluster=("v1beta1", "v1beta2"), list_shaped=("v1beta1",))
    holds_data = True
    status_fields = (
        *_STATUS_AS_IT_COMES,
        "firstIpAddress",
        "id",
        "ipAddress",
        "privateIpAddress",
        "publicIpAddress",
    )
    connection_keys = (
        "connectionName",
        "publicIP",
        "privateIP",
        "password",
        "attribute.root_password",
        *_CERTIFICATE_KEYS,
    )
    permissions = (
        Permissions(
            "cloudsql.instances.", read="get list", create="create", update="update", delete="delete"
        ),
        Permissions("cloudsql.users.", when="rootPasswordSecretRef", update="update"),
    )

    def check(self, resource: Instance) -> Iterator[tuple[str, str]]:
        name = name_of(resource)
        if not re.fullmatch(r"[a-z]([a-z0-9-]*[a-z0-9])?", name):
            yield "", f"{name!r} must be lower-case letters, digits and -, from a letter to a letter or digit"
        elif len(f"{self.account(resource) or ''}:{name}") > 98:
            yield "", "an instance's name, written as PROJECT:NAME, may have at most 98 characters"

        version = resource.values.get("databaseVersion")
        if version and not re.fullmatch(r"(MYSQL|POSTGRES|SQLSERVER)(_[0-9A-Z]+)+", version):
            yield "databaseVersion", "must read like POSTGRES_15, MYSQL_8_0 or SQLSERVER_2022_STANDARD"
        for path in _SINGLES:
            if len(get_path(resource.values, path) or ()) > 1:
                yield ".".join(map(str, path)), "may have only one item"
        yield from self.check_labels(resource)

    def protection(self, resource: Instance) -> str | None:
        guards = []
        if resource.values.get("deletionProtection") is not False:
            guards.append("deletionProtection")
        if get_path(resource.values, _GUARD):
            guards.append("settings.deletionProtectionEnabled")
        if not guards:
            return None
        return (
            f"it is protected by {' and '.join(guards)}: apply the manifest with false there, then remove it"
        )

    def orphan_effect(self, resource: Instance) -> str:
        return "keeps its data, and is still billed"

    def read(self, cloud: GcpConnection, resource: Instance) -> Found | None:
        project = self.project(cloud, resource)
        reply = read_from_instance(cloud, "instances.get", project, name_of(resource))
        return None if reply is None else self._found(project, reply)

    def observe(self, cloud: GcpConnection, resources: Sequence[Instance]) -> Mapping[str, Found]:
        if not resources:
            return {}
        project, names = self.project(cloud, resources[0]), {name_of(resource) for resource in resources}
        return {
            item["name"]: self._found(project, item)
            for item in cloud.sql.instances(project)
            if item["name"] in names
        }

    def search(self, cloud: GcpConnection, like: Instance, tags: Mapping[str, str]) -> Sequence[Found]:
        project, region = self.project(cloud, like), like.values.get("region")
        items = (item for item in cloud.sql.instances(project) if region in (None, item.get("region")))
        return self.tagged((self._found(project, item) for item in items), tags)

    def discover(self, cloud: GcpConnection, like: Resource[DatabaseInstanceFields]) -> Iterable[Listed]:
        return [Listed(item["name"]) for item in cloud.sql.instances(self.project(cloud, like))]

    def redundant(self, values: Values) -> Iterable[str]:
        return ["maintenanceVersion"]

    def create(self, cloud: GcpConnection, resource: Instance) -> Result:
        body = self.mapping.to_api(resource.values) | {"name": name_of(resource)}
        # A new instance has Google's choice. A later version arrives as an update.
        body.pop("maintenanceVersion", None)
        for path in _SINGLES:
            if (items := get_path(body, path)) is not None:
                body = with_path(body, path, get_path(items, (0,)))
        period = get_path(body, _DENY_PERIODS)
        body = without_nulls(with_path(body, _DENY_PERIODS, [period] if period else None))
        if password := password_in(resource, _PASSWORD):
            body["rootPassword"] = password
        return started(cloud.sql.call("instances.insert", body, project=self.project(cloud, resource)))

    def update(self, cloud: GcpConnection, resource: Instance, patch: Patch) -> Result | None:
        password = password_in(resource, _PASSWORD) if patch.touches(_PASSWORD) else None
        if password is None:
            if patch.touches("settings"):
                return _only("settings", patch, self._change_settings(cloud, resource, patch))
            # Each of these has to be a request of its own. What is left comes again.
            for name in ("maintenanceVersion", "nodeCount"):
                if patch.touches(name):
                    project, body = self.project(cloud, resource), {name: patch.values[name]}
                    operation = cloud.sql.patch_instance(project, name_of(resource), body)
                    return _only(name, patch, started(operation))
            return None

        if patch.found.state == "STOPPED" and patch.touches("settings"):
            # These may be what starts it. Returning would say that the password is set as well.
            self._change_settings(cloud, resource, patch)
            raise CloudError("the settings were sent; the root password has to wait until the instance runs")
        # An instance takes one operation at a time. The next read finds the settings still to be
        # changed, but no read shows a password, so that goes first.
        return _only(_PASSWORD, patch, self._change_password(cloud, resource, patch.found, password))

    def delete(self, cloud: GcpConnection, resource: Instance, found: Found) -> Result | None:
        self.refuse_if_protected(resource)
        if get_path(found.values, _GUARD):
            raise Rejected(
                "settings.deletionProtectionEnabled is on in the cloud: turn it off to delete this"
            )
        request = {"project": self.project(cloud, resource), "instance": name_of(resource)}
        description = resource.values.get("finalBackupDescription")
        if description and get_path(found.values, ("settings", "finalBackupConfig", "enabled")):
            request["final_backup_description"] = description
        try:
            return started(cloud.sql.call("instances.delete", None, **request))
        except NotFound:
            return None

    def _change_settings(self, cloud: GcpConnection, resource: Instance, patch: Patch) -> Result:
        changes = self.changes(patch)
        for name in _LISTS:
            path = tuple(name.split("."))
            if patch.touches(name):
                changes = with_path(changes, path, without_nulls(get_path(changes, path) or []))
        body = self.mapping.to_api({"settings": changes["settings"]})

        for single, emptied in _SINGLES.items():
            if patch.touches(".".join(map(str, single))):
                body = with_path(
                    body, single, {**emptied, **without_nulls(get_path(body, (*single, 0)) or {})}
                )
        if patch.touches("settings.denyMaintenancePeriod"):
            body = with_path(body, _DENY_PERIODS, _deny_periods(patch))
        ssl_mode, require_ssl = "settings.ipConfiguration.sslMode", ".".join(_REQUIRE_SSL)
        if patch.touches(ssl_mode) and not patch.touches(require_ssl):
            # Only some pairs of the two are valid, so the older one must not be left behind.
            body = with_path(body, _REQUIRE_SSL, None)

        settings = _numbers_as_strings(body["settings"])
        settings["settingsVersion"] = patch.found.raw["settings"]["settingsVersion"]
        project = self.project(cloud, resource)
        return started(cloud.sql.patch_instance(project, name_of(resource), {"settings": settings}))

    def _change_password(
        self, cloud: GcpConnection, resource: Instance, found: Found, password: str
    ) -> Result:
        version = found.values.get("databaseVersion") or resource.values.get("databaseVersion") or ""
        engine = version.partition("_")[0]
        if engine not in _ADMINISTRATORS:
            raise Rejected("cannot tell which user is this instance's administrator: set databaseVersion")
        operation = cloud.sql.call(
            "users.update",
            {"password": password},
            project=self.project(cloud, resource),
            instance=name_of(resource),
            name=_ADMINISTRATORS[engine],
            host=ANY_HOST if engine == "MYSQL" else "",
        )
        return started(operation)

    def _found(self, project: str, reply: Values) -> Found:
        values, unreadable = self.decode(_as_in_a_manifest(reply))
        state = reply["state"] if isinstance(reply.get("state"), str) else "UNKNOWN"
        if state == "RUNNABLE" and get_path(reply, ("settings", "activationPolicy")) == "NEVER":
            state = "STOPPED"
        if get_path(values, ("settings", "availabilityType")) == "REGIONAL":
            # A failover swaps the zones, and moving them back would restart it towards the one that failed.
            unreadable |= {("settings", "locationPreference")}
        status = _status(reply)
        return Found(
            external_name=reply["name"],
            values=values | {"project": project},
            status=status,
            connection=_connection(reply, status),
            uid=reply.get("createTime"),
            ready=state in _USABLE,
            busy=state in _WORKING,
            state=state,
            unreadable=unreadable,
            raw=reply,
        )


def _only(field: str, patch: Patch, result: Result) -> Result:
    return replace(result, deferred=frozenset(patch.values.keys() - {field}))


def _as_in_a_manifest(reply: Values) -> Values:
    # The API has a list of periods, with room for one.
    shaped: Values = with_path(reply, _DENY_PERIODS, get_path(reply, (*_DENY_PERIODS, 0)))
    for path in _SINGLES:
        if (block := get_path(reply, path)) is not None:
            shaped = with_path(shaped, path, [block] if any(block.values()) else None)
    return shaped


def _deny_periods(patch: Patch) -> list[Values]:
    """A list is replaced whole, so this needs the parts that did not change too."""
    period = get_path(patch.merged, ("settings", "denyMaintenancePeriod"))
    return [period] if period else []


def _numbers_as_strings(settings: Values) -> dict[str, Any]:
    """The API writes its 64-bit numbers as strings."""
    wide = (
        "dataDiskProvisionedIops",
        "dataDiskProvisionedThroughput",
        "dataDiskSizeGb",
        "storageAutoResizeLimit",
    )
    return {
        name: str(value) if name in wide and value is not None else value for name, value in settings.items()
    }


def _status(reply: Values) -> dict[str, Any]:
    addresses = reply.get("ipAddresses", [])
    by_type = {address.get("type"): address.get("ipAddress") for address in addresses}
    status: dict[str, Any] = without_nulls(
        {
            **{name: reply.get(name) for name in _STATUS_AS_IT_COMES},
            "id": reply["name"],
            "ipAddress": addresses,
            "firstIpAddress": get_path(addresses, (0, "ipAddress")),
            "publicIpAddress": by_type.get("PRIMARY"),
            "privateIpAddress": by_type.get("PRIVATE"),
        }
    )
    return status


def _connection(reply: Values, status: Values) -> dict[str, str]:
    keys = {
        "connectionName": status.get("connectionName"),
        "publicIP": status.get("publicIpAddress"),
        "privateIP": status.get("privateIpAddress"),
        **{key: get_path(reply, ("serverCaCert", name)) for key, name in _CERTIFICATE_KEYS.items()},
    }
    return {key: value for key, value in keys.items() if value}
