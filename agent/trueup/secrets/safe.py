"""Large values in a secret store, whose secrets are small and are not written together.

A value is gzipped and in base64, under the key `data`. One that is too long goes into parts, and `data` then
names them. They take turns between two sets, so the last value is whole until the one write that replaces it.
"""

import gzip
import re
import zlib
from base64 import b64decode, b64encode
from hashlib import sha256
from itertools import count

from trueup.manifests.metadata import is_name
from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName
from trueup.secrets.store import SecretStore, SecretStoreError

PART = 60_000
"""Secrets Manager takes 64 KiB."""

_KEY = "data"
_PARTS = re.compile(r"parts ([ab]) (\d+)")


class StoreSafe:
    def __init__(self, store: SecretStore, *, is_writable: bool) -> None:
        self._store = store
        self.is_writable = is_writable

    def where(self, shelf: str, name: str) -> str:
        return str(_secret(shelf, name))

    def load(self, shelf: str, name: str) -> bytes | None:
        head = self._get(shelf, name)
        while head is not None:
            text = "".join(self._get(part, name) or "" for part in _parts(shelf, head)) or head
            try:
                return gzip.decompress(b64decode("".join(text.split()), validate=True)) or _damaged()
            except (ValueError, OSError, EOFError, zlib.error):
                # It may have been replaced while its parts were read.
                earlier, head = head, self._get(shelf, name)
                if head == earlier:
                    raise SecretStoreError(
                        f"the secret {self.where(shelf, name)} is damaged, or lacks a part; restore it"
                    ) from None
        return None

    def save(self, shelf: str, name: str, content: bytes) -> None:
        assert self.is_writable
        text = head = b64encode(gzip.compress(content, mtime=0)).decode()
        was = _PARTS.match(self._get(shelf, name) or "")
        if len(text) > PART:
            pieces = [text[start : start + PART] for start in range(0, len(text), PART)]
            # The digest tells a reader that one set has been written twice since it began.
            head = f"parts {'b' if was and was[1] == 'a' else 'a'} {len(pieces)} {_digest(text)}"
            for part, piece in zip(_parts(shelf, head), pieces, strict=True):
                self._store.put(_secret(part, name), {_KEY: piece})
        self._store.put(_secret(shelf, name), {_KEY: head})
        if was:
            self._clear(shelf, was[1], name)

    def remove(self, shelf: str, name: str) -> None:
        assert self.is_writable
        self._store.remove(_secret(shelf, name), [_KEY])
        for turn in "ab":
            self._clear(shelf, turn, name)

    def _clear(self, shelf: str, turn: str, name: str) -> None:
        for part in (f"{shelf}-{turn}{number}" for number in count()):
            if self._get(part, name) is None:
                return
            self._store.remove(_secret(part, name), [_KEY])

    def _get(self, shelf: str, name: str) -> str | None:
        secret = _secret(shelf, name)
        self._store.expire(secret)
        return self._store.get(secret, _KEY)


def _damaged() -> bytes:
    raise ValueError("it is empty")


def _parts(shelf: str, head: str) -> list[str]:
    named = _PARTS.match(head)
    return [f"{shelf}-{named[1]}{number}" for number in range(int(named[2]))] if named else []


def _secret(shelf: str, name: str) -> SecretName:
    if not is_name(name) or len(name) > 120:
        name = f"{re.sub('[^a-z0-9]+', '-', name.lower())[:100]}-{_digest(name)}".lstrip("-")
    return SecretName(RESERVED_NAMESPACE, f"{shelf}.{name}")


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]
