"""Expressions run in a process of their own, which has a limit on its processor time and its memory.

The runtime bounds only the number of iterations, and a short expression can double a string forty times.
One process serves all threads in turn. It starts when it is first needed, and keeps what it has compiled.
Pull requests have another, so that a commit never waits for their rules.
"""

import atexit
import json
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from trueup.deadline import is_limited
from trueup.errors import TrueupError

SECONDS = 2.0
"""Of processor time, for all the rules of one manifest."""


class Question(NamedTuple):
    source: str
    self_type: str
    optional_old: bool
    variables: dict[str, Any] | None = None
    """None asks only whether it compiles, and to what type."""


class Answer(NamedTuple):
    type: str
    """As the runtime names it, such as BOOL; or ERROR, with the reason as the value."""
    value: Any


class _Runtime:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        """The answers end early, with an error, at the question that used up the budget."""
        if not questions:
            return []
        with self._lock:
            answers: list[Answer] = []
            try:
                process = self._running()
                assert process.stdin and process.stdout
                with suppress(BrokenPipeError):
                    process.stdin.write(pickle.dumps((SECONDS, [tuple(it) for it in questions])))
                    process.stdin.flush()
                while len(answers) < len(questions) and (line := process.stdout.readline()).endswith(b"\n"):
                    answers.append(Answer(*json.loads(line)))
            finally:
                if len(answers) < len(questions):
                    self.stop()
            if len(answers) < len(questions):
                answers.append(Answer("ERROR", "it takes more time or memory than a manifest's rules may"))
            return answers

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(BrokenPipeError), process:
                pass

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is None:
            return self._process
        self.stop()
        # -P keeps the working directory, which may be the repository, off the module path.
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "trueup.manifests.cel.runtime"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={
                name: value
                for name, value in os.environ.items()
                if name.startswith(("PYTHON", "LD_", "HOME"))
            },
        )
        if not process.stdout or process.stdout.readline() != b"ready\n":
            raise TrueupError("the process that evaluates CEL did not start; is cel-expr-python installed?")
        return process


_runtime, _for_strangers = _Runtime(), _Runtime()
atexit.register(_runtime.stop)
atexit.register(_for_strangers.stop)


def ask(questions: Sequence[Question]) -> list[Answer]:
    return (_for_strangers if is_limited() else _runtime).ask(questions)
