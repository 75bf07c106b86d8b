"""Runs the tests under one of compute-sanitizer's tools, in a few short-lived processes at a time.

The tool judges a whole process. So a test is clean only if it passed in a process that exited with 0, with
nothing in the tool's log but a summary of no errors. The tests of any other process run again in halves,
until the one at fault is alone.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.gpu_check import children, journal
from bench.gpu_check.journal import NOT_REACHED, RUNNING

TOOLS = {"memcheck": ["--no-pool"], "racecheck": []}  # with their arguments for pytest
# Check only our kernels, ignore the failed allocations that tests provoke, and track few launches at once.
FLAGS = ["--kernel-name", "kns=run_", "--report-api-errors", "no", "--force-synchronization-limit", "2"]
FLAGS += ["--max-connections", "64", "--error-exitcode", "99"]  # by default, all copies share ten ports
TESTS_PER_PROCESS = 40
LEAVE_AFTER = 40  # After these seconds a process starts no more tests, and leaves them to a later one.
LONGEST_TEST = 90
REPORT_CHARACTERS = 2000

CLEAN, FAULTY, SKIPPED, NO_VERDICT = "clean", "faulty", "skipped", "no verdict"
VERDICTS = (CLEAN, FAULTY, SKIPPED, NO_VERDICT, NOT_REACHED)
NO_ERRORS = re.compile(
    r"=+ COMPUTE-SANITIZER\s+=+ (ERROR SUMMARY: 0 errors|RACECHECK SUMMARY: 0 hazards.*)\s*"
)
FAULT = re.compile(r"^=+ (Invalid __|.*Race reported|.*hazard detected)", re.M)

Verdicts = dict[str, tuple[str, str]]  # for each test, its verdict and what was reported


@dataclass
class Sanitizer:
    program: Sequence[str]
    tool: str
    environment: Mapping[str, str]
    folder: Path
    deadline: float
    processes: int

    def command(self, log: Path) -> list[object]:
        return [*self.program, "--tool", self.tool, *FLAGS, "--log-file", log]

    def problem(self) -> str | None:
        """Return the tool's output if it misses a planted fault, as it does on an unsupported machine."""
        log, output = self.folder / f"{self.tool}.log", self.folder / f"{self.tool}.txt"
        planted = [*self.command(log), sys.executable, "-m", "bench.gpu_check.planted_fault"]
        with output.open("w") as stream:
            deadline = min(self.deadline, time.monotonic() + LONGEST_TEST)
            status = children.run(planted, self.environment, deadline, stdout=stream, stderr=stream)
        if FAULT.search(_text(log)):
            return None
        return f"{self.tool} did not report a planted fault ({status}):\n{_report(log, output)}"

    def check(self, tests: Sequence[str]) -> Iterator[Verdicts]:
        """Yield verdicts as they come. A later verdict on a test replaces an earlier one."""
        size = min(TESTS_PER_PROCESS, len(tests) // self.processes + 1)
        waiting = deque(tests[first : first + size] for first in range(0, len(tests), size))
        running: list[SanitizedProcess] = []
        try:
            while (waiting or running) and (left := self.deadline - time.monotonic()) > 0:
                while waiting and len(running) < self.processes:
                    running.append(SanitizedProcess(self, waiting.popleft(), min(LEAVE_AFTER, left / 2)))
                time.sleep(0.05)
                for process in [process for process in running if process.is_over()]:
                    verdicts, again, untried = process.finish()
                    running.remove(process)
                    waiting.extend(again)  # last, so that one widespread fault does not hold up the rest
                    waiting.extendleft([untried] if untried else [])
                    yield verdicts
        finally:
            for process in running:
                children.stop(process.child)
        for process in running:
            if FAULT.search(_text(process.log)):
                yield process.finish()[0]


class SanitizedProcess:
    """One sanitized pytest process."""

    def __init__(self, sanitizer: Sanitizer, tests: Sequence[str], seconds: float):
        folder = Path(tempfile.mkdtemp(dir=sanitizer.folder))
        self.tests = tests
        self.log, self.journal, self.output = folder / "log", folder / "journal", folder / "output"
        self.journal.touch()
        pytest = journal.command(
            self.journal, "-x", f"--leave-after={seconds}", *TOOLS[sanitizer.tool], *tests
        )
        with self.output.open("w") as stream:
            command = [*sanitizer.command(self.log), *pytest]
            self.child = children.start(
                command, sanitizer.environment, stdout=stream, stderr=subprocess.STDOUT
            )

    def is_over(self) -> bool:
        return self.child.poll() is not None or time.time() - os.path.getmtime(self.journal) > LONGEST_TEST

    def finish(self) -> tuple[Verdicts, list[Sequence[str]], Sequence[str]]:
        """Return the verdicts, the groups of tests to run again, and the tests that it did not start."""
        hung = self.child.poll() is None
        children.stop(self.child)
        outcomes, log = journal.read(self.journal), _text(self.log)
        tried = [test for test in self.tests if outcomes.get(test, NOT_REACHED) != NOT_REACHED]
        untried = [test for test in self.tests if test not in tried]
        failed = [test for test in tried if outcomes[test] in (RUNNING, "failed")]
        if tried and not failed and self.child.returncode == 0 and NO_ERRORS.fullmatch(log):
            passed = {test: (CLEAN, "") for test in tried if outcomes[test] == "passed"}
            return {test: (SKIPPED, outcomes[test]) for test in tried} | passed, [], untried

        ending = (
            f"stopped after {LONGEST_TEST} s in one test" if hung else f"exit status {self.child.returncode}"
        )
        report = f"{ending}\n{_report(self.log, self.output)}"
        if not tried:  # The process could not start, so trying again would not help.
            return dict.fromkeys(untried, (NO_VERDICT, report)), [], []
        if len(tried) == 1:
            return {tried[0]: (FAULTY if FAULT.search(log) else NO_VERDICT, report)}, [], untried
        if failed:  # The other tests are probably sound. A test that hung is not run again.
            others = [test for test in tried if test != failed[0]]
            again = [others] if hung else [others, failed[:1]]
        else:
            again = [tried[: len(tried) // 2], tried[len(tried) // 2 :]]
        return dict.fromkeys(tried, (NO_VERDICT, report)), again, untried


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def _report(log: Path, output: Path) -> str:
    return _text(log)[:REPORT_CHARACTERS] + _text(output)[-REPORT_CHARACTERS:]


def grouped(verdicts: Verdicts) -> dict:
    """Group the tests by verdict for the JSON file, and list each distinct report once."""
    groups: dict = {verdict: [] for verdict in VERDICTS}
    reports: dict[str, list[str]] = {}
    for test, (verdict, report) in verdicts.items():
        groups[verdict].append(test)
        if report:
            reports.setdefault(report, []).append(test)
    return groups | {"reports": [{"report": report, "tests": tests} for report, tests in reports.items()]}


def ungrouped(groups: Mapping) -> Verdicts:
    reports = {test: one["report"] for one in groups.get("reports", ()) for test in one["tests"]}
    return {
        test: (verdict, reports.get(test, "")) for verdict in VERDICTS for test in groups.get(verdict, ())
    }


def in_words(groups: Mapping) -> str:
    return ", ".join(f"{len(tests)} {verdict}" for verdict, tests in groups.items() if verdict != "reports")
