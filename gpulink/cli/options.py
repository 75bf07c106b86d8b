"""The options that verbs share."""

from __future__ import annotations

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace, _ActionsContainer
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpulink
from gpulink.cli.output import OutputFile
from gpulink.errors import InputError

if TYPE_CHECKING:
    from gpulink.graph import Graph

_BIPARTITE = {"yes": True, "no": False, "detect": "detect"}


def add_graph(parser: ArgumentParser) -> None:
    """Add the graph argument, with the options for reading it and for choosing a device."""
    parser.add_argument("graph", help="a network file, - for stdin, or an example such as les-miserables")
    add_reading(parser)
    add_device(parser)


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the network")
    group.add_argument("--source", metavar="COLUMN", help="the column of each link's first end")
    group.add_argument("--target", metavar="COLUMN", help="the column of each link's second end")
    group.add_argument(
        "--where", metavar="TEST", help='keep the rows that pass, as in "combined_score >= 700"'
    )
    group.add_argument(
        "--bipartite",
        nargs="?",
        const="yes",
        choices=list(_BIPARTITE),
        help="sources and targets are two sides; `detect` finds the sides from the links",
    )
    group.add_argument(
        "--directed", action="store_true", default=None, help="each row is an arc from source to target"
    )
    for name, held in (("weight", "the weights"), ("time", "each row's time, as a number or a date")):
        text = f"the column or attribute that holds {held}; without a name, the input's own"
        group.add_argument(
            f"--{name}", nargs="?", const=True, type=lambda word: word or True, metavar="COLUMN", help=text
        )
    group.add_argument(
        "--dayfirst", action=BooleanOptionalAction, help="whether a date such as 01/02/2024 is in February"
    )
    group.add_argument(
        "--node-features",
        action="append",
        metavar="FILE",
        help="a table with a row for each node, or a matrix; for two sides give it twice, with '' for none",
    )
    group.add_argument(
        "--header", action=BooleanOptionalAction, help="whether the first row names the columns"
    )
    group.add_argument("--input-format", metavar="NAME", help="the file's format, if it is not detected")
    group.add_argument("--part", metavar="NAME", help="the sheet, MATLAB variable or archived file to read")
    group.add_argument("--encoding", metavar="NAME", help="the encoding of a text file, such as shift_jis")


def with_explicit_values(words: list[str]) -> list[str]:
    """Give a bare `--bipartite`, `--weight` or `--time` its value, or argparse takes the file for one."""
    explicit: list[str] = []
    for word, following in zip_longest(words, words[1:]):
        if word == "--bipartite" and following not in _BIPARTITE:
            word = "--bipartite=yes"
        elif word in ("--weight", "--time") and following and _is_input(following):
            # Once the network has been named, the word is a column, even if a file has the same name.
            word = word if explicit and _is_input(explicit[0]) and "." not in following else f"{word}="
        explicit.append(word)
    return explicit


def _is_input(word: str) -> bool:
    from gpulink.reading.examples import example_named

    return word == "-" or os.path.exists(word) or example_named(word) is not None


def add_device(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("computing")
    group.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto", help="default: auto")
    group.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: every core allowed)")


def add_scheduler(parser: ArgumentParser) -> None:
    """Add `--scheduler`. `args.client` becomes a Dask client connected to it, or None."""
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the work on this Dask cluster")
    parser.set_defaults(client=None)


def add_indexes(
    parser: ArgumentParser,
    default: str = "the 22 standard ones, and those of any --weight, --directed or --time",
) -> None:
    """Add `--indexes` and `--model`, which both fill `args.indexes`."""
    parser.add_argument(
        "-i",
        "--indexes",
        "--index",
        action="append",
        metavar="NAMES",
        help=f'as in RA,L3,"Katz(beta=0.05)"; `gpulink indexes` lists them, and '
        f"my_module:my_function loads your own, and `default` names the default set (default: {default})",
    )
    parser.add_argument(
        "--model",
        dest="indexes",
        action="append",
        type=Path,
        metavar="FILE",
        help="a model that `gpulink fit` saved, to use as an index",
    )


def add_against(parser: ArgumentParser) -> None:
    text = "the indexes to compare with (default: all the others)"
    parser.add_argument("--against", action="append", metavar="NAMES", help=text)


def add_saved_study(parser: ArgumentParser) -> None:
    """Add the study argument, with the options that group its networks."""
    parser.add_argument("study", help="the folder that `gpulink study --out` made")
    parser.add_argument("--by", metavar="COLUMN", help="group the networks by this column, such as domain")
    parser.add_argument("--facts", metavar="FILE", help="a table of networks that has the --by column")


def add_seed(parser: _ActionsContainer, default: int | None = 0) -> None:
    parser.add_argument("--seed", type=int, default=default, metavar="N", help="the random seed (default: 0)")


def add_hidden(parser: _ActionsContainer, default: float | str) -> None:
    text = f"the share of the links to hide, or with --time of the events (default: {default})"
    parser.add_argument("--hidden", type=float, metavar="SHARE", help=text)


def add_split(parser: _ActionsContainer) -> None:
    text = (
        "how to choose the hidden links; in evaluate and study, nodes hides all the links of some nodes "
        "(default: auto, which is time with --time, and otherwise random)"
    )
    parser.add_argument("--split", choices=["auto", "time", "random", "nodes"], help=text)
    text = "hide the events from this time on, as in 2024-01-01, in place of a share of them"
    parser.add_argument("--cut", metavar="TIME", help=text)


def add_later(parser: _ActionsContainer) -> None:
    text = "test on the new links of a later snapshot or screen, which may overlap the network"
    parser.add_argument("--later", metavar="FILE", help=text)


def add_cap(parser: _ActionsContainer) -> None:
    text = "list no node more than K times, at either end"
    parser.add_argument("--max-per-node", type=int, metavar="K", help=text)


def add_labels(parser: _ActionsContainer) -> None:
    text = "a table of readable names for the nodes; for two sides give it twice, with '' for none"
    parser.add_argument("--labels", action="append", metavar="FILE", help=text)
    text = "the column of --labels to show (default: one named label, symbol, name or title, or the first)"
    parser.add_argument("--label-column", metavar="COLUMN", help=text)


def add_unknown(parser: _ActionsContainer) -> None:
    text = "what to do with a node that the network lacks: isolated adds it without links (default: error)"
    parser.add_argument("--unknown", choices=["error", "skip", "isolated"], default="error", help=text)


def add_plot(parser: _ActionsContainer) -> None:
    text = "also draw the result in a .png, .svg or .pdf file"
    parser.add_argument("--plot", type=OutputFile, metavar="FILE", help=text)


def add_output(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o",
        "--output",
        type=OutputFile,
        metavar="FILE",
        help="write to a .csv, .tsv, .json, .txt, .parquet, .xlsx or .tex file, instead of stdout",
    )
    group.add_argument(
        "--format",
        choices=["table", "csv", "tsv", "json", "tex"],
        help="default: by the file's extension; on stdout, a table for a terminal and CSV for a pipe",
    )


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return those of the named options that were given, so that the rest keep the library's defaults."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def check_one_stdin(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise InputError("only one input can come from stdin")


def reading_keywords(args: Namespace) -> dict[str, Any]:
    """Return the keywords of `gpulink.read` that the command line gave."""
    keywords = {
        "source": args.source,
        "target": args.target,
        "where": args.where,
        "bipartite": _BIPARTITE.get(args.bipartite),
        "directed": args.directed,
        "weight": args.weight,
        "time": args.time,
        "dayfirst": args.dayfirst,
        "node_features": node_files(args, "node_features"),
        "header": args.header,
        "format": args.input_format,
        "part": args.part,
        "encoding": args.encoding,
        "device": args.device,
    }
    return {name: value for name, value in keywords.items() if value is not None}


def node_files(args: Namespace, option: str) -> Any:
    """Return the file of an option that takes a table of nodes, or a pair of files for two sides, or None."""
    files = [file or None for file in getattr(args, option) or [""]]
    if len(files) > 2:
        raise InputError(f"--{option.replace('_', '-')} takes one file, or one for each of two sides")
    check_one_stdin(getattr(args, "graph", None), *files)
    return tuple(files) if len(files) == 2 and any(files) else files[0]


def read_graph(args: Namespace) -> Graph:
    return gpulink.read(args.graph, **reading_keywords(args))
