"""Values as Go prints them: `fmt.Sprintf` and `json.Marshal`.

Formatting never fails in Go; a mismatch is written into the output. Unlike there, a whole number suits both
`%d` and `%f`, since Compositions are written for either, depending on how the number reached the function.
"""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

MAX_WIDTH = 1024

_DIRECTIVE = re.compile(
    r"%(?P<flags>[-+# 0]*)(?:\[(?P<early>[0-9]{1,9})\])?(?P<width>[0-9]*)(?:\.(?P<precision>[0-9]*))?"
    r"(?:\[(?P<late>[0-9]{1,9})\])?(?P<verb>.?)",
    re.DOTALL,
)
_TYPES = {
    str: "string",
    bool: "bool",
    int: "int64",
    float: "float64",
    list: "[]interface {}",
    dict: "map[string]interface {}",
}
_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))
_BASES = {"d": "", "v": "", "b": "0b", "o": "0", "O": "0o", "x": "0x", "X": "0X"}


class _Spec(NamedTuple):
    verb: str = "v"
    flags: str = ""
    width: int = 0
    precision: int | None = None


def sprintf(template: str, arguments: Sequence[Any], limit: int) -> str:
    """Raises ValueError if the text would be longer than `limit`."""
    following, reordered, length = 0, False, 0

    def fill(directive: re.Match[str]) -> str:
        nonlocal following, reordered, length
        spec = _spec(directive)
        if spec.verb in ("%", ""):
            return spec.verb or "%!(NOVERB)"
        if index := directive["late"] or directive["early"]:
            reordered = True
            if not 1 <= int(index) <= len(arguments):
                return f"%!{spec.verb}(BADINDEX)"
            following = int(index) - 1
        if following >= len(arguments):
            return f"%!{spec.verb}(MISSING)"
        argument, following = arguments[following], following + 1
        # A width applies to each member of a list, so it is weighed before anything is padded.
        padding = max(spec.width, spec.precision or 0) * _members(argument)
        text = _value(argument, spec) if padding <= limit else ""
        length += len(text)
        if max(length, padding) > limit:
            raise ValueError(f"the text would be longer than the limit of {limit:,} characters")
        return text

    text = _DIRECTIVE.sub(fill, template)
    if following < len(arguments) and not reordered:
        text += f"%!(EXTRA {', '.join(_typed(extra) for extra in arguments[following:])})"
    return text


def as_text(value: Any) -> str:
    """As `%v`."""
    return _value(value, _Spec())


def as_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{as_json(key)}:{as_json(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_json, value)) + "]"
    if isinstance(value, float):
        return (
            positional(value) if value == 0 or 1e-6 <= abs(value) < 1e21 else repr(value).replace("e-0", "e-")
        )
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[<>&\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


def positional(number: float) -> str:
    """The shortest digits that read back as the same number, with no exponent."""
    return format(Decimal(repr(number)).normalize(), "f")


def _spec(directive: re.Match[str]) -> _Spec:
    width, precision = directive["width"], directive["precision"]
    if any(len(it) > 9 or int(it) > MAX_WIDTH for it in (width, precision) if it):
        raise ValueError(f"a width or precision may be {MAX_WIDTH} at most")
    digits = None if precision is None else int(precision or 0)
    return _Spec(directive["verb"], directive["flags"], int(width or 0), digits)


def _value(value: Any, spec: _Spec) -> str:
    if spec.verb == "T":
        return _pad(_TYPES.get(type(value), "<nil>"), spec)
    if isinstance(value, list):
        return "[" + " ".join(_member(item, spec) for item in value) + "]"
    if isinstance(value, dict):
        return "map[" + " ".join(f"{_value(k, spec)}:{_member(value[k], spec)}" for k in sorted(value)) + "]"

    text = None
    if value is None:
        text = _pad("<nil>", spec) if spec.verb == "v" else None
    elif isinstance(value, bool):
        text = _pad(str(value).lower(), spec) if spec.verb in "tv" else None
    elif isinstance(value, str):
        text = _string(value, spec)
    elif spec.verb in "eEfFgG" or (spec.verb == "v" and not _is_whole(value)):
        text = _float(float(value), spec)
    elif _is_whole(value):
        text = _integer(int(value), spec)
    return f"%!{spec.verb}({_typed(value)})" if text is None else text


def _members(value: Any) -> int:
    if isinstance(value, dict):
        return len(value) + sum(map(_members, value.values()))
    return sum(map(_members, value)) if isinstance(value, list) else 1


def _member(value: Any, spec: _Spec) -> str:
    return "<nil>" if value is None else _value(value, spec)


def _is_whole(number: float) -> bool:
    return isinstance(number, int) or (number.is_integer() and abs(number) < 2**63)


def _typed(value: Any) -> str:
    return "<nil>" if value is None else f"{_TYPES[type(value)]}={as_text(value)}"


def _string(text: str, spec: _Spec) -> str | None:
    if spec.verb in "xX":
        digits = text.encode()[: spec.precision].hex()
        return _pad(digits.upper() if spec.verb == "X" else digits, spec)
    text = text[: spec.precision]
    if spec.verb == "q" or (spec.verb == "v" and "#" in spec.flags):
        return _pad('"' + "".join(_escaped(it, "+" in spec.flags) for it in text) + '"', spec)
    return _pad(text, spec) if spec.verb in "sv" else None


def _escaped(character: str, ascii_only: bool) -> str:
    code = ord(character)
    if character in _ESCAPES:
        return "\\" + _ESCAPES[character]
    if character.isprintable() and (code < 0x80 or not ascii_only):
        return character
    return f"\\x{code:02x}" if code < 0x80 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def _integer(number: int, spec: _Spec) -> str | None:
    if spec.verb in "cq":
        character = chr(number) if 0 <= number < 0x110000 and not 0xD800 <= number < 0xE000 else "\ufffd"
        return _pad(character if spec.verb == "c" else f"'{_escaped(character, False)}'", spec)
    if spec.verb == "U":
        return _pad(f"U+{number:04X}", spec)
    if spec.verb not in _BASES:
        return None
    digits = format(abs(number), {"v": "d", "O": "o"}.get(spec.verb, spec.verb)).zfill(spec.precision or 0)
    prefix = _BASES[spec.verb] if "#" in spec.flags or spec.verb == "O" else ""
    if spec.precision is not None:
        spec = spec._replace(flags=spec.flags.replace("0", ""))
    return _signed(number < 0, prefix, digits, spec)


def _float(number: float, spec: _Spec) -> str:
    if spec.verb in "gGv" and spec.precision is None:
        shortest = Decimal(repr(abs(number))).normalize()
        if -4 <= shortest.adjusted() < 6:
            digits = format(shortest, "f")
        else:
            digits = f"{abs(number):.{len(shortest.as_tuple().digits) - 1}{'E' if spec.verb == 'G' else 'e'}}"
    else:
        precision = 6 if spec.precision is None else spec.precision
        digits = f"{abs(number):.{precision}{spec.verb.replace('v', 'g')}}"
    return _signed(number < 0, "", digits, spec)


def _signed(negative: bool, prefix: str, digits: str, spec: _Spec) -> str:
    plus = "+" in spec.flags and spec.verb != "v"
    sign = "-" if negative else "+" if plus else " " if " " in spec.flags else ""
    if "0" in spec.flags and "-" not in spec.flags:
        digits = digits.zfill(spec.width - len(sign))
    return _pad(sign + prefix + digits, spec)


def _pad(text: str, spec: _Spec) -> str:
    if "-" in spec.flags:
        return text.ljust(spec.width)
    return text.rjust(spec.width, "0" if "0" in spec.flags else " ")
