"""The worker process: loads an interpreter, confines itself, then answers one job at a time.

Each message is a line of JSON. An interpreter is a function that takes the budget, loads all that it will
ever need, and returns the function that does a job.
"""

import fcntl
import gc
import json
import os
import pkgutil
import signal
import sys
from collections.abc import Callable
from typing import Any

from trueup.compose.protocol import Fatal
from trueup.compose.sandbox import guard
from trueup.compose.sandbox.budget import Budget

Handler = Callable[[Any], Any]


def serve(interpreter: str, limits: dict[str, Any], lifeline: int) -> None:
    budget = Budget(**limits)
    os.environ.clear()
    _end_with_parent(lifeline)
    # What a library prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    handle: Handler = pkgutil.resolve_name(interpreter)(budget)
    gc.freeze()
    # The parent may have left it ignored or blocked, and both are inherited.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    memory = guard.Memory()
    # What one job leaves behind must not come out of the next one's budget.
    leftovers = budget.memory // 4
    guard.limit(memory, budget.memory + leftovers)
    answers.write(_line({"unconfined": guard.seal()}))
    answers.flush()

    for job in sys.stdin.buffer:
        # The signal ends the process, wherever it is: no handler has to get its turn.
        signal.setitimer(signal.ITIMER_PROF, budget.cpu_seconds)
        answer = _answer(handle, job, budget)
        signal.setitimer(signal.ITIMER_PROF, 0)
        answers.write(_line({"worn": memory.growth() > leftovers}) + answer)
        answers.flush()


def _answer(handle: Handler, job: bytes, budget: Budget) -> bytes:
    try:
        answer = _line({"value": handle(json.loads(job))})
    except Fatal as error:
        return _line({"fatal": str(error)[:2000], "line": error.line})
    except (MemoryError, RecursionError):
        return _line({"fatal": budget.memory_overrun(), "line": None})
    if len(answer) > budget.output:
        return _line({"fatal": budget.output_overrun(), "line": None})
    return answer


def _line(message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def _end_with_parent(lifeline: int) -> None:
    """When the pipe's other end closes, the kernel sends SIGIO, which ends even a busy process."""
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
