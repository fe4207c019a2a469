"""The agent's side of the workers.

Any thread may call a `Sandbox`. It has a worker to itself for the length of a job, and waits while all are
busy. Workers start when they are needed, and one that overran, died or grew is never used again.
"""

import json
import os
import selectors
import signal
import subprocess
import sys
import threading
import time
import weakref
from dataclasses import asdict
from typing import Any

from trueup.compose.protocol import Fatal, Unavailable
from trueup.compose.sandbox.budget import Budget

_START = """
import json, sys
sys.path[:], *arguments = json.loads(sys.argv[1])
from trueup.compose.sandbox.worker import serve
serve(*arguments)
"""
_START_SECONDS = 120
# How native code ends when it is refused memory, or runs out of stack.
_EXHAUSTED = (-signal.SIGABRT, -signal.SIGSEGV, -signal.SIGBUS)


class Sandbox:
    def __init__(self, interpreter: str, budget: Budget) -> None:
        """`interpreter` is `module:function`, and is imported only in the workers."""
        self._interpreter = interpreter
        self._budget = budget
        self._slots = threading.Semaphore(min(os.cpu_count() or 1, 4))
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()
        # Whether a worker was ever reported as confined. From then on, no other kind is used.
        self._promised = False

    def run(self, job: object) -> Any:
        with self._slots:
            worker = self._take()
            try:
                answer = worker.ask(job)
            except BaseException:
                worker.stop()
                raise
            self._give_back(worker)
        if "fatal" in answer:
            raise Fatal(answer["fatal"], line=answer["line"])
        return answer["value"]

    def unconfined(self) -> str | None:
        with self._slots:
            try:
                worker = self._take()
            except Unavailable as error:
                return str(error)
            self._promised |= worker.unconfined is None
            self._give_back(worker)
        return worker.unconfined

    def _take(self) -> "_Worker":
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).alive():
                    return worker
        worker = _Worker(self._interpreter, self._budget)
        if self._promised and worker.unconfined:
            worker.stop()
            raise Unavailable(worker.unconfined)
        return worker

    def _give_back(self, worker: "_Worker") -> None:
        if worker.alive():
            with self._lock:
                self._idle.append(worker)


class _Worker:
    def __init__(self, interpreter: str, budget: Budget) -> None:
        self._budget = budget
        try:
            self._process, lifeline = _spawn(interpreter, budget)
        except OSError as error:
            raise Unavailable(f"cannot start a process to run the program in: {error.strerror}") from None
        self.stop = weakref.finalize(self, _stop, self._process, lifeline)
        assert self._process.stdin and self._process.stdout
        self._jobs, self._answers = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self._jobs, False)
        try:
            (greeting,) = self._exchange(b"", 1, _START_SECONDS)
        except EOFError:
            self.stop()
            raise Unavailable(f"the process for running programs did not start ({self._end()})") from None
        self.unconfined: str | None = greeting["unconfined"]

    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, job: object) -> Any:
        # Go sorts the keys too, and a program's output must not depend on their order.
        line = json.dumps(job, separators=(",", ":"), sort_keys=True).encode() + b"\n"
        try:
            health, answer = self._exchange(line, 2, self._budget.wall_seconds)
        except (EOFError, BrokenPipeError):
            self.stop()
            if self._process.returncode == -signal.SIGPROF:
                raise Fatal(self._budget.time_overrun()) from None
            if self._process.returncode in _EXHAUSTED:
                raise Fatal(self._budget.memory_overrun()) from None
            raise Unavailable(f"the process that ran the program ended ({self._end()})") from None
        if health["worn"]:
            self.stop()
        return answer

    def _exchange(self, line: bytes, replies: int, seconds: float) -> list[Any]:
        deadline = time.monotonic() + seconds
        unsent, received = memoryview(line), bytearray()
        with selectors.PollSelector() as pipes:
            pipes.register(self._answers, selectors.EVENT_READ)
            pipes.register(self._jobs, selectors.EVENT_WRITE)
            while replies > 0:
                ready = pipes.select(deadline - time.monotonic())
                if not ready:
                    raise Unavailable(
                        f"the program got no turn to finish in {seconds:g} s; is the machine overloaded?"
                    )
                if ready[0][0].fd == self._jobs:
                    unsent = unsent[os.write(self._jobs, unsent) :]
                    if not unsent:
                        pipes.unregister(self._jobs)
                    continue
                chunk = os.read(self._answers, 65536)
                if not chunk:
                    raise EOFError
                received += chunk
                replies -= chunk.count(b"\n")
                # The worker checks this too, but is not trusted to.
                if len(received) > self._budget.output + 65536:
                    raise Fatal(self._budget.output_overrun())
        return [json.loads(reply) for reply in received.splitlines()]

    def _end(self) -> str:
        status = self._process.returncode
        return f"signal {-status}" if status < 0 else f"exit status {status}"


def _spawn(interpreter: str, budget: Budget) -> tuple[subprocess.Popen[bytes], int]:
    theirs, ours = os.pipe()
    path = [os.path.realpath(folder) for folder in sys.path]
    try:
        process = subprocess.Popen(
            [sys.executable, "-I", "-c", _START, json.dumps([path, interpreter, asdict(budget), theirs])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A crash may print values from the request.
            stderr=subprocess.DEVNULL,
            # Some builds of Python do not start without it. The worker drops it before anything else.
            env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
            cwd="/",
            pass_fds=[theirs],
            # Ctrl-C is for the agent, which lets its renders finish.
            start_new_session=True,
        )
    except OSError:
        os.close(ours)
        raise
    finally:
        os.close(theirs)
    return process, ours


def _stop(process: subprocess.Popen[bytes], lifeline: int) -> None:
    with process:
        process.kill()
    os.close(lifeline)
