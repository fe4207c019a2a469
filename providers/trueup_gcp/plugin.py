"""A ProviderConfig in the terms of the Google plugin."""

import os
from collections.abc import Mapping
from typing import Any

from trueup.sdk import PluginAccess, Rejected, Values, get_path
from trueup_gcp.connection import connect

_USUAL_CHAIN = ("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "GCE_METADATA_HOST", "NO_GCE_CHECK")


def access(config: Values | None, secrets: Mapping[str, str]) -> PluginAccess:
    if os.environ.get("TRUEUP_GCP_ENDPOINT"):
        raise Rejected("TRUEUP_GCP_ENDPOINT names an emulator, and the plugin would call Google Cloud itself")
    # This checks the secret too: Google's other types of credential file can name a program to run.
    project = connect(config, secrets).account
    settings: dict[str, Any] = {"project": project or None, "add_terraform_attribution_label": False}
    source, secret = get_path(config, ("credentials", "source")), secrets.get("credentials.secretRef", "")
    if source in ("Secret", "AccessToken"):
        settings["credentials" if source == "Secret" else "access_token"] = secret.strip()
        return PluginAccess(account=project, settings=settings)
    settings["impersonate_service_account"] = get_path(
        config, ("credentials", "impersonateServiceAccount", "name")
    )
    environment = {name: os.environ[name] for name in _USUAL_CHAIN if name in os.environ}
    return PluginAccess(account=project, settings=settings, environment=environment)
