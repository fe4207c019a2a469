"""The budgets and the guards, tried on files, variables and a listener that each test makes itself."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.programs import failure, program, request, template
from trueup.compose.functions.go_templating import GoTemplating
from trueup.compose.functions.kcl import Kcl
from trueup.compose.protocol import Fatal, Unavailable
from trueup.compose.sandbox.budget import MEBIBYTE, Budget
from trueup.compose.sandbox.pool import Sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the guards are Linux's")

SEALED = "tests.support.interpreter:start"
UNSEALED = "tests.support.interpreter:start_without_seccomp"
SMALL = Budget(cpu_seconds=0.5, memory=64 * MEBIBYTE, output=MEBIBYTE // 16)


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


def ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.fixture(scope="module")
def sandbox():
    return Sandbox(SEALED, Budget())


def test_a_worker_reaches_no_file_variable_or_socket(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTE", "hello")
    (tmp_path / "note").write_text("hello")
    sandbox = Sandbox(SEALED, Budget())

    assert sandbox.unconfined() is None
    assert sandbox.run(["read", str(tmp_path / "note")]) == "PermissionError"
    assert sandbox.run(["write", str(tmp_path / "new")]) == "PermissionError"
    assert not (tmp_path / "new").exists()
    assert sandbox.run(["variable", "NOTE"]) is None
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert sandbox.run(["connect", listener.getsockname()[1]]) == "PermissionError"


def test_without_seccomp_it_says_that_it_is_unconfined(tmp_path):
    (tmp_path / "note").write_text("hello")
    sandbox = Sandbox(UNSEALED, Budget(wall_seconds=1))
    assert "needs libseccomp" in sandbox.unconfined()
    assert sandbox.run(["read", str(tmp_path / "note")]) == "hello"
    # Waiting uses no CPU, as on a machine that is too busy to give the worker a turn.
    with pytest.raises(Unavailable, match="overloaded"):
        sandbox.run(["sleep", 600])


def test_a_worker_is_kept_until_it_has_grown(sandbox):
    first = sandbox.run(["pid"])
    assert sandbox.run(["pid"]) == first
    sandbox.run(["keep", 200 * MEBIBYTE])
    assert ended(first)
    assert sandbox.run(["pid"]) != first


def test_a_workers_death_is_not_the_programs_fault(sandbox):
    with pytest.raises(Unavailable, match="exit status 3"):
        sandbox.run(["exit", 3])
    idle = sandbox.run(["pid"])
    os.kill(idle, signal.SIGKILL)
    wait_until(lambda: ended(idle))
    assert sandbox.run(["echo", 1]) == 1


def test_each_thread_gets_its_own_answer(sandbox):
    # Larger than a pipe holds.
    jobs = [str(number) * 100_000 for number in range(20)]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda job: sandbox.run(["echo", job]), jobs)) == jobs


def test_a_busy_worker_ends_with_its_parent(tmp_path):
    marker = tmp_path / "spinning"
    script = f"""if True:
        from trueup.compose.sandbox.pool import Budget, Sandbox
        sandbox = Sandbox({UNSEALED!r}, Budget(cpu_seconds=200))
        print(sandbox.run(["pid"]), flush=True)
        sandbox.run(["spin", {str(marker)!r}])
    """
    root = Path(__file__).parents[3]
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=root) as parent:
        worker = int(parent.stdout.readline())
        wait_until(marker.exists)
        assert not ended(worker)
        parent.kill()
    wait_until(lambda: ended(worker))


@pytest.fixture(scope="module")
def templates():
    return GoTemplating(SMALL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ range 1000000000 }}{{ end }}", "0.5 s of CPU time"),
        ('{{ $_ := repeat 1000000000 "x" }}', "64 MiB of memory"),
        ('{{ range 1000000 }}{{ repeat 1000 "x" }}{{ end }}', "output is larger"),
        ('a: &a {{ repeat 9000 "x" }}\nb: [*a, *a, *a, *a, *a, *a, *a, *a]', "output is larger"),
        ('{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}', "more than 1000 deep"),
        ('{{ repeat 150 "[" }}{{ repeat 150 "]" }}', "nesting is deeper"),
    ],
)
def test_a_template_that_overruns_fails_alone(templates, text, message):
    error = failure(templates, template(text))
    assert message in str(error)
    assert error.path == ("inline", "template")
    assert templates.run(request(template("# fine"))).desired.resources == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = [1 for i in range(999) for j in range(999) for k in range(999) if False]", "CPU time"),
        ('a = "x" * 1000000000', "of memory"),
        ('a = "x" * 100000', "output is larger"),
        ("f = lambda x { f(x) }\na = f(1)", "nests without end"),
    ],
)
def test_a_kcl_program_that_overruns_fails_alone(text, message):
    # A KCL loop also takes memory, so with little of both it is a race which runs out first.
    function = Kcl(
        replace(SMALL, memory=Budget().memory) if "CPU" in message else Budget(output=SMALL.output)
    )
    assert message in str(failure(function, program(text)))
    assert function.run(request(program("items = []"))).desired.resources == {}


def test_a_render_leaves_nothing_for_the_next(templates):
    text = """
        {{ $maps := list . (dict) (getComposedResource . "gone") (merge .gone (dict)) }}
        {{ range $maps }}{{ if .seen }}{{ fail "left over" }}{{ end }}{{ $_ := set . "seen" 1 }}{{ end }}
    """
    for _ in range(2):
        assert templates.run(request(template(text))).desired.resources == {}
    with pytest.raises(Fatal, match="left over"):
        templates.run(request(template(text + text)))
