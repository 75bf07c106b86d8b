"""Tells whether the two columns of a table number different things, as users 1 to 60 and films 1 to 90 do."""

from __future__ import annotations

import numpy as np

from gpulink.device import Array, Device
from gpulink.errors import InputError
from gpulink.reading.headers import are_actor_and_object, are_two_kinds
from gpulink.text import printable

# If one column stops short of the other's highest id, this many links must lie beyond it to rule out chance.
LEAST_LINKS_BEYOND = 10
LEAST_SHARE_BEYOND = 0.02
# Separate numberings put the same id in both columns of some rows. If chance would do so this many times
# and no row does, someone has left out the self-loops of a one-sided graph.
LEAST_EXPECTED_LOOPS = 7
LEAST_MUTUAL_LINKS = 20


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
    in_doubt = (named_apart or _cover_different_ranges(a, b)) and overlap(a, b, n_nodes, device)[0]
    if in_doubt and not _are_one_sided(a, b, n_nodes, device):
        raise InputError(
            printable(
                f"{titles[0]:.60} and {titles[1]:.60} share ids, but each looks like a numbering of its own: "
                "pass bipartite=True (--bipartite yes) if they number different things, such as users and "
                "films, or bipartite=False (--bipartite no) if an id is the same node in both"
            )
        )


def _cover_different_ranges(a: Array, b: Array) -> bool:
    """Return whether both columns start at the lowest ids, and one ends clearly before the other."""
    (top, short), (_, long) = sorted(((int(end.max()), end) for end in (a, b)), key=lambda one: one[0])
    if int((long > top).sum()) < max(LEAST_LINKS_BEYOND, LEAST_SHARE_BEYOND * len(a)):
        return False
    # A one-sided list that puts the lower id first has such ranges too, but hardly a row the other way round.
    if int((short > long).sum()) < max(3, 0.001 * len(a)):
        return False
    return max(int(a.min()), int(b.min())) <= 1 + 0.1 * top


def _are_one_sided(a: Array, b: Array, n_nodes: int, device: Device) -> bool:
    """Return whether self-loops are far rarer, or mutual links far commoner, than in separate numberings."""
    xp = device.xp
    links = xp.unique(a.astype(np.int64) * n_nodes + b)
    a, b = links // n_nodes, links % n_nodes
    leaving, arriving = (xp.bincount(end, minlength=n_nodes).astype(np.float64) for end in (a, b))
    # Chance gives this many self-loops, and its square in links whose reverse is listed too.
    expected = float((leaving * arriving).sum()) / len(links)
    loops = int((a == b).sum())
    mutual = int(xp.isin(b * n_nodes + a, links).sum()) - loops
    return (loops == 0 and expected >= LEAST_EXPECTED_LOOPS) or mutual > LEAST_MUTUAL_LINKS + 3 * expected**2
