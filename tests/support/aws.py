"""AWS for tests: moto behind a thin layer that records the product's calls and can make them fail.

The server runs on a thread of the test process and is reached over HTTP, so it serves a product that
runs as a subprocess just as well.
"""

import io
import json
import os
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

import pytest

from tests.support.caches import remember_aws_names
from tests.support.moto_gaps import fill_gaps

ACCOUNT = "123456789012"
REGION = "eu-west-1"

# The access key that tells a test's own calls from the product's.
BY_HAND = "by-hand"
READS = ("Describe", "Get", "Head", "List", "Validate", "GET")


@dataclass(frozen=True)
class Call:
    operation: str
    region: str
    access_key: str
    headers: dict
    body: str

    @property
    def parameters(self):
        """For the services that send a form or JSON, which is all but S3."""
        if self.body.startswith("{"):
            return json.loads(self.body)
        return dict(parse_qsl(self.body, keep_blank_values=True))


@dataclass
class Failure:
    operation: str
    status: int
    code: str
    message: str
    times: float
    after: int


class Moto:
    def __init__(self):
        from werkzeug.serving import WSGIRequestHandler, make_server

        class Quiet(WSGIRequestHandler):
            def log_request(self, *_):
                pass

            def send_response(self, *status):
                """In one piece, since AWS's Go SDK can close the connection after quick headers."""
                self.wfile = self.connection.makefile("wb", 1 << 16)
                super().send_response(*status)

        self._moto = self._application()
        self._lock = threading.Lock()  # moto's backends are not thread-safe.
        self._received = []
        self._failures = []
        self._watcher = None
        self._may_answer = threading.Event()
        self._may_answer.set()
        self._clients = {}
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True, request_handler=Quiet)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def client(self, service, region=REGION):
        """A boto3 client for the test itself. Its calls are neither recorded nor failed."""
        from botocore.config import Config

        if (service, region) not in self._clients:
            self._clients[service, region] = _session().client(
                service, region, endpoint_url=self.url, config=Config(retries={"total_max_attempts": 1})
            )
        return self._clients[service, region]

    @property
    def calls(self):
        """The product's calls in order, failed ones included, as in "s3:PutBucketTagging"."""
        return [call.operation for call in self.received()]

    @property
    def writes(self):
        return [operation for operation in self.calls if _is_write(operation)]

    def received(self, operation=None):
        """The product's calls in full."""
        return [call for call in list(self._received) if operation in (None, call.operation)]

    def forget(self):
        self._received.clear()

    def fail(self, operation, status, code, times=1, message="made to fail by the test", after=0):
        """Answer the next calls of an operation with an error, without acting on them.

        `operation` may be "s3:*" or "*", and `times` may be `math.inf`. The first `after` calls succeed.
        """
        self._failures.append(Failure(operation, status, code, message, times, after))

    @contextmanager
    def watched(self, watcher):
        """Show `watcher` each of the product's calls as it arrives. Returning True drops the call."""
        self._watcher = watcher
        try:
            yield
        finally:
            self._watcher = None

    @contextmanager
    def writes_unanswered(self):
        """Act on the product's writes, and keep the answers back until the block ends."""
        self._may_answer.clear()
        try:
            yield
        finally:
            self._may_answer.set()

    def recover(self):
        """Drop the failures that are left."""
        self._failures.clear()

    def reset(self):
        with self._lock:
            self._wipe()
            self.forget()
            self.recover()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def _application(self):
        # Read when moto is imported. RDS starts an EC2 backend, whose images take a second to load.
        os.environ.setdefault("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
        from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app

        remember_aws_names()
        return DomainDispatcherApplication(create_backend_app)

    def _wipe(self):
        from moto.moto_api._internal.models import moto_api_backend

        moto_api_backend.reset()

    def _serve(self, environ, start_response):
        from werkzeug.wrappers import Request

        request = Request(environ)
        body = request.get_data()
        environ["wsgi.input"] = io.BytesIO(body)
        call = _call(request, body.decode(errors="replace"))
        with self._lock:
            fill_gaps(call.operation.partition(":")[0])
            if call.access_key == BY_HAND:
                return list(self._moto(environ, start_response))
            self._received.append(call)
            if self._watcher and self._watcher(call):
                return _error(call, Failure("*", 500, "InternalError", "dropped", 0, 0))(
                    environ, start_response
                )
            if failure := self._failure_for(call.operation):
                return _error(call, failure)(environ, start_response)
            answer = list(self._moto(environ, start_response))
        if _is_write(call.operation):
            self._may_answer.wait()
        return answer

    def _failure_for(self, operation):
        patterns = (operation, f"{operation.partition(':')[0]}:*", "*")
        for failure in self._failures:
            if failure.operation in patterns and failure.times > 0:
                failure.after -= 1
                if failure.after < 0:
                    failure.times -= 1
                    return failure
        return None


@cache
def _session():
    import boto3

    return boto3.Session(aws_access_key_id=BY_HAND, aws_secret_access_key=BY_HAND)


def _is_write(operation):
    return not operation.partition(":")[2].startswith(READS)


def _call(request, body):
    scope = re.search(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/", request.headers.get("Authorization", ""))
    access_key, region, service = scope.groups() if scope else ("", "", "unsigned")
    if target := request.headers.get("X-Amz-Target"):
        action = target.rpartition(".")[2]
    elif request.path.startswith("/v20180820/tags/"):
        service = "s3control"
        action = {"POST": "TagResource", "DELETE": "UntagResource"}.get(request.method, "ListTagsForResource")
    elif "/operation/" in request.path:
        action = request.path.rpartition("/")[2]
    elif service == "s3":
        action = _s3_action(request)
    else:
        action = dict(parse_qsl(body)).get("Action", request.method)
    headers = {name.lower(): value for name, value in request.headers}
    return Call(f"{service}:{action}", region, access_key, headers, body)


def _s3_action(request):
    depth = len([part for part in request.path.split("/", 2) if part])
    routes = _s3_routes()
    for word in (*request.args, ""):
        if action := routes.get((request.method, depth, word)):
            return action
    return request.method


@cache
def _s3_routes():
    """S3 names no operation in a request. It follows from the method, the path and a word in the query."""
    import botocore.session

    model = botocore.session.get_session().get_service_model("s3")
    routes = {}
    # Where operations share a route, the usual one has the shortest name. Lifecycle is the exception.
    for name in sorted(model.operation_names, key=len):
        http = model.operation_model(name).http
        path, _, query = http["requestUri"].partition("?")
        routes.setdefault((http["method"], path.count("{"), query.partition("=")[0]), name)
    routes["GET", 1, "lifecycle"] = "GetBucketLifecycleConfiguration"
    routes["PUT", 1, "lifecycle"] = "PutBucketLifecycleConfiguration"
    return routes


def _error(call, failure):
    from werkzeug.wrappers import Response

    if "x-amz-target" in call.headers:
        body = json.dumps({"__type": failure.code, "message": failure.message})
        return Response(body, failure.status, content_type="application/x-amz-json-1.0")
    body = f"<Error><Code>{failure.code}</Code><Message>{escape(failure.message)}</Message></Error>"
    if call.operation.startswith("ec2:"):
        body = f"<Response><Errors>{body}</Errors></Response>"
    elif not call.operation.startswith("s3:"):
        body = f"<ErrorResponse>{body}</ErrorResponse>"
    return Response(body, failure.status, content_type="text/xml")


@pytest.fixture(scope="session")
def moto_server():
    server = Moto()
    yield server
    server.stop()


@pytest.fixture
def moto(moto_server, monkeypatch):
    """An empty AWS account, which the product reaches through AWS_ENDPOINT_URL."""
    moto_server.reset()
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_server.url)
    return moto_server
