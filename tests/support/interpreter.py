"""An interpreter with no restraint of its own, so that only the sandbox holds it back."""

import os
import socket
import time
from pathlib import Path


def start(budget):
    return _handle


def start_without_seccomp(budget):
    import sys

    sys.modules["pyseccomp"] = None
    return _handle


def _handle(job):
    action, *arguments = job
    try:
        return _ACTIONS[action](*arguments)
    except OSError as error:
        return type(error).__name__


def _connect(port):
    with socket.socket() as client:
        client.connect(("127.0.0.1", port))


def _spin(marker=None):
    if marker:
        Path(marker).touch()
    while True:
        pass


_kept = []
_ACTIONS = {
    "pid": os.getpid,
    "read": lambda path: Path(path).read_text(),
    "write": lambda path: Path(path).write_text("written"),
    "variable": os.environ.get,
    "connect": _connect,
    "spin": _spin,
    "sleep": time.sleep,
    "exit": os._exit,
    "keep": lambda size: _kept.append(bytes(size)),
    "echo": lambda value: value,
}
