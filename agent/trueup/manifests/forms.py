"""Checking plain JSON against a model, with each mistake named by its path.

Unlike `FieldReader`, this takes values that already have their types, and lets parts of them be free-form.
"""

from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from trueup.sdk import Path, format_path
from trueup.spelling import did_you_mean

_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "a block of fields",
    "int_type": "a whole number",
    "list_type": "a list",
    "model_type": "a block of fields",
    "string_type": "a string",
}


class Mistake(ValueError):
    """Raised by a form's validator, about the field at `path` within it."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


class Form(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, defer_build=True, extra="forbid", frozen=True, strict=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}

    def need(self, field: str, when: str) -> None:
        if getattr(self, field) is None:
            raise Mistake(f"is required {when}", to_camel(field))


class Misfilled(Exception):
    def __init__(self, mistakes: list[tuple[Path, str]]) -> None:
        super().__init__(mistakes[0][1])
        self.mistakes = mistakes
        """Each message begins with, or holds, its path."""


F = TypeVar("F", bound=Form)


def fill(form: type[F], given: Any, root: Path = (), context: Any = None) -> F:
    """Raises `Misfilled`. `root` is where `given` stands in its document."""
    try:
        return form.model_validate(given, context=context)
    except ValidationError as invalid:
        raise Misfilled([_explain(form, error, root) for error in invalid.errors()]) from None


def refuse_repeats(names: list[str | None], *, under: str, field: str) -> None:
    seen = set()
    for index, name in enumerate(names):
        if name is not None and name in seen:
            raise Mistake(f"repeats {name!r}; each needs a name of its own", under, index, field)
        seen.add(name)


def _explain(form: type[Form], error: ErrorDetails, root: Path) -> tuple[Path, str]:
    path, details = (*root, *error["loc"]), error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            hint = did_you_mean(str(path[-1]), _fields_at(form, error["loc"][:-1]))
            return path, f"unknown field {format_path(path)}{hint}"
        case "missing":
            message = "is required"
        case "string_too_short" | "too_short":
            message = "may not be empty"
        case "greater_than_equal":
            message = f"must be at least {details['ge']}"
        case "literal_error":
            choices, typed = details["expected"].replace("'", ""), str(error["input"])[:40]
            hint = did_you_mean(typed, choices.replace(" or ", ", ").split(", "))
            message = f"must be {choices}, not {typed!r}{hint}"
        case "value_error":
            path, message = (*path, *getattr(details["error"], "path", ())), str(details["error"])
        case "string_type" if isinstance(error["input"], int | float):
            message = "must be a string; put it in quotes"
        case other if other in _EXPECTED:
            message = f"must be {_EXPECTED[other]}"
        case _:
            message = f"is not valid: {error['msg']}"
    return path, f"{format_path(path)} {message}".lstrip()


def _fields_at(form: type[Form], path: Path) -> list[str]:
    for step in path:
        if isinstance(step, str):
            field = next(field for field in form.model_fields.values() if field.alias == step)
            form = next(_forms_in(field.annotation))
    return [str(field.alias) for field in form.model_fields.values()]


def _forms_in(annotation: Any) -> Iterator[type[Form]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _forms_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, Form):
        yield annotation
