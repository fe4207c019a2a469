"""A step's input: which template to run, and how."""

from dataclasses import dataclass
from typing import Any

from trueup.compose.functions.program_input import Fields
from trueup.compose.protocol import ENVIRONMENT, Fatal
from trueup.manifests.plain import Json
from trueup.sdk import Path

_SEPARATOR = "\n---\n"
_OPTIONS = {f"missingkey={mode}": mode for mode in ("default", "invalid", "zero", "error")}
_FIELDS = (
    "apiVersion",
    "kind",
    "metadata",
    "source",
    "inline",
    "fileSystem",
    "environment",
    "delims",
    "options",
    "ttl",
)


@dataclass(frozen=True, kw_only=True)
class Source:
    parts: tuple[tuple[Path, str], ...]
    """The texts that are joined into one template. None yet, if the environment is not known."""
    delimiters: tuple[str, str]
    missing_key: str
    environment_key: str = ""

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


def read(step_input: Json, context: Json | None) -> Source:
    fields = Fields(step_input, (), _FIELDS)
    delims = fields.section("delims", ("left", "right"))
    both = delims.has("left") and delims.has("right")
    left, right = (delims.text("left"), delims.text("right")) if both else ("", "")
    missing_key = "default"
    for index, option in enumerate(fields.texts("options")):
        if option not in _OPTIONS:
            raise Fatal(f"unknown option {option!r}; use one of {', '.join(_OPTIONS)}", ("options", index))
        missing_key = _OPTIONS[option]

    key = ""
    match fields.text("source"):
        case "Inline":
            parts = _inline(fields.section("inline", ("template", "templates")))
        case "Environment":
            key = fields.section("environment", ("key",)).required_text("key")
            parts = () if context is None else _from_environment(key, context.get(ENVIRONMENT))
        case "FileSystem":
            message = "source: FileSystem reads the function's own image, and there is none here; use Inline"
            raise Fatal(message, ("source",))
        case _:
            raise Fatal("source must be Inline or Environment", ("source",))
    return Source(
        parts=parts, delimiters=(left or "{{", right or "}}"), missing_key=missing_key, environment_key=key
    )


def _inline(inline: Fields) -> tuple[tuple[Path, str], ...]:
    one, several = inline.text("template"), inline.texts("templates")
    if bool(one) == bool(several):
        raise Fatal("give either inline.template or inline.templates", ("inline",))
    if one:
        return ((("inline", "template"), one),)
    return tuple((("inline", "templates", index), text) for index, text in enumerate(several))


def _from_environment(key: str, environment: Any) -> tuple[tuple[Path, str], ...]:
    path = ("environment", "key")
    if not isinstance(environment, dict):
        raise Fatal("there is no environment to take the template from; an earlier step must load one", path)
    if not isinstance(environment.get(key), str):
        raise Fatal(f"the environment has no text under the key {key!r}", path)
    return ((path, environment[key]),)
