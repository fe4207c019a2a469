"""The provider in the manual: installed by pip, found by its entry point, and held to the safety rules."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.shared import ROOT

pytestmark = pytest.mark.slow

FILES = dict(
    re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", (ROOT / "docs/providers.md").read_text(), re.M | re.S)
)


@pytest.fixture
def service():
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            name, body = (
                self.path.rpartition("/")[2],
                self.rfile.read(int(self.headers["Content-Length"] or 0)),
            )
            if self.command in ("POST", "PUT"):
                server.flags[name] = json.loads(body)
            flag = server.flags.pop(name, None) if self.command == "DELETE" else server.flags.get(name)
            self.send_response(404 if flag is None else 200)
            self.end_headers()
            self.wfile.write(json.dumps(flag).encode())

        do_GET = do_POST = do_PUT = do_DELETE = answer  # noqa: N815

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.flags = {}
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_it_is_found_by_its_entry_point_and_the_engine_does_the_rest(trueup, service, tmp_path):
    package, site = tmp_path / "package", tmp_path / "site"
    package.mkdir()
    for name in ("pyproject.toml", "trueup_flags.py"):
        (package / name).write_text(FILES[name])
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", site, package], check=True
    )

    def run(*arguments):
        variables = os.environ | trueup.variables | {"PYTHONPATH": str(site)}
        return subprocess.run(
            [sys.executable, "-m", "trueup", *arguments], env=variables, capture_output=True, text=True
        )

    def push(text):
        trueup.repo.commit({"flags.yaml": text})
        return run("run", "--once", "--repo", trueup.repo.url, "--owner", "web")

    assert "The share of users" in run("explain", "flag").stdout
    manifests = FILES["flags.yaml"].replace(
        "https://flags.example.org", f"http://127.0.0.1:{service.server_port}"
    )
    assert push(manifests).returncode == 0
    flag = service.flags["new-checkout"]
    assert (flag["percent"], flag["tags"]["trueup-owner"]) == (10, "web")

    flag["percent"] = 100
    assert push(manifests).returncode == 0
    assert service.flags["new-checkout"]["percent"] == 10

    assert "product cannot change from shop to blog" in push(manifests.replace("shop", "blog")).stdout
    assert push(manifests.partition("---")[0]).returncode == 0
    assert service.flags["new-checkout"]["product"] == "shop"
