"""Safety rule 10. What a read returns is stored and shown, so a Secret's values are left out of it."""

from base64 import b64encode
from dataclasses import replace
from typing import Any

from trueup.sdk import FieldChange, Path, Rejected, Values, format_path, get_path, with_path

PLACEHOLDER = "(secret)"
_PLACEHOLDERS = (PLACEHOLDER, b64encode(PLACEHOLDER.encode()).decode())
# Tools keep copies of what they have applied in annotations.
_TELLING = (("data",), ("metadata", "annotations"))


def is_secret(manifest: Values) -> bool:
    return (manifest["apiVersion"], manifest["kind"]) == ("v1", "Secret")


def as_stored(manifest: Values) -> dict[str, Any]:
    """The server would move `stringData` too, but then no key that Git drops would be removed."""
    stored = dict(manifest)
    if is_secret(manifest) and (texts := stored.pop("stringData", None)):
        encoded = {key: b64encode(str(text).encode()).decode() for key, text in texts.items()}
        stored["data"] = stored.get("data", {}) | encoded
    return stored


def shown(live: Values, wanted: Values) -> Any:
    return _hidden(dict(live), (), wanted, PLACEHOLDER) if is_secret(live) else live


def shown_change(change: FieldChange, wanted: Values) -> FieldChange:
    if not is_secret(wanted):
        return change
    old = _hidden(change.old, change.path, wanted, "(hidden)")
    return replace(change, old=old, new=_hidden(change.new, change.path, wanted, PLACEHOLDER))


def refuse_placeholders(value: Any, path: Path = ()) -> None:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            refuse_placeholders(item, (*path, step))
    elif value in _PLACEHOLDERS:
        raise Rejected(
            f"{format_path(path)} is taken from a status, which has only a placeholder for a secret;"
            " pass it on through connectionDetails and a Composition"
        )


def without_others_keys(live: Values, applied: Any) -> Any:
    """For a stranger's plan, in which "no change" would confirm a guess."""
    if not is_secret(live):
        return live
    ours = get_path(applied, ("data",)) or {}
    data = {key: it for key, it in live.get("data", {}).items() if key in ours}
    return with_path(live, ("data",), data)


def _hidden(value: Any, path: Path, wanted: Values, word: str) -> Any:
    if isinstance(value, dict):
        return {name: _hidden(item, (*path, name), wanted, word) for name, item in value.items()}
    is_public = path[:1] == ("metadata",) and value == get_path(wanted, path)
    return word if value is not None and path[:-1] in _TELLING and not is_public else value
