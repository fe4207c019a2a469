"""A step's input: which template to run, and how."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from trueup.compose.functions.inputs import Input, Word
from trueup.compose.protocol import ENVIRONMENT, Fatal
from trueup.manifests.forms import Form, Mistake
from trueup.manifests.plain import Json
from trueup.sdk import Path

_SEPARATOR = "\n---\n"
_Option = Literal["missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"]


class _Inline(Form):
    template: str = ""
    templates: list[str] = Field(default_factory=list)


class _Environment(Form):
    key: Word


class _Delims(Form):
    left: str | None = None
    right: str | None = None


class TemplateInput(Input):
    source: Literal["Inline", "Environment", "FileSystem"]
    inline: _Inline = Field(default_factory=_Inline)
    environment: _Environment | None = None
    file_system: Json | None = None
    delims: _Delims = Field(default_factory=_Delims)
    options: list[_Option] = Field(default_factory=list)
    ttl: str | None = None

    @model_validator(mode="after")
    def _has_a_template(self) -> Self:
        if self.source == "FileSystem":
            raise Mistake(
                "FileSystem reads the function's own image, and there is none; use Inline", "source"
            )
        if self.source == "Environment":
            self.need("environment", "when source is Environment")
        elif bool(self.inline.template) == bool(self.inline.templates):
            raise Mistake("needs either template or templates", "inline")
        return self


@dataclass(frozen=True, kw_only=True)
class Source:
    parts: tuple[tuple[Path, str], ...]
    """The texts that are joined into one template."""
    delimiters: tuple[str, str]
    missing_key: str
    environment_key: str | None

    @property
    def text(self) -> str:
        return _SEPARATOR.join(text for _, text in self.parts)

    def locate(self, message: str, line: int | None) -> Fatal:
        """Turns a line of the joined text into a place in the input."""
        if self.environment_key:
            where = f"line {line} of " if line else ""
            return Fatal(f"{where}the environment's {self.environment_key!r}: {message}", self.parts[0][0])
        if line is None:
            return Fatal(message, self.parts[0][0][:2])
        for path, text in self.parts[:-1]:
            length = (text + _SEPARATOR).count("\n")
            if line <= length:
                return Fatal(message, path, line)
            line -= length
        return Fatal(message, self.parts[-1][0], line)


def find(given: TemplateInput, context: Json) -> Source:
    key = given.environment.key if given.environment and given.source == "Environment" else None
    left, right = given.delims.left, given.delims.right
    # Upstream takes them only as a pair.
    if left is None or right is None:
        left = right = ""
    return Source(
        parts=_from_environment(key, context.get(ENVIRONMENT)) if key else _inline(given.inline),
        delimiters=(left or "{{", right or "}}"),
        missing_key=given.options[-1].removeprefix("missingkey=") if given.options else "default",
        environment_key=key,
    )


def _inline(inline: _Inline) -> tuple[tuple[Path, str], ...]:
    if inline.template:
        return ((("inline", "template"), inline.template),)
    return tuple((("inline", "templates", index), text) for index, text in enumerate(inline.templates))


def _from_environment(key: str, environment: object) -> tuple[tuple[Path, str], ...]:
    path = ("environment", "key")
    if not isinstance(environment, dict):
        raise Fatal("there is no environment to take the template from; an earlier step must load one", path)
    if not isinstance(environment.get(key), str):
        raise Fatal(f"the environment has no text under the key {key!r}", path)
    return ((path, environment[key]),)
