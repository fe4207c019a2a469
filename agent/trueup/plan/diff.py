"""Comparing what Git sets with what the cloud has, field by field.

The unit is a scalar, one key of a map, a whole list, or a block that has no fields.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from trueup.plan.ledger import Claim
from trueup.sdk import (
    Default,
    Field,
    FieldChange,
    Found,
    Immutable,
    Path,
    Schema,
    Secret,
    Shape,
    Sticky,
    Unobserved,
    Unordered,
    Values,
    get_path,
)


@dataclass(frozen=True)
class Leaf:
    path: Path
    field: Field
    immutable: bool


def leaves(schema: Schema, values: Values, *, every: bool = False) -> Iterator[tuple[Leaf, Any]]:
    """The fields that `values` sets and the cloud can be held to; with `every`, the rest as well."""
    for path in _paths(schema, values):
        if leaf := leaf_at(schema, path, every=every):
            yield leaf, get_path(values, path)


def _paths(schema: Schema, values: Values) -> Iterator[Path]:
    for name, value in values.items():
        field = schema.fields.get(name)
        if field is None or value is None:
            continue
        if field.shape is Shape.MAP:
            yield from ((name, key) for key in value)
        elif field.shape is Shape.EMBEDDED:
            yield from _inner_paths(value, (name,))
        elif field.block and _has_parts(field):
            yield from ((name, *rest) for rest in _paths(field.block, value))
        else:
            yield (name,)


def _inner_paths(value: Any, path: Path) -> Iterator[Path]:
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from _inner_paths(item, (*path, name))
    else:
        yield path


def _has_parts(field: Field) -> bool:
    return field.shape is Shape.BLOCK and not field.has(Secret) and not _is_flag(field)


def _is_flag(field: Field) -> bool:
    """A block without fields, whose default says that the cloud reports whether it is there."""
    return bool(field.block and not field.block.fields and field.has(Default))


def leaf_at(schema: Schema, path: Path, *, every: bool = False) -> Leaf | None:
    block: Schema | None = schema
    immutable = False
    for step in path:
        field = block.fields.get(str(step)) if block else None
        if field is None or (not every and (field.has(Unobserved) or field.has(Secret))):
            return None
        immutable = immutable or field.has(Immutable)
        if not _has_parts(field):
            return Leaf(path, field, immutable)
        block = field.block
    return None


def differences(wanted: Iterable[tuple[Leaf, Any]], found: Found) -> list[FieldChange]:
    changes = []
    for leaf, value in wanted:
        if any(leaf.path[: len(path)] == path for path in found.unreadable):
            continue
        actual = get_path(found.values, leaf.path)
        # A tag with an empty value is not a missing tag.
        same = value == actual if leaf.field.shape is Shape.MAP else satisfies(leaf.field, value, actual)
        if not same:
            changes.append(FieldChange(path=leaf.path, old=actual, new=value, immutable=leaf.immutable))
    return changes


def given_back(
    schema: Schema, claims: Iterable[Claim], values: Values, initial: Values
) -> Iterator[tuple[Leaf, Any]]:
    """What each field that Git has dropped should return to, where there is anything to return to."""
    for claim in claims:
        leaf = leaf_at(schema, claim.path)
        still_set = get_path(values, claim.path) is not None or get_path(initial, claim.path) is not None
        if leaf is None or leaf.immutable or leaf.field.has(Sticky) or still_set:
            continue
        if claim.before is not None or leaf.field.shape is Shape.MAP:
            yield leaf, claim.before
        elif default := leaf.field.marker(Default):
            yield leaf, default.value


def claims_for(
    schema: Schema, values: Values, earlier: Iterable[Claim], found: Found | None
) -> tuple[Claim, ...]:
    """The earlier claims, and one for each field that Git now sets too. `found` is what came before."""
    claims = {claim.path: claim for claim in earlier}
    for leaf, value in leaves(schema, values):
        # A cluster itself remembers who has set which field.
        if leaf.path not in claims and not leaf.immutable and leaf.field.shape is not Shape.EMBEDDED:
            before = get_path(found.values, leaf.path) if found else None
            # A tag that Git merely repeats becomes Git's, and goes when Git drops it.
            repeated = leaf.field.shape is Shape.MAP and before == value
            claims[leaf.path] = Claim(leaf.path, None if repeated else before)
    return tuple(claims.values())


def satisfies(field: Field, wanted: Any, actual: Any) -> bool:
    if actual is None and (default := field.marker(Default)):
        actual = default.value
    if field.shape is Shape.BLOCK and field.block:
        if _is_flag(field):
            return (wanted is None) == (actual is None)
        return _item_satisfies(field.block, wanted or {}, actual or {})
    if _is_empty(wanted) or _is_empty(actual):
        return _is_empty(wanted) and _is_empty(actual)
    if field.shape not in (Shape.LIST, Shape.BLOCKS):
        return _scalar_satisfies(field, wanted, actual)

    if field.has(Unordered) and field.shape is Shape.LIST:
        wanted, actual = list(dict.fromkeys(wanted)), list(dict.fromkeys(actual))
    if len(wanted) != len(actual):
        return False

    def fits(ours: Any, theirs: Any) -> bool:
        if field.block:
            return _item_satisfies(field.block, ours, theirs)
        return _scalar_satisfies(field, ours, theirs)

    if all(map(fits, wanted, actual)):
        return True
    options = [[i for i, theirs in enumerate(actual) if fits(ours, theirs)] for ours in wanted]
    return field.has(Unordered) and _pairs_up(options)


def _scalar_satisfies(field: Field, wanted: Any, actual: Any) -> bool:
    return bool(wanted == actual or (field.comparison and field.comparison.matches(wanted, actual)))


def _item_satisfies(schema: Schema, wanted: Values, actual: Values) -> bool:
    for name, field in schema.fields.items():
        value, default = wanted.get(name), field.marker(Default)
        if field.has(Unobserved) or field.has(Secret):
            continue
        if value is None and default is None and field.shape is not Shape.BLOCK:
            continue
        if not satisfies(field, default.value if value is None and default else value, actual.get(name)):
            return False
    return True


def _pairs_up(options: Sequence[Sequence[int]]) -> bool:
    """Whether each wanted item can have an actual one to itself. A loose item may fit several."""
    taken: dict[int, int] = {}

    def seat(item: int, tried: set[int]) -> bool:
        for option in sorted(options[item], key=taken.__contains__):
            if option not in tried:
                tried.add(option)
                if option not in taken or seat(taken[option], tried):
                    taken[option] = item
                    return True
        return False

    return all(seat(item, set()) for item in range(len(options)))


def _is_empty(value: Any) -> bool:
    return value is None or value in ("", [], {})
