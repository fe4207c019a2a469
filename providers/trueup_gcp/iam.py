"""One grant within an IAM policy, which is read and written whole."""

from dataclasses import dataclass
from typing import Any, Self

from trueup.sdk import Comparison, Values

MEMBER = r"allUsers|allAuthenticatedUsers|[a-z][A-Za-z]*:\S.*"
ROLE = r"((projects|organizations)/[^/\s]+/)?roles/[^/\s]+"

_ADDRESSES = ("domain", "group", "serviceAccount", "user")


def canonical_member(member: str) -> str:
    """Google ignores the case of an address, and hands it back in its own. A federated name keeps it."""
    sort, _, name = member.partition(":")
    return f"{sort}:{name.lower()}" if sort in _ADDRESSES else member


class Member(Comparison):
    summary = "an address in any letter case"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return canonical_member(wanted) == canonical_member(actual)


@dataclass(frozen=True)
class Grant:
    """One role under two conditions is two grants."""

    role: str
    member: str
    condition: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, values: Values) -> Self:
        return cls(values.get("role") or "", canonical_member(values.get("member") or ""), _condition(values))

    def __str__(self) -> str:
        parts = dict(self.condition)
        condition = [parts.get(name, "") for name in ("title", "description", "expression")] if parts else []
        return "/".join([self.role, self.member, *condition])

    def is_in(self, policy: Values) -> bool:
        return any(
            self._fits(binding) and self.member in map(canonical_member, binding.get("members", ()))
            for binding in policy.get("bindings", ())
        )

    def added_to(self, policy: Values) -> Values:
        bindings = [dict(binding) for binding in policy.get("bindings", ())]
        binding = next(filter(self._fits, bindings), None)
        if binding is None:
            binding = {"role": self.role} | ({"condition": dict(self.condition)} if self.condition else {})
            bindings.append(binding)
        binding["members"] = [*binding.get("members", ()), self.member]
        return {**policy, "bindings": bindings}

    def taken_from(self, policy: Values) -> Values:
        bindings = [dict(binding) for binding in policy.get("bindings", ())]
        for binding in filter(self._fits, bindings):
            binding["members"] = [
                it for it in binding.get("members", ()) if canonical_member(it) != self.member
            ]
        return {**policy, "bindings": [binding for binding in bindings if binding.get("members")]}

    def _fits(self, binding: Values) -> bool:
        return (binding.get("role"), _condition(binding)) == (self.role, self.condition)


def _condition(holder: Values) -> tuple[tuple[str, str], ...]:
    condition = holder.get("condition") or {}
    return tuple(
        (name, condition[name]) for name in ("title", "description", "expression") if condition.get(name)
    )
