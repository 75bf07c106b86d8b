"""Time and peak memory of each command as a whole process, on CSV files of 1 and 10 million links."""

import tempfile
from functools import partial
from pathlib import Path

from bench.command_rows import command_row, write_links
from bench.networks import small_world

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
# Starting a GPU takes seconds, so it runs only the commands that spend longer computing than reading.
ON_A_GPU = (
    "score edges.csv pairs.csv",
    "predict edges.csv --index RA --per-node 5",
    "evaluate edges.csv --repeats 1",
    "capability edges.csv --repeats 1",
    "robustness edges.csv --indexes RA --repeats 1",
)


def write_inputs(folder, links):
    (folder / "networks").mkdir(parents=True)
    write_links(folder / "edges.csv", links)
    write_links(folder / "pairs.csv", links[: len(links) // 10])
    (folder / "networks" / "edges.csv").hardlink_to(folder / "edges.csv")
    return len(links)


def check_output(expected, n_links, path):
    rows = len(path.read_bytes().splitlines()) - (path.suffix == ".csv")
    wanted = int(expected * n_links) if isinstance(expected, float) else expected
    assert rows > 0 if wanted is None else rows == wanted, f"{rows} rows, not {wanted}"


def inputs(bench):
    if bench.files:
        return ((network.name, network.links()) for network in bench.files_or())
    full, rehearsed = ([10**7], [200]) if bench.on_gpu else ([10**6, 10**7], [1000, 2000])
    return ((f"{n:,} links", small_world(n)) for n in (rehearsed if bench.rehearsal else full))


def run(bench):
    commands = COMMANDS if bench.rehearsal else COMMANDS | FITTING
    if bench.on_gpu:
        commands = {command: COMMANDS[command] for command in ON_A_GPU}
    with tempfile.TemporaryDirectory() as temporary:
        written = []
        for name, links in inputs(bench):
            folder = Path(temporary, str(len(written)))
            written.append((name, folder, write_inputs(folder, links)))
        for command, expected in commands.items():
            yield from measure(bench, command, expected, written)


def measure(bench, command, expected, written):
    # How many links there are to list, and common neighbours to show, depends on the network.
    known = not (bench.files and command.startswith(("predict", "community")))
    smaller = None
    for name, folder, n_links in written:
        check = partial(check_output, expected, n_links) if known else None
        # A rehearsal stays in this process, since a dozen new ones would take too long.
        row = command_row(bench, f"gpulink {command}", name, command.split(), folder, check, bench.rehearsal)
        if smaller is not None and not bench.files:
            row.notes["growth in time"] = row.seconds / smaller.seconds
            row.notes["growth in memory"] = row.notes["peak MB"] / smaller.notes["peak MB"]
        yield row
        smaller = row
