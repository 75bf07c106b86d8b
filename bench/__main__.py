"""Check gpulink's results against those of other libraries (its peers), and then time both."""

from __future__ import annotations

import argparse
import sys
import textwrap
import time
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from importlib import import_module
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

import gpulink as gl
from bench import machine, record
from bench.harness import CPU_BACK_END, CPU_KERNELS, Bench, Measurement
from bench.jobs import JOBS
from bench.targets import targets
from gpulink.device import get_device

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
    parser.add_argument("--threads", type=int, help="the number of threads for gpulink and its peers")
    parser.add_argument("--data", type=Path, help="a folder with classic/ and corpus/, for the papers' jobs")
    parser.add_argument("--json", type=Path, help="also save the results and the machine's details here")
    parser.add_argument("--resume", action="store_true", help="keep the jobs that the JSON file has finished")
    parser.add_argument("--rehearsal", action="store_true", help="use tiny inputs, only to test the code")
    return parser


def in_words(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def line(row: Measurement) -> str:
    parts = [f"  {row.input:20} {in_words(row.seconds):>10}"]
    for peer in (row.fastest_peer, CPU_BACK_END):
        if ratio := row.ratio(peer):
            parts.append(f"{ratio:7.1f}x {peer} ({in_words(row.peers[peer])})")
    for name, value in row.notes.items():
        if name == "kernels":
            parts.append(f"kernels {in_words(sum(value.values()))};")
        elif name in TIMES:
            parts.append(f"{name} {in_words(value)};")
        elif name not in ("links", "entries", CPU_KERNELS):
            parts.append(f"{name} {value:.4g};" if isinstance(value, float) else f"{name} {value};")
    failures = [f"\n    {peer} FAILED\n{textwrap.indent(why, ' ' * 6)}" for peer, why in row.failures.items()]
    return " ".join(parts).rstrip(";") + "".join(failures)


def summary(rows: list[Measurement]) -> str:
    ratios = [ratio for row in rows if (ratio := row.ratio(row.fastest_peer))]
    if len(ratios) < 2:
        return ""
    return f"  geometric mean {geometric_mean(ratios):.1f}x the fastest peer; least {min(ratios):.1f}x\n"


def begin(bench: Bench, earlier: dict) -> dict:
    """Return the record to add to. It keeps `earlier`'s jobs if they had the same device and inputs."""
    facts = machine.describe(bench)
    inputs = {"files": [*map(str, bench.files)], "data": str(bench.data or ""), "rehearsal": bench.rehearsal}
    if (earlier.get("inputs"), earlier.get("machine", {}).get("device")) == (inputs, facts["device"]):
        return earlier
    facts["commit"] = earlier.get("commit", facts["commit"])
    empty = {"rows": [], "failed": {}, "left out": {}, "job seconds": {}, "kernels": []}
    return earlier | {"machine": facts, "inputs": inputs} | empty


def run(bench: Bench, jobs: Sequence[str], json_path: Path | None = None, resume: bool = False) -> dict:
    """Print and save each row as it comes."""
    results = begin(bench, record.load(json_path) if resume else {})
    for name, value in results["machine"].items():
        print(f"{name}: {value:.3g}" if isinstance(value, float) else f"{name}: {value}")

    def save() -> None:
        if bench.on_gpu:
            rows = [
                Measurement(**{key: row[key] for key in row.keys() - {"module"}}) for row in results["rows"]
            ]
            results["targets"] = targets(rows, results["machine"]["copy GB/s"], bench.rehearsal)
        results["kernels"] += [
            one for one in machine.compiled_kernels(bench) if one not in results["kernels"]
        ]
        if json_path:
            record.save(json_path, results)

    failed = results["failed"]
    # Jobs that failed last time go last, so that a job that crashes again cannot block the others.
    waiting = [job for job in jobs if job not in results["job seconds"]] + [
        job for job in jobs if job in failed
    ]
    for job in waiting:
        results["rows"] = [row for row in results["rows"] if row["module"] != job]
        failed[job], results["job seconds"][job], started = "it did not finish", 0, time.monotonic()
        save()
        try:
            for row in printed(import_module(f"bench.jobs.{job}").run(bench)):
                results["rows"].append({"module": job, **asdict(row)})
                save()
            del failed[job]
        except Exception:
            failed[job] = traceback.format_exc()
            print(f"\n{job} FAILED\n{failed[job]}", flush=True)
        results["left out"].pop(job, None)
        if bench.left_out:
            results["left out"][job], bench.left_out = bench.left_out, []
            print(f"\n{job} left out: {'; '.join(results['left out'][job])}")
        results["job seconds"][job] = round(time.monotonic() - started, 1)
        save()
    return results


def printed(rows: Iterator[Measurement]) -> Iterator[Measurement]:
    for title, group in groupby(rows, lambda row: row.job):
        print(f"\n{title}")
        seen = []
        for row in group:
            print(line(row), flush=True)
            seen.append(row)
            yield row
        print(summary(seen), end="")


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    if unknown := set(options.jobs) - set(JOBS):
        parser().error(f"no job {', '.join(unknown)}; there are {', '.join(JOBS)}")
    if missing := [str(path) for path in (*options.files, options.data) if path and not path.exists()]:
        parser().error(f"{', '.join(missing)}: not found")
    if options.resume and not options.json:
        parser().error("--resume needs --json")
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.simplefilter("ignore", gl.GpulinkNotice)
        device = options.device
        if device == "emulated":
            from bench.emulated import emulated_gpu

            device, options.rehearsal = stack.enter_context(emulated_gpu()), True
        try:
            gl.set_threads(options.threads)
            bench = Bench(get_device(device), options.files, options.data, options.rehearsal)
            results = run(bench, options.jobs, options.json, options.resume)
        except gl.GpulinkError as error:
            parser().error(str(error))
    return int(bool(results["failed"]) or any(row["failures"] for row in results["rows"]))


if __name__ == "__main__":
    sys.exit(main())
