"""The calls to one plugin. Each blocks until the plugin answers; any number of threads may make them."""

import contextlib
import json
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import grpc

from trueup import sdk
from trueup_tofu.protocol import wire
from trueup_tofu.protocol.process import Process
from trueup_tofu.protocol.schema import Block, PluginSchema
from trueup_tofu.protocol.values import Object, as_json, complete, decode, encode, propose

_CALL_TIME = 120.0
_ERROR = 1
_CHANNEL = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
]


@dataclass(frozen=True)
class Diagnostic:
    text: str
    path: sdk.Path = ()
    """In the plugin's own names."""


class PluginError(sdk.CloudError):
    """The plugin answered with errors. Whether the cloud acted is for the caller to judge."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__("; ".join(dict.fromkeys(it.text for it in self.diagnostics)))


class NoAnswer(sdk.CloudError):
    """The plugin has died, or has taken too long."""


class Unimplemented(NoAnswer):
    pass


@dataclass(frozen=True)
class State:
    values: Object = field(repr=False)
    private: bytes = field(default=b"", repr=False)


@dataclass(frozen=True, kw_only=True)
class Planned:
    type: str
    prior: Object | None = field(repr=False)
    config: Object | None = field(repr=False)
    values: Object | None = field(repr=False)
    replace: tuple[sdk.Path, ...] = ()
    """The attributes that, if they change, cannot do so in place."""
    private: bytes = field(default=b"", repr=False)
    identity: Any = field(default=None, repr=False)


class Plugin:
    def __init__(self, program: Path, environment: Mapping[str, str]) -> None:
        self.process = Process(program, environment)
        self._channel = grpc.insecure_channel(f"unix:{self.process.socket}", options=_CHANNEL)
        threading.Thread(target=self._discard_output, name="plugin-output", daemon=True).start()

    def __enter__(self) -> "Plugin":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.process.stop()
        self._channel.close()

    @cached_property
    def schema(self) -> PluginSchema:
        answer, identities = self._call(wire.SCHEMA), []
        with contextlib.suppress(Unimplemented):
            identities = self._call(wire.IDENTITIES).identities
        return PluginSchema(
            protocol=self.process.protocol,
            raw_provider=answer.provider,
            raw_meta=answer.meta,
            resources={it.name: it.schema for it in answer.resources},
            data_sources={it.name: it.schema for it in answer.data_sources},
            identities={it.name: it.schema for it in identities},
        )

    def configure(self, settings: Mapping[str, Any]) -> None:
        block = self.schema.provider
        config = _value(block, complete(block, settings))
        prepared = self._call(wire.PREPARE, config=config).config
        self._call(wire.CONFIGURE, version="1.11.0", config=prepared if prepared.msgpack else config)

    def objections(self, kind: str, config: Mapping[str, Any]) -> tuple[Diagnostic, ...]:
        try:
            self.validate(kind, config)
        except PluginError as error:
            return error.diagnostics
        return ()

    def validate(self, kind: str, config: Mapping[str, Any]) -> None:
        block = self._block(kind)
        value = _value(block, complete(block, config))
        self._call(wire.VALIDATE, type=kind, config=value, capabilities={"write_only": True})

    def upgrade(self, kind: str, version: int, stored: bytes) -> Object:
        """A state that `stored_form` gave, perhaps with an older plugin, as this one would have it."""
        answer = self._call(wire.UPGRADE, type=kind, version=version, state={"json": stored})
        return _object(self._block(kind), answer.state) or {}

    def stored_form(self, kind: str, values: Object) -> bytes:
        return as_json(self._block(kind).type, values)

    def import_(self, kind: str, name: str | Mapping[str, str]) -> State | None:
        """By import id or by identity. This gives only the beginnings of a state: `read` it next."""
        if isinstance(name, str):
            answer = self._call(wire.IMPORT, type=kind, id=name)
        else:
            identity = {it: name.get(it) for it in self.schema.resource(kind).identity}
            value = {"msgpack": encode(["map", "string"], identity)}
            answer = self._call(wire.IMPORT, type=kind, identity={"value": value})
        return next((self._state(kind, it) for it in answer.resources if it.type == kind), None)

    def read(self, kind: str, state: State) -> State | None:
        """None if the plugin says that it is gone."""
        value = _value(self._block(kind), state.values)
        return self._state(
            kind, self._call(wire.READ, type=kind, state=value, private=state.private, meta=self._meta)
        )

    def look_up(self, data_source: str, config: Mapping[str, Any]) -> Object:
        block = self.schema.data_source(data_source)
        value = _value(block, complete(block, config))
        answer = self._call(wire.LOOK_UP, type=data_source, config=value, meta=self._meta)
        return _object(block, answer.state) or {}

    def plan(self, kind: str, prior: State | None, config: Mapping[str, Any] | None) -> Planned:
        """With no `prior` a create, and with no `config` a deletion."""
        block = self._block(kind)
        before, private = (prior.values, prior.private) if prior else (None, b"")
        if config is None:
            return Planned(type=kind, prior=before, config=None, values=None, private=private)
        whole = complete(block, config)
        answer = self._call(
            wire.PLAN,
            type=kind,
            prior=_value(block, before),
            proposed=_value(block, propose(block, before, whole)),
            config=_value(block, whole),
            private=private,
            meta=self._meta,
        )
        return Planned(
            type=kind,
            prior=before,
            config=whole,
            values=_object(block, answer.planned),
            replace=tuple(map(_path, answer.replace)),
            private=answer.private,
            identity=answer.identity if answer.HasField("identity") else None,
        )

    def apply(self, plan: Planned) -> tuple[State | None, PluginError | None]:
        """Blocks until the cloud is done. A failure may come with a state: that of what was made by then."""
        block = self._block(plan.type)
        answer = self._send(
            wire.APPLY,
            None,
            type=plan.type,
            prior=_value(block, plan.prior),
            planned=_value(block, plan.values),
            config=_value(block, plan.config),
            private=plan.private,
            meta=self._meta,
            identity=plan.identity,
        )
        return self._state(plan.type, answer), _failure(answer)

    @cached_property
    def _meta(self) -> dict[str, bytes] | None:
        return _value(self.schema.meta, None) if self.schema.raw_meta else None

    def _block(self, kind: str) -> Block:
        return self.schema.resource(kind).block

    def _state(self, kind: str, answer: Any) -> State | None:
        values = _object(self._block(kind), answer.state)
        return None if values is None else State(values, answer.private)

    def _call(self, method: wire.Method, /, **fields: Any) -> Any:
        answer = self._send(method, _CALL_TIME, **fields)
        if failure := _failure(answer):
            raise failure
        return answer

    def _send(self, method: wire.Method, timeout: float | None, /, **fields: Any) -> Any:
        request = wire.MESSAGES[method.request](**fields).SerializeToString()
        try:
            answer = self._channel.unary_unary(method.path(self.process.protocol))(request, timeout=timeout)
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.UNIMPLEMENTED:
                raise Unimplemented(f"the plugin has no call {method.in_6}") from None
            if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                raise NoAnswer(f"the plugin did not answer {method.in_6} in {timeout:.0f} s") from None
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                raise NoAnswer(f"the plugin stopped during {method.in_6}") from None
            raise NoAnswer(f"the plugin failed at {method.in_6}: {error.details()}") from None
        except ValueError:
            raise NoAnswer(f"the plugin stopped before {method.in_6}") from None
        return wire.MESSAGES[method.response].FromString(answer)

    def _discard_output(self) -> None:
        """What a plugin prints waits for a reader, and would in the end block it."""
        with contextlib.suppress(grpc.RpcError, ValueError):
            for _ in self._channel.unary_stream("/plugin.GRPCStdio/StreamStdio")(b""):
                pass


def _value(block: Block, values: Object | None) -> dict[str, bytes]:
    return {"msgpack": encode(block.type, values)}


def _object(block: Block, value: Any) -> Object | None:
    found: Object | None = (
        decode(block.type, value.msgpack) if value.msgpack else json.loads(value.json or "null")
    )
    return found


def _path(path: Any) -> sdk.Path:
    return tuple(step.index if step.HasField("index") else step.name or step.key for step in path.steps)


def _failure(answer: Any) -> PluginError | None:
    errors = [
        Diagnostic(" ".join(": ".join(filter(None, (it.summary, it.detail))).split()), _path(it.path))
        for it in answer.diagnostics
        if it.severity == _ERROR
    ]
    return PluginError(errors) if errors else None
