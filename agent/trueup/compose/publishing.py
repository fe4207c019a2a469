"""What of a render may go to the secret store. Nothing that is there is lost to it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from trueup.compose.inquiry import Answers, Inquiry
from trueup.compose.protocol import Fatal, Unavailable
from trueup.compose.staging import Staging
from trueup.compose.tree import Tree
from trueup.compose.world import holder_name
from trueup.manifests.objects import SECRET_PLACEHOLDER, Key, Managed, SecretName
from trueup.manifests.resolve import is_unknown, merge
from trueup.sdk import Schema

Secrets = Mapping[SecretName, Mapping[str, str]]

_SENSITIVE = re.compile("passw|secret|token|private", re.IGNORECASE)
_SHORTEST = 8


@dataclass
class Publication:
    secrets: dict[SecretName, Mapping[str, str]] = field(default_factory=dict, repr=False)
    to_come: dict[SecretName, Mapping[str, str]] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)
    """A secret that is another's stays so. That stops nothing else of the composite."""


def publication(root: Key, inquiry: Inquiry, staging: Staging, rendered: Secrets) -> Publication:
    """`rendered` has the real values, where they may be known."""
    later, result = (staging.later or staging.now).secrets, Publication()
    lost = set(_lost(inquiry, staging, later.keys() | rendered.keys()))
    for name in sorted(later.keys() | rendered.keys()):
        stored, foreseen = inquiry.ask(Answers.secret, name), later.get(name, {})
        # What a template makes of a value that has not come yet must not take the place of a good one.
        data = {
            key: value
            for key, value in rendered.get(name, {}).items()
            if value and not is_unknown(foreseen.get(key)) and not staging.unreadable
        }
        if inquiry.answers.world.applies and (keys := [key for key in data if (name, key) in lost]):
            raise Unavailable(
                f"the secret {name}/{keys[0]} is not in the secret store, and a resource that exists uses it."
                " No other password was made; restore the secret, or write a new value there to have it set"
            )
        data = {key: value for key, value in data.items() if (name, key) not in lost}
        to_come = [key for key in foreseen if key not in {*data, *stored} and (name, key) not in lost]

        holder = inquiry.ask(Answers.holder, name)
        # All that it holds is composed again, as when its claim has only been renamed.
        inherits = bool(holder) and inquiry.ask(Answers.has_left, holder) and stored.items() <= data.items()
        news = (*(key for key, value in data.items() if stored.get(key) != value), *to_come)
        if news and not inherits and (why := inquiry.ask(Answers.obstacle, name, holder_name(root), news)):
            result.obstacles.append(f"{why}, and is left as it is; choose another name for the secret")
        elif news or inherits or holder == holder_name(root):
            result.secrets[name] = data
            result.to_come[name] = dict.fromkeys(to_come, SECRET_PLACEHOLDER)
    return result


def refuse_exposure(tree: Tree, rendered: Secrets) -> None:
    """A status is stored and shown, and a password that was first made there has no placeholder."""
    statuses = str([branch.status for branch in tree.values()])
    for name, data in rendered.items():
        for key, value in data.items():
            if _SENSITIVE.search(key) and len(value) >= _SHORTEST and value in statuses:
                raise Fatal(
                    f"the value of the secret {name}/{key} is also in the composite's status, for all to see."
                    " Read it back from the observed Secret instead"
                )


def _lost(inquiry: Inquiry, staging: Staging, names: set[SecretName]) -> Iterator[tuple[SecretName, str]]:
    """Safety rule 8: the keys that are gone from the store, although a resource was made with them."""
    for key, draft in staging.now.drafts.items():
        if inquiry.ask(Answers.seen, key):
            schema = staging.catalog[draft.manifest.kind_id].kind.schema
            used = _uses(schema, draft.manifest) & _uses(schema, staging.before.get(key, draft.manifest))
            yield from (
                it for it in used if it[0] in names and it[1] not in inquiry.ask(Answers.secret, it[0])
            )


def _uses(schema: Schema, manifest: Managed) -> set[tuple[SecretName, str]]:
    values = merge(manifest.initial_values, manifest.values)
    return {(SecretName(ref["namespace"], ref["name"]), ref["key"]) for *_, ref in schema.secret_refs(values)}
