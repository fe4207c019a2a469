"""The composition functions that the operator runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Remotes:
    addresses: Mapping[str, str] = field(default_factory=dict)
    """HOST:PORT, by the name that steps use."""
    certificates: Path | None = None
    """A folder with ca.crt, tls.crt and tls.key, for mutual TLS."""
