"""Show the device that will be used, any problem with the GPU, and the limits on memory and CPUs."""

from __future__ import annotations

import platform
from argparse import ArgumentParser, Namespace
from importlib import metadata
from importlib.util import find_spec
from itertools import islice
from typing import Any

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result
from gpulink.device import GPU_FROM_LINKS, get_device, gpu_problem
from gpulink.errors import bytes_in_words
from gpulink.resources.cpus import thread_limits
from gpulink.resources.memory import memory_limits

# These are import names. The packages of RAPIDS and CuPy add a suffix for each CUDA release.
LIBRARIES = (
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "cupy",
    "cudf",
    "cugraph",
    "cuml",
    "distributed",
    "dask_cuda",
)
CUDA_SUFFIXES = ("", "-cuda12x", "-cuda13x", "-cu12", "-cu13")
LABEL_WIDTH = 10
NEXT_LINE = "\n" + " " * (LABEL_WIDTH + 1)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--self-test",
        action="store_true",
        help="check the answers of each CPU, GPU and RAPIDS path that this machine has",
    )
    options.add_device(parser)
    options.add_output(parser)


def run(args: Namespace) -> Result:
    problem = gpu_problem()
    facts: dict[str, Any] = {
        "gpulink": gpulink.__version__,
        "python": platform.python_version(),
        "device": get_device(args.device).name,
        "cpu": get_device("cpu").description,
        "gpu": None if problem else get_device("cuda").description,
        "gpu_problem": problem,
        "memory_limits": [
            {"name": limit.name, "bytes": limit.size, "free_bytes": limit.free} for limit in memory_limits()
        ],
        "batch_bytes": get_device("cpu").memory_budget,
        "thread_limits": thread_limits(),
        "libraries": {name: _version(name) for name in LIBRARIES},
    }
    lines = _described(facts, args.device)
    failed = False
    if args.self_test:
        from gpulink.integrations.self_test import self_test

        outcomes = self_test(use_gpu=args.device != "cpu")
        failed = any(outcome.status == "FAILED" for outcome in outcomes)
        facts["self_test"] = [outcome._asdict() for outcome in outcomes]
        lines.append("")
        for check, status, why in outcomes:
            lines.append(f"{status:<8} {check}: {why}" if why else f"{status:<8} {check}")
    return Result(text="\n".join(lines), record=facts, status=int(failed))


def _version(library: str) -> str | None:
    if find_spec(library) is None:
        return None
    versions = [
        f"{found.version} ({suffix[1:]})" if suffix else found.version
        for suffix in CUDA_SUFFIXES
        for found in islice(metadata.distributions(name=library + suffix), 1)
    ]
    return " and ".join(versions) or "(version unknown)"


def _described(facts: dict[str, Any], asked: str) -> list[str]:
    device = facts["device"]
    if device == "cuda" and asked == "auto":
        device = f"cuda, for graphs of {GPU_FROM_LINKS:,} links or more; cpu for smaller ones"
    libraries = facts["libraries"]
    memory = [
        f"{bytes_in_words(limit['free_bytes'])} free of {bytes_in_words(limit['bytes'])}: {limit['name']}"
        for limit in facts["memory_limits"]
    ]
    threads = [f"at most {most}: {name}" for name, most in facts["thread_limits"].items()]
    rows = {
        "gpulink": f"{facts['gpulink']}, on Python {facts['python']}",
        "device": device,
        "CPU": facts["cpu"],
        "GPU": facts["gpu"] or f"not used: {facts['gpu_problem']}",
        "memory": NEXT_LINE.join(memory),
        "batches": f"up to {bytes_in_words(facts['batch_bytes'])} each on the CPU",
        "threads": NEXT_LINE.join(threads),
        "installed": ", ".join(f"{name} {version}" for name, version in libraries.items() if version),
        "absent": ", ".join(name for name, version in libraries.items() if not version),
    }
    return [f"{label:<{LABEL_WIDTH}} {value}" for label, value in rows.items() if value]
