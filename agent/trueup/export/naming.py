"""Names for manifests: valid, distinct within a kind, and the same from one export to the next."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from hashlib import sha256

from trueup.export.discovery import Sighting

_LONGEST = 63
_DIGEST = 6


def names_for(sightings: Sequence[Sighting], taken: Collection[tuple[str, str]]) -> dict[Sighting, str]:
    """`taken` has the kind id and the name of each manifest that exists."""
    names: dict[Sighting, str] = {}
    for depth in sorted(set(map(_depth, sightings))):
        level = {it: _wished(it, names) for it in sightings if _depth(it) == depth}
        # All that clash give way, so that none of them passes for the only one of that name.
        for suffix in (lambda it: it.region, _digest):
            uses = Counter([*taken, *((it.entry.id, name) for it, name in level.items())])
            elsewhere = Counter((it.entry.id, name, it.region) for it, name in level.items())
            for it, name in level.items():
                clashes = uses[it.entry.id, name] > 1
                if clashes and (suffix is _digest or elsewhere[it.entry.id, name, it.region] == 1):
                    level[it] = _joined(name, suffix(it))
        names |= level
    return names


def _depth(it: Sighting) -> int:
    return _depth(it.parent) + 1 if it.parent else 0


def _wished(it: Sighting, names: dict[Sighting, str]) -> str:
    own = _slug(it.tags.get("Name", "") if it.entry.kind.named_by_cloud else "") or _slug(it.hint)
    if it.parent:
        parent = names.get(it.parent) or _wished(it.parent, names)
        own = own if f"{own}-".startswith(f"{parent}-") else f"{parent}-{own}"
    name = _slug(own) or _slug(it.cloud_name) or it.entry.kind.name.lower()
    return name if len(name) <= _LONGEST else _joined(name, _digest(it))


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "-", plain)
    return re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-")


def _digest(it: Sighting) -> str:
    return sha256(f"{it.region}/{it.cloud_name}".encode()).hexdigest()[:_DIGEST]


def _joined(name: str, suffix: str) -> str:
    return f"{name[: _LONGEST - len(suffix) - 1].rstrip('-')}-{_slug(suffix)}".rstrip("-")
