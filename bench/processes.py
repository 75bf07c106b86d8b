"""Measures the time and peak memory of a whole process."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import gpulink as gl

GPULINK = (sys.executable, "-m", "gpulink")

# A child's peak memory starts from its parent's, so a small process stands between it and this one.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
sys.exit(status)
"""
_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Finished(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str


def run_process(command: Sequence[str], folder: Path | None = None) -> Finished:
    """Run the command with this gpulink and this thread count, and raise if it fails."""
    path = os.pathsep.join(filter(None, [str(Path(gl.__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": str(gl.get_threads())}
    done = subprocess.run(
        [sys.executable, "-S", "-c", _METER, *command],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} exited {done.returncode}:\n{done.stderr[-2000:]}")
    seconds, cpu_seconds, peak = done.stderr.split()[-3:]
    return Finished(float(seconds), float(cpu_seconds), int(peak) * _BYTES_PER_RSS_UNIT, done.stdout)


def output_of(*command: str) -> str:
    """Return the command's output, or "" if the program is missing or fails."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parent)
    except FileNotFoundError:
        return ""
    return "" if done.returncode else done.stdout.strip()


def commit_name() -> str:
    return output_of("git", "describe", "--always", "--dirty")
