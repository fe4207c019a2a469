"""Reading a kind that holds a whole object. It finds its differences itself, so it is given real values.

Safety rule 10 is then kept on the way back, in what it has found and in what it says has to change.
"""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trueup.compose.observed import texts_in
from trueup.manifests.objects import SECRET_PLACEHOLDER
from trueup.manifests.resolve import merge
from trueup.plan.facts import Facts
from trueup.plan.ownership import marks
from trueup.sdk import FieldChange, Found, Path, Reading, Resource, get_path, with_path
from trueup.secrets.masking import Masker

_UNSHOWN = "(hidden)"


def for_reading(facts: Facts, mask: Masker, *, trusted: bool) -> Resource[Any]:
    manifest, values, tags = facts.manifest, facts.values, facts.kind.schema.tags_path
    for path, real in facts.revealed.items():
        _teach(mask, real, get_path(values, path))
        values = with_path(values, path, real)
    if tags and facts.owner:
        values = merge(values, with_path({}, tags, marks(facts.owner, manifest.key)))
    rests = manifest.only_observes or manifest.paused or facts.observe_only
    reading = Reading(
        applied=facts.record.values if facts.record else None,
        trusted=trusted,
        may_write=trusted and not rests,
    )
    return replace(facts.resource, values=values, reading=reading)


def concealed(facts: Facts, found: Found, mask: Masker, *, trusted: bool) -> Found:
    current = {it.path for it in facts.manifest.concealed}
    # The cluster keeps a secret until it is overwritten, however the Composition has changed.
    former = {it.path for it in facts.record.concealed} - current if facts.record else set()
    if not current and not former:
        return found

    applied = facts.record.values if facts.record else {}
    values, changes = found.values, {it.path: it for it in found.changes or ()}
    for path in sorted(current | former, key=len, reverse=True):
        shown = get_path(facts.values, path)
        if get_path(values, path) is not None:
            values = with_path(values, path, shown if path in current else SECRET_PLACEHOLDER)
        # "No change" would tell a stranger that a guess was right.
        is_guess = path not in facts.revealed and not trusted and shown != get_path(applied, path)
        is_lacking = path in current and path not in facts.revealed
        inner = _under(changes, path)
        if inner or is_lacking or (is_guess and shown is not None):
            is_new = any(it.path == path and it.old is None for it in inner)
            changes = {at: it for at, it in changes.items() if it not in inner}
            changes[path] = FieldChange(
                path=path,
                old=None if is_new else _UNSHOWN,
                new=shown,
                immutable=any(it.immutable for it in inner),
            )
        changes = {at: _around(it, path, shown) for at, it in changes.items()}

    status = (*next(iter(current | former))[:1], "status")
    if get_path(values, status):
        values = with_path(values, status, _masked(get_path(values, status), mask))
    hushed = tuple(replace(it, old=_masked(it.old, mask)) for it in changes.values())
    return replace(found, values=values, changes=hushed, state=mask(found.state))


def _under(changes: dict[Path, FieldChange], path: Path) -> list[FieldChange]:
    return [it for at, it in changes.items() if at[: len(path)] == path]


def _around(change: FieldChange, path: Path, shown: Any) -> FieldChange:
    """A change to a whole block that has the secret in it."""
    rest = path[len(change.path) :]
    if not rest or path[: len(change.path)] != change.path:
        return change

    def hidden(value: Any, word: Any) -> Any:
        return value if get_path(value, rest) is None else with_path(value, rest, word)

    return replace(change, old=hidden(change.old, _UNSHOWN), new=hidden(change.new, shown))


def _teach(mask: Masker, real: Any, shown: Any) -> None:
    """A list is concealed whole, and an error or a status may quote one value of it."""
    for text in set(texts_in(real)) - set(texts_in(shown)):
        for form in _forms(text):
            mask.learn(form)


def _forms(text: str) -> Iterator[str]:
    yield text
    with suppress(ValueError):
        yield b64decode(text, validate=True).decode()


def _masked(value: Any, mask: Masker) -> Any:
    if isinstance(value, dict):
        return {name: _masked(item, mask) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value
