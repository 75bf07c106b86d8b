"""Tells whether the two columns of a table number different things, as users 1 to 60 and films 1 to 90 do."""

from __future__ import annotations

import numpy as np

from gpulink.device import Array, Device
from gpulink.errors import InputError
from gpulink.reading.headers import are_actor_and_object, are_two_kinds
from gpulink.text import printable

# If one column stops short of the other's highest id, this many links must lie beyond it to rule out chance.
LEAST_LINKS_BEYOND = 10
LEAST_SHARE_BEYOND = 0.05
# Separate numberings put the same id in both columns of some rows. If chance would do so this many times
# and no row does, someone has left out the self-loops of a one-sided graph.
LEAST_EXPECTED_LOOPS = 7


def overlap(a: Array, b: Array, n_nodes: int, device: Device) -> tuple[int, int]:
    """Return the number of nodes that are in both columns, and the number in the column that has fewer."""
    seen = device.xp.zeros((2, n_nodes), dtype=np.bool_)
    seen[0][a] = seen[1][b] = True
    return int((seen[0] & seen[1]).sum()), min(int(seen[0].sum()), int(seen[1].sum()))


def refuse_two_numberings(a: Array, b: Array, n_nodes: int, titles: tuple[str, str], device: Device) -> None:
    """Raise if the columns share integer ids that probably stand for different nodes.

    `a` and `b` hold the rank of each id among the ids of both columns.
    """
    named_apart = are_actor_and_object(*titles) or (are_two_kinds(*titles) and bool((a == b).any()))
    if not (named_apart or _cover_different_ranges(a, b, device)):
        return
    counts = [device.xp.bincount(end, minlength=n_nodes).astype(np.float64) for end in (a, b)]
    expected_loops = float((counts[0] * counts[1]).sum()) / len(a)
    if expected_loops and (expected_loops < LEAST_EXPECTED_LOOPS or bool((a == b).any())):
        raise InputError(
            printable(
                f"{titles[0]:.60} and {titles[1]:.60} share ids, but each looks like a numbering of its own: "
                "pass bipartite=True (--bipartite yes) if they number different things, such as users and "
                "films, or bipartite=False (--bipartite no) if an id is the same node in both"
            )
        )


def _cover_different_ranges(a: Array, b: Array, device: Device) -> bool:
    """Return whether both columns start at the lowest ids, and one fills a clearly shorter range."""
    (top, short), (_, long) = sorted(((int(end.max()), end) for end in (a, b)), key=lambda one: one[0])
    if int((long > top).sum()) < max(LEAST_LINKS_BEYOND, LEAST_SHARE_BEYOND * len(a)):
        return False
    # A one-sided list that puts the lower id first has such ranges too, but hardly a row the other way round.
    if int((short > long).sum()) < max(3, 0.001 * len(a)):
        return False
    start_together = max(int(a.min()), int(b.min())) <= 1 + 0.1 * top
    return start_together and 2 * int((device.xp.bincount(short) > 0).sum()) > top
