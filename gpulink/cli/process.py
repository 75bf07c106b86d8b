"""The command as a process: signals, closed pipes and the exit status."""

from __future__ import annotations

import gc
import os
import signal
import socket
import sys
import threading
import time
from typing import NoReturn

from gpulink.cli.main import main
from gpulink.saving import discard_unfinished

SECONDS_TO_UNWIND = 0.7
SIGNAL_STATUS = 128  # shells add the signal's number to this


def run_as_process() -> NoReturn:
    # Importing pandas and SciPy makes 100,000s of lasting objects: collecting among them is wasted.
    gc.set_threshold(200_000)
    try:
        _stop_on_signals()
        status = main()
    except _Stopped as stop:
        _exit_on(stop.args[0])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # dealt with by now; Python would try the rest again on exit, and complain
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()
    sys.exit(status)


class _Stopped(KeyboardInterrupt):
    """Carries the signal's number."""


def _stop_on_signals() -> None:
    """Python handles a signal only between bytecodes, so a thread ends a process that is busy in C."""

    def unwind(number: int, _frame: object) -> NoReturn:
        raise _Stopped(number)

    def watch(arrivals: socket.socket, _kept_open: socket.socket) -> None:
        while (number := arrivals.recv(1)[0]) not in stopping:
            pass
        time.sleep(SECONDS_TO_UNWIND)
        _exit_on(number)

    stopping = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    arrivals, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno())
    for number in stopping:
        signal.signal(number, unwind)
    threading.Thread(target=watch, args=(arrivals, sender), daemon=True).start()


def _exit_on(number: int) -> NoReturn:
    try:
        discard_unfinished()
        os.write(2, b"\ngpulink: interrupted\n" if os.isatty(2) else b"gpulink: interrupted\n")
    finally:
        os._exit(SIGNAL_STATUS + number)
