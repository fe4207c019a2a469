"""AWS Secrets Manager as the secret store: one secret for each NAMESPACE/NAME, with its keys as JSON."""

import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName
from trueup.secrets.store import SecretStoreError
from trueup.secrets.tables import FROM_GIT, SHARDS, is_table, shard_of

FRESH = 30.0
"""For how long a value is believed. The engine asks for each many times in a pass, and every call costs."""
FRESH_IF_MISSING = 1.0

_MARK = {"Key": "trueup-secret-store", "Value": "true"}

_READS = ("GetSecretValue",)
_WRITES = ("CreateSecret", "DeleteSecret", "DescribeSecret", "PutSecretValue", "RestoreSecret", "TagResource")


def policy(prefix: str, *, read_only: bool) -> dict[str, Any]:
    """The IAM policy that allows what the store calls."""
    actions = sorted(_READS if read_only else (*_READS, *_WRITES))
    statement = {
        "Effect": "Allow",
        "Action": [f"secretsmanager:{action}" for action in actions],
        "Resource": f"arn:*:secretsmanager:*:*:secret:{prefix.strip('/')}/*" if prefix else "*",
    }
    return {"Version": "2012-10-17", "Statement": [statement]}


class _Json(str):
    """A value that someone stored as a number or an object, and that goes back as one."""


@dataclass
class _Known:
    data: dict[str, str]
    at: float


class SecretsManagerStore:
    def __init__(self, prefix: str, owner: str | None, clock: Callable[[], float] = time.monotonic) -> None:
        self._prefix = f"{prefix.strip('/')}/" if prefix else ""
        self._owner = owner or ""
        self._clock = clock
        self._known: dict[str, _Known] = {}
        # Reads may lag, so what was just written outweighs them. None is a key that was removed.
        self._written: dict[str, dict[str, tuple[str | None, float]]] = defaultdict(dict)
        self._locks: dict[str, threading.RLock] = defaultdict(threading.RLock)
        self._client = _connect()

    def get(self, name: SecretName, key: str) -> str | None:
        secret = self._id(name, key)
        most_age = FRESH if key in self._cached(secret) else FRESH_IF_MISSING
        value = self._load(secret, -inf if name == FROM_GIT else most_age).get(key)
        return value and str(value)

    def read(self, name: SecretName) -> dict[str, str]:
        secrets = [self._id(name) + f"-{shard}" for shard in SHARDS] if is_table(name) else [self._id(name)]
        loaded = (
            self._load(it, FRESH if self._cached(it) or is_table(name) else FRESH_IF_MISSING)
            for it in secrets
        )
        return {key: str(value) for data in loaded for key, value in data.items()}

    def exists(self, name: SecretName) -> bool:
        return bool(self.read(name))

    def expire(self, name: SecretName, key: str = "") -> None:
        secret = self._id(name, key)
        with self._locks[secret]:
            if secret in self._known:
                self._known[secret].at = -inf

    def put(self, name: SecretName, data: Mapping[str, str]) -> None:
        self._change(name, data)

    def remove(self, name: SecretName, keys: Iterable[str]) -> None:
        self._change(name, dict.fromkeys(keys))

    def _id(self, name: SecretName, key: str | None = None) -> str:
        if name.namespace != RESERVED_NAMESPACE:
            return f"{self._prefix}{name}"
        # Several agents may share an account, and none of this is meant for another.
        shard = f"-{shard_of(key)}" if key and is_table(name) else ""
        return f"{self._prefix}{name.namespace}/{self._owner}/{name.name}{shard}"

    def _cached(self, secret: str) -> dict[str, str]:
        return self._known[secret].data if secret in self._known else {}

    def _load(self, secret: str, most_age: float) -> dict[str, str]:
        with self._locks[secret]:
            now = self._clock()
            if secret not in self._known or now - self._known[secret].at >= most_age:
                recent = {
                    key: value for key, (value, at) in self._written[secret].items() if now - at < FRESH
                }
                self._known[secret] = _Known(_without_none(self._fetch(secret) | recent), now)
            return self._known[secret].data

    def _fetch(self, secret: str) -> dict[str, str]:
        reply = self._call("get_secret_value", SecretId=secret, absent=True)
        try:
            data = json.loads(reply.get("SecretString", "")) if reply else {}
        except ValueError:
            data = None
        if not isinstance(data, dict):
            raise SecretStoreError(f"the secret {secret} in Secrets Manager must be key/value pairs, in JSON")
        return {key: it if isinstance(it, str) else _Json(json.dumps(it)) for key, it in data.items()}

    def _change(self, name: SecretName, changes: Mapping[str, str | None]) -> None:
        by_secret: dict[str, dict[str, str | None]] = defaultdict(dict)
        for key, value in changes.items():
            by_secret[self._id(name, key)][key] = value
        for secret, part in by_secret.items():
            with self._locks[secret]:
                self._write(secret, part)

    def _write(self, secret: str, changes: Mapping[str, str | None]) -> None:
        described = self._call("describe_secret", SecretId=secret, absent=True)
        is_ours = _MARK in described.get("Tags", ())
        if described.get("DeletedDate") and _without_none(changes):
            if not is_ours:
                raise SecretStoreError(f"the secret {secret} in Secrets Manager is scheduled for deletion")
            self._call("restore_secret", SecretId=secret)

        # Afresh, so that a key which someone has just added is not written away.
        old = self._load(secret, -inf)
        new = _without_none({**old, **changes})
        if new == old:
            return
        # If the answer is lost, the write may have been made all the same.
        del self._known[secret]
        if described or old:
            self._call("put_secret_value", SecretId=secret, SecretString=_as_text(new))
        else:
            self._call("create_secret", Name=secret, SecretString=_as_text(new), Tags=[_MARK])
        now = self._clock()
        self._written[secret] |= {key: (value, now) for key, value in changes.items()}
        self._known[secret] = _Known(new, now)
        if not new and is_ours:
            self._call("delete_secret", SecretId=secret)

    def _call(self, operation: str, *, absent: bool = False, **parameters: Any) -> dict[str, Any]:
        """With `absent`, a secret that is certainly not there gives an empty reply."""
        try:
            return dict(getattr(self._client, operation)(**parameters))
        except ClientError as error:
            details = error.response.get("Error", {})
            code, message = details.get("Code", ""), details.get("Message", "")
            is_deleted = code == "InvalidRequestException" and "delet" in message
            if absent and (code == "ResourceNotFoundException" or is_deleted):
                return {}
            # AWS quotes a value that it finds invalid.
            cause = "it is too large or not valid" if code == "ValidationException" else f"{code}: {message}"
        except BotoCoreError as error:
            cause = type(error).__name__ if "SecretString" in parameters else str(error)
        name = parameters.get("SecretId") or parameters.get("Name")
        raise SecretStoreError(f"the secret {name} in Secrets Manager cannot be used: {cause}")


def _connect() -> Any:
    # The store is also used outside the queue, where nothing else would try again.
    config = Config(
        connect_timeout=10, read_timeout=30, retries={"mode": "standard", "total_max_attempts": 3}
    )
    try:
        session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        if not session.region_name:
            raise SecretStoreError("--secrets aws-secretsmanager needs a region; set AWS_REGION")
        return session.client("secretsmanager", config=config)
    except BotoCoreError as error:
        raise SecretStoreError(f"Secrets Manager cannot be used: {error}") from None


def _as_text(data: Mapping[str, str]) -> str:
    return json.dumps({key: json.loads(it) if isinstance(it, _Json) else it for key, it in data.items()})


def _without_none(data: Mapping[str, str | None]) -> dict[str, str]:
    return {key: value for key, value in data.items() if value is not None}
