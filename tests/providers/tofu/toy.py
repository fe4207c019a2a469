"""A mirror that has the toy plugin, and the folder that is its cloud."""

import json
import os
import signal
import sys
from pathlib import Path

import yaml

from tests.support.manifests import manifest
from trueup_tofu.mirror import PLATFORM

SOURCE = "registry.opentofu.org/example/toy"
API = "toy.tofu.trueup.dev/v1beta1"


def provider(package=f"{SOURCE}:1.0.0", name="toy"):
    return yaml.safe_dump(
        {
            "apiVersion": "pkg.crossplane.io/v1",
            "kind": "Provider",
            "metadata": {"name": name},
            "spec": {"package": package},
        }
    )


def box(name="crate", fields=None, **rest):
    return manifest(API, "toy_box", name, {"name": name, **(fields or {})}, **rest)


def ticket(name="entry", **rest):
    return manifest(API, "toy_ticket", name, {"seat": "1A"}, **rest)


def install(mirror, version):
    """Each start adds a line to `starts`."""
    file = mirror / SOURCE / version / PLATFORM / f"terraform-provider-toy_v{version}"
    file.parent.mkdir(parents=True)
    script = Path(__file__).with_name("toy_plugin.py")
    file.write_text(
        f"#!/bin/sh\necho {version} >> '{mirror}/starts'\nexec '{sys.executable}' '{script}' {version}\n"
    )
    file.chmod(0o755)
    return file


class Toy:
    def __init__(self, folder):
        self.mirror, self.cloud = folder / "mirror", folder / "cloud"
        self.program = install(self.mirror, "1.0.0")
        install(self.mirror, "2.0.0")
        self.cloud.mkdir()

    def config(self, **more):
        spec = {"folder": str(self.cloud), **more}
        return yaml.safe_dump(
            {"apiVersion": API, "kind": "ProviderConfig", "metadata": {"name": "default"}, "spec": spec}
        )

    def empty(self):
        for file in self.cloud.iterdir():
            if file.name != "configured":
                file.unlink()

    @property
    def things(self):
        return {it.stem: json.loads(it.read_text()) for it in self.cloud.glob("*.json")}

    def change(self, name, /, **fields):
        (self.cloud / f"{name}.json").write_text(json.dumps(self.things.get(name, {"id": name}) | fields))

    @property
    def writes(self):
        return self._lines(self.cloud / "writes")

    @property
    def starts(self):
        return self._lines(self.mirror / "starts")

    @property
    def configured(self):
        return json.loads((self.cloud / "configured").read_text())

    @property
    def is_stalled(self):
        return (self.cloud / "stalled").exists()

    def next_apply(self, order):
        (self.cloud / "next").write_text(order)

    def kill(self):
        os.kill(self.configured["pid"], signal.SIGKILL)
        (self.cloud / "stalled").unlink(missing_ok=True)

    def _lines(self, file):
        return file.read_text().split() if file.exists() else []
