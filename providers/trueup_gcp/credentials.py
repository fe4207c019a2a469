"""From a ProviderConfig to Google's credentials, which renew their token shortly before it expires."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from trueup.sdk import Denied, Rejected, Values, get_path

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_NOT_A_KEY = "the secret that credentials.secretRef names is not the JSON key of a service account"
_USED_BY = {
    "secretRef": ("Secret", "AccessToken"),
    "impersonateServiceAccount": ("ImpersonateServiceAccount",),
}


def credentials_for(config: Values, secrets: Mapping[str, str]) -> Callable[[], Any]:
    """Checks the config now, and leaves importing Google's libraries to the first call."""
    source = get_path(config, ("credentials", "source"))
    for field, sources in _USED_BY.items():
        given = get_path(config, ("credentials", field))
        if given and source not in sources:
            raise Rejected(
                f"credentials.{field} has no effect with the source {source}: remove it, or use {sources[0]}"
            )
        if not given and source in sources:
            raise Denied(f"the credentials source {source} needs credentials.{field}")

    secret = secrets.get("credentials.secretRef", "")
    if source == "Secret":
        return partial(_service_account, _key_in(secret))
    if source == "AccessToken":
        return partial(_access_token, _token_in(secret))
    if source == "ImpersonateServiceAccount":
        return partial(_impersonated, _account_in(config))
    return lambda: application_default()[0]


def application_default() -> tuple[Any, str | None]:
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    try:
        return google.auth.default(scopes=_SCOPES)
    except GoogleAuthError:
        raise Denied(
            "found no usable application default credentials for Google Cloud: run `gcloud auth "
            "application-default login`, set GOOGLE_APPLICATION_CREDENTIALS, or add a ProviderConfig"
        ) from None


def anonymous() -> Any:
    from google.auth.credentials import AnonymousCredentials

    return AnonymousCredentials()  # type: ignore[no-untyped-call]


def _key_in(secret: str) -> dict[str, Any]:
    try:
        key = json.loads(secret)
    except ValueError:
        key = None
    # Google's other types of credential file can name a program to run.
    if not isinstance(key, dict) or key.get("type") != "service_account":
        raise Denied(_NOT_A_KEY)
    return key


def _service_account(key: dict[str, Any]) -> Any:
    from google.oauth2.service_account import Credentials

    try:
        return Credentials.from_service_account_info(key, scopes=_SCOPES)  # type: ignore[no-untyped-call]
    except Exception:
        # The parsers raise errors of many classes, and some quote what they could not parse.
        raise Denied(_NOT_A_KEY) from None


def _token_in(secret: str) -> str:
    # The error about a header that cannot be sent would quote it.
    if not re.fullmatch(r"[\w.~+/=-]+", secret.strip(), re.ASCII):
        raise Denied("the secret that credentials.secretRef names is not an access token")
    return secret.strip()


def _access_token(token: str) -> Any:
    from google.oauth2.credentials import Credentials

    return Credentials(token)  # type: ignore[no-untyped-call]


def _account_in(config: Values) -> str:
    name = str(get_path(config, ("credentials", "impersonateServiceAccount", "name")))
    if not re.fullmatch(r"[\w.+-]+@[\w.-]+|[0-9]+", name, re.ASCII):
        raise Rejected(
            "credentials.impersonateServiceAccount.name must be a service account's e-mail address"
        )
    return name


def _impersonated(account: str) -> Any:
    from google.auth.impersonated_credentials import Credentials

    return Credentials(  # type: ignore[no-untyped-call]
        source_credentials=application_default()[0],
        target_principal=account,
        target_scopes=_SCOPES,
    )
