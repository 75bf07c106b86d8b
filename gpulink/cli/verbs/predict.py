"""List the likeliest missing links: the best of the whole network, or the best for each node."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.own_indexes import one_index
from gpulink.cli.result import Result
from gpulink.cli.verbs.fit import add_classifier
from gpulink.errors import InputError
from gpulink.text import counted


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    parser.add_argument(
        "-i",
        "--index",
        help='as in RA, "CN>L3" or my_module:my_function; `gpulink indexes` lists them (default: auto)',
    )
    parser.add_argument("--model", metavar="FILE", help="rank by a model that `gpulink fit -o FILE` saved")
    add_classifier(parser)
    group = parser.add_argument_group("which links")
    group.add_argument("--top", type=int, metavar="K", help="the best K of the whole network (default: 100)")
    group.add_argument("--per-node", type=int, metavar="K", help="the best K for each node")
    options.add_cap(group)
    group.add_argument(
        "--min-score", type=float, metavar="SCORE", help="list only links that score at least this"
    )
    for option, role in (("nodes", "sources"), ("targets", "targets")):
        group.add_argument(
            f"--{option}", nargs="+", action="extend", metavar="NAME", help=f"only these {role}"
        )
        group.add_argument(f"--{option}-file", metavar="FILE", help="a file of them, with one name per line")
    group.add_argument("--exclude", metavar="FILE", help="pairs to leave out, in any network format")
    options.add_unknown(group)
    group = parser.add_argument_group("how far to trust them")
    group.add_argument("--explain", action="store_true", help="show the neighbours or paths that count most")
    group.add_argument(
        "--validate",
        action="store_true",
        help="estimate the list's precision: with --time by a backtest, else for links missing at random",
    )
    options.add_hidden(group, default="0.1, or 0.2 with --time")
    options.add_split(group)
    group.add_argument(
        "--repeats",
        type=int,
        metavar="N",
        help="validation trials (default: 10, or 3 from 100,000 links; for auto 5, or 1 from 10,000 links), "
        "or the cuts of a backtest (default: 3)",
    )
    group.add_argument("--later", metavar="FILE", help="mark the links that a later snapshot or screen has")
    options.add_seed(group)
    options.add_labels(parser)
    options.add_scheduler(parser)
    options.add_output(parser)


def run(args: Namespace) -> Result:
    from gpulink.evaluation.later import Later, later_in_words
    from gpulink.tasks.predict import check_cap, check_lengths
    from gpulink.topk.best_links import one_ranking

    files = args.graph, args.nodes_file, args.targets_file, args.exclude, args.later, *(args.labels or ())
    options.check_one_stdin(*files)
    if args.model is not None and args.index is not None:
        raise InputError("give --index or --model, not both")
    # Check the options first, since reading the graph may take long.
    index = one_ranking(one_index(args.index) if args.model is None else gpulink.Model.load(args.model))
    check_lengths(args.top, args.per_node, args.min_score)
    check_cap(args.max_per_node, args.per_node)
    graph = options.read_graph(args)
    passed_on = (
        "top per_node min_score exclude unknown explain validate hidden repeats split cut "
        "max_per_node label_column classifier seed client"
    )
    frame = gpulink.predict(
        graph,
        index,
        nodes=_names(graph, args.nodes, args.nodes_file, 0),
        targets=_names(graph, args.targets, args.targets_file, 1),
        labels=options.node_files(args, "labels"),
        later=Later.of(args.later, args.graph, options.reading_keywords(args)),
        **options.given(args, passed_on.split()),
    )
    ran_on = graph.backend.description if args.client is None else "the cluster's workers"
    notes = [f"{counted(len(frame), 'link')} by {frame.attrs['index']}, on {ran_on}"]
    if "model" in frame.attrs:
        from gpulink.models.stacked.in_words import describe

        notes += describe(frame.attrs["model"])
    if args.validate:
        from gpulink.evaluation.validation import validation_in_words

        notes.append(validation_in_words(frame.attrs["validation"]))
    if "later" in frame.attrs:
        notes.append(later_in_words(frame.attrs["later"]))
    return Result(frame, notes=notes)


def _names(graph: gpulink.Graph, given: list[str] | None, path: str | None, side: int) -> list[str] | None:
    from gpulink.cli.name_lists import read_names

    return given if path is None else [*(given or ()), *read_names(graph, path, side)]
