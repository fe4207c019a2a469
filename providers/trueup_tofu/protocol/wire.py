"""The few messages of the plugin protocol that are used, declared without protoc.

Versions 5 and 6 number their fields alike, but for two of an attribute's.
"""

from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory  # type: ignore[import-untyped]

_ATTRIBUTE = {
    "name": (1, "string"),
    "type": (2, "bytes"),
    "description": (3, "string"),
    "required": (4, "bool"),
    "optional": (5, "bool"),
    "computed": (6, "bool"),
    "sensitive": (7, "bool"),
    "deprecated": (9, "bool"),
}
# Each field's number and type; `[T]` is a list. A schema's parts are declared as bytes, so that only those
# that are needed get parsed.
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Empty": {},
    "Value": {"msgpack": (1, "bytes"), "json": (2, "bytes")},
    "Step": {"name": (1, "string"), "key": (2, "string"), "index": (3, "int64")},
    "Path": {"steps": (1, "[Step]")},
    "Diagnostic": {
        "severity": (1, "int32"),
        "summary": (2, "string"),
        "detail": (3, "string"),
        "path": (4, "Path"),
    },
    "Schema": {"version": (1, "int64"), "block": (2, "bytes")},
    "Block": {"attributes": (2, "[bytes]"), "blocks": (3, "[NestedBlock]")},
    "Attribute5": {**_ATTRIBUTE, "write_only": (10, "bool")},
    "Attribute6": {**_ATTRIBUTE, "nested": (10, "NestedAttributes"), "write_only": (11, "bool")},
    "NestedAttributes": {"attributes": (1, "[bytes]"), "nesting": (3, "int32")},
    "NestedBlock": {
        "name": (1, "string"),
        "block": (2, "bytes"),
        "nesting": (3, "int32"),
        "min_items": (4, "int64"),
        "max_items": (5, "int64"),
    },
    "NamedSchema": {"name": (1, "string"), "schema": (2, "bytes")},
    "SchemaResponse": {
        "provider": (1, "bytes"),
        "resources": (2, "[NamedSchema]"),
        "data_sources": (3, "[NamedSchema]"),
        "diagnostics": (4, "[Diagnostic]"),
        "meta": (5, "bytes"),
    },
    "IdentityAttribute": {"name": (1, "string"), "type": (2, "bytes"), "required": (3, "bool")},
    "IdentitySchema": {"version": (1, "int64"), "attributes": (2, "[IdentityAttribute]")},
    "IdentitiesResponse": {"identities": (1, "[NamedSchema]"), "diagnostics": (2, "[Diagnostic]")},
    "Identity": {"value": (1, "Value")},
    "Diagnostics": {"diagnostics": (1, "[Diagnostic]")},
    "PrepareRequest": {"config": (1, "Value")},
    "PrepareResponse": {"config": (1, "Value"), "diagnostics": (2, "[Diagnostic]")},
    "ConfigureRequest": {"version": (1, "string"), "config": (2, "Value")},
    "Capabilities": {"write_only": (2, "bool")},
    "ValidateRequest": {"type": (1, "string"), "config": (2, "Value"), "capabilities": (3, "Capabilities")},
    "RawState": {"json": (1, "bytes")},
    "UpgradeRequest": {"type": (1, "string"), "version": (2, "int64"), "state": (3, "RawState")},
    "StateResponse": {"state": (1, "Value"), "diagnostics": (2, "[Diagnostic]"), "private": (3, "bytes")},
    "ReadRequest": {
        "type": (1, "string"),
        "state": (2, "Value"),
        "private": (3, "bytes"),
        "meta": (4, "Value"),
    },
    "LookUpRequest": {"type": (1, "string"), "config": (2, "Value"), "meta": (3, "Value")},
    "ImportRequest": {"type": (1, "string"), "id": (2, "string"), "identity": (4, "Identity")},
    "Imported": {"type": (1, "string"), "state": (2, "Value"), "private": (3, "bytes")},
    "ImportResponse": {"resources": (1, "[Imported]"), "diagnostics": (2, "[Diagnostic]")},
    "PlanRequest": {
        "type": (1, "string"),
        "prior": (2, "Value"),
        "proposed": (3, "Value"),
        "config": (4, "Value"),
        "private": (5, "bytes"),
        "meta": (6, "Value"),
    },
    "PlanResponse": {
        "planned": (1, "Value"),
        "replace": (2, "[Path]"),
        "private": (3, "bytes"),
        "diagnostics": (4, "[Diagnostic]"),
        "identity": (7, "Identity"),
    },
    "ApplyRequest": {
        "type": (1, "string"),
        "prior": (2, "Value"),
        "planned": (3, "Value"),
        "config": (4, "Value"),
        "private": (5, "bytes"),
        "meta": (6, "Value"),
        "identity": (7, "Identity"),
    },
    "ApplyResponse": {"state": (1, "Value"), "private": (2, "bytes"), "diagnostics": (3, "[Diagnostic]")},
}


class Method(NamedTuple):
    in_5: str
    in_6: str
    request: str
    response: str

    def path(self, protocol: int) -> str:
        return f"/tfplugin{protocol}.Provider/{self.in_5 if protocol == 5 else self.in_6}"


SCHEMA = Method("GetSchema", "GetProviderSchema", "Empty", "SchemaResponse")
IDENTITIES = Method("GetResourceIdentitySchemas", "GetResourceIdentitySchemas", "Empty", "IdentitiesResponse")
PREPARE = Method("PrepareProviderConfig", "ValidateProviderConfig", "PrepareRequest", "PrepareResponse")
CONFIGURE = Method("Configure", "ConfigureProvider", "ConfigureRequest", "Diagnostics")
VALIDATE = Method("ValidateResourceTypeConfig", "ValidateResourceConfig", "ValidateRequest", "Diagnostics")
UPGRADE = Method("UpgradeResourceState", "UpgradeResourceState", "UpgradeRequest", "StateResponse")
IMPORT = Method("ImportResourceState", "ImportResourceState", "ImportRequest", "ImportResponse")
READ = Method("ReadResource", "ReadResource", "ReadRequest", "StateResponse")
LOOK_UP = Method("ReadDataSource", "ReadDataSource", "LookUpRequest", "StateResponse")
PLAN = Method("PlanResourceChange", "PlanResourceChange", "PlanRequest", "PlanResponse")
APPLY = Method("ApplyResourceChange", "ApplyResourceChange", "ApplyRequest", "ApplyResponse")


def _classes() -> dict[str, Any]:
    # As proto2, a field that was sent empty differs from one that was not sent.
    file = descriptor_pb2.FileDescriptorProto(name="plugin.proto")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind[0] == "[" else field.LABEL_OPTIONAL
            kind = kind.strip("[]")
            if kind.islower():
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            else:
                field.type, field.type_name = field.TYPE_MESSAGE, kind
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _MESSAGES}


MESSAGES = _classes()
