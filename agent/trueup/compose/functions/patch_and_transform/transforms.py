"""The transforms. Each raises ValueError for an input that it cannot take.

A message quotes the input only where it is a map's key: the others may be handling a secret.
"""

import base64
import hashlib
import json
import math
import re
import zlib
from decimal import Decimal
from typing import Any

from trueup.compose.fieldpaths import describe
from trueup.compose.functions.inputs import regexp
from trueup.compose.functions.patch_and_transform.forms import Convert, Match, Math, String, Transform
from trueup.compose.functions.patch_and_transform.go_format import as_json, as_text, positional, sprintf
from trueup.manifests.plain import Json
from trueup.spelling import listing

MAX_TEXT = 1 << 20

_BOOLEANS = {
    **dict.fromkeys(("1", "t", "T", "true", "TRUE", "True"), True),
    **dict.fromkeys(("0", "f", "F", "false", "FALSE", "False"), False),
}
_DECIMAL = r"[-+]?(?:[0-9]{1,300}(?:\.[0-9]{0,300})?|\.[0-9]{1,300})(?:[eE][-+]?[0-9]{1,3})?"
_UNITS = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}


def transform(step: Transform, value: Any) -> Any:
    if step.type == "map" and step.map is not None:
        return _map(step.map, value)
    if step.type == "match" and step.match:
        return _match(step.match, value)
    if step.type == "math" and step.math:
        return _math(step.math, value)
    if step.type == "convert" and step.convert:
        return _convert(step.convert, value)
    assert step.string
    text = _string(step.string, value)
    _limit(len(text))
    return text


def _map(pairs: Json, value: Any) -> Any:
    if not isinstance(value, str):
        raise ValueError(f"a map takes a string, not {describe(value)}; convert it first")
    if value not in pairs:
        raise ValueError(f"the map has no entry for {value[:60]!r}, only {listing(pairs, 8) or 'none'}")
    return pairs[value]


def _match(match: Match, value: Any) -> Any:
    if match.patterns and not isinstance(value, str):
        raise ValueError(f"a match takes a string, not {describe(value)}; convert it first")
    for pattern in match.patterns:
        if pattern.literal == value if pattern.type == "literal" else regexp(pattern.regexp).search(value):
            return pattern.result
    return value if match.fallback_to == "Input" else match.fallback_value


def _math(step: Math, value: Any) -> int | float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"math takes a number, not {describe(value)}; convert it first")
    if step.type == "ClampMin" and step.clamp_min is not None:
        return step.clamp_min if int(value) < step.clamp_min else value
    if step.type == "ClampMax" and step.clamp_max is not None:
        return step.clamp_max if int(value) > step.clamp_max else value
    assert step.multiply is not None
    return (
        _number(float(value) * step.multiply) if isinstance(value, float) else _int64(value * step.multiply)
    )


def _string(step: String, value: Any) -> str:
    if step.type == "Convert" and step.convert:
        return _string_conversion(step.convert, value)
    if step.type == "TrimPrefix":
        return as_text(value).removeprefix(step.trim or "")
    if step.type == "TrimSuffix":
        return as_text(value).removesuffix(step.trim or "")
    if step.type == "Regexp" and step.regexp:
        found = regexp(step.regexp.match).search(as_text(value))
        if found is None:
            raise ValueError(f"the value does not match {step.regexp.match}")
        return found.group(step.regexp.group) or ""
    if step.type == "Join" and step.join:
        if not isinstance(value, list):
            raise ValueError(f"Join takes a list, not {describe(value)}")
        _limit(len(value) * len(step.join.separator))
        return step.join.separator.join(map(as_text, value))
    if step.type == "Replace" and step.replace:
        text = as_text(value)
        _limit(text.count(step.replace.search) * len(step.replace.replace))
        return text.replace(step.replace.search, step.replace.replace)
    return sprintf(step.fmt or "", [value], MAX_TEXT)


def _string_conversion(name: str, value: Any) -> str:
    match name:
        case "ToUpper":
            # Go maps letter to letter, so ß stays as it is.
            return "".join(it.upper() if len(it.upper()) == 1 else it for it in as_text(value))
        case "ToLower":
            return "".join(it.lower()[0] for it in as_text(value))
        case "ToJson":
            return as_json(value)
        case "ToBase64":
            return base64.b64encode(as_text(value).encode()).decode()
        case "FromBase64":
            try:
                return base64.b64decode(re.sub("[\r\n]", "", as_text(value)), validate=True).decode()
            except ValueError:
                raise ValueError("the value is not base64 of UTF-8 text") from None
    data = (value if isinstance(value, str) else as_json(value)).encode()
    if name == "ToAdler32":
        return str(zlib.adler32(data))
    return hashlib.new(name.removeprefix("To").lower(), data, usedforsecurity=False).hexdigest()


def _convert(step: Convert, value: Any) -> Any:
    wanted = "int" if step.to_type == "int64" else step.to_type
    if value is None or isinstance(value, dict | list):
        raise ValueError(f"convert takes a string, a number or a boolean, not {describe(value)}")
    if isinstance(value, str):
        return _parse(value, wanted, step.format)
    if wanted in ("object", "array"):
        raise ValueError(f"only a string can become an {wanted}, not {describe(value)}")
    if wanted == "string":
        return positional(value) if isinstance(value, float) else as_text(value)
    if wanted == "bool":
        return value == 1
    return _int64(int(value)) if wanted == "int" else _number(float(value))


def _parse(text: str, wanted: str, form: str) -> Any:
    match wanted, form:
        case "string", _:
            return text
        case "bool", "none" if text in _BOOLEANS:
            return _BOOLEANS[text]
        case "int", "none" if re.fullmatch("[-+]?[0-9]{1,30}", text):
            return _int64(int(text))
        case "float64", "none" if re.fullmatch(_DECIMAL, text):
            return _number(float(text))
        case "float64", "quantity":
            parts = re.fullmatch(f"({_DECIMAL})([a-zA-Z]{{0,2}})", text)
            if parts is None or parts[2] not in _UNITS:
                raise ValueError("the string is not a quantity, such as 500m or 2Gi")
            return _number(float(Decimal(parts[1]) * _UNITS[parts[2]]))
        case "object" | "array", "json":
            return _parse_json(text, wanted)
        case "object" | "array", _:
            raise ValueError(f"a string becomes an {wanted} only with `format: json`")
        case _, "none":
            raise ValueError(f"the string cannot be read as {wanted}")
    raise ValueError(f"`format: {form}` cannot give {wanted}")


def _parse_json(text: str, wanted: str) -> Any:
    def number(digits: str) -> int | float:
        return _number(float(digits))

    try:
        value = json.loads(text, parse_float=number, parse_constant=number)
        # Half of a surrogate pair is valid JSON, but could never be written out again.
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise ValueError("the string is not JSON") from None
    if not isinstance(value, dict if wanted == "object" else list):
        raise ValueError(f"the JSON holds {describe(value)}, not an {wanted}")
    return value


def _number(number: float) -> int | float:
    if not math.isfinite(number):
        raise ValueError("the number is too large")
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _int64(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise ValueError("the number is too large")
    return number


def _limit(length: int) -> None:
    if length > MAX_TEXT:
        raise ValueError(f"the text would be longer than the limit of {MAX_TEXT:,} characters")
