"""Safety rule 10, for a field that a Composition has made from a secret.

The planner, the state and every report see only the manifest's placeholder. What the cloud shows is
swapped for it on the way in, and the real value is swapped in for the write.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from trueup.manifests.objects import SECRET_PLACEHOLDER, Managed
from trueup.manifests.resolve import merge
from trueup.plan.diff import leaf_at, satisfies
from trueup.plan.facts import Facts
from trueup.sdk import FieldChange, Found, Patch, Path, Rejected, Values, format_path, get_path, with_path
from trueup.secrets.vault import Vault

_UNSHOWN = "(hidden)"


def real_values(manifest: Managed, vault: Vault) -> dict[Path, Any]:
    real = {it.path: vault.reveal(it.fingerprint) for it in manifest.concealed if it.fingerprint}
    for path, value in real.items():
        if value is None:
            raise Rejected(f"{format_path(path)} is made from a secret, and the secret store has lost it")
    return real


def conceal(facts: Facts, found: Found, vault: Vault) -> Found:
    current = {it.path for it in facts.manifest.concealed}
    # The cloud keeps a secret until it is overwritten, however the Composition has changed.
    former = [it for it in (facts.record.concealed if facts.record else ()) if it.path not in current]
    if not current and not former:
        return found

    def holds(path: Path, real: Any) -> bool:
        leaf = leaf_at(facts.kind.schema, path, every=True)
        return bool(leaf and real is not None and satisfies(leaf.field, real, get_path(found.values, path)))

    values, shown = found.values, merge(facts.initial, facts.values)
    for path in current:
        if holds(path, facts.revealed.get(path)):
            values = with_path(values, path, get_path(shown, path))
        else:
            values = _hidden(values, path, _UNSHOWN)
    for it in former:
        if it.fingerprint and holds(it.path, vault.reveal(it.fingerprint)):
            values = _hidden(values, it.path, SECRET_PLACEHOLDER)
    status = {name: vault.mask(it) if isinstance(it, str) else it for name, it in found.status.items()}
    return replace(found, values=values, status=status)


def _hidden(values: Values, path: Path, word: str) -> Any:
    actual = get_path(values, path)
    return values if actual is None else with_path(values, path, word if isinstance(actual, str) else None)


def revealed(facts: Facts, values: Values) -> Values:
    for path, real in facts.revealed.items():
        if get_path(values, path) is not None:
            values = with_path(values, path, real)
    return values


def revealed_patch(facts: Facts, writes: Iterable[FieldChange]) -> Patch:
    found = facts.unconcealed
    assert found is not None
    secret = {it.path for it in facts.record.concealed} if facts.record else set()
    changes = (
        replace(it, old=get_path(found.values, it.path), new=facts.revealed.get(it.path, it.new))
        if it.path in secret or it.path in facts.revealed
        else it
        for it in writes
    )
    return Patch(schema=facts.kind.schema, found=found, changes=tuple(changes))
