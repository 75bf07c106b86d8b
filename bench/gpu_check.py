"""Build gpulink, run its GPU tests and the GPU benchmark, and write one JSON file.

It needs no network: only CuPy, gpulink's dependencies, pytest with xdist, scikit-build-core, CMake and a
C++ compiler. Nothing is installed outside a temporary folder.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

CHECKOUT = Path(__file__).parents[1]


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench.gpu_check", description=__doc__)
    parser.add_argument("--json", type=Path, default=Path("gpu-check.json"))
    parser.add_argument("--minutes", type=float, default=10, help="stop then, and keep what is done")
    parser.add_argument("--commit", help="to record, where the checkout has no .git")
    parser.add_argument("--rehearsal", action="store_true", help="on the emulated device, with tiny inputs")
    parser.add_argument("--installed", action="store_true", help="use the installed kernels: do not build")
    parser.add_argument("--tests", type=shlex.split, default=[], help="more arguments for pytest")
    parser.add_argument("--bench", type=shlex.split, default=[], help="more arguments for python -m bench")
    return parser


def count_tests(report: Path) -> dict[str, object]:
    cases = list(ElementTree.parse(report).iter("testcase"))
    failed = [case.get("name") for case in cases if {"failure", "error"} & {part.tag for part in case}]
    skipped = [reason.get("message") for case in cases for reason in case.iter("skipped")]
    passed = len(cases) - len(failed) - len(skipped)
    return {"passed": passed, "failed": failed, "skipped": len(skipped), "skipped for": sorted(set(skipped))}


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    options.json.write_text("{}")  # fail now if it cannot be written
    deadline = time.monotonic() + 60 * options.minutes
    steps = {}
    with tempfile.TemporaryDirectory() as folder:
        site, tests, figures = (Path(folder, name) for name in ("site", "tests.xml", "bench.json"))
        path = os.pathsep.join(filter(None, [str(CHECKOUT), str(site), os.environ.get("PYTHONPATH")]))

        def step(name: str, *command: object, **environment: str) -> bool:
            started = time.monotonic()
            try:
                status = subprocess.run(
                    [sys.executable, "-m", *map(str, command)],
                    cwd=CHECKOUT,
                    env=os.environ | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1"} | environment,
                    timeout=max(deadline - started, 1),
                ).returncode
            except subprocess.TimeoutExpired:
                status = "out of time"
            steps[name] = {"status": status, "seconds": round(time.monotonic() - started, 1)}
            return status == 0

        offline = ("--no-index", "--no-deps", "--no-build-isolation")
        if options.installed or step(
            "build", "pip", "install", "--quiet", *offline, "--target", site, CHECKOUT
        ):
            marker, device = ("emulated", "emulated") if options.rehearsal else ("gpu", "cuda")
            # The tests' time goes into compiling kernels, which takes a core each.
            pytest = ("pytest", "-q", "-m", marker, "-n", "auto", "--maxprocesses", 12, "--junitxml", tests)
            step("tests", *pytest, *options.tests, OMP_NUM_THREADS="2")
            step("benchmark", "bench", "--device", device, "--json", figures, *options.bench)
        record = {"steps": steps, "tests": count_tests(tests) if tests.exists() else None}
        record |= json.loads(figures.read_text()) if figures.exists() else {"machine": {}}
    if options.commit:
        record["machine"]["commit"] = options.commit
    options.json.write_text(json.dumps(record, indent=1))
    print(f"{steps}\nwrote {options.json}")
    return int(any(done["status"] != 0 for done in steps.values()))


if __name__ == "__main__":
    sys.exit(main())
