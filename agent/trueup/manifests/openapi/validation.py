"""Checking a defaulted value against its schema, with `jsonschema` taught Kubernetes' dialect."""

import json
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from typing import Any

from trueup.manifests.openapi import formats, patterns
from trueup.manifests.openapi.structure import (
    EMBEDDED,
    INT_OR_STRING,
    LIST_KEYS,
    LIST_TYPE,
    TooLarge,
    with_defaults,
)
from trueup.manifests.openapi.values import TYPES, ValueReader
from trueup.manifests.plain import Json
from trueup.sdk import Path, format_path
from trueup.spelling import count, did_you_mean, listing

_Problems = Iterator[tuple[Path, str]]

_SIZES = {
    "minLength": ("at least", "character"),
    "maxLength": ("at most", "character"),
    "minItems": ("at least", "item"),
    "maxItems": ("at most", "item"),
    "minProperties": ("at least", "field"),
    "maxProperties": ("at most", "field"),
}
_BOUNDS = {"minimum": ("at least", "more than"), "maximum": ("at most", "less than")}
# These judge an object as a whole, which says nothing new once a field of it has been refused.
_OVERALL = ("anyOf", "oneOf", "not", "minProperties", "enum", "required")


def validated(reader: ValueReader, schema: Json, value: Any, root: Path) -> Any:
    """The value with its defaults. What is wrong with it is reported."""
    try:
        value = with_defaults(schema, value)
    except TooLarge as cause:
        reader.error(root or ("spec",), f"is too large: {cause}")
        return value

    errors = _dialect()(schema).iter_errors(value)
    # The deepest first, since what is refused hides whatever is inside it.
    for error in sorted(errors, key=lambda error: (-len(error.path), error.validator != "type")):
        path = (*root, *error.path)
        if error.validator in _OVERALL and any(it[: len(path)] == path for it in reader.refused):
            continue
        reader.error(path, _explain(error))
    return value


def _explain(error: Any) -> str:
    keyword, limit, value = error.validator, error.validator_value, error.instance
    if keyword in _SIZES:
        bound, unit = _SIZES[keyword]
        return f"must have {bound} {count(limit, unit)}, not {len(value)}"
    if keyword in _BOUNDS:
        inclusive, exclusive = _BOUNDS[keyword]
        bound = exclusive if error.schema.get(f"exclusive{keyword.title()}") else inclusive
        return f"must be {bound} {limit}, not {value}"
    if keyword == "enum":
        choices = [it if isinstance(it, str) else json.dumps(it) for it in limit]
        hint = did_you_mean(value[:100], choices) if isinstance(value, str) else ""
        return f"must be {listing(choices, 12, 'or')}, not {_shown(value)}{hint}"
    if keyword in ("anyOf", "oneOf"):
        return _alternatives(error)
    if keyword == "not":
        if limit.keys() == {"required"}:
            return f"may not have {listing(limit['required'])}{' together' if limit['required'][1:] else ''}"
        return "is what the schema rules out under `not`"
    return str(error.message)


def _alternatives(error: Any) -> str:
    number = "exactly one" if error.validator == "oneOf" else "at least one"
    if all(it.keys() == {"required"} for it in error.validator_value):
        names = [" with ".join(it["required"]) for it in error.validator_value]
        return f"must have {number} of {listing(names, 12)}"
    reasons = [f"{format_path(tuple(it.path)) if it.path else 'it'} {_explain(it)}" for it in error.context]
    found = "; ".join(reasons[:4]) or "it fits several"
    return f"must fit {number} of the schema's alternatives: {found}"


def _shown(value: Any) -> str:
    return repr(value[:40]) if isinstance(value, str) else json.dumps(value)[:40]


def _type(wanted: str, value: Any, schema: Json) -> _Problems:
    kinds = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
    if value is None:
        if not schema.get("nullable"):
            yield (), "has no value; give it one, or remove the line"
    elif wanted != kinds[type(value)] and (wanted, type(value)) != ("number", int):
        yield (), f"must be {TYPES[wanted]}"


def _int_or_string(either: bool, value: Any, schema: Json) -> _Problems:
    return _type("integer" if type(value) is int else "string", value, schema) if either else iter(())


def _required(names: list[str], value: Any, schema: Json) -> _Problems:
    if isinstance(value, dict):
        yield from (((name,), "is required") for name in names if name not in value)


def _embedded(embedded: bool, value: Any, schema: Json) -> _Problems:
    return _required(["apiVersion", "kind"] if embedded else [], value, schema)


def _pattern(pattern: str, value: Any, schema: Json) -> _Problems:
    if isinstance(value, str) and not patterns.compiled(pattern).search(value):
        yield (), f"must match {pattern}, and {_shown(value)} does not"


def _format(name: str, value: Any, schema: Json) -> _Problems:
    if isinstance(value, str) and (problem := formats.problem(name, value)):
        yield (), problem
    if name == "int32" and type(value) is int and not -(2**31) <= value < 2**31:
        yield (), f"must fit in 32 bits, and {value} does not"


def _multiple(factor: float, value: Any, schema: Json) -> _Problems:
    # As floats, 0.3 is no multiple of 0.1.
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(factor)):
        yield (), f"must be a multiple of {factor}, not {value}"


def _unique(list_type: str, value: Any, schema: Json) -> _Problems:
    if list_type == "atomic" or not isinstance(value, list):
        return
    keys, seen = schema.get(LIST_KEYS, []), dict[str, int]()
    for index, item in enumerate(value):
        if item is None or (keys and not (isinstance(item, dict) and all(key in item for key in keys))):
            continue
        first = seen.setdefault(json.dumps([item[key] for key in keys] or item, sort_keys=True), index)
        if first != index:
            yield (index,), f"has the same {listing(keys) or 'value'} as item {first}; each must be unique"


@cache
def _dialect() -> Any:
    from jsonschema import Draft4Validator, ValidationError, validators

    def keyword(check: Callable[[Any, Any, Json], _Problems]) -> Callable[..., Iterator[Any]]:
        def run(validator: Any, setting: Any, value: Any, schema: Json) -> Iterator[Any]:
            for path, message in check(setting, value, schema):
                yield ValidationError(message, path=path)

        return run

    def unless_null(name: str) -> Callable[..., Iterator[Any]]:
        def run(validator: Any, setting: Any, value: Any, schema: Json) -> Iterator[Any]:
            if value is not None:
                yield from Draft4Validator.VALIDATORS[name](validator, setting, value, schema)

        return run

    ours: dict[str, Callable[[Any, Any, Json], _Problems]] = {
        "type": _type,
        "required": _required,
        "pattern": _pattern,
        "format": _format,
        "multipleOf": _multiple,
        LIST_TYPE: _unique,
        EMBEDDED: _embedded,
        INT_OR_STRING: _int_or_string,
    }
    keywords = {name: keyword(check) for name, check in ours.items()}
    keywords |= {name: unless_null(name) for name in ("enum", "allOf", "anyOf", "oneOf", "not")}
    return validators.extend(Draft4Validator, keywords)
