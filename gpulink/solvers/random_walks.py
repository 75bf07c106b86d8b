"""Weighted sums over the steps of a random walk."""

from __future__ import annotations

from typing import Any

from gpulink.counts.nodes import inverse_degree
from gpulink.counts.sources import SourcedPairs
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.solvers import blocks, without_tiny


def walk_flows(graph: GraphBatch, a: Array, b: Array, coefficients: Any) -> Array:
    """For each row c of `coefficients`, return the sum over t ≥ 1 of c[t - 1]·k_a·Pᵗ_ab.

    P is the walk's transition matrix. The result is symmetric in a and b, so either end can be the source.
    """
    share = inverse_degree(graph)
    by_step = graph.device.asarray(coefficients.T[:, :, None])

    def work(sources: Array, slot: Array, target: Array) -> Array:
        wanted = blocks.positions(graph, target, slot)
        now = _first_step(graph, sources)  # column a, row b: Pᵗ_ba
        following, total = blocks.zeros_like(graph, now), by_step[0] * now.reshape(-1).take(wanted)
        for coefficient in by_step[1:]:
            blocks.multiply(graph, share, now, following)
            now, following = following, now
            total += coefficient * now.reshape(-1).take(wanted)
        return total * graph.degree.take(target)

    pairs = SourcedPairs(graph, a, b)
    return without_tiny(pairs.in_blocks(blocks.block_width(graph, 2), work, (len(coefficients),)))


def _first_step(graph: GraphBatch, sources: Array) -> Array:
    xp, degree = graph.device.xp, graph.degree[sources]
    column = xp.repeat(xp.arange(sources.size), degree)
    skipped = graph.row_start[sources] - (xp.cumsum(degree) - degree)
    reached = graph.neighbors[xp.arange(column.size) + skipped[column]]
    block = blocks.zero_block(graph, sources.size)
    block.reshape(-1)[blocks.positions(graph, reached, column)] = inverse_degree(graph)[reached]
    return block
