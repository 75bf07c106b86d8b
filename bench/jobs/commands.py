"""Time and peak memory of each command as a whole process, on CSV files of 1 and 10 million links."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bench.harness import Row
from bench.processes import GPULINK, run_process
from gpulink.cli.main import main

LINKS_PER_NODE = 5
N_LISTED = 1000

# Each command with the rows that its output must have: a number, or a share of the links.
COMMANDS = {
    "info edges.csv": 1,
    "score edges.csv edges.csv --indexes RA": 1.0,
    "score edges.csv pairs.csv": 0.1,
    "community edges.csv 0 7": None,
    f"predict edges.csv --index RA --top {N_LISTED}": N_LISTED,
    "predict edges.csv --index RA --per-node 5": 1.0,
    "evaluate edges.csv --repeats 1": 22,
    "capability edges.csv --repeats 1": 5,
    "robustness edges.csv --indexes RA --repeats 1": 1,
    "study networks --repeats 1": 22,
}
# These fit the stacked model, which takes too long for a rehearsal.
FITTING = {
    f"predict edges.csv --top {N_LISTED}": N_LISTED,
    "fit edges.csv": None,
    "report edges.csv": None,
}
OUTPUTS = {"fit": "out.json", "report": "out.html"}


def write_inputs(folder, n_links):
    """A small world, so that the work for each link is the same at any size."""
    rng = np.random.default_rng(0)
    n_nodes = n_links // LINKS_PER_NODE
    source = np.arange(n_links) // LINKS_PER_NODE
    near = 1 + np.arange(n_links) % LINKS_PER_NODE * 3 + rng.integers(0, 3, n_links)
    step = np.where(rng.random(n_links) < 0.1, rng.integers(1, n_nodes, n_links), near)
    links = pa.table({"source": source, "target": (source + step) % n_nodes}).take(rng.permutation(n_links))
    pyarrow.csv.write_csv(links, folder / "edges.csv")
    pyarrow.csv.write_csv(links[: n_links // 10], folder / "pairs.csv")
    (folder / "networks").mkdir()
    (folder / "networks" / "edges.csv").hardlink_to(folder / "edges.csv")


def check_output(path, expected, n_links):
    rows = len(path.read_bytes().splitlines()) - (path.suffix == ".csv")
    wanted = round(expected * n_links) if isinstance(expected, float) else expected
    assert rows > 0 if wanted is None else rows == wanted, f"{rows} rows, not {wanted}"


def rehearse(folder):
    """In this process, since a dozen new ones would take too long."""
    write_inputs(folder, 2000)
    with contextlib.chdir(folder):
        for command, expected in COMMANDS.items():
            assert main([*command.split(), "--device", "cpu", "-o", "out.csv"]) == 0
            check_output(folder / "out.csv", expected, 2000)


def run(bench):
    if bench.on_gpu:  # these figures are about reading, writing and the host's memory
        return
    with tempfile.TemporaryDirectory() as temporary:
        if bench.rehearsal:
            return rehearse(Path(temporary))
        folders = {n: Path(temporary, str(n)) for n in (10**6, 10**7)}
        for n_links, folder in folders.items():
            folder.mkdir()
            write_inputs(folder, n_links)
        for command, expected in (COMMANDS | FITTING).items():
            yield from measure(command, expected, folders)


def measure(command, expected, folders):
    output, smaller = OUTPUTS.get(command.split()[0], "out.csv"), None
    for n_links, folder in folders.items():
        done = run_process([*GPULINK, *command.split(), "--device", "cpu", "-o", output], folder)
        check_output(folder / output, expected, n_links)
        notes = {"CPU seconds": done.cpu_seconds, "peak MB": done.peak_bytes // 10**6}
        if smaller is not None:
            notes["growth in time"] = done.seconds / smaller.seconds
            notes["growth in memory"] = done.peak_bytes / smaller.peak_bytes
        yield Row(f"gpulink {command}", f"{n_links:,} links", done.seconds, notes=notes)
        smaller = done
