"""Keeping secrets out of what OpenTofu says. It hides only what a module declares as sensitive."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from trueup import sdk
from trueup_tofu.workspace.config import Setup
from trueup_tofu.workspace.fields import WorkspaceFields

HIDDEN = "(secret)"

# As the engine has it: a shorter value would mask ordinary words.
_SHORTEST = 4
_KEY = re.compile(r"[A-Za-z0-9+/]{20,}")


@dataclass(frozen=True, kw_only=True)
class Secrets:
    texts: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()
    """The names of those that are filled from a secret."""

    @classmethod
    def given(cls, setup: Setup, resource: sdk.Resource[WorkspaceFields], inherited: Iterable[str]) -> Self:
        fields, secrets = resource.fields, resource.secrets
        var_files = [text for path, text in secrets.items() if path.startswith("varFiles[")]
        var_files += [text for name, text in setup.credentials.items() if ".tfvars" in name]
        variables = {name for text in var_files for name in _names_in(text)}
        for index, var in enumerate(fields.vars or ()):
            variables |= {var.key or ""} if f"vars[{index}].value" in secrets else set()
        for index, env in enumerate(fields.env or ()):
            if env.secret_key_ref or f"env[{index}].value" in secrets:
                variables.add((env.name or "").removeprefix("TF_VAR_"))
        variables.update(re.split(r"[.\[]", path)[1] for path in secrets if path.startswith("varmap."))

        whole = [*secrets.values(), *setup.credentials.values(), *inherited]
        parts = [key for text in whole for key in _KEY.findall(text)]
        parts += [value for text in var_files for value in _values_in(text)]
        return cls(variables=frozenset(variables)).with_texts([*whole, *parts])

    def with_texts(self, texts: Iterable[str]) -> Self:
        return replace(self, texts=self.texts | {it for it in texts if len(it) >= _SHORTEST})

    def are_in(self, value: Any) -> bool:
        return any(secret in text for text in texts_in(value, keys=True) for secret in self.texts)

    def masked(self, text: str) -> str:
        forms = {form for it in self.texts for form in (it, json.dumps(it)[1:-1], " ".join(it.split()))}
        for form in sorted(filter(None, forms), key=len, reverse=True):
            text = text.replace(form, HIDDEN)
        return text


def texts_in(value: Any, *, keys: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from value if keys else ()
        yield from texts_in(list(value.values()), keys=keys)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, keys=keys)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def marked_texts(value: Any, marks: Any) -> Iterator[str]:
    """`marks` has the shape of `value`, with true for each part that is sensitive."""
    if marks is True:
        yield from texts_in(value)
    elif isinstance(marks, dict | list):
        for step, inner in marks.items() if isinstance(marks, dict) else enumerate(marks):
            yield from marked_texts(sdk.get_path(value, (step,)), inner)


def _names_in(var_file: str) -> Iterable[str]:
    """And some more, which does no harm."""
    return re.findall(r'([\w-]+)"?\s*[=:]', var_file)


def _values_in(var_file: str) -> Iterable[str]:
    with suppress(ValueError):
        return list(texts_in(json.loads(var_file)))
    quoted = re.findall(r'"((?:[^"\\\n]|\\.)*)"', var_file)
    heredocs = re.findall(r"<<-?(\w+)\n(.*?)\n\s*\1", var_file, re.DOTALL)
    return [*quoted, *(line.strip() for _, text in heredocs for line in text.splitlines())]
