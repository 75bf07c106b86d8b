"""A sketch of where each node lies in its graph, in time and memory that are linear in the graph's size.

Every node gets a few random signs, which then diffuse along the links. Nodes that are near each other, by
short paths or by many, end up with nearly the same values. A Chebyshev polynomial of the walk's matrix
spreads them as far in k products as a walk does in about k²/3.5 steps.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gpulink.counts.nodes import inverse_degree, inverse_root_degree
from gpulink.device import Array
from gpulink.device.random import random_bits, stream_named
from gpulink.graph.batch import GraphBatch
from gpulink.solvers.blocks import TILE, multiply, zero_block

DAMPING = 3.5  # A stage keeps cosh(DAMPING), or 17, times as much of a smooth vector as of a rough one.
# A position is a vector of integers of about this length. Sums of their squares are exact in float32, so
# every device adds them up alike.
RADIUS = 2000


def positions(graph: GraphBatch, stages: Sequence[int]) -> list[Array]:
    """Return each node's position after each stage, as a row of int16.

    `stages` gives each stage's number of products. A stage goes on from where the one before it ended.
    """
    xp, n = graph.device.xp, graph.n_nodes
    graph.device.require_memory(3 * 8 * TILE * n, f"diffusion on {n:,} nodes")
    block, spare, ones = zero_block(graph, TILE), zero_block(graph, TILE), xp.ones(n)
    bits = random_bits(stream_named("diffusion"), xp.arange(n)).astype(np.int16)
    signs = (bits[:, None] >> xp.arange(TILE, dtype=np.int16) & 1) * 2 - 1
    xp.multiply(signs, inverse_root_degree(graph)[:, None], out=block[0])
    found = []
    for n_products in stages:
        # With W the walk's matrix times a little over 1, the recurrence is T₁ = W and Tₖ₊₁ = 2·W·Tₖ − Tₖ₋₁.
        scale = math.cosh(DAMPING / n_products) * inverse_degree(graph)
        multiply(graph, scale, block, spare)
        scale, minus = 2 * scale, -ones
        for _ in range(n_products - 1):
            multiply(graph, scale, spare, block, minus, block)
            block, spare = spare, block
        # The polynomial also keeps the vectors that change sign along every link. A lazy step removes those.
        multiply(graph, inverse_degree(graph), spare, block, ones, spare)
        lengths = xp.sqrt(xp.einsum("ij,ij->i", block[0], block[0]))
        xp.multiply(block[0], RADIUS / xp.maximum(lengths, 1e-100)[:, None], out=spare[0])
        found.append(xp.rint(spare[0], out=spare[0]).astype(np.int16))
    return found


def gaps(graph: GraphBatch, position: Array, a: Array, b: Array) -> Array:
    """Return 1 minus the cosine of each pair's positions: 0 if they are the same, about 1 if far apart."""
    apart = (position.take(a, axis=0) - position.take(b, axis=0)).astype(np.float32)
    return graph.device.xp.einsum("ij,ij->i", apart, apart) * np.float32(0.5 / RADIUS**2)
