"""What Kubernetes does to a value by the structure of its schema alone: defaults and pruning."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from trueup.errors import TrueupError
from trueup.manifests.plain import Json
from trueup.sdk import Path

EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
LIST_KEYS = "x-kubernetes-list-map-keys"
LIST_TYPE = "x-kubernetes-list-type"
PRESERVE = "x-kubernetes-preserve-unknown-fields"
RULES = "x-kubernetes-validations"

ANYTHING: Json = {PRESERVE: True, "nullable": True}

MOST_VALUES = 100_000


class TooLarge(TrueupError):
    """Defaults inside the items of default lists multiply, so a short schema can make a huge value."""


def member(schema: Json, name: str) -> Json | None:
    """The schema of an object's field, or None if the object may not have it."""
    if schema.get(EMBEDDED) and name == "metadata":
        return ANYTHING
    found: Json | bool | None = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
    if isinstance(found, dict):
        return found
    if found or schema.get(PRESERVE) or (schema.get(EMBEDDED) and name in ("apiVersion", "kind")):
        return ANYTHING
    return None


def element(schema: Json) -> Json:
    """The schema of a list's items."""
    items: Json = schema.get("items", ANYTHING)
    return items


def with_defaults(schema: Json, value: Any) -> Any:
    """A default applies only where its parent is present. A null that is not allowed counts as absent."""
    return _filled(schema, value, count())


def _filled(schema: Json, value: Any, made: Iterator[int]) -> Any:
    if next(made) > MOST_VALUES:
        raise TooLarge(f"with its defaults it has more than {MOST_VALUES:,} values")
    if value is None and not schema.get("nullable"):
        value = schema.get("default")
    if isinstance(value, list):
        return [_filled(element(schema), item, made) for item in value]
    if not isinstance(value, dict):
        return value

    defaults = {name: it["default"] for name, it in schema.get("properties", {}).items() if "default" in it}
    filled = {}
    for name, given in (defaults | value).items():
        inner = member(schema, name) or ANYTHING
        item = _filled(inner, given, made)
        if item is not None or inner.get("nullable"):
            filled[name] = item
    return filled


def pruned(schema: Json, value: Any, path: Path, dropped: list[Path]) -> Any:
    """The value without the fields that the schema does not have. Their paths are added to `dropped`."""
    if isinstance(value, list):
        return [pruned(element(schema), item, (*path, index), dropped) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value

    kept = {}
    for name, item in value.items():
        if (inner := member(schema, name)) is None:
            dropped.append((*path, name))
        else:
            kept[name] = pruned(inner, item, (*path, name), dropped)
    return kept
