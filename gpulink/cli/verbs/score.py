"""Score given pairs of nodes: a row per pair, in the order given, and a column per index."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result
from gpulink.errors import InputError
from gpulink.indexes.scorer import Scorer


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    parser.add_argument("pairs", nargs="?", help="a file of pairs in any network format, or - for stdin")
    parser.add_argument(
        "--pair",
        nargs=2,
        action="append",
        metavar=("A", "B"),
        help="one pair, in place of a file; repeatable",
    )
    options.add_indexes(parser)
    options.add_unknown(parser)
    options.add_scheduler(parser)
    options.add_output(parser)


def run(args: Namespace) -> Result:
    if (args.pairs is None) == (args.pair is None):
        raise InputError("give either a file of pairs or --pair A B")
    options.check_one_stdin(args.graph, args.pairs)
    scorer = Scorer(args.indexes)  # Check the names first, since reading the graph may take long.
    graph = options.read_graph(args)
    pairs = args.pairs if args.pair is None else args.pair
    return Result(gpulink.score(graph, pairs, scorer, unknown=args.unknown, client=args.client))
