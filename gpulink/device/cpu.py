"""The CPU: NumPy arrays, and the kernels built as host C++."""

from __future__ import annotations

import ctypes
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from gpulink.device.base import CACHE_LINE, Array, Device
from gpulink.device.kernel import LAUNCH, Kernel, Shape, kernel_folder
from gpulink.device.tuning import CPU_TUNING, community, pairs, topk
from gpulink.errors import DeviceError, require_int
from gpulink.resources.cpus import most_threads, threads_asked_in, threads_that_fit
from gpulink.resources.memory import process_caps, tightest_limit

# Larger batches are no faster: they only fall out of the cache.
BATCH_BYTES = 256 << 20
LEAST_BATCH_BYTES = 1 << 20
# Reading the memory limits takes longer than a small call, so the budget reuses a reading for this long.
BUDGET_SECONDS = 0.1

# The builds of CMakeLists.txt, best first, and NumPy's names for what each needs of the processor.
INSTRUCTION_SETS = {"avx512": ("AVX512_ICL",), "avx2": ("AVX2", "FMA3"), "baseline": ()}

_threads: int | None = None
_threads_here: ContextVar[int | None] = ContextVar("threads", default=None)


def _address(array: Array) -> int:
    """Return the array's address. Its buffer, if writable, gives it three times faster than `.ctypes`."""
    if array.size and array.flags.writeable:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    return int(array.ctypes.data)


def set_threads(threads: int | None) -> None:
    """Use this many CPU threads from now on; None restores the default (see `get_threads`)."""
    global _threads
    _threads = None if threads is None else require_int("threads", threads, least=1)


@contextmanager
def using_threads(threads: int) -> Iterator[None]:
    """Like `set_threads`, but for the calling thread and this block only."""
    token = _threads_here.set(require_int("threads", threads, least=1))
    try:
        yield
    finally:
        _threads_here.reset(token)


def get_threads() -> int:
    """Return the number given to `set_threads`, or else OMP_NUM_THREADS, or else all the usable cores.

    No setting starts more threads than the process's own memory limit allows.
    """
    if chosen := _threads_here.get() or _threads:
        return min(chosen, threads_that_fit() or chosen)
    most = most_threads()
    return min(_threads_in_environment() or most, most)


@cache
def _threads_in_environment() -> int | None:
    return threads_asked_in("OMP_NUM_THREADS")


def usable_instruction_sets() -> list[str]:
    from numpy._core._multiarray_umath import __cpu_features__ as features

    return [
        name
        for name, needs in INSTRUCTION_SETS.items()
        if all(map(features.get, needs)) and (kernel_folder() / f"{name}.so").exists()
    ]


@cache
def _entry_point(instruction_set: str, kernel: Kernel) -> Any:
    library = ctypes.CDLL(str(kernel_folder() / f"{instruction_set}.so"))
    if ctypes.c_int64.in_dll(library, f"size_{kernel.struct_name}").value != kernel.layout.size:
        raise DeviceError(f"the built kernel {kernel.name} does not match its source: reinstall gpulink")
    function = library[f"run_{kernel.struct_name}"]
    function.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int64]
    function.restype = ctypes.c_int64
    return function


class CpuDevice(Device):
    name = "cpu"
    xp = np
    lanes = 1
    tuning = CPU_TUNING
    shared_limit = 1 << 20  # about a core's L2 cache

    def __init__(self, instruction_set: str | None = None) -> None:
        super().__init__()
        self.instruction_set = instruction_set or usable_instruction_sets()[0]
        if self.instruction_set == "avx512":
            self.tuning = replace(
                self.tuning,
                pairs=pairs.CPU_WITH_AVX512,
                community=community.CPU_WITH_AVX512,
                topk=topk.CPU_WITH_AVX512,
            )
        # Once glibc has freed a block this large, it keeps freed memory for reuse. Otherwise every batch's
        # arrays are new pages, which the system must first clear: a tenth of a study's time.
        # Under a process limit, the memory that it kept would be denied to libraries and threads.
        if not process_caps():
            np.empty(31 << 20, dtype=np.uint8)
        self._last_free, self._last_free_expires = 0, 0.0

    @property
    def description(self) -> str:  # type: ignore[override]
        threads = f"{self.threads} thread{'s' * (self.threads > 1)}"
        return f"{platform.machine()} CPU, {self.instruction_set} kernels, {threads}"

    @property
    def sparse(self) -> Any:
        import scipy.sparse

        return scipy.sparse

    @property
    def threads(self) -> int:
        return get_threads()

    def asarray(self, values: Any, dtype: Any = None) -> Array:
        if hasattr(values, "__cuda_array_interface__"):
            values = values.get()
        return np.asarray(values, dtype=dtype, order="C")

    def to_host(self, array: Array) -> Any:
        return np.asarray(array)

    def free_memory(self) -> int:
        return tightest_limit().free

    def describe_free_memory(self) -> str:
        return f"{super().describe_free_memory()}, and {tightest_limit()}"

    def _default_budget(self) -> int:
        if (now := time.monotonic()) >= self._last_free_expires:
            self._last_free, self._last_free_expires = self.free_memory(), now + BUDGET_SECONDS
        # A thread with its own setting is one of several that each run batches, so they share the memory.
        sharing = (_threads or most_threads()) if _threads_here.get() else 1
        return min(max(self._last_free // (4 * sharing), LEAST_BATCH_BYTES), BATCH_BYTES)

    def _resident_teams(self, kernel: Kernel, shape: Shape) -> int:
        return self.threads

    def _run(
        self,
        kernel: Kernel,
        arguments: dict[str, Any],
        shape: Shape,
        tasks: int,
        teams: int,
        scratch: Array | None,
        queued: bool,
    ) -> Iterator[int]:
        run_slice = _entry_point(self.instruction_set, kernel)
        packed = kernel.pack(arguments, _address)
        scratch_at = 0 if scratch is None else -(-_address(scratch) // CACHE_LINE) * CACHE_LINE
        teams = teams if queued else min(teams, self.threads)
        launch = LAUNCH.pack(tasks, teams, 0, scratch_at, shape.scratch, shape.shared)
        done = 0
        while (done := run_slice(packed, launch, done)) < tasks:
            if done < 0:
                raise MemoryError(f"no thread could get working memory for the kernel {kernel.name}")
            yield done
