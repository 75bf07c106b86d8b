"""The tests under one of compute-sanitizer's tools, in a few short-lived processes at a time.

The tool judges a whole process. So a test is clean only if it passed in a process that ended well, with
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
# Only our kernels; not the failed allocations that tests provoke; and few launches tracked at once.
FLAGS = ["--kernel-name", "kns=run_", "--report-api-errors", "no", "--force-synchronization-limit", "2"]
FLAGS += ["--max-connections", "64", "--error-exitcode", "99"]  # by default, all copies share ten ports
TESTS_PER_PROCESS = 40
LEAVE_AFTER = 40  # seconds; its other tests go to a later process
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
        """What it said, if it does not find a planted fault: it may not support this machine."""
        log, output = self.folder / f"{self.tool}.log", self.folder / f"{self.tool}.txt"
        planted = [*self.command(log), sys.executable, "-m", "bench.gpu_check.planted_fault"]
        with output.open("w") as stream:
            deadline = min(self.deadline, time.monotonic() + LONGEST_TEST)
            status = children.run(planted, self.environment, deadline, stdout=stream, stderr=stream)
        if FAULT.search(_text(log)):
            return None
        return f"{self.tool} did not report a planted fault ({status}):\n{_report(log, output)}"

    def check(self, tests: Sequence[str]) -> Iterator[Verdicts]:
        """Verdicts as they come. A later one for a test replaces an earlier."""
        size = min(TESTS_PER_PROCESS, len(tests) // self.processes + 1)
        waiting = deque(tests[first : first + size] for first in range(0, len(tests), size))
        running: list[Batch] = []
        try:
            while (waiting or running) and (left := self.deadline - time.monotonic()) > 0:
                while waiting and len(running) < self.processes:
                    running.append(Batch(self, waiting.popleft(), min(LEAVE_AFTER, left / 2)))
                time.sleep(0.05)
                for batch in [batch for batch in running if batch.is_over()]:
                    verdicts, again, untried = batch.finish()
                    running.remove(batch)
                    waiting.extend(again)  # last, so that one widespread fault does not hold up the rest
                    waiting.extendleft([untried] if untried else [])
                    yield verdicts
        finally:
            for batch in running:
                children.stop(batch.child)
        for batch in running:
            if FAULT.search(_text(batch.log)):
                yield batch.finish()[0]


class Batch:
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
        """Its verdicts, the groups of tests to run again, and the tests that it did not start."""
        hung = self.child.poll() is None
        children.stop(self.child)
        outcomes, log = journal.read(self.journal), _text(self.log)
        tried = [test for test in self.tests if outcomes.get(test, NOT_REACHED) != NOT_REACHED]
        untried = [test for test in self.tests if test not in tried]
        unwell = [test for test in tried if outcomes[test] in (RUNNING, "failed")]
        if tried and not unwell and self.child.returncode == 0 and NO_ERRORS.fullmatch(log):
            passed = {test: (CLEAN, "") for test in tried if outcomes[test] == "passed"}
            return {test: (SKIPPED, outcomes[test]) for test in tried} | passed, [], untried

        ending = (
            f"stopped after {LONGEST_TEST} s in one test" if hung else f"exit status {self.child.returncode}"
        )
        report = f"{ending}\n{_report(self.log, self.output)}"
        if not tried:  # it could not start, and would not the next time
            return dict.fromkeys(untried, (NO_VERDICT, report)), [], []
        if len(tried) == 1:
            return {tried[0]: (FAULTY if FAULT.search(log) else NO_VERDICT, report)}, [], untried
        if unwell:  # the others are likely sound; one that hung would only do so again
            others = [test for test in tried if test != unwell[0]]
            again = [others] if hung else [others, unwell[:1]]
        else:
            again = [tried[: len(tried) // 2], tried[len(tried) // 2 :]]
        return dict.fromkeys(tried, (NO_VERDICT, report)), again, untried


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def _report(log: Path, output: Path) -> str:
    return _text(log)[:REPORT_CHARACTERS] + _text(output)[-REPORT_CHARACTERS:]


def grouped(verdicts: Verdicts) -> dict:
    """For the JSON file: the tests by verdict, and each report once."""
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
