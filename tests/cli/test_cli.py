"""The command line's verbs, its refusals, and how it behaves as a process."""

import json
import os
import pty
import signal
import subprocess
import sys
import time

import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.cli.verbs import VERBS
from gpulink.device import gpu_problem
from gpulink.indexes.registry import INDEXES
from tests.support.as_installed import ROOT

GPULINK = [sys.executable, "-m", "gpulink"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    (tmp_path / "edges.csv").write_text("from,to,weight\na,b,9\nb,c,9\nc,d,9\na,e,1\ne,c,1\n")
    (tmp_path / "pairs.txt").write_text("c a\na d\n")
    yield tmp_path
    gl.set_threads(None)


@pytest.fixture
def run(capsys):
    def run(line, *more):
        status = main([*line.split(), *more])
        return (status, *capsys.readouterr())

    return run


def test_score_keeps_the_order_of_pairs_and_indexes(run):
    status, out, _ = run("score edges.csv -i ra,CN pairs.txt --index A3")
    assert (status, out) == (0, "source,target,RA,CN,A3\nc,a,1,2,0\na,d,0,0,2\n")


def test_reading_options_reach_the_reader(run):
    _, out, _ = run("score edges.csv --pair a c -i CN --source to --target from --threads 1 --where weight>5")
    assert out == "source,target,CN\na,c,1\n"
    assert gl.get_threads() == 1
    assert run("score --bipartite edges.csv --pair b b -i PA")[1] == "source,target,PA\nb,b,1\n"


def test_unknown_nodes_can_be_skipped(run):
    status, out, _ = run("score edges.csv --pair a c --pair a z -i CN --unknown skip")
    assert (status, out) == (0, "source,target,CN\na,c,2\n")


def test_notices_go_to_stderr(run):
    _, out, err = run("score edges.csv pairs.txt -i CN")
    assert err.startswith("gpulink: note:") and "weight" in err and "weight" not in out


def test_community_prints_what_the_library_returns(run):
    expected = gl.local_community("karate", 0, 33, length=3)
    rows = json.loads(run("community karate 0 33 --format json")[1])
    assert len(rows) == len(expected) > 0
    assert "No path of length 2" in run("community edges.csv a d --length 2")[2]


def test_indexes_lists_the_whole_registry(run):
    rows = json.loads(run("indexes --format json")[1])
    assert {row["name"] for row in rows} == set(INDEXES)
    assert sum(row["default"] for row in rows) == 22
    assert "Adamic" in run("indexes adamic-adar --format table")[1]


def test_doctor_says_why_the_gpu_is_not_used(run):
    facts = json.loads(run("doctor --format json")[1])
    assert facts["gpu_problem"] == gpu_problem()
    assert facts["device"] == ("cpu" if gpu_problem() else "cuda")
    assert (gpu_problem() or facts["gpu"]) in run("doctor")[1]


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help(run, verb):
    status, out, _ = run(f"{verb} --help")
    assert status == 0 and out.startswith(f"usage: gpulink {verb}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("scroe", "did you mean score"),
        ("score edges.csv", "pairs"),
        ("score edges.csv pairs.txt --nonsense", "--nonsense"),
        ("score absent.csv pairs.txt", "absent.csv"),
        ("score absent.csv pairs.txt -i Jacard", "did you mean Jaccard"),
        ("score edges.csv pairs.txt --threads 0", "threads"),
        ("score edges.csv --pair a \x1b[2Jz", r"\x1b[2Jz"),
        ("score - -", "stdin"),
        ("score absent.csv pairs.txt -o nowhere/out.csv", "folder does not exist"),
        ("score absent.csv pairs.txt -o out.doc", "cannot tell the format"),
        ("score absent.csv pairs.txt -o out.parquet --format csv", "does not go with"),
        ("score edges.csv pairs.txt -o ./edges.csv", "is an input"),
        ("score edges.csv pairs.txt -o pairs.txt", "is an input"),
    ],
)
def test_bad_input_gives_a_one_line_error_and_changes_no_file(run, folder, line, cause):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    status, out, err = run(line)
    errors = [line for line in err.splitlines() if not line.startswith("gpulink: note:")]
    assert (status, out, len(errors)) == (2, "", 1)
    assert cause in errors[0] and errors[0].isprintable()
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_the_file_behind_stdin_cannot_be_the_output():
    with open("edges.csv") as edges:
        done = subprocess.run(
            [*GPULINK, "score", "-", "pairs.txt", "-o", "edges.csv"], stdin=edges, capture_output=True
        )
    assert done.returncode == 2 and b"is an input" in done.stderr


def test_a_terminal_gets_a_table():
    ours, theirs = pty.openpty()
    subprocess.run([*GPULINK, "score", "edges.csv", "pairs.txt", "-i", "CN"], stdout=theirs, check=True)
    assert os.read(ours, 1000).decode().splitlines()[:2] == ["source  target  CN", "c       a        2"]
    os.close(ours)
    os.close(theirs)


def test_a_pipe_that_closes_early_ends_the_command_quietly(folder):
    (folder / "many.txt").write_text("0 1\n1 2\n")
    (folder / "pairs.txt").write_text("0 2\n" * 300_000)
    command = [*GPULINK, "score", "many.txt", "pairs.txt", "-i", "CN"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"source,target,CN\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_closed_stderr_does_not_stop_the_work(folder):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*GPULINK, "score", "edges.csv", "pairs.txt", "-o", "out.csv"], stderr=writer)
    os.close(writer)
    assert done.returncode == 0 and len((folder / "out.csv").read_text().splitlines()) == 3


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
def test_a_full_disk_gives_a_one_line_error():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*GPULINK, "indexes"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "gpulink: error: cannot write to stdout: No space left on device\n",
    )


# Stops in the middle of writing: in Python, or in one long C call that heeds no signal.
STUCK = """
import hashlib, sys, time
from gpulink.cli import formats, process
def write(result, format, file, on_terminal):
    file.write(b"half")
    print("writing", flush=True)
    {wait}
formats.write = write
sys.argv[1:] = ["indexes", "-o", "out.csv"]
process.run_as_process()
"""


@pytest.mark.parametrize(
    ("number", "wait"),
    [(signal.SIGTERM, "time.sleep(60)"), (signal.SIGINT, "hashlib.pbkdf2_hmac('sha256', b'', b'', 10**9)")],
)
def test_a_signal_ends_the_process_and_keeps_the_old_output(folder, number, wait):
    (folder / "out.csv").write_text("old")
    with subprocess.Popen(
        [sys.executable, "-c", STUCK.format(wait=wait)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        try:
            assert process.stdout.readline() == b"writing\n"
            time.sleep(0.1)
            process.send_signal(number)
            assert process.wait(timeout=10) == 128 + number
        finally:
            process.kill()
        assert process.stderr.read() == b"gpulink: interrupted\n"
    assert sorted(file.name for file in folder.iterdir()) == ["edges.csv", "out.csv", "pairs.txt"]
    assert (folder / "out.csv").read_text() == "old"


def test_own_indexes_are_loaded_from_a_module_or_a_file(run, folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (folder / "sums_here.py").write_text(
        "def total(g, pairs): return g.adjacency.sum(axis=1)[pairs].sum(axis=1)"
    )
    (folder / "code").mkdir()
    (folder / "code" / "more_there.py").write_text(
        "import gpulink as gl\nONE = gl.Index(lambda g, pairs: pairs[:, 0] * 0 + 1, name='one')"
    )
    status, out, _ = run("score edges.csv --pair a c -i CN,sums_here:total,code/more_there.py:ONE")
    assert (status, out) == (0, "source,target,CN,total,one\na,c,2,5,1\n")
    for name, cause in [("absent:f", "No module named 'absent'"), ("sums_here:f", "has no attribute 'f'")]:
        status, _, err = run("predict edges.csv --index", name)
        assert status == 2
        assert cause in err
