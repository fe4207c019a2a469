"""Whether a webhook comes from one who knows the secret, by the scheme of any of the forges."""

import base64
import binascii
import hmac
from collections.abc import Mapping


class SignatureCheck:
    """It takes the body piece by piece, so that a stranger's requests cannot fill the memory.

    A replay is harmless, since a webhook only wakes the poller.
    """

    def __init__(self, secret: str, headers: Mapping[str, str]) -> None:
        """`headers` has its names in lower case."""
        self._secret, self._headers = secret, headers
        self._of_body = hmac.new(secret.encode(), digestmod="sha256")
        key = _standard_key(secret)
        prefix = f"{headers.get('webhook-id', '')}.{headers.get('webhook-timestamp', '')}."
        self._standard = hmac.new(key, prefix.encode(), "sha256") if key else None

    def add(self, piece: bytes) -> None:
        self._of_body.update(piece)
        if self._standard:
            self._standard.update(piece)

    def passes(self) -> bool:
        headers, digest = self._headers, self._of_body.hexdigest()
        expected = {
            "x-hub-signature-256": f"sha256={digest}",
            "x-gitea-signature": digest,
            "x-forgejo-signature": digest,
            "x-gitlab-token": self._secret,
        }
        pairs = [(headers[name], value) for name, value in expected.items() if name in headers]
        if self._standard:
            standard = "v1," + base64.b64encode(self._standard.digest()).decode()
            pairs += [(given, standard) for given in headers.get("webhook-signature", "").split()]
        return any(hmac.compare_digest(given.encode(), value.encode()) for given, value in pairs)


def _standard_key(secret: str) -> bytes | None:
    """For GitLab's signing token, which follows the Standard Webhooks specification."""
    if not secret.startswith("whsec_"):
        return None
    try:
        return base64.b64decode(secret.removeprefix("whsec_").encode(), validate=True)
    except binascii.Error:
        return None
