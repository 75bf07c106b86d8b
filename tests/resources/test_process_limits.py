"""Under `ulimit -v` or `ulimit -d`, a process works or ends with one error that names the limit."""

import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

from gpulink.resources.libraries import THREAD_VARIABLES
from tests.support.as_installed import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these limits")

ADDRESS_SPACE, DATA = resource.RLIMIT_AS, resource.RLIMIT_DATA
NAMES = {ADDRESS_SPACE: "(ulimit -v)", DATA: "(ulimit -d)"}
PREDICT = ["-m", "gpulink", "predict", "les-miserables"]


def start(arguments, megabytes=None, kind=ADDRESS_SPACE):
    def confine():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if megabytes:
            resource.setrlimit(kind, (megabytes * 10**6, megabytes * 10**6))

    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=ROOT,
        env={name: value for name, value in os.environ.items() if name not in THREAD_VARIABLES},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=confine,
    )


def finish(process):
    with process:
        try:
            out, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    return process.returncode, out, errors


def run(*arguments):
    return finish(start(*arguments))


def test_predict_gives_the_same_list_under_a_limit():
    status, expected, _ = run(PREDICT)
    assert status == 0
    for megabytes in (600, 900, 2200):
        status, out, errors = run(PREDICT, megabytes)
        assert (status, out) == (0, expected), errors


@pytest.mark.parametrize(
    ("kind", "megabytes"), [(ADDRESS_SPACE, size) for size in (60, 200, 380, 420)] + [(DATA, 200)]
)
def test_too_low_a_limit_is_named_in_one_line(kind, megabytes):
    status, _, errors = run(PREDICT, megabytes, kind)
    (line,) = errors.splitlines()
    assert status == 2
    assert line.startswith("gpulink: error: ")
    assert f"{NAMES[kind]} is {megabytes}.0 MB" in line


CALL = """
import gpulink as gl
try:
    gl.predict("les-miserables")
except gl.LimitError as error:
    print(error)
"""


@pytest.mark.parametrize("megabytes", [200, 420])
def test_the_library_raises_a_limit_error(megabytes):
    status, out, errors = run(["-c", CALL], megabytes)
    assert status == 0, errors
    assert f"(ulimit -v) is {megabytes}.0 MB" in out


FILL_TO_THE_LAST_BYTE = """
import gpulink as gl
from gpulink.resources.guard import within_limits
kept = None
try:
    with within_limits():
        for size in (10**6, 10**4, 600, 100):
            try:
                while True:
                    kept = (kept, bytearray(size))
            except MemoryError:
                pass
        raise MemoryError
except gl.LimitError as error:
    print(error)
"""


def test_the_limit_is_named_even_when_no_memory_is_left():
    status, out, errors = run(["-c", FILL_TO_THE_LAST_BYTE], 500)
    assert status == 0, errors
    assert "(ulimit -v) is 500.0 MB" in out


MULTIPLY_WHEN_FULL = """
import gpulink as gl
gl.set_threads(8)
import numpy as np
from scipy.linalg.blas import dgemm
from gpulink.resources.memory import tightest_limit
square = np.ones((300, 300))
filler = np.empty(tightest_limit().free - 10**7, np.uint8)
print(gl.get_threads(), (square @ square)[0, 0], dgemm(1, square, square)[0, 0])
"""


def test_blas_needs_no_new_buffer_once_memory_is_full():
    assert run(["-c", MULTIPLY_WHEN_FULL], 900) == (0, "1 300.0 300.0\n", "")


UNDER_A_QUOTA = """
import {first}
import gpulink as gl
from gpulink.resources import cgroups
cgroups.cpu_quota = lambda proc: 0.5
gl.predict
import pyarrow, scipy.linalg, threadpoolctl
print(pyarrow.cpu_count(), max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))
"""


@pytest.mark.skipif(psutil.cpu_count() < 2, reason="one core leaves nothing to limit")
def test_libraries_follow_the_cpu_quota():
    assert run(["-c", UNDER_A_QUOTA.format(first="sys")])[1].split() == ["1", "1"]
    assert run(["-c", UNDER_A_QUOTA.format(first="pyarrow")])[1].split()[0] == "1"


COMMAND_THAT = """
import os, signal, time
from gpulink.cli import process, supervisor
from gpulink.resources.memory import MemoryLimit
supervisor.container_limits = lambda: [MemoryLimit("the container's limit", 3 * 10**8, 0)]
def main():
    print(os.getpid(), flush=True)
    {does}
process.main = main
process.run_as_process()
"""


@pytest.mark.parametrize(
    ("does", "status", "said"),
    [
        ("os.abort()", 2, "memory ran out: the address-space limit (ulimit -v) is 900.0 MB\n"),
        ("signal.raise_signal(signal.SIGKILL)", 2, "memory ran out: the container's limit is 300.0 MB\n"),
        ("return 7", 7, ""),
    ],
)
def test_a_crash_under_a_limit_is_explained(does, status, said):
    ended, _, errors = run(["-c", COMMAND_THAT.format(does=does)], 900)
    assert (ended, errors.partition("most likely because ")[2]) == (status, said)


# The second never lets go of Python's lock, like a library that spins while it is being loaded.
@pytest.mark.parametrize("does", ["time.sleep(600)", "sum(range(10**13))"])
def test_ctrl_c_ends_a_command_under_a_limit(does):
    process = start(["-c", COMMAND_THAT.format(does=does)], 900)
    process.stdout.readline()
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert finish(process) == (130, "", "gpulink: interrupted\n")


def test_killing_the_command_stops_its_work():
    process = start(["-c", COMMAND_THAT.format(does="time.sleep(20); print('still working')")], 900)
    process.stdout.readline()
    process.kill()
    assert finish(process)[1] == ""
