"""Runs Git with no prompt and a deadline. Safe to share between threads."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

from trueup.errors import TrueupError
from trueup.source.snapshot import SourceUnavailable

NOT_INSTALLED = "git is not installed, or not on PATH. Install Git 2.30 or later"

ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    # Replacements and grafts would let history look other than it is.
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": "",
}

# Prefixes of variables that point Git at another repository, as in a hook, or have it log credentials.
NOT_INHERITED = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CURL_VERBOSE",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_TRACE",
    "GIT_WORK_TREE",
)


class GitFailed(SourceUnavailable):
    """Git ran and reported a failure, in the words that are the message."""


class TooLarge(TrueupError):
    """A stranger's commit goes beyond a bound. Trying again will not help."""


class GitCommand:
    def __init__(
        self, *, timeout: float, secrets: Sequence[str] = (), most_output: int | None = None
    ) -> None:
        self._timeout = timeout
        self._most_output = most_output
        self.secrets = secrets
        # Guards the next two, so that nothing starts once `close` has looked.
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        statuses: Sequence[int] = (0,),
    ) -> bytes:
        with self._lock:
            self._check_open()
            # GitPython ends the process when this handle is dropped.
            handle = _start(args, env or {})
            process: subprocess.Popen[bytes] = handle.proc
            self._running.add(process)

        try:
            if self._most_output is None:
                output, errors = process.communicate(stdin, timeout=self._timeout)
            else:
                output, errors = _communicate(process, stdin, self._timeout, self._most_output)
        except subprocess.TimeoutExpired:
            raise SourceUnavailable(
                f"Git timed out after {self._timeout:g} s. Check that the server is up and can be reached"
            ) from None
        finally:
            with self._lock:
                self._running.discard(process)
                _kill(process)
            process.wait()

        if process.returncode not in statuses:
            self._check_open()
            raise GitFailed(self._words(errors) or f"Git ended with status {process.returncode}")
        return output

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._running:
                _kill(process)

    def _check_open(self) -> None:
        if self._closed:
            raise SourceUnavailable("the source was closed")

    def _words(self, errors: bytes) -> str:
        text = errors.decode(errors="replace")
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return " ".join(text.split())


def _start(args: Sequence[str], env: Mapping[str, str]) -> Any:
    executable = shutil.which("git")
    if executable is None:
        raise SourceUnavailable(NOT_INSTALLED)
    try:
        # Not at the top: importing GitPython runs Git, and fails if there is none.
        import git
    except ImportError as error:
        raise SourceUnavailable(f"{NOT_INSTALLED} ({str(error).splitlines()[0]})") from None

    command = [executable, *args]
    # GitPython can add to the environment, but cannot take from it.
    if unset := [f"-u{name}" for name in os.environ if name.startswith(NOT_INHERITED)]:
        command = ["env", *unset, *command]

    # A session of its own has no terminal to prompt on, and can be ended along with ssh and the HTTP helper.
    options: dict[str, Any] = {"istream": subprocess.PIPE, "start_new_session": True}
    try:
        return git.Git().execute(command, as_process=True, env={**ENVIRONMENT, **env}, **options)
    except (OSError, git.GitCommandNotFound) as error:
        raise SourceUnavailable(f"Git could not be started: {error}") from None


def _communicate(
    process: subprocess.Popen[bytes], stdin: bytes, timeout: float, most: int
) -> tuple[bytes, bytes]:
    """As `Popen.communicate`, which has no bound on what it keeps."""

    def feed(pipe: IO[bytes]) -> None:
        with contextlib.suppress(BrokenPipeError), pipe:
            pipe.write(stdin)

    def drain(pipe: IO[bytes]) -> bytes:
        with pipe:
            return pipe.read(most + 1)

    assert process.stdin and process.stdout and process.stderr
    with ThreadPoolExecutor(3) as pool:
        pool.submit(feed, process.stdin)
        output, errors = pool.submit(drain, process.stdout), pool.submit(drain, process.stderr)
        try:
            if len(output.result(timeout)) > most:
                raise TooLarge(f"its files or its history come to more than {most // 2**20} MiB")
            process.wait(timeout)
            return output.result(), errors.result(timeout)
        except TimeoutError:
            raise subprocess.TimeoutExpired(process.args, timeout) from None
        finally:
            _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    # Once the process has been waited for, its id may be someone else's.
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
