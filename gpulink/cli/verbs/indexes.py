"""List the indexes, or show the given ones in full. Names match without regard to case."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import pandas as pd

from gpulink.cli import options
from gpulink.cli.result import Result
from gpulink.indexes import FEATURES, IndexSpec, default_indexes, find_index
from gpulink.indexes.registry import INDEXES

BY_PATH = "the motif of its path"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="an index to show in full")
    options.add_output(parser)


def run(args: Namespace) -> Result:
    table = index_table([find_index(name)[0] for name in args.names] or None)
    return Result(table, text=_in_full(table) if args.names else _overview(table))


def index_table(specs: list[IndexSpec] | None = None) -> pd.DataFrame:
    """Return a table with a row per index. By default it has all indexes, grouped by feature."""
    features = [*FEATURES, BY_PATH, ""]
    default = default_indexes()
    return pd.DataFrame(
        {
            "name": spec.name,
            "feature": _feature_of(spec),
            "default": spec.name in default,
            "needs": spec.requires or "",
            "definition": spec.definition,
            "parameters": ", ".join(f"{name}={value}" for name, value in spec.parameters.items()),
            "reach": f"{spec.reach} links" if spec.reach else "all pairs",
            "aliases": ", ".join(spec.aliases),
            "citation": spec.citation,
        }
        for spec in specs or sorted(INDEXES.values(), key=lambda spec: features.index(_feature_of(spec)))
    )


def _feature_of(spec: IndexSpec) -> str:
    return BY_PATH if spec.feature_by else spec.feature or ""


def _overview(table: pd.DataFrame) -> str:
    width = table["name"].str.len().max()
    lines = []
    for feature, rows in table.groupby("feature", sort=False):
        which = "the default set" if rows["default"].any() else "a directed graph's default set"
        lines.append(f"{feature} (in {which})" if feature else "others (no bounds)")
        for row in rows.itertuples():
            parameters = f" [{row.parameters}]" if row.parameters else ""
            needs = f" (only with {row.needs})" if row.needs else ""
            lines.append(f"  {row.name:<{width}}  {row.definition}{parameters}{needs}")
    return "\n".join([*lines, "", 'Set a parameter as in "Katz(beta=0.05)"; break ties as in "CN>L3".'])


def _in_full(table: pd.DataFrame) -> str:
    rows = table.to_dict("records")
    return "\n\n".join(
        "\n".join(f"{key:<12}{value}" for key, value in row.items() if value != "") for row in rows
    )
