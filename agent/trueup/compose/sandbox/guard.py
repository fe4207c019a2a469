"""What a worker gives up, for good, before it reads its first program."""

import errno
import os
import resource
import sys
from contextlib import suppress

# Enough to compute, and to use the pipes that are already open. Nothing here takes a path or an address.
_ALLOWED = (
    *("read", "readv", "pread64", "write", "writev", "close", "exit", "exit_group", "restart_syscall"),
    *("brk", "mmap", "mmap2", "mremap", "munmap", "mprotect", "madvise", "futex", "sched_yield"),
    *("rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "setitimer"),
    *("clock_gettime", "clock_gettime64", "gettimeofday", "time", "getrusage"),
    *("getpid", "gettid", "getrandom", "getcwd", "sched_getaffinity"),
)


class Memory:
    """The size of this process's address space, which stays readable once it is sealed. Linux only."""

    def __init__(self) -> None:
        self._file = os.open("/proc/self/statm", os.O_RDONLY) if sys.platform == "linux" else None
        self.at_start = self._size()

    def growth(self) -> int:
        return self._size() - self.at_start

    def _size(self) -> int:
        if self._file is None:
            return 0
        return int(os.pread(self._file, 100, 0).split()[0]) * resource.getpagesize()


def limit(memory: Memory, growth: int) -> None:
    # A core file would hold the request's secrets.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    if memory.at_start:
        most = memory.at_start + growth
        # It fails only where the operator's own limit is lower still.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (most, most))


def seal() -> str | None:
    """Has the kernel refuse every other system call. If it cannot, returns why."""
    if sys.platform != "linux":
        return "confining a program needs Linux's seccomp"
    try:
        import pyseccomp as seccomp
    except (ImportError, OSError, RuntimeError):
        return "confining a program needs libseccomp; on Debian and Ubuntu: sudo apt-get install libseccomp2"

    try:
        rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
        rules.set_attr(seccomp.Attr.CTL_TSYNC, 1)
        for name in _ALLOWED:
            rules.add_rule(seccomp.ALLOW, name)
        # So that it can abort, but signal nobody else.
        rules.add_rule(seccomp.ALLOW, "tgkill", seccomp.Arg(0, seccomp.EQ, os.getpid()))
        rules.load()
    except OSError as error:
        return f"the kernel does not accept a seccomp filter ({error.strerror})"
    return None
