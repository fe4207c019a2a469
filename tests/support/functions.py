"""Composition functions, served on loopback by Crossplane's own SDK."""

import asyncio
import threading

import pytest


class ServedFunction:
    """Serves `handler(request, response)`, which changes the response that the SDK has prepared.

    The SDK's `serve` needs the main thread, for its signal handler. This registers the same services.
    """

    def __init__(self, handler, *, versions=("v1", "v1beta1"), certificates=None):
        self.handler = handler
        self.requests = []
        self._versions = versions
        self._certificates = certificates
        self._port = 0
        self._server = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    @property
    def address(self):
        return f"127.0.0.1:{self._port}"

    def start(self):
        """After `stop`, it comes back at the same address."""
        self._server = self._wait_for(self._serve())

    def stop(self):
        if self._server:
            self._wait_for(self._server.stop(grace=None))
            self._server = None

    def close(self):
        self.stop()
        self._wait_for(self._loop.shutdown_default_executor())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def RunFunction(self, request, context):  # noqa: N802
        from crossplane.function import response

        self.requests.append(request)
        answer = response.to(request)
        await asyncio.to_thread(self.handler, request, answer)
        return answer

    async def _serve(self):
        import grpc
        from crossplane.function import runtime
        from crossplane.function.proto.v1 import run_function_pb2_grpc as v1
        from crossplane.function.proto.v1beta1 import run_function_pb2_grpc as v1beta1

        server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
        if "v1" in self._versions:
            v1.add_FunctionRunnerServiceServicer_to_server(self, server)
        if "v1beta1" in self._versions:
            v1beta1.add_FunctionRunnerServiceServicer_to_server(runtime.BetaFunctionRunner(self), server)
        if self._certificates:
            credentials = runtime.load_credentials(str(self._certificates))
            self._port = server.add_secure_port(self.address, credentials)
        else:
            self._port = server.add_insecure_port(self.address)
        await server.start()
        return server

    def _wait_for(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()


@pytest.fixture
def serve_function():
    """Call it with a handler, and with the options of `ServedFunction`."""
    served = []

    def serve(handler, **options):
        served.append(ServedFunction(handler, **options))
        served[-1].start()
        return served[-1]

    yield serve
    for function in served:
        function.close()
