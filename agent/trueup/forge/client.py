"""A forge's REST API: one request at a time, conditional where it can be, and silent while throttled."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import httpx

from trueup.forge.interface import ForgeError, ForgeRefusal, ForgeUnavailable

TIMEOUT = 15.0
MOST_PAGES = 100
MOST_REDIRECTS = 3
KEPT_REPLIES = 200
# GitHub asks for a minute, and more each time, where it names no time itself.
FIRST_SILENCE = 60.0
LONGEST_SILENCE = 3600.0


class Credentials(Protocol):
    def token(self) -> str: ...

    def renew(self) -> bool:
        """The token was refused. Returns whether the next may be another."""


class FixedToken:
    def __init__(self, token: str) -> None:
        self._token = token

    def token(self) -> str:
        return self._token

    def renew(self) -> bool:
        return False


class _Page(NamedTuple):
    etag: str
    body: Any
    next: str | None


@contextmanager
def understood() -> Iterator[None]:
    """Around code that picks a reply apart."""
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ForgeError(f"a reply cannot be understood ({cause}). Check --forge and --forge-url") from None


class Client:
    def __init__(
        self,
        root: str,
        credentials: Credentials,
        *,
        write_gap: float = 0,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._root = httpx.URL(root)
        self._credentials = credentials
        self._write_gap = write_gap
        self._clock, self._sleep = clock, sleep
        self._http = httpx.Client(timeout=TIMEOUT, headers={"User-Agent": "trueup"})
        # Guards the rest, and is held during a request.
        self._lock = threading.RLock()
        self._pages: OrderedDict[str, _Page] = OrderedDict()
        self._silent_until = 0.0
        self._silence = FIRST_SILENCE
        self._wrote_at = 0.0

    def get(self, path: str) -> Any:
        return self._page(self._url(path)).body

    def pages(self, path: str, **query: str | int) -> Iterator[Any]:
        url = self._url(path).copy_merge_params(query)
        for _ in range(MOST_PAGES):
            page = self._page(url)
            yield page.body
            if page.next is None:
                return
            # Only the query: behind a proxy the link may name another host, which must not get the token.
            url = url.copy_with(query=httpx.URL(page.next).query)
        raise ForgeError(f"{path} has more than {MOST_PAGES} pages")

    def items(self, path: str, **query: str | int) -> Iterator[Any]:
        return (item for page in self.pages(path, **query) for item in page)

    def write(self, method: str, path: str, body: Mapping[str, Any]) -> Any:
        with self._lock:
            self._sleep(min(self._write_gap, max(0, self._wrote_at + self._write_gap - self._clock())))
            try:
                return _json(self._send(method, self._url(path), {}, body))
            finally:
                self._wrote_at = self._clock()

    def close(self) -> None:
        self._http.close()

    def _url(self, path: str) -> httpx.URL:
        return httpx.URL(f"{self._root}{path}")

    def _page(self, url: httpx.URL) -> _Page:
        with self._lock:
            known = self._pages.get(str(url))
            reply = self._send("GET", url, {"If-None-Match": known.etag} if known else {}, None)
            following = reply.links.get("next", {}).get("url")
            if known and reply.status_code == 304:
                page = known._replace(next=following or known.next)
            else:
                page = _Page(reply.headers.get("ETag", ""), _json(reply), following)

            self._pages.pop(str(url), None)
            # The tag covers only the body, so a last page that is full may gain a next one unnoticed.
            is_full = isinstance(page.body, list) and str(len(page.body)) == url.params.get("per_page")
            if page.etag and (page.next or not is_full):
                self._pages[str(url)] = page
            if len(self._pages) > KEPT_REPLIES:
                self._pages.popitem(last=False)
            return page

    def _send(self, method: str, url: httpx.URL, headers: dict[str, str], body: object) -> httpx.Response:
        if self._clock() < self._silent_until:
            raise self._throttled()
        reply = self._follow(method, url, headers, body)
        if reply.status_code == 401 and self._credentials.renew():
            reply = self._follow(method, url, headers, body)

        code = reply.status_code
        if code < 300 or code == 304:
            self._silence = FIRST_SILENCE
            return reply
        if self._fall_silent(reply):
            raise self._throttled()
        said = f"{method} {url.path} gave {code}: {_words(reply)}"
        if code == 401:
            raise ForgeUnavailable(f"the token was refused, and may be wrong or expired ({said})")
        if code >= 500:
            raise ForgeUnavailable(f"{self._root.host} has failed ({said})")
        hint = ". Check --forge and --forge-repo, and the token's permissions" if code in (403, 404) else ""
        raise ForgeRefusal(said + hint, code)

    def _follow(self, method: str, url: httpx.URL, headers: dict[str, str], body: object) -> httpx.Response:
        """A repository that was renamed redirects. The token goes to no other server."""
        headers = {**headers, "Authorization": f"Bearer {self._credentials.token()}"}
        for _ in range(MOST_REDIRECTS + 1):
            try:
                reply = self._http.request(method, url, headers=headers, json=body)
            except httpx.HTTPError as error:
                cause = str(error) or type(error).__name__
                raise ForgeUnavailable(f"{self._root.host} cannot be reached: {cause}") from None
            if not reply.has_redirect_location:
                return reply
            url = url.join(reply.headers["Location"])
            if (url.scheme, url.netloc) != (self._root.scheme, self._root.netloc):
                break
        raise ForgeUnavailable(
            f"it redirects to {url.scheme}://{url.netloc.decode()}, and the token does not follow. "
            "Give that address as --forge-url, if it is the forge's"
        )

    def _fall_silent(self, reply: httpx.Response) -> bool:
        def number(*names: str) -> float | None:
            values = (reply.headers.get(name, "") for name in names)
            return next((float(value) for value in values if value.isdecimal()), None)

        if reply.status_code not in (403, 429, 503):
            return False
        wait, reset = number("Retry-After"), number("X-RateLimit-Reset", "RateLimit-Reset")
        if wait is None and reset and number("X-RateLimit-Remaining", "RateLimit-Remaining") == 0:
            wait = reset - self._clock()
        if wait is None and (reply.status_code == 429 or "rate limit" in _words(reply).lower()):
            wait, self._silence = self._silence, min(2 * self._silence, LONGEST_SILENCE)
        if wait is not None:
            self._silent_until = self._clock() + min(max(wait, 1), LONGEST_SILENCE)
        return wait is not None

    def _throttled(self) -> ForgeUnavailable:
        until = time.strftime("%H:%M:%S", time.gmtime(self._silent_until))
        return ForgeUnavailable(f"{self._root.host} is throttling, so nothing is sent until {until} UTC")


def _json(reply: httpx.Response) -> Any:
    with understood():
        return reply.json()


def _words(reply: httpx.Response) -> str:
    try:
        body = reply.json()
        text = " ".join(str(body[name]) for name in ("message", "error", "errors") if body.get(name))
    except (ValueError, AttributeError):
        text = ""
    return " ".join(text.split())[:300] or reply.reason_phrase
