"""`trueup validate`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from trueup.catalog import Catalog
from trueup.cli.terminal import Line, line, show
from trueup.compose.loader import Loader
from trueup.compose.remotes import Remotes
from trueup.manifests.problems import Problem
from trueup.source.directory import DirectorySource
from trueup.spelling import count


def problem_lines(problems: Iterable[Problem], root: Path = Path()) -> Iterator[Line]:
    """Paths are given from where the command ran, so that an editor can jump to them."""
    for problem in problems:
        location = problem.location._replace(path=os.path.normpath(root / problem.location.path))
        label = [("warning: ", "yellow")] if problem.warning else []
        yield line((f"{location}: ", "bold" if problem.warning else "bold red"), *label, problem.message)


def validate_directory(directory: Path, path: str, remotes: Remotes, *, strict: bool) -> bool:
    with closing(DirectorySource(directory, path=path)) as source:
        snapshot = source.head()
    loaded = Loader(Catalog.installed(), remotes).load(snapshot)
    unchecked = [
        Problem(it.location, f"{key}: {it.trouble}", warning=True)
        for key, it in (loaded.desired.instances.items() if loaded.desired else ())
        if it.trouble
    ]
    problems = [replace(it, warning=it.warning and not strict) for it in (*loaded.problems, *unchecked)]
    errors = sum(not problem.warning for problem in problems)
    if problems:
        show(problem_lines(problems, directory))

    warnings = f", {count(len(problems) - errors, 'warning')}" if len(problems) > errors else ""
    if errors or loaded.desired is None:
        show([line((f"Invalid: {count(errors, 'error')}{warnings}.", "red"))], stderr=True)
        return False
    found = f"{count(len(loaded.desired.resources), 'resource')} in {count(len(snapshot.files), 'file')}"
    show([line((f"Valid: {found}{warnings}.", "green"))], stderr=True)
    return True
