"""A ProviderConfig in the terms of the AWS plugin, which then renews its own credentials."""

import os
from collections.abc import Mapping
from typing import Any

from trueup.sdk import PluginAccess, Rejected
from trueup_aws.config import ProviderConfig, parse_credentials

_SESSION_NAME = "trueup"
# Where calls go. All other AWS_* variables say who makes them.
_ROUTING = ("AWS_ENDPOINT_URL", "AWS_CA_BUNDLE", "AWS_USE_", "AWS_EC2_METADATA_DISABLED")


def access(config: ProviderConfig, secrets: Mapping[str, str], account: str, home: str) -> PluginAccess:
    settings: dict[str, Any] = {
        "region": home,
        # So that the plugin cannot end up in another account than the native kinds.
        "allowed_account_ids": [account],
        "max_retries": 1,
        "skip_region_validation": True,
        "skip_metadata_api_check": "true" if config.skip_metadata_api_check else None,
        "s3_use_path_style": bool(
            config.s3_use_path_style or (config.endpoint and config.endpoint.hostname_immutable)
        ),
        "assume_role": [
            {
                "role_arn": role.role_arn,
                "session_name": _SESSION_NAME,
                "external_id": role.external_id,
                "tags": {it.key: it.value for it in role.tags or ()} or None,
                "transitive_tag_keys": role.transitive_tag_keys,
            }
            for role in config.assume_role_chain or ()
        ],
    }
    own = _credentials(config, secrets)
    environment = {
        name: it for name, it in os.environ.items() if name.startswith(_ROUTING if own else "AWS_")
    }
    if own:
        environment |= {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}

    url = config.endpoint.url if config.endpoint else None
    if url and url.dynamic:
        raise Rejected("a plugin cannot be given an endpoint of the type Dynamic")
    if url and url.static and config.endpoint and config.endpoint.services:
        services = [*config.endpoint.services, *(["s3control"] if "s3" in config.endpoint.services else [])]
        settings["endpoints"] = [dict.fromkeys(services, url.static)]
    elif url and url.static:
        environment = {
            name: it for name, it in environment.items() if not name.startswith("AWS_ENDPOINT_URL")
        }
        environment["AWS_ENDPOINT_URL"] = url.static
    return PluginAccess(account=account, settings=settings | own, environment=environment)


def _credentials(config: ProviderConfig, secrets: Mapping[str, str]) -> dict[str, Any]:
    """Nothing, for the usual chain."""
    if config.credentials and config.credentials.source == "Secret":
        keys = parse_credentials(secrets.get("credentials.secretRef", ""))
        return {
            "access_key": keys["aws_access_key_id"],
            "secret_key": keys["aws_secret_access_key"],
            "token": keys.get("aws_session_token"),
        }
    identity = config.credentials.web_identity if config.credentials else None
    if identity is None:
        return {}
    role = {"role_arn": identity.role_arn, "session_name": identity.role_session_name or _SESSION_NAME}
    token = identity.token_config
    if token and token.source == "Secret":
        role["web_identity_token"] = secrets["credentials.webIdentity.tokenConfig.secretRef"].strip()
    else:
        path = token.fs.path if token and token.fs else os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE")
        role["web_identity_token_file"] = path
    return {"assume_role_with_web_identity": [role]}
