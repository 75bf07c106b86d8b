"""Evaluate indexes over a collection of networks. Run the same command again to resume it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.own_indexes import with_own_indexes
from gpulink.cli.result import Result
from gpulink.cli.verbs.evaluate import PROTOCOL, add_protocol
from gpulink.cli.verbs.robustness import NOISE_OPTIONS, add_noise


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "networks",
        nargs="+",
        help="a table of links with a network column, a folder of networks, or several files",
    )
    parser.add_argument("--out", metavar="FOLDER", help="save the results here as they come")
    text = "add these indexes to the study in --out, with the settings that it was made with"
    parser.add_argument("--add", action="append", metavar="NAMES", help=text)
    parser.add_argument("--network", default="network", metavar="COLUMN", help="the column of network names")
    parser.add_argument("--facts", metavar="FILE", help="a table about the networks, to group results by")
    parser.add_argument(
        "--task", choices=["evaluate", "robustness"], default="evaluate", help="default: evaluate"
    )
    options.add_reading(parser)
    options.add_device(parser)
    options.add_scheduler(parser)
    add_protocol(parser, repeats=200)
    add_noise(parser, "with --task robustness, which hides 0.1 of the links and keeps components whole")
    options.add_output(parser)


def run(args: Namespace) -> Result:
    result = gpulink.study(
        args.networks if len(args.networks) > 1 else args.networks[0],
        args.out,
        args.indexes,
        task=args.task,
        network=args.network,
        facts=args.facts,
        add=args.add and with_own_indexes(args.add),
        client=args.client,
        **options.given(args, PROTOCOL + NOISE_OPTIONS),
        **options.reading_keywords(args),
    )
    return Result(result.table, text=result.text(), notes=result.notes(), summary=result.means())
