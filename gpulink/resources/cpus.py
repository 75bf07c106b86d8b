"""The limits on how many threads this process can usefully run."""

from __future__ import annotations

import math
import os

from gpulink.resources import cgroups, system_files
from gpulink.resources.memory import process_caps, shared_free_memory

# A thread reserves about a fifth of this: stacks, a malloc arena, and buffers in two BLAS libraries.
ADDRESS_SPACE_PER_THREAD = 1 << 30
# A worker process holds its own copy of Python, pandas and scikit-learn, and some data.
BYTES_PER_WORKER = 256 << 20


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_that_fit() -> int | None:
    """Return how many threads the process's own memory limits allow, or None if it has none."""
    caps = process_caps()
    return max(min(caps.values()) // ADDRESS_SPACE_PER_THREAD, 1) if caps else None


def thread_limits() -> dict[str, int]:
    """Return the most threads that each limit in force allows, by the limit's name."""
    limits = {"the usable cores": usable_cores()}
    if quota := cgroups.cpu_quota(system_files.PROC):
        limits["the container's CPU quota (cgroup)"] = math.ceil(quota)
    if fitting := threads_that_fit():
        limits["the process's memory limit"] = fitting
    return limits


def most_threads() -> int:
    return min(thread_limits().values())


def workers_that_fit(wanted: int) -> int:
    """Return how many of the wanted worker processes fit in the free memory, and at least one."""
    return max(min(wanted, shared_free_memory() // BYTES_PER_WORKER), 1)


def threads_asked_in(variable: str) -> int | None:
    """Return the number of threads in an environment variable, if it holds one."""
    asked = os.environ.get(variable, "")
    return int(asked) or None if asked.isdecimal() else None
