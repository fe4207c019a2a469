"""Users of a Cloud SQL instance."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from trueup.sdk import (
    Default,
    Fields,
    Found,
    Immutable,
    Patch,
    Permissions,
    Rejected,
    Resource,
    Result,
    Secret,
    SecretKeyRef,
    Values,
    Versions,
    without_nulls,
)
from trueup_gcp.comparisons import Duration
from trueup_gcp.connection import GcpConnection
from trueup_gcp.errors import NotFound
from trueup_gcp.kind import Project, name_of
from trueup_gcp.sql.kind import DeletionPolicy, InstancePart, ParentInstance, instance_of, started

ANY_HOST = "%"

_PASSWORD = "passwordSecretRef"


class PasswordPolicy(Fields):
    allowed_failed_attempts: Annotated[int | None, Default(0)] = None
    enable_failed_attempts_check: Annotated[bool | None, Default(False)] = None
    """Locks the user out after allowedFailedAttempts."""
    enable_password_verification: Annotated[bool | None, Default(False)] = None
    """Asks for the old password when the user sets a new one. For MySQL."""
    password_expiration_duration: Annotated[str | None, Default(None), Duration()] = None


class UserFields(Fields):
    unsupported = ("databaseRoles",)

    deletion_policy: DeletionPolicy = None
    """ABANDON forbids deleting the user, whatever spec.deletionPolicy says."""
    host: Annotated[str | None, Immutable(), Default(ANY_HOST)] = None
    """Where a MySQL user may connect from. One name with two hosts is two users."""
    instance: ParentInstance = None
    password_policy: PasswordPolicy | None = None
    password_secret_ref: Annotated[
        SecretKeyRef | None, Secret(publish=("password", "attribute.password"))
    ] = None
    project: Project = None
    """Defaults to the ProviderConfig's."""
    type: Annotated[
        Literal["BUILT_IN", "CLOUD_IAM_USER", "CLOUD_IAM_SERVICE_ACCOUNT", "CLOUD_IAM_GROUP"] | None,
        Immutable(),
        Default("BUILT_IN"),
    ] = None
    """All but BUILT_IN sign in through IAM. Their external name is an e-mail address."""


class User(InstancePart[UserFields]):
    """An account that can sign in to a Cloud SQL instance."""

    model = UserFields
    collection = "users"
    versions = Versions(cluster=("v1beta1", "v1beta2"), list_shaped=("v1beta1",))
    status_fields = ("iamEmail", "id")
    connection_keys = ("password", "attribute.password")
    built_in = r"cloudsql.*|mysql\..*|postgres|root|sqlserver"
    permissions = (
        Permissions("cloudsql.instances.", read="get list"),
        Permissions("cloudsql.users.", read="list", create="create", update="update", delete="delete"),
    )

    def identify(self, resource: Resource[UserFields]) -> str:
        name, host = super().identify(resource), _host(resource.values)
        return name if host == ANY_HOST else f"{name}/{host}"

    def check(self, resource: Resource[UserFields]) -> Iterator[tuple[str, str]]:
        name = name_of(resource)
        if "/" in name or len(name) > 128:
            yield "", "a user's name may have at most 128 characters, and no /"
        if not _has_password(resource.values):
            for field in (_PASSWORD, "passwordPolicy"):
                if resource.values.get(field):
                    yield field, "is only for a user of the type BUILT_IN"

    def orphan_effect(self, resource: Resource[UserFields]) -> str:
        return f"can still sign in to the instance {instance_of(resource)}"

    def pick(self, resource: Resource[UserFields], project: str, items: Sequence[Values]) -> Found | None:
        name, host, instance = name_of(resource), _host(resource.values), instance_of(resource)
        # MySQL lists an IAM user by the part of its address before the @.
        matches = [i for i in items if name in (i.get("name"), i.get("iamEmail")) and _host(i) == host]
        if not matches:
            return None
        item = matches[0]
        values, unreadable = self.decode(item)
        status = {"id": f"{name}/{item.get('host', '')}/{instance}", "iamEmail": item.get("iamEmail")}
        return Found(
            external_name=name,
            values=values | {"instance": instance, "project": project},
            status=without_nulls(status),
            unreadable=unreadable,
            raw={"name": item["name"], "host": item.get("host", "")},
        )

    def create(self, cloud: GcpConnection, resource: Resource[UserFields]) -> Result:
        address, password = self.address(cloud, resource), password_in(resource, _PASSWORD)
        if password is None and _has_password(resource.values):
            raise Rejected(f"a new BUILT_IN user needs {_PASSWORD}, or anyone could sign in as it")
        if _host(resource.values) != ANY_HOST:
            # Another engine has no hosts, so its user would be open to all, and never be found again.
            version = cloud.sql.call("instances.get", **address).get("databaseVersion")
            if isinstance(version, str) and not version.startswith("MYSQL"):
                raise Rejected(f"only a MySQL user has a host, and {address['instance']} runs {version}")

        body = self.mapping.to_api(without_nulls(resource.values)) | {"name": name_of(resource)}
        if password:
            body["password"] = password
        return started(cloud.sql.call("users.insert", body, **address))

    def update(self, cloud: GcpConnection, resource: Resource[UserFields], patch: Patch) -> Result | None:
        password = password_in(resource, _PASSWORD)
        if password is None:
            if patch.touches("passwordPolicy"):
                raise Rejected(f"changing passwordPolicy needs {_PASSWORD}, or the password could be blanked")
            # Git no longer names a password, and the user keeps the one that it has.
            return None

        # This call replaces the user, so it carries the password and the policy, whichever changed.
        body: dict[str, Any] = {"password": password}
        policy = patch.merged.get("passwordPolicy")
        if policy or patch.touches("passwordPolicy"):
            body |= self.mapping.to_api({"passwordPolicy": policy or {}})
        return started(
            cloud.sql.call("users.update", body, **self.address(cloud, resource), **patch.found.raw)
        )

    def delete(self, cloud: GcpConnection, resource: Resource[UserFields], found: Found) -> Result | None:
        self.refuse_if_protected(resource)
        try:
            return started(cloud.sql.call("users.delete", **self.address(cloud, resource), **found.raw))
        except NotFound:
            return None


def password_in(resource: Resource[Any], field: str) -> str | None:
    password = resource.secrets.get(field)
    if password == "":
        raise Rejected(f"the secret that {field} names is empty")
    return password


def _host(user: Values) -> str:
    return str(user.get("host") or ANY_HOST)


def _has_password(user: Values) -> bool:
    return user.get("type") in (None, "BUILT_IN")
