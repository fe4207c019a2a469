"""`toYaml` and `fromYaml`, as Go's yaml.v3 has them.

The layout matters as well as the meaning: templates indent the text, hash it and embed it in strings.
"""

import json
import re
from typing import Any

from trueup.compose.functions import yaml_stream
from trueup.compose.functions.go_templating.values import show

_BOOLEANS = ("true", "True", "TRUE", "false", "False", "FALSE")
# What some reader would take for a time, a base-60 number, infinity or a merge.
_AMBIGUOUS = re.compile(
    r"\d{4}-\d\d?-\d\d?([Tt ]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[-+]\d\d:\d\d)?)?"
    r"|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?|[-+]?\.(inf|Inf|INF|nan|NaN|NAN)|<<"
)
_NOT_PLAIN = re.compile(r"""^([ #,\[\]{}&*!|>'"%@`]|[-?:]( |$)|---|\.\.\.)|: | #|[: ]$""")
_UNPRINTABLE = re.compile("[^\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]")


def load(text: str) -> Any:
    documents = yaml_stream.read(text, _scalar)
    return documents[0][1] if documents else None


def _scalar(text: str) -> Any:
    value = yaml_stream.as_kubernetes(text)
    if isinstance(value, bool):
        return value if text in _BOOLEANS else text
    return float(value) if isinstance(value, int) and "." in text else value


def dump(value: object) -> str:
    return _node(value, 0, 4) + "\n"


def _node(value: object, indent: int, text_indent: int) -> str:
    """The text of a value whose first line is already indented."""
    if isinstance(value, bytes):
        value = list(value)
    if isinstance(value, dict) and value:
        lines = [_entry(name, value[name], indent) for name in sorted(value, key=_natural)]
    elif isinstance(value, list) and value:
        lines = ["- " + _node(item, indent + 2, indent + 2) for item in value]
    elif isinstance(value, dict | list):
        return "{}" if isinstance(value, dict) else "[]"
    elif isinstance(value, str):
        return _string(value, text_indent)
    else:
        return "null" if value is None else show(value)
    return ("\n" + " " * indent).join(lines)


def _entry(name: str, value: object, indent: int) -> str:
    inner = (indent // 4 + 1) * 4
    nested = isinstance(value, dict | list | bytes) and value
    key = _quoted(name) if "\n" in name else _string(name, inner)
    return key + (":\n" + " " * inner if nested else ": ") + _node(value, inner, inner)


def _natural(name: str) -> list[tuple[int, int, str]]:
    """Signs come before numbers, which are in numerical order, and those before letters."""
    return [
        (1, int(part), part) if part.isdecimal() else (2 if part.isalpha() else 0, 0, part)
        for part in re.findall(r"\d{1,18}|.", name, re.DOTALL)
    ]


def _string(text: str, indent: int) -> str:
    if _UNPRINTABLE.search(text) or " \n" in text:
        return _quoted(text)
    if "\n" in text:
        return _quoted(text) if text.endswith(" ") or text[0] in " \t\n" else _literal(text, indent)
    if "\t" in text or _AMBIGUOUS.fullmatch(text) or not isinstance(yaml_stream.as_kubernetes(text), str):
        return _quoted(text)
    return "'" + text.replace("'", "''") + "'" if _NOT_PLAIN.search(text) else text


def _quoted(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\U{code:08X}" if code > 0xFFFF else f"\\u{code:04X}"

    return _UNPRINTABLE.sub(escape, json.dumps(text, ensure_ascii=False))


def _literal(text: str, indent: int) -> str:
    header = "|+" if text.endswith("\n\n") else "|" if text.endswith("\n") else "|-"
    lines = text.removesuffix("\n").split("\n")
    return "\n".join([header, *(" " * indent + line if line else "" for line in lines)])
