"""What a worker runs for go-templating: a template and a dot in, documents out."""

import importlib
import sys
import zoneinfo
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any

from trueup.compose.functions import yaml_stream
from trueup.compose.functions.go_templating.evaluator import MAX_CALL_DEPTH, Template
from trueup.compose.functions.go_templating.functions import table
from trueup.compose.protocol import Fatal
from trueup.compose.sandbox.budget import Budget
from trueup.compose.sandbox.worker import Handler
from trueup.manifests.plain import Json

_compiled = lru_cache(maxsize=256)(Template)
# `ZoneInfo` finds a zone without its file for as long as somebody holds it.
_zones: list[zoneinfo.ZoneInfo] = []


def start(budget: Budget) -> Handler:
    sys.setrecursionlimit(MAX_CALL_DEPTH * 30)
    table()
    return partial(_handle, budget)


def start_with_everything(budget: Budget) -> Handler:
    """Also loads what Sprig's time zones and cryptography need, since a sealed worker can open no file."""
    _zones.extend(zoneinfo.ZoneInfo(name) for name in zoneinfo.available_timezones())
    functions = table()
    functions["date"]("2006", datetime.now(UTC))
    # A template that needs a missing one is told so by the function that it calls.
    with suppress(ImportError):
        importlib.import_module("bcrypt")
    with suppress(ImportError):
        importlib.import_module("cryptography.hazmat.backends.openssl")
        functions["encryptAES"]("key", "text")
        functions["genSelfSignedCertWithKey"]("name", [], ["name"], 1, functions["genPrivateKey"]("ecdsa"))
    return start(budget)


def _handle(budget: Budget, job: Json) -> list[tuple[int, Any]]:
    """Each document comes with the line of the template that began it. Without a dot, it only parses."""
    template = _compiled(*job["template"])
    if "dot" not in job:
        return []
    try:
        output = template.render(job["dot"], budget.output)
    except OverflowError:
        raise Fatal(budget.output_overrun()) from None

    origins = output.origins()

    def origin(line: int) -> int:
        return origins[min(line, len(origins)) - 1]

    try:
        documents = yaml_stream.read(output.text())
    except Fatal as error:
        raise Fatal(f"the template writes {error}", line=error.line and origin(error.line)) from None
    return [(origin(line), document) for line, document in documents if document is not None]
