"""Who may read, and who may approve.

A cookie only ever lets its holder read. Approving takes the token itself in that very request, which a page
of another site does not have, whatever name it has pointed at this address.
"""

import hmac
import time
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import Request

COOKIE = "trueup-session"
SESSION_SECONDS = 7 * 86400

_OF_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Access:
    def __init__(self, host: str, token: str, public_url: str) -> None:
        self._token = token
        self._public = urlsplit(public_url)
        self.has_token = bool(token)
        self.is_on_loopback = _is_loopback(host)

    def may_read(self, request: Request) -> bool:
        return self._is_local(request) or self.is_token(bearer(request)) or self._has_session(request)

    def is_token(self, given: str) -> bool:
        return self.has_token and hmac.compare_digest(given.encode(), self._token.encode())

    def is_cross_site(self, request: Request) -> bool:
        if site := request.headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        origin = request.headers.get("origin")
        ours = (request.headers.get("host"), self._public.netloc or None)
        return origin is not None and origin.partition("://")[2] not in ours

    def is_over_tls(self, request: Request) -> bool:
        return request.headers.get("origin", "").startswith("https://")

    def new_session(self) -> str:
        """Signed and not stored, so every replica knows it, and a new token ends it."""
        return self._session(str(int(time.time()) + SESSION_SECONDS))

    def _session(self, until: str) -> str:
        return f"{until}.{hmac.digest(self._token.encode(), f'read until {until}'.encode(), 'sha256').hex()}"

    def _has_session(self, request: Request) -> bool:
        given = request.cookies.get(COOKIE, "")
        until = given.partition(".")[0]
        is_ours = self.has_token and hmac.compare_digest(given.encode(), self._session(until).encode())
        return is_ours and time.time() < int(until)

    def _is_local(self, request: Request) -> bool:
        """Under any other name, it has come through a proxy, or from a page that has rebound its own."""
        try:
            name = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
        except ValueError:
            return False
        is_forwarded = any(header in request.headers for header in _OF_PROXIES)
        return self.is_on_loopback and _is_loopback(name) and not is_forwarded


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
