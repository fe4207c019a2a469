"""The log: lines to read on a terminal, JSON anywhere else, and secrets masked in both."""

import json
import logging
import sys
import threading
import time
from collections.abc import Mapping
from typing import Any

from trueup.cli.options import LogFormat, LogLevel
from trueup.cli.terminal import Part, line, show
from trueup.log import send_to
from trueup.secrets.masking import Masker
from trueup.spelling import timestamp

_STYLES = {"debug": "dim", "info": "green", "warning": "yellow", "error": "bold red"}


def configure_logs(form: LogFormat, level: LogLevel) -> Masker:
    """Returns the masker that every line passes through."""
    masker, lock = Masker(), threading.Lock()
    readable = form is LogFormat.TEXT or (form is LogFormat.AUTO and sys.stderr.isatty())

    def mask(value: Any) -> Any:
        if isinstance(value, list):
            return [mask(item) for item in value]
        return masker(value) if isinstance(value, str) else value

    def write(severity: str, event: Mapping[str, Any]) -> None:
        fields = {name: mask(value) for name, value in event.items() if value is not None}
        with lock:
            if readable:
                show([line(*_readable(severity, fields))], stderr=True)
            else:
                sys.stderr.write(
                    json.dumps({"time": timestamp(time.time()), "level": severity, **fields}) + "\n"
                )

    send_to(write, level.value)
    # The libraries' own logs stay off at every level: botocore's hold whole requests, passwords included.
    logging.getLogger().addHandler(logging.NullHandler())
    return masker


def _readable(severity: str, fields: dict[str, Any]) -> list[Part]:
    parts: list[Part] = [(time.strftime("%H:%M:%S "), "dim"), (f"{severity:<8}", _STYLES[severity])]
    if resource := fields.pop("resource", None):
        parts.append((f"{resource} ", "bold"))
    parts.append(fields.pop("event"))
    trace = fields.pop("exception", None)
    for name, value in fields.items():
        parts += [
            (f"  {name}=", "dim"),
            (", ".join(value) if isinstance(value, list) else str(value), "cyan"),
        ]
    return [*parts, f"\n{trace}"] if trace else parts
