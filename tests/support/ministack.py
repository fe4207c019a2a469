"""A second AWS emulator, written by other people, so that no kind comes to rest on a habit of moto's."""

import os
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.aws import ACCOUNT, Moto
from tests.support.servers import free_port, program
from tests.support.trueup import eventually


class Ministack(Moto):
    """The same layer that records and fails calls, in front of a ministack process."""

    def __init__(self, port):
        self._port = port
        super().__init__()

    def is_up(self):
        try:
            return self._send("GET", "/_ministack/health")[0] == 200
        except ConnectionError:
            return False

    def _application(self):
        return self._forward

    def _wipe(self):
        assert self._send("POST", "/_ministack/reset")[0] == 200

    def _forward(self, environ, start_response):
        from werkzeug.datastructures import EnvironHeaders

        headers = {name: value for name, value in EnvironHeaders(environ) if name != "Expect"}
        status, replied, body = self._send(
            environ["REQUEST_METHOD"], environ["RAW_URI"], environ["wsgi.input"].read(), headers
        )
        ours = ("connection", "date", "server", "transfer-encoding")
        start_response(f"{status} -", [header for header in replied if header[0].lower() not in ours])
        return [body]

    def _send(self, method, target, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request(method, target, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.getheaders(), reply.read()


@pytest.fixture(scope="session")
def ministack_server(tmp_path_factory):
    command, folder, port = program("ministack"), tmp_path_factory.mktemp("ministack"), free_port()
    # Unless told otherwise it listens on every interface, opens more ports, and starts containers.
    settings = {
        "BIND_HOST": "127.0.0.1",
        "DOCKER_HOST": "unix:///nonexistent",
        "GATEWAY_PORT": str(port),
        "IOT_MTLS_ENABLED": "0",
        "MINISTACK_ACCOUNT_ID": ACCOUNT,
        "SFTP_ENABLED": "0",
        "TMPDIR": str(folder),
    }
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=os.environ | settings, stdout=output, stderr=output)
    server = Ministack(port)
    try:
        eventually(lambda: process.poll() is not None or server.is_up())
        assert process.poll() is None, log.read_text()
        yield server
    finally:
        server.stop()
        process.kill()
        process.wait()


@pytest.fixture
def ministack(ministack_server, monkeypatch):
    """Like `moto`. Each test that uses it is `slow`."""
    ministack_server.reset()
    monkeypatch.setenv("AWS_ENDPOINT_URL", ministack_server.url)
    return ministack_server
