"""Each link at its end of lower degree only: see kernels/pairs/higher_neighbors.cu."""

from __future__ import annotations

import numpy as np

from gpulink.device import Array
from gpulink.graph.batch import GraphBatch


def higher_neighbors(batch: GraphBatch) -> dict[str, Array]:
    """As a kernel's arguments."""

    def make() -> dict[str, Array]:
        xp = batch.device.xp
        rows = {"higher": xp.empty_like(batch.neighbors), "span": xp.empty(2 * batch.n_nodes, dtype=np.int32)}
        lanes = 8 if batch.max_degree < 4096 else 32
        batch.device.launch(
            "higher_neighbors", batch.n_nodes, lanes=lanes, graph=batch.pattern, degree=batch.degree, **rows
        )
        return rows

    return batch.cached("higher neighbors", make)
