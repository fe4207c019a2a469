"""What the engine gives a kind that runs code."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol


class Safe(Protocol):
    """Room in the secret store for what is secret, of any size, and cannot be rebuilt. Never cached."""

    @property
    def is_writable(self) -> bool:
        """False in a plan."""

    def load(self, shelf: str, name: str) -> bytes | None:
        """None only if it is certainly not there."""

    def save(self, shelf: str, name: str, content: bytes) -> None:
        """All of it, durably, or else none."""

    def remove(self, shelf: str, name: str) -> None: ...

    def where(self, shelf: str, name: str) -> str:
        """The secret that holds it, for a message."""


@dataclass(frozen=True, kw_only=True)
class Supplies:
    safe: Safe
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """Those of the kind's `folder`, at the commit that is applied, by their paths in it. None is a link."""
    leaving: bool = False
    """Whether the read is for a deletion."""
