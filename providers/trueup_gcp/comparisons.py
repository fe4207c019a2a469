"""Values that Google hands back in a spelling of its own."""

import re
from datetime import datetime
from typing import Any

from trueup.sdk import Comparison


class Duration(Comparison):
    summary = "seconds, as in 3600s"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return _seconds(wanted) == _seconds(actual)

    def problem(self, wanted: Any) -> str | None:
        return "must be in seconds, as in 3600s" if wanted and _seconds(wanted) is None else None


def _seconds(text: str) -> float | None:
    return float(text[:-1]) if re.fullmatch(r"[0-9]+(\.[0-9]{1,9})?s", text) else None


class Instant(Comparison):
    summary = "a time, in any zone"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return _instant(wanted) == _instant(actual)

    def problem(self, wanted: Any) -> str | None:
        return "must be a time like 2030-01-31T12:00:00Z" if wanted and _instant(wanted) is None else None


def _instant(text: str) -> datetime | None:
    try:
        instant = datetime.fromisoformat(text)
    except ValueError:
        return None
    return instant if instant.tzinfo else None


class WholeNumber(Comparison):
    summary = "a number, quoted or not"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return str(wanted).lstrip("0") == str(actual).lstrip("0")

    def problem(self, wanted: Any) -> str | None:
        return None if re.fullmatch(r"[0-9]+", str(wanted)) else "must be a whole number"


class ResourceLink(Comparison):
    summary = "a path or a full link"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return bool(wanted.split("projects/", 1)[-1] == actual.split("projects/", 1)[-1])


class InstanceName(Comparison):
    """Cloud SQL answers `project:name`, however it was asked."""

    summary = "with or without its project"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return wanted in (actual, actual.rpartition(":")[2])


class CharacterSet(Comparison):
    """MySQL 8 reports utf8 as utf8mb3, in the names of collations too."""

    summary = "any letter case"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return bool(wanted.lower().replace("utf8mb3", "utf8") == actual.lower().replace("utf8mb3", "utf8"))


class Age(Comparison):
    summary = "as in 30d, 12h, 5m or 3600s"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return age_in_seconds(wanted) == age_in_seconds(actual)

    def problem(self, wanted: Any) -> str | None:
        # An empty one would be left out, and its policy would then match more.
        return "must read like 30d, 12h, 5m or 3600s" if age_in_seconds(wanted) is None else None


def age_in_seconds(text: str) -> int | None:
    units = {"s": 1, "m": 60, "h": 3600, "d": 86400}
    return int(text[:-1]) * units[text[-1]] if re.fullmatch(r"[0-9]{1,12}[smhd]", text) else None


class NameOrLink(ResourceLink):
    summary = "a name, a path or a full link"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return super().matches(wanted, actual) or wanted == actual.rpartition("/")[2]


class AddressRange(Comparison):
    """Asked for `auto` or for a named range, Google reports the addresses that it picked."""

    summary = "CIDR, or the name of a range to pick from"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return bool(wanted == actual or "/" not in wanted)


class TableName(Comparison):
    summary = "PROJECT.DATASET.TABLE or PROJECT:DATASET.TABLE"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return bool(wanted.replace(":", ".") == actual.replace(":", "."))
