"""Which composed fields are made from secrets: those that differ when the secrets are placeholders.

That finds a secret however a Composition has encoded, hashed or cut it.
"""

import json
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from trueup.catalog import AnyKind, Catalog
from trueup.compose.harvest import Harvest
from trueup.compose.protocol import Fatal
from trueup.compose.world import World
from trueup.manifests.managed import Draft
from trueup.manifests.objects import ENCODED_PLACEHOLDER, SECRET_PLACEHOLDER, Concealed, Key, Managed
from trueup.manifests.resolve import as_resource, merge
from trueup.sdk import Path, Shape, format_path, get_path, with_path

_ADVICE = "A secret may only fill the value of a field, since all else is stored and shown"


def conceal(
    catalog: Catalog, shown: Harvest, real: Harvest, fingerprint: Callable[[str], str]
) -> tuple[dict[Key, Draft], dict[str, str]]:
    """The shown drafts with their secret fields marked, and each real value as JSON, by its fingerprint."""
    if shown.drafts.keys() != real.drafts.keys() or shown.secrets.keys() != real.secrets.keys():
        raise Fatal(f"the value of a secret decides what it composes, or whether that is valid. {_ADVICE}")
    if SECRET_PLACEHOLDER in str(list(real.secrets.values())) or any(
        map(_has_placeholder, real.drafts.values())
    ):
        raise Fatal(
            "it reads a secret from a status or from another object, where only a placeholder is kept"
        )

    drafts, values = {}, {}
    for key, draft in shown.drafts.items():
        ours, theirs = draft.manifest, real.drafts[key].manifest
        kind, marks = catalog[ours.kind_id].kind, []
        if _frame(kind, draft) != _frame(kind, real.drafts[key]):
            raise Fatal(f"the value of a secret decides the name, references or policies of {key}. {_ADVICE}")
        for path in _differences(kind, ours, theirs):
            value = _value(theirs, path)
            if value is None or _value(ours, path) is None:
                raise Fatal(f"the value of a secret decides whether {key} has {format_path(path)}. {_ADVICE}")
            text = json.dumps(value)
            marks.append(Concealed(path=path, fingerprint=fingerprint(text)))
            values[marks[-1].fingerprint or ""] = text
        lifted = real.drafts[key].lifted
        drafts[key] = replace(draft, manifest=replace(ours, concealed=tuple(marks)), lifted=lifted)
    return drafts, values


def conceal_as_before(draft: Draft, was: Managed | None) -> Draft:
    """Where no secret may be resolved: a field with the same placeholder is taken to have the same value."""
    manifest = draft.manifest
    marks = tuple(
        it if was and _value(was, it.path) == _value(manifest, it.path) else replace(it, fingerprint=None)
        for it in (was.concealed if was else ())
        if _value(manifest, it.path) is not None
    )
    return replace(draft, manifest=replace(manifest, concealed=marks))


def seal(drafts: Mapping[Key, Draft], world: World) -> tuple[dict[Key, Draft], dict[str, str]]:
    """Those of the drafts that embed a Secret, with its values marked; and those values by fingerprint."""
    sealed, values = {}, dict[str, str]()
    for key, draft in ((key, it) for key, it in drafts.items() if it.lifted):
        marks = {it.path: it for it in draft.manifest.concealed}
        for path, value in draft.lifted.items():
            mark = Concealed(path=path, fingerprint=None)
            if world.secrets and not (world.untrusted and draft.manifest.composed):
                mark = Concealed(path=path, fingerprint=world.secrets.fingerprint(json.dumps(value)))
            if not world.untrusted or _is_in_git(mark, world.previous.resources.get(key)):
                marks[path] = mark
                values |= {mark.fingerprint: json.dumps(value)} if mark.fingerprint else {}
            marks.setdefault(path, Concealed(path=path, fingerprint=None))
        sealed[key] = replace(draft, manifest=replace(draft.manifest, concealed=tuple(marks.values())))
    return sealed, values


def _is_in_git(mark: Concealed, was: Managed | None) -> bool:
    """Any other value of a pull request's must not be compared: "no change" would confirm a guess."""
    return was is not None and was.composed is None and mark in was.concealed


def _has_placeholder(draft: Draft) -> bool:
    values = draft.manifest.values
    for path, value in draft.lifted.items():
        values = with_path(values, path, _decoded(value))
    text = str(replace(draft.manifest, values=values))
    return SECRET_PLACEHOLDER in text or ENCODED_PLACEHOLDER in text


def _decoded(text: str) -> str:
    return text if SECRET_PLACEHOLDER in text else b64decode(text + "==").decode(errors="replace")


def _value(manifest: Managed, path: Path) -> Any:
    return get_path(merge(manifest.initial_values, manifest.values), path)


def _frame(kind: AnyKind, draft: Draft) -> object:
    """All that has to be known without the secrets. Labels and other annotations stay as they are shown."""
    manifest = draft.manifest
    resource = as_resource(kind, manifest, manifest.values, manifest.initial_values)
    place = kind.account(resource), kind.region(resource), None if draft.pointers else kind.identify(resource)
    sources = [
        *kind.schema.secret_refs(merge(manifest.initial_values, manifest.values)),
        kind.folder(resource),
    ]
    bare = replace(manifest, values={}, initial_values={}, labels={}, annotations={})
    parent = kind.schema.parent and resource.values.get(kind.schema.parent[0])
    return (
        bare,
        manifest.external_name,
        manifest.paused,
        place,
        parent,
        sources,
        draft.pointers,
        draft.config_name,
    )


def _differences(kind: AnyKind, shown: Managed, real: Managed) -> Iterator[Path]:
    for path, field in kind.schema.walk():
        ours, theirs = _value(shown, path), _value(real, path)
        if ours == theirs or field.shape is Shape.BLOCK:
            continue
        if field.shape is Shape.EMBEDDED:
            yield from _inner_differences(ours, theirs, path)
        elif field.shape is Shape.MAP and isinstance(ours, Mapping) and isinstance(theirs, Mapping):
            if ours.keys() != theirs.keys():
                raise Fatal(f"the value of a secret decides the keys of {format_path(path)}. {_ADVICE}")
            yield from ((*path, name) for name in ours if ours[name] != theirs[name])
        else:
            yield path


def _inner_differences(shown: Any, real: Any, path: Path) -> Iterator[Path]:
    """A list counts whole, since the cluster may have its items in other places."""
    if isinstance(shown, Mapping) and isinstance(real, Mapping):
        if shown.keys() != real.keys():
            raise Fatal(f"the value of a secret decides the keys of {format_path(path)}. {_ADVICE}")
        for name in shown:
            yield from _inner_differences(shown[name], real[name], (*path, name))
    elif shown != real:
        yield path
