"""A step's input: the program, its settings, and what its output is for."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from trueup.compose.functions.inputs import Input, Word
from trueup.manifests.forms import Form, Mistake
from trueup.manifests.plain import Json

PATH = ("spec", "source")

_ELSEWHERE = re.compile(r"([a-z+]+://|git::|git@|\.{0,2}/|(github|gitlab)\.com/|bitbucket\.org/)\S*")


class Config(Form):
    arguments: list[str] = Field(default_factory=list)
    overrides: list[str] = Field(default_factory=list)
    path_selectors: list[str] = Field(default_factory=list)
    settings: list[str] = Field(default_factory=list)
    sort_keys: bool = False
    show_hidden: bool = False
    disable_none: bool = False
    strict_range_check: bool = False
    debug: bool = False
    vendor: bool = False

    @model_validator(mode="after")
    def _honoured(self) -> Self:
        if self.settings:
            raise Mistake("names files, and a program can read none", "settings")
        for index, argument in enumerate(self.arguments):
            if argument.find("=") < 1:
                raise Mistake("must read name=value", "arguments", index)
        return self

    def for_the_library(self) -> Json:
        """`debug` and `vendor` change nothing in the output of a program that has no dependencies."""
        flags = {"sort_keys", "show_hidden", "disable_none", "strict_range_check"}
        return self.model_dump(include=flags | {"overrides"}) | {"path_selector": self.path_selectors}


class _Base(Form):
    name: Word
    base: Json


class Spec(Form):
    source: Word
    target: Literal["Default", "Resources", "PatchDesired", "PatchResources", "XR"] = "Default"
    params: Json = Field(default_factory=dict)
    config: Config = Field(default_factory=Config)
    resources: list[_Base] = Field(default_factory=list)
    dependencies: str = ""
    credentials: Json | None = None
    ttl: str | None = None

    @model_validator(mode="after")
    def _honoured(self) -> Self:
        if _ELSEWHERE.fullmatch(self.source.strip()):
            raise Mistake(
                "must be the program itself; nothing is fetched from OCI, Git, a URL or a path", "source"
            )
        if self.dependencies.strip():
            message = "are not fetched; remove them, and write plain dicts in place of their schemas"
            raise Mistake(message, "dependencies")
        if self.target == "PatchResources" and not self.resources:
            raise Mistake("is required when target is PatchResources", "resources")
        return self


class KclInput(Input):
    spec: Spec
