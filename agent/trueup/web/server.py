"""The server, and its probes: /healthz while it serves, /readyz once the source has been looked at."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from trueup.errors import TrueupError
from trueup.web.webhook import webhook_route


class _QuietServer(uvicorn.Server):
    """uvicorn's own wakes ten times a second, which is much of what an idle agent spends."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._stop: Future[None] = Future()

    def stop(self) -> None:
        self._stop.set_result(None)

    async def main_loop(self) -> None:
        stop = asyncio.wrap_future(self._stop)
        # A tick renews the Date header.
        while not (stop.done() or await self.on_tick(0)):
            await asyncio.wait([stop], timeout=1)


@contextmanager
def serving(
    host: str,
    port: int,
    is_ready: Callable[[], bool],
    *,
    webhook_secret: str,
    wake: Callable[[], None],
    routes: Sequence[Route] = (),
) -> Iterator[int]:
    """Serve from a thread. Gives the port, which the system picks if `port` is 0."""

    async def healthz(_: Request) -> PlainTextResponse:
        return PlainTextResponse("ok\n")

    async def readyz(_: Request) -> PlainTextResponse:
        return PlainTextResponse("ok\n") if is_ready() else PlainTextResponse("starting\n", 503)

    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise TrueupError(
            f"cannot listen on {host}:{port}: {error.strerror}; give another --listen"
        ) from None

    app = Starlette(
        routes=[
            Route("/healthz", healthz),
            Route("/readyz", readyz),
            webhook_route(webhook_secret, wake),
            *routes,
        ]
    )
    server = _QuietServer(
        uvicorn.Config(app, log_config=None, log_level="error", lifespan="off", server_header=False)
    )
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield listener.getsockname()[1]
    finally:
        server.stop()
        thread.join(2)
