"""Reads the input of a function that runs a program, and says where it is wrong."""

from collections.abc import Collection
from typing import Any

from trueup.compose.protocol import Fatal
from trueup.manifests.plain import Json
from trueup.sdk import Path
from trueup.spelling import did_you_mean


class Fields:
    def __init__(self, values: object, path: Path, known: Collection[str]) -> None:
        if not isinstance(values, dict):
            raise Fatal("this must be a mapping", path)
        for name in values:
            if name not in known:
                raise Fatal(f"unknown field {name!r}{did_you_mean(name, known)}", (*path, name))
        self._values = values
        self.path = path

    def has(self, name: str) -> bool:
        return self._values.get(name) is not None

    def section(self, name: str, known: Collection[str]) -> "Fields":
        return Fields(self.mapping(name), (*self.path, name), known)

    def sections(self, name: str, known: Collection[str]) -> list["Fields"]:
        items = self._typed(name, list, "a list")
        return [Fields(item, (*self.path, name, index), known) for index, item in enumerate(items)]

    def mapping(self, name: str) -> Json:
        return dict(self._typed(name, dict, "a mapping"))

    def flag(self, name: str) -> bool:
        return bool(self._typed(name, bool, "true or false"))

    def text(self, name: str) -> str:
        return str(self._typed(name, str, "a string"))

    def required_text(self, name: str) -> str:
        if not self.text(name):
            raise Fatal(f"{'.'.join(map(str, (*self.path, name)))} is required", self.path)
        return self.text(name)

    def texts(self, name: str) -> list[str]:
        items = self._typed(name, list, "a list of strings")
        if not all(isinstance(item, str) for item in items):
            raise Fatal(f"{name} must be a list of strings", (*self.path, name))
        return list(items)

    def _typed(self, name: str, python: type, words: str) -> Any:
        if not self.has(name):
            return python()
        if not isinstance(self._values[name], python):
            raise Fatal(f"{name} must be {words}", (*self.path, name))
        return self._values[name]
