"""Azure's ProviderConfig, and what it means to the plugin."""

import json
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import pydantic

from trueup import sdk

_TOKEN_FILE = "/var/run/secrets/azure/tokens/azure-identity-token"
_IN_SECRET = {
    "clientId": "client_id",
    "clientSecret": "client_secret",
    "clientCertificate": "client_certificate",
    "clientCertificatePassword": "client_certificate_password",
    "subscriptionId": "subscription_id",
    "tenantId": "tenant_id",
}
# Left to itself the plugin purges what Azure would keep for a while, and deletes what a deployment made.
_GUARDS = {
    "api_management": [{"purge_soft_delete_on_destroy": False}],
    "app_configuration": [{"purge_soft_delete_on_destroy": False}],
    "cognitive_account": [{"purge_soft_delete_on_destroy": False}],
    "key_vault": [
        {
            "purge_soft_delete_on_destroy": False,
            "purge_soft_deleted_certificates_on_destroy": False,
            "purge_soft_deleted_hardware_security_modules_on_destroy": False,
            "purge_soft_deleted_hardware_security_module_keys_on_destroy": False,
            "purge_soft_deleted_keys_on_destroy": False,
            "purge_soft_deleted_secrets_on_destroy": False,
        }
    ],
    "resource_group": [{"prevent_deletion_if_contains_resources": True}],
    "template_deployment": [{"delete_nested_items_during_deletion": False}],
}


class Credentials(sdk.Fields):
    unsupported = ("env", "fs")

    source: Annotated[
        Literal[
            "Secret", "UserAssignedManagedIdentity", "SystemAssignedManagedIdentity", "OIDCTokenFile", "None"
        ]
        | None,
        sdk.Required(always=True),
    ] = None
    """None means the plugin's usual chain: the ARM_* variables, then the Azure CLI."""
    secret_ref: Annotated[sdk.SecretKeyRef | None, sdk.Secret()] = None
    """JSON with clientId, clientSecret or clientCertificate, subscriptionId and tenantId."""


class ProviderConfig(sdk.Fields):
    unsupported = ("features", "reconciliationPolicy")

    credentials: Annotated[Credentials | None, sdk.Required(always=True)] = None
    client_id: str | None = pydantic.Field(None, alias="clientID")
    subscription_id: str | None = pydantic.Field(None, alias="subscriptionID")
    tenant_id: str | None = pydantic.Field(None, alias="tenantID")
    environment: Literal["public", "usgovernment", "china"] | None = None
    msi_endpoint: str | None = None
    oidc_token_file_path: str | None = None
    storage_use_azuread: bool | None = pydantic.Field(None, alias="storageUseAzureAD")

    @pydantic.model_validator(mode="after")
    def _complete(self) -> Self:
        source = self.credentials.source if self.credentials else None
        if self.credentials and (source == "Secret") != (self.credentials.secret_ref is not None):
            raise ValueError("`source: Secret` and `secretRef` go together: give both or neither")
        if source not in ("Secret", "None") and not (self.subscription_id and self.tenant_id):
            raise ValueError(f"the source {source} needs subscriptionID and tenantID")
        if source in ("UserAssignedManagedIdentity", "OIDCTokenFile") and not self.client_id:
            raise ValueError(f"the source {source} needs clientID")
        return self


def access(spec: sdk.Values | None, secrets: Mapping[str, str]) -> sdk.PluginAccess:
    source = sdk.get_path(spec, ("credentials", "source")) or "None"
    settings: dict[str, Any] = {"features": [_GUARDS], "resource_provider_registrations": "none"}
    environment = {}
    if source == "None":
        environment = {name: it for name, it in os.environ.items() if name.startswith(("ARM_", "AZURE_"))}
    else:
        settings |= {"use_cli": False, "use_msi": "Managed" in source, "use_oidc": source == "OIDCTokenFile"}
    if source == "Secret":
        settings |= _from_secret(secrets["credentials.secretRef"])
    if source == "OIDCTokenFile":
        settings["oidc_token_file_path"] = _TOKEN_FILE
    if spec:
        settings |= ProviderConfig.model_validate(spec).model_dump(exclude={"credentials"}, exclude_none=True)

    account = settings.get("subscription_id") or environment.get("ARM_SUBSCRIPTION_ID")
    if not account:
        raise sdk.Denied("no subscription is named: give subscriptionID, or set ARM_SUBSCRIPTION_ID")
    return sdk.PluginAccess(account=account, settings=settings, environment=environment)


def _from_secret(text: str) -> dict[str, str]:
    where = "the secret that credentials.secretRef names"
    try:
        given = json.loads(text)
    except ValueError:
        given = None
    if not isinstance(given, dict):
        raise sdk.Denied(f"{where} is not a JSON object")
    if not (given.get("clientSecret") or given.get("clientCertificate")):
        raise sdk.Denied(f"{where} has neither clientSecret nor clientCertificate")
    return {setting: str(given[name]) for name, setting in _IN_SECRET.items() if given.get(name)}
