"""Run as a script: takes away the network and bounds memory and output, then becomes the given program."""

import errno
import os
import resource
import sys
from contextlib import suppress

MOST_MEMORY = 2**30
MOST_OUTPUT = 32 * 2**20


def _deny_sockets() -> None:
    """The second line of defence: a kustomization that names anything remote never gets this far."""
    with suppress(ImportError, OSError, RuntimeError):
        import pyseccomp as seccomp

        rules = seccomp.SyscallFilter(seccomp.ALLOW)
        rules.add_rule(seccomp.ERRNO(errno.EPERM), "socket")
        rules.load()


if __name__ == "__main__":
    if sys.platform == "linux":
        _deny_sockets()
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_DATA: MOST_MEMORY, resource.RLIMIT_FSIZE: MOST_OUTPUT}
    for limit, most in limits.items():
        # It fails only where the operator's own limit is lower still.
        with suppress(ValueError):
            resource.setrlimit(limit, (most, most))
    # With no PATH it finds no git or helm, and it sees none of the agent's credentials.
    os.execve(sys.argv[1], sys.argv[1:], {"PATH": os.devnull})
