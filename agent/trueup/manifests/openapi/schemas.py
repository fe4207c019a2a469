"""Reading a schema, and refusing what Kubernetes would refuse in one."""

from typing import Any

from trueup.manifests.cel import rules
from trueup.manifests.nodes import Mapping, Node, Sequence, is_null
from trueup.manifests.openapi import patterns
from trueup.manifests.openapi.structure import (
    ANYTHING,
    EMBEDDED,
    INT_OR_STRING,
    LIST_KEYS,
    LIST_TYPE,
    PRESERVE,
    RULES,
)
from trueup.manifests.openapi.validation import validated
from trueup.manifests.openapi.values import TYPES, ValueReader
from trueup.manifests.plain import Json, places, plain
from trueup.manifests.problems import Report
from trueup.sdk import Path, format_path
from trueup.spelling import closest

_TEXT, _FLAG, _SIZE = {"type": "string"}, {"type": "boolean"}, {"type": "integer", "minimum": 0}
_NAMES = {"type": "array", "items": _TEXT}
_REASONS = ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"]
_RULE = {
    "type": "object",
    "required": ["rule"],
    "properties": {
        **dict.fromkeys(("rule", "message", "messageExpression", "fieldPath"), _TEXT),
        "reason": _TEXT | {"enum": _REASONS},
        "optionalOldSelf": _FLAG,
    },
}
_SETTINGS: dict[str, Json] = {
    **dict.fromkeys(("format", "pattern"), _TEXT),
    **dict.fromkeys(("nullable", "exclusiveMinimum", "exclusiveMaximum", "uniqueItems"), _FLAG),
    **dict.fromkeys((EMBEDDED, INT_OR_STRING, PRESERVE), _FLAG),
    **dict.fromkeys(
        ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"), _SIZE
    ),
    "minimum": {"type": "number"},
    "maximum": {"type": "number"},
    **dict.fromkeys(("required", LIST_KEYS), _NAMES),
    "multipleOf": {"type": "number", "minimum": 0, "exclusiveMinimum": True},
    "type": _TEXT | {"enum": list(TYPES)},
    "x-kubernetes-map-type": _TEXT | {"enum": ["atomic", "granular"]},
    LIST_TYPE: _TEXT | {"enum": ["atomic", "set", "map"]},
    RULES: {"type": "array", "items": _RULE},
}
_ALTERNATIVES = ("allOf", "anyOf", "oneOf")
_ACTING = (
    *_SETTINGS,
    *_ALTERNATIVES,
    "not",
    "properties",
    "additionalProperties",
    "items",
    "enum",
    "default",
)
_PROSE = ("description", "title", "example", "externalDocs")
_FORBIDDEN = ("$ref", "$schema", "id", "additionalItems", "definitions", "dependencies", "patternProperties")


class SchemaReader:
    """Paths start at the schema's root, since a line number says the rest."""

    def __init__(self, report: Report, root: Node) -> None:
        self.report = report
        self.values = ValueReader(report, root.at)
        self.values.places |= places(root)
        self._defaults: list[tuple[Json, Path]] = []

    def read(self, node: Node, path: Path = (), outer: Json | None = None) -> Json:
        """`outer` is given inside an alternative: the schema that says what type the value has."""
        if not isinstance(node, Mapping):
            self.values.error(path or ("openAPIV3Schema",), "must be a schema, such as `type: string`")
            return dict(ANYTHING)

        errors = self.report.errors
        given = {name: child for name, child in node.items.items() if not is_null(child)}
        schema: Json = {}
        for name, child in given.items():
            if outer is not None and name in ("default", RULES):
                self.values.error((*path, name), "is not allowed inside allOf, anyOf, oneOf or not")
            elif name in _SETTINGS:
                schema[name] = self._value(child, _SETTINGS[name], (*path, name))
            elif name not in _ACTING and name not in _PROSE:
                self._unknown(child, (*path, name))
        if self.report.errors > errors:
            return dict(ANYTHING)

        schema |= self._inner(given, path, outer)
        typed = schema if outer is None else outer
        schema |= self._alternatives(given, path, typed)
        if outer is None and self.report.errors == errors:
            self._check_structure(schema, path)
        self._check_settings(schema, path)
        if self.report.errors == errors:
            self._read_values(given, schema, typed, path)
        return schema

    def check_defaults(self) -> None:
        """Against the rules, so only after those have compiled."""
        for schema, path in self._defaults:
            rules.evaluate(self.values, schema, schema["default"], None, path)

    def dropped(self, *path: str | int) -> None:
        message = f"{path[-1]} has no effect here, since Crossplane drops it from this part of a schema"
        self.report.warn(self.values.place(path), message)

    def _value(self, node: Node, schema: Json, path: Path) -> Any:
        return validated(self.values, schema, self.values.read(node, schema, path), path)

    def _unknown(self, node: Node, path: Path) -> None:
        """Crossplane passes over any unknown keyword. That is harmless unless a check was meant."""
        name, at = str(path[-1]), self.values.place(path)
        meant = closest(name, (*_ACTING, *_PROSE), cutoff=0.8)
        if name in _FORBIDDEN:
            self.values.error(path, "is not allowed in the schema of a Kubernetes API")
        elif (
            isinstance(node, Mapping)
            and node.text("type") in TYPES
            and meant not in ("items", "additionalProperties")
        ):
            self.report.warn(at, f"{name} is no keyword and has no effect; a field goes under `properties`")
        elif meant in _ACTING:
            self.report.error(at, f"unknown keyword {name} in a schema; did you mean {meant!r}?")
        else:
            hint = f"; did you mean {meant!r}?" if meant else ""
            self.report.warn(at, f"{name} is no keyword and has no effect{hint}")

    def _inner(self, given: dict[str, Node], path: Path, outer: Json | None) -> Json:
        def within(*steps: str) -> Json | None:
            found: Any = outer
            for step in steps:
                found = found.get(step) if isinstance(found, dict) else None
            return None if outer is None else found if isinstance(found, dict) else ANYTHING

        inner: Json = {}
        if isinstance(fields := given.get("properties"), Mapping):
            inner["properties"] = {
                name: self.read(child, (*path, "properties", name), within("properties", name))
                for name, child in fields.items.items()
            }
        elif fields:
            self.values.error((*path, "properties"), "must be a block of fields, each with its schema")
        if "items" in given:
            inner["items"] = self.read(given["items"], (*path, "items"), within("items"))
        if others := given.get(name := "additionalProperties"):
            if isinstance(others, Mapping):
                inner[name] = self.read(others, (*path, name), within(name))
            elif self._value(others, _FLAG, (*path, name)):
                inner[name] = True
        return inner

    def _alternatives(self, given: dict[str, Node], path: Path, typed: Json) -> Json:
        found: Json = {}
        for name in _ALTERNATIVES:
            if isinstance(node := given.get(name), Sequence):
                if node.items:
                    found[name] = [self.read(it, (*path, name, i), typed) for i, it in enumerate(node.items)]
            elif node:
                self.values.error((*path, name), "must be a list of schemas")
        if "not" in given:
            found["not"] = self.read(given["not"], (*path, "not"), typed)
        return found

    def _read_values(self, given: dict[str, Node], schema: Json, typed: Json, path: Path) -> None:
        if "enum" in given:
            choices = self.values.read(given["enum"], {"type": "array", "items": typed}, (*path, "enum"))
            if choices:
                schema["enum"] = choices
        if "default" in given and path in ((), ("properties", "spec"), ("properties", "status")):
            if plain(given["default"]):
                self.dropped(*path, "default")
        elif "default" in given:
            errors = self.report.errors
            default = self._value(given["default"], schema, (*path, "default"))
            if self.report.errors == errors:
                schema["default"] = default
                self._defaults.append((schema, (*path, "default")))

    def _check_structure(self, schema: Json, path: Path) -> None:
        kind = schema.get("type")
        if not (kind or schema.get(PRESERVE) or schema.get(INT_OR_STRING)):
            if "properties" in schema:
                schema["type"] = "object"
            else:
                self.values.error((*path, "type"), f"is required (or {PRESERVE}: true)")
        elif kind == "array" and "items" not in schema:
            self.values.error((*path, "items"), "is required for a list")
        elif schema.get("properties") and isinstance(schema.get("additionalProperties"), dict):
            self.values.error((*path, "additionalProperties"), "may not stand beside `properties`")

        keys = schema.get(LIST_KEYS, [])
        if (schema.get(LIST_TYPE) == "map") != bool(keys):
            self.values.error((*path, LIST_KEYS), f"and `{LIST_TYPE}: map` must be given together")
        for index, key in enumerate(keys):
            if key not in schema.get("items", {}).get("properties", {}):
                self.values.error((*path, LIST_KEYS, index), f"names {key}, which is no field of the items")

    def _check_settings(self, schema: Json, path: Path) -> None:
        if schema.pop("uniqueItems", False):
            self.values.error((*path, "uniqueItems"), f"is not allowed; use `{LIST_TYPE}: set`")
        try:
            if "pattern" in schema:
                patterns.compiled(schema["pattern"])
        except ValueError as error:
            at, name = self.values.place((*path, "pattern")), format_path((*path, "pattern"))
            self.report.error(at, f"{name} is not a regular expression in Go's syntax: {error}")
