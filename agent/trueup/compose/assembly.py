"""What Git declares and what its claims and composites have composed, put together."""

from collections.abc import Mapping
from typing import NamedTuple

from trueup.compose.expansion import Expansion
from trueup.manifests.contents import Contents, is_first
from trueup.manifests.managed import Draft
from trueup.manifests.objects import Instance, Key, Object, Usage
from trueup.manifests.problems import Report
from trueup.mappings import difference, revised


class Assembled(NamedTuple):
    drafts: Mapping[Key, Draft]
    usages: list[Usage]
    instances: dict[Key, Instance]


class _Parts(NamedTuple):
    own: Mapping[Key, Draft]
    sealed: Mapping[Key, Draft]
    """These take the place of some of `own`."""
    expansions: Mapping[Key, Expansion]


class Assembly:
    """It keeps the last resources that it put together, and changes only those that differ."""

    def __init__(self) -> None:
        self._parts = _Parts({}, {}, {})
        self._drafts: Mapping[Key, Draft] = {}

    def assemble(
        self,
        contents: Contents,
        sealed: Mapping[Key, Draft],
        expansions: Mapping[Key, Expansion],
        report: Report,
    ) -> Assembled:
        parts = _Parts(contents.drafts, sealed, expansions)
        drafts = self._revised(parts)
        usages = [usage for it in expansions.values() for usage in it.usages]
        nested = {other.key: other for it in expansions.values() for other in it.instances[1:]}
        keys = nested.keys() | {it.key for it in usages}
        made = len(usages) + sum(len(it.instances) - 1 for it in expansions.values())
        if drafts is None or len(keys) < made or not keys.isdisjoint(contents.others):
            return _with_duplicates(contents, parts, report)

        self._parts, self._drafts = parts, drafts
        roots = {key: it.instances[0] for key, it in expansions.items()}
        return Assembled(drafts, [*contents.every(Usage), *usages], roots | nested)

    def _revised(self, now: _Parts) -> Mapping[Key, Draft] | None:
        was = self._parts
        own, trees = difference(was.own, now.own), difference(was.expansions, now.expansions)
        plain = dict.fromkeys([*own.replaced, *own.gone, *was.sealed, *now.sealed])
        old = (was.expansions[key] for key in (*trees.replaced, *trees.gone) if key in was.expansions)
        removed = [
            *(key for key in plain if key in was.own),
            *(it.manifest.key for tree in old for it in tree.drafts),
        ]
        added = [
            *(now.sealed.get(key) or now.own[key] for key in plain if key in now.own),
            *(it for key in trees.replaced for it in now.expansions[key].drafts),
        ]
        return revised(self._drafts, removed, ((it.manifest.key, it) for it in added))


def _with_duplicates(contents: Contents, parts: _Parts, report: Report) -> Assembled:
    drafts = {**parts.own, **parts.sealed}
    first: dict[Key, Object] = {**{key: it.manifest for key, it in drafts.items()}, **contents.others}
    usages, instances = contents.every(Usage), {key: it.root for key, it in parts.expansions.items()}
    for it in parts.expansions.values():
        drafts |= {
            draft.manifest.key: draft for draft in it.drafts if is_first(draft.manifest, first, report)
        }
        usages += [usage for usage in it.usages if is_first(usage, first, report)]
        instances |= {other.key: other for other in it.instances[1:] if is_first(other, first, report)}
    return Assembled(drafts, usages, instances)
