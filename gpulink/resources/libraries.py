"""Fits the native libraries that gpulink calls to the process's limits, which they do not heed themselves.

OpenBLAS, OpenMP and Arrow start a thread for each core, whatever the CPU quota. Arrow's default allocator
reserves a gigabyte of address space at once. OpenBLAS cannot report that it has no memory for a buffer: it
ends the process or retries for ever, and it does the latter while Python cannot handle Ctrl-C.
"""

from __future__ import annotations

import ctypes
import os
import sys
from functools import cache
from importlib import import_module

from gpulink.resources.cpus import most_threads, threads_asked_in, usable_cores
from gpulink.resources.memory import container_limits, process_caps, process_limits, require_free

# Every library falls back on the first variable. The others overrule it where a user has set them.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS")

# These are upper estimates, from the x86-64 wheels on PyPI.
BLAS_THREAD_BYTES = 40 << 20  # a buffer and a stack
BLAS_LIBRARY_BYTES = 64 << 20  # OpenBLAS's code, with the package that brings it
PANDAS_BYTES = 170 << 20  # pandas and Arrow
RESIDENT_BYTES = 80 << 20  # the part of all these that a container counts

MOST_BLAS_BUFFERS = 32  # OpenBLAS warns if it holds many more, with those of its own threads.
M_ARENA_MAX = -8  # from glibc's malloc.h


def fit_libraries() -> None:
    """Configure the libraries for the limits in force. Without any limit, this changes nothing."""
    _fit(tuple(process_caps().values()))


def limit_malloc_arenas() -> None:
    """Stop glibc from reserving 64 MiB for every thread that starts later, even for one that stays idle."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, most_threads())


@cache
def _fit(caps: tuple[int, ...]) -> None:
    threads = most_threads()
    if "pandas" not in sys.modules:
        require_free(RESIDENT_BYTES, "loading pandas", container_limits())
    if threads < usable_cores():
        _limit_threads(threads)
    if caps:
        limit_malloc_arenas()
        _fit_arrows_allocator()
        _load_before_memory_is_short(threads)
        _reserve_blas_buffers(min(threads, MOST_BLAS_BUFFERS))


def _limit_threads(threads: int) -> None:
    """A BLAS that is already loaded is limited around each use instead, with threadpoolctl."""
    for variable in THREAD_VARIABLES:
        if variable == THREAD_VARIABLES[0] or variable in os.environ:
            os.environ[variable] = str(min(threads_asked_in(variable) or threads, threads))
    if arrow := sys.modules.get("pyarrow"):
        arrow.set_cpu_count(min(arrow.cpu_count(), threads))


def _fit_arrows_allocator() -> None:
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")  # That thread would be idle.
    allocator = os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if allocator == "system" and (arrow := sys.modules.get("pyarrow")):
        arrow.set_memory_pool(arrow.system_memory_pool())


def _load_before_memory_is_short(threads: int) -> None:
    """Load the libraries that would hang or crash if they were first needed when memory is short."""
    with_blas = BLAS_LIBRARY_BYTES + threads * BLAS_THREAD_BYTES
    for module, size in (("numpy", with_blas), ("pandas", PANDAS_BYTES), ("scipy.linalg", with_blas)):
        if module not in sys.modules:
            require_free(size, f"loading {module}", process_limits())
            import_module(module)


def _reserve_blas_buffers(count: int) -> None:
    """Make each OpenBLAS allocate a buffer for every thread that may call it. It keeps them for reuse."""
    from threadpoolctl import ThreadpoolController

    for found in ThreadpoolController().select(internal_api="openblas").info():
        library = ctypes.CDLL(found["filepath"])
        if not hasattr(library, "blas_memory_alloc"):
            continue
        require_free(count * BLAS_THREAD_BYTES, "linear algebra", process_limits())
        library.blas_memory_alloc.restype = ctypes.c_void_p
        for buffer in [library.blas_memory_alloc(0) for _ in range(count)]:
            library.blas_memory_free(ctypes.c_void_p(buffer))
