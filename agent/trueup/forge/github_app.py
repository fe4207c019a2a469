"""A GitHub App's installation token, which lasts an hour and serves both the API and Git."""

import threading
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import jwt

from trueup.errors import TrueupError
from trueup.forge.client import Client, understood
from trueup.forge.interface import ForgeError, ForgeRefusal, ForgeUnavailable

RENEW_BEFORE = 600.0
RETRY_AFTER = 60.0
"""While the old token still serves."""


class _Signature:
    """The App's own credentials, good only for asking about the App and for an installation's token."""

    def __init__(self, app_id: str, key: Path, clock: Callable[[], float]) -> None:
        self._app_id = app_id
        self._clock = clock
        try:
            self._key = key.read_bytes()
            self.token()
        except OSError as error:
            raise TrueupError(f"the App's key {key} cannot be read: {error.strerror}") from None
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise TrueupError(
                f"{key} is not an RSA private key in PEM form, as GitHub gives an App"
            ) from None

    def token(self) -> str:
        # Set back, in case GitHub's clock is behind ours.
        issued = int(self._clock()) - 60
        return jwt.encode({"iat": issued, "exp": issued + 600, "iss": self._app_id}, self._key, "RS256")

    def renew(self) -> bool:
        return False


class Installation:
    def __init__(
        self,
        root: str,
        repository: str,
        app_id: str,
        key: Path,
        learn: Callable[[str], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`learn` is told each token before anyone can use it, so that the log can mask it."""
        # A client of its own, so that a fetch never waits behind a status.
        self._client = Client(root, _Signature(app_id, key, clock), clock=clock)
        self._repository = repository
        self._learn = learn
        self._clock = clock
        # Guards the next three.
        self._lock = threading.Lock()
        self._token = ""
        self._expires = 0.0
        self._renew_at = 0.0

    def token(self) -> str:
        with self._lock:
            if self._clock() >= min(self._renew_at, self._expires):
                try:
                    self._exchange()
                except ForgeError:
                    if self._clock() >= self._expires:
                        raise
                    self._renew_at = self._clock() + RETRY_AFTER
            return self._token

    def renew(self) -> bool:
        with self._lock:
            self._expires = 0
        return True

    @understood()
    def login(self) -> str:
        return f"{self._client.get('/app')['slug']}[bot]"

    @understood()
    def _exchange(self) -> None:
        try:
            number = int(self._client.get(f"/repos/{self._repository}/installation")["id"])
            only_this = {"repositories": [self._repository.partition("/")[2]]}
            reply = self._client.write("POST", f"/app/installations/{number}/access_tokens", only_this)
        except ForgeRefusal as refusal:
            raise ForgeUnavailable(
                f"the App gets no token; is it installed on the repository? {refusal}"
            ) from None
        self._learn(reply["token"])
        self._token, self._expires = reply["token"], datetime.fromisoformat(reply["expires_at"]).timestamp()
        self._renew_at = self._expires - RENEW_BEFORE
