"""The functions that Kubernetes adds to CEL. A ValueError makes the expression fail.

The runtime cannot carry values of our own types, so a quantity, URL, address or block is its canonical text.
"""

import ipaddress
import re
from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from trueup.manifests.openapi import formats, patterns

_EXACT = Context(prec=200)
_QUANTITY = re.compile(
    r"([-+]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))(?:[eE]([-+]?\d\d?)|([KMGTPE]i|[numkMGTPE]))?"
)
_POWERS = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}


def _amount(value: str | int) -> Decimal:
    parts = _QUANTITY.fullmatch(str(value))
    if not parts:
        raise ValueError(f"{value!r} is not a quantity")
    number, exponent, suffix = Decimal(parts[1]), parts[2], parts[3] or ""
    if suffix.endswith("i"):
        return _EXACT.multiply(number, 1024 ** ("KMGTPE".index(suffix[0]) + 1))
    return number.scaleb(int(exponent or _POWERS.get(suffix, 0)), _EXACT)


def _quantity(amount: Decimal) -> str:
    return f"{amount.normalize(_EXACT):f}"


def _whole(text: str) -> int:
    amount = _amount(text)
    if amount != int(amount) or abs(amount) >= 2**63:
        raise ValueError(f"{text} is not a whole number of 64 bits")
    return int(amount)


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(text)
    if "%" in text or getattr(address, "ipv4_mapped", None):
        raise ValueError(f"{text!r} has a zone, or is an IPv4 address mapped to IPv6")
    return address


def _block(text: str) -> Any:
    address, _, length = text.partition("/")
    if not length.isdigit():
        raise ValueError(f"{text!r} is not a CIDR block")
    return ipaddress.ip_interface(f"{_address(address)}/{length}")


def _contains_block(outer: str, inner: str) -> bool:
    large, small = _block(outer).network, _block(inner).network
    return bool(large.version == small.version and small.subnet_of(large))


def _is_global_unicast(text: str) -> bool:
    it = _address(text)
    special = it.is_unspecified or it.is_loopback or it.is_multicast or it.is_link_local
    return not special and text != "255.255.255.255"


def _is_link_local_multicast(text: str) -> bool:
    it = _address(text).packed
    return it[:3] == b"\xe0\0\0" if len(it) == 4 else it[0] == 0xFF and it[1] & 0xF == 2


def _url(text: str) -> str:
    if problem := formats.problem("uri", text):
        raise ValueError(f"a URL {problem}")
    return text


def _host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def _port(url: str) -> str:
    return found[1] if (found := re.search(r":(\d*)$", _host(url))) else ""


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    found = [match.group() for match in patterns.compiled(pattern).finditer(text)]
    return found if most < 0 else found[:most]


def _index(within: str | list[Any], item: Any, start: int = 0) -> int:
    if isinstance(within, str):
        return within.find(item, start)
    return within.index(item) if item in within else -1


def _last_index(within: str | list[Any], item: Any, start: int | None = None) -> int:
    if isinstance(within, str):
        return within.rfind(item, 0, None if start is None else start + len(item))
    return len(within) - 1 - within[::-1].index(item) if item in within else -1


def _succeeds(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def test(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return test


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "list.isSorted() bool": lambda items: items == sorted(items),
    "list.sum() dyn": lambda items: sum(items[1:], items[0]) if items else 0,
    "list.min() dyn": min,
    "list.max() dyn": max,
    "list.indexOf_(any) int": _index,
    "list.lastIndexOf_(any) int": _last_index,
    "list.pairs_() list": lambda items: [list(pair) for pair in enumerate(items)],
    "map.pairs_() list": lambda items: [list(pair) for pair in items.items()],
    "string.indexOf_(string) int": _index,
    "string.indexOf_(string,int) int": _index,
    "string.lastIndexOf_(string) int": _last_index,
    "string.lastIndexOf_(string,int) int": _last_index,
    "sets.contains(list,list) bool": lambda large, small: all(it in large for it in small),
    "sets.equivalent(list,list) bool": lambda a, b: all(it in b for it in a) and all(it in a for it in b),
    "sets.intersects(list,list) bool": lambda a, b: any(it in b for it in a),
    "string.find(string) string": lambda text, pattern: "".join(_find_all(text, pattern, 1)),
    "string.findAll(string) list": _find_all,
    "string.findAll(string,int) list": _find_all,
    "quantity(string) string": lambda text: _quantity(_amount(text)),
    "isQuantity(string) bool": _succeeds(_amount),
    "string.isInteger() bool": _succeeds(_whole),
    "string.asInteger() int": _whole,
    "string.asApproximateFloat() double": lambda text: float(_amount(text)),
    "string.sign() int": lambda text: int(_amount(text).compare(0)),
    "string.add(any) string": lambda a, b: _quantity(_EXACT.add(_amount(a), _amount(b))),
    "string.sub(any) string": lambda a, b: _quantity(_EXACT.subtract(_amount(a), _amount(b))),
    "string.compareTo(string) int": lambda a, b: int(_amount(a).compare(_amount(b))),
    "string.isGreaterThan(string) bool": lambda a, b: _amount(a) > _amount(b),
    "string.isLessThan(string) bool": lambda a, b: _amount(a) < _amount(b),
    "url(string) string": _url,
    "isURL(string) bool": _succeeds(_url),
    "string.getScheme() string": lambda url: urlsplit(url).scheme,
    "string.getHost() string": _host,
    "string.getHostname() string": lambda url: _host(url).removesuffix(f":{_port(url)}").strip("[]"),
    "string.getPort() string": _port,
    "string.getEscapedPath() string": lambda url: quote(urlsplit(url).path, safe="/%$&+,:;=@"),
    "string.getQuery() map": lambda url: parse_qs(urlsplit(url).query, keep_blank_values=True),
    "ip(string) string": lambda text: str(_address(text)),
    "isIP(string) bool": _succeeds(_address),
    "ip.isCanonical(string) bool": lambda text: str(_address(text)) == text,
    "string.family() int": lambda text: _address(text).version,
    "string.isUnspecified() bool": lambda text: _address(text).is_unspecified,
    "string.isLoopback() bool": lambda text: _address(text).is_loopback,
    "string.isLinkLocalUnicast() bool": lambda text: _address(text).is_link_local,
    "string.isLinkLocalMulticast() bool": _is_link_local_multicast,
    "string.isGlobalUnicast() bool": _is_global_unicast,
    "cidr(string) string": lambda text: str(_block(text)),
    "isCIDR(string) bool": _succeeds(_block),
    "string.containsIP(string) bool": lambda block, text: _address(text) in _block(block).network,
    "string.containsCIDR(string) bool": _contains_block,
    "string.ip() string": lambda block: str(_block(block).ip),
    "string.masked() string": lambda block: str(_block(block).network),
    "string.prefixLength() int": lambda block: _block(block).network.prefixlen,
}
"""By signature. A name that starts with a type is a method of that type."""
