"""A graph's links with their direction, weights and times, as a matrix or a frame for users."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.device.segments import run_starts, segment_sums
from gpulink.graph.batch import GraphBatch
from gpulink.graph.frames import NamedNodes, pairs_frame


@cached
def adjacency_with_values(batch: GraphBatch) -> Any:
    """Return the sparse matrix of the arcs and their weights. It shares the batch's index arrays."""
    device, records = batch.device, batch.records
    if records is None or not (batch.directed or batch.has_weights):
        return batch.adjacency
    if not batch.directed:
        values = batch.link_weights.take(batch.link_of_entry)
    else:
        values = device.xp.ones(batch.n_arcs)
        if records.weight is not None:
            start = run_starts(device.xp, batch.arc_of_record)
            values[batch.arc_of_record.take(start[:-1])] = segment_sums(device, start, records.weight)
    shape = (batch.n_nodes, batch.n_nodes)
    return device.sparse.csr_array((values, batch.out.neighbors, batch.out.start), shape=shape)


def links_frame(graph: NamedNodes, batch: GraphBatch) -> Any:
    """Return a row for each link, arc or event. Dates are in UTC, without a zone."""
    records = batch.records
    if records is None:
        return pairs_frame(graph, *batch.links(), {})
    order = batch.device.xp.argsort(batch.arc_of_record, kind="stable")
    present = records.columns
    columns: dict[str, Any] = {
        name: present[name].take(order) for name in ("weight", "time") if name in present
    }
    if records.dated and graph.output != "cupy":  # CuPy has no dates.
        columns["time"] = as_dates(batch.device.to_host(columns["time"]))
    source, target = (ends.take(order) for ends in batch.record_ends())
    return pairs_frame(graph, source, target, columns)


def as_dates(seconds: np.ndarray) -> np.ndarray:
    """Return seconds since 1970 as dates, to the microsecond."""
    whole = np.floor(seconds)
    return (whole.astype(np.int64) * 10**6 + np.rint((seconds - whole) * 1e6).astype(np.int64)).view("M8[us]")
