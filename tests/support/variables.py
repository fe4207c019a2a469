"""The variables that `trueup run` reads. One that is misspelt in a deployment would do nothing."""

import re
from pathlib import Path

import typer

import trueup
from trueup.cli.main import app


def unknown_variables(names):
    known = {it.envvar for it in typer.main.get_command(app).commands["run"].params}
    # Tokens have no flag.
    for file in Path(trueup.__file__).parent.rglob("*.py"):
        known.update(re.findall(r'"(TRUEUP_[A-Z_]+)"', file.read_text()))
    return {name for name in names if name.startswith("TRUEUP_")} - known
