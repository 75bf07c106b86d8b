"""Devices: an array module, a memory budget and a way to launch kernels."""

from __future__ import annotations

import copyreg
from functools import cache
from typing import Any

from gpulink.device import cuda
from gpulink.device.base import Array, Device
from gpulink.device.cpu import CpuDevice, get_threads, set_threads, using_threads
from gpulink.device.rows import Rows
from gpulink.errors import DeviceError, require_choice

__all__ = [
    "Array",
    "Device",
    "Rows",
    "get_device",
    "get_threads",
    "gpu_problem",
    "join_gpu",
    "set_threads",
    "using_threads",
]

# Below this many links, a default evaluate on 16 cores ends before a GPU has started (docs/performance.md).
GPU_FROM_LINKS = 250_000


def get_device(device: str | Device = "auto", n_links: int | None = None) -> Device:
    """Return the named device. "auto" is the GPU if one works, unless `n_links` is too few to repay it."""
    if isinstance(device, Device):
        device.join_call()
        return device
    require_choice("device", device, ("auto", "cpu", "cuda"))
    if device == "auto":
        pays = n_links is None or n_links >= GPU_FROM_LINKS
        device = "cuda" if pays and gpu_problem() is None else "cpu"
    if device == "cpu":
        return _cpu()
    gpu = cuda.current_gpu()
    if isinstance(gpu, str):
        raise DeviceError(f"cannot use the GPU: {gpu}")
    gpu.join_call()
    return gpu


def join_gpu() -> Device | None:
    """Return the current GPU, ready to read a user's data, or None if there is no real one."""
    gpu = cuda.current_gpu()
    return get_device(gpu) if isinstance(gpu, cuda.CudaDevice) else None


def gpu_problem() -> str | None:
    """Why the GPU cannot be used, or None if it can."""
    gpu = cuda.current_gpu()
    return gpu if isinstance(gpu, str) else None


@cache
def _cpu() -> Device:
    return CpuDevice()


def _pickle_by_name(device: Device) -> tuple[Any, ...]:
    """A device that is sent to another process stands for that process's own device of the same kind."""
    return get_device, (device.name,)


copyreg.pickle(CpuDevice, _pickle_by_name)
copyreg.pickle(cuda.CudaDevice, _pickle_by_name)
