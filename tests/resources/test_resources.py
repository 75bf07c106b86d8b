"""Memory and threads follow a container's limits. Every cgroup here is a mock in a temporary folder."""

import errno
import json
import os

import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.device import cpu
from gpulink.resources import cgroups, cpus, system_files
from gpulink.resources.guard import within_limits
from gpulink.resources.memory import tightest_limit

MB = 10**6
HOST_FREE = 8_000_000 * 1024
UNLIMITED_V1 = 9223372036854771712
V2 = [("cgroup2", "rw", "/", "fs")]


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Return a function that lays out a /proc and its cgroups, for a host of 64 cores."""

    def lay_out(membership, mounts, files):
        mountinfo = ["1 0 8:1 / / rw - ext4 /dev/sda1 rw"]
        for kind, options, root, folder in mounts:
            point = str(tmp_path / folder).replace(" ", "\\040")
            mountinfo.append(f"2 1 0:3 {root} {point} rw shared:4 - {kind} cgroup {options}")
        proc = {
            "proc/meminfo": "MemTotal: 16000000 kB\nMemFree: 1000 kB\nMemAvailable: 8000000 kB",
            "proc/self/cgroup": membership,
            "proc/self/mountinfo": "\n".join(mountinfo),
        }
        for name, text in (proc | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(system_files, "PROC", tmp_path / "proc")

    with within_limits():  # The libraries of this process are fitted to the real limits, not to a mock's.
        pass
    monkeypatch.setattr(cpus, "usable_cores", lambda: 64)
    monkeypatch.setattr(cpu, "_threads_in_environment", lambda: None)
    return lay_out


MEMORY = {
    "v2, where cached files are free but shared memory is not": (
        "0::/",
        V2,
        {
            "fs/memory.max": 500 * MB,
            "fs/memory.current": 450 * MB,
            "fs/memory.stat": f"file {350 * MB}\nshmem {50 * MB}\n"
            f"active_file {100 * MB}\ninactive_file {200 * MB}",
        },
        350 * MB,
    ),
    "v2, where an outer group with a higher limit has less free": (
        "0::/job/step/task",
        V2,
        {
            "fs/job/memory.max": 900 * MB,
            "fs/job/memory.current": 800 * MB,
            "fs/job/step/memory.max": 500 * MB,
            "fs/job/step/memory.current": 100 * MB,
            "fs/job/step/task/memory.max": "max",
            "fs/other/memory.max": MB,
        },
        100 * MB,
    ),
    "v2, throttled": ("0::/", V2, {"fs/memory.max": "max", "fs/memory.high": 300 * MB}, 300 * MB),
    "v2, over its limit": ("0::/", V2, {"fs/memory.max": MB, "fs/memory.current": 2 * MB}, 0),
    "v2, above the host's memory": ("0::/", V2, {"fs/memory.max": 10**12}, HOST_FREE),
    "v2, outside the namespace": ("0::/../x", V2, {"fs/memory.max": 7 * MB, "x/memory.max": MB}, 7 * MB),
    "v1 in Docker, beside an empty v2": (
        "4:memory:/docker/abc\n0::/",
        [*V2, ("cgroup", "rw,cpu", "/", "cpu"), ("cgroup", "rw,memory", "/docker/abc", "a b")],
        {
            "a b/memory.limit_in_bytes": 500 * MB,
            "a b/memory.usage_in_bytes": 400 * MB,
            "a b/memory.stat": f"inactive_file 1\ntotal_inactive_file {250 * MB}",
        },
        350 * MB,
    ),
    "v1, limited by a group that it cannot see": (
        "4:memory:/pod/abc",
        [("cgroup", "rw,memory", "/pod/abc", "fs")],
        {"fs/memory.limit_in_bytes": UNLIMITED_V1, "fs/memory.stat": f"hierarchical_memory_limit {9 * MB}"},
        9 * MB,
    ),
    "no cgroups": ("", [], {}, HOST_FREE),
    "files that make no sense": (
        "0::/\nnonsense",
        V2,
        {"fs/memory.max": "?", "fs/memory.stat": "x"},
        HOST_FREE,
    ),
}


@pytest.mark.parametrize("case", MEMORY)
def test_free_memory_is_the_least_that_any_limit_leaves(system, case):
    *layout, free = MEMORY[case]
    system(*layout)
    assert cpu.CpuDevice().free_memory() == free


def test_an_unlimited_v1_group_is_no_limit(system):
    system("4:memory:/", [("cgroup", "rw,memory", "/", "fs")], {"fs/memory.limit_in_bytes": UNLIMITED_V1})
    assert list(cgroups.memory_sizes_and_use(system_files.PROC)) == []


def test_without_proc_the_host_is_still_measured(tmp_path, monkeypatch):
    monkeypatch.setattr(system_files, "PROC", tmp_path)
    assert tightest_limit().size == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


V1_CPU = ("3:cpuset:/x\n2:cpu,cpuacct:/job", [("cgroup", "rw,cpu,cpuacct", "/", "fs")])
QUOTAS = [
    ("0::/", V2, {"fs/cpu.max": "250000 100000"}, 3),
    ("0::/", V2, {"fs/cpu.max": "10000 100000"}, 1),
    ("0::/", V2, {"fs/cpu.max": "max 100000"}, 64),
    ("0::/", V2, {"fs/cpu.max": "12800000 100000"}, 64),
    ("0::/a/b", V2, {"fs/a/cpu.max": "200000 50000", "fs/a/b/cpu.max": "800000 100000"}, 4),
    (*V1_CPU, {"fs/job/cpu.cfs_quota_us": 200000, "fs/job/cpu.cfs_period_us": 100000}, 2),
    (*V1_CPU, {"fs/job/cpu.cfs_quota_us": -1, "fs/job/cpu.cfs_period_us": 100000}, 64),
]


@pytest.mark.parametrize(("membership", "mounts", "files", "threads"), QUOTAS)
def test_threads_follow_the_cpu_quota(system, membership, mounts, files, threads):
    system(membership, mounts, files)
    assert gl.get_threads() == threads


def test_the_batch_budget_follows_free_memory(system, tmp_path, monkeypatch):
    system("0::/", V2, {"fs/memory.max": 4000 * MB})
    monkeypatch.setattr(cpu, "BUDGET_SECONDS", 0)
    device = cpu.CpuDevice()
    for used, budget in ((0, 256 << 20), (3800 * MB, 50 * MB), (4000 * MB, 1 << 20)):
        (tmp_path / "fs/memory.current").write_text(str(used))
        assert device.memory_budget == budget


def test_threads_that_work_side_by_side_share_the_budget(system):
    system("0::/", V2, {"fs/memory.max": 800 * MB, "fs/cpu.max": "10 1"})
    device = cpu.CpuDevice()
    with cpu.using_threads(1):
        assert device.memory_budget == 20 * MB
    assert device.memory_budget == 200 * MB


@pytest.mark.parametrize(("megabytes", "workers"), [(100, 1), (1000, 3), (7000, 16)])
def test_worker_processes_fit_in_the_container(system, megabytes, workers):
    system("0::/", V2, {"fs/memory.max": megabytes * MB})
    assert cpus.workers_that_fit(16) == workers


def test_a_refusal_names_the_containers_limit(system):
    system("0::/", V2, {"fs/memory.max": 200 * MB, "fs/memory.current": 80 * MB})
    with pytest.raises(gl.LimitError, match=r"150\.0 MB.* 120\.0 MB free.*container's .* is 200\.0 MB"):
        cpu.CpuDevice().require_memory(150 * MB, "the table")


def test_a_table_too_large_for_the_container_is_refused_before_it_is_parsed(system, tmp_path):
    system("0::/", V2, {"fs/memory.max": 2 * MB})
    (tmp_path / "links.csv").write_text("".join(f"{n},{n + 1}\n" for n in range(100_000)))
    with pytest.raises(gl.LimitError, match=r"reading the table needs .*container's"):
        gl.read(tmp_path / "links.csv")


def test_doctor_shows_the_limits(system, capsys, tmp_path):
    system("0::/", V2, {"fs/memory.max": 500 * MB, "fs/memory.current": 100 * MB, "fs/cpu.max": "3 1"})
    assert main(["doctor"]) == 0
    shown = capsys.readouterr().out
    assert "400.0 MB free of 500.0 MB: the container's memory limit" in shown
    assert "at most 3: the container's CPU quota" in shown
    assert main(["doctor", "-o", str(tmp_path / "doctor.json")]) == 0
    assert json.loads((tmp_path / "doctor.json").read_text())["memory_limits"][0]["free_bytes"] == 400 * MB


@pytest.mark.parametrize("error", [MemoryError(), OSError(errno.ENOMEM, "no memory")])
def test_a_lack_of_memory_is_a_limit_error_even_if_it_was_reported_as_another(system, error):
    system("0::/", V2, {"fs/memory.max": 200 * MB})
    with pytest.raises(gl.LimitError, match=r"out of memory: the container's .* 200\.0 MB"), within_limits():
        try:
            raise error
        except Exception:
            raise ImportError("the library is broken") from None


def test_other_errors_pass_unchanged():
    with pytest.raises(RuntimeError, match="new thread"), within_limits():
        raise RuntimeError("can't start new thread")
