"""What the engine does with secrets, over any store: look up, generate, fingerprint and publish."""

import hmac
import json
import secrets
import string
import threading
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName
from trueup.secrets.masking import Masker
from trueup.secrets.safe import StoreSafe
from trueup.secrets.store import SecretStore, SecretStoreError
from trueup.secrets.tables import FROM_GIT

# These live in the store and not in the state: they are secret, or must outlive a lost state.
_FINGERPRINTS = SecretName(RESERVED_NAMESPACE, "fingerprints")
_HOLDERS = SecretName(RESERVED_NAMESPACE, "holders")
_COMPOSED_FIELDS = SecretName(RESERVED_NAMESPACE, "composed-fields")
_MEMORIES = SecretName(RESERVED_NAMESPACE, "memories")

GitSecrets = Mapping[SecretName, Mapping[str, str]]


class _Holding(NamedTuple):
    identity: str
    keys: list[str]
    """Those that we wrote. No other is ever overwritten or removed."""
    name: str = ""


class Vault:
    def __init__(self, store: SecretStore, masker: Masker, *, read_only: bool = False) -> None:
        self.mask = masker
        self._store = store
        self._read_only = read_only
        self._lock = threading.Lock()
        self._from_git: GitSecrets | None = None
        # Keys that a commit which is only being planned would write.
        self._composed: GitSecrets = {}
        self._unstored_key = secrets.token_hex(32)

    def get(self, name: SecretName, key: str) -> str | None:
        if name in self.git_secrets():
            value = self.git_secrets()[name].get(key)
        else:
            value = _as_meant(self._composed.get(name, {}).get(key) or self._store.get(name, key) or "")
        if value:
            self.mask.learn(value)
        return value or None

    def read(self, name: SecretName) -> dict[str, str]:
        """A whole secret, for a Composition. The masker is not told: much of one is names and addresses."""
        if name.namespace == RESERVED_NAMESPACE:
            return {}
        return dict(self.git_secrets().get(name) or self._store.read(name))

    def safe(self) -> StoreSafe:
        return StoreSafe(self._store, is_writable=not self._read_only)

    def reveal(self, fingerprint: str) -> Any:
        """The real value of a field that a Composition has made from a secret. None if it is lost."""
        text = self.get(_COMPOSED_FIELDS, _field_slot(fingerprint))
        value = json.loads(text) if text else None
        if isinstance(value, str):
            self.mask.learn(value)
        return value

    def keep_fields(self, values: Mapping[str, str]) -> None:
        """Store such values, which come as JSON by their fingerprints."""
        slots = _by_slot(values)
        if new := {slot: text for slot, text in slots.items() if not self._has(_COMPOSED_FIELDS, slot, text)}:
            self._store.put(_COMPOSED_FIELDS, new)

    def drop_fields(self, *, but: Iterable[str]) -> None:
        stored = self._store.read(_COMPOSED_FIELDS).keys()
        if unused := stored and stored - set(map(_field_slot, but)):
            self._store.remove(_COMPOSED_FIELDS, unused)

    def generate(self, name: SecretName, key: str) -> str:
        """The value that is there, or else a new password, which is stored before anyone can use it."""
        with self._lock:
            self._store.expire(name)
            if existing := self.get(name, key):
                return existing
            if name in self.git_secrets():
                raise SecretStoreError(f"no password can be generated into {name}, a Secret that is in Git")
            password = _new_password()
            self.mask.learn(password)
            self._store.put(name, {key: password})
            return password

    def fingerprint(self, value: str) -> str:
        """Tells whether a secret has changed. Without the store's key, it says nothing of the value."""
        with self._lock:
            key = self._store.get(_FINGERPRINTS, "key")
            if key is None:
                key = self._unstored_key if self._read_only else secrets.token_hex(32)
                if not self._read_only:
                    self._store.put(_FINGERPRINTS, {"key": key})
        signature = hmac.digest(key.encode(), value.encode(), "sha256").hex()
        return f"{sha256(key.encode()).hexdigest()[:8]}:{signature[:32]}"

    def preview(
        self, found: GitSecrets, composed: GitSecrets | None = None, fields: Mapping[str, str] | None = None
    ) -> "Vault":
        """The vault as it would be with a commit's plain Secrets, and what it composes. It writes nothing."""
        vault = Vault(self._store, self.mask, read_only=True)
        vault._from_git, vault._unstored_key = found, self._unstored_key
        vault._composed = {**(composed or {}), _COMPOSED_FIELDS: _by_slot(fields or {})}
        return vault

    def forget_git_secrets(self) -> None:
        """Another replica has taken a commit."""
        self._from_git = None

    def use_git_secrets(self, found: GitSecrets) -> bool:
        """Take a commit's plain Secrets, and keep them for a restart. Returns whether they changed."""
        if found == self.git_secrets():
            return False
        self._store.put(FROM_GIT, {"json": json.dumps([[*name, data] for name, data in found.items()])})
        self._from_git = found
        return True

    def holder(self, name: SecretName) -> str | None:
        """The cloud identity whose connection secret this is."""
        return (self._store.exists(name) and self._holding(name).identity) or None

    def is_published(self, name: SecretName, details: Mapping[str, str]) -> bool:
        return all(self._has(name, key, value) for key, value in details.items())

    def obstacle(self, name: SecretName, identity: str, keys: Iterable[str]) -> str | None:
        """Why `identity` may not write these keys."""
        holder, ours = self.holder(name), self._holding(name).keys
        if name in self.git_secrets():
            return f"the secret {name} is in Git"
        if holder not in (None, identity):
            return f"the secret {name} belongs to {holder}"
        if foreign := [key for key in keys if key not in ours and self._store.get(name, key)]:
            return f"the key {foreign[0]} of the secret {name} was not written by Trueup"
        return None

    def publish(self, name: SecretName, identity: str, details: Mapping[str, str]) -> None:
        """Write what has changed. Keys that `details` lacks stay: some are only ever known once."""
        if self.is_published(name, details) and self._holding(name).identity == identity:
            return
        believed, holding = self._holding(name).identity, self._fresh_holding(name)
        if holding.identity not in ("", identity, believed):
            raise SecretStoreError(f"the secret {name} has just been taken by {holding.identity}")
        changed = {key: value for key, value in details.items() if not self._has(name, key, value)}
        for key in changed:
            if key not in holding.keys and self._store.get(name, key):
                raise SecretStoreError(
                    f"the key {key} of the secret {name} was not written by Trueup, and is left as it is;"
                    " choose another name for the connection secret"
                )
        # Noted first, so that after a crash no key of ours passes for someone else's.
        self._hold(name, _Holding(identity, sorted({*holding.keys, *changed})))
        if changed:
            self._store.put(name, changed)

    def release(self, name: SecretName, identity: str, *, remove: bool) -> None:
        """The resource is gone, so another may have this name. Keys that others wrote always stay."""
        holding = self._fresh_holding(name)
        if holding.identity == identity:
            if remove:
                self._store.remove(name, holding.keys)
            self._hold(name, _Holding("", [] if remove else holding.keys))

    def release_all(self, identity: str, *, but: Collection[SecretName]) -> None:
        """Remove the secrets that a claim or a composite has written."""
        for text in self._store.read(_HOLDERS).values():
            holding = _Holding(*json.loads(text))
            if holding.identity == identity and (name := SecretName(*holding.name.split("/"))) not in but:
                self.release(name, identity, remove=True)
        self.remember(identity, "")

    def recall(self, identity: str) -> str:
        """What a composite has left here so that it outlives the state."""
        return self._store.get(_MEMORIES, _slot(identity)) or ""

    def remember(self, identity: str, text: str) -> None:
        if text and text != self.recall(identity):
            self._store.put(_MEMORIES, {_slot(identity): text})
        elif not text and self.recall(identity):
            self._store.remove(_MEMORIES, [_slot(identity)])

    def _has(self, name: SecretName, key: str, value: str) -> bool:
        stored = self._store.get(name, key)
        return stored is not None and value in (stored, _as_meant(stored))

    def _holding(self, name: SecretName) -> _Holding:
        return _Holding(*json.loads(self._store.get(_HOLDERS, _slot(name)) or '["", []]'))

    def _fresh_holding(self, name: SecretName) -> _Holding:
        self._store.expire(name)
        self._store.expire(_HOLDERS, _slot(name))
        return self._holding(name)

    def _hold(self, name: SecretName, holding: _Holding) -> None:
        holding = holding._replace(name=str(name))
        if holding != self._holding(name):
            self._store.put(_HOLDERS, {_slot(name): json.dumps(holding)})

    def git_secrets(self) -> GitSecrets:
        found = self._from_git
        if found is None:
            kept = json.loads(self._store.get(FROM_GIT, "json") or "[]")
            found = self._from_git = {SecretName(namespace, name): data for namespace, name, data in kept}
        return found


def _as_meant(stored: str) -> str:
    """`echo password > file` leaves a line break that nobody means."""
    return stored.removeprefix("\ufeff").rstrip("\r\n")


def _slot(name: SecretName | str) -> str:
    return sha256(str(name).encode()).hexdigest()[:32]


def _field_slot(fingerprint: str) -> str:
    return fingerprint.replace(":", "-")


def _by_slot(values: Mapping[str, str]) -> dict[str, str]:
    return {_field_slot(fingerprint): text for fingerprint, text in values.items()}


def _new_password() -> str:
    """Letters and digits of every class, which every database engine and connection string accepts."""
    classes = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
    return "".join(secrets.choice(characters) for characters in (*classes, *["".join(classes)] * 27))
