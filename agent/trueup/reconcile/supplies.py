"""A kind that runs code needs everything even to read: its files, its secrets and its own state."""

import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from trueup.catalog import AnyKind
from trueup.manifests.objects import Managed
from trueup.plan.secret_fields import secret_fields
from trueup.reconcile.concealment import real_values
from trueup.sdk import Path, Rejected, Resource, Supplies, format_path, get_path, with_path
from trueup.secrets.vault import Vault

_WORD = re.compile(r"""[^\s"',;:@=]+""")


class Code(Enum):
    """What becomes of a kind that runs code."""

    REFUSED = auto()
    ALLOWED = auto()
    SKIPPED = auto()
    """Neither run nor an error, as in the plan of a pull request."""

    @classmethod
    def given(cls, allowed: bool) -> "Code":
        return cls.ALLOWED if allowed else cls.REFUSED


def supplied(
    kind: AnyKind, resource: Resource[Any], manifest: Managed, vault: Vault, *, leaving: bool = False
) -> Resource[Any]:
    if not kind.runs_code:
        return resource
    values, secrets = resource.values, {}
    for field in secret_fields(kind.schema, values):
        value = vault.get(field.secret, field.key)
        if value is None:
            raise Rejected(f"{field.name} needs the secret {field.source}, which is not in the secret store")
        secrets[field.name] = value
    for path, real in real_values(manifest, vault).items():
        secrets |= _made_from_secrets(path, get_path(values, path), real)
        values = with_path(values, path, real)

    attached = manifest.attachment.files if manifest.attachment else {}
    files = {name: b64decode(content) for name, content in attached.items()}
    supplies = Supplies(safe=vault.safe(), files=files, leaving=leaving)
    return replace(resource, values=values, secrets=secrets, supplies=supplies)


def _made_from_secrets(path: Path, shown: Any, real: Any) -> Iterator[tuple[str, str]]:
    """A list is concealed whole, though most of it may be no secret."""
    if isinstance(real, Mapping | list):
        for step, item in real.items() if isinstance(real, Mapping) else enumerate(real):
            yield from _made_from_secrets((*path, step), get_path(shown, (step,)), item)
    elif real != shown:
        yield format_path(path), str(real)
        # The secret may be one word of a longer text, and turn up by itself.
        words = set(_WORD.findall(str(real))) - set(_WORD.findall(str(shown)))
        yield from ((format_path((*path, number)), word) for number, word in enumerate(sorted(words)))
