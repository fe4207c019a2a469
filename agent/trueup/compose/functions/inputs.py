"""What the inputs of the built-in functions have in common."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Generic, TypeVar

import re2
from pydantic import AfterValidator, Field

from trueup.compose import fieldpaths
from trueup.compose.protocol import Fatal, Function, Request, Response
from trueup.manifests.forms import Form, Misfilled, fill
from trueup.manifests.plain import Json
from trueup.sdk import Path


@lru_cache(maxsize=256)
def regexp(pattern: str) -> Any:
    """RE2 has Go's syntax, and takes time in proportion to the text whatever the pattern is."""
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 1 << 20
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ValueError(f"is not a regular expression as Go reads them: {cause}") from None


def _field_path(text: str) -> str:
    fieldpaths.parse(text)
    return text


def _regexp(text: str) -> str:
    regexp(text)
    return text


Word = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=0)]
FieldPath = Annotated[str, AfterValidator(_field_path)]
Regexp = Annotated[str, AfterValidator(_regexp)]


class Input(Form):
    """An input is written like a Kubernetes object."""

    api_version: str = ""
    kind: str = ""
    metadata: Json = Field(default_factory=dict)


_I = TypeVar("_I", bound=Input)


class FormFunction(Function, Generic[_I]):
    """A function whose input is described by a form."""

    form: type[_I]
    form_context: Any = None

    def run(self, request: Request) -> Response:
        try:
            given = _filled(type(self), _Same(request.input))
        except Misfilled as misfilled:
            path, message = misfilled.mistakes[0]
            raise Fatal(message, path) from None
        return self.respond(request, given)

    def check(self, step_input: Json) -> Iterable[tuple[Path, str]]:
        try:
            fill(self.form, step_input, context=self.form_context)
        except Misfilled as misfilled:
            return misfilled.mistakes
        return ()

    @abstractmethod
    def respond(self, request: Request, given: _I) -> Response: ...


@dataclass(frozen=True, eq=False)
class _Same:
    """A step's input as a key. Every claim of one Composition passes the very same object."""

    value: Json

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


@lru_cache(maxsize=64)
def _filled(function: type[FormFunction[Any]], step_input: _Same) -> Any:
    return fill(function.form, step_input.value, context=function.form_context)
