"""Hide links and measure how well each index finds them, beside the bounds of its feature."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace, _ArgumentGroup

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result

COUNTING = ("ties", "per_node")
# The options that `add_measures` and `add_protocol` add, apart from the indexes.
MEASURES = ("metrics", "negatives", "repeats", "seed", "hidden", "split", "cut", "keep_connected", *COUNTING)
PROTOCOL = (*MEASURES, "train_share", "classifier", "tune")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    add_protocol(parser, repeats=20)
    own = parser.add_argument_group("your own split")
    options.add_later(own)
    own.add_argument(
        "--test", metavar="FILE", help="rank these links, and hide none; FILE:NAME is an array of a .npz file"
    )
    own.add_argument(
        "--test-negatives",
        metavar="FILE",
        help="the unlinked pairs to rank them among, or a list for each link",
    )
    options.add_unknown(own)
    options.add_scheduler(parser)
    options.add_output(parser)
    options.add_plot(parser)


def add_measures(
    parser: ArgumentParser, repeats: int, hidden: float, connected_default: str
) -> _ArgumentGroup:
    """Add the options that `evaluate`, `robustness` and `study` share, and return their group."""
    options.add_indexes(parser)
    group = parser.add_argument_group("what to measure")
    group.add_argument(
        "--metrics",
        "--metric",
        action="append",
        metavar="NAMES",
        help="auc (the default), precision, precision@K, recall@K, auc_mroc, average_precision (aupr), "
        "auc_precision, ndcg, ndcg@K, mcc, hits@K, mrr",
    )
    group.add_argument(
        "--ties", choices=["expected", "ogb"], help="how hits@K and mrr count ties (default: expected)"
    )
    group.add_argument(
        "--negatives",
        choices=["auto", "uniform", "degree", "matched", "all"],
        help="default: auto, which is uniform for AUC alone and otherwise all",
    )
    group.add_argument(
        "--per-node",
        action="store_true",
        default=None,
        help="rank each source's pairs alone, and average over the sources, as for recall@10",
    )
    group.add_argument("--repeats", type=int, metavar="N", help=f"default: {repeats}")
    options.add_seed(group, default=None)
    options.add_hidden(group, default=hidden)
    options.add_split(group)
    group.add_argument(
        "--keep-connected",
        action=BooleanOptionalAction,
        help=f"hide no link that would split a component (default: {connected_default})",
    )
    return group


def add_protocol(parser: ArgumentParser, repeats: int) -> None:
    """Add the options that `evaluate` and `study` share."""
    group = add_measures(parser, repeats, hidden=0.2, connected_default="no")
    group.add_argument(
        "--train-share",
        type=float,
        metavar="SHARE",
        help="the share of hidden links and negatives used for training (default: 0.5 for AUC, else none)",
    )
    group.add_argument(
        "--classifier",
        metavar="NAME",
        help="a classifier for each index: batched-forest, random-forest, gradient-boosting or adaboost",
    )
    group.add_argument("--tune", action="store_true", default=None, help="tune the classifier's settings")


def run(args: Namespace) -> Result:
    options.check_one_stdin(args.graph, args.later, args.test, args.test_negatives)
    if args.plot:
        from gpulink.reports import canvas

        canvas.picture_format(args.plot)
    result = gpulink.evaluate(
        args.graph,
        args.indexes,
        **options.given(args, PROTOCOL),
        later=args.later,
        test=args.test,
        test_negatives=args.test_negatives,
        unknown=args.unknown,
        client=args.client,
        **options.reading_keywords(args),
    )
    if args.plot:
        canvas.save(result.plot(), args.plot)
    return Result(result.table, text=result.text(), notes=result.notes())
