"""Objects in a Kubernetes cluster, as provider-kubernetes has them."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from trueup.sdk import Connection, Denied, Grant, Provider, Values
from trueup_kubernetes.config import ProviderConfig
from trueup_kubernetes.roles import cluster_role


class KubernetesProvider(Provider):
    name = "kubernetes"
    domain = "kubernetes.crossplane.io"
    namespaced_domain = "kubernetes.m.crossplane.io"
    config_model = ProviderConfig
    config_versions = ("v1alpha1",)
    services: ClassVar[Mapping[str, str]] = {"": "trueup_kubernetes.objects"}

    def grants(self, config: Values | None, permissions: Sequence[str]) -> Sequence[Grant]:
        return [Grant(holder="its user or service account", document=cluster_role(permissions))]

    def connect(self, config: Values | None, secrets: Mapping[str, str]) -> Connection:
        try:
            from trueup_kubernetes.credentials import connect
        except ModuleNotFoundError as error:
            raise Denied(
                f"Kubernetes objects need {error.name}; install it with: pip install 'trueup[kubernetes]'"
            ) from None
        return connect(config, secrets)


provider = KubernetesProvider()
