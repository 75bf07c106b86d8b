"""An NVIDIA GPU: CuPy arrays, and the kernels compiled by NVRTC on first use."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from operator import attrgetter
from typing import Any

import numpy as np

from gpulink.caching import at_end_of_call
from gpulink.device.base import Array, Device
from gpulink.device.gpu_memory import GpuMemory
from gpulink.device.kernel import EXCHANGE_BYTES, LAUNCH, Kernel, Shape
from gpulink.device.tuning import GPU_TUNING, general, solvers
from gpulink.errors import DeviceError
from gpulink.progress import set_up

MOST_BLOCKS = 1 << 20  # enough to keep any card full; past it, teams take several tasks each
BATCH_BYTES = 8 << 30  # batches this large already hide every launch
OLDEST_CUPY = (14, 2)  # Earlier ones lack `csr_array`, and `repeat` by an array.

_address = attrgetter("data.ptr")


def current_gpu() -> CudaDevice | str:
    """CuPy's current GPU, or the reason that there is none to use."""
    problem = _runtime_problem(os.getpid())
    if problem is not None:
        return problem
    import cupy

    return _open(cupy.cuda.runtime.getDevice())


@cache
def _runtime_problem(process: int) -> str | None:
    if find_spec("cupy") is None:
        return 'CuPy is not installed: run `pip install ".[cuda13]"` (or cuda12) in the gpulink checkout'
    if _open.cache_info().currsize:
        return 'CUDA does not survive a fork: start worker processes with the "spawn" method'
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import cupy
        if tuple(map(int, re.findall(r"\d+", cupy.__version__)[:2])) < OLDEST_CUPY:
            oldest = ".".join(map(str, OLDEST_CUPY))
            return f"CuPy {cupy.__version__} is too old: install {oldest} or later, with pip or conda"
        if cupy.cuda.runtime.driverGetVersion() == 0:
            return "no NVIDIA driver is loaded (in Docker, pass --gpus all)"
        cupy.cuda.runtime.getDeviceCount()
    except Exception as error:  # a missing driver or library surfaces as one of several types
        return f"CUDA did not start: {' '.join(str(error).split())[:300]}"
    return None


@cache
def _open(ordinal: int) -> CudaDevice | str:
    try:
        device = CudaDevice(ordinal)
        int(device.xp.arange(2).sum())  # needs the compiler and a little memory
    except Exception as error:
        return f"GPU {ordinal} cannot run a kernel: {' '.join(str(error).split())[:300]}"
    return device


def _by_value(packed: bytes) -> Any:
    """CuPy passes a one-element array of a structured type as a struct."""
    return np.frombuffer(packed, dtype=[("bytes", np.uint8, len(packed))])


class CudaDevice(Device):
    name = "cuda"
    lanes = 32

    def __init__(self, ordinal: int) -> None:
        import cupy

        super().__init__()
        self.xp = cupy
        self._ordinal = ordinal
        self._process = os.getpid()
        card = cupy.cuda.runtime.getDeviceProperties(ordinal)
        self.description = f"{card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB"
        self.shared_limit = card["sharedMemPerBlockOptin"] - EXCHANGE_BYTES
        self._multiprocessors = card["multiProcessorCount"]
        self.memory = GpuMemory(cupy, card["totalGlobalMem"])
        self.tuning = replace(
            GPU_TUNING,
            general=general.for_card(card["totalGlobalMem"]),
            solvers=self._solver_tuning(card["major"], card["minor"]),
        )
        self.compiled: dict[tuple[Kernel, tuple[str, ...]], tuple[Shape, Any]] = {}

    def _solver_tuning(self, major: int, minor: int) -> solvers.SolverTuning:
        """Ask the card for its speeds. Most cards outside data centres are many times slower in doubles."""
        runtime = self.xp.cuda.runtime
        kilohertz, doubles_slower_by, memory_kilohertz, bus_bits = (
            runtime.deviceGetAttribute(attribute, self._ordinal)
            for attribute in (
                runtime.cudaDevAttrClockRate,
                runtime.cudaDevAttrSingleToDoublePrecisionPerfRatio,
                runtime.cudaDevAttrMemoryClockRate,
                runtime.cudaDevAttrGlobalMemoryBusWidth,
            )
        )
        cores = self._multiprocessors * (64 if (major, minor) <= (8, 0) else 128)
        # A core multiplies and adds in one cycle, and memory moves data twice in one.
        return solvers.for_card(
            double_flops=2e3 * kilohertz * cores / max(doubles_slower_by, 1),
            bytes_per_second=2e3 * memory_kilohertz * bus_bits / 8,
        )

    @property
    def sparse(self) -> Any:
        import cupyx.scipy.sparse

        return cupyx.scipy.sparse

    @property
    def threads(self) -> int:
        return int(self._multiprocessors)

    def asarray(self, values: Any, dtype: Any = None) -> Array:
        self.join_call()
        return self.xp.asarray(values, dtype=dtype, order="C")

    def to_host(self, array: Array) -> Any:
        return self.xp.asnumpy(array)

    def synchronize(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def free_memory(self) -> int:
        return self.memory.free()

    def release_memory(self) -> None:
        super().release_memory()
        self.memory.give_back()

    def _default_budget(self) -> int:
        return min(self.free_memory() // 4, BATCH_BYTES)

    def join_call(self) -> None:
        if os.getpid() != self._process:
            raise DeviceError(f"cannot use the GPU: {_runtime_problem(os.getpid())}")
        if self.xp.cuda.runtime.getDevice() != self._ordinal:
            raise DeviceError(
                f"this graph is on GPU {self._ordinal}, which is not CuPy's current device: make it "
                'current, or copy the graph with graph.to("cuda")'
            )
        self.memory.pool_for_call()
        callers = self.xp.cuda.get_current_stream()
        if callers.ptr and at_end_of_call((until_end := ExitStack()).close):
            until_end.enter_context(self._on_default_stream(callers))

    @contextmanager
    def _on_default_stream(self, callers: Any) -> Iterator[None]:
        """Work on the default stream, after all that is queued on the caller's and before what follows.

        Only the default stream is in order with cuDF's and cuML's work, and with what a graph has cached.
        """
        default = self.xp.cuda.Stream.null
        callers.synchronize()
        try:
            # `default.use()` would not last: the end of cuML's own `with` block restores the enclosing one's.
            with default:
                yield
        finally:
            callers.use()
            default.synchronize()

    def _function(self, kernel: Kernel, shape: Shape) -> Any:
        options = shape.compiler_options()
        if (kernel, options) not in self.compiled:
            with set_up(per_process=True):
                module = self.xp.RawModule(code=kernel.source(), options=options)
                function = module.get_function(f"run_{kernel.struct_name}")
            function.max_dynamic_shared_size_bytes = self.shared_limit + EXCHANGE_BYTES
            self.compiled[kernel, options] = shape, function
        return self.compiled[kernel, options][1]

    def _resident_teams(self, kernel: Kernel, shape: Shape) -> int:
        blocks = self.xp.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
            self._function(kernel, shape).kernel.ptr, shape.block_lanes(), shape.block_bytes()
        )
        return int(max(blocks, 1) * self._multiprocessors * (shape.block_lanes() // shape.lanes))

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
        self.join_call()
        function = self._function(kernel, shape)
        block_lanes = shape.block_lanes()
        teams_per_block = block_lanes // shape.lanes
        teams = min(teams, MOST_BLOCKS * teams_per_block)
        next_task = self.xp.zeros(1, dtype=np.int64) if queued else None
        queue_at, scratch_at = (0 if array is None else _address(array) for array in (next_task, scratch))
        launch = LAUNCH.pack(tasks, teams, queue_at, scratch_at, shape.scratch, shape.shared)
        structs = (_by_value(kernel.pack(arguments, _address)), _by_value(launch))
        while True:
            function((-(-teams // teams_per_block),), (block_lanes,), structs, shared_mem=shape.block_bytes())
            if next_task is None or (done := int(next_task.item())) >= tasks:
                return
            yield done
