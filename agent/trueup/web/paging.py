"""One page of a long list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from starlette.exceptions import HTTPException

T = TypeVar("T")

USUAL_SIZE = 50
LARGEST_SIZE = 500
LAST_PAGE = 1_000_000


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    skipped: int
    has_more: bool
    total: int | None = None

    def as_json(self, items: list[Any]) -> dict[str, Any]:
        return {"items": items, "total": self.total, "nextPage": self.number + 1 if self.has_more else None}


@dataclass(frozen=True)
class Paging:
    number: int = 1
    size: int = USUAL_SIZE

    @classmethod
    def asked(cls, query: Mapping[str, str]) -> "Paging":
        return cls(_number(query, "page", 1, LAST_PAGE), _number(query, "limit", USUAL_SIZE, LARGEST_SIZE))

    @property
    def skip(self) -> int:
        return (self.number - 1) * self.size

    def of(self, everything: Sequence[T]) -> Page[T]:
        end = self.skip + self.size
        return Page(
            everything[self.skip : end], self.number, self.skip, end < len(everything), len(everything)
        )

    def of_rest(self, rest: Sequence[T]) -> Page[T]:
        """`rest` begins with this page, and has at least one item more if there is another."""
        return Page(rest[: self.size], self.number, self.skip, len(rest) > self.size)


def _number(query: Mapping[str, str], name: str, usual: int, most: int) -> int:
    text = query.get(name) or str(usual)
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= most):
        raise HTTPException(400, f"{name} must be a number from 1 to {most}")
    return int(text)
