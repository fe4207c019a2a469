"""The `Provider` manifests that switch on a plugin, and what is wrong with a commit's."""

import re
from collections.abc import Collection, Iterable, Iterator

from trueup.catalog import Catalog
from trueup.manifests.fields import FieldReader
from trueup.manifests.objects import Object, Package
from trueup.manifests.problems import Problem

_REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")
_SOURCE = re.compile(r"[a-z0-9][a-z0-9.-]*/[\w][\w-]*/[a-z0-9][a-z0-9-]*", re.ASCII)
_PIN = re.compile(r":\d+\.\d+\.\d+(-[\w.-]+)?(@sha256:[0-9a-f]{64})?", re.ASCII)


def is_plugin(package: str, catalog: Catalog) -> bool:
    """An image and a plugin of a private registry read alike, so there the mirror tells them apart."""
    source = re.split("[:@]", package)[0]
    if source.partition("/")[0] in _REGISTRIES:
        return True
    is_image = source.startswith("xpkg.") or "/provider-" in source
    return not is_image and bool(_SOURCE.fullmatch(source)) and catalog.host.has(source)


def check_pin(reader: FieldReader, package: str) -> bool:
    source = re.split("[:@]", package)[0]
    if _SOURCE.fullmatch(source) and _PIN.fullmatch(package.removeprefix(source)):
        return True
    reader.error(
        ("spec", "package"),
        "must name a plugin by its exact version, as in registry.terraform.io/hashicorp/aws:6.46.0,"
        " with or without @sha256:CHECKSUM after it",
    )
    return False


def plugins_in(objects: Iterable[Object]) -> frozenset[str]:
    return frozenset(it.package for it in objects if isinstance(it, Package) and it.is_plugin)


def unusable(objects: Iterable[Object], on: Collection[str], catalog: Catalog) -> Iterator[Problem]:
    for it in objects:
        if not (isinstance(it, Package) and it.is_plugin):
            continue
        if it.package in catalog.troubles:
            yield Problem(it.location, f"{it.key} cannot be used: {catalog.troubles[it.package]}")
        elif it.package not in on:
            message = f"a pull request runs only the base's plugins, so merge {it.key} before what needs it"
            yield Problem(it.location, message, warning=True)
