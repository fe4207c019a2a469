"""A plugin's state of one resource, in two parts: one for the ledger, and a memo for the secret store.

The memo has the id, by which the resource is found after a lost state, and every attribute with anything
sensitive in it.
"""

import json
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Any

from trueup import sdk
from trueup_tofu.kinds.model import Model
from trueup_tofu.protocol.client import Plugin, State
from trueup_tofu.protocol.values import Object

# What the older plugin library keeps for itself: a version, and the time limits. Others may keep anything.
_PLAIN_PRIVATE = {"schema_version", "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0"}


@dataclass(frozen=True)
class Kept:
    state: State
    imported: bool = False
    """Whether no apply has had a part in it, so that it lacks what the cloud does not show."""


@dataclass(frozen=True, kw_only=True)
class Memo:
    name: str | None = None
    """As `identify` gave it. The manifest of the same name may since have come to mean another resource."""
    id: str = ""
    version: int = 0
    state: Object = field(default_factory=dict, repr=False)
    private: str = field(default="", repr=False)

    @classmethod
    def of(cls, resource: sdk.Resource[Any]) -> "Memo":
        return cls() if resource.memo in ("", sdk.UNANSWERED) else cls(**json.loads(resource.memo))


def put_away(
    plugin: Plugin, model: Model, kept: Kept, resource: sdk.Resource[Any], name: str | None
) -> tuple[sdk.Values, str]:
    """The part for the ledger, and the memo."""
    stored = json.loads(plugin.stored_form(model.type, kept.state.values))
    plain: Object = {}
    hidden: Object = {}
    for attribute, value in ((model.block.attributes[it], value) for it, value in stored.items()):
        if value is not None:
            is_secret = attribute.sensitive or bool(attribute.block and attribute.block.has_secrets)
            is_secret |= resource.conceals and attribute.name not in ("id", "region")
            (hidden if is_secret and value not in ("", [], {}) else plain)[attribute.name] = value

    id_, private = model.id_of(kept.state.values), b64encode(kept.state.private).decode()
    is_plain = _is_plain(kept.state.private)
    ledger = {"id": id_, "version": model.version, "state": plain, "private": private if is_plain else ""}
    memo = {
        "name": name,
        "id": id_,
        "version": model.version,
        "state": hidden,
        "private": "" if is_plain else private,
    }
    # The id stays even if it is empty, so that there is a memo.
    memo = {part: value for part, value in memo.items() if value or part == "id"}
    return ledger | {"imported": kept.imported}, json.dumps(memo, sort_keys=True, separators=(",", ":"))


def taken_out(plugin: Plugin, model: Model, resource: sdk.Resource[Any]) -> Kept | None:
    """As the plugin that runs now would have it."""
    ledger, memo = resource.private, Memo.of(resource)
    if not ledger or "state" not in ledger:
        return None
    if ledger["version"] > model.version:
        raise sdk.Rejected(f"its state is from a later version of the {model.plugin} plugin; go back to that")
    memo = memo if memo.id == ledger["id"] else Memo()
    stored = ledger["state"] | (memo.state if memo.version == ledger["version"] else {})
    values = plugin.upgrade(model.type, ledger["version"], json.dumps(stored).encode())
    if memo.version == model.version != ledger["version"]:
        # The memo is written first, so a crash may have left it a version ahead.
        values |= memo.state
    return Kept(State(values, b64decode(ledger["private"] or memo.private)), ledger["imported"])


def _is_plain(private: bytes) -> bool:
    try:
        parsed = json.loads(private or b"null")
    except ValueError:
        return False
    return parsed is None or (isinstance(parsed, dict) and parsed.keys() <= _PLAIN_PRIVATE)
