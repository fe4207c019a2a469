"""Kinds for Google Cloud."""

from collections.abc import Mapping
from typing import ClassVar

from trueup.sdk import Provider, Values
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

    def connect(self, config: Values | None, secrets: Mapping[str, str]) -> GcpConnection:
        return connect(config, secrets)


provider = GcpProvider()
