"""Keeps each link only at its end of lower degree. See kernels/pairs/higher_neighbors.cu."""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

WHOLE_WARP_DEGREE = 4096  # If any row is this long, each row gets a whole warp.


@cached
def higher_neighbors(batch: GraphBatch) -> dict[str, Array]:
    """Return the shortened rows as a kernel's arguments."""
    xp = batch.device.xp
    rows = {"higher": xp.empty_like(batch.neighbors), "higher_rows": xp.empty((batch.n_nodes, 2), np.int32)}
    lanes = 8 if batch.max_degree < WHOLE_WARP_DEGREE else 32
    batch.device.launch(
        "higher_neighbors", batch.n_nodes, lanes=lanes, graph=batch.pattern, degree=batch.degree, **rows
    )
    return rows
