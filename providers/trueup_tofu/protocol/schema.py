"""What a plugin says of its types, in one form for blocks, nested attributes and attributes of objects."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal

from trueup_tofu.protocol.wire import MESSAGES

Type = Any
"""As the protocol spells it: `"string"`, `["list", "number"]`, `["object", {...}]`."""

Nesting = Literal["", "single", "list", "set", "map", "group"]
_NESTINGS: tuple[Nesting, ...] = ("", "single", "list", "set", "map", "group")


@dataclass(frozen=True, kw_only=True, eq=False)
class Attribute:
    name: str
    type: Type
    description: str = ""
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    deprecated: bool = False

    block: "Block | None" = None
    """For one that holds an object, or a list, set or map of them."""
    nesting: Nesting = ""
    is_block: bool = False
    """Whether it is a nested block, which is empty where an attribute would be null."""
    max_items: int = 0

    @property
    def settable(self) -> bool:
        return self.required or self.optional

    @property
    def holds_one(self) -> bool:
        return self.nesting in ("single", "group") or (self.nesting != "map" and self.max_items == 1)


@dataclass(frozen=True, eq=False)
class Block:
    attributes: Mapping[str, Attribute]

    @cached_property
    def type(self) -> Type:
        return ["object", {name: it.type for name, it in self.attributes.items()}]

    @cached_property
    def has_secrets(self) -> bool:
        return any(it.sensitive or (it.block and it.block.has_secrets) for it in self.attributes.values())


@dataclass(frozen=True)
class TypeSchema:
    version: int
    block: Block
    identity: Mapping[str, bool]
    """The attributes by which the plugin can import one, and whether each is needed. Often there are none."""


@dataclass(frozen=True, kw_only=True)
class PluginSchema:
    """Each part stays as it came until it is asked for."""

    protocol: int
    raw_provider: bytes
    raw_meta: bytes
    resources: Mapping[str, bytes]
    data_sources: Mapping[str, bytes]
    identities: Mapping[str, bytes]

    @cached_property
    def provider(self) -> Block:
        return _type_schema(self.protocol, self.raw_provider).block

    @cached_property
    def meta(self) -> Block:
        return _type_schema(self.protocol, self.raw_meta).block

    @cached_property
    def _parsed(self) -> dict[str, TypeSchema]:
        return {}

    def resource(self, name: str) -> TypeSchema:
        if name not in self._parsed:
            identity = MESSAGES["IdentitySchema"].FromString(self.identities.get(name, b""))
            self._parsed[name] = replace(
                _type_schema(self.protocol, self.resources[name]),
                identity={it.name: it.required for it in identity.attributes},
            )
        return self._parsed[name]

    def data_source(self, name: str) -> Block:
        return _type_schema(self.protocol, self.data_sources[name]).block


def _type_schema(protocol: int, raw: bytes) -> TypeSchema:
    message = MESSAGES["Schema"].FromString(raw)
    return TypeSchema(message.version, _block(protocol, message.block), {})


# A firewall's rules nest one block in itself many thousands of times. By its bytes it is parsed once.
@cache
def _block(protocol: int, raw: bytes) -> Block:
    message = MESSAGES["Block"].FromString(raw)
    attributes = [_attribute(protocol, it) for it in message.attributes]
    for nested in message.blocks:
        block, nesting = _block(protocol, nested.block), _NESTINGS[nested.nesting]
        attributes.append(
            Attribute(
                name=nested.name,
                type=_holding(block, nesting),
                required=nested.min_items > 0,
                optional=nested.min_items == 0,
                block=block,
                nesting=nesting,
                is_block=True,
                max_items=nested.max_items,
            )
        )
    return Block({it.name: it for it in sorted(attributes, key=lambda it: it.name)})


def _attribute(protocol: int, raw: bytes) -> Attribute:
    message = MESSAGES[f"Attribute{protocol}"].FromString(raw)
    flags = ("required", "optional", "computed", "sensitive", "write_only", "deprecated", "description")
    plain = Attribute(name=message.name, type=None, **{flag: getattr(message, flag) for flag in flags})
    if message.type:
        return _typed(plain, json.loads(message.type))
    inner = [_attribute(protocol, it) for it in message.nested.attributes]
    block, nesting = Block({it.name: it for it in inner}), _NESTINGS[message.nested.nesting]
    return replace(plain, type=_holding(block, nesting), block=block, nesting=nesting)


def _typed(attribute: Attribute, kind: Type) -> Attribute:
    nesting: Nesting = kind[0] if kind[0] in ("list", "set", "map") else "single"
    item = kind if nesting == "single" else kind[1]
    if item[0] != "object":
        return replace(attribute, type=kind)
    # The type does not say which members the cloud fills in, so any may be.
    member = Attribute(name="", type=None, optional=attribute.settable, computed=attribute.computed)
    block = Block({name: _typed(replace(member, name=name), it) for name, it in item[1].items()})
    return replace(attribute, type=kind, block=block, nesting=nesting)


def _holding(block: Block, nesting: Nesting) -> Type:
    return block.type if nesting in ("single", "group") else [nesting, block.type]
