"""Reproduce Tables S1 to S3 of Zhang et al. (2016), and print them beside the paper's.

Exits with 1 if a figure is outside its tolerance.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

import gpulink as gl
from bench.zhang import tables
from gpulink.progress import progress


def main(words: Sequence[str] | None = None) -> int:
    figures = tables.published()
    networks = list(figures["network"].unique())
    parser = argparse.ArgumentParser(prog="python -m bench.zhang", description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds network files named {', '.join(networks)}")
    parser.add_argument("--repeats", type=int, default=200, help="default: 200, which the tolerances are for")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    args = parser.parse_args(words)
    files = {path.name.partition(".")[0].lower(): path for path in sorted(args.folder.glob("*"))}
    if not files.keys() & set(networks):
        parser.error(f"{args.folder} has no file named for any of {', '.join(networks)}")
    measured = []
    try:
        graphs = {name: gl.read(files[name], device=args.device) for name in networks if name in files}
        work = {name: g.n_nodes**2 * (figures["network"] == name).sum() ** 2 for name, g in graphs.items()}
        with progress("reproducing", sum(work.values())) as bar:
            for name, graph in graphs.items():
                with bar.step(work[name]):
                    own = figures[figures["network"] == name]
                    measured.append(tables.measure(own, graph, args.repeats, args.seed))
    except gl.GpulinkError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    compared = pd.concat(measured).sort_index()
    print(*tables.lines(compared), sep="\n")
    devices = ", ".join(sorted({graph.device for graph in graphs.values()}))
    print(f"{args.repeats} repeats, seed {args.seed}, on {devices}")
    if absent := [name for name in networks if name not in files]:
        print(f"not in the folder, so left out: {', '.join(absent)}")
    return int(compared["misses"].any())


if __name__ == "__main__":
    sys.exit(main())
