"""Checks gpulink's results against the installed peers', then times both."""

from __future__ import annotations

import argparse
import json
import sys
import time
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from importlib import import_module
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

import gpulink as gl
from bench import machine
from bench.harness import CPU_BACK_END, Bench, Row
from bench.jobs import JOBS
from gpulink.device import Device, get_device

TIMES = ("first call", "compile", "upload", "download")


def parser() -> argparse.ArgumentParser:
    jobs = "\n".join(
        f"  {job:12} {import_module(f'bench.jobs.{job}').__doc__.splitlines()[0]}" for job in JOBS
    )
    parser = argparse.ArgumentParser(
        "python -m bench",
        description=__doc__,
        epilog=f"jobs:\n{jobs}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("files", nargs="*", type=Path, help="networks to time (default: generated graphs)")
    parser.add_argument("--device", choices=["cpu", "cuda", "emulated"], default="cpu")
    parser.add_argument("--jobs", type=lambda text: text.split(","), default=JOBS, help="default: all")
    parser.add_argument("--threads", type=int, help="for gpulink and its peers alike")
    parser.add_argument("--data", type=Path, help="a folder with classic/ and corpus/, for the papers' jobs")
    parser.add_argument("--json", type=Path, help="also write every figure, and what it ran on, here")
    parser.add_argument("--rehearsal", action="store_true", help="tiny inputs, to try the code")
    return parser


def in_words(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def line(row: Row) -> str:
    parts = [f"  {row.input:20} {in_words(row.seconds):>10}"]
    for peer in (row.fastest_peer, CPU_BACK_END):
        if ratio := row.ratio(peer):
            parts.append(f"{ratio:7.1f}x {peer} ({in_words(row.peers[peer])})")
    for name, value in row.notes.items():
        if name == "kernels":
            parts.append(f"kernels {in_words(sum(value.values()))};")
        elif name in TIMES:
            parts.append(f"{name} {in_words(value)};")
        elif name not in ("links", "entries"):
            parts.append(f"{name} {value:.4g};" if isinstance(value, float) else f"{name} {value};")
    return " ".join(parts).rstrip(";")


def summary(rows: list[Row]) -> str:
    ratios = [ratio for row in rows if (ratio := row.ratio(row.fastest_peer))]
    if len(ratios) < 2:
        return ""
    return f"  geometric mean {geometric_mean(ratios):.1f}x the fastest peer; least {min(ratios):.1f}x\n"


def run(bench: Bench, jobs: Sequence[str], json_path: Path | None = None) -> dict:
    """Print each row as it comes. The JSON file is rewritten after each job, so a stopped run keeps those."""
    record = {"machine": machine.describe(bench), "rows": [], "failed": {}, "job seconds": {}}
    for name, value in record["machine"].items():
        print(f"{name}: {value:.3g}" if isinstance(value, float) else f"{name}: {value}")
    for job in jobs:
        started = time.monotonic()
        try:
            for title, group in groupby(import_module(f"bench.jobs.{job}").run(bench), lambda row: row.job):
                print(f"\n{title}")
                rows = []
                for row in group:
                    print(line(row), flush=True)
                    rows.append(row)
                    record["rows"].append(asdict(row))
                print(summary(rows), end="")
        except Exception:
            record["failed"][job] = traceback.format_exc()
            print(f"\n{job} FAILED\n{record['failed'][job]}", flush=True)
        record["job seconds"][job] = round(time.monotonic() - started, 1)
        if json_path:
            record["kernels"] = machine.compiled_kernels(bench)
            json_path.write_text(json.dumps(record, indent=1, default=float))
    return record


def main(arguments: Sequence[str] | None = None, device: Device | None = None) -> int:
    options = parser().parse_args(arguments)
    if unknown := set(options.jobs) - set(JOBS):
        parser().error(f"no job {', '.join(unknown)}; there are {', '.join(JOBS)}")
    if options.device == "emulated":
        from tests.emulator.device import emulated_device

        device, options.rehearsal = emulated_device(), True
    try:
        gl.set_threads(options.threads)
        bench = Bench(device or get_device(options.device), options.files, options.data, options.rehearsal)
    except gl.GpulinkError as error:
        parser().error(str(error))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gl.GpulinkNotice)
        return 1 if run(bench, options.jobs, options.json)["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
