"""One connection for each ProviderConfig, made when first needed and made anew when its secrets change."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from trueup.manifests.objects import Key, ProviderConfig
from trueup.plan.secret_fields import secret_fields
from trueup.reconcile.jobs import Lane
from trueup.sdk import CloudError, Connection, Denied, Provider, schema_of
from trueup.secrets.vault import Vault

# Credentials that come from the machine can change without our being told.
LIFETIME = 900.0
# For this long a failure to connect answers for everyone, so that a queue of jobs makes one attempt.
FAILURE_LIFETIME = 0.5


@dataclass(frozen=True)
class _Attempt:
    inputs: object
    expires: float
    outcome: Connection | CloudError


class Connections:
    def __init__(self, vault: Vault, clock: Callable[[], float]) -> None:
        self._vault = vault
        self._clock = clock
        # A plugin has the name of the provider that it adds to, and a connection of its own.
        self._attempts: dict[tuple[Provider, Key | None], _Attempt] = {}
        self._accounts: dict[tuple[str, Key | None], str] = {}
        self._locks: dict[tuple[str, Key | None], threading.Lock] = defaultdict(threading.Lock)

    def get(self, provider: Provider, config: ProviderConfig | None) -> Connection:
        slot, spec = (provider.name, config.key if config else None), config.spec if config else None
        secrets = {}
        for field in secret_fields(schema_of(provider.config_model), spec or {}):
            value = self._vault.get(field.secret, field.key)
            if value is None:
                raise Denied(f"{slot[1]} needs the secret {field.source}, which is not in the secret store")
            secrets[field.name] = value

        with self._locks[slot]:
            attempt = self._attempts.get((provider, slot[1]))
            if attempt is None or attempt.inputs != (spec, secrets) or attempt.expires <= self._clock():
                try:
                    connection = provider.connect(spec, secrets)
                except CloudError as error:
                    attempt = _Attempt((spec, secrets), self._clock() + FAILURE_LIFETIME, error)
                else:
                    attempt = _Attempt((spec, secrets), self._clock() + LIFETIME, connection)
                    self._accounts[slot] = connection.account
                self._attempts[provider, slot[1]] = attempt
        if isinstance(attempt.outcome, CloudError):
            raise attempt.outcome.with_traceback(None)
        return attempt.outcome

    def account_of(self, lane: Lane) -> str | None:
        return self._accounts.get((lane.provider, lane.config))
