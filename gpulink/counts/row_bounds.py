"""How an index that is slow to score tells the top-k search which pairs are worth scoring."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from gpulink.device import Array


class RowBounds(NamedTuple):
    """A kernel that bounds the scores of all of a source's pairs from above, on one graph.

    It is built on kernels/topk/bounded_row.cuh. The scores must not be negative, and a bound must be above 0
    wherever the score is. The bounds must hold for linked pairs too.
    """

    kernel: str
    arguments: dict[str, Any]  # Those that bounded_row.cuh does not declare.
    ceilings: Callable[[], Array]  # It gives each node a score that none of its pairs exceeds.
