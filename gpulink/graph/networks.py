"""Reads a table that holds many networks, with a column that says which network each link is in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpulink.device import Device, get_device
from gpulink.errors import InputError
from gpulink.graph.graph import Graph
from gpulink.graph.numbering import number
from gpulink.reading.adapters import links_of
from gpulink.reading.columns import to_list
from gpulink.reading.links import Options
from gpulink.reading.tables import take_rows


def read_networks(
    data: Any, network: str | int = "network", device: str | Device = "auto", **options: Any
) -> dict[Any, Callable[[], Graph]]:
    """Return a function that builds each network of a table or file, in the order of their names.

    The functions give no notice; see each graph's `cleaning`. Each holds only its own network's rows.
    """
    checked = Options(network=network, **options)
    links = links_of(data, checked)
    if len(links.source) == 0:
        raise InputError("there are no links")
    cpu = get_device("cpu")
    names, (ids,) = number([links.network], cpu, links.from_text)
    order = np.argsort(ids, kind="stable")
    stops = np.cumsum(np.bincount(ids))
    builders: dict[Any, Callable[[], Graph]] = {}
    labels = to_list(names.take(np.arange(len(names)), cpu))
    fields = ("source", "target", "weights", "times", "both_ways")
    by_row = {field: column for field in fields if hasattr(column := getattr(links, field), "__len__")}
    for name, rows in zip(labels, np.split(order, stops[:-1]), strict=True):
        taken = {field: take_rows(column, rows) for field, column in by_row.items()}
        own = replace(links, network=None, filtered=0, **taken)
        builders[name] = partial(Graph.from_links, own, checked, device)
    return builders
