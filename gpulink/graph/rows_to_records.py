"""Builds a batch from an input's numbered rows, with the direction, weights and times that were asked for."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpulink.device import Array, Device
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch, Member
from gpulink.reading.links import Options, RawLinks
from gpulink.text import counted


def with_direction_and_values(
    links: RawLinks,
    members: Sequence[Member],
    a: Array,
    b: Array,
    options: Options,
    device: Device,
    notes: list[str],
) -> tuple[GraphBatch, int]:
    """Return the batch, and the number of rows that are self-loops or were merged into others."""
    xp, n_rows = device.xp, len(a)
    given = {"times": links.times, "weights": links.weights}
    rows = {"a": a, "b": b} | {name: device.asarray(one) for name, one in given.items() if one is not None}

    def batch_of(rows: dict[str, Array], directed: bool) -> GraphBatch:
        return GraphBatch.from_links(device, members, directed=directed, dated=links.dated, **rows)

    if options.directed and np.any(links.both_ways):
        undirected = device.asarray(np.broadcast_to(links.both_ways, n_rows).copy())
        # They are merged first, since a link that is listed each way must still give only two arcs.
        merged = _rows_of(batch_of({name: one[undirected] for name, one in rows.items()}, directed=False))
        turned = merged | {"a": merged["b"], "b": merged["a"]}
        rows = {
            name: xp.concatenate([one[~undirected], merged[name], turned[name]]) for name, one in rows.items()
        }
        n_rows += len(merged["a"])
        notes.append(f"read {counted(len(merged['a']), 'undirected link')} as two arcs each")
    batch = batch_of(rows, bool(options.directed))
    if batch.has_weights and batch.n_links and not np.isfinite(float(batch.link_weights.max())):
        raise InputError(
            "the weights of a repeated link add up to more than a float can hold: scale them down"
        )
    return batch, n_rows - (batch.n_links if batch.records is None else len(batch.records.link))


def _rows_of(batch: GraphBatch) -> dict[str, Array]:
    if batch.records is None:
        return dict(zip("ab", batch.links(), strict=True))
    values = {f"{name}s": column for name, column in batch.records.columns.items()}
    return dict(zip("ab", batch.record_ends(), strict=True)) | values
