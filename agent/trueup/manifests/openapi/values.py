"""Reading YAML against an OpenAPI schema. The schema decides what an unquoted scalar means."""

import re
from typing import Any

from trueup.manifests.fields import ENCRYPTED
from trueup.manifests.nodes import Mapping, Node, Scalar, Sequence, is_null
from trueup.manifests.openapi.structure import INT_OR_STRING, PRESERVE, element, member
from trueup.manifests.plain import Json, plain
from trueup.manifests.problems import Location, Report
from trueup.sdk import Path, format_path
from trueup.spelling import closest

TYPES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "object": "a block of fields",
    "string": "a string",
}
_SCALARS: dict[str, tuple[type, ...]] = {"boolean": (bool,), "integer": (int,), "number": (int, float)}
_FOUND = {Scalar: "a single value", Sequence: "a list", Mapping: "a block of fields"}


class ValueReader:
    """Reads one value. Once a part of it has been refused, nothing more is said of that part."""

    def __init__(self, report: Report, start: Location) -> None:
        self.report = report
        self.places: dict[Path, Location] = {(): start}
        self.refused: set[Path] = set()

    def place(self, path: Path) -> Location:
        """Where a field stands or, if it is missing, the block that should have it."""
        while path not in self.places:
            path = path[:-1]
        return self.places[path]

    def error(self, path: Path, message: str) -> None:
        if not any(path[:length] in self.refused for length in range(len(path) + 1)):
            self.report.error(self.place(path), f"{format_path(path)} {message}")
            self.refused.add(path)

    def read(self, node: Node, schema: Json, path: Path) -> Any:
        """What has the wrong type is reported, and reads as None."""
        if is_null(node):
            return None
        wanted = "" if schema.get(INT_OR_STRING) else schema.get("type")
        if isinstance(node, Mapping) and wanted in ("object", None):
            return self._object(node, schema, path)
        if isinstance(node, Sequence) and wanted in ("array", None):
            self.places.update({(*path, index): item.at for index, item in enumerate(node.items)})
            return [self.read(item, element(schema), (*path, i)) for i, item in enumerate(node.items)]
        if isinstance(node, Scalar) and wanted not in ("object", "array"):
            try:
                return _scalar(node, wanted)
            except ValueError as error:
                self.error(path, str(error))
                return None
        self.error(
            path, f"must be {TYPES.get(wanted or '', 'a whole number or a string')}, not {_FOUND[type(node)]}"
        )
        return None

    def _object(self, node: Mapping, schema: Json, path: Path) -> Json:
        values = {}
        for name, child in node.items.items():
            here = (*path, name)
            self.places[here] = node.keys[name]
            inner = member(schema if schema else {PRESERVE: True}, name)
            if inner is None:
                self._unknown(schema, here)
            else:
                values[name] = self.read(child, inner, here)
        return values

    def _unknown(self, schema: Json, path: Path) -> None:
        name, properties = str(path[-1]), schema.get("properties", {})
        home = next((outer for outer, it in properties.items() if name in it.get("properties", {})), None)
        hint = ""
        if not name.isascii():
            hint = f": it has a character that is not ASCII ({name!a})"
        elif home:
            hint = f"; it belongs under {format_path((*path[:-1], home))}"
            self.refused |= {(*path[:-1], home, name)}
        elif meant := closest(name, properties):
            hint = f"; did you mean {meant!r}?"
            self.refused |= {(*path[:-1], meant)}
        self.report.error(self.place(path), f"unknown field {format_path(path)}{hint}")
        self.refused.add(path)


def _scalar(node: Scalar, wanted: str | None) -> Any:
    """`wanted` is None for any type, and empty for a whole number or a string."""
    text = node.text
    if text.startswith("ENC[AES256_GCM,"):
        raise ValueError(f"cannot be read: {ENCRYPTED}")
    if wanted == "string":
        if node.rendered and node.plain:
            raise ValueError(f"must be a string, not {text}; quote it, or convert it to a string")
        return text
    value = plain(Scalar(node.at, text, plain=True))
    if wanted is None:
        return value if node.plain else text
    if not wanted:
        return value if node.plain and type(value) is int and str(value) == text else text

    # Kubernetes would read 010 as eight, which is seldom what was meant.
    zero = ", without a leading zero" if wanted != "boolean" and re.fullmatch(r"[-+]?0\d+", text) else ""
    if zero or type(value) not in _SCALARS[wanted]:
        raise ValueError(f"must be {TYPES[wanted]}{zero}, not {text[:40]!r}")
    if not node.plain:
        raise ValueError(f"must be {TYPES[wanted]}, not a string; remove the quotes")
    if abs(value) == float("inf") or (wanted == "integer" and not -(2**63) <= value < 2**63):
        raise ValueError("is too large a number")
    return value
