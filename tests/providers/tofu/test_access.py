"""What each cloud's ProviderConfig becomes for its plugin. No plugin runs here."""

import json

import pytest
from pydantic import ValidationError

from tests.support.aws import ACCOUNT
from trueup import sdk
from trueup_aws import provider as aws
from trueup_gcp import provider as gcp
from trueup_tofu import azure

IN_A_SECRET = {
    "source": "Secret",
    "secretRef": {"name": "cloud", "key": "credentials", "namespace": "default"},
}


def test_aws_keys_from_a_secret_keep_the_machines_own_out(moto):
    keys = {"credentials.secretRef": "[default]\naws_access_key_id=own\naws_secret_access_key=own-secret"}
    access = aws.plugin_access({"credentials": IN_A_SECRET}, keys)
    assert (access.settings["access_key"], access.settings["allowed_account_ids"]) == ("own", [ACCOUNT])
    assert "AWS_ACCESS_KEY_ID" not in access.environment
    assert access.environment["AWS_ENDPOINT_URL"] == moto.url
    assert aws.plugin_access(None, {}).environment["AWS_ACCESS_KEY_ID"] == "testing"


def test_google_cloud_is_never_called_in_place_of_an_emulator(monkeypatch):
    config = {"projectID": "shop", "credentials": IN_A_SECRET | {"source": "AccessToken"}}
    with pytest.raises(sdk.Rejected, match="names an emulator"):
        gcp.plugin_access(config, {"credentials.secretRef": "token"})
    monkeypatch.delenv("TRUEUP_GCP_ENDPOINT")
    access = gcp.plugin_access(config, {"credentials.secretRef": "token"})
    assert (access.account, access.settings["access_token"], access.environment) == ("shop", "token", {})


def test_azure_from_a_secret_asks_neither_the_cli_nor_the_machine(monkeypatch):
    monkeypatch.setenv("ARM_CLIENT_SECRET", "the-machines")
    secret = json.dumps(
        {"clientId": "app", "clientSecret": "s3cret", "subscriptionId": "one", "tenantId": "ours"}
    )
    access = azure.access(
        {"credentials": IN_A_SECRET, "subscriptionID": "two"}, {"credentials.secretRef": secret}
    )
    assert (access.account, access.environment) == ("two", {})
    assert [access.settings[it] for it in ("client_secret", "use_cli", "use_msi")] == ["s3cret", False, False]
    with pytest.raises(sdk.Denied, match="is not a JSON object"):
        azure.access({"credentials": IN_A_SECRET}, {"credentials.secretRef": "s3cret"})


def test_an_azure_identity_has_to_say_where_it_acts():
    with pytest.raises(ValidationError, match="needs subscriptionID and tenantID"):
        azure.ProviderConfig.model_validate({"credentials": {"source": "SystemAssignedManagedIdentity"}})
