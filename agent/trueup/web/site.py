"""The routes of the dashboard, the API and the metrics.

Answers are made one at a time in a thread of their own: however many people look, the probes are served at
once, and the agent's workers compete with that one thread.
"""

import asyncio
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl

from prometheus_client import CollectorRegistry, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from trueup.catalog import Catalog
from trueup.log import log
from trueup.plan.holds import HeldStep
from trueup.state.errors import StateError
from trueup.views.items import as_held
from trueup.views.picture import Lookout
from trueup.web import answers
from trueup.web.access import COOKIE, SESSION_SECONDS, Access, bearer
from trueup.web.pages import page, root_of

API = "/api/v1"
LARGEST_FORM = 4096

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}

Handler = Callable[[Request], Response]
Answerer = Callable[[answers.Question], answers.Answer]

# Each has the template of its own name.
_ANSWERS: dict[str, Answerer] = {
    "/resources": answers.resources,
    "/resources/{group}/{kind}/{namespace}/{name}": answers.resource,
    "/claims": answers.claims,
    "/commits": answers.commits,
    "/commits/{commit}": answers.commit,
    "/drift": answers.drift,
    "/orphans": answers.orphans,
    "/holds": answers.holds,
}
_FILES = {"style.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}
_NO_TOKEN = "that needs a token, and the agent has none; start it with TRUEUP_WEB_TOKEN"


def site_routes(
    lookout: Lookout, catalog: Catalog, access: Access, registry: CollectorRegistry
) -> list[Route]:
    site = _Site(lookout, catalog, access)

    def metrics(_: Request) -> Response:
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    return [
        Route("/metrics", metrics),
        *(_file(name, media_type) for name, media_type in _FILES.items()),
        site.reading("/", answers.overview),
        site.reading(f"{API}/status", answers.overview),
        *(site.reading(prefix + path, it) for path, it in _ANSWERS.items() for prefix in ("", API)),
        site.reading("/holds/{hold}", answers.holds),
        site.route("/holds/{hold}", site.approve_from_page, "POST"),
        site.route(API + "/holds/{hold}/approve", site.approve_from_api, "POST"),
        site.route("/login", site.log_in, "POST"),
    ]


class _Site:
    def __init__(self, lookout: Lookout, catalog: Catalog, access: Access) -> None:
        self._lookout = lookout
        self._catalog = catalog
        self._access = access
        self._thread = ThreadPoolExecutor(1)

    def route(self, path: str, handler: Handler, method: str = "GET") -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                if method == "POST":
                    request.state.form = await self._form(request)
                elif not self._access.may_read(request):
                    raise self._unauthorized("this needs the token")
                response = await asyncio.wrap_future(self._thread.submit(handler, request))
            except HTTPException as error:
                response = _refusal(request, error.status_code, error.detail)
            except StateError:
                response = _refusal(request, 503, "the state cannot be read just now; see the agent's log")
            except Exception:
                log.exception("this is a fault in Trueup", route=path)
                response = _refusal(request, 500, "this is a fault in Trueup; see the agent's log")
            response.headers.update(HEADERS)
            return response

        return Route(path, endpoint, methods=[method])

    def reading(self, path: str, answerer: Answerer) -> Route:
        return self.route(path, lambda request: self._answer(request, answerer))

    def log_in(self, request: Request) -> Response:
        form = request.state.form
        self._check_token(form.get("token", "").strip())
        # Only ever one of our own pages.
        is_ours = re.fullmatch(r"([a-z]+(/[\w.%~-]+)*)?(\?[\w.%~=&+-]*)?", form.get("next", ""), re.ASCII)
        response = RedirectResponse(f"./{is_ours[0] if is_ours else ''}", 303)
        response.set_cookie(
            COOKIE,
            self._access.new_session(),
            max_age=SESSION_SECONDS,
            path=None,
            secure=self._access.is_over_tls(request),
            httponly=True,
            samesite="lax",
        )
        return response

    def approve_from_page(self, request: Request) -> Response:
        token = request.state.form.get("token", "").strip()
        if self._access.has_token and not self._access.is_token(token) and self._access.may_read(request):
            return self._answer(
                request, answers.holds, 403, problem="That is not the token. Nothing is approved."
            )
        self._approve(request, token, "the dashboard")
        return RedirectResponse(f"{root_of(request)}holds?approved=1", 303)

    def approve_from_api(self, request: Request) -> Response:
        steps = self._approve(request, bearer(request), "the API")
        return JSONResponse({"items": [as_held(it, None) | {"approved": True} for it in steps]})

    def _approve(self, request: Request, token: str, by: str) -> list[HeldStep]:
        self._check_token(token)
        hold = request.path_params["hold"]
        steps = self._lookout.store().approve([hold], time.time(), by)
        self._lookout.picture(fresh=True)
        if not steps:
            raise HTTPException(409, f"{hold} is not the id of what is held now, so nothing is approved")
        log.info("approved", hold=hold, by=by, client=request.client.host if request.client else None)
        return steps

    def _answer(self, request: Request, answerer: Answerer, status: int = 200, problem: str = "") -> Response:
        picture, store = self._lookout.picture(), self._lookout.store()
        answer = answerer(
            answers.Question(picture, store, self._catalog, request.path_params, request.query_params)
        )
        if _is_for_api(request):
            return JSONResponse(answer.as_json())
        usual: dict[str, Any] = {"picture": picture, "problem": problem, "has_token": self._access.has_token}
        return page(request, answerer.__name__, status, **usual, **answer.for_page)

    def _check_token(self, token: str) -> None:
        if not self._access.is_token(token):
            raise self._unauthorized("that is not the token")

    def _unauthorized(self, message: str) -> HTTPException:
        return HTTPException(401, message) if self._access.has_token else HTTPException(403, _NO_TOKEN)

    async def _form(self, request: Request) -> dict[str, str]:
        if self._access.is_cross_site(request):
            raise HTTPException(403, "a request from another site is refused")
        body = b""
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > LARGEST_FORM:
                    raise HTTPException(413, "the request is too large")
        except ClientDisconnect:
            raise HTTPException(400, "the request was cut short") from None
        return dict(parse_qsl(body.decode(errors="replace")))


def _is_for_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith(API))


def _refusal(request: Request, status: int, message: str) -> Response:
    if _is_for_api(request):
        return JSONResponse(
            {"error": message}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None
        )
    if status != 401:
        return page(request, "refusal", status, message=message, code=status)
    form, scope = getattr(request.state, "form", None), request.scope
    here = b"?".join(filter(None, (scope["raw_path"], scope["query_string"]))).decode(errors="replace")[1:]
    return page(request, "login", status, is_wrong=form is not None, next=(form or {}).get("next", here))


def _file(name: str, media_type: str) -> Route:
    content = (files("trueup.web") / "static" / name).read_bytes()

    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=media_type, headers=HEADERS | {"Cache-Control": "max-age=300"})

    return Route(f"/static/{name}", endpoint)
