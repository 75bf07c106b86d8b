"""The limits of this process's control groups (v1 and v2), by which Docker, Slurm and systemd confine it.

A group's limit binds all the groups inside it, so every group from the process's own upwards is read.
`joblib.cpu_count` reads only the topmost group, and so misses the quota of a Slurm job or a systemd unit.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from gpulink.resources.system_files import number_in, sizes_in, text_in

# Version 1 writes "no limit" as the largest multiple of the page size that fits in 63 bits.
NO_LIMIT = 1 << 62


def memory_sizes_and_use(proc: Path) -> Iterator[tuple[int, int]]:
    """Yield the limit and the bytes in use of each group that limits memory.

    Cached files do not count as used, because the system drops them before it refuses memory.
    """
    for version, folder in _groups(proc, "memory"):
        stat = sizes_in(folder / "memory.stat")
        if version == 2:
            # Past memory.high a group is not killed, but it is slowed almost to a stop.
            limits = [number_in(folder / "memory.max"), number_in(folder / "memory.high")]
            usage, prefix = "memory.current", ""
        else:
            # The second includes the limits of outer groups that a container cannot see.
            limits = [number_in(folder / "memory.limit_in_bytes"), stat.get("hierarchical_memory_limit")]
            usage, prefix = "memory.usage_in_bytes", "total_"
        limit = min((size for size in limits if size is not None), default=NO_LIMIT)
        if limit < NO_LIMIT:
            cached = stat.get(f"{prefix}active_file", 0) + stat.get(f"{prefix}inactive_file", 0)
            yield limit, max((number_in(folder / usage) or 0) - cached, 0)


@cache
def cpu_quota(proc: Path) -> float | None:
    """Return how many CPUs' worth of time the strictest group allows, or None if no group has a quota."""
    quotas = []
    for version, folder in _groups(proc, "cpu"):
        files = ["cpu.max"] if version == 2 else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        words = [word for name in files for word in text_in(folder / name).split()]
        if len(words) == 2 and all(word.isdecimal() and int(word) > 0 for word in words):
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


@cache
def _groups(proc: Path, controller: str) -> list[tuple[int, Path]]:
    """Return the cgroup version and the folder of the process's group and of each visible group above it."""
    paths = {}
    for line in text_in(proc / "self/cgroup").splitlines():
        if entry := re.fullmatch(r"\d+:([^:]*):(.*)", line):
            paths.update(dict.fromkeys(entry[1].split(","), PurePosixPath(entry[2])))
    # A controller belongs to version 2, whose line names none, unless a version 1 line names it.
    version, path = (1, paths[controller]) if controller in paths else (2, paths.get(""))
    if path is None:
        return []
    mounts = list(_mounts(proc, version, controller))
    for root, mount_point in mounts:
        if path.is_relative_to(root) and ".." not in (inside := path.relative_to(root)).parts:
            return [(version, mount_point / group) for group in (inside, *inside.parents)]
    # Some containers are told a path that they cannot see; their own group is what is mounted.
    return [(version, mount_point) for _, mount_point in mounts[:1]]


def _mounts(proc: Path, version: int, controller: str) -> Iterator[tuple[str, Path]]:
    """Yield the group at the root of each mount of the controller, and the folder where it is mounted."""
    for line in text_in(proc / "self/mountinfo").splitlines():
        if mount := re.fullmatch(r"(?:\S+ ){3}(\S+) (\S+) .* - cgroup(2?) \S* (\S+)", line):
            root, mount_point, is_version_2, options = mount.groups()
            mount_version = 2 if is_version_2 else 1
            # Version 2 has one mount for all controllers.
            if mount_version == version and (version == 2 or controller in options.split(",")):
                yield _unescaped(root), Path(_unescaped(mount_point))


def _unescaped(path: str) -> str:
    """Decode the octal escapes in which mountinfo writes spaces and backslashes."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)
