"""Under a memory limit, runs the command in a child process, so that a crash still gets a clear error.

A container that is out of memory kills the process, and some native libraries abort when an allocation
fails. Neither raises an exception, so only another process can say what happened.
"""

from __future__ import annotations

import ctypes
import os
import signal
import sys
from collections.abc import Collection

from gpulink.errors import LimitError
from gpulink.resources.memory import MemoryLimit, container_limits, process_limits

SECONDS_TO_STOP = 1.5
PR_SET_PDEATHSIG = 1  # from linux/prctl.h
LOADER_FAILED = 127  # glibc exits with this if it cannot allocate a thread's variables.


def supervise(stopping: Collection[int]) -> int | None:
    """Return None in the process that must run the command, and that process's exit code in its parent.

    The code is the negated signal if one ended the child. The `stopping` signals are passed on to it.
    """
    reserved, resident = process_limits(), container_limits()
    if sys.platform != "linux" or not (reserved or resident):
        return None
    # If a library is loaded, another program is running the command. A fork would break its threads or CUDA.
    if "numpy" in sys.modules:
        return None
    awaited, parent = {*stopping, signal.SIGCHLD}, os.getpid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        child = os.fork()
    except OSError:  # No further process is allowed, so this one runs the command.
        child = 0
    if child:
        code = _wait_for(child, awaited)
        _raise_if_crashed(code, reserved, resident)
        return code
    if os.getpid() != parent:
        _end_with(parent)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return None


def _end_with(parent: int) -> None:
    """Have the system kill this process when its parent ends, so that killing the command stops the work."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        signal.raise_signal(signal.SIGKILL)


def _wait_for(child: int, awaited: set[int]) -> int:
    """Return the child's exit code. A child that is told to stop and does not is killed."""
    forwarded = 0
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        arrival = signal.sigtimedwait(awaited, SECONDS_TO_STOP) if forwarded else signal.sigwaitinfo(awaited)
        if arrival is None:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            return -forwarded
        if arrival.si_signo != signal.SIGCHLD and not forwarded:
            forwarded = arrival.si_signo
            os.kill(child, forwarded)
    return os.waitstatus_to_exitcode(ended[1])


def _raise_if_crashed(code: int, reserved: list[MemoryLimit], resident: list[MemoryLimit]) -> None:
    """A container's limit kills a process, whereas the process's own limit makes a library fail."""
    if code == -signal.SIGKILL:
        event, limits = "the command was killed", resident
    elif code in (-signal.SIGABRT, -signal.SIGSEGV, LOADER_FAILED):
        event, limits = "a library crashed", reserved
    else:
        return
    if limits:
        tightest = min(limits, key=lambda limit: limit.free)
        raise LimitError(f"{event}, most likely because memory ran out: {tightest}")
