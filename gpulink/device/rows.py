"""An adjacency as kernels take it."""

from __future__ import annotations

from typing import Any, NamedTuple

# Positions are int32, as in CuPy's sparse arrays. The margin lets a kernel step past the end of a row.
MOST_LINKS = 1_070_000_000
MOST_NODES = 2_000_000_000


class Rows(NamedTuple):
    """A sparse matrix in compressed rows, each sorted by neighbour. It mirrors kernels/lib/rows.cuh."""

    start: Any  # int32: each row's first entry, and then the number of entries
    neighbors: Any  # int32
    values: Any = None  # float64, one for each entry; None where every entry is 1
