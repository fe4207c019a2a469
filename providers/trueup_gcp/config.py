"""The `spec` of a ProviderConfig."""

from typing import Annotated, Literal

from pydantic import Field

from trueup.sdk import Fields, Required, Secret, SecretKeyRef


class ServiceAccount(Fields):
    name: Annotated[str | None, Required(always=True)] = None
    """Its e-mail address."""


class Credentials(Fields):
    unsupported = ("env", "fs", "upbound")

    source: Annotated[
        Literal["Secret", "InjectedIdentity", "ImpersonateServiceAccount", "AccessToken", "None"] | None,
        Required(always=True),
    ] = None
    """InjectedIdentity and None both mean application default credentials."""
    secret_ref: Annotated[SecretKeyRef | None, Secret()] = None
    """The JSON key of a service account for the source Secret, or the token for AccessToken."""
    impersonate_service_account: ServiceAccount | None = None
    """Whom the application default credentials act as, for the source ImpersonateServiceAccount."""


class ProviderConfig(Fields):
    unsupported = ("billingProject", "reconciliationPolicy", "userProjectOverride")

    project_id: Annotated[str | None, Field(alias="projectID"), Required(always=True)] = None
    """The project of every resource that does not name its own."""
    credentials: Annotated[Credentials | None, Required(always=True)] = None
