"""Times calls, by the host's clock on the CPU and by CUDA events on a GPU."""

from __future__ import annotations

import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

from gpulink.device import Device

MOST_RUNS = 101


class Timing(NamedTuple):
    seconds: float  # the median after the first call; the first call's own time if it was long
    first: float
    result: Any


def is_real_gpu(device: Device) -> bool:
    """Return whether CuPy drives the device. The emulated GPU has no events, memory pool or driver."""
    return device.name == "cuda"


def once(device: Device, call: Callable[[], Any]) -> tuple[float, Any]:
    """Return the seconds that one call takes, and its result."""
    if not is_real_gpu(device):
        started = time.perf_counter()
        result = call()
        return time.perf_counter() - started, result
    cuda = device.xp.cuda
    start, end = cuda.Event(), cuda.Event()
    cuda.runtime.deviceSynchronize()
    start.record()
    result = call()
    end.record()
    end.synchronize()
    return cuda.get_elapsed_time(start, end) / 1000, result


def timed(
    device: Device,
    call: Callable[[], Any],
    budget: float,
    check: Callable[[Any], Any] | None,
    compiles: bool = False,
) -> Timing:
    """Make one call and check its result, and then time as many calls as fit in `budget` seconds."""
    first, result = once(device, call)
    if check is not None:
        check(result)
    if first > 10 * budget and not compiles:  # A warm-up would change little in so long a call.
        return Timing(first, first, result)
    runs = [once(device, call)[0]]
    while len(runs) < MOST_RUNS and sum(runs) < budget:
        runs.append(once(device, call)[0])
    return Timing(statistics.median(runs), first, result)


@contextmanager
def kernel_clock(device: Device) -> Iterator[Counter[str]]:
    """Count the seconds that each of gpulink's own kernels takes inside this block."""
    seconds: Counter[str] = Counter()
    run = device._run

    def clocked(kernel: Any, *arguments: Any) -> Iterator[int]:
        seconds[kernel.name] += once(device, lambda: list(run(kernel, *arguments)))[0]
        return iter(())

    with patch.object(device, "_run", clocked):
        yield seconds


@contextmanager
def compile_clock(device: Device) -> Iterator[Counter[str]]:
    """Count the seconds spent compiling each kernel, or loading it from CuPy's cache, in this block."""
    seconds: Counter[str] = Counter()
    if not is_real_gpu(device):
        yield seconds
        return
    function = device._function

    def clocked(kernel: Any, shape: Any) -> Any:
        started = time.perf_counter()
        compiled = function(kernel, shape)
        seconds[kernel.name] += time.perf_counter() - started
        return compiled

    with patch.object(device, "_function", clocked):
        yield seconds
