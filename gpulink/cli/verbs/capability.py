"""Find the best accuracy that each topological feature allows on a network, and advise which to use."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    options.add_indexes(parser, default="each feature's best; name yours to get advice about them")
    options.add_hidden(parser, default=0.2)
    options.add_split(parser)
    options.add_later(parser)
    add_judging_metric(parser)
    parser.add_argument("--repeats", type=int, metavar="N", help="default: 20, or fewer on a large network")
    options.add_seed(parser)
    options.add_output(parser)


def add_judging_metric(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--metric",
        default="precision",
        help="the metric that the advice is based on: precision (the default), precision@K or auc",
    )


def run(args: Namespace) -> Result:
    options.check_one_stdin(args.graph, args.later)
    result = gpulink.capability(
        args.graph,
        args.indexes,
        **options.given(args, ("hidden", "repeats", "seed", "metric", "split", "cut", "later")),
        **options.reading_keywords(args),
    )
    record = {
        "features": result.table.reset_index().to_dict("records"),
        "indexes": result.measured.reset_index().to_dict("records"),
        **{name: getattr(result, name) for name in ("clustering", "p1_prime", "p2_prime", "p2_prime_exact")},
        "advice": result.advice,
        "settings": result.settings,
        **({"details": result.details} if result.details else {}),
    }
    return Result(result.table, text=result.text(), record=record, notes=result.notes())
