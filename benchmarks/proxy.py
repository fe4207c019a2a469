"""An HTTP proxy that notes each call to the emulator, and can make it take longer."""

import asyncio
import re
import threading
import time
from contextlib import suppress
from typing import NamedTuple

_READS = ("Get", "List", "Describe", "GET", "HEAD")


class Call(NamedTuple):
    at: float
    """On the monotonic clock."""
    service: str
    action: str

    @property
    def is_write(self) -> bool:
        return not self.action.startswith(_READS)


class Proxy:
    def __init__(self, upstream_port: int) -> None:
        self.calls: list[Call] = []
        self.delay = 0.0
        self.written = threading.Event()
        self._upstream_port = upstream_port
        self._loop = asyncio.new_event_loop()
        server = self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def since(self, moment: float) -> list[Call]:
        return [call for call in self.calls if call.at >= moment]

    async def _serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        replies, upstream = await asyncio.open_connection("127.0.0.1", self._upstream_port)
        replying = asyncio.create_task(_copy(replies, client))
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                upstream.write(await self._request(requests, client))
        replying.cancel()
        upstream.close()
        client.close()

    async def _request(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> bytes:
        head, expects = re.subn(rb"(?i)\r\nexpect: 100-continue", b"", await requests.readuntil(b"\r\n\r\n"))
        if expects:
            client.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = await requests.readexactly(int(_found(rb"(?i)\r\ncontent-length: (\d+)", head) or 0))
        action = (
            _found(rb"(?i)\r\nx-amz-target: \w+\.(\w+)", head)
            or _found(rb"(?:^|&)Action=(\w+)", body)
            or _found(rb"^(\w+)", head)
        )
        call = Call(time.monotonic(), _found(rb"/([\w-]+)/aws4_request", head), action)
        self.calls.append(call)
        if call.is_write:
            self.written.set()
        if self.delay:
            await asyncio.sleep(self.delay)
        return head + body


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        while data := await source.read(2**16):
            sink.write(data)
    sink.close()


def _found(pattern: bytes, data: bytes) -> str:
    match = re.search(pattern, data)
    return match[1].decode() if match else ""
