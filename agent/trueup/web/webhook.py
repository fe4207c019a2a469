"""POST /webhook. It only wakes the poller: nothing that it is sent is parsed, kept or believed."""

from collections.abc import Callable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from trueup.forge.signatures import SignatureCheck

MOST_BYTES = 25 * 2**20
"""As much as GitHub sends."""


def webhook_route(secret: str, wake: Callable[[], None]) -> Route:
    async def webhook(request: Request) -> PlainTextResponse:
        if not secret:
            return PlainTextResponse("webhooks are off; set TRUEUP_WEBHOOK_SECRET\n", 404)
        check, size = SignatureCheck(secret, request.headers), 0
        try:
            async for chunk in request.stream():
                check.add(chunk)
                size += len(chunk)
                if size > MOST_BYTES:
                    return PlainTextResponse("too large\n", 413)
        except ClientDisconnect:
            return PlainTextResponse("cut short\n", 400)
        if not check.passes():
            return PlainTextResponse(
                "the signature is missing, or not made with TRUEUP_WEBHOOK_SECRET\n", 401
            )
        wake()
        return PlainTextResponse("ok\n", 202)

    return Route("/webhook", webhook, methods=["POST"])
