"""Workspaces for tests. `terraform_data` is built into OpenTofu, so none needs a plugin."""

import gzip
import json
import os
import shutil
import tempfile
from base64 import b64decode, b64encode

import pytest

from tests.support.manifests import manifest
from tests.support.servers import program


def workspace(module, name="app", fields=None, **rest):
    group = "tf.m.upbound.io" if rest.get("namespace") else "tf.upbound.io"
    source = "Remote" if module.startswith("./") else "Inline"
    given = {"source": source, "module": module, **(fields or {})}
    return manifest(f"{group}/v1beta1", "Workspace", name, given, **rest)


def config(**spec):
    head = {"apiVersion": "tf.upbound.io/v1beta1", "kind": "ProviderConfig", "metadata": {"name": "default"}}
    return json.dumps(head | {"spec": spec})


def thing(name, value='"x"', more=""):
    return f'resource "terraform_data" "{name}" {{\n  input = {value}\n  {more}\n}}\n'


def running(command):
    return f'provisioner "local-exec" {{ command = {json.dumps(command)} }}'


class Tofu:
    """What the real `tofu` has been asked, and what it has made."""

    def __init__(self, trueup, folder):
        self._trueup = trueup
        self._calls = folder / "calls"
        # Plugins put a socket there, whose path has to be short.
        self.scratch = tempfile.mkdtemp(prefix="tofu-")
        self.bin = folder / "bin"
        self.bin.mkdir()
        (self.bin / "tofu").write_text(
            f'#!/bin/sh\necho "$*" >> {self._calls}\nexec {program("tofu")} "$@"\n'
        )
        (self.bin / "tofu").chmod(0o755)

    @property
    def calls(self):
        return self._calls.read_text().splitlines() if self._calls.exists() else []

    @property
    def applies(self):
        return sum(it.startswith("apply") for it in self.calls)

    @property
    def folders(self):
        return [it.path for it in os.scandir(self.scratch) if it.name.startswith("trueup-workspace-")]

    def file(self, shelf="state", name="app"):
        return self._trueup.secrets / f"trueup-system/workspace-{shelf}.{name}/data"

    def kept(self, shelf="state", name="app"):
        return json.loads(gzip.decompress(b64decode(self.file(shelf, name).read_text())))

    def keep(self, value, shelf="state", name="app"):
        self.file(shelf, name).parent.mkdir(parents=True, exist_ok=True)
        self.file(shelf, name).write_bytes(b64encode(gzip.compress(json.dumps(value).encode())))

    def ids(self, name="app"):
        return {
            it["name"]: it["instances"][0]["attributes"]["id"] for it in self.kept(name=name)["resources"]
        }


@pytest.fixture
def tofu(trueup, tmp_path, monkeypatch):
    watched = Tofu(trueup, tmp_path)
    monkeypatch.setenv("PATH", f"{watched.bin}:{os.environ['PATH']}")
    monkeypatch.setenv("TRUEUP_ALLOW_CODE", "true")
    monkeypatch.setenv("TMPDIR", watched.scratch)
    monkeypatch.setattr(tempfile, "tempdir", watched.scratch)
    yield watched
    shutil.rmtree(watched.scratch, ignore_errors=True)
