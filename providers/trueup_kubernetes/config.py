"""The `spec` of a ProviderConfig."""

from typing import Annotated, Literal

from trueup.sdk import Fields, Required, Secret, SecretKeyRef


class Credentials(Fields):
    unsupported = ("env", "fs")

    source: Annotated[Literal["Secret", "InjectedIdentity"] | None, Required(always=True)] = None
    """InjectedIdentity is the pod's service account or, outside a pod, the agent's own kubeconfig."""
    secret_ref: Annotated[SecretKeyRef | None, Secret()] = None
    """A kubeconfig that has all its keys and tokens in it, for the source Secret."""


class ProviderConfig(Fields):
    unsupported = ("identity",)

    credentials: Annotated[Credentials | None, Required(always=True)] = None
