"""Crossplane's function protocol as protobuf messages, to and from Trueup's plain values.

Crossplane's SDK has these messages too, but it pins grpcio and protobuf to one version each.
"""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, struct_pb2  # type: ignore[import-untyped]
from google.protobuf.message import Error as ProtobufError  # type: ignore[import-untyped]

from trueup.compose.protocol import (
    Condition,
    Fatal,
    Request,
    Resource,
    Response,
    Result,
    Selector,
    Severity,
    State,
)
from trueup.manifests.plain import Json

_STRUCT = ".google.protobuf.Struct"
# Each field's number and type. `[T]` is a list, `{T}` a map by string; an enum is read as its number.
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Request": {
        "meta": (1, "Meta"),
        "observed": (2, "State"),
        "desired": (3, "State"),
        "input": (4, _STRUCT),
        "context": (5, _STRUCT),
        "extra": (6, "{Resources}"),
        "credentials": (7, "{Credentials}"),
        "required": (8, "{Resources}"),
    },
    "Response": {
        "desired": (2, "State"),
        "results": (3, "[Result]"),
        "context": (4, _STRUCT),
        "requirements": (5, "Requirements"),
        "conditions": (6, "[Condition]"),
    },
    "Meta": {"tag": (1, "string"), "capabilities": (2, "[int32]")},
    "State": {"composite": (1, "Resource"), "resources": (2, "{Resource}")},
    "Resource": {"body": (1, _STRUCT), "connection": (2, "{bytes}"), "ready": (3, "int32")},
    "Resources": {"items": (1, "[Resource]")},
    "Credentials": {"source": (1, "CredentialData")},
    "CredentialData": {"data": (1, "{bytes}")},
    "Result": {"severity": (1, "int32"), "message": (2, "string"), "reason": (3, "string")},
    "Condition": {
        "type": (1, "string"),
        "status": (2, "int32"),
        "reason": (3, "string"),
        "message": (4, "string"),
        "target": (5, "int32"),
    },
    "Requirements": {"extra": (1, "{Selector}"), "required": (2, "{Selector}"), "schemas": (3, "{Selector}")},
    "Selector": {
        "version": (1, "string"),
        "kind": (2, "string"),
        "name": (3, "string"),
        "match": (4, "Labels"),
        "namespace": (5, "string"),
    },
    "Labels": {"labels": (1, "{string}")},
}

# That capabilities are advertised at all; required resources; credentials; conditions.
_CAPABILITIES = [1, 2, 3, 4]
_READY = {1: True, 2: False}
_STATUS = {2: True, 3: False}
_FATAL, _NORMAL = 1, 3
_TO_CLAIM = 2


def _declare(message: Any, name: str, number: int, kind: str) -> None:
    field = message.field.add(name=name, number=number)
    field.label = field.LABEL_REPEATED if kind[0] in "[{" else field.LABEL_OPTIONAL
    if kind[0] == "{":
        entry = message.nested_type.add(name=f"{name.title()}Entry", options={"map_entry": True})
        _declare(entry, "key", 1, "string")
        _declare(entry, "value", 2, kind[1:-1])
        kind = entry.name
    kind = kind.strip("[]")
    if kind.islower():
        field.type = getattr(field, f"TYPE_{kind.upper()}")
    else:
        field.type, field.type_name = field.TYPE_MESSAGE, kind


def _classes() -> tuple[Any, Any]:
    # As proto2, a field that was sent empty differs from one that was not sent.
    file = descriptor_pb2.FileDescriptorProto(name="wire.proto", dependency=[struct_pb2.DESCRIPTOR.name])
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field, (number, kind) in fields.items():
            _declare(message, field, number, kind)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(struct_pb2.DESCRIPTOR.serialized_pb)
    pool.Add(file)
    request, response = map(pool.FindMessageTypeByName, ("Request", "Response"))
    return message_factory.GetMessageClass(request), message_factory.GetMessageClass(response)


_Request, _Response = _classes()


def encode(request: Request) -> bytes:
    required = {name: {"items": [{"body": it} for it in found]} for name, found in request.required.items()}
    fields = {
        "meta": {"capabilities": _CAPABILITIES},
        "observed": _write_state(request.observed),
        "desired": _write_state(request.desired),
        "input": request.input or None,
        "context": request.context,
        "extra": required,
        "required": required,
        "credentials": {name: {"source": {"data": _base64(it)}} for name, it in request.credentials.items()},
    }
    try:
        message = json_format.ParseDict(fields, _Request())
        message.meta.tag = hashlib.sha256(message.SerializeToString(deterministic=True)).hexdigest()
        return bytes(message.SerializeToString(deterministic=True))
    except (json_format.Error, ProtobufError, ValueError, OverflowError):
        # The library's message would quote the value, which may be a secret.
        raise Fatal("the request is nested too deeply for gRPC, or holds a value that is not JSON") from None


def decode(data: bytes) -> Response:
    try:
        fields = _whole(json_format.MessageToDict(_Response.FromString(data)))
    except (json_format.Error, ProtobufError, ValueError):
        raise Fatal("the function's answer is not a RunFunctionResponse that holds only JSON") from None

    results = []
    for result in fields.get("results", ()):
        if result.get("severity") == _FATAL:
            raise Fatal(result.get("message") or "the function gave a fatal result, with no message")
        severity = Severity.NORMAL if result.get("severity") == _NORMAL else Severity.WARNING
        results.append(
            Result(severity=severity, message=result.get("message", ""), reason=result.get("reason", ""))
        )

    wanted, desired = fields.get("requirements", {}), fields.get("desired", {})
    if "schemas" in wanted:
        message = "the function asked for the schemas of kinds, which Trueup does not supply"
        results.append(Result(severity=Severity.WARNING, message=message))
    selectors = wanted.get("extra", {}) | wanted.get("required", {})
    resources = {name: _read_resource(it) for name, it in sorted(desired.get("resources", {}).items())}
    return Response(
        desired=State(composite=_read_resource(desired.get("composite", {})), resources=resources),
        context=fields.get("context", {}),
        requirements={name: _read_selector(it) for name, it in selectors.items()},
        results=tuple(results),
        conditions=tuple(map(_read_condition, fields.get("conditions", ()))),
    )


def _write_state(state: State) -> Json:
    def write(resource: Resource) -> Json:
        ready = next((number for number, meaning in _READY.items() if meaning is resource.ready), None)
        return {"body": resource.body, "connection": _base64(resource.connection), "ready": ready}

    resources = {name: write(resource) for name, resource in state.resources.items()}
    return {"composite": write(state.composite), "resources": resources}


def _base64(values: Mapping[str, bytes]) -> dict[str, str]:
    return {name: b64encode(value).decode() for name, value in values.items()}


def _whole(value: Any) -> Any:
    """Every number travels as a float, and the keys of an object in no order."""
    if isinstance(value, dict):
        return {name: _whole(value[name]) for name in sorted(value)}
    if isinstance(value, list):
        return [_whole(item) for item in value]
    if type(value) in (int, float):
        return int(value) if float(value).is_integer() and abs(value) < 2**63 else float(value)
    return value


def _read_resource(fields: Json) -> Resource:
    connection = {name: b64decode(value) for name, value in fields.get("connection", {}).items()}
    return Resource(
        body=fields.get("body", {}), connection=connection, ready=_READY.get(fields.get("ready", 0))
    )


def _read_selector(fields: Json) -> Selector:
    return Selector(
        api_version=fields.get("version", ""),
        kind=fields.get("kind", ""),
        name=fields.get("name"),
        labels=tuple(fields.get("match", {}).get("labels", {}).items()),
        namespace=fields.get("namespace") or None,
    )


def _read_condition(fields: Json) -> Condition:
    return Condition(
        type=fields.get("type", ""),
        status=_STATUS.get(fields.get("status", 0)),
        reason=fields.get("reason", ""),
        message=fields.get("message", ""),
        to_claim=fields.get("target") == _TO_CLAIM,
    )
