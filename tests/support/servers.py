"""The programs that tests/install-servers installs, and what it takes to run one."""

import os
import pwd
import shutil
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

SERVERS = Path(__file__).parents[2] / ".servers"


def program(server, name=None):
    """Its path. If it is not installed, the test is skipped, or fails under `make test-all`."""
    path = SERVERS / server / "bin" / (name or server)
    if not path.exists():
        stop = pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip
        stop(f"{path.name} is not installed; run tests/install-servers {server}")
    return path


def on_path(name):
    """As `program`, for one that comes from the system's packages."""
    path = shutil.which(name)
    if path is None:
        stop = pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip
        stop(f"{name} is not on PATH; docs/testing.md names its package")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def unprivileged():
    """For a server that refuses to run as root: a folder that it owns, and what to put before its command.

    The folder is not pytest's, which only its owner may enter.
    """
    folder, prefix = Path(tempfile.mkdtemp(prefix="trueup-server-")), []
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        # Not `subprocess`'s own `user=`: that forks this process, and a child has crashed in gRPC's handlers.
        prefix = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
    try:
        yield folder, prefix
    finally:
        shutil.rmtree(folder, ignore_errors=True)
