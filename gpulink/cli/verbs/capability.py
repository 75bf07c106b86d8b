"""Find the most that each topological feature can do on a network, and say what to do about it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.output import Result


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    options.add_indexes(parser, default="none; name those you use now, and the advice is about them")
    parser.add_argument(
        "--hidden", type=float, default=0.2, metavar="SHARE", help="of the links (default: 0.2)"
    )
    add_judging_metric(parser)
    parser.add_argument("--repeats", type=int, metavar="N", help="default: 20, or fewer on a large network")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    options.add_output(parser)


def add_judging_metric(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--metric",
        default="precision",
        help="what the advice goes by: precision (the default), precision@K or auc",
    )


def run(args: Namespace) -> Result:
    result = gpulink.capability(
        args.graph,
        args.indexes,
        args.hidden,
        args.repeats,
        args.seed,
        metric=args.metric,
        **options.reading_keywords(args),
    )
    record = {
        "features": result.table.reset_index().to_dict("records"),
        "indexes": result.measured.reset_index().to_dict("records"),
        **{name: getattr(result, name) for name in ("clustering", "p1_prime", "p2_prime", "p2_prime_exact")},
        "advice": result.advice,
        "settings": result.settings,
    }
    return Result(result.table, text=result.text(), record=record, notes=result.notes())
