"""Compare one index of a saved study with the others: paired differences, 95% intervals and wins."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", help="the folder that `gpulink study --out` made")
    parser.add_argument("index", help="the index to compare with the others")
    parser.add_argument("--against", action="append", metavar="NAMES", help="default: all the others")
    parser.add_argument("--by", metavar="COLUMN", help="group the networks by this column")
    parser.add_argument("--facts", metavar="FILE", help="a table of networks that has the --by column")
    parser.add_argument("--metric", metavar="NAME", help="default: the study's first metric")
    options.add_output(parser)


def run(args: Namespace) -> Result:
    study = gpulink.load_study(args.study)
    return Result(study.compare(args.index, args.against, args.by, args.facts, args.metric))
