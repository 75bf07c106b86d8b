"""Show a pair's local community: the inner nodes of its paths, with their internal and external links."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    parser.add_argument("a", help="a node")
    parser.add_argument("b", help="another node")
    parser.add_argument("--length", type=int, choices=[2, 3], default=3, help="links in a path (default: 3)")
    options.add_output(parser)


def run(args: Namespace) -> Result:
    community = gpulink.local_community(options.read_graph(args), args.a, args.b, length=args.length)
    notes = [] if len(community) else [f"No path of length {args.length} joins {args.a} and {args.b}."]
    return Result(community, notes=notes)
