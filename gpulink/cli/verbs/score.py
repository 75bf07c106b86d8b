"""Score given pairs of nodes: a row per pair, in the order given, and a column per index."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.output import Result
from gpulink.errors import InputError
from gpulink.indexes.scorer import Scorer


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    parser.add_argument("pairs", nargs="?", help="a file of pairs, written as links are, or - for stdin")
    parser.add_argument(
        "--pair",
        nargs=2,
        action="append",
        metavar=("A", "B"),
        help="one pair, in place of a file; repeatable",
    )
    options.add_indexes(parser)
    parser.add_argument(
        "--unknown",
        choices=["error", "skip"],
        default="error",
        help="what to do with a pair whose node the graph lacks (default: error)",
    )
    options.add_scheduler(parser)
    options.add_output(parser)


def run(args: Namespace) -> Result:
    if (args.pairs is None) == (args.pair is None):
        raise InputError("give either a file of pairs or --pair A B")
    if args.graph == args.pairs == "-":
        raise InputError("the graph and the pairs cannot both come from stdin")
    scorer = Scorer(args.indexes)  # a misspelt index fails before a long read
    graph = options.read_graph(args)
    pairs = args.pairs if args.pair is None else args.pair
    return Result(gpulink.score(graph, pairs, scorer, unknown=args.unknown, client=args.client))
