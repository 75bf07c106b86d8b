"""Draw a saved study: its indexes compared, and the figures of Ran, Xu & Jia or the robustness curves."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result
from gpulink.text import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", help="the folder that `gpulink study --out` made")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="where the pictures go")
    parser.add_argument("--picture", choices=["png", "svg", "pdf"], default="png", help="default: png")
    parser.add_argument(
        "--index", metavar="NAME", help="the index to compare (default: your own, or else the best ranked)"
    )
    options.add_against(parser)
    parser.add_argument(
        "--networks", nargs="+", metavar="PATH", help="the study's input, which the `mapping` figure needs"
    )
    parser.add_argument("--network", default="network", metavar="COLUMN", help="the column of network names")
    options.add_reading(parser)
    parser.set_defaults(device=None)


def run(args: Namespace) -> Result:
    networks = args.networks[0] if args.networks and len(args.networks) == 1 else args.networks
    made = gpulink.load_study(args.study).figures(
        args.out,
        args.picture,
        networks,
        index=args.index,
        against=args.against,
        network=args.network,
        **options.reading_keywords(args),
    )
    lines = made["file"].fillna("left out " + made["figure"] + ": " + made["left_out"].fillna(""))
    return Result(text="\n".join(map(printable, lines)))
