"""A manifest's values and a plugin's: camelCase and snake_case, one-item blocks as objects and as lists."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from trueup import sdk
from trueup_tofu.protocol.schema import Attribute, Block
from trueup_tofu.protocol.values import UNKNOWN, Object, map_objects

_SCALARS = ("string", "number", "bool")


@cache
def camel(name: str) -> str:
    """As Upbound spells it, for which a digit ends a word too: `enable_k8s_apis` is `enableK8SApis`."""
    return re.sub(r"(?:_+|(?<=\d))([a-z]?)", lambda match: match[1].upper(), name)


@cache
def by_field(block: Block) -> Mapping[str, Attribute]:
    return {camel(name): it for name, it in block.attributes.items()}


def is_json(attribute: Attribute) -> bool:
    """Whether a manifest gives it as JSON text, since no field has its shape: a map of lists, say."""
    kind = attribute.type
    if attribute.block:
        return attribute.nesting == "map"
    return not (kind in _SCALARS or (kind[0] in ("list", "set", "map") and kind[1] in _SCALARS))


def to_plugin(block: Block, values: sdk.Values) -> Object:
    """Only what `values` gives. Raises KeyError for a field that the block lacks."""
    attributes = by_field(block)
    return {attributes[name].name: _outward(attributes[name], value) for name, value in values.items()}


def _outward(attribute: Attribute, value: Any) -> Any:
    if value is None or value is UNKNOWN:
        return value
    if is_json(attribute):
        return json.loads(value)
    if attribute.block is None:
        return value
    items = [to_plugin(attribute.block, item) for item in (value if isinstance(value, list) else [value])]
    return items if attribute.nesting in ("list", "set") else next(iter(items), None)


def from_plugin(block: Block, state: Mapping[str, Any]) -> dict[str, Any]:
    """Without what is null, unknown or sensitive."""
    values = {
        camel(name): _inward(attribute, state.get(name))
        for name, attribute in block.attributes.items()
        if not attribute.sensitive
    }
    return {name: value for name, value in values.items() if value is not None}


def _inward(attribute: Attribute, value: Any) -> Any:
    inner = attribute.block
    if value is None or value is UNKNOWN:
        return None
    if is_json(attribute):
        return (
            None if inner and inner.has_secrets else json.dumps(value, default=lambda _: None, sort_keys=True)
        )
    if inner:
        value = map_objects(attribute, value, lambda item: from_plugin(inner, item))
    if isinstance(value, list):
        items = [item for item in value if item is not None and item is not UNKNOWN]
        return next(iter(items), None) if inner and attribute.holds_one else items
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item is not None and item is not UNKNOWN}
    return value
