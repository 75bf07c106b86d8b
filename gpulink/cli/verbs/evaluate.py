"""Hide links and measure how well each index finds them, beside the bounds of its feature."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

import gpulink
from gpulink.cli import options
from gpulink.cli.output import Result
from gpulink.errors import InputError

PROTOCOL = (
    "hidden",
    "train_share",
    "negatives",
    "keep_connected",
    "metrics",
    "classifier",
    "tune",
    "repeats",
    "seed",
)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    add_protocol(parser, repeats=20)
    own = parser.add_argument_group("your own split")
    own.add_argument("--test", metavar="FILE", help="rank these links, and hide none")
    own.add_argument("--test-negatives", metavar="FILE", help="among these unlinked pairs")
    own.add_argument(
        "--unknown",
        choices=["error", "skip"],
        default="error",
        help="what to do with a test pair whose node the graph lacks (default: error)",
    )
    options.add_output(parser)
    parser.add_argument(
        "--plot", type=options.output_file, metavar="FILE", help="also draw it, as .png, .svg or .pdf"
    )


def add_measures(parser: ArgumentParser, repeats: int) -> Any:
    """The options that `robustness` has too. Returns their group."""
    options.add_indexes(parser)
    group = parser.add_argument_group("what to measure")
    group.add_argument(
        "--metrics",
        "--metric",
        action="append",
        metavar="NAMES",
        help="auc (the default), precision, precision@K, auc_mroc, average_precision, hits@K, mrr",
    )
    group.add_argument(
        "--negatives",
        choices=["auto", "uniform", "degree", "all"],
        help="default: auto, which is uniform for AUC alone and otherwise all",
    )
    group.add_argument("--repeats", type=int, metavar="N", help=f"default: {repeats}")
    group.add_argument("--seed", type=int, metavar="N", help="default: 0")
    return group


def add_protocol(parser: ArgumentParser, repeats: int) -> None:
    """The options that `study` has too. Those not given are None, so the library's defaults stand."""
    group = add_measures(parser, repeats)
    group.add_argument("--hidden", type=float, metavar="SHARE", help="of the links (default: 0.2)")
    group.add_argument(
        "--train-share",
        type=float,
        metavar="SHARE",
        help="of the hidden links and negatives, set aside for training (default: 0.5 for AUC, else none)",
    )
    group.add_argument(
        "--keep-connected",
        action=BooleanOptionalAction,
        help="hide no link that would split a component",
    )
    group.add_argument(
        "--classifier",
        metavar="NAME",
        help="also map each index by batched-forest, random-forest, gradient-boosting or adaboost",
    )
    group.add_argument("--tune", action="store_true", default=None, help="search its grid, on training data")


def protocol_keywords(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in PROTOCOL if getattr(args, name) is not None}


def run(args: Namespace) -> Result:
    if [args.graph, args.test, args.test_negatives].count("-") > 1:
        raise InputError("only one input can come from stdin")
    if args.plot:
        from gpulink.reports import canvas

        canvas.picture_format(args.plot)
    result = gpulink.evaluate(
        args.graph,
        args.indexes,
        **protocol_keywords(args),
        test=args.test,
        test_negatives=args.test_negatives,
        unknown=args.unknown,
        **options.reading_keywords(args),
    )
    if args.plot:
        canvas.save(result.plot(), args.plot)
    return Result(result.table, text=result.text(), notes=result.notes())
