"""A pytest plugin that saves each test's outcome at once, so that none is lost if the run is killed."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

NOT_REACHED, RUNNING = "not reached", "running"


def command(path: Path, *arguments: object) -> list[object]:
    return [sys.executable, "-m", "pytest", "-q", "-p", __name__, f"--journal={path}", *arguments]


def read(path: Path) -> dict[str, str]:
    """Return each collected test's outcome: passed, failed, "skipped: why", RUNNING or NOT_REACHED."""
    outcomes: dict[str, str] = {}
    for line in path.read_text().split("\n")[:-1] if path.exists() else ():
        test, outcome = json.loads(line)
        # A test's setup, call and teardown each report, and parallel workers repeat them.
        if outcome == "failed" or outcomes.get(test, NOT_REACHED) in (NOT_REACHED, RUNNING):
            outcomes[test] = outcomes.get(test, outcome) if outcome == NOT_REACHED else outcome
    return outcomes


def pytest_addoption(parser):
    parser.addoption("--journal", type=Path)
    parser.addoption(
        "--leave-after", type=float, default=float("inf"), help="start no test after these seconds"
    )


def pytest_sessionstart(session):
    session.config.pluginmanager.register(Journal(session))


class Journal:
    def __init__(self, session):
        self.session, self.options, self.started = session, session.config.option, time.monotonic()

    def save(self, test, outcome):
        with self.options.journal.open("a") as file:
            file.write(json.dumps([test, outcome]) + "\n")

    def pytest_collectreport(self, report):
        if report.failed:
            self.save(report.nodeid, "failed")

    def pytest_collection_finish(self):
        for item in self.session.items:
            self.save(item.nodeid, NOT_REACHED)

    def pytest_runtest_logstart(self, nodeid):
        self.save(nodeid, RUNNING)

    def pytest_runtest_logreport(self, report):
        if report.skipped:
            self.save(report.nodeid, f"skipped: {getattr(report, 'wasxfail', None) or report.longrepr[2]}")
        elif report.failed or report.when == "teardown":
            self.save(report.nodeid, report.outcome)

    def pytest_runtest_logfinish(self):
        if time.monotonic() - self.started > self.options.leave_after:
            self.session.shouldstop = "time to leave"

    def pytest_sessionfinish(self, session):
        if session.shouldstop == "time to leave" and not session.testsfailed:
            session.exitstatus = 0
