"""The real Terraform plugins, as a second opinion on what a native kind has made. They only read."""

import csv
import json
import socketserver
import threading
from contextlib import contextmanager
from typing import Any, NamedTuple

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.plugins import aws_at, plugin_program
from trueup.sdk import format_path
from trueup_gcp.connection import EMULATOR_PROJECT
from trueup_tofu.protocol.client import Plugin, PluginError, State
from trueup_tofu.protocol.values import UNKNOWN, complete, same

# Outside Google's own universe, the plugin signs its own tokens and does not ask who it is.
_UNIVERSE = "emulator.invalid"


class _Refusing(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.strays.append(self.rfile.readline().decode())
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


@contextmanager
def _fence():
    """A proxy that passes nothing on, for any call that is not to loopback. There must be none."""
    with socketserver.TCPServer(("127.0.0.1", 0), _Refusing) as server:
        server.strays = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{server.server_address[1]}")
        finally:
            server.shutdown()
    assert server.strays == []


@contextmanager
def aws_plugin(url):
    environment, settings = aws_at(url)
    # S3 Control puts the account before the host. Through moto as a proxy, that name is never looked up.
    with (
        _fence() as proxies,
        Plugin(plugin_program("aws"), environment | proxies | {"HTTP_PROXY": url}) as plugin,
    ):
        plugin.configure(settings)
        yield plugin


@contextmanager
def google_plugin(url):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {
        "type": "service_account",
        "client_email": f"testing@{_UNIVERSE}",
        "private_key": key.decode(),
        "token_uri": f"{url}/token",
        "universe_domain": _UNIVERSE,
    }
    with _fence() as proxies, Plugin(plugin_program("google"), proxies | {"NO_GCE_CHECK": "true"}) as plugin:
        services = [it for it in plugin.schema.provider.attributes if it.endswith("_custom_endpoint")]
        plugin.configure(
            dict.fromkeys(services, f"{url}/absent/v1/")
            | {
                "sql_custom_endpoint": f"{url}/sql/v1beta4/",
                "storage_custom_endpoint": f"{url}/storage/v1/",
                "credentials": json.dumps(account),
                "universe_domain": _UNIVERSE,
                "project": EMULATOR_PROJECT,
                "billing_project": EMULATOR_PROJECT,
                "user_project_override": True,
                "add_terraform_attribution_label": False,
            }
        )
        yield plugin


def upbound_facts(shared):
    """By kind id, its Terraform type and the attribute that takes its external name."""
    with (shared / "reference/kinds.tsv").open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {
            f"{it['group'].removesuffix('.upbound.io')}/{it['kind']}": (
                it["terraform_type"],
                it["external_name"],
            )
            for it in rows
        }


class Change(NamedTuple):
    path: str
    found: Any
    wanted: Any


def imported(plugin, kind, import_id):
    if kind == "aws_main_route_table_association":
        return _main_route_table(plugin, kind, import_id)
    state = plugin.import_(kind, import_id)
    found = state and plugin.read(kind, state)
    assert found, f"the plugin finds no {kind} {import_id}"
    return found


def _main_route_table(plugin, kind, vpc_id):
    """The one type that cannot be imported. Its VPC can be, and tells which table is its main one."""
    with pytest.raises(PluginError, match="doesn't support import"):
        plugin.import_(kind, vpc_id)
    vpc = imported(plugin, "aws_vpc", vpc_id).values
    table = vpc["main_route_table_id"]
    values = {
        "id": "any",
        "region": vpc["region"],
        "vpc_id": vpc_id,
        "route_table_id": table,
        "original_route_table_id": table,
    }
    return State(complete(plugin.schema.resource(kind).block, values))


def planned_changes(plugin, kind, found, config):
    plugin.validate(kind, config)
    planned = plugin.plan(kind, found, config).values
    changes = list(_differences(plugin.schema.resource(kind).block.type, found.values, planned, ()))
    # What the cloud would work out anew only follows from the others.
    return [it for it in changes if it.wanted is not UNKNOWN] or changes


def _differences(kind, found, planned, path):
    if same(kind, found, planned):
        return
    are_given = found and planned and planned is not UNKNOWN
    if are_given and kind[0] == "object":
        for name, member in kind[1].items():
            yield from _differences(member, found[name], planned[name], (*path, name))
    elif are_given and kind[0] == "list" and len(found) == len(planned):
        for index, pair in enumerate(zip(found, planned, strict=True)):
            yield from _differences(kind[1], *pair, (*path, index))
    else:
        yield Change(format_path(path), found, planned)
