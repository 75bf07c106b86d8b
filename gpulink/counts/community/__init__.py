"""Sums over each pair's local community, which kernels/community_pairs.cu defines."""

from __future__ import annotations

import numpy as np

from gpulink.counts.community.by_pair import sum_by_pair
from gpulink.counts.pairs import PairCounts, provides
from gpulink.device import Array

# The kernels' outputs at each length; a count's name is `community_` and one of these.
SUMS = (("ratio2", "inverse2"), ("ratio3", "inverse3"))


@provides(*(f"community_{name}" for names in SUMS for name in names), cost=20)
def community_sums(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    sums: dict[str, Array] = {}
    for names in SUMS:
        asked = any(f"community_{name}" in wanted for name in names)
        sums |= {name: pairs.xp.zeros(pairs.size, dtype=np.float64) if asked else None for name in names}
    sum_by_pair(pairs, None, sums)
    return {f"community_{name}": values for name, values in sums.items() if values is not None}
