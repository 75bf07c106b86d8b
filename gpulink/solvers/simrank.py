"""SimRank: the fixed point of S = decay·P·S·Pᵀ with a diagonal of ones, for all pairs at once."""

from __future__ import annotations

import math

from gpulink.counts.nodes import inverse_degree
from gpulink.device import Array
from gpulink.errors import LimitError
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress
from gpulink.solvers import SMALLEST, TOLERANCE, blocks, without_tiny
from gpulink.solvers.blocks import TILE
from gpulink.solvers.direct import DenseInverse
from gpulink.solvers.keeping import keep, kept_on

COPIES = 4  # two iterates, the product P·S, and its transpose
MOST_ITERATIONS = 5_000
CHECK_EVERY = 4


def simrank(graph: GraphBatch, a: Array, b: Array, decay: float) -> Array:
    def make() -> DenseInverse:
        require_simrank_memory(graph, decay)
        return DenseInverse(_fixed_point(graph, decay))

    return without_tiny(keep(graph, ("simrank", decay), _size(graph), make).entries(graph, a, b))


def require_simrank_memory(graph: GraphBatch, decay: float) -> None:
    if graph.n_links and ("simrank", decay) not in kept_on(graph):
        what = f"SimRank, which holds all pairs of the {graph.n_nodes:,} nodes,"
        graph.device.require_memory(_size(graph), what)


def _size(graph: GraphBatch) -> int:
    return COPIES * 8 * (graph.n_nodes + TILE) ** 2


def _fixed_point(graph: GraphBatch, decay: float) -> Array:
    """Iterate to the fixed point, with Chebyshev acceleration.

    Off the diagonal, a step is a linear map with eigenvalues within ±decay, so the acceleration applies. At a
    decay of 0.9 it multiplies the error by 0.63 per step, where plain iteration multiplies it by 0.9.
    """
    xp, n = graph.device.xp, graph.n_nodes
    # Rows are padded to whole tiles, as columns are, so that transposing is a shuffle of axes.
    padding = xp.full(-n % TILE, 2 * graph.n_links, dtype=graph.row_start.dtype)
    graph = graph.with_columns().derive(xp.concatenate([graph.row_start, padding]), graph.neighbors)
    nodes, share = xp.arange(graph.n_nodes), inverse_degree(graph)
    diagonal = blocks.positions(graph, nodes, nodes)
    now, before = blocks.unit_block(graph, nodes), blocks.unit_block(graph, nodes)
    half, transposed = blocks.zeros_like(graph, now), blocks.zeros_like(graph, now)
    squares = (len(now), len(now), TILE, TILE)
    rate = decay / (1 + math.sqrt(1 - decay**2))
    allowed = TOLERANCE * (1 - decay)
    relaxation, settled = 2.0, False
    with progress("SimRank", math.log(allowed) / math.log(rate)) as bar:
        for step in range(MOST_ITERATIONS):
            relaxation = 1 / (1 - decay**2 * relaxation / 4) if step else relaxation
            used = relaxation if step else 1.0
            blocks.multiply(graph, share, now, half)
            transposed.reshape(squares)[...] = half.reshape(squares).transpose(1, 0, 3, 2)
            blocks.multiply(
                graph, used * decay * share, transposed, before, xp.full(nodes.size, 1 - used), before
            )
            before.reshape(-1)[diagonal] = 1
            now, before = before, now
            bar.advance()
            if settled or step % CHECK_EVERY == CHECK_EVERY - 1:
                xp.abs(xp.subtract(now, before, out=half), out=half)
                half -= xp.multiply(now, allowed, out=transposed)
                # The error swings about 0, so one small step may be chance.
                was_settled, settled = settled, bool(half.max() <= allowed * SMALLEST)
                if was_settled and settled:
                    del before, half, transposed
                    return xp.ascontiguousarray(now.transpose(1, 0, 2)).reshape(nodes.size, -1)
    raise LimitError(
        f"SimRank did not converge to {TOLERANCE:g} in {MOST_ITERATIONS:,} iterations: lower its decay"
    )
