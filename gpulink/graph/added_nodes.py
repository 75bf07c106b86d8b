"""Adds nodes without links to a graph: those that only a table of features, or the user's pairs, name."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpulink.device import get_device
from gpulink.graph.batch import GraphBatch, Member
from gpulink.graph.csr import sorted_rows
from gpulink.graph.names import Names, TextNames
from gpulink.graph.node_names import NodeNames
from gpulink.graph.numbering import number
from gpulink.reading.columns import NameColumn, as_text, is_integer, is_text
from gpulink.reading.spelling import whole_numbers


def joined_names(
    names: NodeNames, side: int, new: Sequence[NameColumn]
) -> tuple[Names, np.ndarray, list[np.ndarray]]:
    """Return a side's names with the new ones, the new id of each old node, and the ids of each column."""
    columns = _alike(names.whole_side(side), new, names.sides[side])
    joined, (moved, *added) = number(columns, get_device("cpu"))
    return joined, moved, added


def _alike(old: NameColumn, new: Sequence[NameColumn], names: Names) -> list[NameColumn]:
    """Return all the columns in one type where they can be."""
    if is_integer(old):
        whole = [parsed.values if is_text(one) and (parsed := whole_numbers(one)) else one for one in new]
        if not any(map(is_text, whole)):
            return [old, *whole]
    elif not isinstance(names, TextNames):
        return [old, *new]
    return [as_text(one) if is_integer(one) else one for one in (old, *new)]


def renumbered(batch: GraphBatch, member: Member, new_ids: np.ndarray) -> GraphBatch:
    """Return the graph as this member, in which each old node has its new id."""
    if member.n_nodes == batch.n_nodes:
        return batch.derive(batch.row_start, batch.neighbors, members=[member])
    device = batch.device
    origin = np.zeros(member.n_nodes, np.int32)  # A new node has no link, so its origin does not matter.
    origin[new_ids] = np.arange(batch.n_nodes)
    rows = sorted_rows(device, member.n_nodes, *map(device.asarray(new_ids, np.int32).take, batch.links()))
    return batch.derive(*rows, members=[member], origin=lambda: device.asarray(origin))
