"""Terraform values: plain data in which every object has all its attributes, and some may be unknown."""

import json
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

import msgpack

from trueup_tofu.protocol.schema import Attribute, Block, Type


class Unknown(Enum):
    UNKNOWN = "known after apply"


UNKNOWN = Unknown.UNKNOWN

Object = dict[str, Any]


def encode(kind: Type, value: Any) -> bytes:
    return bytes(msgpack.packb(_outward(kind, value)))


def decode(kind: Type, data: bytes) -> Any:
    # Any extension stands for an unknown, with or without hints at what it will be.
    return _inward(kind, msgpack.unpackb(data, ext_hook=lambda *_: UNKNOWN, unicode_errors="replace"))


def as_json(kind: Type, value: Any) -> bytes:
    """As a state file has it."""

    def convert(kind: Type, value: Any) -> Any:
        if kind == "dynamic" and value is not None:
            return {"type": _type_of(value), "value": value}
        return None if value is UNKNOWN else _each(kind, value, convert)

    return json.dumps(convert(kind, value)).encode()


def _outward(kind: Type, value: Any) -> Any:
    if value is UNKNOWN:
        return msgpack.ExtType(0, b"\0")
    if kind == "dynamic" and value is not None:
        return [json.dumps(_type_of(value)).encode(), _outward(_type_of(value), value)]
    if kind == "number" and isinstance(value, int) and abs(value) >= 2**63:
        return str(value)
    return _each(kind, value, _outward)


def _inward(kind: Type, value: Any) -> Any:
    if kind == "dynamic" and isinstance(value, list):
        return _inward(json.loads(value[0]), value[1])
    if kind == "number" and isinstance(value, str):
        return int(value) if value.lstrip("-").isdigit() else float(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return _each(kind, value, _inward)


def _each(kind: Type, value: Any, convert: Callable[[Type, Any], Any]) -> Any:
    if isinstance(kind, str) or value is None or value is UNKNOWN:
        return value
    if kind[0] == "object":
        return {name: convert(member, value.get(name)) for name, member in kind[1].items()}
    if kind[0] == "map":
        return {key: convert(kind[1], item) for key, item in value.items()}
    if kind[0] == "tuple":
        return [convert(member, item) for member, item in zip(kind[1], value, strict=True)]
    return [convert(kind[1], item) for item in value]


def _type_of(value: Any) -> Type:
    if isinstance(value, Mapping):
        return ["object", {name: _type_of(item) for name, item in value.items()}]
    if isinstance(value, list):
        return ["tuple", [_type_of(item) for item in value]]
    return {bool: "bool", int: "number", float: "number"}.get(type(value), "string")


def map_objects(attribute: Attribute, value: Any, convert: Callable[[Object], Any]) -> Any:
    """The value of an attribute that holds objects, with each of them converted."""
    if value is None or value is UNKNOWN:
        return value

    def one(item: Any) -> Any:
        return item if item is None or item is UNKNOWN else convert(item)

    if attribute.nesting == "map":
        return {key: one(item) for key, item in value.items()}
    return [one(item) for item in value] if attribute.nesting in ("list", "set") else one(value)


def complete(block: Block, values: Mapping[str, Any]) -> Object:
    """With what is left out as Terraform would send it: null, or no blocks."""
    return {name: _complete(it, values.get(name)) for name, it in block.attributes.items()}


def _complete(attribute: Attribute, value: Any) -> Any:
    inner = attribute.block
    if inner is None:
        return value
    if value is None and attribute.is_block and attribute.nesting != "single":
        value = [] if attribute.nesting in ("list", "set") else {}
    return map_objects(attribute, value, lambda item: complete(inner, item))


def propose(block: Block, prior: Object | None, config: Object) -> Object:
    """What a plan starts from: the configuration, and what the cloud has chosen where that is silent."""
    return {
        name: _propose(it, (prior or {}).get(name), config[name]) for name, it in block.attributes.items()
    }


def _propose(attribute: Attribute, prior: Any, config: Any) -> Any:
    inner = attribute.block
    if attribute.write_only:
        return None
    if config is None:
        return prior if attribute.computed else None
    if inner is None or config is UNKNOWN:
        return config
    if attribute.nesting == "map":
        return {key: propose(inner, (prior or {}).get(key), item) for key, item in config.items()}
    if attribute.nesting == "list":
        earlier = [*(prior or []), *[None] * len(config)]
        return [propose(inner, was, item) for was, item in zip(earlier, config, strict=False)]
    if attribute.nesting != "set":
        return propose(inner, prior, config)

    proposed, unused = [], list(prior or [])
    for item in config:
        match = next((was for was in unused if same(inner.type, propose(inner, was, item), was)), None)
        if match is not None:
            unused.remove(match)
        proposed.append(propose(inner, match, item))
    return proposed


def same(kind: Type, one: Any, other: Any) -> bool:
    """Equal but for the order of sets. Plugins do not tell null from empty, so neither does this."""
    if one == other:
        return True
    if one is UNKNOWN or other is UNKNOWN:
        return False
    if not one or not other:
        return not one and not other
    if isinstance(kind, str) or kind[0] == "tuple" or len(one) != len(other):
        return False
    if kind[0] == "object":
        return all(same(member, one.get(name), other.get(name)) for name, member in kind[1].items())
    if kind[0] == "map":
        return all(key in other and same(kind[1], item, other[key]) for key, item in one.items())
    if kind[0] == "list":
        return all(same(kind[1], ours, theirs) for ours, theirs in zip(one, other, strict=True))
    return all(any(same(kind[1], item, it) for it in other) for item in one) and all(
        any(same(kind[1], item, it) for it in one) for item in other
    )
