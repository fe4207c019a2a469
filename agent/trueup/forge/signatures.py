"""Whether a webhook comes from one who knows the secret, by the scheme of any of the forges."""

import base64
import binascii
import hmac
from collections.abc import Mapping


def is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """`headers` has its names in lower case. A replay is harmless, since a webhook only wakes the poller."""
    digest = hmac.digest(secret.encode(), body, "sha256").hex()
    expected = {
        "x-hub-signature-256": f"sha256={digest}",
        "x-gitea-signature": digest,
        "x-forgejo-signature": digest,
        "x-gitlab-token": secret,
    }
    pairs = [(headers[name], value) for name, value in expected.items() if name in headers]
    if standard := _standard_signature(secret, headers, body):
        pairs += [(given, standard) for given in headers.get("webhook-signature", "").split()]
    return any(hmac.compare_digest(given.encode(), value.encode()) for given, value in pairs)


def _standard_signature(secret: str, headers: Mapping[str, str], body: bytes) -> str | None:
    """For GitLab's signing token, which follows the Standard Webhooks specification."""
    try:
        key = base64.b64decode(secret.removeprefix("whsec_").encode(), validate=True)
    except binascii.Error:
        return None
    if not key or not secret.startswith("whsec_"):
        return None
    signed = f"{headers.get('webhook-id', '')}.{headers.get('webhook-timestamp', '')}.".encode() + body
    return "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
