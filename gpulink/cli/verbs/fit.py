"""Fit the model that `auto` uses, and report its accuracy on held-out links and its most important inputs.

With -o, the model is saved for `gpulink predict --model`.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import gpulink
from gpulink.cli import options
from gpulink.cli.result import Result
from gpulink.text import printable

if TYPE_CHECKING:
    from gpulink.models.stacked.model import Model

INPUTS_SHOWN = 12


def add_classifier(parser: ArgumentParser) -> None:
    choices = ["gradient-boosting", "random-forest"]
    parser.add_argument("--classifier", choices=choices, help=f"auto's learner (default: {choices[0]})")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    add_classifier(parser)
    text = 'further indexes for the model to learn from, as in SVD,"Katz(beta=0.05)"'
    parser.add_argument("--extra", action="append", metavar="NAMES", help=text)
    options.add_seed(parser)
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o",
        "--output",
        dest="saved",
        type=options.OutputFile,
        metavar="FILE",
        help="save the model, as JSON",
    )
    group.add_argument("--format", choices=["table", "json"], default="table", help="the report's format")


def run(args: Namespace) -> Result:
    model = gpulink.fit(
        options.read_graph(args), classifier=args.classifier, seed=args.seed, extra=args.extra
    )
    if args.saved is not None:
        model.save(args.saved)
    return Result(text=_report(model), record=model.summary())


def _report(model: Model) -> str:
    from gpulink.models.stacked.in_words import describe, features_in_words, how_tested, meaning_of_scores

    if model.fallback:
        return describe(model.summary())[0]
    accuracy = model.accuracy.rename_axis(None).to_string(float_format="{:.3f}".format)
    leading = model.importances[:INPUTS_SHOWN]
    inputs = "\n".join(f"{share:6.1%}  {printable(name)}" for name, share in leading.items())
    report = (
        f"Among all unlinked pairs, {how_tested(model.summary())}:\n"
        f"{accuracy}\n\nThe inputs that mattered most:\n{inputs}"
    )
    lines = [*features_in_words(model.summary()), *meaning_of_scores(model.summary())]
    return "\n\n".join([report, *(f"{line[0].upper()}{line[1:]}." for line in lines)])
