"""`python -m bench.gpu_check`, on the emulated device and with a stand-in for compute-sanitizer."""

import json
import os
import sys
import time

import psutil
import pytest

from bench.gpu_check import __main__ as gpu_check
from bench.gpu_check import children, sanitizer

TESTS = """
import os, signal, time, pytest
pytestmark = pytest.mark.emulated

def report(line):
    with open(os.environ["STAND_IN_REPORTS"], "a") as file:
        print(line, file=file)

def test_sound():
    with open(__file__ + ".runs", "a") as file:
        file.write("x")

def test_faulty(): report("fault")
def test_skipped(): pytest.skip("no RAPIDS")
def test_untracked(): report("Internal Sanitizer Error: it didn't track the launch")
def test_crashing(): os.kill(os.getpid(), signal.SIGKILL)
def test_failing(): assert False
def test_hanging(): time.sleep(600)
def test_last(): pass
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Runs the command on those of TESTS whose names are given, and returns its status and JSON."""
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = emulated")
    monkeypatch.setattr(children, "CHECKOUT", tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # they are most of a process's time
    monkeypatch.setenv("PYTEST_PLUGINS", "xdist.plugin")

    def run(steps, names, *more):
        path, chosen = tmp_path / "check.json", " or ".join(f"test_{name}" for name in names.split())
        tests = f"-n 0 -k '{chosen}'"
        words = ["--rehearsal", "--installed", "--json", str(path), "--steps", steps, "--tests", tests]
        return gpu_check.main([*words, "--processes", "1", *more]), json.loads(path.read_text())

    return run


def by_verdict(groups):
    named = {verdict: tests for verdict, tests in groups.items() if tests and verdict != "reports"}
    return {verdict: " ".join(test.split("::test_")[1] for test in tests) for verdict, tests in named.items()}


@pytest.mark.emulated
def test_every_step_writes_to_one_file_and_none_is_redone(check, tmp_path):
    arguments = ",".join(gpu_check.STEPS), "sound skipped", "--commit", "abc", "--bench", "--jobs powers"
    status, record = check(*arguments)
    assert status == 0 and [step["status"] for step in record["steps"].values()] == [0] * 4
    assert (record["tests"]["passed"], record["tests"]["skipped"]) == (1, 1)
    assert (record["machine"]["commit"], record["machine"]["device"]) == ("abc", "emulated lanes")
    assert record["rows"][0]["notes"]["kernels"] and record["targets"][0]["measured"] > 0
    for tool in sanitizer.TOOLS:
        assert by_verdict(record[tool]) == {"clean": "sound", "skipped": "skipped"}
    assert check(*arguments) == (0, record)
    assert (tmp_path / "test_some.py.runs").read_text() == "xxx"


def test_a_fault_is_traced_to_its_test(check):
    status, record = check("racecheck", "sound faulty")
    assert status == 1 and by_verdict(record["racecheck"]) == {"clean": "sound", "faulty": "faulty"}
    assert "run_planted" in record["racecheck"]["reports"][0]["report"]


def test_a_test_that_crashes_fails_or_is_untracked_is_not_clean(check):
    status, record = check("memcheck", "faulty untracked crashing failing")
    assert status == 1
    assert by_verdict(record["memcheck"]) == {"faulty": "faulty", "no verdict": "untracked crashing failing"}


def test_a_hanging_test_does_not_hold_up_the_rest(check, monkeypatch):
    def in_that_test(batch):
        return batch.child.poll() is not None or 'test_hanging", "running' in batch.journal.read_text()

    monkeypatch.setattr(sanitizer.SanitizedProcess, "is_over", in_that_test)
    _, record = check("racecheck", "sound hanging last")
    assert by_verdict(record["racecheck"]) == {"clean": "sound last", "no verdict": "hanging"}


def test_a_second_run_goes_on_unless_the_source_has_changed(check, tmp_path, monkeypatch):
    monkeypatch.setattr(sanitizer, "LEAVE_AFTER", 0)
    whole = sanitizer.Sanitizer.check
    with monkeypatch.context() as patched:
        patched.setattr(sanitizer.Sanitizer, "check", lambda *given: (next(whole(*given)) for _ in "1"))
        status, record = check("racecheck", "sound last")
    assert status == 1 and by_verdict(record["racecheck"]) == {"clean": "sound", "not reached": "last"}
    status, record = check("racecheck", "sound")  # fewer tests: the others' verdicts stay
    assert status == 0 and by_verdict(record["racecheck"]) == {"clean": "sound", "not reached": "last"}
    status, record = check("racecheck", "sound last")
    assert status == 0 and by_verdict(record["racecheck"]) == {"clean": "sound last"}
    assert (tmp_path / "test_some.py.runs").read_text() == "x"

    monkeypatch.setattr(gpu_check, "source_digest", lambda: "edited")
    status, after = check("racecheck", "sound last", "--minutes", "0")
    assert status == 1 and "racecheck" not in after and after["steps"]["racecheck"]["status"] == "not reached"
    assert json.loads((tmp_path / "check.json.old").read_text()) == record


@pytest.mark.parametrize(("program", "said"), [("true", "planted fault"), ("no-such-sanitizer", "not found")])
def test_no_test_is_clean_if_the_sanitizer_misses_the_planted_fault(check, program, said):
    status, record = check("memcheck", "sound", "--sanitizer", program)
    assert status == 1 and said in record["steps"]["memcheck"]["status"]
    assert by_verdict(record["memcheck"]) == {"not reached": "sound"}


def test_tests_that_are_cut_short_keep_their_outcomes(check):
    status, record = check("tests", "sound crashing last")
    tests = record["tests"]
    assert status == 1 and (tests["passed"], len(tests["stopped in"]), tests["not reached"]) == (1, 1, 1)


def test_the_test_that_is_not_sanitized_exists():
    file, name = gpu_check.CTRL_C.split("::")
    assert f"def {name}" in (children.CHECKOUT / file).read_text()


def test_no_process_outlives_a_step(tmp_path):
    """One child is orphaned, and one leaves the group."""
    code = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)"
    sleeper = f"{sys.executable} -S -c '{code}'"
    ids = tmp_path / "ids"
    with ids.open("w") as stream:
        child = children.start(
            ["sh", "-c", f"(sleep 600 & echo $!); {sleeper} & wait"], os.environ, stdout=stream
        )
    while len(ids.read_text().split()) < 2:
        time.sleep(0.01)
    started = [psutil.Process(int(pid)) for pid in ids.read_text().split()]
    children.stop(child)
    for _ in range(2000):
        if not (alive := [process for process in started if is_alive(process)]):
            break
        time.sleep(0.01)
    assert not alive
    assert children.run(["sleep", "600"], os.environ, time.monotonic()) == children.OUT_OF_TIME


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_missing_package_is_named_before_any_step(tmp_path, monkeypatch, capsys):
    (tmp_path / "pyproject.toml").write_text(
        '[project]\ndependencies = ["scikit-learn>=1", "no-such-package>=2"]'
    )
    monkeypatch.setattr(gpu_check, "CHECKOUT", tmp_path)
    with pytest.raises(SystemExit):
        gpu_check.main(["--json", str(tmp_path / "check.json")])
    assert capsys.readouterr().err.endswith("install these first: no-such-package\n")
