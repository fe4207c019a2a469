"""Which object is meant."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from trueup.sdk import Values

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_FORMS = {
    "apiVersion": (re.compile(rf"({_LABEL}(\.{_LABEL})*/)?v[0-9][a-z0-9]*"), "must read like apps/v1"),
    "kind": (re.compile(r"[A-Za-z][-A-Za-z0-9]*"), "must read like ConfigMap"),
    "namespace": (re.compile(f"({_LABEL})?"), "may have only lower-case letters, digits and `-`"),
    "name": (re.compile(r"(?!\.\.?$)[^/%\s]{1,253}"), "may not be empty, nor have `/`, `%` or a space"),
}


class Address(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, manifest: Values) -> "Address":
        metadata = manifest["metadata"]
        return cls(manifest["apiVersion"], manifest["kind"], metadata.get("namespace", ""), metadata["name"])

    @property
    def type(self) -> str:
        """As kubectl takes it. The version is no part of it, since each shows the same objects."""
        group = self.api_version.rpartition("/")[0]
        return f"{self.kind}.{group}" if group else self.kind

    def mistakes(self) -> Iterator[tuple[str, str]]:
        """Each part goes into a URL."""
        for (field, (form, rule)), value in zip(_FORMS.items(), self, strict=True):
            if not form.fullmatch(value):
                yield field, f"{rule}, not {value!r}"

    def __str__(self) -> str:
        return "/".join(filter(None, (self.type, self.namespace, self.name)))
