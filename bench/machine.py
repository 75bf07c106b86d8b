"""Describes the machine of a run, and measures the memory rates that limit its kernels' speed."""

from __future__ import annotations

import platform
from dataclasses import asdict
from importlib.metadata import distributions
from typing import Any

import numpy as np

import gpulink as gl
from bench.harness import Bench
from bench.processes import commit_name, output_of
from bench.timing import is_real_gpu

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "python-graphblas", "networkit", "torch")
LIBRARY_FAMILIES = ("sparse", "cupy", "cugraph", "cuml")


def describe(bench: Bench) -> dict[str, Any]:
    versions = {
        package.name: package.version
        for package in distributions()
        if package.name in LIBRARIES or package.name.startswith(LIBRARY_FAMILIES)
    }
    facts = {
        "device": bench.device.description,
        "processor": output_of("sh", "-c", "lscpu | sed -n 's/^Model name: *//p'") or platform.processor(),
        "threads": gl.get_threads(),
        "commit": commit_name(),
        "versions": {"gpulink": gl.__version__, "python": platform.python_version(), **versions},
    }
    if is_real_gpu(bench.device):
        runtime = bench.device.xp.cuda.runtime
        facts["versions"] |= {"CUDA driver": runtime.driverGetVersion(), "CUDA": runtime.runtimeGetVersion()}
    return facts | rates(bench)


def compiled_kernels(bench: Bench) -> list[dict[str, Any]]:
    """Return the kernels that were compiled for a GPU, with the driver's figures for each."""
    return [
        {
            "name": kernel.name,
            "shape": asdict(shape),
            "registers": code.num_regs,
            "local bytes": code.local_size_bytes,
        }
        for (kernel, _), (shape, code) in getattr(bench.device, "compiled", {}).items()
    ]


def rates(bench: Bench) -> dict[str, float]:
    """Measure a large copy (bytes read plus written), and random reads from a small and a large array."""
    xp = bench.device.xp
    size = bench.size(1 << 28 if bench.on_gpu else 1 << 24, 1 << 10)
    source, target = xp.ones(size, dtype=np.int32), xp.empty(size, dtype=np.int32)
    found = {"copy GB/s": 8 * size / bench.time(lambda: xp.copyto(target, source)).seconds / 1e9}
    for label, span in (("32 kB", 1 << 13), ("64 MB", 1 << 24)):
        count = size if bench.on_gpu or span > 1 << 13 else size >> 8
        at = bench.device.asarray(
            np.random.default_rng(0).integers(min(span, size), size=min(count, 1 << 26))
        )
        seconds = bench.time(
            lambda at=at: source.take(at, out=target[: at.size], **_unchecked(bench))
        ).seconds
        found[f"gather from {label}, ns per entry"] = 1e9 * seconds / at.size
    return found


def _unchecked(bench: Bench) -> dict[str, str]:
    """CuPy always wraps indexes; NumPy must be told to, or it copies its output."""
    return {} if bench.on_gpu else {"mode": "wrap"}
