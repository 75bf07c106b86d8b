"""Upper bounds on the sums over local communities. kernels/topk/community_bounds.cu derives them."""

from __future__ import annotations

from functools import partial

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import degree_table, inverse_root, neighbor_sums
from gpulink.counts.row_bounds import RowBounds
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch


def community_bounds(
    batch: GraphBatch, length: int, rewards_internal: bool, uses_external: bool
) -> RowBounds:
    """Return the bounds on the `ratio` sums if internal links are rewarded, or else on the `inverse` sums."""
    arguments = {
        "variant": length - 2,
        "rewards_internal": rewards_internal,
        "uses_external": uses_external,
        **neighbor_overlaps(batch),
        "roots": degree_table(batch, np.sqrt),
        "inverse_roots": degree_table(batch, inverse_root),
        "two_links": batch.n_nodes if length == 3 else 0,
        "middle_memory": batch.n_nodes + 1,
    }
    return RowBounds(
        "community_bounds", arguments, partial(_ceilings, batch, length, rewards_internal, uses_external)
    )


def node_factors(
    internal: Array, external: Array, degree: Array, rewards_internal: bool, uses_external: bool
) -> Array:
    """Return the factors of nodes that have these numbers of links."""
    if uses_external:
        return (1.0 + rewards_internal * internal) / (1 + external).clip(1, None)
    return internal.clip(0, None) / degree.clip(1, None)


def _ceilings(batch: GraphBatch, length: int, rewards_internal: bool, uses_external: bool) -> Array:
    # A node's internal links lead to common neighbours of it and one of the ends.
    internal = batch.device.xp.minimum((length - 1) * neighbor_overlaps(batch)["most"], batch.degree - 1)
    factor = node_factors(
        internal, batch.degree - 2 - internal, batch.degree, rewards_internal, uses_external
    )
    factor *= batch.degree > 1
    if length == 3:
        factor = factor**0.5 * neighbor_sums(batch, factor**0.5)
    return neighbor_sums(batch, factor) * (1 + 1e-9)  # The margin covers the rounding of long sums.


@cached
def neighbor_overlaps(batch: GraphBatch) -> dict[str, Array]:
    """Return the common neighbours `of_link`, by entry, and the `most` that each node has with another."""
    xp = batch.device.xp
    counts = {"of_link": xp.empty_like(batch.neighbors), "most": xp.empty(batch.n_nodes, dtype=np.int32)}
    batch.device.launch(
        "neighbor_overlaps",
        batch.n_nodes,
        lanes=128,
        group=8,
        graph=batch.pattern,
        paths=batch.n_nodes,
        **counts,
    )
    return counts
