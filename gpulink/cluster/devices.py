"""Which device a worker computes on."""

from __future__ import annotations

import sys

from gpulink.device import Device, get_device, gpu_problem


def worker_device(asked: str) -> Device:
    """Return the GPU if this is a dask-cuda worker or `asked` is "cuda", and it works; otherwise the CPU."""
    if ("dask_cuda" in sys.modules or asked == "cuda") and gpu_problem() is None:
        return get_device("cuda")
    return get_device("cpu")
