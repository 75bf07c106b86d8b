"""Starts and stops child processes so that none of their descendants is left running."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).parents[2]
OUT_OF_TIME = "out of time"


def start(command: Sequence[object], environment: Mapping[str, str], **streams: object) -> subprocess.Popen:
    words = [*map(str, command)]
    return subprocess.Popen(
        words, cwd=CHECKOUT, env=environment, stdin=subprocess.DEVNULL, process_group=0, **streams
    )


def stop(child: subprocess.Popen) -> None:
    """Kill the child, its process group (which has any orphans), and descendants that left the group."""
    descendants = []
    if child.poll() is None:
        with suppress(psutil.NoSuchProcess):
            descendants = psutil.Process(child.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
        os.killpg(child.pid, signal.SIGKILL)
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    child.wait()


def run(
    command: Sequence[object], environment: Mapping[str, str], deadline: float, **streams: object
) -> int | str:
    """Run the command, and return its exit status or OUT_OF_TIME."""
    child = start(command, environment, **streams)
    try:
        return child.wait(deadline - time.monotonic())
    except subprocess.TimeoutExpired:
        return OUT_OF_TIME
    finally:
        stop(child)
