"""What can be wrong with a commit, and where."""

from dataclasses import dataclass
from typing import NamedTuple

from trueup.deadline import check_time


class Location(NamedTuple):
    path: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


@dataclass(frozen=True, order=True)
class Problem:
    location: Location
    message: str
    warning: bool = False

    def __str__(self) -> str:
        return f"{self.location}: {'warning: ' if self.warning else ''}{self.message}"


class Unreadable(Exception):
    """A problem after which the rest of a file cannot be understood."""

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(location, message)


class Report:
    """Collects problems, so that all of a commit's come at once."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.errors = 0

    def error(self, location: Location, message: str) -> None:
        # Finding what a misspelling meant is slow, and there may be any number of them.
        check_time()
        self.problems.append(Problem(location, message))
        self.errors += 1

    def warn(self, location: Location, message: str) -> None:
        check_time()
        self.problems.append(Problem(location, message, warning=True))
