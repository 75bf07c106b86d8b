"""The options that verbs share."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpulink
from gpulink.cli.output import OutputFile

if TYPE_CHECKING:
    from gpulink.graph import Graph

# The `type=` of any file that a verb writes: it is then checked before the work starts.
output_file = OutputFile


def add_graph(parser: ArgumentParser) -> None:
    """The graph, how to read it, and where to compute."""
    parser.add_argument("graph", help="a network file, - for stdin, or an example such as les-miserables")
    add_reading(parser)
    add_device(parser)


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the network")
    group.add_argument("--source", metavar="COLUMN", help="the column of each link's first end")
    group.add_argument("--target", metavar="COLUMN", help="the column of its second end")
    group.add_argument("--where", metavar="TEST", help='keep only such rows, as in "combined_score >= 700"')
    group.add_argument(
        "--bipartite",
        nargs="?",
        const="yes",
        choices=list(_BIPARTITE),
        help="sources and targets are two sides; `detect` finds the sides from the links",
    )
    group.add_argument(
        "--header", action=BooleanOptionalAction, help="whether the first row names the columns"
    )
    group.add_argument("--input-format", metavar="NAME", help="where the file itself does not show it")
    group.add_argument("--part", metavar="NAME", help="a sheet, a MATLAB variable or a file in an archive")
    group.add_argument("--encoding", metavar="NAME", help="of a text file, as in shift_jis")


_BIPARTITE = {"yes": True, "no": False, "detect": "detect"}


def spelled_out(words: list[str]) -> list[str]:
    """So that argparse does not take the file in `--bipartite edges.csv` for the option's value."""
    return [
        "--bipartite=yes" if word == "--bipartite" and following not in _BIPARTITE else word
        for word, following in zip_longest(words, words[1:])
    ]


def add_device(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("computing")
    group.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto", help="default: auto")
    group.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: every core allowed)")


def add_scheduler(parser: ArgumentParser) -> None:
    """Gives `args.client`: a connected Dask client, or None."""
    parser.add_argument("--scheduler", metavar="ADDRESS", help="share the work out over this Dask cluster")
    parser.set_defaults(client=None)


def add_indexes(parser: ArgumentParser, default: str = "the 22 standard ones") -> None:
    """Gives `args.indexes`: what a `Scorer` takes."""
    parser.add_argument(
        "-i",
        "--indexes",
        "--index",
        action="append",
        metavar="NAMES",
        help=f'as in RA,L3,"Katz(beta=0.05)"; `gpulink indexes` lists them (default: {default})',
    )
    parser.add_argument(
        "--model",
        dest="indexes",
        action="append",
        type=Path,
        metavar="FILE",
        help="one that `gpulink fit` saved",
    )


def add_output(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o",
        "--output",
        type=output_file,
        metavar="FILE",
        help="write to a .csv, .tsv, .json, .txt, .parquet or .xlsx file, instead of stdout",
    )
    group.add_argument(
        "--format",
        choices=["table", "csv", "tsv", "json"],
        help="default: by the file's extension; on stdout, a table for a terminal and CSV for a pipe",
    )


def reading_keywords(args: Namespace) -> dict[str, Any]:
    """The keywords of `gpulink.read` that the command line gave."""
    given = {
        "source": args.source,
        "target": args.target,
        "where": args.where,
        "bipartite": _BIPARTITE.get(args.bipartite),
        "header": args.header,
        "format": args.input_format,
        "part": args.part,
        "encoding": args.encoding,
        "device": args.device,
    }
    return {name: value for name, value in given.items() if value is not None}


def read_graph(args: Namespace) -> Graph:
    return gpulink.read(args.graph, **reading_keywords(args))
