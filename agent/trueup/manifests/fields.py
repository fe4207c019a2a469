"""Reading a block of YAML against a schema. The field decides what an unquoted scalar means."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import ValidationError

from trueup.manifests.nodes import UNRENDERED, Mapping, Node, Scalar, Sequence, is_null
from trueup.manifests.plain import places, plain
from trueup.manifests.problems import Location, Report
from trueup.sdk import (
    Field,
    Fields,
    FormerName,
    Path,
    Reference,
    Required,
    Schema,
    Shape,
    format_path,
    schema_of,
    without_nulls,
)
from trueup.spelling import did_you_mean, listing

ENCRYPTED = "this is encrypted with SOPS, which Trueup does not decrypt; put the value in the secret store"

_TEMPLATE = re.compile(r"\{\{(-|\s*([.$]|(include|template|tpl|required|default|printf|if|range)\b)).*\}\}")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_EXPECTED: dict[object, str] = {bool: "true or false", int: "a whole number", float: "a number"}
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9_]{0,30})(\.[0-9]*)?([eE][-+]?[0-9]{1,2})?")


class Resolution(Fields):
    resolution: Literal["Required", "Optional"] | None = None
    resolve: Literal["Always", "IfNotPresent"] | None = None


class Ref(Fields):
    name: Annotated[str | None, Required(always=True)] = None
    namespace: str | None = None
    policy: Resolution | None = None


class Selector(Fields):
    match_labels: dict[str, str] | None = None
    match_controller_ref: bool | None = None
    namespace: str | None = None
    policy: Resolution | None = None


@dataclass(frozen=True, kw_only=True)
class Pointer:
    """A reference or a selector as it was written."""

    path: Path
    """Of the field that it fills, from the document's root."""
    field: Field
    reference: Reference
    refs: tuple[dict[str, Any], ...] = ()
    selector: dict[str, Any] | None = None
    at: Location


def siblings(field: Field) -> tuple[str, ...]:
    """The names of a field's reference and selector, if it has them."""
    reference = field.marker(Reference)
    if reference is None:
        return ()
    stem = reference.stem or field.name
    return stem + ("Refs" if field.shape is Shape.LIST else "Ref"), stem + "Selector"


class FieldReader:
    """Reads one document. A value that is wrong is reported and left out, and reading goes on."""

    def __init__(self, report: Report, start: Location, *, prunes: bool = False) -> None:
        """With `prunes`, a field that is like no known one is dropped with a warning."""
        self._prunes = prunes
        self.report = report
        self.pointers: list[Pointer] = []
        self._places: dict[Path, Location] = {(): start}

    def place(self, path: Path) -> Location:
        """Where a field stands or, if it is missing, the block that should have it."""
        while path not in self._places:
            path = path[:-1]
        return self._places[path]

    def error(self, path: Path, message: str) -> None:
        self.report.error(self.place(path), f"{format_path(path)} {message}")

    def read(self, parent: Mapping, path: Path, schema: Schema, *, complete: bool = True) -> dict[str, Any]:
        """Read the block that `parent` has under the last step of `path`."""
        name = str(path[-1])
        if name in parent.keys:
            self._places[path] = parent.keys[name]
        return self.read_node(parent.get(name), path, schema, complete=complete)

    def read_node(
        self, node: Node | None, path: Path, schema: Schema, *, complete: bool = True
    ) -> dict[str, Any]:
        if node is None and not complete:
            return {}
        errors = self.report.errors
        values = (self._block(node, schema, path) if node else None) or {}
        if complete and (node is None or isinstance(node, Mapping)):
            self.require(schema, values, path)
        if self.report.errors == errors:
            try:
                schema.model.model_validate(values)
            except ValidationError as invalid:
                for error in invalid.errors(include_input=False):
                    self.error((*path, *error["loc"]), f"is not valid: {error['msg']}")
        return values

    def require(
        self, schema: Schema, values: Any, path: Path, *, writes: bool = True, also: Path | None = None
    ) -> None:
        """Report required fields that stand neither under `path` nor under `also`."""
        for field in schema.demanding:
            required, value = field.marker(Required), values.get(field.name)
            if required is None and value is None:
                continue
            here, there = (*path, field.name), (*also, field.name) if also else None
            given = here in self._places or there in self._places
            if required and (required.always or writes) and not given:
                others = listing(siblings(field), word="or")
                self.error(here, f"is required (or {others})" if others else "is required")
            elif required and value in ("", []):
                self.error(here, "may not be empty")
            elif field.block and isinstance(value, dict):
                self.require(field.block, value, here, writes=writes, also=there)
            elif field.block and isinstance(value, list):
                for index, item in enumerate(value):
                    other = (*there, index) if there else None
                    self.require(field.block, item, (*here, index), writes=writes, also=other)

    def _block(self, node: Node, schema: Schema, path: Path) -> dict[str, Any] | None:
        if isinstance(node, Sequence) and len(node.items) <= 1:
            if not node.items:
                self._places.pop(path, None)
            return self._block(node.items[0], schema, path) if node.items else None
        if not isinstance(node, Mapping):
            self._mismatch(node, path, "one block of fields")
            return None

        values = {}
        for name, child in node.items.items():
            field = schema.fields.get(name) or _formerly(schema, name)
            if field is None:
                self._unless_sibling(node, schema, name, path)
            elif field.name != name and node.get(field.name):
                self.report.error(node.keys[name], f"{name} is the former name of {field.name}; give one")
            elif not is_null(child) or _must_be_given(field, path):
                self._places[(*path, field.name)] = node.keys[name]
                values[field.name] = self._value(child, field, (*path, field.name))

        for field in schema.references:
            if self._pointer(node, field, path, values.get(field.name)):
                values.pop(field.name, None)
        return {name: value for name, value in values.items() if value is not None}

    def _unless_sibling(self, node: Mapping, schema: Schema, name: str, path: Path) -> None:
        known = [*schema.fields, *(other for field in schema.fields.values() for other in siblings(field))]
        if name in known:
            return
        where, unsupported = format_path((*path, name)), schema.model.unsupported
        if name in unsupported or re.sub("(Refs?|Selector)$", "", name) in unsupported:
            message = f"{where} is a Crossplane field that Trueup cannot honour yet"
        elif not name.isascii():
            message = f"unknown field {where}: it has a character that is not ASCII ({name!a})"
        elif name in ("providerConfigRef", "deletionPolicy", "managementPolicies") and path != ("spec",):
            message = f"unknown field {where}; it belongs directly under spec, so check its indentation"
        elif (hint := did_you_mean(name, [*known, *unsupported])) or not self._prunes:
            message = f"unknown field {where}{hint}"
        else:
            self.report.warn(node.keys[name], f"{where} is no field of this kind, so it is dropped")
            return
        self.report.error(node.keys[name], message)

    def _pointer(self, node: Mapping, field: Field, path: Path, value: Any) -> bool:
        """Whether the field is filled by reference. As in Crossplane, a value wins, then a Ref."""
        ref_name, selector_name = siblings(field)
        ref_node, selector_node = node.get(ref_name), node.get(selector_name)
        refs, selector = [], None
        if ref_node:
            self._places[(*path, ref_name)] = node.keys[ref_name]
            listed = isinstance(ref_node, Sequence) and field.shape is Shape.LIST
            for item in ref_node.items if isinstance(ref_node, Sequence) and listed else [ref_node]:
                refs.append(self.read_node(item, (*path, ref_name), schema_of(Ref)))
        if selector_node:
            selector = self.read(node, (*path, selector_name), schema_of(Selector))

        if selector is not None and (_always(selector) or not (value or refs)):
            refs, at = [], node.keys[selector_name]
        elif refs and (not value or any(_always(ref) for ref in refs)):
            selector, at = None, node.keys[ref_name]
        else:
            return False

        reference = field.marker(Reference)
        assert reference is not None
        here = (*path, field.name)
        self._places[here] = at
        named = tuple(ref for ref in refs if "name" in ref)
        self.pointers.append(
            Pointer(path=here, field=field, reference=reference, refs=named, selector=selector, at=at)
        )
        return True

    def _value(self, node: Node, field: Field, path: Path) -> Any:
        if is_null(node):
            self.error(path, "has no value; give it one, or remove the line")
            return None
        if field.shape is Shape.SCALAR:
            return self._scalar(node, field, path)
        if field.shape is Shape.BLOCK and field.block:
            return self._block(node, field.block, path)
        if field.shape is Shape.EMBEDDED:
            return self._embedded(node, path)
        if field.shape is Shape.MAP:
            if not isinstance(node, Mapping):
                return self._mismatch(node, path, "a map of `key: value` lines")
            self._places.update({(*path, name): node.keys[name] for name in node.items})
            members = {name: self._scalar(item, field, (*path, name)) for name, item in node.items.items()}
            return {name: value for name, value in members.items() if value is not None}

        if not isinstance(node, Sequence):
            return self._mismatch(node, path, "a list")
        self._places.update({(*path, index): item.at for index, item in enumerate(node.items)})
        if field.block:
            return [self._block(item, field.block, (*path, i)) or {} for i, item in enumerate(node.items)]
        items = [self._scalar(item, field, (*path, index)) for index, item in enumerate(node.items)]
        return [item for item in items if item is not None]

    def _embedded(self, node: Node, path: Path) -> Any:
        if not isinstance(node, Mapping):
            return self._mismatch(node, path, "a Kubernetes object")
        self._places = places(node, path) | self._places
        value = without_nulls(plain(node))
        if "ENC[AES256_GCM," in str(value):
            self.error(path, f"cannot be read: {ENCRYPTED}")
        return value

    def _scalar(self, node: Node, field: Field, path: Path) -> Any:
        expected = _EXPECTED.get(field.scalar)
        if field.scalar is Any and not is_null(node) and "ENC[AES256_GCM," not in str(value := plain(node)):
            return value
        if not isinstance(node, Scalar):
            return self._mismatch(node, path, expected or "a string")
        try:
            value = _convert(node, field, expected, templates=path[:2] == ("metadata", "annotations"))
        except ValueError as error:
            self.error(path, str(error))
            return None
        return value

    def _mismatch(self, node: Node, path: Path, expected: str) -> Any:
        found = {Scalar: "a single value", Sequence: "a list", Mapping: "a block of fields"}[type(node)]
        hint = "; to give JSON, write it as text after `|`" if expected == "a string" else ""
        self.error(path, f"must be {expected}, not {found}{hint}")
        return None


def _convert(node: Scalar, field: Field, expected: str | None, *, templates: bool) -> Any:
    text = node.text
    if text.startswith("ENC[AES256_GCM,"):
        raise ValueError(f"cannot be read: {ENCRYPTED}")
    if not (templates or node.rendered) and "{{" in text and _TEMPLATE.search(text):
        raise ValueError(f"cannot be read: {UNRENDERED}")
    if is_null(node):
        raise ValueError('has no value; write "" for an empty one, or quote the word')

    if node.rendered and node.plain and not expected:
        raise ValueError(f"must be a string, not {text}; quote it, or convert it to a string")

    value: Any = text
    if expected:
        value = _BOOLEANS.get(text.lower()) if field.scalar is bool else _number(text, field.scalar is int)
        if value is None:
            zero = ", without a leading zero" if re.fullmatch(r"0\d+", text) else ""
            raise ValueError(f"must be {expected}{zero}, not {text[:40]!r}")
        if not node.plain:
            raise ValueError(f"must be {expected}, not a string; remove the quotes")

    if field.choices and value not in field.choices:
        hint = did_you_mean(text, map(str, field.choices))
        raise ValueError(f"must be {listing(field.choices, 12, 'or')}, not {text[:40]!r}{hint}")
    comparison = field.comparison
    if comparison and (problem := comparison.problem(value)):
        raise ValueError(problem)
    return value


def _number(text: str, whole: bool) -> int | float | None:
    if not _NUMBER.fullmatch(text):
        return None
    digits = text.replace("_", "")
    if digits.lstrip("+-").isdigit():
        return int(digits)
    if not whole:
        return float(digits)
    return int(float(digits)) if float(digits).is_integer() else None


def _must_be_given(field: Field, path: Path) -> bool:
    """Where a value that was commented out would widen what is allowed, or what a rule applies to."""
    return field.name in ("managementPolicies", "deletionPolicy") or any(isinstance(it, int) for it in path)


def _formerly(schema: Schema, name: str) -> Field | None:
    return next((field for field in schema.fields.values() if FormerName(name) in field.markers), None)


def _always(pointer: dict[str, Any]) -> bool:
    return bool(pointer.get("policy", {}).get("resolve") == "Always")
