"""Links from a file."""

from __future__ import annotations

import os
from typing import Any

from gpulink.errors import InputError
from gpulink.graph.examples import example_links, example_named
from gpulink.graph.links import Links, Options


def file_links(path: Any, options: Options) -> Links:
    import pandas as pd

    from gpulink.graph.adapters import links_of

    if not os.path.exists(path):
        if example := example_named(str(path)):
            return example_links(example)
        raise InputError(f"{path}: no such file")
    if str(path).endswith(".parquet"):
        return links_of(pd.read_parquet(path), options)
    if ".csv" in str(path):
        return links_of(pd.read_csv(path), options)
    return links_of(pd.read_csv(path, sep=r"\s+", header=None, comment="#"), options)
