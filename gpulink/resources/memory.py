"""The limits on this process's memory: the host's, its own, and its container's."""

from __future__ import annotations

import resource
from operator import attrgetter
from typing import NamedTuple

from gpulink.errors import LimitError, bytes_in_words
from gpulink.resources import cgroups, system_files

# Each limit's name, and the line of /proc/self/status that counts against it.
PROCESS_LIMITS = {
    resource.RLIMIT_AS: ("the address-space limit (ulimit -v)", "VmSize"),
    resource.RLIMIT_DATA: ("the data limit (ulimit -d)", "VmData"),
}


class MemoryLimit(NamedTuple):
    name: str
    size: int
    used: int

    @property
    def free(self) -> int:
        return max(self.size - self.used, 0)

    def __str__(self) -> str:
        return f"{self.name} is {bytes_in_words(self.size)}"


def process_caps() -> dict[int, int]:
    """Return the bytes of each process limit that is set. They count memory that is merely reserved too."""
    sizes = {kind: resource.getrlimit(kind)[0] for kind in PROCESS_LIMITS}
    return {kind: size for kind, size in sizes.items() if size != resource.RLIM_INFINITY}


def process_limits() -> list[MemoryLimit]:
    caps = process_caps()
    status = system_files.sizes_in(system_files.PROC / "self/status") if caps else {}
    return [
        MemoryLimit(name, caps[kind], status.get(counter, 0))
        for kind, (name, counter) in PROCESS_LIMITS.items()
        if kind in caps
    ]


def container_limits() -> list[MemoryLimit]:
    return [
        MemoryLimit("the container's memory limit (cgroup)", size, used)
        for size, used in cgroups.memory_sizes_and_use(system_files.PROC)
    ]


def memory_limits() -> list[MemoryLimit]:
    """Return every limit in force, starting with the one that leaves the least free."""
    return sorted([_host_limit(), *process_limits(), *container_limits()], key=attrgetter("free"))


def tightest_limit() -> MemoryLimit:
    return memory_limits()[0]


def shared_free_memory() -> int:
    """Return the free memory that child processes would share. Each gets the process limits afresh."""
    return min(limit.free for limit in (_host_limit(), *container_limits()))


def require_free(size: int, purpose: str, limits: list[MemoryLimit]) -> None:
    for limit in limits:
        if size > limit.free:
            raise LimitError(
                f"{purpose} needs {bytes_in_words(size)} of memory; "
                f"{bytes_in_words(limit.free)} is free, and {limit}"
            )


def _host_limit() -> MemoryLimit:
    sizes = system_files.sizes_in(system_files.PROC / "meminfo")
    if "MemAvailable" in sizes:
        total, available = sizes["MemTotal"], sizes["MemAvailable"]
    else:
        import psutil  # It serves any system, but is too slow to import in every command.

        total, available = psutil.virtual_memory()[:2]
    return MemoryLimit("the host's memory", total, total - available)
