"""A measurement, and what it is held to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    required: str = ""
    holds: bool = True

    def __str__(self) -> str:
        verdict = f"  [{'ok' if self.holds else 'SHORT'}: {self.required}]" if self.required else ""
        return f"{self.what}: {self.measured}{verdict}"


def under(what: str, value: float, limit: float, unit: str) -> Figure:
    return Figure(what, f"{value:.3g} {unit}", f"under {limit:g} {unit}", value < limit)


def beats(what: str, ours: float, theirs: float, times: float, unit: str) -> Figure:
    measured = f"{ours:,.4g} {unit} against OpenTofu's {theirs:,.4g}, {theirs / ours:.1f} times better"
    return Figure(what, measured, f"{times:g} times", theirs / ours >= times)
