"""botocore's clients for one set of credentials.

A client may be shared between threads and a session may not, so clients are made under a lock.
"""

import os
import re
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

import botocore.session
from botocore.config import Config
from botocore.handlers import add_retry_headers
from botocore.utils import parse_timestamp

from trueup.sdk import CloudError, Denied
from trueup_aws.cloud import Reply
from trueup_aws.config import ProviderConfig
from trueup_aws.credentials import resolver
from trueup_aws.errors import means_absent, translate
from trueup_aws.models import MODELS

T = TypeVar("T")

CONNECT_TIMEOUT = 10
READ_TIMEOUT = 60
POOL_SIZE = 16
_AWS_HOST = re.compile(r"\.(amazonaws\.\w+(\.cn)?|api\.aws)$")


class BotoClient:
    def __init__(self, service: str, client: Any, check_account: Callable[[], None]) -> None:
        self.is_aws = bool(_AWS_HOST.search(urlsplit(client.meta.endpoint_url).hostname or ""))
        self._service = service
        self._check_account = check_account
        self._client = client
        # botocore makes a new class for each that it is asked for.
        self._paginator = cache(client.get_paginator)

    def call(self, operation: str, /, **parameters: Any) -> Reply:
        return self.find(operation, (), **parameters) or {}

    def find(self, operation: str, absent: Collection[str], /, **parameters: Any) -> Reply | None:
        def send() -> Reply | None:
            try:
                reply: Reply = getattr(self._client, operation)(**parameters)
            except Exception as error:
                if means_absent(error, absent):
                    return None
                raise
            return reply

        self._check_account()
        passwords = [
            value
            for name, value in parameters.items()
            if name.endswith("Password") and isinstance(value, str) and value
        ]
        return _translating(self._action(operation), send, passwords)

    def collect(self, operation: str, key: str, /, **parameters: Any) -> list[Any]:
        self._check_account()
        pages = self._paginator(operation).paginate(**parameters)
        return _translating(
            self._action(operation), lambda: [item for page in pages for item in page.get(key, ())]
        )

    def _action(self, operation: str) -> str:
        return f"{self._service}:{self._client.meta.method_to_api_mapping[operation]}"


class BotoCloud:
    def __init__(self, config: ProviderConfig, secrets: Mapping[str, str]) -> None:
        self._config = config
        self._lock = threading.RLock()
        self._clients: dict[tuple[str, str], BotoClient] = {}

        core = botocore.session.get_session()
        core.register_component("data_loader", MODELS)
        core.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_timestamp)
        # With retries off there is nothing to tell, and these headers take a twentieth of a call.
        core.unregister("request-created", add_retry_headers)
        self._session = core
        _translating("connecting to AWS", lambda: self._configure(core, secrets))

        self._credentials = core.get_credentials()
        self._sts = BotoClient(
            "sts", _translating("connecting to sts", lambda: self._open_client("sts")), lambda: None
        )
        self._vouched_key, caller = self._access_key(), self._caller()
        self.account: str = caller["Account"]
        self.partition: str = caller["Arn"].split(":")[1]

        suffixes = {
            item["id"]: item["outputs"]["dnsSuffix"] for item in core.get_data("partitions")["partitions"]
        }
        self.dns_suffix: str = suffixes.get(self.partition, "amazonaws.com")

    def client(self, service: str, region: str = "") -> BotoClient:
        key = (service, region or self.home)
        # Not under the lock, which the making of another service's client may hold for long.
        if known := self._clients.get(key):
            return known
        with self._lock:
            if key not in self._clients:
                client = _translating(f"connecting to {service}", lambda: self._open_client(*key))
                self._clients[key] = BotoClient(service, client, self._check_account)
            return self._clients[key]

    def _check_account(self) -> None:
        """Credentials may renew themselves into another account, where everything would seem absent."""
        key = self._access_key()
        if key != self._vouched_key:
            if (account := self._caller()["Account"]) != self.account:
                raise Denied(f"the credentials led to the account {self.account}, and now lead to {account}")
            self._vouched_key = key

    def _access_key(self) -> str:
        return str(_translating("getting credentials", self._credentials.get_frozen_credentials).access_key)

    def _caller(self) -> Reply:
        caller = self._sts.call("get_caller_identity")
        if not (caller.get("Account") and caller.get("Arn")):
            raise CloudError("sts:GetCallerIdentity: the reply names no account")
        return caller

    def _configure(self, core: Any, secrets: Mapping[str, str]) -> None:
        fixed_host = bool(self._config.endpoint and self._config.endpoint.hostname_immutable)
        # As the session's default, this also binds the clients that botocore makes to fetch credentials.
        core.set_default_client_config(
            Config(
                connect_timeout=CONNECT_TIMEOUT,
                read_timeout=READ_TIMEOUT,
                retries={"mode": "standard", "total_max_attempts": 1},
                max_pool_connections=POOL_SIZE,
                inject_host_prefix=not fixed_host,
                s3={"addressing_style": "path"} if fixed_host or self._config.s3_use_path_style else None,
                user_agent_extra="trueup",
            )
        )
        core.get_scoped_config()  # A profile that does not exist is otherwise noticed only later.
        # Global services are reached through any region of the credentials' partition.
        self.home: str = os.environ.get("AWS_REGION") or core.get_config_variable("region") or "us-east-1"

        def open_sts(service: str, **arguments: Any) -> Any:
            with self._lock:
                return self._open_client(service, **arguments)

        usual = core.get_component("credential_provider")
        if self._config.skip_metadata_api_check:
            usual.remove("iam-role")
        core.register_component("credential_provider", resolver(self._config, secrets, usual, open_sts))

    def _open_client(self, service: str, region: str = "", **arguments: Any) -> Any:
        region = region or self.home
        url = self._config.url_for(service, region)
        client = self._session.create_client(service, region_name=region, endpoint_url=url, **arguments)
        if service == "s3control" and f".{self.dns_suffix}" not in client.meta.endpoint_url:
            client.meta.events.register("before-sign", self._remove_account_from_host)
        return client

    def _remove_account_from_host(self, request: Any, **_: Any) -> None:
        """S3 Control puts the account before any host, and a stand-in server has no such name."""
        request.url = request.url.replace(f"://{self.account}.", "://", 1)


def _timestamp(value: Any) -> Any:
    """botocore's own parser takes a tenth of a drift sweep, and is needed only for the rarer forms."""
    if isinstance(value, str) and value.endswith("Z"):
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    return parse_timestamp(value)


def _translating(action: str, work: Callable[[], T], secrets: Collection[str] = ()) -> T:
    try:
        return work()
    except CloudError:
        raise
    # botocore also lets through what its XML parser and its credential sources raise.
    except Exception as error:
        failure = translate(error, action, secrets)
    # Raised out here so that the original, which may quote a secret, is not kept as its context.
    raise failure
