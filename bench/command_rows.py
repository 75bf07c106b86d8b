"""Measures a `gpulink` command's time and peak memory. On a GPU, the same command on the CPU is its peer."""

from __future__ import annotations

import contextlib
import io
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from bench.harness import CPU_BACK_END, Bench, Measurement
from bench.processes import GPULINK, Finished, run_process
from bench.timing import is_real_gpu
from gpulink.cli.main import main

SUFFIXES = {"fit": ".json", "report": ".html"}


def write_links(path: Path, links: np.ndarray) -> None:
    pyarrow.csv.write_csv(pa.table({"source": links[:, 0], "target": links[:, 1]}), path)


def run_here(words: Sequence[str], folder: Path) -> Finished:
    started, busy = time.perf_counter(), time.process_time()
    with contextlib.chdir(folder), contextlib.redirect_stderr(io.StringIO()) as said:
        if main(words):
            raise RuntimeError(f"gpulink {' '.join(words)} failed:\n{said.getvalue()[-2000:]}")
    held = psutil.Process().memory_info().rss
    return Finished(time.perf_counter() - started, time.process_time() - busy, held, "")


def command_row(
    bench: Bench,
    job: str,
    name: str,
    words: Sequence[str],
    folder: Path,
    check: Callable[[Path], None] | None = None,
    here: bool = False,
) -> Measurement:
    """Run the command in `folder`, in a new process unless `here` is set. `check` gets its output file."""
    output = {device: folder / f"{device}{SUFFIXES.get(words[0], '.csv')}" for device in ("cpu", "cuda")}

    def run(device: str, here: bool = here) -> Finished:
        whole = [*words, "--device", device, "-o", str(output[device])]
        emulated = device == "cuda" and bench.device.name == "emulated"
        program = (sys.executable, "-m", "bench.emulated") if emulated else GPULINK
        output[device].unlink(missing_ok=True)
        return run_here(whole, folder) if here else run_process([*program, *whole], folder)

    device, notes = "cuda" if bench.on_gpu else "cpu", {}
    if bench.on_gpu and not here:
        bench.release_memory()
        held = _pool_bytes(bench)
        run(device, here=True)  # This compiles its kernels into CuPy's cache on disk.
        notes["MB on the card"] = (_pool_bytes(bench) - held) // 10**6
        bench.release_memory()
    done = run(device)
    if check is not None:
        check(output[device])
    notes |= {"CPU seconds": done.cpu_seconds, "peak MB": done.peak_bytes // 10**6}
    row = Measurement(job, name, done.seconds, notes=notes)
    if bench.on_gpu:
        with bench.attempt(row, CPU_BACK_END):
            seconds = run("cpu").seconds
            tables = (pyarrow.csv.read_csv(path).to_pandas() for path in output.values())
            pd.testing.assert_frame_equal(*tables, rtol=1e-10, atol=1e-14)
            row.peers[CPU_BACK_END] = seconds
    return row


def _pool_bytes(bench: Bench) -> int:
    """Return the peak GPU memory since the last release, which CuPy's pool still holds."""
    return bench.device.memory.held() if is_real_gpu(bench.device) else 0
