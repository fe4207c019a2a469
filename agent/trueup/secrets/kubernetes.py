"""Kubernetes as the secret store: a Secret for each NAMESPACE/NAME.

Any thread may call any method. A write names the version that it read, so it loses no key to another
writer, be that a replica or a person.
"""

import threading
import time
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import httpx2
import yaml
from lightkube import ConfigError, KubeConfig
from lightkube.config.client_adapter import Client, ConnectionParams
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName
from trueup.secrets.store import SecretStoreError
from trueup.secrets.tables import FROM_GIT, SHARDS, is_table, shard_of

FRESH = 5.0
"""For how long a value is believed. The engine asks for each many times in a pass."""
FRESH_IF_MISSING = 1.0
WRITE_ATTEMPTS = 12

_MANAGED_BY = "app.kubernetes.io/managed-by"
_ADVICE = {
    401: "check the service account's token, or the kubeconfig",
    403: "allow get, create, update and delete on Secrets there (in the chart: secrets.namespaces)",
    404: "create the namespace",
}


class _Overtaken(SecretStoreError):
    """Someone else has written the Secret since it was read."""


@dataclass
class _Known:
    data: dict[str, str]
    """In base64, since another's key need not be text."""
    at: float


class KubernetesStore:
    def __init__(self, owner: str | None, clock: Callable[[], float] = time.monotonic) -> None:
        # An owner may have `_`, which a Secret's name may not. The digest keeps `a_b` and `a-b` apart.
        owner = owner or ""
        self._prefix = f"trueup-{owner.replace('_', '-')}-{sha256(owner.encode()).hexdigest()[:6]}-"
        self._clock = clock
        self._known: dict[SecretName, _Known] = {}
        self._locks: dict[SecretName, threading.Lock] = defaultdict(threading.Lock)
        self._client = _connect()

    def get(self, name: SecretName, key: str) -> str | None:
        if name == FROM_GIT:
            self.expire(name)
        secret = self._place(name, key)
        data = self._load(secret, lambda known: key in known)
        return _text(secret, key, data[key]) if key in data else None

    def read(self, name: SecretName) -> dict[str, str]:
        return {key: _text(name, key, value) for key, value in self._encoded(name).items()}

    def exists(self, name: SecretName) -> bool:
        return bool(self._encoded(name))

    def expire(self, name: SecretName, key: str = "") -> None:
        secret = self._place(name, key)
        with self._locks[secret]:
            self._known.pop(secret, None)

    def put(self, name: SecretName, data: Mapping[str, str]) -> None:
        self._change(name, {key: b64encode(value.encode()).decode() for key, value in data.items()})

    def remove(self, name: SecretName, keys: Iterable[str]) -> None:
        self._change(name, dict.fromkeys(keys))

    def _place(self, name: SecretName, key: str = "") -> SecretName:
        if name.namespace != RESERVED_NAMESPACE:
            return name
        # Several agents may share a cluster, and none of this is meant for another.
        shard = f"-{shard_of(key)}" if key and is_table(name) else ""
        return SecretName(RESERVED_NAMESPACE, f"{self._prefix}{name.name}{shard}")

    def _encoded(self, name: SecretName) -> dict[str, str]:
        secret = self._place(name)
        if not is_table(name):
            return self._load(secret, bool)
        parts = (self._load(secret._replace(name=f"{secret.name}-{it}"), lambda _: True) for it in SHARDS)
        return {key: value for part in parts for key, value in part.items()}

    def _load(self, secret: SecretName, serves: Callable[[dict[str, str]], bool]) -> dict[str, str]:
        with self._locks[secret]:
            now, known = self._clock(), self._known.get(secret)
            if known is None or now - known.at >= (FRESH if serves(known.data) else FRESH_IF_MISSING):
                known = self._known[secret] = _Known(self._call("GET", secret).get("data") or {}, now)
            return known.data

    def _change(self, name: SecretName, changes: Mapping[str, str | None]) -> None:
        by_secret: dict[SecretName, dict[str, str | None]] = defaultdict(dict)
        for key, value in changes.items():
            by_secret[self._place(name, key)][key] = value
        patiently = Retrying(
            retry=retry_if_exception_type(_Overtaken),
            stop=stop_after_attempt(WRITE_ATTEMPTS),
            wait=wait_random_exponential(multiplier=0.01, max=0.5),
            reraise=True,
        )
        for secret, part in by_secret.items():
            with self._locks[secret]:
                # If the answer is lost, the write may have been made all the same.
                self._known.pop(secret, None)
                self._known[secret] = _Known(patiently(self._write, secret, part), self._clock())

    def _write(self, secret: SecretName, changes: Mapping[str, str | None]) -> dict[str, str]:
        found = self._call("GET", secret)
        old = found.get("data") or {}
        new = {key: value for key, value in {**old, **changes}.items() if value is not None}
        if new == old:
            return new

        if not found:
            metadata = {"name": secret.name, "labels": {_MANAGED_BY: "trueup"}}
            self._call("POST", secret, {"metadata": metadata, "data": new})
        elif not new and found["metadata"].get("labels", {}).get(_MANAGED_BY) == "trueup":
            as_read = {field: found["metadata"][field] for field in ("uid", "resourceVersion")}
            self._call("DELETE", secret, {"preconditions": as_read})
        else:
            self._call("PUT", secret, {**found, "data": new})
        return new

    def _call(self, method: str, secret: SecretName, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Empty only for a Secret that is certainly not there."""
        said = f"the Secret {secret} in Kubernetes cannot be {'read' if method == 'GET' else 'written'}"
        path = f"api/v1/namespaces/{secret.namespace}/secrets"
        try:
            reply = self._client.request(
                method, path if method == "POST" else f"{path}/{secret.name}", json=body
            )
        except (httpx2.HTTPError, ConfigError, OSError) as error:
            raise SecretStoreError(f"{said}: {error or type(error).__name__}") from None

        answer = _answer(reply)
        if reply.is_success and answer.get("kind") in ("Secret", "Status"):
            return answer
        # A proxy's 404 says nothing of the Secret.
        is_absent = answer.get("reason") == "NotFound" and answer.get("details", {}).get("kind") == "secrets"
        if is_absent and method == "GET":
            return {}
        if is_absent or reply.status_code == 409:
            raise _Overtaken(f"{said}: others keep changing it")

        cause = f"{reply.status_code} {answer.get('message', 'from something that is not the API server')}"
        advice = _ADVICE.get(reply.status_code) if answer else None
        raise SecretStoreError(f"{said}: {cause}" + (f"; {advice}" if advice else ""))


def _connect() -> httpx2.Client:
    """lightkube finds the cluster and signs in. Its own `delete` cannot name a version."""
    try:
        config = KubeConfig.from_env().get()
        if config is None or config.user is None:
            raise ConfigError("the context has no user")
        return Client(config, ConnectionParams(timeout=httpx2.Timeout(30, connect=10)))
    except (ConfigError, OSError) as error:
        cause = str(error)
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        # Their words could quote a token.
        cause = "the kubeconfig is not valid"
    raise SecretStoreError(
        f"--secrets kubernetes needs a pod's service account, or a kubeconfig in KUBECONFIG: {cause}"
    )


def _answer(reply: httpx2.Response) -> dict[str, Any]:
    try:
        answer = reply.json()
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}


def _text(secret: SecretName, key: str, encoded: str) -> str:
    try:
        return b64decode(encoded).decode()
    except UnicodeError:
        raise SecretStoreError(f"the key {key} of the Secret {secret} is not UTF-8 text") from None
