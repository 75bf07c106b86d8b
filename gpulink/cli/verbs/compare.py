"""Rank the indexes of a saved study, or test one against the others by paired differences and ranks."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result
from gpulink.errors import InputError
from gpulink.text import printable


def add_arguments(parser: ArgumentParser) -> None:
    options.add_saved_study(parser)
    parser.add_argument("index", nargs="?", help="the index to test; without one, all get their mean ranks")
    options.add_against(parser)
    parser.add_argument("--metric", metavar="NAME", help="default: the study's first metric")
    options.add_output(parser)


def run(args: Namespace) -> Result:
    from gpulink.experiments.rank_tests import friedman_sentence

    study = gpulink.load_study(args.study)
    if args.index is not None:
        table = study.compare(args.index, args.against, args.by, args.facts, args.metric)
        notes = [
            f"{table.attrs['metric']} of {args.index} minus that of each other index; rank 1 is the best"
        ]
    elif args.by or args.facts:
        raise InputError("--by compares one index in each group: name the index, or use `gpulink means`")
    else:
        table = study.ranks(args.against, args.metric)
        notes = [f"ranked by {table.attrs['metric']}; rank 1 is the best"]
    if test := table.attrs["friedman"]:
        notes.append(friedman_sentence(test))
    p_values = dict.fromkeys(("p", "p_holm"), "{:.2g}".format)
    shown = table.rename(index=printable).reset_index()
    text = shown.to_string(index=False, float_format="{:.3f}".format, formatters=p_values, na_rep="")
    return Result(table, text=text, notes=notes)
