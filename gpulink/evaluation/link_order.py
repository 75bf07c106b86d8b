"""The random order in which copies of networks lose their links, and the graphs that are left.

On a directed network, the links that are lost are its arcs, one at a time.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.device.rows import MOST_LINKS, MOST_NODES
from gpulink.device.segments import Pieces, running_total, spread, starts
from gpulink.errors import LimitError
from gpulink.evaluation.forests import forests_by_arrays, forests_by_teams
from gpulink.evaluation.random import substream
from gpulink.graph.batch import GraphBatch
from gpulink.graph.records import LinkRecords

FILTERED_PER_LANE = 8  # The entries of a tile of kernels/evaluation/filter_rows.cuh, for each lane.


@cached
def cached_links(networks: GraphBatch) -> tuple[Array, Array]:
    """Return `networks.links()`, and keep them for the next call."""
    return networks.links()


@cached
def cached_arcs(networks: GraphBatch) -> tuple[Array, Array]:
    """Return `networks.arcs()`, and keep them for the next call."""
    return networks.arcs() if networks.directed else cached_links(networks)


def copy_starts(network_start: np.ndarray, network_of: np.ndarray) -> np.ndarray:
    """Return where each copy's nodes or links start, given where each network's do."""
    return starts(np.diff(network_start)[network_of])


def removal_order(
    networks: GraphBatch,
    network_of: np.ndarray,
    streams: np.ndarray,
    counts: np.ndarray,
    keep_connected: bool,
) -> tuple[Array, np.ndarray]:
    """Return the first `counts` links that each copy loses, and how many it can lose in all.

    Links are numbered within their network. With `keep_connected`, the links of a spanning forest come last,
    and are not counted among those that the copy can lose. The forest ignores direction.
    """
    device, xp = networks.device, networks.device.xp
    link_start = copy_starts(networks.arc_start, network_of)
    links_on_device = device.asarray(link_start)
    shuffled_start = link_start if keep_connected else starts(counts)
    shuffled, pieces = xp.empty(shuffled_start[-1], dtype=np.int32), Pieces(device, shuffled_start)
    pieces.launch(
        "removal_order",
        link_start=links_on_device,
        stream=device.asarray(substream(streams, "links")),
        order_start=links_on_device if keep_connected else device.asarray(shuffled_start),
        order=shuffled,
    )
    if not keep_connected:
        return shuffled, np.diff(link_start)
    by_arrays = pieces.are_cut and device.tuning.general.forest_by_arrays
    copies = network_of, link_start, copy_starts(networks.node_start, network_of)
    find_forests = forests_by_arrays if by_arrays else forests_by_teams
    is_in_forest, n_removable = find_forests(networks, cached_arcs(networks), *copies, shuffled)
    order = xp.empty(counts.sum(), dtype=np.int32)
    pieces.count_and_launch(
        "forest_last",
        link_start=links_on_device,
        n_removable=n_removable,
        order_start=device.asarray(starts(counts)),
        shuffled=shuffled,
        is_in_forest=is_in_forest,
        order=order,
    )
    return order, device.to_host(n_removable)


def filter_rows(pieces: Pieces, kernel_name: str, /, **fields: Any) -> None:
    """Launch a kernel that is built on kernels/evaluation/filter_rows.cuh."""
    pieces.count_and_launch(kernel_name, places=FILTERED_PER_LANE * pieces.lanes + 1, **fields)


def link_positions(batch: GraphBatch, streams: np.ndarray, keep_connected: bool) -> tuple[Array, np.ndarray]:
    """Return the position of each of `arcs()` in its member's `removal_order`, and how many it can lose."""
    xp, start = batch.device.xp, batch.arc_start
    order, n_removable = removal_order(
        batch, np.arange(batch.n_members), streams, np.diff(start), keep_connected
    )
    first = spread(batch.device, start[:-1].astype(np.int32), start)
    positions = xp.empty_like(order)
    positions[first + order] = xp.arange(len(order), dtype=np.int32) - first
    return positions, n_removable


def copies_without(
    networks: GraphBatch, network_of: np.ndarray, dropped: Array, n_dropped: np.ndarray
) -> GraphBatch:
    """Return a batch whose member i is network `network_of[i]` without some of its links.

    `dropped` has a flag for each of `arcs()` of each copy in turn, and `n_dropped` must count them.
    """
    device, xp = networks.device, networks.device.xp
    records, dropped_arcs = None, dropped
    if networks.records:
        records, dropped, n_dropped = _records_left(networks, network_of, dropped)
    node_start = copy_starts(networks.node_start, network_of)
    dropped_start = copy_starts(networks.link_start, network_of)
    link_start = dropped_start - starts(n_dropped)
    if node_start[-1] > MOST_NODES or link_start[-1] > MOST_LINKS:
        raise LimitError(f"{len(network_of):,} copies of these networks are too many for one batch")
    row_start = xp.zeros(node_start[-1] + 1, dtype=np.int32)
    neighbors = xp.empty(2 * link_start[-1], dtype=np.int32)
    filter_rows(
        Pieces(device, dropped_start),
        "copy_without_links",
        graph=networks.pattern,
        link_of_entry=networks.link_of_entry,
        node_start=networks.node_start_on_device,
        network_of=device.asarray(network_of, np.int64),
        dropped=dropped,
        dropped_start=device.asarray(dropped_start),
        copy_node_start=device.asarray(node_start),
        copy_link_start=device.asarray(link_start),
        row_end=row_start[1:],
        neighbors=neighbors,
    )
    members = list(map(networks.members.__getitem__, network_of.tolist()))

    def origin() -> Array:
        shift = spread(device, networks.node_start[network_of] - node_start[:-1], node_start)
        return xp.arange(node_start[-1]) + shift

    copies = networks.derive(
        row_start,
        neighbors,
        members=members,
        origin=origin,
        node_start=node_start,
        link_start=link_start,
        records=records,
    )
    if networks.directed and networks.n_members == 1 and dropped_arcs.size < MOST_LINKS:
        networks.share_arc_rows(copies, ~dropped_arcs.reshape(len(network_of), networks.n_arcs))
    return copies


def _records_left(
    networks: GraphBatch, network_of: np.ndarray, dropped_arcs: Array
) -> tuple[LinkRecords, Array, np.ndarray]:
    """Return the copies' records without those arcs, and the links left with none, as a mask and counts."""
    device, xp, records = networks.device, networks.device.xp, networks.records
    assert records is not None
    first_rows = device.to_host(xp.searchsorted(records.link, device.asarray(networks.link_start, np.int32)))
    row_start = copy_starts(first_rows, network_of)

    def shift(network_start: np.ndarray) -> Array:
        """Return, for each row, how far its copy's items lie past its network's."""
        return spread(
            device, copy_starts(network_start, network_of)[:-1] - network_start[network_of], row_start
        )

    rows = xp.arange(row_start[-1]) - shift(first_rows)
    left = xp.flatnonzero(~dropped_arcs.take(networks.arc_of_record.take(rows) + shift(networks.arc_start)))
    records = records.take(rows.take(left))
    link = records.link + shift(networks.link_start).take(left)
    link_start = copy_starts(networks.link_start, network_of)
    dropped = xp.ones(link_start[-1], dtype=np.bool_)
    dropped[link] = False
    dropped_before = running_total(xp, dropped)
    n_dropped = np.diff(device.to_host(dropped_before[device.asarray(link_start)]))
    return replace(records, link=(link - dropped_before.take(link)).astype(np.int32)), dropped, n_dropped
