"""Add missing, spurious and swapped links, and measure how much of its accuracy each index keeps."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result
from gpulink.cli.verbs.evaluate import MEASURES, add_measures

NOISE_OPTIONS = ("noise", "levels", "folds")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    group = add_measures(parser, repeats=20, hidden=0.1, connected_default="yes, without --folds or --time")
    options.add_later(group)
    add_noise(parser, "noise")
    options.add_scheduler(parser)
    options.add_output(parser)
    results = parser.add_argument_group("other results")
    results.add_argument(
        "--curves", action="store_true", help="give a row for each index, kind of noise and level"
    )
    options.add_plot(results)


def add_noise(parser: ArgumentParser, title: str) -> None:
    """Add the options that `robustness` and `study` share."""
    group = parser.add_argument_group(title)
    group.add_argument("--noise", action="append", metavar="KINDS", help="default: missing,spurious,swapped")
    group.add_argument(
        "--levels",
        action="extend",
        type=_shares,
        metavar="SHARES",
        help="the shares of the training links that change (default: 0.1,0.2,0.3,0.4)",
    )
    group.add_argument(
        "--folds", type=int, metavar="N", help="cross-validate in each repeat, in place of --hidden"
    )


def _shares(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"separate the shares by commas, as in 0.1,0.25; got {text!r}") from None


def run(args: Namespace) -> Result:
    options.check_one_stdin(args.graph, args.later)
    if args.plot is not None:
        from gpulink.reports import canvas

        canvas.picture_format(args.plot)
    result = gpulink.robustness(
        args.graph,
        args.indexes,
        **options.given(args, (*MEASURES, *NOISE_OPTIONS, "later")),
        client=args.client,
        **options.reading_keywords(args),
    )
    if args.plot is not None:
        canvas.save(result.plot(), args.plot)
    if args.curves:
        return Result(result.curves, notes=result.notes()[1:])
    return Result(result.table, text=result.text(), notes=result.notes())
