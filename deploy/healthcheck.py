"""The image's health check. It asks /healthz where TRUEUP_LISTEN says, and through no proxy."""

import os
import sys
from http.client import HTTPConnection

host, _, port = os.environ["TRUEUP_LISTEN"].rpartition(":")
host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "::1"}.get(host, host.strip("[]"))
try:
    connection = HTTPConnection(host, int(port), timeout=5)
    connection.request("GET", "/healthz")
    status = connection.getresponse().status
except OSError as error:
    sys.exit(f"{host}:{port} does not answer: {error}")
sys.exit(0 if status == 200 else f"/healthz answers {status}")
