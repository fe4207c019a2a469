"""A function that runs elsewhere, called over Crossplane's gRPC protocol."""

import re
import threading
from pathlib import Path
from typing import Any

from trueup.compose.protocol import Fatal, Function, Request, Response, Unavailable

DEADLINE = 20.0
"""In seconds, for one call."""
LARGEST = 16 << 20
"""In bytes, for a request and for its answer."""

_METHODS = tuple(
    f"/apiextensions.fn.proto.{version}.FunctionRunnerService/RunFunction" for version in ("v1", "v1beta1")
)
_ADDRESS = re.compile(r"(?:dns:///)?(?P<target>(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):(?P<port>\d{1,5}))", re.ASCII)
_OPTIONS = (
    ("grpc.max_receive_message_length", LARGEST),
    # A request holds connection details, so it goes to the address that was given and through no proxy.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    # Or a new channel would inherit the backoff of the one that failed.
    ("grpc.use_local_subchannel_pool", 1),
)


class RemoteFunction(Function):
    """`certificates` is a folder with ca.crt, tls.crt and tls.key. Without it, calls are in plaintext."""

    def __init__(self, address: str, *, certificates: Path | None = None, deadline: float = DEADLINE) -> None:
        parts = _ADDRESS.fullmatch(address)
        if not parts or not 0 < int(parts["port"]) < 65536:
            raise Unavailable(f"a function's address must read like HOST:PORT, not {address!r}")
        self.address = parts["target"]
        self._certificates = certificates
        self._deadline = deadline
        self._lock = threading.Lock()
        self._channel: Any = None
        if certificates:
            _read_certificates(certificates)

    def unconfined(self) -> str:
        return f"it runs at {self.address}, outside Trueup's limits on files, the network and time"

    def run(self, request: Request) -> Response:
        import grpc

        from trueup.compose.functions import wire

        data = wire.encode(request)
        if len(data) > LARGEST:
            raise Fatal(f"the request for the function at {self.address} is larger than {LARGEST >> 20} MiB")
        channel = self._connected()
        for method in _METHODS:
            try:
                return wire.decode(channel.unary_unary(method)(data, timeout=self._deadline))
            except grpc.RpcError as error:
                if error.code() is not grpc.StatusCode.UNIMPLEMENTED:
                    self._forget(channel)
                    raise self._explain(error.code().name, error.details() or "") from None
        raise Unavailable(f"the server at {self.address} is not a composition function; check the address")

    def _connected(self) -> Any:
        import grpc

        with self._lock:
            # With the scheme, a host called `unix` is still a host.
            target = f"dns:///{self.address}"
            if self._channel is None and self._certificates:
                authority, key, certificate = _read_certificates(self._certificates)
                credentials = grpc.ssl_channel_credentials(authority, key, certificate)
                self._channel = grpc.secure_channel(target, credentials, _OPTIONS)
            elif self._channel is None:
                self._channel = grpc.insecure_channel(target, _OPTIONS)
            return self._channel

    def _forget(self, channel: Any) -> None:
        """The next call dials at once, with renewed certificates. Other threads may still be using it."""
        with self._lock:
            if self._channel is channel:
                self._channel = None

    def _explain(self, code: str, details: str) -> Fatal | Unavailable:
        subject, details = f"the function at {self.address}", " ".join(details.split())[:500]
        if code == "DEADLINE_EXCEEDED":
            return Unavailable(f"{subject} did not answer within {self._deadline:g}s")
        if code == "UNAVAILABLE":
            mode = "with mutual TLS" if self._certificates else "in plaintext"
            return Unavailable(f"{subject} cannot be reached {mode}: {details}")
        if code == "RESOURCE_EXHAUSTED" and "larger than max" in details:
            return Fatal(f"a message to or from {subject} is too large: {details}")
        return Unavailable(f"{subject} failed with {code}: {details}")


def _read_certificates(folder: Path) -> list[bytes]:
    contents = []
    for name in ("ca.crt", "tls.key", "tls.crt"):
        try:
            contents.append((folder / name).read_bytes())
        except OSError as error:
            message = f"cannot read {folder / name}: {error.strerror}"
            raise Unavailable(f"{message}; mutual TLS needs ca.crt, tls.crt and tls.key") from None
        if b"-----BEGIN " not in contents[-1]:
            raise Unavailable(f"{folder / name} is not in PEM format")
    return contents
