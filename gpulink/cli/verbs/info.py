"""Describe a network: its size, its sides, and what was dropped or ignored in reading it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from gpulink.cli import options
from gpulink.cli.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    options.add_graph(parser)
    options.add_output(parser)


def run(args: Namespace) -> Result:
    import pandas as pd

    from gpulink.graph.summary import facts, lines

    graph = options.read_graph(args)
    known = facts(graph.batch, graph.cleaning)
    text = "\n".join(f"{label:<9}{value}" for label, value in lines(graph.batch, graph.cleaning))
    row = {
        name: "; ".join(map(str, value)) if isinstance(value, list) else value
        for name, value in known.items()
    }
    return Result(table=pd.DataFrame([row]), text=text, record=known)
