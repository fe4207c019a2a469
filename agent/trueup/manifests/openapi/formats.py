"""The formats of strings that Kubernetes checks. It lets any other format pass, and so does Trueup."""

import base64
import ipaddress
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from email.utils import parseaddr
from urllib.parse import urlsplit

_SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "µs": 1e-6,
    "ms": 1e-3,
    "s": 1,
    "m": 60,
    "h": 3600,
    "d": 86400,
    "w": 604800,
}
_SPAN = r"(\d{1,18}(?:\.\d{1,18})?) ?(ns|us|µs|ms|s|m|h|d|w)"
_LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_UUID = "(?i)[0-9a-f]{{8}}-?[0-9a-f]{{4}}-?{}[0-9a-f]{{3}}-?{}[0-9a-f]{{3}}-?[0-9a-f]{{12}}"
_BYTE = r"\s*(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\s*"


def _like(pattern: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(text)
        return text

    return parse


def _date(text: str) -> datetime:
    return datetime.fromisoformat(f"{date.fromisoformat(_like(r'[0-9]{4}-..-..')(text))}T00:00:00Z")


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(_like(r".{10}T\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)")(text.upper()))


def _duration(text: str) -> timedelta:
    spans = re.findall(_SPAN, _like(f"0|[-+]?({_SPAN} ?)+")(text))
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in spans)
    if seconds >= 2**63 / 1e9:
        raise ValueError(text)
    return timedelta(seconds=-seconds if text.startswith("-") else seconds)


def _uri(text: str) -> str:
    parts = urlsplit(text)
    if not (parts.scheme or text.startswith("/")) or " " in parts.netloc or not text.isprintable():
        raise ValueError(text)
    return text


def _cidr(text: str) -> object:
    return ipaddress.ip_network(_like(r"[^/%]+/\d+")(text), strict=False)


def _email(text: str) -> str:
    return _like(r"[^@\s]+@[^@\s]+")(parseaddr(text[:1000])[1])


FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "bsonobjectid": ("24 hexadecimal digits", _like("[0-9a-fA-F]{24}")),
    "byte": ("base64", lambda text: base64.b64decode(text, validate=True)),
    "cidr": ("a CIDR block, such as 10.0.0.0/16", _cidr),
    "date": ("a date, such as 2030-01-31", _date),
    "datetime": ("a date and time, such as 2030-01-31T12:00:00Z", _moment),
    "duration": ("a duration, such as 1h30m", _duration),
    "email": ("an email address", _email),
    "hexcolor": ("a colour, such as #ff8800", _like("#?([0-9a-fA-F]{3}){1,2}")),
    "hostname": ("a host name", _like(rf"(?i)(?=.{{1,255}}$){_LABEL}(\.{_LABEL})*")),
    "ipv4": ("an IPv4 address", ipaddress.IPv4Address),
    "ipv6": ("an IPv6 address", ipaddress.IPv6Address),
    "k8slongname": ("a lower-case DNS name", _like(rf"(?=.{{1,253}}$){_LABEL}(\.{_LABEL})*")),
    "k8sshortname": ("a lower-case DNS label", _like(_LABEL)),
    "mac": (
        "a MAC address",
        _like(r"(?i)[0-9a-f]{2}([-:][0-9a-f]{2}){5,19}|[0-9a-f]{4}(\.[0-9a-f]{4}){2,9}"),
    ),
    "rgbcolor": ("a colour, such as rgb(255, 136, 0)", _like(rf"rgb\({_BYTE},{_BYTE},{_BYTE}\)")),
    "uri": ("a URI", _uri),
    "uuid": ("a UUID", _like(_UUID.format("[0-9a-f]", "[0-9a-f]"))),
    "uuid3": ("a UUID of version 3", _like(_UUID.format("3", "[0-9a-f]"))),
    "uuid4": ("a UUID of version 4", _like(_UUID.format("4", "[89ab]"))),
    "uuid5": ("a UUID of version 5", _like(_UUID.format("5", "[89ab]"))),
}
"""By the name without its hyphens: what to call the format, and a parser that raises ValueError."""


def problem(name: str, text: str) -> str | None:
    described, parse = FORMATS.get(name.replace("-", ""), ("", str))
    try:
        parse(text)
    except ValueError:
        return f"must be {described}, not {text[:40]!r}"
    return None
