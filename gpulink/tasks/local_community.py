"""The local community behind a pair's Cannistraci-Hebb scores."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from gpulink.counts.community.members import community_members
from gpulink.errors import InputError, require_int
from gpulink.graph import as_graph, pair_ids
from gpulink.resources.guard import within_limits


@within_limits()
def local_community(graph: Any, a: Any, b: Any, length: int = 3, *, device: Any = None) -> pd.DataFrame:
    """Return the inner nodes of all simple paths of exactly `length` links (2 or 3) between `a` and `b`.

    The frame has a row per node, in node order. `internal` counts the node's links to the other inner nodes,
    and `external` its remaining links, except those to `a` and `b`. `linked_to` is "a", "b" or "both".
    The pair itself may be linked.

    >>> local_community([(0, 1), (1, 2), (2, 3), (2, 4)], 0, 3)
       node  internal  external linked_to
    0     1         1         0         a
    1     2         1         1         b
    """
    if require_int("length", length) not in (2, 3):
        raise InputError(f"length must be 2 or 3; got {length}")
    g = as_graph(graph, device=device)
    first, second = pair_ids(g, [(a, b)])
    members = community_members(g.batch, int(first[0]), int(second[0]), length)
    members = {name: g.backend.to_host(column) for name, column in members.items()}
    return pd.DataFrame(
        {
            "node": g.names.take(members["node"]),
            "internal": members["internal"],
            "external": members["external"],
            "linked_to": np.array(["b", "a", "both"])[members["a"] * (1 + members["b"])],
        }
    )
