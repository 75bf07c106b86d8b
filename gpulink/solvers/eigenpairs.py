"""All the eigenpairs of an adjacency.

The work is cubic in the rows that LAPACK or cuSOLVER gets, so they get as few as possible. Twins are merged,
since the differences between them are eigenvectors already, and each component is solved by itself.
"""

from __future__ import annotations

import numpy as np

from gpulink.counts.components import components
from gpulink.device import Array
from gpulink.device.segments import segment_of_item
from gpulink.graph.batch import GraphBatch, Member
from gpulink.solvers.sparse import SparseMatrix
from gpulink.solvers.twins import Twins, entry_hashes, row_hashes

WHOLE_UP_TO = 100  # On so few nodes, looking for twins and components takes longer than it saves.
# CuPy solves a stack by Jacobi's method, which is slow on wider matrices. Those are solved one at a time.
STACKED_UP_TO = 32


def all_eigenpairs(graph: GraphBatch) -> tuple[Array, Array]:
    """Return the eigenvalues in ascending order, and orthonormal eigenvectors as columns."""
    xp, n = graph.device.xp, graph.n_nodes
    if n <= WHOLE_UP_TO:
        adjacency = xp.zeros((n, n))
        adjacency[graph.row_of_entry(), graph.neighbors] = 1
        return xp.linalg.eigh(adjacency)
    twins, are_linked = _twins(graph)
    n_classes, roots = twins.first.size, xp.sqrt(twins.size.astype(np.float64))
    a, b = (twins.class_of.take(end) for end in graph.links())
    merged = GraphBatch.from_links(graph.device, [Member(n_classes)], a, b)
    parts = _by_component(merged, roots, (twins.size - 1.0) * are_linked)

    # Each later node of a class gives an eigenvector: its difference from the mean of those before it.
    in_classes = xp.argsort(twins.class_of, kind="stable")
    own_class = twins.class_of.take(in_classes)
    before = xp.arange(n) - (xp.cumsum(twins.size) - twins.size).take(own_class)
    later = xp.flatnonzero(before)
    before, contrast_values = before.take(later), -1.0 * are_linked.take(own_class.take(later))

    values = xp.concatenate([*(part[1].reshape(-1) for part in parts), contrast_values])
    order = xp.argsort(values)
    column, done, of_classes = xp.argsort(order), 0, xp.zeros((n_classes, n))
    for nodes, _, vectors in parts:
        columns = column[done : done + nodes.size].reshape(nodes.shape)
        of_classes[nodes[..., None], columns[..., None, :]] = vectors / roots[nodes][..., None]
        done += nodes.size
    vectors = of_classes.take(twins.class_of, axis=0)
    if later.size:
        start = xp.concatenate([xp.zeros(1, dtype=np.int64), xp.cumsum(before)])
        contrast = segment_of_item(graph.device, start, int(start[-1]))
        earlier = xp.arange(contrast.size) + (later - start[1:]).take(contrast)
        entry, columns = (before * (before + 1.0)) ** -0.5, column[done:]
        vectors[in_classes.take(earlier), columns.take(contrast)] = entry.take(contrast)
        vectors[in_classes.take(later), columns] = -before * entry
    return values.take(order), vectors


def _twins(graph: GraphBatch) -> tuple[Twins, Array]:
    """Return the classes of nodes that have the same other neighbours, and whether each class is a clique."""
    xp = graph.device.xp
    keys = row_hashes(SparseMatrix(graph.device, graph.pattern, graph.n_nodes))
    unlinked = Twins.by(xp, keys)
    # No node has twins of both kinds.
    is_alone = unlinked.size.take(unlinked.class_of) == 1
    twins = Twins.by(xp, xp.where(is_alone, ~(keys + entry_hashes(xp.arange(graph.n_nodes))), keys))
    return twins, is_alone.take(twins.first)


def _by_component(graph: GraphBatch, roots: Array, diagonal: Array) -> list[tuple[Array, Array, Array]]:
    """Solve diag(roots)·A·diag(roots) + diag(diagonal). Small components of one size go in one stack.

    Return the nodes, values and vectors of each stack, and of each large component.
    """
    xp, label = graph.device.xp, components(graph)
    size = xp.bincount(label).take(label)
    order = xp.argsort(size * graph.n_nodes + label, kind="stable")
    place, a, b = xp.argsort(order), graph.row_of_entry(), graph.neighbors
    weights, row, column = roots.take(a) * roots.take(b), place.take(a), place.take(b)
    sizes, counts = (graph.device.to_host(part).tolist() for part in xp.unique(size, return_counts=True))
    parts, first = [], 0
    for width, count in zip(sizes, counts, strict=True):
        nodes, stack, at = order[first : first + count], xp.zeros((count, width)), xp.arange(count)
        entries = xp.flatnonzero((row >= first) & (row < first + count))
        stack[row.take(entries) - first, (column.take(entries) - first) % width] = weights.take(entries)
        stack[at, at % width] = diagonal.take(nodes)
        nodes, stack = nodes.reshape(-1, width), stack.reshape(-1, width, width)
        if width <= STACKED_UP_TO:
            parts.append((nodes, *xp.linalg.eigh(stack)))
        else:
            parts += [(own, *xp.linalg.eigh(matrix)) for own, matrix in zip(nodes, stack, strict=True)]
        first += count
    return parts
