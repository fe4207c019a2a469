"""Kinds for Google Cloud."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from trueup.sdk import Grant, PluginAccess, Provider, Values, get_path
from trueup_gcp.config import ProviderConfig
from trueup_gcp.connection import GcpConnection, connect


class GcpProvider(Provider):
    name = "gcp"
    domain = "gcp.upbound.io"
    namespaced_domain = "gcp.m.upbound.io"
    config_model = ProviderConfig
    services: ClassVar[Mapping[str, str]] = {
        name: f"trueup_gcp.{name}" for name in ("artifact", "pubsub", "redis", "sql", "storage")
    }
    successors: ClassVar[Mapping[str, str]] = {
        "cache.gcp.crossplane.io/CloudMemorystoreInstance": "redis.gcp.upbound.io/Instance",
        "database.gcp.crossplane.io/CloudSQLInstance": "sql.gcp.upbound.io/DatabaseInstance",
        "gcp.crossplane.io/ProviderConfig": "gcp.upbound.io/ProviderConfig",
        "pubsub.gcp.crossplane.io/Subscription": "pubsub.gcp.upbound.io/Subscription",
        "pubsub.gcp.crossplane.io/Topic": "pubsub.gcp.upbound.io/Topic",
        "storage.gcp.crossplane.io/Bucket": "storage.gcp.upbound.io/Bucket",
    }

    project_field = "project"
    reserved_tags = ("goog-",)

    def grants(self, config: Values | None, permissions: Sequence[str]) -> Sequence[Grant]:
        """Each as the file of a custom role. With impersonation, one identity acts as another."""

        def role(holder: str, included: Sequence[str]) -> Grant:
            return Grant(holder=holder, document={"title": "Trueup", "includedPermissions": list(included)})

        usual = "the application default credentials"
        if account := get_path(config, ("credentials", "impersonateServiceAccount", "name")):
            acting = role(f"{usual}, on {account}", ["iam.serviceAccounts.getAccessToken"])
            return [acting, role(f"the service account {account}", permissions)]
        secret = get_path(config, ("credentials", "secretRef", "name"))
        return [role(f"the account in the secret {secret}" if secret else usual, permissions)]

    def connect(self, config: Values | None, secrets: Mapping[str, str]) -> GcpConnection:
        return connect(config, secrets)

    def plugin_access(self, config: Values | None, secrets: Mapping[str, str]) -> PluginAccess:
        from trueup_gcp.plugin import access

        return access(config, secrets)


provider = GcpProvider()
