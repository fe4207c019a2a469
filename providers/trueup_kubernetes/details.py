"""An Object's `connectionDetails`."""

import json
import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from trueup.sdk import Rejected, Values, get_path, parse_path
from trueup_kubernetes.address import Address

if TYPE_CHECKING:
    from trueup_kubernetes.cluster import Cluster

_KEY = re.compile(r"(?!\.$|\.\.)[-._a-zA-Z0-9]{1,253}")


def mistakes(details: Sequence[Values]) -> Iterator[str]:
    keys = [it["toConnectionSecretKey"] for it in details]
    for key, detail in zip(keys, details, strict=True):
        yield from (f"the {field} for {key!r} {rule}" for field, rule in _address(detail).mistakes())
        if not _KEY.fullmatch(key):
            yield f"the key {key!r} may have only letters, digits and -_."
        if keys.count(key) > 1:
            yield f"the key {key!r} is given twice"
        if detail.get("namespace") == "trueup-system":
            yield "trueup-system is Trueup's own, and nothing is read from it"
        try:
            parse_path(detail["fieldPath"])
        except ValueError as error:
            yield f"the fieldPath {error}"


def collect(cluster: "Cluster", details: Sequence[Values]) -> tuple[dict[str, str], str]:
    """The values that are there, and what it is waiting for."""
    objects = {address: cluster.get(address) for address in sources(details)}
    values, missing = {}, ""
    for detail in details:
        address, path = _address(detail), parse_path(detail["fieldPath"])
        value, subject = get_path(objects[address], path), f"{detail['fieldPath']} of {address}"
        if value is None:
            missing = missing or f"its connection secret waits for {subject}"
            continue
        if address.type == "Secret" and path[0] == "data" and isinstance(value, str):
            try:
                value = b64decode(value).decode()
            except ValueError:
                raise Rejected(
                    f"{subject} is not UTF-8 text, which is all that the secret store takes"
                ) from None
        values[detail["toConnectionSecretKey"]] = value if isinstance(value, str) else json.dumps(value)
    return values, missing


def sources(details: Sequence[Values]) -> list[Address]:
    return list(dict.fromkeys(map(_address, details)))


def _address(detail: Values) -> Address:
    return Address(detail["apiVersion"], detail["kind"], detail.get("namespace", ""), detail["name"])
