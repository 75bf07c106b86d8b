"""Runs the command as a process, and handles its signals, closed pipes and the exit status."""

from __future__ import annotations

import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Collection
from typing import NoReturn

from gpulink.cli.main import main, report_error
from gpulink.cli.supervisor import supervise
from gpulink.errors import LimitError
from gpulink.resources.libraries import limit_malloc_arenas
from gpulink.resources.memory import process_caps
from gpulink.saving import discard_unfinished

SECONDS_TO_UNWIND = 0.7
SIGNAL_STATUS = 128  # shells add the signal's number to this
SMALL_STACK_BYTES = 2 << 20  # A process limit counts all of each thread's stack, which is usually 8 MiB.


def run_as_process() -> NoReturn:
    # Importing pandas and SciPy creates very many long-lived objects, which the collector need not scan.
    gc.set_threshold(200_000)
    if process_caps():
        limit_malloc_arenas()
        threading.stack_size(SMALL_STACK_BYTES)
    stopping = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    try:
        if (status := supervise(stopping)) is None:
            _stop_on_signals(stopping)
            status = main()
        elif -status in stopping:
            _exit_on(-status)
        elif status < 0:
            status = SIGNAL_STATUS - status
    except LimitError as error:
        status = report_error(error)
    except _StopSignal as stop:
        _exit_on(stop.args[0])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            # The error has been handled. Python would flush again on exit, and print a warning.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()
    sys.exit(status)


class _StopSignal(KeyboardInterrupt):
    """Raised on SIGINT or SIGTERM. Its argument is the signal's number."""


def _stop_on_signals(stopping: Collection[int]) -> None:
    """Raise `_StopSignal` when one of these signals arrives.

    Python handles a signal only between bytecodes, so a thread ends the process if it stays busy in C.
    """

    def unwind(number: int, _frame: object) -> NoReturn:
        # Ctrl-C reaches a supervised command twice, and the second must not interrupt the cleaning up.
        for other in stopping:
            signal.signal(other, lambda *_: None)
        raise _StopSignal(number)

    def watch(arrivals: socket.socket, _kept_open: socket.socket) -> None:
        while (number := arrivals.recv(1)[0]) not in stopping:
            pass
        time.sleep(SECONDS_TO_UNWIND)
        _exit_on(number)

    arrivals, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno())
    for number in stopping:
        signal.signal(number, unwind)
    try:
        threading.Thread(target=watch, args=(arrivals, sender), daemon=True).start()
    except RuntimeError:  # The process's limits allow no thread, so only Python handles signals.
        signal.set_wakeup_fd(-1)


def _exit_on(number: int) -> NoReturn:
    try:
        discard_unfinished()
        os.write(2, b"\ngpulink: interrupted\n" if os.isatty(2) else b"gpulink: interrupted\n")
    finally:
        os._exit(SIGNAL_STATUS + number)
