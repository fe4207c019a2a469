"""A small plugin of protocol 6. Its cloud is a folder with a JSON file for each thing.

A file called `next` there steers the next apply: "stall", "stall after", "half", or the text of an error.
One called `reads` has the error of every read. Its second version renames `color` to `colour`.
"""

import json
import os
import secrets
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from trueup_tofu.protocol import wire
from trueup_tofu.protocol.schema import PluginSchema
from trueup_tofu.protocol.values import UNKNOWN, decode, encode

VERSION = int(sys.argv[1][0]) - 1
COLOUR = "colour" if VERSION else "color"
FIXED = ("name", "shape")
SINGLE, LIST = 1, 2


def message(kind, /, **fields):
    return wire.MESSAGES[kind](**fields).SerializeToString()


def attribute(name, kind, *flags, nesting=None):
    typed = (
        {"nested": {"attributes": kind, "nesting": nesting}}
        if nesting
        else {"type": json.dumps(kind).encode()}
    )
    return message("Attribute6", name=name, **typed, **dict.fromkeys(flags, True))


def schema(*attributes, version=0):
    return message("Schema", version=version, block=message("Block", attributes=attributes))


LID = [attribute("material", "string", "required"), attribute("hinges", "number", "optional")]
SLOT = [attribute("label", "string", "required"), attribute("pin", "string", "optional", "sensitive")]
SCHEMA = PluginSchema(
    protocol=6,
    raw_provider=schema(attribute("folder", "string", "required"), attribute("token", "string", "optional")),
    raw_meta=b"",
    resources={
        "toy_box": schema(
            attribute("id", "string", "computed"),
            attribute("name", "string", "required"),
            attribute("shape", "string", "optional"),
            attribute(COLOUR, "string", "optional"),
            attribute("size", "number", "optional", "computed"),
            attribute("status", "string", "computed"),
            attribute("key", "string", "computed", "sensitive"),
            attribute("password", "string", "optional", "sensitive"),
            attribute("extra", "dynamic", "optional"),
            attribute("lid", LID, "optional", nesting=SINGLE),
            attribute("slots", SLOT, "optional", nesting=LIST),
            version=VERSION,
        ),
        "toy_ticket": schema(attribute("id", "string", "computed"), attribute("seat", "string", "required")),
    },
    data_sources={},
    identities={
        "toy_box": message(
            "IdentitySchema", attributes=[{"name": "name", "type": b'"string"', "required": True}]
        )
    },
)


def value(kind, values):
    return {"msgpack": encode(SCHEMA.resource(kind).block.type, values)}


def values_of(kind, given):
    return decode(SCHEMA.resource(kind).block.type, given.msgpack)


def error(text, *path):
    steps = [{"name": it} for it in path]
    return {"diagnostics": [{"severity": 1, "summary": text, "path": {"steps": steps}}]}


class Toy:
    def GetProviderSchema(self, _):  # noqa: N802
        resources = [{"name": name, "schema": it} for name, it in SCHEMA.resources.items()]
        return {"provider": SCHEMA.raw_provider, "resources": resources}

    def GetResourceIdentitySchemas(self, _):  # noqa: N802
        return {"identities": [{"name": name, "schema": it} for name, it in SCHEMA.identities.items()]}

    def ValidateProviderConfig(self, _):  # noqa: N802
        return {}

    def ConfigureProvider(self, request):  # noqa: N802
        config = decode(SCHEMA.provider.type, request.config.msgpack)
        self.folder = Path(config["folder"])
        (self.folder / "configured").write_text(
            json.dumps({**config, "pid": os.getpid(), "env": {**os.environ}})
        )
        return {}

    def ValidateResourceConfig(self, request):  # noqa: N802
        size = values_of(request.type, request.config).get("size")
        return error("size must be at most 10", "size") if isinstance(size, int) and size > 10 else {}

    def UpgradeResourceState(self, request):  # noqa: N802
        state = json.loads(request.state.json)
        if request.version < VERSION:
            state["colour"] = state.pop("color", None)
        return {"state": value(request.type, state | {"extra": (state.get("extra") or {}).get("value")})}

    def ImportResourceState(self, request):  # noqa: N802
        name = request.id or decode(["map", "string"], request.identity.value.msgpack)["name"]
        return {"resources": [{"type": request.type, "state": value(request.type, {"id": name})}]}

    def ReadResource(self, request):  # noqa: N802
        if (self.folder / "reads").exists():
            return error((self.folder / "reads").read_text())
        state = values_of(request.type, request.state)
        file = self.folder / f"{state['id']}.json"
        if not file.exists():
            return {"state": value(request.type, None)}
        # As with a real cloud, a password and a key are never shown again.
        thing = json.loads(file.read_text())
        unshown = {name: state.get(name) for name in ("key", "password")}
        return {"state": value(request.type, thing | unshown | {COLOUR: thing.get("paint")})}

    def PlanResourceChange(self, request):  # noqa: N802
        prior, planned = values_of(request.type, request.prior), values_of(request.type, request.proposed)
        if values_of(request.type, request.config).get("size") is None:
            planned["size"] = 1
        if prior is None:
            planned |= {"id": UNKNOWN, "key": UNKNOWN, "status": UNKNOWN}
        elif (planned.get("shape") or "").lower() == (prior.get("shape") or "").lower():
            planned["shape"] = prior.get("shape")
        replace = [{"steps": [{"name": it}]} for it in FIXED if prior and prior.get(it) != planned.get(it)]
        return {"planned": value(request.type, planned), "replace": replace}

    def ApplyResourceChange(self, request):  # noqa: N802
        prior, thing = values_of(request.type, request.prior), values_of(request.type, request.planned)
        steering = self.folder / "next"
        order = steering.read_text() if steering.exists() else ""
        steering.unlink(missing_ok=True)
        with (self.folder / "writes").open("a") as writes:
            print("delete" if thing is None else "update" if prior else "create", file=writes)
        if order == "stall":
            self.stall()
        if order not in ("", "stall", "stall after", "half"):
            return {"state": value(request.type, prior), **error(order.format_map(thing or {}))}
        if thing is None:
            (self.folder / f"{prior['id']}.json").unlink()
            return {"state": value(request.type, None)}
        if prior is None:
            made = {"key": f"key-{secrets.token_hex(8)}", "status": "ready"}
            thing |= made | {"id": thing.get("name") or f"t-{secrets.token_hex(4)}"}
        thing |= {COLOUR: None} if order == "half" else {}
        stored = {name: it for name, it in thing.items() if name != COLOUR} | {"paint": thing.get(COLOUR)}
        (self.folder / f"{thing['id']}.json").write_text(json.dumps(stored))
        if order == "stall after":
            self.stall()
        return {
            "state": value(request.type, thing),
            **(error("painting: HTTP 500") if order == "half" else {}),
        }

    def stall(self):
        (self.folder / "stalled").touch()
        while (self.folder / "stalled").exists():
            time.sleep(0.02)


def serve():
    toy, handlers = Toy(), {}
    for method in (it for it in vars(wire).values() if isinstance(it, wire.Method) and hasattr(Toy, it.in_6)):
        handlers[method.in_6] = grpc.unary_unary_rpc_method_handler(
            lambda raw, _, method=method: message(
                method.response, **getattr(toy, method.in_6)(wire.MESSAGES[method.request].FromString(raw))
            )
        )
    server = grpc.server(
        ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler("tfplugin6.Provider", handlers)]
    )
    socket = Path(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "toy")
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    print(f"1|6|unix|{socket}|grpc|", flush=True)
    threading.Event().wait()


serve()
