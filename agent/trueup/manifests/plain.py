"""Parts of a manifest that have no schema, as the JSON that Kubernetes would make of them."""

import json
import re
from typing import Any

from trueup.manifests.nodes import Mapping, Node, Scalar, Sequence, is_null
from trueup.manifests.problems import Location
from trueup.sdk import Path

Json = dict[str, Any]

# Kubernetes reads YAML 1.1, but leaves dates and base-60 numbers as text.
_TRUE = frozenset({"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"})
_FALSE = frozenset({"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"})
_OCTAL = re.compile(r"[-+]?0[0-7]{1,21}")
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,18}|0x[0-9a-fA-F]{1,16}|0o[0-7]{1,21}|0b[01]{1,64})")
_FRACTION = re.compile(r"[-+]?(\.[0-9]+|[0-9]{1,300}(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")


def plain(node: Node) -> Any:
    if isinstance(node, Mapping):
        return {name: plain(item) for name, item in node.items.items()}
    if isinstance(node, Sequence):
        return [plain(item) for item in node.items]
    return _scalar(node) if node.plain else node.text


def copied(value: Any) -> Any:
    """A deep copy, made several times quicker than by `deepcopy`."""
    if isinstance(value, dict):
        return {name: it if type(it) is str else copied(it) for name, it in value.items()}
    return [copied(it) for it in value] if isinstance(value, list) else value


def as_node(value: Any, at: Location) -> Node:
    """A function's output, for the readers. As in Kubernetes, a field that is null is not there."""
    if isinstance(value, dict):
        # But a list of policies that is missing allows everything.
        given = {name: it for name, it in value.items() if it is not None or name == "managementPolicies"}
        return Mapping(at, {name: as_node(it, at) for name, it in given.items()}, dict.fromkeys(given, at))
    if isinstance(value, list):
        return Sequence(at, [as_node(item, at) for item in value])
    if isinstance(value, str):
        return Scalar(at, value, plain=False, rendered=True)
    return Scalar(at, json.dumps(value), plain=True, rendered=True)


def packed(node: Node) -> Any:
    """For the state. Only a schema can say what `15.10` means, so each scalar keeps its text."""
    if isinstance(node, Mapping):
        return {name: packed(item) for name, item in node.items.items()}
    if isinstance(node, Sequence):
        return [packed(item) for item in node.items]
    return ("=" if node.plain else "'") + node.text


def unpacked(value: Any, at: Location) -> Node:
    if isinstance(value, dict):
        return Mapping(at, {name: unpacked(it, at) for name, it in value.items()}, dict.fromkeys(value, at))
    if isinstance(value, list):
        return Sequence(at, [unpacked(item, at) for item in value])
    return Scalar(at, value[1:], plain=value[0] == "=")


def places(node: Node, path: Path = ()) -> dict[Path, Location]:
    """Where each value stands: at its key, if it has one."""
    found = {path: node.at}
    if isinstance(node, Mapping):
        for name, item in node.items.items():
            found |= places(item, (*path, name)) | {(*path, name): node.keys[name]}
    elif isinstance(node, Sequence):
        for index, item in enumerate(node.items):
            found |= places(item, (*path, index))
    return found


def _scalar(node: Scalar) -> Any:
    text = node.text
    if is_null(node):
        return None
    if text in _TRUE or text in _FALSE:
        return text in _TRUE
    digits = text if text.startswith("_") else text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _WHOLE.fullmatch(digits):
        return int(digits, 0)
    if _FRACTION.fullmatch(digits):
        number = float(digits)
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text
