"""Write one self-contained web page: the likeliest links, how many may be right, and the evidence."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.output import tell
from gpulink.cli.own_indexes import one_index
from gpulink.cli.result import Result
from gpulink.cli.verbs.capability import add_judging_metric


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    parser.add_argument(
        "-o", "--output", required=True, type=options.OutputFile, metavar="FILE", help="the .html file"
    )
    parser.add_argument("--top", type=int, default=50, metavar="K", help="links to list (default: 50)")
    options.add_cap(parser)
    options.add_labels(parser)
    parser.add_argument("-i", "--index", help="the ranking index (default: auto; RA or L3 on a large graph)")
    add_judging_metric(parser)
    options.add_split(parser)
    options.add_later(parser)
    parser.add_argument("--title", metavar="TEXT", help="default: the file's name")
    options.add_seed(parser)
    parser.add_argument("--full", action="store_true", help="leave nothing out, however long it takes")


def run(args: Namespace) -> Result | None:
    options.check_one_stdin(args.graph, args.later, *(args.labels or ()))
    passed_on = "top max_per_node label_column metric split cut later title seed full"
    keywords = options.given(args, passed_on.split()) | {"labels": options.node_files(args, "labels")}
    out = None if args.output == "-" else args.output
    made = gpulink.report(
        args.graph, out, index=one_index(args.index), **keywords, **options.reading_keywords(args)
    )
    for line in made.left_out:
        tell(line)
    return None if out else Result(text=made.html)
