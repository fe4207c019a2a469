"""The credentials of a ProviderConfig: where they start, and each role that is assumed from there.

botocore fetches temporary ones when they are first used, and again 15 minutes before they expire.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from botocore import credentials
from botocore.exceptions import CredentialRetrievalError, NoCredentialsError

from trueup_aws.config import AssumedRole, ProviderConfig, WebIdentity, parse_credentials
from trueup_aws.kind import given

SESSION_NAME = "trueup"

_TOKEN_VARIABLE = "AWS_WEB_IDENTITY_TOKEN_FILE"

OpenClient = Callable[..., Any]


class _Chosen(credentials.CredentialProvider):  # type: ignore[misc]
    METHOD = "provider-config"

    def __init__(self, chosen: Any) -> None:
        super().__init__()
        self._chosen = chosen

    def load(self) -> Any:
        return self._chosen


def resolver(config: ProviderConfig, secrets: Mapping[str, str], usual: Any, open_sts: OpenClient) -> Any:
    """What takes the place of `usual`, the SDK's own chain. Never one that falls back to that."""
    source = config.credentials.source if config.credentials else None
    if source == "Secret":
        keys = parse_credentials(secrets.get("credentials.secretRef", ""))
        found = credentials.Credentials(
            keys["aws_access_key_id"], keys["aws_secret_access_key"], keys.get("aws_session_token")
        )
    elif config.credentials and config.credentials.web_identity:
        found = _web_identity(config.credentials.web_identity, secrets, open_sts)
    elif (found := usual.load_credentials()) is None:
        raise NoCredentialsError

    for role in config.assume_role_chain or ():
        found = _assumed(role, found, open_sts)
    return credentials.CredentialResolver([_Chosen(found)])


def _web_identity(identity: WebIdentity, secrets: Mapping[str, str], open_sts: OpenClient) -> Any:
    token = identity.token_config

    def load_token() -> str:
        if token and token.source == "Secret":
            return secrets["credentials.webIdentity.tokenConfig.secretRef"].strip()
        # Read each time, since Kubernetes replaces the file before its token expires.
        path = token.fs.path if token and token.fs else os.environ.get(_TOKEN_VARIABLE)
        try:
            if path:
                return Path(path).read_text().strip()
            problem = f"there is no tokenConfig, and {_TOKEN_VARIABLE} is not set"
        except (OSError, UnicodeError) as error:
            problem = f"the token in {path} cannot be read: {getattr(error, 'strerror', 'it is not text')}"
        raise CredentialRetrievalError(provider="WebIdentity", error_msg=problem)

    fetcher = credentials.AssumeRoleWithWebIdentityCredentialFetcher(
        open_sts,
        load_token,
        identity.role_arn,
        {"RoleSessionName": identity.role_session_name or SESSION_NAME},
    )
    return credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "web-identity")


def _assumed(role: AssumedRole, source: Any, open_sts: OpenClient) -> Any:
    parameters = {
        "RoleSessionName": SESSION_NAME,
        "ExternalId": role.external_id,
        "Tags": [{"Key": tag.key, "Value": tag.value} for tag in role.tags or ()],
        "TransitiveTagKeys": role.transitive_tag_keys,
    }
    fetcher = credentials.AssumeRoleCredentialFetcher(open_sts, source, role.role_arn, given(parameters))
    return credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
