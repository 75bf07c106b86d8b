"""Build gpulink; run its GPU tests, the GPU benchmark and compute-sanitizer; and write one JSON file.

A second run with the same file and the same gpulink continues the first. It needs no network, and
only CuPy, gpulink's dependencies, pytest with xdist, scikit-build-core, CMake and a C++ compiler. Nothing is
installed outside a temporary folder.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
import tomllib
from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement

from bench import record
from bench.gpu_check import children, journal, sanitizer
from bench.gpu_check.children import CHECKOUT
from bench.gpu_check.journal import NOT_REACHED, RUNNING
from bench.gpu_check.sanitizer import CLEAN, NO_VERDICT, SKIPPED
from bench.processes import commit_name, output_of
from gpulink.errors import GpulinkError

STEPS = ["tests", "benchmark", *sanitizer.TOOLS]
# This test is not sanitized, because it starts minutes of work and measures how fast that stops.
CTRL_C = "tests/device/test_device.py::test_ctrl_c"


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench.gpu_check", description=__doc__)
    add = parser.add_argument
    add("--json", type=Path, default=Path("gpu-check.json"))
    add("--steps", type=lambda text: text.split(","), default=STEPS, help=f"default: {','.join(STEPS)}")
    add(
        "--minutes", type=float, default=9.5, help="stop after this time, and keep the results (default: 9.5)"
    )
    add("--commit", help="the commit to record, if the checkout has no .git")
    add("--rehearsal", action="store_true", help="use the emulated device and a stand-in sanitizer")
    add("--installed", action="store_true", help="use the installed kernels: do not build")
    add("--tests", type=shlex.split, default=[], help="more arguments for pytest, which choose the tests")
    add("--bench", type=shlex.split, default=[], help="more arguments for python -m bench")
    add("--sanitizer", type=shlex.split, help="default: compute-sanitizer, from the PATH")
    add(
        "--processes",
        type=int,
        default=4,
        help="processes to sanitize at once; each takes GPU memory (default: 4)",
    )
    return parser


def source_digest() -> str:
    """Return a digest of the source. Unlike a commit's name, it changes with each edit and needs no .git."""
    digest = hashlib.sha256()
    for path in sorted([*CHECKOUT.glob("gpulink/**/*.py"), *CHECKOUT.glob("kernels/**/*.*")]):
        digest.update(bytes(path.relative_to(CHECKOUT)) + path.read_bytes())
    return digest.hexdigest()[:16]


def missing_packages(project: str) -> list[str]:
    """Return the dependencies in this pyproject.toml text that are missing. The build cannot fetch them."""
    needed = {Requirement(line).name for line in tomllib.loads(project)["project"]["dependencies"]}
    return sorted(name for name in needed if not any(distributions(name=name)))


class GpuCheck:
    """Runs the steps. Each returns 0 if it succeeded, and otherwise an exit status or a reason."""

    def __init__(self, options: argparse.Namespace, folder: Path):
        self.options, self.folder, self.path = options, folder, options.json.absolute()
        self.deadline = time.monotonic() + 60 * options.minutes
        self.marker = "emulated" if options.rehearsal else "gpu"
        path = filter(None, [str(CHECKOUT), str(folder / "site"), os.environ.get("PYTHONPATH")])
        self.environment = os.environ | {"PYTHONPATH": os.pathsep.join(path), "PYTHONUNBUFFERED": "1"}
        self.shared_cores = self.environment | {"OMP_NUM_THREADS": "2"}

        identity = {"source": source_digest(), "rehearsal": options.rehearsal}
        earlier = record.load(self.path)
        if not identity.items() <= earlier.items():
            if earlier:
                print(f"{self.path} belongs to another run: moved to {self.path.replace(f'{self.path}.old')}")
            earlier = identity | {"steps": {}}
        commit = options.commit or commit_name()
        record.save(self.path, earlier | {"commit": commit or earlier.get("commit", "")})

    def save(self, key: str, value: object) -> None:
        record.save(self.path, record.load(self.path) | {key: value})

    def step(self, name: str) -> bool:
        steps = record.load(self.path)["steps"]
        arguments = {"build": [], "benchmark": self.options.bench}.get(name, self.options.tests)
        before = steps.get(name, {})
        if name != "build" and (before.get("status"), before.get("arguments")) == (0, arguments):
            return True
        started, status = time.monotonic(), "interrupted"
        card = output_of("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
        try:
            if started >= self.deadline:
                status = NOT_REACHED
            else:
                print(f"\n== {name}", flush=True)
                status = self.sanitize(name) if name in sanitizer.TOOLS else getattr(self, name)()
        finally:
            if status != NOT_REACHED or not before:
                seconds = round(time.monotonic() - started, 1)
                steps[name] = {"status": status, "seconds": seconds, "card": card, "arguments": arguments}
                self.save("steps", steps)
        return status == 0

    def python(self, *words: object) -> int | str:
        return children.run([sys.executable, "-m", *words], self.environment, self.deadline)

    def build(self) -> int | str:
        offline = ("--no-index", "--no-deps", "--no-build-isolation")
        return self.python("pip", "install", "--quiet", *offline, "--target", self.folder / "site", CHECKOUT)

    def tests(self) -> int | str:
        path = self.folder / "tests"
        # The tests' time goes into compiling kernels, which takes a core each.
        pytest = journal.command(path, "-m", self.marker, "-n", "auto", "--maxprocesses", 12)
        try:
            status = children.run([*pytest, *self.options.tests], self.shared_cores, self.deadline)
        finally:
            counts = count_tests(journal.read(path))
            self.save("tests", counts)
        return status or (0 if counts["passed"] else "every test was skipped")

    def benchmark(self) -> int | str:
        device = "emulated" if self.options.rehearsal else "cuda"
        return self.python("bench", "--device", device, "--json", self.path, "--resume", *self.options.bench)

    def sanitize(self, tool: str) -> int | str:
        path = self.folder / f"{tool} tests"
        chosen = ("-m", self.marker, f"--deselect={CTRL_C}", *self.options.tests, "--collect-only", "-q")
        if status := children.run(journal.command(path, *chosen), self.shared_cores, self.deadline):
            return status
        tests = list(journal.read(path))
        verdicts = dict.fromkeys(tests, (NOT_REACHED, "")) | sanitizer.ungrouped(
            record.load(self.path).get(tool, {})
        )
        self.save(tool, sanitizer.grouped(verdicts))

        def of_chosen() -> dict:
            return sanitizer.grouped({test: verdicts[test] for test in tests})

        stand_in = [sys.executable, "-m", "tests.support.sanitizer_stand_in"]
        program = self.options.sanitizer or (stand_in if self.options.rehearsal else ["compute-sanitizer"])
        if not shutil.which(program[0]):
            return f"{program[0]} was not found: name it with --sanitizer"
        checker = sanitizer.Sanitizer(
            program, tool, self.shared_cores, self.folder, self.deadline, self.options.processes
        )
        if waiting := of_chosen()[NOT_REACHED] + of_chosen()[NO_VERDICT]:
            if problem := checker.problem():
                return problem
            with closing(checker.check(waiting)) as coming:
                for latest in coming:
                    verdicts |= latest
                    self.save(tool, sanitizer.grouped(verdicts))
                    print(f"{tool}: {sanitizer.in_words(of_chosen())}", flush=True)
        all_clean = {verdicts[test][0] for test in tests} - {SKIPPED} == {CLEAN}
        return 0 if all_clean else sanitizer.in_words(of_chosen())


def count_tests(outcomes: dict[str, str]) -> dict[str, object]:
    skipped = [outcome for outcome in outcomes.values() if outcome.startswith("skipped")]
    return {
        "passed": sum(outcome == "passed" for outcome in outcomes.values()),
        "failed": [test for test, outcome in outcomes.items() if outcome == "failed"],
        "stopped in": [test for test, outcome in outcomes.items() if outcome == RUNNING],
        NOT_REACHED: sum(outcome == NOT_REACHED for outcome in outcomes.values()),
        "skipped": len(skipped),
        "skipped for": sorted(set(skipped)),
    }


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    if unknown := set(options.steps) - set(STEPS):
        parser().error(f"no step {', '.join(unknown)}; there are {', '.join(STEPS)}")
    if options.processes < 1:
        parser().error("--processes must be at least 1")
    if missing := missing_packages((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8")):
        parser().error(f"install these first: {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        try:
            check = GpuCheck(options, Path(folder))
        except GpulinkError as error:
            parser().error(str(error))
        built = options.installed or check.step("build")
        passed = built and all([check.step(name) for name in options.steps])  # noqa: C419
    print()
    for name, step in record.load(options.json)["steps"].items():
        print(f"{name}: {step['status'] or 'ok'} ({step['seconds']} s)")
    print(f"wrote {options.json}")
    return int(not passed)


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGHUP):  # Exiting by an exception stops the children.
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    sys.exit(main())
