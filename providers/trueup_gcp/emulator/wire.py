"""What Google's JSON APIs share: errors, typed bodies, patches, pages and labels."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

_STATUS_NAMES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}


@dataclass(frozen=True)
class Call:
    parameters: Mapping[str, str]
    """Those of the path and of the query."""
    body: Json = field(default_factory=dict)

    def __getitem__(self, name: str) -> str:
        if not self.parameters.get(name):
            raise ApiError(400, "required", f"The parameter {name} is required.")
        return self.parameters[name]

    def get(self, name: str) -> str:
        return self.parameters.get(name, "")


class ApiError(Exception):
    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason

    def body(self) -> Json:
        detail = {"message": str(self), "domain": "global", "reason": self.reason}
        return {"error": {"code": self.status, "message": str(self), "errors": [detail]}}

    def standard_body(self) -> Json:
        """As the APIs with standard methods write it."""
        status = self.reason if self.reason.isupper() else _STATUS_NAMES.get(self.status, "UNKNOWN")
        return {"error": {"code": self.status, "message": str(self), "status": status}}


def invalid(message: str) -> ApiError:
    return ApiError(400, "invalid", message)


class Int64:
    """A number that is written as a string."""


class Labels:
    """A map of labels."""


@dataclass(frozen=True)
class Map:
    """Any keys, with values of one shape."""

    values: Any


class Enum:
    """Taken by name or by number, and always given back by name."""

    def __init__(self, **numbers: int) -> None:
        self.numbers = numbers


def read(shape: Any, value: Any, where: str = "body") -> Any:
    """`value` in its canonical form, or a 400. Nulls stay, for `merge`.

    A shape is a dict of fields, a list of one shape, a set of strings,
    a pattern, a type, a `Map` or an `Enum`.
    """
    if value is None:
        return None
    if isinstance(shape, dict) and isinstance(value, dict):
        if unknown := value.keys() - shape.keys():
            raise invalid(f"Unknown field {min(unknown)!r} in {where}.")
        return {name: read(shape[name], item, f"{where}.{name}") for name, item in value.items()}
    if isinstance(shape, list) and isinstance(value, list) and None not in value:
        return [_without_nulls(read(shape[0], item, f"{where}[]")) for item in value]
    if isinstance(shape, Map) and isinstance(value, dict):
        return {key: read(shape.values, item, f"{where}[]") for key, item in value.items()}
    if shape is Labels and isinstance(value, dict):
        return _read_labels(value)
    if (scalar := _read_scalar(shape, value)) is None:
        raise invalid(f"Invalid value at {where}.")
    return scalar


def _without_nulls(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    return {name: _without_nulls(value) for name, value in item.items() if value not in (None, [])}


def _read_scalar(shape: Any, value: Any) -> Any:
    if shape is float:
        return value if type(value) in (int, float) else None
    if type(value) not in (str, int, bool):
        return None
    if isinstance(shape, Enum):
        return next(
            (name for name, number in shape.numbers.items() if str(value) in (name, str(number))), None
        )
    if isinstance(shape, set):
        return value if value in shape else None
    if isinstance(shape, re.Pattern):
        return value if isinstance(value, str) and shape.fullmatch(value) else None
    if shape is Int64:
        return str(value) if re.fullmatch(r"[0-9]{1,18}", str(value)) else None
    return value if type(value) is shape else None


def _read_labels(labels: Json) -> Json:
    def allowed(text: Any) -> bool:
        return isinstance(text, str) and text == text.lower() and bool(re.fullmatch(r"[\w-]{0,63}", text))

    for key, value in labels.items():
        if not (key[:1].isalpha() and allowed(key) and (value is None or allowed(value))):
            raise invalid(f"The label {key!r} has an invalid key or value.")
    return labels


def check_label_count(labels: Json) -> None:
    if len(labels) > 64:
        raise invalid("A resource can have at most 64 labels.")


def merge(old: Any, patch: Any) -> Any:
    """Objects are merged, lists are replaced, and a null removes. Neither argument is changed."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(old) if isinstance(old, dict) else {}
    for name, value in patch.items():
        merged[name] = merge(merged.get(name), value)
    return {name: value for name, value in merged.items() if value not in (None, [], {})}


def page(kind: str, items: Mapping[str, Json], call: Call, most: int) -> Json:
    """One page of `items`, in the order of their keys. A token stays good while items come and go."""
    try:
        after = base64.b16decode(call.get("pageToken")).decode()
        size = min(int(call.get("maxResults") or 0) or most, most)
    except ValueError:
        raise invalid("Invalid pageToken or maxResults.") from None
    if size < 0:
        raise invalid("Invalid maxResults.")

    keys = sorted(key for key in items if key > after)
    reply: Json = {"kind": kind}
    if keys:
        reply["items"] = [items[key] for key in keys[:size]]
    if len(keys) > size:
        reply["nextPageToken"] = base64.b16encode(keys[size - 1].encode()).decode()
    return reply


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
