"""The cases of every file here whose name ends in `_cases.py`."""

from importlib import import_module
from pathlib import Path

CASES = [
    case
    for path in sorted(Path(__file__).parent.glob("*_cases.py"))
    for case in import_module(f"tests.contract.{path.stem}").CASES
]
AWS_CASES = [case for case in CASES if ".aws." in case.api_version]
