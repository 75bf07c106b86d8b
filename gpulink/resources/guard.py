"""Runs a call within the process's limits, and reports any lack of memory as a LimitError."""

from __future__ import annotations

import errno
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from gpulink.caching import one_call
from gpulink.errors import GpulinkError, LimitError
from gpulink.resources.libraries import fit_libraries
from gpulink.resources.memory import process_caps, process_limits, tightest_limit

# What the dynamic loader, Python, Arrow and C++ say when a process limit refuses them memory.
REFUSALS = re.compile(
    "failed to map segment|cannot map zero-fill|cannot allocate|out of memory|bad_alloc"
    "|can't start new thread|failed to launch worker thread",
    re.IGNORECASE,
)
# With less than this free, libraries fail with errors of any kind, which do not name the cause.
NEARLY_NOTHING = 8 << 20
# Under a process limit this much is held back during a call, so that its failure can still be reported.
SPARE_BYTES = 3 << 20


@contextmanager
def within_limits() -> Iterator[None]:
    """Use this around a command, or as the decorator of a public call."""
    try:
        with mmap.mmap(-1, SPARE_BYTES, mmap.MAP_PRIVATE) if process_caps() else nullcontext():
            fit_libraries()
            with one_call():
                yield
    except LimitError:
        raise
    except Exception as error:
        if (cause := _lack_of_memory(error)) is None:
            raise
        raise LimitError(_described(cause)) from error


def _lack_of_memory(error: BaseException) -> BaseException | None:
    """Return the exception that shows a lack of memory, among `error` and those that led to it."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, MemoryError) or (isinstance(cause, OSError) and cause.errno == errno.ENOMEM):
            return cause
        if process_caps() and not isinstance(cause, GpulinkError) and REFUSALS.search(str(cause)):
            return cause
        cause = cause.__context__
    exhausted = any(limit.free < NEARLY_NOTHING for limit in process_limits())
    return error if exhausted and not isinstance(error, GpulinkError) else None


def _described(cause: BaseException) -> str:
    detail = " ".join(str(cause).split())[:200]
    # cuDF and cuML raise a plain MemoryError, with RMM's words.
    if type(cause).__module__.startswith("cupy") or "bad_alloc: out_of_memory" in detail:
        return f"out of memory on the GPU: {detail}"
    # The other causes name whichever file or thread happened to come last, which would only mislead.
    helpful = detail and isinstance(cause, MemoryError)
    return f"out of memory: {tightest_limit()}" + (f" ({detail})" if helpful else "")
