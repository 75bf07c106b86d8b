"""Lists the nodes of one pair's local community. The kernels only sum over them."""

from __future__ import annotations

from gpulink.device import Array
from gpulink.graph.batch import GraphBatch


def community_members(batch: GraphBatch, a: int, b: int, length: int) -> dict[str, Array]:
    """Return each `node` in order, whether it is linked to `a` and `b`, and its two counts of links."""
    xp = batch.device.xp
    around_a, around_b = (_links_of(batch, xp.asarray([end], dtype="int32"))[1] for end in (a, b))
    around_a, around_b = around_a[around_a != b], around_b[around_b != a]
    if length == 2:
        nodes = around_a[xp.isin(around_a, around_b)]
    else:
        row, far = _links_of(batch, around_a)
        middle = xp.isin(far, around_b)
        nodes = xp.unique(xp.concatenate([around_a[row[middle]], far[middle]]))
    row, far = _links_of(batch, nodes)
    internal = xp.diff(xp.searchsorted(row[xp.isin(far, nodes)], xp.arange(nodes.size + 1)))
    to_a, to_b = xp.isin(nodes, around_a), xp.isin(nodes, around_b)
    external = batch.degree[nodes] - internal - to_a - to_b
    return {"node": nodes, "a": to_a, "b": to_b, "internal": internal, "external": external}


def _links_of(batch: GraphBatch, nodes: Array) -> tuple[Array, Array]:
    """Return each link of these nodes, as its node's position among them and the node at its other end."""
    xp = batch.device.xp
    degree = batch.degree[nodes]
    row = xp.repeat(xp.arange(nodes.size), degree)
    return row, batch.neighbors[xp.arange(row.size) + (batch.row_start[nodes + 1] - xp.cumsum(degree))[row]]
