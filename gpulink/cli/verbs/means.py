"""Show each index's means over the networks of a saved study, or over each group of them."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    options.add_saved_study(parser)
    text = "the metrics to show (default: all of the study's)"
    parser.add_argument("--metrics", "--metric", action="append", metavar="NAMES", help=text)
    options.add_output(parser)


def run(args: Namespace) -> Result:
    study = gpulink.load_study(args.study)
    means = study.means(args.by, args.facts, args.metrics)
    return Result(means, text=study.text(means), notes=study.notes())
